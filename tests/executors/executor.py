"""The pinned `codex exec-server`, with a scratch home and directory, and a session for it."""

import os
import signal
import subprocess
from contextlib import suppress

from tests.support.server import PATIENCE, PINNED_CLIS, SYSTEM_PATH
from tests.support.sessions import Session, name


def variables(root):
    """Codex makes its helper programs only if its home is outside the temporary directory."""
    for part in ("home", "tmp"):
        (root / part).mkdir(parents=True, exist_ok=True)
    return {
        "PATH": f"{PINNED_CLIS}:{SYSTEM_PATH}",
        "HOME": str(root / "home"),
        "TMPDIR": str(root / "tmp"),
    }


class Executor:
    def __init__(self, root, url, environment_id, key, **env):
        env = variables(root) | {"CODEX_API_KEY": key} | env
        self._log_file = root / "executor.log"
        with self._log_file.open("wb") as log:
            self.process = subprocess.Popen(
                ["codex", "exec-server", "--remote", url, "--environment-id", environment_id],
                env=env,
                cwd=root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def last_words(self):
        """Once it has given up by itself."""
        assert self.process.wait(PATIENCE) != 0
        return self._log_file.read_text()

    def stop(self):
        """SIGTERM, on which it ends its commands."""
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGTERM)
            self.process.wait(PATIENCE)


class RemoteSession(Session):
    """Its workspace is `directory`, which the server's sandbox does not hold."""

    def __init__(self, server, root, exits, environment=None, **options):
        self.directory = root / "project"
        self.directory.mkdir()
        named = {"type": "self_hosted", "workspace_directory": str(self.directory)}
        super().__init__(server, environment=named | (environment or {}), **options)
        self.environment = self.get().environment
        self._environments = options.get("client", server.client).beta.agents.environments
        self._root = root
        self._exits = exits
        self._started = 0

    def start_executor(self, key="unused", url=None, **env):
        self._started += 1
        root = self._root / f"executor-{self._started}"
        executor = Executor(
            root, url or self.environment.remote_url, self.environment.id, key, **env
        )
        self._exits.callback(executor.stop)
        return executor

    def connect(self, *args, **options):
        """Start an executor, and wait until it has connected."""
        with self.api.events.stream(self.id) as events:
            executor = self.start_executor(*args, **options)
            assert "environment.connected" in map(name, events)
        return executor

    def connection(self):
        return self._environments.retrieve(self.environment.id).status

    def commands(self):
        return [item for item in self.items() if item.type == "command_execution"]
