"""One session's CLI process, from its start to its end."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from agent_sandbox.runtime.adapters.adapter import Conversation, HistoryMissing, Plan, Remote
from agent_sandbox.runtime.adapters.catalog import Catalog
from agent_sandbox.runtime.adapters.events import CliEvent, ItemFinished
from agent_sandbox.runtime.adapters.home import open_file
from agent_sandbox.runtime.disk.held import HeldDirectories
from agent_sandbox.runtime.domain.content import FunctionResult, McpCall
from agent_sandbox.runtime.domain.errors import Failure, SessionFailed, TurnFailed
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.engine.answers import AnswerCheck
from agent_sandbox.runtime.engine.approvals import Approvals
from agent_sandbox.runtime.engine.builtin_tools import BuiltinTools, ToolProvider
from agent_sandbox.runtime.engine.homes import Homes
from agent_sandbox.runtime.engine.running_turn import RunningTurn
from agent_sandbox.runtime.engine.secrets import Secrets
from agent_sandbox.runtime.engine.stdio_servers import StdioServers
from agent_sandbox.runtime.engine.steering import Steering, untaken_steers
from agent_sandbox.runtime.gateway import extras
from agent_sandbox.runtime.gateway.gateway import Gateway
from agent_sandbox.runtime.gateway.grants import Grant
from agent_sandbox.runtime.net.proxy.proxy import Network
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.secrets.vaults import McpUpstream
from agent_sandbox.runtime.store.store import Store
from agent_sandbox.runtime.workspaces.environments import Environments
from agent_sandbox.runtime.workspaces.records import Environment

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CliFactory:
    """What it takes to start a CLI."""

    catalog: Catalog
    gateway: Gateway
    environments: Environments
    homes: Homes
    secrets: Secrets
    store: Store
    stdio_servers: StdioServers
    tool_providers: list[ToolProvider] = field(default_factory=list)


class Cli:
    conversation: Conversation
    environment: Environment
    grant: Grant
    network: Network

    def __init__(
        self, factory: CliFactory, session: Session, on_gone: Callable[["Cli"], None]
    ) -> None:
        self.session = session  # as it was at the latest turn
        self.turn: RunningTurn | None = None
        self.check_answer = AnswerCheck(session.agent.output_schema)
        self.steering: Steering | None = None  # while the CLI works on a prompt
        self.stopping = False
        self.approvals = Approvals(session, factory.gateway, lambda: self.turn)
        self._factory = factory
        self._builtin = BuiltinTools(factory.tool_providers, session, factory.store, self._in_turn)
        self._vault_ids = session.vault_ids  # those in which its network looks for secrets
        self._directories = HeldDirectories()
        self._has_network = self._opened = False
        self._settled = asyncio.Event()
        self._error: Exception = TurnFailed("server_error", "The CLI was stopped as it started.")
        self._life = asyncio.create_task(self._live())
        self._life.add_done_callback(lambda _: self._settled.set())
        self._life.add_done_callback(lambda _: on_gone(self))

    async def serves(self, session: Session) -> bool:
        """Whether it can run the session's next turn, or the rest of the one that it is in.

        A process takes its settings, variables and directories when it starts. And on a new
        executor, Codex 0.177 may fail its first command.
        """
        if self._has_network and not self.turn and await self._has_old_credentials(session):
            return False
        if self._opened and not (self.conversation.alive and (self.turn or self._has_all_servers)):
            return False
        return (
            not (self.stopping or self._directories.replaced)
            and session.agent == self.session.agent
            and session.executor == self.session.executor
        )

    async def _has_old_credentials(self, session: Session) -> bool:
        networks = self._factory.environments.networks
        secrets = await networks.current(self.environment, session.vault_ids)
        moved = bool(secrets) and session.vault_ids != self._vault_ids
        return moved or {s.name: s.placeholder for s in secrets} != self.network.placeholders

    @property
    def _has_all_servers(self) -> bool:
        return not any(server.failure for server in self.grant.stdio.values())

    async def is_at_rest(self) -> bool:
        """Whether it is up, awaits no function, and has no command that is still running."""
        if self.stopping or self.turn or not self._opened:
            return False
        return not await self.conversation.runs_commands()

    async def ready(self) -> None:
        await self._settled.wait()
        if not self._opened:
            raise self._error

    async def renew(self, session: Session) -> Redactor:
        """Give the gateway the secrets as they are now. Gives the redactor for the turn's items."""
        self.session = session
        read = partial(self._factory.secrets.for_turn, session, self.grant.token)
        secrets = await self._factory.store.read(read)
        self._factory.gateway.renew(self.grant, secrets.upstreams, secrets.for_logs)
        self._builtin.renew(session, secrets.for_results)
        self.approvals.redactor = secrets.for_results
        return secrets.for_results

    @property
    def mcp_failures(self) -> dict[str, Failure]:
        stdio = {label: each.failure for label, each in self.grant.stdio.items() if each.failure}
        return self.conversation.mcp_failures | self.grant.mcp_failures | stdio

    def report_mcp_failures(self) -> None:
        """Both CLIs would carry on without such a server, and say nothing."""
        agent, failures = self.session.agent, self.mcp_failures
        required = {tool.label for tool in agent.mcp_tools if tool.required}
        required |= {tool.label for tool in agent.stdio_tools if tool.required}
        for label in (*self.grant.mcp, *self.grant.stdio):
            if failure := failures.get(label):
                call = McpCall(label, "initialize", error=failure.message)
                self._emit(ItemFinished(label, call, "failed"))
                if label in required:
                    raise TurnFailed(failure.code, failure.message)

    def stop(self) -> None:
        if not self.stopping:
            self.stopping = True
            self._life.cancel()
        if self.turn:
            self.turn.abandon()
            # Steering that it takes from here on is queued again, so it must reach no model.
            self._factory.gateway.revoke(self.grant)

    def fail(self, cause: TurnFailed) -> None:
        """Stop, with a reason for the turn that is running or that waits for the start."""
        self._error = cause
        if self.turn:
            self.turn.abandon(cause)
        self.stop()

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
                    if self.turn:
                        await self.turn.ended()  # it may be copying artifacts
        except Exception as error:
            self._error = error
            if self._opened:
                log.exception("The CLI of %s did not stop cleanly", self.session.id)

    async def _open(self, stack: AsyncExitStack) -> Conversation:
        factory, session, agent = self._factory, self.session, self.session.agent
        environments, adapter = factory.environments, factory.catalog[agent.adapter]
        environment = await factory.store.read(lambda tx: environments.of(tx, session))
        self.environment = environment = await environments.ready(environment)
        software = await environments.layers.attach(
            environment, environments.variables(environment)
        )
        upstreams = await factory.store.read(lambda tx: factory.secrets.upstreams(tx, session))
        also_open = adapter.login_endpoints()
        self.network = await stack.enter_async_context(
            environments.networks.open(
                session.id, environment, self._vault_ids, also_open=also_open
            )
        )
        self._has_network = True
        self.grant = await factory.gateway.admit(
            model=factory.catalog.model_for(agent),
            payer=session.payer,
            needs=adapter.needs(agent),
            mcp=upstreams,
            executor=environment.id if environment.executor else None,
            read_mcp=self._read_mcp,
            network=self.network,
            call_function=lambda name, arguments: self.conversation.call_function(name, arguments),
        )
        stack.callback(factory.gateway.revoke, self.grant)
        self.grant.gates = self.approvals.gates
        proxied_env = environments.networks.command_variables(self.network, software.env)
        plan = Plan(
            agent=self._builtin.instructed(agent),
            model=self.grant.model,
            thread_id=session.thread_id,
            untaken_steers=await self._untaken_steers(),
            workspace=Path(environment.workspace),
            home=await stack.enter_async_context(factory.homes.occupied(session, adapter.history)),
            shared_home=environments.directories.shared_home(environment),
            repository=environments.directories.repository(environment),
            env=software.env if environment.executor else proxied_env,
            readable=[
                *software.readable,
                *(one.root for one in environments.directories.plugins(environment)),
            ],
            skill_directories=environments.directories.skill_directories(environment),
            workspace_tools=environment.kind != "none",
            size=environment.size,
            remote=_remote(environment),
            grant=self.grant,
            network=self.network,
            emit=self._emit,
            check_answer=self.check_answer,
            call_function=self._call_function,
        )
        stack.enter_context(self._directories).hold(filter(None, [plan.workspace, plan.repository]))
        beside_the_thread = plan.home / adapter.history[0] / extras.FILE_NAME
        self.grant.calls.extras.open = partial(open_file, beside_the_thread)
        await factory.stdio_servers.start(stack, plan, environment, self.network)
        self._builtin.add_to(self.grant)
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

    async def _untaken_steers(self) -> set[str]:
        if self.session.thread_id is None:
            return set()
        return await self._factory.store.read(lambda tx: untaken_steers(tx, self.session.id))

    async def _read_mcp(self) -> Mapping[str, McpUpstream]:
        factory, session = self._factory, self.session
        if not session.vault_ids:
            return self.grant.mcp
        return await factory.store.read(lambda tx: factory.secrets.upstreams(tx, session))

    def _in_turn(self) -> bool:
        return self.turn is not None and self.turn.running

    def _emit(self, event: CliEvent) -> None:
        if not self.approvals.takes(event) and self.turn:
            self.turn.emit(event)

    async def _call_function(self, name: str, arguments: Any) -> FunctionResult:
        if self.turn is None or not self.turn.running:
            return FunctionResult("", error="Functions can be called only during a turn.")
        return await self.turn.call_function(name, arguments)


def _remote(environment: Environment) -> Remote | None:
    if environment.executor is None:
        return None
    return Remote(
        environment.id, environment.directory, environment.executor.capability_directories
    )
