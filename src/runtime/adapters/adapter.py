"""What the engine needs from a CLI."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from agent_sandbox.runtime.adapters.events import CliEvent
from agent_sandbox.runtime.adapters.installation import PROBE_SECONDS, Installation, Installations
from agent_sandbox.runtime.adapters.login import endpoints
from agent_sandbox.runtime.adapters.rpc import Json, Rpc
from agent_sandbox.runtime.adapters.spares import Kind, Spare, Spares
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.agents import Agent, FunctionTool
from agent_sandbox.runtime.domain.config import Config, Feature
from agent_sandbox.runtime.domain.content import FunctionResult, Message, Prompt
from agent_sandbox.runtime.domain.errors import Failure, TurnFailed
from agent_sandbox.runtime.domain.sizes import Size
from agent_sandbox.runtime.gateway.grants import Grant, Needs
from agent_sandbox.runtime.isolation.launcher import Launch, Launcher, Outline, PathMap, Program
from agent_sandbox.runtime.net.proxy.proxy import Network
from agent_sandbox.runtime.net.proxy.targets import Target

ADOPTION_SECONDS = 5  # a spare that takes longer is taken for frozen


class Ability(StrEnum):
    """What some CLIs can do and others cannot."""

    EFFORT = "reasoning.effort"
    SUMMARY = "reasoning.summary"
    VERBOSITY = "text.verbosity"
    STRUCTURED_OUTPUT = "text.format"
    WEB_SEARCH = "web_search"
    MAX_SUBAGENTS = "multi_agent.max_concurrent_subagents"
    COMPACT = "compact"
    EXECUTOR = "executor"


class HistoryMissing(Exception):
    """The CLI has no record of the thread that it was asked to resume."""


@dataclass(frozen=True, slots=True)
class Remote:
    """The executor that runs the commands. The paths are its machine's."""

    environment_id: str
    directory: str
    capability_directories: Sequence[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """How to run one CLI process. Any of it can change when a thread is resumed."""

    agent: Agent
    model: str | None  # what to ask the gateway for; None is the CLI's default
    thread_id: str | None  # None starts a new thread
    untaken_steers: Collection[str] = ()  # the keys of those that are yet to reach the model
    workspace: Path
    home: Path
    shared_home: Path | None = None  # this and `repository` are as in `Launch`
    repository: Path | None = None
    env: Mapping[str, str]  # the environment's variables, for the agent's commands
    readable: Sequence[Path] = ()  # the environment's software
    skill_directories: Sequence[Path]
    workspace_tools: bool  # False takes the shell and file tools away
    size: Size = "medium"
    remote: Remote | None = None  # with one, `workspace` stays empty
    grant: Grant
    network: Network | None = None  # None is for a handshake, which calls nothing
    emit: Callable[[CliEvent], None]
    call_function: Callable[[str, Any], Awaitable[FunctionResult]]
    check_answer: Callable[[str], Awaitable[None]]  # raises `TurnFailed` unless it fits the schema
    paths: PathMap = field(default_factory=PathMap)  # set by the adapter, for its conversation

    @property
    def cwd(self) -> str:
        """The workspace as the CLI sees it. The other paths here are the host's."""
        return str(self.paths.inside(self.workspace))


class Conversation(ABC):
    """One live CLI process that holds one thread, and runs one turn at a time."""

    thread_id: str
    mcp_failures: dict[str, Failure]  # by label, the servers that the CLI could not connect to

    @property
    @abstractmethod
    def alive(self) -> bool: ...

    @abstractmethod
    async def run(self, prompt: Prompt) -> None:
        """Emit a turn's events until it and its sub-agents are done, or raise `TurnFailed`."""

    @abstractmethod
    async def runs_commands(self) -> bool:
        """Whether any process that a command of the agent's started is still there."""

    @abstractmethod
    async def compact(self) -> None:
        """Like `run`, with one `Compaction` item as the result."""

    @abstractmethod
    def steer(self, key: str, message: Message) -> None:
        """Offer a message to the running turn.

        Either `SteerTaken` is emitted before `run` ends, or the message never reaches the model.
        """

    @abstractmethod
    async def call_function(self, name: str, arguments: Any) -> FunctionResult:
        """Take a call that the CLI made through the gateway, and pass it to the plan's."""

    @abstractmethod
    async def close(self) -> None:
        """Interrupt any turn, let the CLI save its thread, and end all that it started.

        Takes a few seconds at most, even with a frozen CLI. Safe to call twice.
        """


class Adapter(ABC):
    id: ClassVar[str]
    title: ClassVar[str]
    binary: ClassVar[str]
    tested_version: ClassVar[str]  # the one pinned in package.json, which the test suite runs
    has_sandbox: ClassVar[bool]  # whether the CLI can confine its commands by itself
    history: ClassVar[tuple[str, ...]]  # the directories in a home that a thread is resumed from
    capable_of: ClassVar[Mapping[Ability, Feature | None]]  # each with the feature that it needs

    def __init__(
        self, config: Config, state: StateDirectory, launcher: Launcher, spares: Spares
    ) -> None:
        self._config = config
        self._state = state
        self._launcher = launcher
        self._spares = spares
        self._installations = Installations(config, state, launcher)

    @property
    def abilities(self) -> frozenset[Ability]:
        """What it does under the features that are switched on."""
        allowed = {None, *self._config.features}
        return frozenset(name for name, feature in self.capable_of.items() if feature in allowed)

    @property
    def installed(self) -> bool:
        return self._installations.find(self.binary) is not None

    @abstractmethod
    async def installation(self) -> Installation:
        """Cheap: a program is asked for its version again only when its file has changed."""

    def needs(self, agent: Agent) -> Needs:
        return Needs(functions=list(map(_with_output_described, agent.functions)))

    @abstractmethod
    def ignored(self, agent: Agent, model: str | None) -> Iterator[str]:
        """The parameters that have no effect with this model, which is as in `Plan`."""

    def login_endpoints(self) -> list[Target]:
        """Under ABX_AGENTS_CLI_LOGIN, the hosts that the CLI calls by itself, private or not."""
        return endpoints([self._config.model_url]) if self._config.cli_login else []

    async def open(self, plan: Plan) -> Conversation:
        """Start the CLI, with its MCP servers connected. Leaves no process if it is cancelled.

        Raises `HistoryMissing`, or `TurnFailed` with a message that says what to do.
        """
        installation = await self.installation()
        if installation.problem or not installation.path:
            raise TurnFailed("executor_version_incompatible", str(installation.problem))
        return await self._open(plan, installation.path.resolve())

    @abstractmethod
    async def _open(self, plan: Plan, program: Path) -> Conversation: ...

    @abstractmethod
    async def _spare(self, program: Path, outline: Outline) -> Program:
        """How to start the CLI with nothing of any session's."""

    @abstractmethod
    async def _get_ready(self, rpc: Rpc) -> None:
        """Take a spare as far as it can go with no session."""

    async def _spawn(self, launch: Launch) -> Rpc:
        await self._spares.make_room()
        return Rpc(await self._launcher.spawn(launch), self.title, lambda method, params: None)

    async def _from_spare(
        self,
        program: Path,
        launch: Launch,
        greeting: tuple[str, Json],
        converse: Callable[[Rpc], Awaitable[Conversation]],
    ) -> Conversation | None:
        """`None` if the CLI must be started. A spare that is sound answers `greeting` at once."""

        async def adopt(spare: Spare) -> Conversation:
            await spare.standby.assign(launch)
            async with asyncio.timeout(ADOPTION_SECONDS):
                await spare.rpc.request(*greeting)
            return await converse(spare.rpc)

        # A CLI reads its login as it starts.
        if self._config.cli_login or not self._spares.enabled:
            return None
        try:
            outline, changed_at = self._launcher.outline(launch), program.stat().st_ctime_ns
        except OSError:  # a start says what is missing
            return None
        if outline is None:
            return None
        kind = Kind(program, changed_at, outline)
        return await self._spares.use(kind, partial(self._make_spare, kind), adopt)

    async def _make_spare(self, kind: Kind) -> Spare:
        program = await self._spare(kind.program, kind.outline)
        standby = await self._launcher.stand_by(kind.outline, program)
        spare = Spare(standby, Rpc(standby.process, self.title, lambda method, params: None))
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                await self._get_ready(spare.rpc)
        except BaseException:
            await spare.end()
            raise
        return spare

    def _placed(self, plan: Plan, launch: Launch) -> Plan:
        """The plan, with the paths at which this launch will see its directories."""
        return replace(plan, paths=self._launcher.paths(launch))


def _with_output_described(function: FunctionTool) -> FunctionTool:
    """MCP's own `outputSchema` would make a CLI refuse each result, since results are text."""
    if function.output_schema is None:
        return function
    schema = msgspec.json.encode(function.output_schema).decode()
    description = f"{function.description}\n\nIts result's text is JSON with this schema: {schema}"
    return msgspec.structs.replace(function, description=description.lstrip())
