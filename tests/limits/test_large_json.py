"""JSON in slices is msgspec's JSON, wherever the slices end."""

import json
from unittest.mock import patch

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sandbox.runtime.domain.content import File, FunctionResult, Text
from agent_sandbox.runtime.pacing import large_json
from agent_sandbox.runtime.pacing.large_json import WHOLE

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
texts = st.lists(st.sampled_from([*'au"\\\n\0 é中😀', "\\" * 9, "d83d"]), max_size=60).map("".join)
values = st.recursive(
    texts | st.integers() | st.floats(-9, 9) | st.none() | st.booleans(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=8,
)
sizes = st.integers(32, 70)


@seeded
@given(values, sizes, st.booleans())
def test_any_cut_gives_the_same_value_and_the_same_text(value, size, ascii_only):
    with patch.multiple(large_json, SLICE=size, WHOLE=size, _VALUES_AT_ONCE=size // 16):
        data = json.dumps(value, ensure_ascii=ascii_only).encode()
        assert repr(large_json.decode(data, large_json.ANY)) == repr(value)
        assert large_json.encode(value) == msgspec.json.encode(value)


@seeded
@given(values, sizes, st.integers(0, 999), st.sampled_from([b"", b'"', b"\\", b"\\ud83d", b"\xff"]))
def test_a_mistake_is_refused_exactly_when_msgspec_refuses_it(value, size, at, mistake):
    data = json.dumps([value, "padding " * 9]).encode()
    data = data[: at % len(data)] + mistake + data[at % len(data) + 1 :]

    with patch.multiple(large_json, SLICE=size, WHOLE=size):
        try:
            expected = msgspec.json.decode(data)
        except ValueError:
            with pytest.raises(ValueError):
                large_json.decode(data, large_json.ANY)
        else:
            assert large_json.decode(data, large_json.ANY) == expected


def test_a_large_record_keeps_its_types():
    record = FunctionResult("call", (Text('"é"\n' * WHOLE), File("a", bytes(range(256)) * 4001)))

    data = large_json.encode(record)

    assert data == msgspec.json.encode(record)
    assert large_json.decode(data, msgspec.json.Decoder(FunctionResult)) == record
