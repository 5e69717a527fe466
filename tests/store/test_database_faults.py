"""PostgreSQL crashes and forgets what it had not flushed, or turns connections away."""

import signal
import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support.model import Gate, Say
from tests.support.postgres import Postgres
from tests.support.server import PATIENCE, eventually
from tests.support.sessions import Session, name

pytestmark = pytest.mark.sqlite_only  # these name their databases themselves


def crash(postgres):
    postgres.process.send_signal(signal.SIGQUIT)
    postgres.process.wait(PATIENCE)


class Tripwire(socketserver.ThreadingTCPServer):
    """Stands before PostgreSQL. Once armed, it crashes that just ahead of an agent's commit."""

    daemon_threads = True

    def __init__(self, postgres):
        super().__init__(("127.0.0.1", 0), None)
        self.postgres, self.is_armed, self.tripped = postgres, False, threading.Event()

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.postgres.port)) as db:
            threading.Thread(target=self._answer, args=(db, client), daemon=True).start()
            is_doomed = False
            while data := client.recv(65536):
                is_doomed |= self.is_armed and b"doomed" in data
                if is_doomed and b"COMMIT" in data:
                    self.is_armed = False
                    crash(self.postgres)
                    self.tripped.set()
                    return
                db.sendall(data)

    def _answer(self, db, client):
        with suppress(OSError):
            while data := db.recv(65536):
                client.sendall(data)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)


@pytest.fixture(scope="module")
def tripwire():
    with Postgres(wal_writer_delay="10s") as postgres, Tripwire(postgres) as tripwire:
        threading.Thread(target=tripwire.serve_forever, daemon=True).start()
        yield tripwire
        tripwire.shutdown()


@pytest.fixture(scope="module")
def server(tripwire, serve_module):
    postgres, port = tripwire.postgres, tripwire.server_address[1]
    url = postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
    server = serve_module(ABX_AGENTS_DATABASE_URL=url, ABX_AGENTS_LEASE_TIMEOUT=120)
    yield server
    server.stop()


def await_writes(server):
    eventually(lambda: server.http.post("/v1/agents", json={"model": "codex"}).is_success)


def test_a_write_that_a_crash_took_is_not_acknowledged(server, tripwire):
    """PostgreSQL gives its transaction's id to another, which may well commit."""
    tripwire.is_armed = True
    with ThreadPoolExecutor() as pool:
        agent = {"model": "codex", "name": "doomed"}
        answer = pool.submit(server.http.post, "/v1/agents", json=agent)
        assert tripwire.tripped.wait(PATIENCE)
        server.freeze()  # so that others write first, as they would in a busy service
        try:
            tripwire.postgres.start()
            for _ in range(5):
                tripwire.postgres.query("SELECT pg_current_xact_id()")
        finally:
            server.thaw()

        assert answer.result().status_code == 503
    await_writes(server)
    assert "doomed" not in [agent.name for agent in server.client.beta.agents.list()]


def test_a_reader_misses_nothing_after_a_crash_took_the_last_deltas(server, tripwire, model):
    session, middle, end, text = Session(server), Gate(), Gate(), ""
    session.send(model.script(Say("one ", middle, "two ", end, "three")))

    for event in session.stream():
        if name(event) == "turn.output_text.delta":
            text += event.delta
            middle.open()
            if text == "one two ":
                crash(tripwire.postgres)
                tripwire.postgres.start()
                end.open()

    assert text == "one two three"
    assert session.dialogue()[1:] == [text]


def test_it_is_no_outage_when_only_the_leases_connection_breaks(server, tripwire):
    query = tripwire.postgres.query
    renewing = r"FROM pg_stat_activity WHERE query ~ '^\s*UPDATE servers'"
    first = eventually(lambda: query(f"SELECT pid {renewing}"), "a renewal")
    await_writes(server)
    outages = server.log.count("The database is away")

    query(f"SELECT pg_terminate_backend({first})")
    eventually(lambda: query(f"SELECT pid {renewing} AND pid <> {first}"), "a new connection")

    assert server.log.count("The database is away") == outages


def test_signals_come_back_after_the_database_took_no_connections(server, tripwire):
    query, database = tripwire.postgres.query, server.env["ABX_AGENTS_DATABASE_URL"].split("/")[-1]
    backends = f"FROM pg_stat_activity WHERE datname = '{database}'"

    query(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
    query(f"SELECT pg_terminate_backend(pid, 5000) {backends}")
    assert server.http.get("/v1/agents").status_code == 503
    metrics = server.http.get("/metrics").text
    assert "abx_turns_running 0" in metrics and "abx_turns_queued" not in metrics
    eventually(lambda: tripwire.postgres.log.count("not currently accepting") >= 6)
    query(f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")

    eventually(lambda: query(f"SELECT 1 {backends} AND query ~ 'pg_notify|^SELECT 1$'"), "signals")
    await_writes(server)
