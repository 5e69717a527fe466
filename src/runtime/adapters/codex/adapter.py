"""Codex, run as `codex app-server`."""

import dataclasses
import os
import platform
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from agent_sandbox.runtime.adapters.adapter import Ability, Adapter, Conversation, Plan
from agent_sandbox.runtime.adapters.codex import certificates, executor, rollout, settings, tools
from agent_sandbox.runtime.adapters.codex.conversation import CodexConversation, initialize
from agent_sandbox.runtime.adapters.codex.dry_run import dry_run
from agent_sandbox.runtime.adapters.codex.schemas import spelled_out
from agent_sandbox.runtime.adapters.home import ATTACHMENTS, discard, emptied, kept
from agent_sandbox.runtime.adapters.installation import Installation, Requirement, errand, files_of
from agent_sandbox.runtime.adapters.login import login_files
from agent_sandbox.runtime.adapters.priming import Primer, warm_up
from agent_sandbox.runtime.adapters.rpc import Json, Rpc
from agent_sandbox.runtime.adapters.spares import Spares
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.domain.agents import Agent
from agent_sandbox.runtime.domain.config import Config, Feature
from agent_sandbox.runtime.gateway.grants import Needs
from agent_sandbox.runtime.isolation.launcher import Launch, Launcher, Outline, Program
from agent_sandbox.runtime.isolation.outputs import SPARE_OUTPUT, reading_kill_note

CODEX = Requirement(
    title="Codex",
    binary="codex",
    oldest=(0, 177),
    remedy="Run `npm install -g @openai/codex@latest`.",
)
# An earlier turn's agent may have written the first two. On NFS, a lock outlasts a lost machine.
_NOT_KEPT = ("config.toml", "auth.json", "tmp", "thread-writer-locks")
_AUTHORITY = {certificates.FILE.name: certificates.FILE.read_bytes()}
_GREETING: tuple[str, Json] = ("thread/loaded/list", {})


class Codex(Adapter):
    id = "codex"
    title = CODEX.title
    binary = CODEX.binary
    tested_version = "0.177.4"
    has_sandbox = True
    history = (rollout.DIRECTORY, ATTACHMENTS)
    capable_of = {
        Ability.EFFORT: None,
        Ability.SUMMARY: Feature.AGENT_OPTIONS,
        Ability.VERBOSITY: Feature.AGENT_OPTIONS,
        Ability.WEB_SEARCH: Feature.AGENT_OPTIONS,
        Ability.STRUCTURED_OUTPUT: Feature.STRUCTURED_OUTPUT,
        Ability.MAX_SUBAGENTS: Feature.MULTI_AGENT,
        Ability.COMPACT: Feature.HISTORY,
        Ability.EXECUTOR: Feature.EXECUTORS,
    }

    def __init__(
        self, config: Config, state: StateDirectory, launcher: Launcher, spares: Spares
    ) -> None:
        super().__init__(config, state, launcher, spares)
        self._primer = Primer(state.cache, self.id, self._make_databases)

    async def installation(self) -> Installation:
        return await self._installations.check(CODEX)

    def needs(self, agent: Agent) -> Needs:
        functions = super().needs(agent).functions
        return Needs(
            functions=[replace(f, parameters=spelled_out(f.parameters)) for f in functions],
            verbosity=None if agent.verbosity == "medium" else agent.verbosity,
            names_effort=agent.effort is not None,
            model_options=agent.model_options,
            cached_search=agent.web_search is not None and agent.web_search.mode == "cached",
            any_object=agent.output_schema == {"type": "object"},
            may_search=agent.web_search is not None and agent.web_search.mode != "disabled",
            rewrite_schema=spelled_out,
        )

    def ignored(self, agent: Agent, model: str | None) -> Iterator[str]:
        yield from tools.ignored(agent, model)
        if self._config.cli_login:  # its calls bypass the gateway, which would add these
            if not _sends_tier(agent.service_tier, tools.catalogue_name(model)):
                yield "service_tier"
            if agent.cache_ttl:
                yield "prompt_cache_options"

    async def _open(self, plan: Plan, program: Path) -> Conversation:
        agent = replace(plan.agent, instructions=tools.instructions(plan.agent))
        plan = dataclasses.replace(plan, agent=agent)
        codex_home = kept(plan.home / "codex")
        kept(plan.home / ATTACHMENTS)
        for name in _NOT_KEPT:
            await discard(codex_home / name)
        logins = self._logins()
        for name, path in logins.items():
            (codex_home / name).symlink_to(path)
        instructed = plan.thread_id is None or await run_to_end(
            lambda: rollout.prepare_resume(plan, self._config.max_line_bytes)
        )
        launch = Launch(
            workspace=plan.workspace,
            home=plan.home,
            shared_home=plan.shared_home,
            repository=plan.repository,
            readable=[files_of(program), *plan.readable],
            skills=plan.skill_directories,
            size=plan.size,
            is_cli=True,
            network=plan.network,
            writable=list(logins.values()),  # Codex renews its token in place
            confines_itself=True,
            scratch_files={},
        )
        plan = self._placed(plan, launch)
        if "PATH" in plan.env:
            plan = await _with_apply_patch(plan, program)
        if self._launcher.isolation != "cli_sandbox" and not plan.remote:
            plan = await _with_spare_output(plan)
        thread = settings.thread_settings(self._config, plan, self._launcher, launch)
        seen_at, scratch = map(plan.paths.inside, (codex_home, launch.scratch))

        async def converse(rpc: Rpc, *, is_spare: bool = False) -> Conversation:
            conversation = CodexConversation(self._config, plan, rpc, thread, instructed, is_spare)
            return await conversation.connected()

        async def take_over(rpc: Rpc) -> Conversation:
            (codex_home / "tmp").symlink_to(scratch)
            return await converse(rpc, is_spare=True)

        # Only as it starts does Codex 0.177 index rollouts, or read an executor's address.
        indexes = bool(plan.thread_id) and await run_to_end(
            lambda: rollout.has_subagents(plan.home)
        )
        if not (indexes or plan.remote) and (
            conversation := await self._from_spare(program, launch, _GREETING, take_over)
        ):
            return conversation
        launch = dataclasses.replace(
            launch,
            argv=_argv(program),
            env=self._variables(seen_at, scratch) | executor.variables(plan),
            scratch_files=_AUTHORITY | ({} if indexes else await self._databases(program)),
        )
        return await converse(await self._spawn(launch))

    async def _spare(self, program: Path, outline: Outline) -> Program:
        assert outline.scratch
        return Program(
            argv=_argv(program),
            env=self._variables(outline.home / "codex", outline.scratch),
            cwd=outline.workspace,
            readable=[files_of(program)],
            scratch_files=_AUTHORITY | await self._databases(program),
            # There it makes the commands that it offers, such as `apply_patch`, and they must stay.
            home_files={"codex/tmp": outline.scratch},
        )

    async def _get_ready(self, rpc: Rpc) -> None:
        await initialize(rpc)
        await dry_run(rpc)

    async def _databases(self, program: Path) -> dict[str, bytes]:
        """Empty ones, which Codex takes long to make."""
        primed = await self._primer.files_for(program)
        return {file.name: file.read_bytes() for file in primed.iterdir()} if primed else {}

    async def _make_databases(self, program: Path, scratch: Path) -> Path:
        launch = errand(_argv(program), scratch, [files_of(program)])
        home, databases = kept(launch.home / "codex"), kept(scratch / "databases")
        seen_at = self._launcher.paths(launch).inside(home)
        launch = dataclasses.replace(launch, env=self._variables(seen_at, seen_at))
        async with warm_up(self._launcher, launch, self.title) as rpc:
            await initialize(rpc)
        for file in (*home.glob("*.sqlite"), *home.glob("*.sqlite-wal")):
            file.rename(databases / file.name)
        return databases

    def _variables(self, codex_home: Path, scratch: Path) -> dict[str, str]:
        """Codex runs git outside its sandbox, so its own HOME is not that of its commands.

        Its SQLite files only index the rollouts, by absolute path, and are in WAL mode, which
        machines cannot share. So each process has new ones.
        """
        home = str(codex_home)
        variables = {"CODEX_HOME": home, "HOME": home, "CODEX_SQLITE_HOME": str(scratch)}
        if not self._config.cli_login:  # with one, it calls the provider by itself
            variables[certificates.VARIABLE] = str(scratch / certificates.FILE.name)
        return variables

    def _logins(self) -> dict[str, Path]:
        if not self._config.cli_login:
            return {}
        return login_files(
            self._config,
            variable="CODEX_HOME",
            folder=".codex",
            names=["auth.json"],
            command="`codex -c cli_auth_credentials_store=file login`",
        )


def _sends_tier(tier: str, model: str) -> bool:
    """Codex 0.177 drops a faster tier unless its catalogue has that for the model."""
    if tier in ("priority", "fast"):
        listed = model.startswith((*tools.SEARCHING_MODELS, *tools.SCRIPTING_MODELS))
        return listed and "daybreak" not in model
    return tier != "ultrafast"


async def _with_apply_patch(plan: Plan, program: Path) -> Plan:
    """Codex 0.177 offers this command on its own PATH, which the plan's replaces."""
    directory = await emptied(plan.home / "codex-bin")
    (directory / "apply_patch").symlink_to(native_binary(program))
    path = f"{plan.env['PATH']}{os.pathsep}{plan.paths.inside(directory)}"
    return dataclasses.replace(plan, env={**plan.env, "PATH": path})


async def _with_spare_output(plan: Plan) -> Plan:
    """Has bash keep a way open for the watchdog's reasons, even if a command redirects output."""
    script = plan.home / "codex-commands.bash"
    await discard(script)
    reading = reading_kill_note(plan.paths.inside(plan.home))
    script.write_text(f"unset BASH_ENV\nexec {SPARE_OUTPUT}>&2\n{reading}")
    return dataclasses.replace(plan, env={"BASH_ENV": str(plan.paths.inside(script)), **plan.env})


def _argv(program: Path) -> list[str]:
    return [str(native_binary(program)), "app-server", *settings.ARGUMENTS]


def native_binary(program: Path) -> Path:
    """The binary behind npm's launcher, which would cost a start of Node."""
    if program.name != "codex.js":
        return program
    package = program.parents[1]
    machine = platform.machine().replace("arm64", "aarch64")
    binary = f"codex-{platform.system().lower()}-*/vendor/{machine}-*/bin/codex"
    scopes = (package / "node_modules/@openai", package.parent)
    return next((path.resolve() for scope in scopes for path in scope.glob(binary)), program)
