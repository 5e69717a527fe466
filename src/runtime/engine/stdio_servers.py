"""Starts a session's stdio MCP servers, each in a sandbox like its CLI's."""

from collections.abc import Collection, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from agent_sandbox.runtime.adapters.adapter import Plan
from agent_sandbox.runtime.disk.tree import is_directory
from agent_sandbox.runtime.domain.agents import Agent
from agent_sandbox.runtime.domain.errors import Invalid, TurnFailed
from agent_sandbox.runtime.domain.paths import Parts
from agent_sandbox.runtime.gateway.stdio import StdioServer
from agent_sandbox.runtime.isolation.launcher import Launch, Launcher, Process
from agent_sandbox.runtime.net.proxy.proxy import Network
from agent_sandbox.runtime.secrets.detection import secrets_among
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.workspaces.environments import Environments
from agent_sandbox.runtime.workspaces.records import Environment


def check_can_run_stdio(environment: Environment, agent: Agent) -> None:
    if environment.executor and agent.stdio_tools:
        raise Invalid(
            "agents.unsupported_by_executor",
            "A stdio MCP server cannot run on an executor's machine. Serve it over HTTP.",
            "agent.tools",
        )


class StdioServers:
    def __init__(self, launcher: Launcher, sealer: Sealer, environments: Environments) -> None:
        self._launcher = launcher
        self._sealer = sealer
        self._environments = environments

    async def start(
        self, stack: AsyncExitStack, plan: Plan, environment: Environment, network: Network
    ) -> None:
        """Add them to the plan's grant. They start while the CLI does, and end with `stack`."""
        for tool in plan.agent.stdio_tools:
            own = {name: self._sealer.unseal(value) for name, value in tool.env.items()}
            launch = await self._launch(plan, environment, network, tool.env_vars, own)
            launch = replace(launch, argv=[tool.command, *tool.args])
            spawn = partial(self._spawn, launch, tool.cwd)
            redactor = Redactor(secrets_among(own), shapes=False)
            server = StdioServer(tool.label, spawn, tool.allowed_tools, redactor)
            stack.push_async_callback(server.close)
            plan.grant.stdio[tool.label] = server

    async def _launch(
        self,
        plan: Plan,
        environment: Environment,
        network: Network,
        names: Collection[str],
        own: Mapping[str, str],
    ) -> Launch:
        """Of the environment's variables and credentials, it gets those in `names`."""
        software = await self._environments.layers.attach(environment, {})
        common = self._environments.networks.command_variables(network, software.env)
        return Launch(
            env={
                **{n: value for n, value in common.items() if n not in network.placeholders},
                **{n: value for n, value in plan.env.items() if n in names},
                **own,
            },
            network=network,
            workspace=plan.workspace,
            home=plan.home,
            shared_home=plan.shared_home,
            repository=plan.repository,
            size=plan.size,
            readable=plan.readable,
        )

    async def _spawn(self, launch: Launch, cwd: Parts) -> Process:
        if not is_directory(launch.workspace, cwd):
            raise TurnFailed("sandbox_error", "Its cwd is missing, or is behind a symbolic link.")
        return await self._launcher.spawn(replace(launch, cwd=launch.workspace.joinpath(*cwd)))
