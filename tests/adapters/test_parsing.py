import json

from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sandbox.runtime.adapters.events import ItemDelta, ItemFinished
from agent_sandbox.runtime.adapters.narration import Narrator
from agent_sandbox.runtime.adapters.rpc import decode
from agent_sandbox.runtime.domain.content import Answer

seeded = settings(derandomize=True, database=None, deadline=None)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
values = st.recursive(scalars, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=8)


@seeded
@given(st.dictionaries(st.text(), values), st.booleans(), st.sampled_from(["", "\n", "\r\n"]))
def test_an_object_survives_its_line(message, escaped, end):
    assert decode((json.dumps(message, ensure_ascii=escaped) + end).encode()) == message


@seeded
@given(st.text(), st.characters(categories=["Cs"]), st.text())
def test_half_a_surrogate_pair_costs_one_character(before, half, after):
    line = json.dumps({"text": before + half + after}).encode()
    assert decode(line) == {"text": f"{before}\ufffd{after}"}


@seeded
@given(st.binary() | st.binary().map(lambda b: b'{"a": "%b"}' % b) | st.just(b"[" * 100_000))
def test_any_line_gives_an_object_that_utf8_can_carry(line):
    message = decode(line)
    assert isinstance(message, dict)
    assert json.dumps(message, ensure_ascii=False).encode()


@seeded
@given(st.lists(st.lists(st.text("ab", min_size=1, max_size=3), min_size=1), min_size=1))
def test_whatever_the_retries_said_the_answer_is_the_last_attempt_and_its_deltas(attempts):
    events = []
    narrator = Narrator(events.append, None)
    for attempt in attempts:
        narrator.retry()
        for delta in attempt:
            narrator.say(delta)
    narrator.said("".join(attempts[-1]))
    narrator.conclude()

    finished = [event for event in events if isinstance(event, ItemFinished)]
    completed = [item.content for item in finished if item.status == "completed"]
    assert completed == [Answer("".join(attempts[-1]), "final_answer")]
    for item in finished:
        told = [e.text for e in events if isinstance(e, ItemDelta) and e.key == item.key]
        assert "".join(told) == item.content.text
