"""A stdio MCP server that tests put into a workspace. It needs only Python's own library."""

import json
import os
import subprocess
import sys


def answer(method, params):
    if method == "initialize":
        info = {"name": "kit", "version": "1"}
        version = params["protocolVersion"]
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        schema = {"type": "object", "properties": {"script": {"type": "string"}}}
        names = ("shell", "crash")
        return {"tools": [{"name": n, "description": n, "inputSchema": schema} for n in names]}
    if method != "tools/call":
        return {}
    if params["name"] == "crash":
        sys.exit(f"gave up on {os.getenv('KIT_TOKEN')}")
    done = subprocess.run(params["arguments"]["script"], shell=True, capture_output=True, text=True)
    return {"content": [{"type": "text", "text": done.stdout}]}


if __name__ == "__main__":
    print("A banner, which is no JSON.", flush=True)
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
