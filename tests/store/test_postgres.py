"""What an operator meets with PostgreSQL: moving there, back-ups, outages and mistakes."""

import shutil
import socket
import socketserver
import threading
from contextlib import suppress

import openai
import pytest

from tests.support.model import Gate, Say
from tests.support.postgres import Postgres
from tests.support.server import eventually
from tests.support.sessions import Session

pytestmark = pytest.mark.sqlite_only  # these name their databases themselves


def refusal(server, *args):
    result = server.run(*(args or ("serve", "--port", 0)))
    assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stderr
    return result.stderr


def remembers(session, model, earlier):
    prompt = model.script(Say("the next answer"))
    return session.ask(prompt) == "the next answer" and earlier in model.requests(prompt)[0].text


def test_an_installation_moves_to_postgresql_and_its_backup_comes_back(serve, model, postgres):
    server, url = serve(), postgres.new_database()
    session = Session(server, metadata={"odd": "a\0b"})
    session.ask(model.script(Say("the first answer")))
    events = session.events()

    def is_listed():
        found = server.http.get("/v1/agents/sessions", params={"metadata[odd]": "a\0b"})
        return found.json()["first_id"] == session.id

    assert "Another server" in refusal(server, "migrate-to", url)
    server.stop()
    server.configure(ABX_AGENTS_DATABASE_URL=url)
    assert "migrate-to" in refusal(server)
    assert server.run("migrate-to", url).returncode == 0
    assert not list(server.state_dir.glob("state.db*"))
    server.start()
    assert (session.events(), is_listed()) == (events, True)
    assert remembers(session, model, "the first answer")

    assert server.run("backup", server.root / "copy").returncode == 0
    server.stop()
    shutil.rmtree(server.state_dir)
    (server.root / "copy").rename(server.state_dir)
    assert "holds a server's state already" in refusal(server, "migrate-to", url)
    server.configure(ABX_AGENTS_DATABASE_URL=None)
    server.start()
    assert (len(session.turns()), is_listed()) == (2, True)
    assert remembers(session, model, "the next answer")


def test_a_start_that_would_hide_records_is_refused(serve, postgres):
    url = postgres.new_database()
    server = serve(ABX_AGENTS_DATABASE_URL=url)
    other = serve(start=False, ABX_AGENTS_DATABASE_URL=url)
    assert "belongs to another state directory" in refusal(other)
    assert "Another server" in refusal(server, "vacuum")
    report = server.run("doctor").stdout
    assert "ok      Database: postgresql://127.0.0.1" in report
    assert "with 1 server running" in report
    server.stop()
    assert server.run("vacuum").returncode == 0

    server.configure(ABX_AGENTS_DATABASE_URL=None)
    assert "are in PostgreSQL" in refusal(server)
    server.configure(ABX_AGENTS_DATABASE_URL=postgres.new_database())
    assert "is empty" in refusal(server)
    server.configure(ABX_AGENTS_DATABASE_URL=url)
    postgres.query("UPDATE state_format SET version_num = '9999'", url)
    assert "newer version" in refusal(server)


def test_a_wrong_url_is_explained_and_no_password_is_shown(serve, postgres):
    url = postgres.new_database()
    password = url.partition("@")[0].rpartition(":")[2]
    for wrong, cause in [
        (url.replace(password, f"{password}x"), "password authentication failed"),
        (f"{url}_missing", "does not exist"),
        (f"{url}?sslmode=sometimes", "sslmode"),
        (url.replace("postgresql:", "mysql:"), "must look like postgresql://"),
    ]:
        said = refusal(serve(start=False, ABX_AGENTS_DATABASE_URL=wrong))
        assert ("ABX_AGENTS_DATABASE_URL" in said, cause in said) == (True, True), said
        assert password not in said


def test_a_running_turn_outlasts_a_short_outage(serve, model):
    with Postgres() as postgres:
        server, gate = serve(ABX_AGENTS_DATABASE_URL=postgres.new_database()), Gate()
        session = Session(server)
        session.send(model.script(Say("kept ", gate, "too")), model.script(Say("next")))
        session.until("turn.output_text.delta")

        postgres.stop()
        gate.open()
        with pytest.raises(openai.InternalServerError, match="cannot store its state"):
            session.send("refused")
        postgres.start()
        eventually(lambda: server.http.get("/health").is_success, "the server to be ready")

        assert [turn.status for turn in session.turns()] == ["completed", "completed"]
        assert session.dialogue()[1::2] == ["kept too", "next"]
        assert "Traceback" not in server.log
        server.stop()


class Relay(socketserver.ThreadingTCPServer):
    """Stands before PostgreSQL. Once armed, it loses the answer to the next write's commit."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.armed = port, threading.Event()

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self.port)) as database, suppress(OSError):
            threading.Thread(target=self._forward, args=(client, database), daemon=True).start()
            wrote = False
            while data := database.recv(65536):
                wrote |= self.armed.is_set() and b"INSERT 0" in data
                if wrote and b"COMMIT" in data:
                    self.armed.clear()
                    return
                client.sendall(data)

    def _forward(self, client, database):
        with suppress(OSError):
            while data := client.recv(65536):
                database.sendall(data)
            database.shutdown(socket.SHUT_WR)


def test_input_runs_though_the_answer_to_its_commit_is_lost(serve, postgres):
    with Relay(postgres.port) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        url = postgres.new_database().replace(f":{postgres.port}/", f":{relay.server_address[1]}/")
        server = serve(ABX_AGENTS_DATABASE_URL=url)
        session = Session(server)

        relay.armed.set()
        session.send("Hello")

        assert not relay.armed.is_set()
        assert [turn.status for turn in session.turns()] == ["completed"]
        server.stop()
        relay.shutdown()
