"""From the command's options to its exit status."""

import asyncio
import signal
from argparse import Namespace
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

from yarl import URL

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.server.address import running_server
from agent_sandbox.server.run.api import Api, Json, RunError
from agent_sandbox.server.run.output import Output
from agent_sandbox.server.run.own_server import own_server
from agent_sandbox.server.run.sessions import Sessions, key_of
from agent_sandbox.server.run.task import read_task
from agent_sandbox.server.run.turn import Turn
from agent_sandbox.server.settings import load_settings

_EXIT_STATUSES = {"completed": 0, "failed": 1, "error": 2, "cancelled": 130}


class Run:
    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._output = Output(options.json, on_close=self._cancel)
        self._session_id: str | None = None
        self._work: asyncio.Task[Json] | None = None
        self._turn: Turn | None = None
        self._cancelling: asyncio.Task[None] | None = None

    def main(self) -> int:
        ending: Json
        try:
            options = self._options
            if (options.resume or options.session) and (options.model or options.adapter):
                raise RunError(
                    "A session keeps its model and CLI. Leave out --model and --adapter."
                )
            ending = asyncio.run(self._run(read_task(options.task, self._output.note)))
        except (RunError, ConfigError) as error:
            ending = {"status": "error", "error": {"code": None, "message": str(error)}}
        except (asyncio.CancelledError, KeyboardInterrupt):
            ending = {"status": "cancelled"}
        status = ending["status"]
        self._output.result(self._session_id, status, ending.get("error"), ending.get("usage"))
        return _EXIT_STATUSES[status]

    async def _run(self, task: str) -> Json:
        self._work = asyncio.current_task()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                asyncio.get_running_loop().add_signal_handler(number, self._interrupt)
        options, directory = self._options, _current_directory()
        async with self._server(directory) as api:
            sessions = Sessions(api, directory)
            if options.resume or options.session:
                self._session_id = await sessions.find(options.session)
            else:
                self._session_id = await sessions.create(options.model, options.adapter)
            self._turn = Turn(api, self._session_id, self._output.event)
            try:
                return await self._turn.run(task)
            finally:
                self._work = None

    def _server(self, directory: Path) -> AbstractAsyncContextManager[Api]:
        settings = load_settings()
        state_dir = settings.config.state_dir
        if url := self._options.url or running_server(state_dir):
            return Api(_checked(url), settings.http.token)
        runs = state_dir.with_name(f"{state_dir.name}-runs")
        return own_server(runs / key_of(directory), self._output.note)

    def _interrupt(self) -> None:
        """The first cancels the turn and waits for its end. The second does not wait."""
        if self._turn and not self._cancelling:
            self._cancel()
        elif self._work:
            self._work.cancel()

    def _cancel(self) -> None:
        if self._work and self._turn and not self._cancelling:
            self._cancelling = asyncio.create_task(self._send_cancel(self._turn))

    async def _send_cancel(self, turn: Turn) -> None:
        try:
            await turn.cancel()
        except RunError as error:
            self._output.note(f"The turn is not cancelled. {error} Ctrl-C again leaves it.")


def _current_directory() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise RunError("The current directory has been removed.") from None


def _checked(text: str) -> str:
    """The server's root, also from an SDK's `base_url`."""
    with suppress(ValueError):
        url = URL(text)
        if url.scheme in ("http", "https") and url.host and not (url.user or url.query_string):
            return text.rstrip("/").removesuffix("/v1")
    raise RunError("--url must look like http://host:9000. A token goes in ABX_SERVER_TOKEN.")
