"""The spec, as written and as the operator's switches leave it."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from agent_sandbox.handlers.call import Json
from agent_sandbox.runtime.domain.config import Feature
from agent_sandbox.server import yaml_values

_PACKAGE = Path(__file__).resolve().parents[1]
_METHODS = ("get", "post", "put", "patch", "delete")
_ANNOTATIONS = {"description", "title", "examples", "example", "summary", "deprecated"}


@cache
def source_document() -> Json:
    """A wheel holds the file; a checkout has it beside `src`."""
    packaged = _PACKAGE / "agents.yaml"
    file = packaged if packaged.exists() else _PACKAGE.parent / "openapi" / "agents.yaml"
    document: Json = yaml_values.load(file.read_bytes())
    return document


def effective_document(switches: frozenset[str]) -> Json:
    """Without the rules that `switches` lift. Each rule that a switch would lift says which."""

    source = source_document()

    def stands(entry: Json) -> bool:
        if entry.get("$ref", "").startswith("#/components/x-rules/"):
            entry = followed(entry, source)
        rule = entry.get("x-refusal", entry)
        needed = rule.get("only_with")
        lifted = any(
            s in switches for s in (rule.get("lifted_by"), *rule.get("also_lifted_by", ()))
        )
        return not lifted and (needed is None or needed in switches)

    def derive(node: Any) -> Any:
        if isinstance(node, list):
            return [derive(entry) for entry in node]
        if not isinstance(node, dict):
            return node
        derived = {str(key): derive(value) for key, value in node.items()}
        for key in ("allOf", "x-rules"):
            if isinstance(derived.get(key), list):
                derived[key] = [entry for entry in derived[key] if stands(entry)]
                if not derived[key]:
                    del derived[key]
        if switch := derived.get("x-refusal", {}).get("lifted_by"):
            derived["x-refusal"]["message"] += f" The operator can allow it with {_how(switch)}."
        return derived

    document: Json = derive(source)
    shared = document["components"]["x-rules"]
    document["components"]["x-rules"] = {name: r for name, r in shared.items() if stands(r)}
    return document


def _how(switch: str) -> str:
    if switch in tuple(Feature):
        return f"ABX_AGENTS_FEATURES={switch}"
    return f"ABX_AGENTS_{switch.upper()}=1"


def operations(document: Json) -> Iterator[tuple[str, str, Json]]:
    """Each path, upper-case method and operation, the path's parameters included."""
    for path, item in document["paths"].items():
        for method in _METHODS:
            if operation := item.get(method):
                parameters = item.get("parameters", []) + operation.get("parameters", [])
                yield path, method.upper(), operation | {"parameters": parameters}


def group_of(operation: Json) -> str:
    return str(operation.get("x-group", "agents"))


def endpoint_groups() -> dict[str, str]:
    return {op["operationId"]: group_of(op) for _, _, op in operations(source_document())}


def followed(node: Json, document: Json) -> Json:
    """The node itself, or what its `$ref` leads to."""
    while "$ref" in node:
        node = _target(node["$ref"], document)
    return node


def _target(reference: str, document: Json) -> Json:
    for key in reference.split("/")[1:]:
        document = document[key]
    return document


class Inliner:
    """Replaces each `$ref` of a schema by its target, so that none is looked up per request."""

    def __init__(self, document: Json) -> None:
        self.document = document
        self._targets: dict[str, Json] = {}

    def __call__(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self(entry) for entry in node]
        if not isinstance(node, dict):
            return node
        reference = node.get("$ref")
        if not isinstance(reference, str) or not reference.startswith("#/components/"):
            return {key: self(value) for key, value in node.items()}
        if reference not in self._targets:
            self._targets[reference] = {}  # entered first, for a schema that holds itself
            self._targets[reference].update(self(_target(reference, self.document)))
        beside = self({key: node[key] for key in node.keys() - _ANNOTATIONS - {"$ref"}})
        if not beside:
            return self._targets[reference]
        return {**beside, "allOf": [self._targets[reference], *beside.get("allOf", [])]}
