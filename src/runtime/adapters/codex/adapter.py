"""Codex, run as `codex app-server`."""

import asyncio
import platform
from pathlib import Path

from msgspec.structs import replace

from agent_sandbox.runtime.adapters.adapter import Ability, Adapter, Conversation, Plan
from agent_sandbox.runtime.adapters.codex import rollout, settings
from agent_sandbox.runtime.adapters.codex.conversation import CodexConversation
from agent_sandbox.runtime.adapters.codex.schemas import spelled_out
from agent_sandbox.runtime.adapters.home import ATTACHMENTS, discard, kept
from agent_sandbox.runtime.adapters.installation import Installation, Requirement, files_of
from agent_sandbox.runtime.adapters.login import login_files
from agent_sandbox.runtime.config import Feature
from agent_sandbox.runtime.isolation.launcher import Launch

CODEX = Requirement(
    title="Codex",
    binary="codex",
    oldest=(0, 177),
    remedy="Run `npm install -g @openai/codex@latest`.",
)


class Codex(Adapter):
    id = "codex"
    aliases = frozenset({"codex"})
    binary = CODEX.binary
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
    }

    async def installation(self) -> Installation:
        return await self._installations.check(CODEX)

    async def _open(self, plan: Plan, program: Path) -> Conversation:
        codex_home = kept(plan.home / "codex")
        kept(plan.home / ATTACHMENTS)
        for name in ("config.toml", "auth.json"):  # an earlier turn's agent may have written them
            await discard(codex_home / name)
        logins = self._logins()
        for name, path in logins.items():
            (codex_home / name).symlink_to(path)
        instructed = plan.thread_id is None or await asyncio.to_thread(
            rollout.withdraw_old_instructions, plan, self._config.max_line_bytes
        )
        launch = Launch(
            argv=[str(_native(program)), "app-server", *settings.ARGUMENTS],
            # Codex runs git outside its sandbox, so its own HOME is not that of its commands.
            env={"CODEX_HOME": str(codex_home), "HOME": str(codex_home)},
            workspace=plan.workspace,
            home=plan.home,
            readable=[files_of(program), *plan.skill_directories],
            writable=list(logins.values()),  # Codex renews its token in place
            confines_itself=True,
        )
        search, verbosity = plan.agent.web_search, plan.agent.verbosity
        plan.gateway.may_search = search is not None and search.mode != "disabled"
        plan.gateway.verbosity = None if verbosity == "medium" else verbosity
        plan.gateway.functions = [
            replace(each, parameters=spelled_out(each.parameters)) for each in plan.agent.functions
        ]
        thread = settings.thread_settings(self._config, plan, self._launcher, launch)
        process = await self._launcher.spawn(launch)
        return await CodexConversation(self._config, plan, process, thread, instructed).connected()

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


def _native(program: Path) -> Path:
    """The binary behind npm's launcher, which would cost a start of Node."""
    if program.name != "codex.js":
        return program
    package = program.parents[1]
    machine = platform.machine().replace("arm64", "aarch64")
    binary = f"codex-{platform.system().lower()}-*/vendor/{machine}-*/bin/codex"
    scopes = (package / "node_modules/@openai", package.parent)
    return next((path.resolve() for scope in scopes for path in scope.glob(binary)), program)
