"""Counts the tokens of one model call, from the model's answer as it passes.

The code that carries an answer calls the functions at the end, which do nothing unless the call is
metered or traced.
"""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Protocol

import msgspec

from agent_sandbox.runtime.domain.content import Usage
from agent_sandbox.runtime.gateway.prices import Destination
from agent_sandbox.runtime.gateway.streams import MAX_MESSAGE_BYTES

# For a call whose usage never comes. English has about four, so this errs on the high side.
BYTES_PER_TOKEN = 3
TOKENS_PER_IMAGE = 1500

_IMAGE = re.compile(rb'"(?:image_)?url": ?"data:image/[^"]*+')
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")

current: ContextVar["Tally | None"] = ContextVar("tally", default=None)


class Reader(Protocol):
    @property
    def usage(self) -> object:
        """What it has found where the route's mapping says."""


class Tally:
    def __init__(
        self,
        body: bytes,
        charge: Callable[[Usage, str | None], Awaitable[None]] | None = None,
        reprice: Callable[[Destination], Awaitable[None]] | None = None,
    ) -> None:
        self.reprice = reprice
        self.body = body  # to be sent in place of the CLI's
        self.answered = False
        text, images = _IMAGE.subn(b"", body)
        self.input_estimate = len(text) // BYTES_PER_TOKEN + images * TOKENS_PER_IMAGE
        self._charge = charge
        self._owing = True
        self._output_bytes = 0
        self._usage: Usage | None = None
        self._tier: str | None = None
        self.reported: Usage | None = None  # by the model itself, and so never an estimate
        self._outer = current.get()  # a trace's, around the meter's

    def hear(self, document: Any) -> None:
        """Take in a whole answer, or one event of a stream, in either protocol."""
        self.answered = self._owing = True
        if not isinstance(document, dict):
            return
        said = [document[key] for key in ("delta", "choices", "output") if key in document]
        self._output_bytes += _text_bytes(said if said or "type" in document else document)
        response = inner if isinstance(inner := document.get("response"), dict) else document
        if isinstance(tier := response.get("service_tier"), str):
            self._tier = tier
        self.report(response.get("usage"))
        failed = response.get("error") or document.get("type") == "error"
        if failed and not (self._usage or self._output_bytes):
            self.answered = self._owing = False  # a refusal, though its status was 200

    async def begin_attempt(self) -> None:
        """An earlier answer that was thrown away is billed all the same."""
        if self.answered:
            await self.settle()
        self.answered, self._owing = False, True

    def report(self, usage: Any) -> None:
        if counted := _usage_in(usage):
            self._usage = self.reported = counted
            if self._outer:
                self._outer.reported = counted

    async def settle(self) -> None:
        """Charge for what has been heard since the last time, or for the input alone."""
        if self._owing and self._charge:
            output_estimate = self._output_bytes // BYTES_PER_TOKEN
            estimate = Usage(input_tokens=self.input_estimate, output_tokens=output_estimate)
            usage, self._usage = self._usage or estimate, None
            self._owing, self._output_bytes = False, 0
            await self._charge(usage, self._tier)

    async def _hear_json(self, data: bytes | bytearray) -> None:
        with suppress(ValueError, RecursionError):
            self.hear(document := msgspec.json.decode(data))
            if isinstance(document, dict) and document.get("type") in _LAST_EVENTS:
                await self.settle()

    async def read(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """Settles before it passes on an answer's end, so a turn never ends ahead of its cost."""
        await self.begin_attempt()
        is_stream, held = None, bytearray()
        async for chunk in chunks:
            if len(held) < MAX_MESSAGE_BYTES:
                held += chunk
            if is_stream is None and (start := held.lstrip()):
                is_stream = not start.startswith(b"{")
            if is_stream and b"\n" in chunk:
                *lines, held = held.split(b"\n")
                for data in (line[5:].strip() for line in lines if line.startswith(b"data:")):
                    await (self.settle() if data == b"[DONE]" else self._hear_json(data))
            yield chunk
        await self._hear_json(held.removeprefix(b"data:"))
        await self.settle()


def body_to_send(body: bytes) -> bytes:
    return tally.body if (tally := current.get()) else body


async def going_to(destination: Destination) -> None:
    """For a call that may go down several routes. Raises `TurnFailed` if this one has no price."""
    if (tally := current.get()) and tally.reprice:
        await tally.begin_attempt()
        await tally.reprice(destination)


def counting_bytes(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """For an answer that is passed through."""
    return tally.read(chunks) if (tally := current.get()) else chunks


def counting_documents(documents: AsyncIterator[Any], reader: Reader) -> AsyncIterator[Any]:
    """For an answer that is translated. The caller feeds each document to `reader`."""

    async def count(tally: Tally) -> AsyncIterator[Any]:
        await tally.begin_attempt()
        async for document in documents:
            tally.hear(document)
            yield document
        tally.report(msgspec.to_builtins(reader.usage))
        await tally.settle()

    return count(tally) if (tally := current.get()) else documents


def _usage_in(usage: Any) -> Usage | None:
    """None unless it counts some input, as every real call has."""

    def count(group: Any, *names: str) -> int:
        values = (group.get(name) for name in names) if isinstance(group, dict) else ()
        return next((v for v in values if isinstance(v, int) and 0 < v < 1 << 40), 0)

    if not (input := count(usage, "input_tokens", "prompt_tokens")):
        return None
    details = usage.get("input_tokens_details") or usage.get("prompt_tokens_details")
    cached = min(input, count(details, "cached_tokens"))
    output = count(usage, "output_tokens", "completion_tokens")
    return Usage(
        input_tokens=input,
        cached_tokens=cached,
        cache_write_tokens=min(input - cached, count(details, "cache_write_tokens")),
        # Some endpoints count reasoning only in the total.
        output_tokens=max(output, count(usage, "total_tokens") - input),
    )


def _text_bytes(value: Any) -> int:
    if isinstance(value, dict | list):
        return sum(map(_text_bytes, value.values() if isinstance(value, dict) else value))
    return len(value.encode()) if isinstance(value, str) else 0
