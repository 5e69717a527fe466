"""Watches a streamed answer on its way to a CLI.

Nothing goes on until the answer has content, so that a failure before then can still be mended.
"""

import re
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterator
from typing import Any

import aiohttp
import msgspec
from msgspec import Struct

from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.gateway import failures, streams, thinking
from agent_sandbox.runtime.gateway.extras import EXTRA, ReplyFields
from agent_sandbox.runtime.gateway.protocols import Json

Refusal = Callable[[bytes], TurnFailed]
"""Reads an error that came inside a successful answer."""

_CHAT_CONTENT = re.compile(
    rb'"(content|reasoning\w*|refusal)": ?"[^"]|"tool_calls": ?\[ ?\{|"finish_reason": ?"\w'
)
# These pass over the whole answer, which `re` does quickly only if a pattern begins with a literal.
_CHAT_ENDS = (
    re.compile(rb'data(?<![^\n]data): ?(\[DONE\]|\{ ?"error")'),
    re.compile(rb'_reason(?<="finish_reason)": ?"\w'),
)
_CHAT_CALL = re.compile(rb'"(?:tool_calls": ?\[|reasoning_details": ?\[ ?\{|extra_content": ?\{)')


class _Part(Struct):
    text: str = ""
    refusal: str = ""


class _Item(Struct):
    type: str = ""
    content: list[_Part] | None = None


class _Response(Struct):
    error: Any = None
    end_turn: bool | None = None


class _Event(Struct):
    type: str = ""
    delta: str = ""
    item: _Item | None = None
    response: _Response | None = None
    error: Any = None

    @property
    def answers(self) -> bool:
        """Whether it has words for the user, or a call of a tool."""
        if self.item is None:
            return self.type == "response.output_text.delta" and bool(self.delta.strip())
        if self.item.type == "message":
            return any((part.text + part.refusal).strip() for part in self.item.content or [])
        return self.item.type != "reasoning"


_decode_event = msgspec.json.Decoder(_Event).decode


async def responses(
    chunks: AsyncIterable[bytes], who: str, refusal: Refusal
) -> AsyncIterator[bytes]:
    """Raises on a blank reply, with which Codex 0.177 would complete the turn."""
    held, begun, answered = b"", False, False
    async for lines in thinking.in_responses(_whole_lines(chunks)):
        if not answered:
            for event, data in _events(lines):
                if answered := event.answers:
                    break
                response = event.response or _Response()
                if event.type == "response.completed" and response.end_turn is not False:
                    raise failures.blank(who)
                if not begun and (event.error or event.type in ("error", "response.failed")):
                    raise refusal(msgspec.json.encode(response) if response.error else data)
                begun = begun or ("reasoning" in event.type and bool(event.delta))
        held += lines
        if begun or answered:
            yield held
            held = b""
    yield held


async def chat(
    chunks: AsyncIterable[bytes],
    refusal: Refusal,
    unused_id: Callable[[str], str],
    keep: Callable[[ReplyFields], Awaitable[None]],
) -> AsyncIterator[bytes]:
    """Qwen Code 0.24 repeats the text of a stream that just ends, but continues a broken one."""
    held, begun, ended = b"", False, False
    calls = _Calls(unused_id)
    async for lines in thinking.in_chat(_whole_lines(chunks)):
        ends = lines if len(lines) <= streams.LONGEST_READ else lines[:4096] + lines[-4096:]
        if not begun and not (begun := bool(_CHAT_CONTENT.search(ends))):
            for event, data in _events(lines):
                if event.error:
                    raise refusal(data)
        if _CHAT_CALL.search(lines):
            lines = streams.DATA.sub(calls.read, lines)
        if not ended and (ended := any(end.search(ends) for end in _CHAT_ENDS)):
            await keep(calls.fields)
        held += lines
        if begun:
            yield held
            held = b""
    if not ended:
        raise aiohttp.ClientPayloadError
    yield held


async def _whole_lines(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    rest = bytearray()
    async for chunk in chunks:
        if end := chunk.rfind(b"\n") + 1:
            yield b"".join((rest, chunk[:end]))
            rest.clear()
        rest += chunk[end:]
        if len(rest) > streams.MAX_MESSAGE_BYTES:
            raise streams.Oversized
    if rest:
        yield bytes(rest)


def _events(lines: bytes) -> Iterator[tuple[_Event, bytes]]:
    """What cannot be read is the CLI's to judge, so it counts as content."""
    if len(lines) > streams.LONGEST_READ:
        yield _Event(item=_Item()), b""
        return
    for line in streams.DATA.finditer(lines):
        try:
            yield _decode_event(line[1]), line[1]
        except (msgspec.DecodeError, UnicodeDecodeError):
            yield _Event(item=_Item()), line[1]


class _Calls:
    """Gives a reply's tool calls unused ids, and notes what the provider wants back with them."""

    def __init__(self, unused_id: Callable[[str], str]) -> None:
        self.fields = ReplyFields()
        self._unused_id = unused_id
        self._ids: dict[tuple[Any, str], str] = {}
        self._latest: dict[Any, str] = {}  # by index

    def read(self, line: re.Match[bytes]) -> bytes:
        try:
            chunk = msgspec.json.decode(line[1])
            delta = chunk["choices"][0]["delta"]
            thought = self.fields.hear(delta)
            if unseen := thought and not (delta.get("reasoning") or delta.get("reasoning_content")):
                delta["reasoning_content"] = thought
            for call in delta.get("tool_calls") or ():
                self._note(call)
        except (ValueError, LookupError, TypeError, AttributeError):
            return line[0]
        is_changed = unseen or delta.get("tool_calls")
        return b"data: " + msgspec.json.encode(chunk) if is_changed else line[0]

    def _note(self, call: Json) -> None:
        index = call.get("index")
        if given := call.get("id"):
            call["id"] = self._ids.get((index, given)) or self._unused_id(given)
            self._latest[index] = self._ids[index, given] = call["id"]
        if call_id := self._latest.get(index):
            self.fields.calls[call_id] = call.get(EXTRA) or self.fields.calls.get(call_id)
