"""The JSON parser: exact values, and the place of each mistake."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sandbox.runtime.domain.json_text import NotJson, parse

seeded = settings(derandomize=True, database=None, deadline=None)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**40), 10**40)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@seeded
@given(values, st.booleans())
def test_a_value_comes_back_exact(value, escaped):
    assert repr(parse(json.dumps(value, ensure_ascii=escaped))) == repr(value)


@seeded
@given(values, st.integers(0, 60), st.binary(min_size=1, max_size=3))
def test_a_damaged_text_is_refused_or_read_as_the_standard_library_reads_it(value, place, damage):
    text = json.dumps(value, indent=1).encode()
    text = text[:place] + damage + text[place:]
    try:
        parsed = parse(text)
    except NotJson as error:
        assert str(error).startswith("line ")
    else:
        assert parsed == json.loads(text)


@pytest.mark.parametrize(
    ("rest", "column"),
    [(b"?]", 10), (b"NaN]", 10), (b"", 10), (b'"\xff"]', 11), (b"-1e999]", 10), (b"9" * 5000, 10)],
    ids=["stray", "nan", "cut", "not-utf8", "exponent", "digits"],
)
def test_a_mistake_is_placed_by_line_and_character(rest, column):
    with pytest.raises(NotJson, match=f"^line 2, column {column}$"):
        parse('[1.5,\n"é1e999",'.encode() + rest)
