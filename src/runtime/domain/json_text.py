"""Parses JSON that people and models write, with the line and column of a mistake."""

import re
from typing import Any

import msgspec

STRING = rb'"(?:[^"\\]++|\\.)*+"?'
"""A pattern for one JSON string, which may be cut short."""

_STRING_OR_NUMBER = re.compile(STRING + rb"|(?P<number>-?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?)")
_BYTE = re.compile(r"\(byte (\d+)\)$")


class NotJson(ValueError):
    """Its message is the place of the mistake, and never quotes the text."""


def parse(text: bytes | str) -> Any:
    """Integers stay exact. Raises `NotJson`, or `RecursionError` if the text nests too deep."""
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        before = data[: _offset(data, error)].decode(errors="replace")
        line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
        raise NotJson(f"line {line}, column {column}") from None


def _offset(data: bytes, error: Exception) -> int:
    """msgspec names no byte for a number out of range, bad UTF-8, or a text that is cut short."""
    if isinstance(error, msgspec.ValidationError):
        for token in _STRING_OR_NUMBER.finditer(data):
            try:
                msgspec.json.decode(token["number"] or b"0")
            except msgspec.DecodeError:
                return token.start()
    if named := _BYTE.search(str(error)):
        return int(named[1])
    try:
        data.decode()
    except UnicodeDecodeError as fault:
        return fault.start
    return len(data)
