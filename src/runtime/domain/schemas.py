"""Validates callers' JSON Schemas. A `$ref` is looked up in its schema and never fetched."""

from jsonschema import Draft202012Validator, SchemaError
from referencing import Registry, Resource
from referencing._core import Resolver
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, Schema

from agent_sandbox.runtime.domain.agents import JsonSchema
from agent_sandbox.runtime.domain.errors import Invalid


def check_schema(schema: JsonSchema, param: str) -> None:
    try:
        Draft202012Validator.check_schema(schema)
        root = DRAFT202012.create_resource(schema)
        _resolve_references(root, Registry().resolver_with_root(root))
    except SchemaError as error:
        message = "This is not a valid JSON Schema."
        if error.validator_value == "regex":
            message = (
                "A pattern is not valid for Python's `re`, which has no `\\p{..}` or `(?<name>..)`."
            )
        raise Invalid("agents.invalid_schema", message, param) from None
    except (Unresolvable, ValueError, TypeError):
        message = "A $ref must point to a part of the same schema."
        raise Invalid("agents.invalid_schema", message, param) from None


def _resolve_references(resource: Resource[Schema], resolver: Resolver[Schema]) -> None:
    if not isinstance(resource.contents, bool):
        for keyword in resource.contents.keys() & {"$ref", "$dynamicRef"}:
            resolver.lookup(resource.contents[keyword])
    for part in resource.subresources():
        _resolve_references(part, resolver.in_subresource(part))
