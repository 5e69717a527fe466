"""One `codex app-server` process and its thread."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from agent_sandbox.runtime.adapters.adapter import HistoryMissing, Plan
from agent_sandbox.runtime.adapters.codex import executor, items
from agent_sandbox.runtime.adapters.codex.rollout import Rollout
from agent_sandbox.runtime.adapters.codex.threads import Progress, Threads
from agent_sandbox.runtime.adapters.connection import Connection
from agent_sandbox.runtime.adapters.events import ItemFinished
from agent_sandbox.runtime.adapters.functions import mcp_urls
from agent_sandbox.runtime.adapters.rpc import Json, Rpc, RpcError
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.content import Compaction, Message, Prompt, Text
from agent_sandbox.runtime.domain.errors import Failure, TurnFailed

_INITIALIZE = {
    "clientInfo": {"name": "agent_sandbox_server", "version": "1"},
    "capabilities": {
        "experimentalApi": True,
        "optOutNotificationMethods": ["turn/diff/updated"],
    },
}
_NO_HISTORY = ("no rollout found", "is empty", "thread not found")


async def initialize(rpc: Rpc) -> None:
    await rpc.request("initialize", _INITIALIZE)
    rpc.notify("initialized", {})


class CodexConversation(Connection):
    title = "Codex"

    def __init__(
        self,
        config: Config,
        plan: Plan,
        rpc: Rpc,
        settings: Json,
        instructed: bool,
        initialized: bool,
    ) -> None:
        """`instructed` says that the thread holds the agent's instructions, or will by itself."""
        super().__init__(config, plan, rpc)
        self._initialized = initialized
        self._settings = settings
        self._instructed = instructed
        self._threads = Threads(plan.thread_id or "", plan.emit, self._functions)
        self._connecting = {label: asyncio.Future[None]() for label in mcp_urls(plan)}
        self._starting: asyncio.Task[Json] | None = None
        self._rollout_path = Path()

    async def run(self, prompt: Prompt) -> None:
        await self._turn(self._start(prompt))

    async def compact(self) -> None:
        rollout, before = self._rollout(), self._threads.context_tokens
        await self._turn(self._request("thread/compact/start"))
        result = Compaction(rollout.summary(), before, self._threads.context_tokens)
        self._plan.emit(ItemFinished("compaction", result))

    def steer(self, key: str, message: Message) -> None:
        if self._starting:
            self._detach(self._steer(self._threads.progress, key, message))

    async def _handshake(self) -> None:
        plan = self._plan
        if not self._initialized:
            await initialize(self._rpc)
        if plan.skill_directories:
            roots = [str(plan.paths.inside(directory)) for directory in plan.skill_directories]
            await self._rpc.request("skills/extraRoots/set", {"extraRoots": roots})
        thread = (await self._load_thread())["thread"]
        self.thread_id = self._threads.root = thread["id"]
        self._rollout_path = plan.paths.on_host(Path(thread.get("path") or ""))
        if not self._instructed:
            text = Text(self._settings["developerInstructions"])
            await self._inject(Prompt((), (Message((text,), "developer"),)), 0)
        for connected in self._connecting.values():
            await self._rpc.outlive(connected)

    async def _load_thread(self) -> Json:
        if self._plan.thread_id is None:
            roots = executor.capability_roots(self._plan.remote) if self._plan.remote else {}
            start = self._settings | self._environments | roots
            return await self._rpc.request("thread/start", start)
        # Without a `cwd` it goes back to the recorded one. On a resume, naming it grants no trust.
        resume = {"threadId": self._plan.thread_id, "cwd": self._plan.cwd, "excludeTurns": True}
        try:
            return await self._rpc.request("thread/resume", self._settings | resume)
        except RpcError as error:
            if any(sign in error.text for sign in _NO_HISTORY):
                raise HistoryMissing from error
            raise

    @property
    def _environments(self) -> Json:
        """With no environment, Codex offers no tool that patches files."""
        if self._plan.remote:
            return executor.selection(self._plan.remote)
        return {} if self._plan.workspace_tools else {"environments": []}

    async def _turn(self, start: Coroutine[Any, Any, Json]) -> None:
        threads = self._threads
        progress = threads.progress = Progress()
        threads.rollout = self._rollout()
        self._starting = self._detach(start)
        try:
            await asyncio.shield(self._starting)
            turn = await self._rpc.outlive(progress.ended)
            if turn["status"] != "completed":
                await self._interrupt_all()
                raise items.failure(turn)
            await self._rpc.outlive(progress.quiet)
        except (TurnFailed, OSError):
            threads.break_off()
            self._starting = None
            raise
        self._starting = None

    async def _start(self, prompt: Prompt) -> Json:
        """Only the user's last messages can be a turn's input. The rest joins the history."""
        roles = [message.role for message in prompt.messages]
        earlier = max((n for n, role in enumerate(roles, 1) if role != "user"), default=0)
        parts = tuple(part for message in prompt.messages[earlier:] for part in message.parts)
        user_input = items.user_input(parts, self._plan)
        if self._plan.remote:
            await executor.require_answer(self._rpc)
        await self._inject(prompt, earlier)
        schema = self._plan.agent.output_schema
        try:
            return await self._request(
                "turn/start", input=user_input, outputSchema=schema, **self._environments
            )
        except RpcError as error:
            if "exceeds the maximum length" in error.text:
                raise TurnFailed("invalid_request", error.failure.message) from error
            raise

    async def _inject(self, prompt: Prompt, messages: int) -> None:
        if entries := (*prompt.history, *prompt.messages[:messages]):
            history = [items.history_item(e, self._plan, self._functions) for e in entries]
            await self._request("thread/inject_items", items=history)

    async def _steer(self, progress: Progress, key: str, message: Message) -> Json:
        """A steer that comes too late is an error here, and so never reaches the model."""
        turn = await self._rpc.outlive(progress.begun)
        user_input = items.user_input(message.parts, self._plan)
        return await self._request(
            "turn/steer", expectedTurnId=turn["id"], input=user_input, clientUserMessageId=key
        )

    async def _interrupt(self) -> None:
        if starting := self._starting:
            self._starting = None
            await asyncio.shield(starting)
            await self._rpc.outlive(self._threads.progress.heard)
            await self._interrupt_all()

    async def _interrupt_all(self) -> None:
        requests = [
            self._rpc.request("turn/interrupt", {"threadId": thread, "turnId": turn})
            for thread, turn in self._threads.running.items()
        ]
        await asyncio.gather(*requests, return_exceptions=True)  # a turn may just have ended

    async def _request(self, method: str, **params: Any) -> Json:
        return await self._rpc.request(method, {"threadId": self.thread_id, **params})

    def _rollout(self) -> Rollout:
        return Rollout(self._plan.home, self._rollout_path, self._config.max_line_bytes)

    def _receive(self, method: str, params: Json) -> Json | None:
        if method == "item/commandExecution/requestApproval":
            return {
                "decision": "decline" if self._settings["approvalPolicy"] == "never" else "accept"
            }
        if method == "mcpServer/startupStatus/updated":
            self._note_connection(params["name"], params["status"])
        elif params.get("threadId"):
            self._threads.receive(method, params)
        return None  # each of Codex's other requests is for a person, and there is none

    def _note_connection(self, label: str, status: str) -> None:
        connected = self._connecting.get(label)
        if connected and not connected.done() and status != "starting":
            connected.set_result(None)
            if status != "ready":
                failure = Failure("connection_failed", "Codex could not connect to the MCP server.")
                self.mcp_failures[label] = failure
