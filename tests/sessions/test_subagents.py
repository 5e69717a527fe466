from tests.support.model import Run, Say, Spawn
from tests.support.sessions import Session, both_clis


@both_clis
def test_a_spawned_subagent_is_readable_on_every_route(server, model, cli):
    task = model.script(Run("echo from-child"), Say("child done"))
    session = Session(server, cli)
    assert session.ask(model.script(Spawn(task), Say("parent done"))) == "parent done"
    api, parent = session.api.subagents, {"session_id": session.id}

    [subagent] = api.list(session.id)
    turns = list(api.turns.list(subagent.id, order="asc", **parent))
    items = list(api.items.list(subagent.id, order="asc", **parent))

    assert api.retrieve(subagent.id, **parent) == subagent
    assert subagent.parent_agent_id == session.get().agent.id
    assert [item.output.strip() for item in items if item.type == "command_execution"] == [
        "from-child"
    ]
    assert (items[0].content[0].text, items[-1].content[0].text) == (task, "child done")
    child = parent | {"subagent_id": subagent.id}
    assert [api.turns.retrieve(turn.id, **child) for turn in turns] == turns
    assert {turn.status for turn in turns} == {"completed"}
    assert [i for t in turns for i in api.turns.items.list(t.id, order="asc", **child)] == items
    assert len(session.turns()) == 1
    assert "child done" not in session.dialogue()
