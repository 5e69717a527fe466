from tests.support.model import Gate, Run, Say
from tests.support.sessions import CANCEL, Session, both_clis


@both_clis
def test_input_during_a_turn_joins_it(full_server, model, cli):
    gate = Gate()
    session = Session(full_server, cli, input=model.script(gate, Run("true"), Say("wrong")))
    gate.wait()

    correction = model.script(Say("corrected"))
    session.send(correction)
    gate.open()

    assert [turn.status for turn in session.turns()] == ["completed"]
    assert session.dialogue()[-2:] == [correction, "corrected"]


def test_input_that_the_cli_cannot_take_in_time_is_queued_and_marked(full_server, model):
    gate = Gate()
    session = Session(full_server, "qwen-code", input=model.script(gate, Say("no tools here")))
    gate.wait()

    session.send(model.script(Say("afterwards")))
    gate.open()

    _, second = session.turns()
    assert "queued_not_steered" in second.x_agent_sandbox["differences"]
    assert session.dialogue()[-1] == "afterwards"


def test_input_survives_a_cancel_in_the_same_breath(full_server, model):
    gate = Gate()
    session = Session(full_server, input=model.script(gate))
    gate.wait()

    session.send(model.script(Say("heard")), CANCEL)

    assert [turn.status for turn in session.turns()] == ["cancelled", "completed"]
    assert session.dialogue()[-1] == "heard"
    gate.open()


def test_no_input_is_lost_or_repeated_in_races_with_the_end_of_a_turn(full_server, model):
    session, notes = Session(full_server), [f"<note {n}>" for n in range(30)]
    for note in notes:
        session.send(note)
        session.get()
    session.events()

    last = model.script(Say("done"))
    session.ask(last)

    heard = model.requests(last)[0].text
    assert [heard.count(note) for note in notes] == [1] * len(notes)
    assert [text for text in session.dialogue() if text in notes] == notes
