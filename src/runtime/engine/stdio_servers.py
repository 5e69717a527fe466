"""Starts a session's stdio MCP servers, each in a sandbox like its CLI's."""

from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agent_sandbox.runtime.adapters.adapter import Plan
from agent_sandbox.runtime.disk.tree import is_directory
from agent_sandbox.runtime.domain.agents import Agent
from agent_sandbox.runtime.domain.errors import Invalid, TurnFailed
from agent_sandbox.runtime.engine.homes import annex_of
from agent_sandbox.runtime.gateway.stdio import StdioServer
from agent_sandbox.runtime.isolation.launcher import Launch, Launcher, Process
from agent_sandbox.runtime.net.proxy.proxy import Network
from agent_sandbox.runtime.secrets.detection import secrets_among
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.store.cluster import Cluster
from agent_sandbox.runtime.workspaces.environments import Environments
from agent_sandbox.runtime.workspaces.records import Environment


class _Program(NamedTuple):
    argv: list[str]
    cwd: Path | None
    env: dict[str, str]
    env_vars: tuple[str, ...]  # which of the environment's variables and credentials it gets
    tools: tuple[str, ...] | None


def check_can_run_stdio(environment: Environment, agent: Agent) -> None:
    if environment.executor and agent.stdio_tools:
        raise Invalid(
            "agents.unsupported_by_executor",
            "A stdio MCP server cannot run on an executor's machine. Serve it over HTTP.",
            "agent.tools",
        )


class StdioServers:
    def __init__(
        self, launcher: Launcher, sealer: Sealer, environments: Environments, cluster: Cluster
    ) -> None:
        self._cluster = cluster
        self._launcher = launcher
        self._sealer = sealer
        self._environments = environments

    async def start(
        self, stack: AsyncExitStack, plan: Plan, environment: Environment, network: Network
    ) -> None:
        """Add them to the plan's grant. They start while the CLI does, and end with `stack`."""
        if not (programs := self._programs(plan, environment)):
            return
        software = await self._environments.layers.attach(environment, {})
        variables = self._environments.networks.command_variables(network, software.env)
        common = {n: value for n, value in variables.items() if n not in network.placeholders}
        # Not the CLI's home: it holds the gateway's token and all the variables, and we are about
        # to write there, which is safe only while nothing can put a link in the way.
        annex = await stack.enter_async_context(annex_of(plan.home, self._cluster))
        user_home = Launch(
            workspace=plan.workspace, home=plan.home, shared_home=plan.shared_home
        ).user_home
        for number, (label, program) in enumerate(programs.items()):
            named = {n: value for n, value in plan.env.items() if n in program.env_vars}
            launch = Launch(
                argv=program.argv,
                env={**common, **named, **program.env},
                network=network,
                workspace=plan.workspace,
                home=annex / str(number),
                shared_home=user_home,
                repository=plan.repository,
                cwd=program.cwd,
                size=plan.size,
                readable=plan.readable,
            )
            redactor = Redactor(secrets_among(program.env), shapes=False)
            spawn, rewrite = partial(self._spawn, launch), plan.grant.needs.rewrite_schema
            gate = plan.grant.gates.get(label)
            server = StdioServer(label, spawn, program.tools, rewrite, redactor, gate)
            stack.push_async_callback(server.close)
            plan.grant.stdio[label] = server

    def _programs(self, plan: Plan, environment: Environment) -> dict[str, _Program]:
        """By label. An agent's tool takes the place of a plugin's server."""
        programs = {
            label: _Program(
                argv=[plugin.expand(word) for word in (server.command, *server.args)],
                cwd=plugin.cwd_of(server),
                env={name: plugin.expand(value) for name, value in server.env.items()},
                env_vars=server.env_vars,
                tools=server.enabled_tools,
            )
            for plugin in self._environments.directories.plugins(environment)
            for label, server in plugin.servers.items()
            if label not in plan.grant.mcp
        }
        for tool in plan.agent.stdio_tools:
            programs[tool.label] = _Program(
                argv=[tool.command, *tool.args],
                cwd=plan.workspace.joinpath(*tool.cwd),
                env={name: self._sealer.unseal(value) for name, value in tool.env.items()},
                env_vars=tool.env_vars,
                tools=tool.allowed_tools,
            )
        return programs

    async def _spawn(self, launch: Launch) -> Process:
        if launch.cwd and not is_directory(launch.cwd):
            raise TurnFailed("sandbox_error", "Its cwd is missing, or is behind a symbolic link.")
        return await self._launcher.spawn(launch)
