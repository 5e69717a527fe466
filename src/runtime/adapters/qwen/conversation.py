"""One `qwen --acp` process and its session."""

import asyncio
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent_sandbox.runtime.adapters.adapter import HistoryMissing, Plan
from agent_sandbox.runtime.adapters.connection import Connection
from agent_sandbox.runtime.adapters.events import ItemFinished, SteerTaken
from agent_sandbox.runtime.adapters.home import Tail, saved_thread
from agent_sandbox.runtime.adapters.qwen.background import BackgroundAgents
from agent_sandbox.runtime.adapters.qwen.chats import CHATS
from agent_sandbox.runtime.adapters.qwen.prompts import blocks
from agent_sandbox.runtime.adapters.qwen.updates import Updates
from agent_sandbox.runtime.adapters.rpc import Json, Rpc, RpcError
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.content import Compaction, Message, Prompt
from agent_sandbox.runtime.domain.errors import FailureCode, TurnFailed

NO_SUCH_SESSION = -32002
STEERS_AT_ONCE = 10  # Qwen Code drops the rest
POLL_SECONDS = 0.1
FOLLOW_UP_SECONDS = 2

_STATUSES: dict[str, FailureCode] = {
    "400": "invalid_request",
    "401": "authentication_error",
    "403": "authentication_error",
    "404": "resource_not_found",
    "429": "rate_limit_exceeded",
}


async def initialize(rpc: Rpc) -> None:
    await rpc.request("initialize", {"protocolVersion": 1})


class QwenConversation(Connection):
    title = "Qwen Code"

    def __init__(self, config: Config, plan: Plan, rpc: Rpc, *, initialized: bool) -> None:
        super().__init__(config, plan, rpc)
        self._initialized = initialized
        self._updates = Updates(plan, self._functions)
        self._running = False
        self._prompting: asyncio.Task[Json] | None = None
        self._steers: list[tuple[str, Message]] = []
        self._compression: Json = {}
        # When a background task ends, Qwen Code shows its result to the model in a follow-up.
        self._follow_up_due = 0.0
        self._following_up = False
        self._follow_up_failed = False

    async def run(self, prompt: Prompt) -> None:
        self._running, self._follow_up_failed, self._updates.delegated = True, False, False
        narrator = self._updates.narrators[None]
        try:
            await self._work(blocks(prompt, self._plan))
            if complaint := await self._misfit(narrator.answer):
                narrator.move_on()
                await self._work([{"type": "text", "text": complaint}])
            narrator.conclude()
        except TurnFailed:
            for each in self._updates.narrators.values():
                each.break_off()
            if self._updates.delegated:
                await self.close()  # nothing else stops its sub-agents for certain
            raise
        finally:
            self._running = False
            self._steers.clear()

    async def compact(self) -> None:
        path = await asyncio.to_thread(saved_thread, self._plan.home, CHATS, self.thread_id)
        chat = Tail(self._plan.home, path or Path(), self._config.max_line_bytes)
        chat.skip()
        self._compression = {}
        try:
            await self._prompt([{"type": "text", "text": "/compress"}])
        except TurnFailed as error:
            if "not beneficial" not in error.failure.message:
                raise
            raise TurnFailed(
                "invalid_request", "The conversation is too short: a summary would be no smaller."
            ) from error
        counts = (self._compression.get(n) for n in ("originalTokenCount", "newTokenCount"))
        self._plan.emit(ItemFinished("compaction", Compaction(_summary(chat), *counts)))

    def steer(self, key: str, message: Message) -> None:
        if self._running:
            self._steers.append((key, message))

    async def _handshake(self) -> None:
        if not self._initialized:
            await initialize(self._rpc)
        place = {"cwd": self._plan.cwd, "mcpServers": []}
        if self._plan.thread_id is None:
            self.thread_id = (await self._rpc.request("session/new", place))["sessionId"]
            return
        self.thread_id = self._plan.thread_id
        try:
            await self._request("session/resume", **place)
        except RpcError as error:
            if error.code == NO_SUCH_SESSION:
                raise HistoryMissing from error
            raise

    async def _work(self, content: list[Json]) -> None:
        """Send a prompt, and wait for all that it sets going."""
        background = BackgroundAgents(self._plan, self._updates, self._config.max_line_bytes)
        prompt = asyncio.ensure_future(self._prompt(content))
        try:
            while not prompt.done():
                await asyncio.wait([prompt], timeout=POLL_SECONDS)
                await self._follow(background)
            prompt.result()
        finally:
            prompt.cancel()
        while await self._follow(background) or self._expects_follow_up:
            await asyncio.sleep(POLL_SECONDS)
        if self._follow_up_failed:
            raise TurnFailed("server_error", "Qwen Code failed after a sub-agent had reported.")

    async def _prompt(self, content: list[Json]) -> None:
        self._prompting = self._detach(self._request("session/prompt", prompt=content))
        try:
            reason = (await asyncio.shield(self._prompting))["stopReason"]
        except RpcError as error:
            status = re.match(r"\d{3}\b", error.text)
            code = _STATUSES.get(status[0] if status else "", "server_error")
            if error.text.startswith("Context is too large"):  # by its own count, before any call
                code = "context_length_exceeded"
            raise TurnFailed(code, error.failure.message) from error
        if reason != "end_turn":
            code = "max_output_tokens" if reason == "max_tokens" else "server_error"
            raise TurnFailed(code, f"Qwen Code stopped the turn early: {reason}.")

    async def _follow(self, background: BackgroundAgents) -> bool:
        """Whether a sub-agent is still at work."""
        if not self._updates.delegated:
            return False
        return background.follow((await self._request("qwen/status/session/tasks"))["tasks"])

    @property
    def _expects_follow_up(self) -> bool:
        return self.alive and (self._following_up or time.monotonic() < self._follow_up_due)

    async def _misfit(self, answer: str) -> str | None:
        """Nothing holds the model to the schema, so it gets one chance to mend its answer."""
        try:
            await self._plan.check_answer(answer)
        except TurnFailed as error:
            return f"<format_error>{error} Answer again, with only the JSON.</format_error>"
        return None

    async def _interrupt(self) -> None:
        if self._prompting and not self._prompting.done():
            self._rpc.notify("session/cancel", {"sessionId": self.thread_id})
            await asyncio.shield(self._prompting)

    async def _request(self, method: str, **params: Any) -> Json:
        return await self._rpc.request(method, {"sessionId": self.thread_id, **params})

    def _receive(self, method: str, params: Json) -> Json | None:
        match method:
            case "session/update":
                self._update(params["update"])
            case "command/started":
                self._updates.command_started(params["pid"], params["script"])
            case "command/output":
                self._updates.command_output(params["pid"], params["text"], params["cut"])
            case "craft/drainMidTurnQueue":
                return {"items": self._take_steers()}
            case "_qwencode/start_turn":
                if self._running:
                    self._following_up, self._follow_up_due = True, 0
                    self._updates.narrators[None].move_on()
                return {"accepted": self._running}
            case "_qwencode/end_turn":
                self._following_up = False
                self._follow_up_failed |= params.get("reason") not in ("end_turn", "cancelled")
            case "session/request_permission":
                return {"outcome": {"outcome": "cancelled"}}
        return None

    def _update(self, update: Json) -> None:
        meta = update.get("_meta") or {}
        self._compression |= meta.get("contextCompression") or {}
        if meta.get("source") == "background_task_completed":
            self._follow_up_due = time.monotonic() + FOLLOW_UP_SECONDS
        if self._running or "usage" in meta:
            self._updates.receive(update)

    def _take_steers(self) -> list[Json]:
        taken: list[Json] = []
        while self._steers and len(taken) < STEERS_AT_ONCE:
            key, message = self._steers.pop(0)
            with suppress(TurnFailed, OSError):  # then it fails as a turn of its own
                taken.append({"content": blocks(Prompt((message,)), self._plan)})
                self._plan.emit(SteerTaken(key))
        return taken


def _summary(chat: Tail) -> str | None:
    """Qwen Code 0.24 only saves it, with a last paragraph that tells the model to go on."""
    for record in chat.read():
        match record.get("systemPayload"):
            case {"compressedHistory": [{"parts": [{"text": str(text)}, *_]}, *_]}:
                return text.rsplit("\n\n", 1)[0]
    return None
