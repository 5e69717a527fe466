"""One session's CLI process, from its start to its end."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agent_sandbox.runtime.adapters.adapter import Conversation, HistoryMissing, Plan
from agent_sandbox.runtime.adapters.catalog import Catalog
from agent_sandbox.runtime.adapters.events import CliEvent
from agent_sandbox.runtime.domain.content import FunctionResult
from agent_sandbox.runtime.domain.errors import Failure, SessionFailed, TurnFailed
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.engine.answers import AnswerCheck
from agent_sandbox.runtime.engine.homes import Homes
from agent_sandbox.runtime.engine.running_turn import RunningTurn
from agent_sandbox.runtime.engine.secrets import Secrets
from agent_sandbox.runtime.gateway.gateway import Gateway
from agent_sandbox.runtime.gateway.grants import Grant
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.workspaces.environments import Environments

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CliFactory:
    """What it takes to start a CLI."""

    catalog: Catalog
    gateway: Gateway
    environments: Environments
    homes: Homes
    secrets: Secrets


class Cli:
    conversation: Conversation
    grant: Grant

    def __init__(
        self, outfit: CliFactory, session: Session, on_gone: Callable[["Cli"], None]
    ) -> None:
        self.session = session
        self.activity: RunningTurn | None = None
        self.check_answer = AnswerCheck(session.agent.output_schema)
        self.steerable = False
        self.stopping = False
        self._outfit = outfit
        self._opened = False
        self._settled = asyncio.Event()
        self._error: Exception = TurnFailed("server_error", "The CLI was stopped as it started.")
        self._life = asyncio.create_task(self._live())
        self._life.add_done_callback(lambda _: self._settled.set())
        self._life.add_done_callback(lambda _: on_gone(self))

    def serves(self, session: Session) -> bool:
        """A CLI takes its settings when it starts, so a changed agent needs a new one."""
        dead = self._opened and not self.conversation.alive
        return not (self.stopping or dead) and session.agent == self.session.agent

    async def ready(self) -> None:
        await self._settled.wait()
        if not self._opened:
            raise self._error

    def renew(self, session: Session) -> Redactor:
        redactor, for_logs = self._outfit.secrets.redactors(session, self.grant.token)
        self._outfit.gateway.renew(self.grant, self._outfit.secrets.upstreams(session), for_logs)
        return redactor

    @property
    def mcp_failures(self) -> dict[str, Failure]:
        return self.conversation.mcp_failures | self.grant.mcp_failures

    def stop(self) -> None:
        if not self.stopping:
            self.stopping = True
            self._life.cancel()
        if self.activity:
            self.activity.abandon()
            # Steering that it takes from here on is queued again, so it must reach no model.
            self._outfit.gateway.revoke(self.grant)

    async def stopped(self) -> None:
        self.stop()
        await asyncio.wait([self._life])

    async def _live(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                try:
                    self.conversation = await self._open(stack)
                    stack.push_async_callback(self.conversation.close)
                    self._opened = True
                    self._settled.set()
                    await asyncio.Future()
                finally:
                    self.stopping = True  # nothing may cancel the clean-up
                    if self.activity:
                        await self.activity.ended()  # it may be copying artifacts
        except Exception as error:
            self._error = error
            if self._opened:
                log.exception("The CLI of %s did not stop cleanly", self.session.id)

    async def _open(self, stack: AsyncExitStack) -> Conversation:
        outfit, session, agent = self._outfit, self.session, self.session.agent
        environments, adapter = outfit.environments, outfit.catalog[agent.adapter]
        environment = environments.get(session.owner, session.environment_id)
        await environments.ready(environment)
        self.grant = outfit.gateway.admit(
            model=outfit.catalog.model_for(agent),
            needs=adapter.needs(agent),
            mcp=outfit.secrets.upstreams(session),
            call_function=lambda name, arguments: self.conversation.call_function(name, arguments),
        )
        stack.callback(outfit.gateway.revoke, self.grant)
        plan = Plan(
            agent=agent,
            model=self.grant.model,
            thread_id=session.thread_id,
            workspace=Path(environment.workspace),
            home=await stack.enter_async_context(outfit.homes.occupied(session, adapter.history)),
            env=environments.variables(environment),
            skill_directories=environments.skill_directories(environment),
            workspace_tools=environment.kind != "none",
            grant=self.grant,
            emit=self._emit,
            check_answer=self.check_answer,
            call_function=self._call_function,
        )
        try:
            return await adapter.open(plan)
        except HistoryMissing:
            if session.has_history:
                raise SessionFailed(
                    "resource_not_found",
                    "The CLI's record of this conversation is gone, so it cannot be continued. "
                    "Restore the state directory from a back-up, or start a new session.",
                ) from None
            return await adapter.open(replace(plan, thread_id=None))

    def _emit(self, event: CliEvent) -> None:
        if self.activity:
            self.activity.emit(event)

    async def _call_function(self, name: str, arguments: Any) -> FunctionResult:
        if self.activity is None or not self.activity.running:
            return FunctionResult("", error="Functions can be called only during a turn.")
        return await self.activity.call_function(name, arguments)
