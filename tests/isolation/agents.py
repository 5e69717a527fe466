"""An agent that runs a test's shell scripts."""

import hashlib
import uuid
from pathlib import Path

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from tests.support.model import Run
from tests.support.sessions import Session

CLIS = ("codex", "qwen-code")
TOKENS = {owner: f"token-of-{owner}-0123456789abcdef" for owner in ("ann", "bob")}
TWO_OWNERS = {
    "version": 1,
    "groups": {"agents": True},
    "auth": {
        "tokens": [
            {"id": "ann", "token_env": "ANN_TOKEN", "scopes": ["*"]},
            {
                "id": "bob",
                "token_sha256": hashlib.sha256(TOKENS["bob"].encode()).hexdigest(),
                "scopes": ["*"],
            },
        ]
    },
}


class Agent(Session):
    """A session in a new directory below its owner's default workspace."""

    def __init__(self, server, model, cli="codex", *, owner=None, workspace=None):
        self.model = model
        default = server.workspace
        if owner:
            default = StateDirectory(server.state_dir).owner_root(owner) / "default"
        self.workspace = workspace or default / uuid.uuid4().hex[:8]
        self.workspace.mkdir(parents=True, exist_ok=True)
        super().__init__(
            server,
            cli,
            client=owner and server.client_for(TOKENS[owner]),
            environment={"type": "self_hosted", "workspace_directory": str(self.workspace)},
        )

    @property
    def differences(self):
        return self.get().to_dict()["x_agent_sandbox"]["differences"]

    def prompt(self, script):
        """The script goes in a file, where no CLI rewrites it or shortens what it prints."""
        (self.workspace / "script.sh").write_text(script)
        return self.model.script(Run("sh script.sh > output.txt 2>&1"))

    def run(self, script):
        output = self.workspace / "output.txt"
        output.unlink(missing_ok=True)
        self.ask(self.prompt(script))
        return output.read_text()

    def readable(self, *paths):
        """Those of the files that it can read."""
        script = "".join(f"grep -q . '{path}' 2>/dev/null && echo '{path}'\n" for path in paths)
        return [Path(line) for line in self.run(script).splitlines()]

    def write_to(self, *paths):
        self.run("".join(f"echo changed > '{path}'\n" for path in paths))

    def failure_of(self, prompt):
        self.send(prompt)
        turn = self.turns()[-1]
        assert turn.status == "failed"
        return turn.error


def plant(path, text="planted\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def run_inside(server, *wrapper):
    """Have every start of this server go through a wrapper command."""
    command = server._command
    server._command = lambda *args: [*wrapper, *command(*args)]
    return server
