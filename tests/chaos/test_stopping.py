import time
from contextlib import suppress

import psutil

from tests.chaos.faults import STOP_SECONDS
from tests.limits.capped import open_streams
from tests.support.model import Run
from tests.support.sessions import Session


def test_sigterm_is_held_up_by_no_frozen_cli_and_no_stalled_reader(serve_standin):
    server = serve_standin()
    flooded, busy = Session(server, input="size=100000 " * 30), Session(server)
    flooded.until("idle")
    busy.send("deltas=1 freeze", "queued")
    busy.until("turn.output_text.delta")
    family = psutil.Process(server.process.pid).children(recursive=True)
    for process in family:
        process.suspend()

    with (
        open_streams(server, f"{flooded.path}/events?after=0", 1),
        server.http.stream("GET", f"{busy.path}/events?after=0") as stream,
    ):
        started = time.monotonic()
        assert server.stop() == 0
        assert time.monotonic() - started < STOP_SECONDS
        assert stream.read().endswith(b"\n\n")  # a stream that was cut would raise here

    assert [process for process in family if process.is_running()] == []
    assert "Traceback" not in server.log
    server.start()
    assert [turn.status for turn in busy.turns()] == ["failed", "completed"]


def test_no_queued_turn_begins_while_the_server_stops(serve_standin):
    server = serve_standin()
    flooded, busy = Session(server, input="size=100000 " * 30), Session(server)
    flooded.until("idle")
    busy.send("deltas=1 hang", "deltas=1 hang")
    busy.until("turn.output_text.delta")
    family = psutil.Process(server.process.pid).children()

    # A service manager signals the CLIs too, and a stalled reader makes the server linger.
    with open_streams(server, f"{flooded.path}/events?after=0", 1), busy.stream() as stream:
        server.process.terminate()
        list(stream)
        for process in family:
            with suppress(psutil.NoSuchProcess):  # an idle one stops as the drain begins
                process.kill()
        server.process.wait()

    server.start()
    busy.until("turn.output_text.delta", count=2)
    assert [turn.status for turn in busy.api.turns.list(busy.id)] == ["in_progress", "failed"]


def test_a_history_too_large_to_pack_stays_as_it_is(serve, model):
    server = serve()
    prompt = model.script(Run('truncate -s 1T "$CODEX_HOME/sessions/sparse"'))
    responses = server.client_for(None, strict=False).responses
    first = responses.create(model="codex", input=prompt)

    assert server.stop() == 0

    [home] = (server.state_dir / "homes").iterdir()
    assert (home / "codex/sessions/sparse").exists()
    server.start()
    later = model.script()
    responses.create(model="codex", input=later, previous_response_id=first.id)
    assert prompt in model.requests(later)[0].text
