"""A throw-away PostgreSQL cluster on a loopback port, with password authentication."""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.server import PATIENCE, eventually

USER = "agent_sandbox"
SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "max_connections": 300,
    "shared_buffers": "32MB",
    "fsync": "off",
    "full_page_writes": "off",
}


class Postgres:
    def __init__(self, **settings):
        self._settings = SETTINGS | settings
        self._programs = _programs()
        self._account = _account()
        self._password = secrets.token_hex(16)
        self._numbers = itertools.count(1)
        self.process = None

    def __enter__(self):
        # Not under pytest's directory, which the cluster's account may be unable to enter.
        self.root = Path(tempfile.mkdtemp(prefix="postgres-"))
        try:
            self._initialise()
            self.port = _free_port()
            self.start()
            self._collation = self._language_collation()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"test_{next(self._numbers)}"
        self.query(f"CREATE DATABASE {name} TEMPLATE template0 {self._collation}")
        return self._url(name)

    def query(self, sql, url=None):
        """What `psql` prints: a line for each row, with `|` between the columns."""
        options = "--no-psqlrc", "--no-align", "--tuples-only", "--command", sql
        result = self._run("psql", *options, url or self._url("postgres"))
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def start(self):
        """Return once it takes connections. A later start takes the same port."""
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        with (self.root / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [self._programs / "postgres", "-D", "data", "-p", str(self.port), *settings],
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C must not reach it before its servers have stopped
                **self._process_options,
            )

        def is_ready():
            assert self.process.poll() is None, f"PostgreSQL did not start:\n{self.log}"
            return self._run("pg_isready", "--dbname", self._url("postgres")).returncode == 0

        eventually(is_ready, "PostgreSQL to take connections")
        return self

    def stop(self):
        """A fast shutdown, which cuts off every client."""
        self.process.send_signal(signal.SIGINT)
        self.process.wait(PATIENCE)

    def restart(self):
        self.stop()
        return self.start()

    def close(self):
        if self.process:
            self.stop()
        shutil.rmtree(self.root)

    @property
    def log(self):
        return (self.root / "log").read_text(errors="replace")

    def _initialise(self):
        (self.root / "password").write_text(self._password)
        if self._account:
            for path in (self.root, self.root / "password"):
                os.chown(path, self._account["user"], self._account["group"])
        access = f"--username={USER}", "--pwfile=password", "--auth=scram-sha-256"
        result = self._run("initdb", "data", *access, "--encoding=UTF8", "--locale=C", "--no-sync")
        assert result.returncode == 0, result.stderr

    def _language_collation(self):
        """Users' databases sort text by language, not by byte as SQLite does."""
        has_icu = self.query(
            "SELECT count(*) > 0 AND current_setting('server_version_num')::int >= 150000 "
            "FROM pg_collation WHERE collprovider = 'i'"
        )
        return "LOCALE_PROVIDER icu ICU_LOCALE 'en-US'" if has_icu == "t" else ""

    def _url(self, database):
        return f"postgresql://{USER}:{self._password}@127.0.0.1:{self.port}/{database}"

    def _run(self, program, *args):
        return subprocess.run(
            [self._programs / program, *args],
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            **self._process_options,
        )

    @property
    def _process_options(self):
        environment = {"PATH": os.defpath, "LC_ALL": "C"}
        return {"cwd": self.root, "env": environment, "stdin": subprocess.DEVNULL, **self._account}


def _programs():
    """The directory of PostgreSQL's programs. Debian keeps the server's off PATH."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    found = list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    assert found, "PostgreSQL is not installed: run `make system`."
    return max(found, key=lambda initdb: float(initdb.parts[-3])).parent


def _account():
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
