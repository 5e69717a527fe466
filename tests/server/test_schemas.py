"""Our changes to the validator give better errors, and the same verdict as another engine."""

import jsonschema_rs
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sandbox.server.document import Inliner
from agent_sandbox.server.schemas import Schema

DOCUMENT = {
    "components": {
        "schemas": {
            "Node": {
                "oneOf": [
                    {"type": "string", "pattern": r"^[a$]\d?$"},
                    {"type": "array", "items": {"$ref": "#/components/schemas/Node"}},
                    {"type": "array", "prefixItems": [{"type": "number"}], "items": False},
                    {
                        "type": ["number", "boolean"],
                        "if": {"type": "integer"},
                        "then": {"not": {"const": 1}},
                        "else": {"const": True},
                    },
                    {"$ref": "#/components/schemas/Leaf", "minProperties": 2},
                    {
                        "type": "object",
                        "properties": {"type": {"enum": ["a", "b"]}},
                        "propertyNames": {"pattern": "^(type|b)$"},
                        "additionalProperties": {"anyOf": [{"type": "null"}, {"minimum": 1}]},
                    },
                ]
            },
            "Leaf": {
                "type": "object",
                "required": ["type"],
                "properties": {"type": {"const": "a"}, "a": {"type": "integer"}},
                "patternProperties": {"^b$": {"type": ["string", "null"]}},
                "additionalProperties": False,
            },
        }
    }
}
NODE = {"$ref": "#/components/schemas/Node"}
OURS = Schema(Inliner(DOCUMENT)(NODE))
THEIRS = jsonschema_rs.Draft202012Validator(NODE | DOCUMENT)

words = st.sampled_from(["type", "a", "b", "b\n", "$", "a1", "a٣", "a\n"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
tagged = st.fixed_dictionaries({"type": words}, optional={"a": values, "b": values})


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(values | tagged)
def test_the_verdict_agrees_with_jsonschema_rs(value):
    assert (OURS.fault(value) is None) == THEIRS.is_valid(value)
