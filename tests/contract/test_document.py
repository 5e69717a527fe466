"""The spec is valid, and agrees with the code and the docs."""

import json
import re
from typing import get_args

import jsonschema_rs
import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from agent_sandbox.runtime.adapters.adapter import Ability
from agent_sandbox.runtime.domain.config import Feature
from agent_sandbox.runtime.domain.errors import FailureCode, Refusal
from agent_sandbox.server.document import effective_document, followed, source_document
from agent_sandbox.server.errors import HttpError
from tests.contract.rules import objects_in, operations_of, rules_of
from tests.support.server import REPOSITORY

DOCUMENT = source_document()
SCHEMAS = DOCUMENT["components"]["schemas"]
SWITCHES = frozenset(Feature) | {"allow_private_urls", "webhook_allow_http"}
DIFFERENCES = [entry["const"] for entry in SCHEMAS["Difference"]["oneOf"]]
SOURCE = "".join(file.read_text() for file in (REPOSITORY / "src").rglob("*.py"))


@pytest.mark.parametrize(
    "document", [DOCUMENT, effective_document(SWITCHES)], ids=["as written", "all lifted"]
)
def test_it_is_valid_openapi(document):
    assert [error.message for error in OpenAPIV31SpecValidator(document).iter_errors()] == []


def test_each_operation_has_a_tag_a_summary_and_an_example_body_that_fits():
    tags = {tag["name"] for tag in DOCUMENT["tags"]}
    for operation in operations_of(DOCUMENT).values():
        assert operation.definition["summary"]
        assert set(operation.definition["tags"]) <= tags
        if body := operation.definition.get("requestBody"):
            schema = followed(body, DOCUMENT)["content"]["application/json"]["schema"]
            rooted = schema | {"components": DOCUMENT["components"]}
            jsonschema_rs.validate(rooted, operation.example_body)


def test_each_component_is_used_and_each_link_leads_somewhere():
    nodes = list(objects_in(DOCUMENT))
    components = {
        f"#/components/{kind}/{name}"
        for kind, entries in DOCUMENT["components"].items()
        for name in entries
        if kind != "securitySchemes"
    }
    targets = {node["operationId"] for node in nodes if "operationId" in node}

    assert {node["$ref"] for node in nodes if "$ref" in node} == components
    assert targets == operations_of(DOCUMENT).keys()


def test_each_object_with_named_fields_is_closed():
    described = [node for node in objects_in(SCHEMAS) if node.get("type") == "object"]
    open_ones = [
        node["properties"].keys()
        for node in described
        if "properties" in node and "additionalProperties" not in node and "oneOf" not in node
    ]

    # A server-sent event's frame, and the test for a function's output among a response's input.
    assert all("data" in keys or keys == {"type"} for keys in open_ones), open_ones


def test_each_rule_names_a_real_switch():
    for rule in rules_of(DOCUMENT):
        named = map(rule.definition.get, ("lifted_by", "only_with"))
        assert {*named, *rule.definition.get("also_lifted_by", ())} - {None} <= SWITCHES, rule


def test_features_and_abilities_are_those_of_the_runtime():
    assert set(SCHEMAS["Feature"]["enum"]) == set(Feature)
    assert set(SCHEMAS["Runtime"]["properties"]["abilities"]["items"]["enum"]) == set(Ability)


def test_each_error_code_has_an_example():
    """But for the codes of a failed turn, which a chat completion passes on as they are."""
    raised = "|".join(kind.__name__ for kind in {*Refusal.__subclasses__(), HttpError})
    in_source = {
        *re.findall(r'\(\s*(?:\d+,\s+)?"(agents\.\w+)",', SOURCE),
        *re.findall(rf'\b(?:{raised})\(\s*(?:\d+,\s+)?"([\w.]+)",', SOURCE),
    } - set(get_args(FailureCode))
    named = set(re.findall(r"\bagents\.[a-z_]+", json.dumps(DOCUMENT)))
    for response in DOCUMENT["components"]["responses"].values():
        for cell in re.findall(r"(?m)^\| \d[^|]*\|([^|]*)", response["description"]):
            named.update(re.findall(r"`(.*?)`", cell))
    shown = {node["code"] for node in objects_in(DOCUMENT) if {"code", "example"} <= node.keys()}

    assert {"agents.too_deep", "forbidden_host", "model_not_found"} <= in_source
    assert {"agents.overloaded", "invalid_type"} <= named
    assert (in_source | named) - shown == set()
