"""Runs an environment's setup commands, confined as its agent will be."""

import asyncio
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agent_sandbox.runtime.disk.tree import is_directory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.isolation.launcher import Launch, Launcher
from agent_sandbox.runtime.isolation.tail import Tail
from agent_sandbox.runtime.secrets.detection import secrets_among
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.workspaces.recipes import SetupCommand

_DRAIN_SECONDS = 1


class Setup:
    def __init__(self, config: Config, sealer: Sealer, launcher: Launcher) -> None:
        self._config = config
        self._sealer = sealer
        self._launcher = launcher
        self._slots = asyncio.Semaphore(config.max_turns)
        self._shell = shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh"

    async def run(self, commands: Sequence[SetupCommand], place: Launch, first: int) -> str | None:
        """Run the commands from `first` on, in order until one fails, and say why it did.

        `place` is their launch, less `argv` and `cwd`.
        """
        workspace, home = place.workspace, place.home
        scripts = [self._sealer.unseal(command.command) for command in commands]
        # A shell quotes the line that it cannot parse, and commands are as secret as variables.
        lines = [line for script in scripts for line in script.splitlines()]
        known = [*self._config.server_secrets, self._config.model_key or ""]
        redactor = Redactor([*known, *secrets_among(place.env), *lines])
        async with self._slots:
            deadline = asyncio.get_running_loop().time() + self._config.setup_timeout
            for index, command in enumerate(commands[first:], first):
                step = f"setup_commands[{index}]"
                if not is_directory(workspace, command.cwd):
                    return f"The cwd of {step} is missing, or is behind a symbolic link."
                # Any user of the machine can read arguments, so the command goes in a file.
                path = home / f"setup-{index}.sh"
                cwd = workspace.joinpath(*command.cwd)
                launch = replace(place, argv=[self._shell, str(path)], cwd=cwd)
                output = Tail(redactor)
                try:
                    home.mkdir(mode=0o700, parents=True, exist_ok=True)
                    with path.open("x", encoding="utf-8") as file:
                        file.write(scripts[index])
                    status = await self._execute(launch, deadline, output)
                except (OSError, TurnFailed) as error:
                    return redactor.redact(f"{step} could not be started: {error}")
                if status != 0:
                    return f"{step} {self._outcome(status)}.{output.quoted}"
        return None

    async def run_program(self, step: str, launch: Launch) -> str | None:
        """Run one that is given no secret, and say why it failed."""
        output = Tail(Redactor([]))
        async with self._slots:
            deadline = asyncio.get_running_loop().time() + self._config.setup_timeout
            status = await self._execute(launch, deadline, output)
        return None if status == 0 else f"{step} {self._outcome(status)}.{output.quoted}"

    async def _execute(self, launch: Launch, deadline: float, output: Tail) -> int | None:
        """The exit status, or `None` past the deadline. Nothing that it started is left."""
        process = await self._launcher.spawn(launch)
        reading = asyncio.gather(output.follow(process.stdout), output.follow(process.stderr))
        try:
            process.stdin.close()
            async with asyncio.timeout_at(deadline):
                return await process.wait()
        except TimeoutError:
            return None
        finally:
            await process.stop()
            with suppress(TimeoutError):
                await asyncio.wait_for(reading, _DRAIN_SECONDS)

    def _outcome(self, status: int | None) -> str:
        if status is None:
            seconds = self._config.setup_timeout
            return f"was stopped when setup had taken {seconds:g} s (ABX_AGENTS_SETUP_TIMEOUT)"
        return f"exited with status {status}"
