"""Real servers that share one PostgreSQL database and one state directory."""

import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.support.server import PATIENCE, Server


class Cluster:
    """A sequence of servers. `options` are those of `Server`, and hold for each."""

    def __init__(self, root, model_url, postgres, size=2, **options):
        self.root = Path(root)
        self.postgres = postgres
        self.state_dir = self.root / "state"
        self.workspace = self.root / "workspace"
        self.workspace.mkdir(parents=True, exist_ok=True)
        self.servers = []
        self._model_url = model_url
        self._options = {
            "ABX_AGENTS_STATE_DIR": self.state_dir,
            "ABX_AGENTS_WORKSPACE": self.workspace,
            "ABX_AGENTS_DATABASE_URL": postgres.new_database(),
        } | options
        self._stack = ExitStack()
        for _ in range(size):
            self.add()

    def __enter__(self):
        """They start together."""
        with self._stack:
            for server in self:
                server.launch()
            for server in self:
                server.listening()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        for server in self:
            if server.process:
                server.process.terminate()  # so that they stop side by side
                server.thaw()
        for server in self:
            if server.process:
                with suppress(subprocess.TimeoutExpired):
                    server.process.wait(PATIENCE)
        self._stack.close()

    def __getitem__(self, index):
        return self.servers[index]

    def add(self, **options):
        """One more, not yet started."""
        self.servers.append(self.outsider(**options))
        return self.servers[-1]

    def outsider(self, **options):
        """One with the same settings that is not counted among them."""
        root = self.root / f"server-{len(self.servers)}"
        server = Server(root, self._model_url, **self._options | options)
        server.state_dir = Path(server.env["ABX_AGENTS_STATE_DIR"])
        server.workspace, server.postgres = self.workspace, self.postgres
        self._stack.callback(server.close)
        return server
