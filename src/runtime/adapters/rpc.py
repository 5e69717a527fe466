"""JSON-RPC with a CLI, one message a line."""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import BytesIO
from itertools import count
from typing import Any, TypeVar

import msgspec

from agent_sandbox.runtime.domain.errors import FailureCode, TurnFailed
from agent_sandbox.runtime.isolation.launcher import Process
from agent_sandbox.runtime.pacing import large_json
from agent_sandbox.runtime.pacing.slices import SLICE, paced

Json = dict[str, Any]
T = TypeVar("T")

UNKNOWN_METHOD = -32601
LAST_WORDS_BYTES = 1000

log = logging.getLogger(__name__)


class RpcError(TurnFailed):
    """The CLI answered a request with an error."""

    def __init__(self, title: str, error: Json) -> None:
        data = error.get("data")
        details = data.get("details") if isinstance(data, dict) else None
        self.code = error.get("code")
        self.text = str(details or error.get("message"))
        super().__init__("server_error", f"{title} reports: {self.text[:2000]}")


class Rpc:
    """`receive` gets the CLI's notifications and requests in order, and returns a request's result.

    Once the CLI has ended, whoever waits on it gets a `TurnFailed` that says how.
    """

    def __init__(
        self, process: Process, title: str, receive: Callable[[str, Json], Json | None]
    ) -> None:
        self._process = process
        self._title = title
        self.receive = receive
        self._ids = count(1)
        self._answers: dict[int, asyncio.Future[Json]] = {}
        self._last_words = b""
        self._complaints = asyncio.create_task(self._read_complaints())
        self._reading = asyncio.create_task(self._read())

    @property
    def alive(self) -> bool:
        return not (self._reading.done() or self._process.stdout.at_eof())

    async def runs_commands(self) -> bool:
        return await self._process.runs_commands()

    def notify(self, method: str, params: Json) -> None:
        self._send({"method": method, "params": params})

    async def request(self, method: str, params: Json) -> Json:
        number = next(self._ids)
        answer = self._answers[number] = asyncio.get_running_loop().create_future()
        try:
            request = {"id": number, "method": method, "params": params}
            await paced(partial(self._send, request))
            message = await self.outlive(answer)
        finally:
            del self._answers[number]
        if message.get("error"):
            raise RpcError(self._title, message["error"])
        return message.get("result") or {}

    async def outlive(self, awaited: asyncio.Future[T]) -> T:
        """Wait for something that only a living CLI can bring about."""
        either: list[asyncio.Future[Any]] = [awaited, self._reading]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if awaited.done():
            return awaited.result()
        raise TurnFailed(*self._reading.result())

    async def close(self) -> None:
        await self._process.stop()
        await asyncio.wait([self._reading, self._complaints])

    def _send(self, message: Json) -> None:
        line = large_json.encode({"jsonrpc": "2.0", **message})
        line += b"\n"
        if not self._process.stdin.is_closing():
            self._process.stdin.write(memoryview(line))

    async def _read(self) -> tuple[FailureCode, str]:
        """Not with `readline`, which copies a long line twice and gives way to no other task."""
        line = bytearray()
        while True:
            chunk = await self._process.stdout.read(SLICE)
            for piece in BytesIO(chunk or b"\n"):
                line += piece
                if len(line) > self._process.max_line_bytes:
                    return await self._give_up(
                        "max_output_tokens", "wrote a line longer than ABX_AGENTS_MAX_LINE_BYTES."
                    )
                if line.endswith(b"\n") and not await self._understood(line):
                    return await self._give_up(
                        "executor_version_incompatible",
                        "sent a message that this server does not understand. "
                        "Its log has the cause.",
                    )
            if not chunk:
                return await self._obituary()
            if len(chunk) == SLICE:
                await asyncio.sleep(0)

    async def _understood(self, line: bytearray) -> bool:
        """Empties the line."""
        try:
            message = await paced(partial(decode, line)) if len(line) > SLICE else decode(line)
            line.clear()
            self._dispatch(message)
        except Exception:
            log.exception("A message from %s was not understood", self._title)
            return False
        return True

    def _dispatch(self, message: Json) -> None:
        if "method" in message:
            result = self.receive(message["method"], message.get("params") or {})
            if "id" in message:
                unknown = {"error": {"code": UNKNOWN_METHOD, "message": "Method not found"}}
                self._send({"id": message["id"]} | ({"result": result} if result else unknown))
        elif isinstance(number := message.get("id"), int) and number in self._answers:
            with suppress(asyncio.InvalidStateError):
                self._answers[number].set_result(message)

    async def _read_complaints(self) -> None:
        while chunk := await self._process.stderr.read(65536):
            self._last_words = (self._last_words + chunk)[-LAST_WORDS_BYTES:]

    async def _give_up(self, code: FailureCode, what: str) -> tuple[FailureCode, str]:
        await self._process.stop()
        return code, f"{self._title} {what}"

    async def _obituary(self) -> tuple[FailureCode, str]:
        await asyncio.wait([self._complaints], timeout=1)
        await self._process.stop()
        message = f"{self._title} exited with status {await self._process.wait()}."
        if last_words := self._last_words.decode(errors="replace").strip():
            message += f" It last wrote: {last_words}"
        return "server_error", message


def decode(line: bytes | bytearray) -> Json:
    """The object on a line, with only text that UTF-8 can carry. Any other line gives `{}`."""
    try:
        try:
            value = large_json.decode(line, large_json.ANY)
        except (msgspec.DecodeError, UnicodeDecodeError):
            # Node cuts strings between the halves of a surrogate pair, and writes out the half.
            # msgspec refuses such a line; the standard library reads it.
            text = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False)
            value = json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
