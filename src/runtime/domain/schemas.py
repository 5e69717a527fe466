"""Validates callers' JSON Schemas. A `$ref` is looked up in its schema and never fetched."""

import re
from functools import cache
from typing import TYPE_CHECKING

from referencing import Registry, Resource
from referencing._core import Resolver
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, Schema

from agent_sandbox.runtime.domain.agents import JsonSchema
from agent_sandbox.runtime.domain.errors import Invalid

if TYPE_CHECKING:
    from jsonschema_rs import Validator

_META_SCHEMA = "https://json-schema.org/draft/2020-12/schema"


def check_schema(schema: JsonSchema, param: str) -> None:
    if not _meta_validator().is_valid(schema):
        message = "This is not a valid JSON Schema."
        if _meta_validator(reads_patterns=False).is_valid(schema):
            message = (
                "A pattern is not valid for Python's `re`, which has no `\\p{..}` or `(?<name>..)`."
            )
        raise Invalid("agents.invalid_schema", message, param)
    try:
        root = DRAFT202012.create_resource(schema)
        _resolve_references(root, Registry().resolver_with_root(root))
    except (Unresolvable, ValueError, TypeError):
        message = "A $ref must point to a part of the same schema."
        raise Invalid("agents.invalid_schema", message, param) from None


@cache
def _meta_validator(*, reads_patterns: bool = True) -> "Validator":
    """`jsonschema` takes a hundred times as long. Imported late, since few servers need it."""
    from jsonschema_rs import Draft202012Validator

    # Patterns are run by Python's `re`, and references are checked by following them.
    formats = {"regex": _is_pattern, "uri": _is_any, "uri-reference": _is_any}
    return Draft202012Validator(
        {"$ref": _META_SCHEMA}, formats, validate_formats=reads_patterns, offline=True
    )


def _is_pattern(text: str) -> bool:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError):
        return False
    return True


def _is_any(_: str) -> bool:
    return True


def _resolve_references(resource: Resource[Schema], resolver: Resolver[Schema]) -> None:
    if not isinstance(resource.contents, bool):
        for keyword in resource.contents.keys() & {"$ref", "$dynamicRef"}:
            resolver.lookup(resource.contents[keyword])
    for part in resource.subresources():
        _resolve_references(part, resolver.in_subresource(part))
