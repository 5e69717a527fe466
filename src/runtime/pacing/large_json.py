"""msgspec's JSON, a slice at a time. A small value goes to msgspec whole."""

import re
import secrets
from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import astuple

from agent_sandbox.runtime.pacing.slices import SLICE, STEP, pause, slices

T = TypeVar("T")

Data = bytes | bytearray
Piece = bytes | memoryview

WHOLE = 2 * 1024 * 1024
"""So much text takes msgspec two or three milliseconds, and to slice it would double that."""

ANY: msgspec.json.Decoder[Any] = msgspec.json.Decoder()

_IN_STRING = rb'(?:[^"\\]++|\\.)*+'
_REST_OF_STRING = re.compile(_IN_STRING)
_WHOLE_TOKENS = re.compile(rb'(?:[^"]++|"%b")*+' % _IN_STRING)
_LOW_SURROGATE = re.compile(rb"\\u[dD][c-fC-F]")
_SCALARS = frozenset({int, float, bool, type(None)})
_VALUES_AT_ONCE = 8192
_VALUE_BYTES = SLICE // _VALUES_AT_ONCE  # what a value counts for, beside its text
_ESCAPE_BYTES = len(rb"\u0000")


def encode(value: object) -> Data:
    if _is_small(value):
        data = msgspec.json.encode(value)
        pause(len(data))
        return data
    return append(bytearray(), value)


def append(data: bytearray, value: object) -> bytearray:
    """`data += encode(value)`, without the copy."""
    for piece in pieces(value):
        data += piece
    return data


def pieces(value: object) -> Iterator[Piece]:
    """Joined, they are `encode(value)`."""
    return _pieces(msgspec.to_builtins(value, builtin_types=(bytes,)))


def decode(data: Data, decoder: "msgspec.json.Decoder[T]") -> T:
    """Long strings are lifted out and decoded in slices, and the rest is decoded around them."""
    if len(data) <= WHOLE:
        pause(len(data))
        return decoder.decode(data)
    mark, rest, at = secrets.token_hex(16), bytearray(), 0
    lifted: dict[str, str] = {}
    while at < len(data):
        end = _end_of(_WHOLE_TOKENS, data, at, at + SLICE)
        rest += data[at:end]
        pause(end - at)
        if data.startswith(b'"', at := end):
            name = f"{mark}{len(lifted)}"
            lifted[name], at = _string(data, at + 1)
            rest += msgspec.json.encode(name)
    if not lifted:
        return decoder.decode(data)
    value: T = msgspec.convert(_put_back(msgspec.json.decode(rest), lifted), decoder.type)
    return value


def _is_small(value: object) -> bool:
    size = 0
    pending: list[Any] = [value]
    for each in pending:
        if (kind := type(each)) is str or kind is bytes:
            size += len(each)
        elif kind not in _SCALARS:
            if isinstance(each, msgspec.Struct):
                pending += astuple(each)
            elif isinstance(each, dict):
                pending += each.values()
            elif isinstance(each, (list, tuple)):
                pending += each
            if len(pending) > _VALUES_AT_ONCE:
                return False
    return size <= WHOLE


def _pieces(value: Any) -> Iterator[Piece]:
    if _is_small(value):
        yield (piece := msgspec.json.encode(value))
        pause(STEP + len(piece))
    elif isinstance(value, str):
        yield b'"'
        yield from map(_inside, slices(value))
        yield b'"'
    elif isinstance(value, bytes):
        yield b'"'
        yield from map(b64encode, slices(value, size=SLICE - SLICE % 3))
        yield b'"'
    else:
        is_object = isinstance(value, dict)
        entries = list(value.items()) if is_object else value
        yield b"{" if is_object else b"["
        yield from _entries(entries, is_object)
        yield b"}" if is_object else b"]"


def _entries(entries: Sequence[Any], is_object: bool) -> Iterator[Piece]:
    """A run of small entries is one call of msgspec. A larger run is halved."""
    runs = [entries]  # the next is the last
    while runs:
        if _is_small(run := runs.pop()):
            yield (piece := _inside(dict(run) if is_object else run))
            pause(_VALUE_BYTES * len(run) + len(piece))
        elif len(run) > 1:
            runs += run[len(run) // 2 :], run[: len(run) // 2]
            continue
        elif is_object:
            yield msgspec.json.encode(run[0][0]) + b":"
            yield from _pieces(run[0][1])
        else:
            yield from _pieces(run[0])
        if runs:
            yield b","


def _inside(value: object) -> memoryview:
    """Its JSON without the quotes or brackets."""
    return memoryview(msgspec.json.encode(value))[1:-1]


def _string(data: Data, at: int) -> tuple[str, int]:
    """The string whose text begins at `at`, and the index behind its closing quote."""
    text = ""
    while True:
        end = _cut(data, at)
        try:
            piece = msgspec.json.decode(b"".join((b'"', memoryview(data)[at:end], b'"')))
        except (msgspec.DecodeError, UnicodeDecodeError):
            piece = ""
        if not piece:  # the slice holds the closing quote, or a mistake
            end = _end_of(_REST_OF_STRING, data, at, end) + 1
            text += msgspec.json.decode(b'"' + data[at:end])
            return text, end
        text += piece
        pause(end - at)
        at = end


def _cut(data: Data, start: int) -> int:
    """The end of a slice of a string, which splits no character and no escape."""
    end = start + SLICE
    if end >= len(data):
        return len(data)
    while data[end] & 0xC0 == 0x80 and end > start + SLICE - 3:
        end -= 1
    if (last := data.rfind(b"\\", end - _ESCAPE_BYTES, end)) < 0:
        return end
    backslashes = last + 1 - start - len(data[start : last + 1].rstrip(b"\\"))
    if backslashes % 2 == 0:
        return end
    return last - _ESCAPE_BYTES if _LOW_SURROGATE.match(data, last) else last


def _end_of(run: re.Pattern[bytes], data: Data, start: int, limit: int) -> int:
    match = run.match(data, start, limit)
    return match.end() if match else start


def _put_back(value: Any, lifted: dict[str, str]) -> Any:
    root = [value]
    pending: list[Any] = [root]
    for each in pending:
        if isinstance(each, dict) and any(key in lifted for key in each):
            entries = [(lifted.get(key, key), entry) for key, entry in each.items()]
            each.clear()
            each.update(entries)
        for key, entry in each.items() if isinstance(each, dict) else enumerate(each):
            if isinstance(entry, str):
                each[key] = lifted.get(entry, entry)
            elif isinstance(entry, dict | list):
                pending.append(entry)
            pause()
    return root[0]
