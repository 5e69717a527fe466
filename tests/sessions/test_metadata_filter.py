"""The filter reads an index beside the sessions, which must agree with them."""

import pytest


@pytest.fixture
def agents(serve_standin):
    return serve_standin(ABX_AGENTS_MAX_PROCESSES=1).client.beta.agents


def test_filters_combine_and_follow_updates_and_deletions(agents):
    sessions = agents.sessions
    few, many = (agents.create(model="codex").id for _ in range(2))

    def create(agent_id, **metadata):
        return sessions.create(agent_id=agent_id, metadata=metadata).id

    def listed(metadata, **options):
        return [session.id for session in sessions.list(metadata=metadata, limit=1, **options)]

    first = create(many, team="a", ticket="1")
    second = create(few, team="a", ticket="2")
    third = create(many, team="b", ticket="2")
    fourth = create(many, team="a")

    assert listed({"team": "a"}) == [fourth, second, first]
    assert listed({"team": "a"}, order="asc") == [first, second, fourth]
    assert listed({"team": "a", "ticket": "2"}) == [second]
    assert listed({"team": "a"}, agent_id=few) == [second]
    assert listed({"ticket": "2"}, agent_id=many) == [third]
    assert listed({"team": "b"}, agent_id=few) == listed({"team": "2"}) == []

    sessions.update(first, metadata={"team": "b"})
    sessions.delete(second)

    assert listed({"team": "a"}) == [fourth]
    assert listed({"team": "b"}) == [third, first]
    assert listed({"ticket": "1"}) == []
