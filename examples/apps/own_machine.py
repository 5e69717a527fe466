"""Run the agent's commands on this machine: python own_machine.py ./project "Fix the tests" """

import os
import subprocess
import sys
from pathlib import Path

from openai import OpenAI

token = os.environ.get("ABX_SERVER_TOKEN", "unused")
client = OpenAI(
    base_url=os.environ.get("ABX_SERVER_URL", "http://127.0.0.1:9000") + "/v1", api_key=token
)
directory, task = sys.argv[1:]
sessions = client.beta.agents.sessions

session = sessions.create(
    agent={"model": "codex"},
    environment={"type": "self_hosted", "workspace_directory": str(Path(directory).resolve())},
)
# Nothing confines these commands. For work that you do not trust, run this in a container.
command = ["codex", "exec-server", "--remote", session.environment.remote_url]
command += ["--environment-id", session.environment.id, "--registration-bearer-stdin"]
executor = subprocess.Popen(command, stdin=subprocess.PIPE, text=True)
try:
    executor.stdin.write(f"{token}\n")
    executor.stdin.close()
    with sessions.stream(session.id, input=task) as events:  # the turn waits for the executor
        for event in events:
            if event.type == "agent.session.turn.item.done":
                if event.item.type == "command_execution":
                    print("$", event.item.command)
            elif event.type == "agent.session.turn.output_text.done":
                print(event.text)
            elif event.type == "agent.session.turn.failed":
                sys.exit(event.turn.error.message)
finally:
    executor.terminate()
    executor.wait()
    sessions.delete(session.id)
