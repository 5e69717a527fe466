import shutil

import psutil

from tests.support.model import Gate, Say
from tests.support.server import eventually
from tests.support.sessions import Session, both_clis, name


@both_clis
def test_a_kill_fails_the_running_turn_and_loses_nothing_else(serve, model, cli):
    server, gate = serve(), Gate()
    earlier, cut = model.script(Say("noted")), model.script(Say("half", gate))
    queued = model.script(Say("still here"))
    session = Session(server, cli)
    session.ask(earlier)
    session.send(cut, queued)
    session.until("turn.output_text.done")
    gate.wait()
    eventually(lambda: len(session.items()) == 4, "the cut answer to begin")

    server.kill()
    server.start()

    assert [listed.id for listed in session.api.list()] == [session.id]
    assert [turn.status for turn in session.turns()] == ["completed", "failed", "completed"]
    assert session.dialogue() == [earlier, "noted", cut, "half", queued, "still here"]
    assert [r for r in model.requests(cut) if queued not in r.prompt] == model.requests(cut)[:1]
    assert earlier in model.requests(queued)[0].text
    gate.open()


def test_sigterm_keeps_queued_input(serve_standin):
    server = serve_standin()
    session = Session(server)
    session.send("deltas=1 hang", "later")
    session.until("turn.output_text.delta")

    server.restart()

    assert [turn.status for turn in session.turns()] == ["failed", "completed"]


def test_a_cli_that_is_crowded_out_or_idle_resumes_unseen(serve, model):
    server = serve(ABX_AGENTS_MAX_PROCESSES=1, ABX_AGENTS_IDLE_TIMEOUT=1)
    one, other = Session(server), Session(server)
    prompts = [model.script(Say("ok")) for _ in range(3)]

    one.ask(prompts[0])
    other.ask("hello")
    one.ask(prompts[1])
    eventually(lambda: not psutil.Process(server.process.pid).children(), "the CLI to stop")
    one.ask(prompts[2])

    assert all(prompt in model.requests(prompts[2])[0].text for prompt in prompts)


def test_a_cli_that_dies_before_saving_its_thread_costs_one_turn(serve_standin):
    session = Session(serve_standin())

    session.send("unsaved", "again")

    assert [turn.status for turn in session.turns()] == ["failed", "completed"]


def test_lost_history_is_an_error_and_never_a_fresh_start(serve, model):
    server = serve()
    session, prompt = Session(server), model.script(Say("never"))
    session.ask("remember this")
    server.stop()
    shutil.rmtree(server.state_dir / "homes" / session.id)
    server.start()

    session.send(prompt)

    last = session.events()[-1]
    assert name(last) == "failed"
    assert "record of this conversation is gone" in last.session.error
    assert model.requests(prompt) == []
