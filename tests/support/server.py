"""The real server, as a subprocess with a scratch home, state directory and workspace."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import cached_property
from pathlib import Path

import httpx2
import openai

from agent_sandbox.runtime.store.schema import metadata
from agent_sandbox.server.document import effective_document
from agent_sandbox.server.settings import load_settings
from tests.support.conformance import CheckedTransport, Conformance

REPOSITORY = Path(__file__).resolve().parents[2]
PINNED_CLIS = REPOSITORY / ".tools" / "node_modules" / ".bin"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
MODEL_KEY = "sk-scripted-model-key-0123456789"
PATIENCE = 60
EVERYTHING = {
    "ABX_AGENTS_FEATURES": "all",
    "ABX_AGENTS_ALLOW_PRIVATE_URLS": "1",
    "ABX_AGENTS_WEBHOOK_ALLOW_HTTP": "1",
}


def eventually(probe, what="the condition", timeout=PATIENCE):
    """The first true value of `probe()`. For what announces itself with no event."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, f"Waited {timeout} s for {what}."
        time.sleep(0.02)
    return value


class Server:
    """`env` adds to a clean environment, where `None` removes a variable. `policy` is a dict."""

    postgres = None
    """If set, the cluster in which each server gets a database, unless `env` names the setting."""

    def __init__(self, root, model_url, *, args=(), policy=None, checked=True, **env):
        for name in ("codex", "qwen"):
            assert (PINNED_CLIS / name).exists(), f"{name} is not installed: run `make tools`."
        self.root = Path(root)
        self.home = self.root / "home"
        self.state_dir = self.root / "state"
        self.workspace = self.root / "workspace"
        self.temp_dir = self.root / "tmp"
        for directory in (self.home, self.workspace, self.temp_dir):
            directory.mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": f"{PINNED_CLIS}:{SYSTEM_PATH}",
            "HOME": str(self.home),
            "TMPDIR": str(self.temp_dir),
            "LANG": "C.UTF-8",
            "ABX_SERVER_ENABLED_GROUPS": "agents",
            "ABX_SERVER_DRAIN_TIMEOUT": "0",  # a test may leave a turn hanging
            "ABX_AGENTS_MAX_SPARES": "0",  # one that is never used would only cost the suite time
            "ABX_AGENTS_STATE_DIR": str(self.state_dir),
            "ABX_AGENTS_WORKSPACE": str(self.workspace),
            "OPENAI_BASE_URL": model_url,
            "OPENAI_API_KEY": MODEL_KEY,
        }
        self.configure(ABX_SERVER_POLICY=policy and json.dumps(policy))
        if self.postgres and "ABX_AGENTS_DATABASE_URL" not in env:
            self.configure(ABX_AGENTS_DATABASE_URL=self.postgres.new_database())
        self.configure(**env)
        self.port = 0
        self.process = None
        self._args = args
        self._checked = checked
        self._log_file = self.root / "server.log"
        self._clients = []

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

    def configure(self, **env):
        """Change the environment of the next start."""
        merged = self.env | env
        self.env = {name: str(value) for name, value in merged.items() if value is not None}

    def start(self):
        """Return once it listens. A later start takes the same port, so clients stay valid."""
        return self.launch().listening()

    def launch(self):
        self._log_file.touch()
        self._earlier = len(self.log)
        with self._log_file.open("ab") as log:
            self.process = subprocess.Popen(
                self._command("serve", "--port", self.port, *self._args),
                env=self.env,
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def listening(self):
        earlier = self._earlier

        def announcement():
            assert self.process.poll() is None, f"The server did not start:\n{self.log[earlier:]}"
            return re.search(r"Listening on http://\S+:(\d+)", self.log[earlier:])

        self.port = int(eventually(announcement, "the server to listen")[1])
        return self

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.terminate()
        self.thaw()
        try:
            return self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            raise

    def kill(self):
        """SIGKILL, to the server alone."""
        self.process.kill()
        self.process.wait()

    def freeze(self):
        """SIGSTOP, to the server alone."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def restart(self, **env):
        self.stop()
        self.configure(**env)
        return self.start()

    def close(self):
        for client in self._clients:
            client.close()
        if self.process:
            self.stop()

    def run(self, *args):
        """Run a subcommand to its end, in this server's environment."""
        return subprocess.run(
            self._command(*args),
            env=self.env,
            cwd=self.root,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    @staticmethod
    def _command(*args):
        return [sys.executable, "-m", "agent_sandbox.server", *map(str, args)]

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        """All that it has printed, over every start."""
        return self._log_file.read_text(errors="replace")

    def column(self, sql):
        """The first column of a query on the server's database, as text."""
        if url := self.env.get("ABX_AGENTS_DATABASE_URL"):
            return self.postgres.query(sql, url).splitlines()
        location = f"file:{self.state_dir}/state.db?mode=ro"
        with closing(sqlite3.connect(location, uri=True)) as database:
            return [str(row[0]) for row in database.execute(sql)]

    @property
    def stored(self):
        """Every body in the database, and SQLite's log.

        Not `state.db` itself, in which a fragment of a deleted row may stay until `vacuum`.
        """
        on_sqlite = "ABX_AGENTS_DATABASE_URL" not in self.env
        body = "hex(body)" if on_sqlite else "encode(body, 'hex')"
        tables = [name for name, table in metadata.tables.items() if "body" in table.columns]
        rows = self.column(" UNION ALL ".join(f"SELECT {body} FROM {name}" for name in tables))
        logs = [path.read_bytes() for path in self.state_dir.glob("state.db-wal")]
        return b"".join([bytes.fromhex("".join(rows)), *logs])

    @property
    def document(self):
        """The spec as this server's switches leave it."""
        return effective_document(load_settings(self.env).switches)

    @cached_property
    def conformance(self):
        return Conformance(self.document)

    @cached_property
    def http(self):
        """A raw client, rooted at `/`."""
        return self.http_for(self.env.get("ABX_SERVER_TOKEN"))

    @cached_property
    def client(self):
        """The official SDK, strict, with no retries."""
        return self.client_for(self.env.get("ABX_SERVER_TOKEN"))

    def http_for(self, token):
        client = httpx2.Client(
            base_url=self.url,
            headers={"X-Access-Token": token} if token else {},
            transport=CheckedTransport(self.conformance) if self._checked else None,
            timeout=PATIENCE,
            trust_env=False,
        )
        self._clients.append(client)
        return client

    def client_for(self, token, *, strict=True):
        return openai.OpenAI(
            base_url=f"{self.url}/v1",
            api_key=token or "unused",
            http_client=self.http_for(None),
            max_retries=0,
            timeout=PATIENCE,
            _strict_response_validation=strict,
        )
