"""Validation by the spec's schemas, and refusals that name the field and never quote its value."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from agent_sandbox.handlers.call import Json
from agent_sandbox.server.errors import HttpError

Errors = Iterator[ValidationError]

_ERRORS_WEIGHED = 32
_LONGEST_KEY = 64
_PHRASES = {
    "const": "must be {}",
    "enum": "must be one of {}",
    "type": "must be of type {}",
    "pattern": "must match {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be above {}",
    "exclusiveMaximum": "must be below {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} entries",
    "maxItems": "must have at most {} entries",
    "minProperties": "must have at least {} keys",
    "maxProperties": "must have at most {} keys",
    "uniqueItems": "must not repeat an entry",
    "required": "is required",
    "additionalProperties": "is not a known parameter",
    "oneOf": "must have exactly one of its forms",
}
_CODES = {
    "required": "missing_required_parameter",
    "additionalProperties": "unknown_parameter",
    "type": "invalid_type",
}


class Schema:
    """A schema that holds no `$ref`, compiled once."""

    def __init__(self, schema: Json) -> None:
        self._validator = _Validator(schema)

    def check(self, value: object) -> None:
        if fault := self.fault(value):
            raise fault

    def fault(self, value: object) -> HttpError | None:
        """A 404 goes first, then any rule that the spec has words for, then a plain mismatch."""
        errors = list(islice(self._validator.iter_errors(value), _ERRORS_WEIGHED))
        if refusals := [refusal for error in errors if (refusal := _refusal(error))]:
            return max(refusals, key=lambda refusal: refusal.status)
        return _mismatch(errors[0]) if errors else None


def _refusal(error: ValidationError) -> HttpError | None:
    rule = error.schema.get("x-refusal") if isinstance(error.schema, dict) else None
    if rule is None:
        return None
    param = rule.get("param", _param(error.path))
    return HttpError(rule.get("status", 400), rule["code"], rule["message"], param)


def _mismatch(error: ValidationError) -> HttpError:
    """Built from the schema's side alone: jsonschema's own message quotes the value."""
    keyword, bound = str(error.validator), error.validator_value
    if isinstance(bound, list):
        bound = ", ".join("null" if entry is None else str(entry) for entry in bound)
    phrase = _PHRASES.get(keyword, "is not allowed here").format(bound)
    param = _param(error.path)
    subject = f"`{param}`" if param else "The request"
    if "propertyNames" in error.schema_path:
        subject = f"The name {subject}"
    return HttpError(400, _CODES.get(keyword, "invalid_value"), f"{subject} {phrase}.", param)


def _param(path: Sequence[str | int]) -> str | None:
    parts = (f"[{key}]" if isinstance(key, int) else f".{key[:_LONGEST_KEY]}" for key in path)
    return "".join(parts).removeprefix(".") or None


def conjuncts(schema: Json) -> Iterator[Json]:
    """The schema, and all that its `allOf` adds."""
    yield schema
    for entry in schema.get("allOf", ()):
        yield from conjuncts(entry)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _misfit(validator: Any, branch: Json, instance: Any) -> ValidationError | None:
    """Why a union's branch is plainly not the one meant: by JSON type, or by the `type` key."""
    for part in conjuncts(branch):
        kinds = _listed(part.get("type", []))
        if kinds and not any(validator.is_type(instance, kind) for kind in kinds):
            return ValidationError("", validator="type", validator_value=kinds)
        if not isinstance(instance, dict):
            continue
        tag = part.get("properties", {}).get("type", {})
        tags = [tag["const"]] if "const" in tag else tag.get("enum")
        if tags and "type" in instance and instance["type"] not in tags:
            return ValidationError("", validator="enum", validator_value=tags, path=["type"])
        if "type" not in instance and "type" in part.get("required", ()):
            return ValidationError("", validator="required", validator_value=[], path=["type"])
    return None


def _union(validator: Any, branches: list[Json], instance: Any, exclusive: bool) -> Errors:
    """Enters only the branches that can be meant, so that an error's path goes on past a union."""
    misfits, failures, matches = [], [], 0
    for index, branch in enumerate(branches):
        if misfit := _misfit(validator, branch, instance):
            misfits.append(misfit)
            continue
        found = validator.descend(instance, branch, schema_path=index)
        if errors := list(islice(found, _ERRORS_WEIGHED)):
            failures.append(errors)
        elif exclusive:
            matches += 1
        else:
            return
    if matches > 1:
        yield ValidationError("")
    elif matches == 0 and failures:
        yield from min(failures, key=lambda errors: (list(errors[0].path) == ["type"], len(errors)))
    elif matches == 0:
        nearest = max(misfits, key=lambda misfit: len(misfit.path))
        alike = [
            _listed(misfit.validator_value) for misfit in misfits if misfit.path == nearest.path
        ]
        nearest.validator_value = list(dict.fromkeys(value for values in alike for value in values))
        yield nearest


def _required(validator: Any, names: list[str], instance: Any, schema: Json) -> Errors:
    for name in names if isinstance(instance, dict) else ():
        if name not in instance:
            yield ValidationError("", path=[name])


def _additional(validator: Any, allowed: Any, instance: Any, schema: Json) -> Errors:
    known, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
    for name in instance if isinstance(instance, dict) else ():
        if name in known or any(_regex(pattern).search(name) for pattern in patterns):
            continue
        if allowed is False:
            yield ValidationError("", path=[name])
        else:
            yield from validator.descend(instance[name], allowed, path=name)


def _property_names(validator: Any, names: Json, instance: Any, schema: Json) -> Errors:
    for name in instance if isinstance(instance, dict) else ():
        yield from validator.descend(name, names, path=name)


def _pattern(validator: Any, pattern: str, instance: Any, schema: Json) -> Errors:
    if isinstance(instance, str) and not _regex(pattern).search(instance):
        yield ValidationError("")


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    r"""As JSON Schema reads it. Python lets `$` pass a final newline, and `\d` any digit."""
    tokens = r"\\.|\[(?:\\.|[^\]])*\]|\$"
    return re.compile(re.sub(tokens, lambda m: r"\Z" if m[0] == "$" else m[0], pattern), re.ASCII)


_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    {
        "oneOf": lambda validator, branches, value, _: _union(validator, branches, value, True),
        "anyOf": lambda validator, branches, value, _: _union(validator, branches, value, False),
        "required": _required,
        "additionalProperties": _additional,
        "propertyNames": _property_names,
        "pattern": _pattern,
    },
    # `1.0` and integers past 64 bits are parsed as floats, and a handler is promised an `int`.
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine(
        "integer", lambda _, value: type(value) is int
    ),
)
