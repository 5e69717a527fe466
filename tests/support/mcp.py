"""An MCP server over HTTP that records what it is sent.

Its tools: `echo {text}` answers "echo: <text>", `add {a, b}` the sum, `fail` an error, and
`whoami` the Authorization header that came with the call.
"""

from dataclasses import dataclass

from tests.support.loopback import JsonHandler, Loopback

_TOOLS = {
    "echo": {"text": {"type": "string"}},
    "add": {"a": {"type": "number"}, "b": {"type": "number"}},
    "fail": {},
    "whoami": {},
}


@dataclass
class McpRequest:
    method: str | None
    params: dict
    headers: dict  # with lower-case names

    @property
    def name(self):
        return self.params["name"]

    @property
    def arguments(self):
        return self.params.get("arguments", {})


class McpServer(Loopback):
    """While `token` is set, any other bearer gets a 401. While `status` is set, all get that."""

    def __init__(self, *, token=None, status=None):
        super().__init__(_Handler)
        self.url = f"{self.origin}/mcp"
        self.token = token
        self.status = status
        self.requests = []

    @property
    def calls(self):
        return [request for request in self.requests if request.method == "tools/call"]


class _Handler(JsonHandler):
    def do_POST(self):
        message, server = self.read_json(), self.server
        request = McpRequest(message.get("method"), message.get("params", {}), self.lower_headers())
        server.requests.append(request)
        refused = server.token and self.headers["Authorization"] != f"Bearer {server.token}"
        if server.status or refused:
            self.send_json(server.status or 401, {"error": "refused"})
        elif "id" not in message:
            self.send_json(202)
        else:
            self.send_json(200, {"jsonrpc": "2.0", "id": message["id"], **_answer(request)})

    def do_GET(self):
        self.send_json(405)

    do_DELETE = do_GET


def _answer(request):
    match request.method:
        case "initialize":
            result = {
                "protocolVersion": request.params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "recording", "version": "1"},
            }
        case "tools/list":
            result = {"tools": [_definition(name) for name in _TOOLS]}
        case "tools/call":
            content = [{"type": "text", "text": _output(request)}]
            result = {"content": content, "isError": request.name == "fail"}
        case "ping":
            result = {}
        case _:
            return {"error": {"code": -32601, "message": "Method not found"}}
    return {"result": result}


def _definition(name):
    schema = {"type": "object", "properties": _TOOLS[name]}
    return {"name": name, "description": f"The {name} tool.", "inputSchema": schema}


def _output(request):
    match request.name:
        case "echo":
            return f"echo: {request.arguments.get('text')}"
        case "add":
            return str(request.arguments["a"] + request.arguments["b"])
        case "whoami":
            return request.headers.get("authorization", "nobody")
    return "The tool failed."
