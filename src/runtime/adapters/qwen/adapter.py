"""Qwen Code, run as `qwen --acp`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agent_sandbox.runtime.adapters.adapter import Ability, Adapter, Conversation, Plan
from agent_sandbox.runtime.adapters.home import ATTACHMENTS, emptied, end_torn_lines, kept
from agent_sandbox.runtime.adapters.installation import Installation, Requirement, errand, files_of
from agent_sandbox.runtime.adapters.login import base_urls, endpoints, login_files
from agent_sandbox.runtime.adapters.priming import Primer, warm_up
from agent_sandbox.runtime.adapters.qwen import settings
from agent_sandbox.runtime.adapters.qwen.chats import CHATS, refile_chat
from agent_sandbox.runtime.adapters.qwen.conversation import QwenConversation, initialize
from agent_sandbox.runtime.adapters.rpc import Rpc, RpcError
from agent_sandbox.runtime.adapters.spares import Spares
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.domain.agents import Agent, FunctionTool, McpTool
from agent_sandbox.runtime.domain.config import Config, Feature
from agent_sandbox.runtime.isolation.launcher import Launch, Launcher, Outline, Program
from agent_sandbox.runtime.isolation.plain import ONLY_CODEX
from agent_sandbox.runtime.net.proxy.targets import Target

QWEN_CODE = Requirement(
    title="Qwen Code",
    binary="qwen",
    oldest=(0, 24),
    remedy="Under Node 22 or later, run `npm install -g @qwen-code/qwen-code@latest`.",
)
NODE = Requirement(
    title="Node",
    binary="node",
    oldest=(22, 0),
    remedy="Qwen Code runs on it: put a newer one first on the server's PATH.",
)


class QwenCode(Adapter):
    id = "qwen-code"
    title = QWEN_CODE.title
    binary = QWEN_CODE.binary
    tested_version = "0.24.4"
    has_sandbox = False
    history = (CHATS, ATTACHMENTS)
    capable_of = {
        Ability.EFFORT: Feature.AGENT_OPTIONS,
        Ability.STRUCTURED_OUTPUT: Feature.STRUCTURED_OUTPUT,
        Ability.COMPACT: None,
    }

    def __init__(
        self, config: Config, state: StateDirectory, launcher: Launcher, spares: Spares
    ) -> None:
        super().__init__(config, state, launcher, spares)
        self._primer = Primer(state.cache, self.id, self._compile)

    async def installation(self) -> Installation:
        found = await self._installations.check(QWEN_CODE)
        if found.path and _is_npm_launcher(found.path.resolve()):
            node = await self._installations.check(NODE)
            found = replace(found, problem=node.problem or found.problem)
        if self._launcher.isolation == "cli_sandbox":
            found = replace(found, problem=found.problem or ONLY_CODEX)
        return found

    def ignored(self, agent: Agent, model: str | None) -> Iterator[str]:
        """Qwen Code 0.24 has scripts only in a mode that takes every direct call away."""
        if agent.scripts:
            yield "tools[](programmatic_tool_calling)"
        callers = (t.callers for t in agent.tools if isinstance(t, FunctionTool | McpTool))
        if any("programmatic" in (each or ()) for each in callers):
            yield "tools[].allowed_callers"

    def login_endpoints(self) -> list[Target]:
        return endpoints(url for file in self._logins().values() for url in base_urls(file))

    async def _open(self, plan: Plan, program: Path) -> Conversation:
        kept(plan.home / "qwen")
        kept(plan.home / ATTACHMENTS)
        directory = await emptied(plan.home / settings.START)
        logins = self._logins()
        for name, path in logins.items():
            (directory / name).symlink_to(path)
        launch = Launch(
            argv=self._argv(program),
            workspace=plan.workspace,
            home=plan.home,
            shared_home=plan.shared_home,
            repository=plan.repository,
            cwd=directory,
            readable=[*self._files(program), *logins.values(), *plan.readable],
            skills=plan.skill_directories,
            size=plan.size,
            is_cli=True,
            network=plan.network,
        )
        plan = self._placed(plan, launch)
        options = settings.session_options(self._config, plan)
        variables = settings.session_variables(self._config, plan)
        settings.install(self._config, plan, options, directory)
        if plan.thread_id:
            await run_to_end(lambda: end_torn_lines(plan.home, CHATS))
            await run_to_end(lambda: refile_chat(plan, self._config.max_line_bytes))

        async def converse(rpc: Rpc, *, is_spare: bool = True) -> Conversation:
            return await QwenConversation(self._config, plan, rpc, initialized=is_spare).connected()

        # Another version might take a setting only as it starts, and ignore a spare's new one.
        adoption = "spare/adopt", {"argv": settings.parsed(options), "env": variables}
        if (await self.installation()).version == self.tested_version and (
            conversation := await self._from_spare(program, launch, adoption, converse)
        ):
            return conversation
        cache = await self._primer.files_for(program)
        launch = replace(
            launch,
            env=settings.start_variables(plan.paths.inside(directory), cache) | variables,
            # The cache is never writable: Node would run what a session put there.
            readable=[*launch.readable, *filter(None, [cache])],
        )
        return await converse(await self._spawn(launch), is_spare=False)

    async def _spare(self, program: Path, outline: Outline) -> Program:
        directory, cache = outline.home / settings.START, await self._primer.files_for(program)
        files = settings.start_files(directory, outline.workspace, settings.NO_SESSION, {})
        return Program(
            argv=self._argv(program),
            env=settings.start_variables(directory, cache),
            cwd=directory,
            readable=[*self._files(program), *filter(None, [cache])],
            home_files={f"{settings.START}/{name}": content for name, content in files.items()},
        )

    async def _get_ready(self, rpc: Rpc) -> None:
        await initialize(rpc)
        await rpc.request("spare/dry_run", {})

    def _argv(self, program: Path) -> list[str]:
        """npm's launcher would start a second Node, so it is only the fallback."""
        node, bundle = self._installations.find(NODE.binary), bundle_of(program)
        return (
            [str(node.resolve()), "--expose-gc", str(bundle)] if node and bundle else [str(program)]
        )

    def _files(self, program: Path) -> list[Path]:
        return [files_of(program), Path(self._argv(program)[0])]

    def _logins(self) -> dict[str, Path]:
        if not self._config.cli_login:
            return {}
        return login_files(
            self._config,
            variable="QWEN_HOME",
            folder=".qwen",
            names=["settings.json", "oauth_creds.json", ".env"],
            command="`qwen`, and `/auth` in it",
        )

    async def _compile(self, program: Path, scratch: Path) -> Path:
        """Node writes its compile cache as it exits."""
        launch = errand(self._argv(program), scratch, self._files(program))
        directory, cache = kept(launch.home / settings.START), kept(launch.home / "cache")
        seen_at, seen_cache, workspace = map(
            self._launcher.paths(launch).inside, (directory, cache, launch.workspace)
        )
        options = {**settings.NO_SESSION, "model": "none", "openai-api-key": "none"}
        settings.write(directory, settings.start_files(seen_at, workspace, options, {}))
        launch = replace(launch, env=settings.start_variables(seen_at, seen_cache), cwd=directory)
        async with warm_up(self._launcher, launch, self.title) as rpc:
            await initialize(rpc)
            await rpc.request("session/new", {"cwd": str(workspace), "mcpServers": []})
            with suppress(RpcError):  # under Landlock, or from another version
                await rpc.request("spare/dry_run", {})
        return cache


def _is_npm_launcher(program: Path) -> bool:
    return program.suffix in (".js", ".mjs", ".cjs")


def bundle_of(program: Path) -> Path | None:
    """The program behind npm's launcher, if it is where Qwen Code 0.24 has it."""
    bundle = program.with_name("cli.js")
    return bundle if program.name == "cli-entry.js" and bundle.is_file() else None
