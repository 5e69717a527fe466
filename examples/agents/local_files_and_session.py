"""Upload a file and open a session on it, with no model and no key.

This starts a throw-away server. The `codex` on its PATH is the small local program below, which
answers every prompt by reading the uploaded file aloud.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from openai import OpenAI

LOCAL_CODEX = """#!/usr/bin/env python3
import json, sys

def send(**message):
    print(json.dumps(message), flush=True)

if "--version" in sys.argv:
    sys.exit(print("codex-cli 0.177.4"))
for request in map(json.loads, sys.stdin):
    if "id" in request:
        send(id=request["id"], result={"thread": {"id": "thread"}, "turn": {"id": "turn"}})
    if request["method"] == "turn/start":
        where = {"threadId": "thread", "turnId": "turn"}
        turn = {"id": "turn", "status": "completed"}
        item = {"type": "agentMessage", "id": "answer", "text": open("notes.txt").read()}
        send(method="turn/started", params={**where, "turn": turn})
        send(method="item/completed", params={**where, "item": item})
        send(method="turn/completed", params={**where, "turn": turn})
"""


def use(client):
    upload = client.files.create(file=("notes.txt", b"Hello from a file."), purpose="user_data")
    environment = client.beta.agents.environments.create(environment={"type": "openai_hosted"})
    client.beta.agents.environments.files.create(
        environment.id, type="file_id", file_id=upload.id, path="/workspace/notes.txt"
    )
    with client.beta.agents.sessions.create(
        agent={"model": "codex"},
        environment={"type": "openai_hosted", "environment_id": environment.id},
        input="What does notes.txt say?",
        stream=True,
    ) as stream:
        print("The local program answers:", stream.get_final_result().output_text)


with tempfile.TemporaryDirectory() as scratch:
    codex = Path(scratch, "bin", "codex")
    codex.parent.mkdir()
    codex.write_text(LOCAL_CODEX)
    codex.chmod(0o755)
    env = {
        "PATH": f"{codex.parent}:{os.defpath}",
        "HOME": f"{scratch}/home",
        "ABX_SERVER_ENABLED_GROUPS": "agents",
        "ABX_AGENTS_WORKSPACE": f"{scratch}/workspace",
        "OPENAI_BASE_URL": "http://model.invalid/v1",  # never called
    }
    command = [sys.executable, "-m", "agent_sandbox.server", "serve", "--port", "0"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=env, **output) as server:
        try:
            found = (re.search(r"Listening on (http://\S+)", line) for line in server.stdout)
            use(OpenAI(base_url=next(filter(None, found))[1] + "/v1", api_key="unused"))
        finally:
            server.terminate()
