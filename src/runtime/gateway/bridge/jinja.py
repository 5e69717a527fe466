"""The templates and expressions of `config.toml`, in Jinja's sandbox."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from jinja2 import TemplateSyntaxError, Undefined, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from agent_sandbox.runtime.domain import json_text
from agent_sandbox.runtime.gateway.bridge.config import Mistake


def _to_json(value: Any) -> str:
    """Unlike Jinja's own, this keeps the order of keys, which a model follows in a schema."""
    return msgspec.json.encode(None if isinstance(value, Undefined) else value).decode()


def _printed(value: Any) -> Any:
    """`{{ stream }}` gives `true`, not Python's `True`."""
    return value if isinstance(value, str | Undefined) else _to_json(value)


_SANDBOX = ImmutableSandboxedEnvironment(finalize=_printed)
_SANDBOX.filters["tojson"] = _to_json

_STRING = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")
_FROM_JAVASCRIPT = [
    (r"([=!])==", r"\1="),
    (r"\s*&&\s*", " and "),
    (r"\s*\|\|\s*", " or "),
    (r"\.length\b", " | length"),
    (r"\.(?:substring|slice)\(([^(),]+),\s*([^(),]+)\)", r"[\1:\2]"),
    (r"\.toLowerCase\(", ".lower("),
    (r"\.toUpperCase\(", ".upper("),
    (r"\.trim\(", ".strip("),
    (r"\bnull\b", "none"),
    (r"^(.+?)\s*\?\s*(.+?)\s*:(?![^\[]*\])\s*(.+)$", r"\2 if \1 else \3"),
]


class Template:
    def __init__(self, key: str, source: str, known: Collection[str]) -> None:
        self.key = key
        self.variables = _variables(key, source, known)
        self._template = _SANDBOX.from_string(source)

    def render(self, variables: Mapping[str, Any]) -> bytes:
        try:
            body = self._template.render(variables).encode()
        except Exception as error:  # the operator's code can raise anything
            raise Mistake(self.key, f"The template failed: {error}") from None
        try:
            json_text.parse(body)
        except json_text.NotJson as error:
            raise Mistake(
                self.key,
                f"The template rendered bad JSON ({error}). "
                "Look for a missing comma, or text that did not go through `| tojson`.",
            ) from None
        return body


class Expression:
    """An expression of one variable, with or without `{{ }}` around it."""

    def __init__(self, key: str, source: str, variable: str) -> None:
        self.key = key
        self._variable = variable
        source = source.strip()
        if source.startswith("{{") and source.endswith("}}"):
            source = source[2:-2].strip()
        if (translated := _from_javascript(source)) != source:
            raise Mistake(key, f"Expressions are Jinja, not JavaScript. Write: {translated}")
        _variables(key, "{{ (" + source + ") }}", [variable])
        self._evaluate = _SANDBOX.compile_expression(source)

    def __call__(self, value: Any) -> Any:
        try:
            return msgspec.to_builtins(self._evaluate({self._variable: value}))
        except Exception as error:  # as above
            raise Mistake(self.key, f"The expression failed: {error}") from None


def _variables(key: str, source: str, known: Collection[str]) -> set[str]:
    try:
        used = meta.find_undeclared_variables(_SANDBOX.parse(source))
    except TemplateSyntaxError as error:
        raise Mistake(
            key, f"Not valid Jinja, in its line {error.lineno}: {error.message}"
        ) from None
    if unknown := used.difference(known):
        raise Mistake(key, f"No variable `{min(unknown)}`. There are: {', '.join(known)}.")
    return used


def _from_javascript(source: str) -> str:
    """The Jinja form of JavaScript's common idioms. Jinja itself comes back as it is."""
    strings = _STRING.findall(source)
    numbers = iter(range(len(strings)))
    code = _STRING.sub(lambda _: f"'{next(numbers)}'", source)
    for idiom, replacement in _FROM_JAVASCRIPT:
        code = re.sub(idiom, replacement, code)
    return _STRING.sub(lambda number: strings[int(number[0][1:-1])], code)
