"""A caller's JSON Schema is judged as the library that later applies it would judge it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, FormatChecker, SchemaError

from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.schemas import check_schema

KEYWORDS = (
    "type enum required properties patternProperties items prefixItems anyOf not pattern minLength "
    "multipleOf $defs definitions dependencies $anchor uniqueItems description format ( a"
)
LEAVES = ["string", "a b", "(", r"\p{L}", r"(?P<a>b)\Z", 0, -1, 1.0, 1.5, 10**30, True, None]
keywords = st.sampled_from(KEYWORDS.split())
values = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keywords, inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.dictionaries(keywords, values, min_size=1, max_size=1))
def test_a_schema_is_refused_exactly_when_jsonschema_refuses_it(schema):
    try:
        Draft202012Validator.check_schema(schema, FormatChecker(["regex"]))
    except SchemaError:
        with pytest.raises(Invalid):
            check_schema(schema, "schema")
    else:
        check_schema(schema, "schema")


def test_a_reference_may_hold_what_a_uri_would_escape():
    check_schema({"$ref": "#/$defs/Page[Order]", "$defs": {"Page[Order]": {}}}, "schema")


def test_a_repetition_too_large_for_python_is_a_bad_pattern():
    with pytest.raises(Invalid, match="pattern"):
        check_schema({"pattern": "a{99999999999999999999}"}, "schema")
