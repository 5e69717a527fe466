"""The caller is told when the model was not given the whole history."""

from tests.support.model import Say, ScriptedModel
from tests.support.model_rules import POISON, Refuses
from tests.support.server import EVERYTHING
from tests.support.sessions import Session


def is_marked(turn_or_response):
    return "history_cut" in turn_or_response.x_agent_sandbox["differences"]


def test_the_turns_and_responses_that_lacked_some_history_are_marked(serve):
    with ScriptedModel(rules=[Refuses(POISON)]) as provider:
        server = serve(OPENAI_BASE_URL=provider.url)
        session, responses = Session(server), server.client.responses
        for prompt in (provider.script(Say(POISON)), "Go on.", "And on."):
            session.ask(prompt)
        first = responses.create(model="codex", input=provider.script(Say(POISON)))
        second = responses.create(model="codex", input="Go on.", previous_response_id=first.id)

    assert [is_marked(turn) for turn in session.turns()] == [False, True, True]
    assert [is_marked(response) for response in (first, second)] == [False, True]


def test_a_summary_that_lacks_some_history_is_marked(serve):
    with ScriptedModel(rules=[Refuses(POISON)]) as provider:
        responses = serve(OPENAI_BASE_URL=provider.url, **EVERYTHING).client.responses
        histories = (
            [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": said}]
            for said in ("Noted.", POISON)
        )
        summaries = [responses.compact(model="codex", input=history) for history in histories]

    assert [is_marked(summary) for summary in summaries] == [False, True]
