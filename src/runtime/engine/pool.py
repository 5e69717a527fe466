"""Which sessions have a live CLI. One stops when it is idle or crowded out, and resumes unseen."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.engine.cli import Cli, CliFactory

IDLE_SHORT_LIVED = 4
"""Of an owner's sessions that are seldom continued, only the latest few keep their process."""


class Pool:
    def __init__(self, config: Config, factory: CliFactory) -> None:
        self.on_gone: Callable[[str], None] = lambda session_id: None
        self._config = config
        self._factory = factory
        self._live: dict[str, Cli] = {}
        self._idle: dict[Cli, asyncio.TimerHandle] = {}  # longest idle first
        self.spares = factory.catalog.spares
        self.spares.room = lambda: config.max_processes - len(self._live)
        self.spares.ask_for_room = self._make_way_soon
        # Idle CLIs give way to spares only once sessions have proved too many for the limit, and
        # then one for each start. That ends when a session that gave way is needed again.
        self._places_owed: int | None = None
        self._gave_way = deque[str](maxlen=config.max_processes)
        self._making_way: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._live)

    @property
    def has_room(self) -> bool:
        return len(self._live) < self._config.max_processes

    def get(self, session_id: str) -> Cli | None:
        return self._live.get(session_id)

    def warm(self, session: Session) -> None:
        """Start a CLI ahead of the first turn, if there is room."""
        if session.id not in self._live and self.has_room:
            self._rest(self._start(session))

    @asynccontextmanager
    async def lease(self, session: Session) -> AsyncIterator[Cli]:
        """The session's CLI, which is stopped if the block fails or is cancelled.

        There must be no more leases at once than `max_processes`.
        """
        cli = await self._find_room(session)
        self._wake(cli)
        try:
            await cli.ready()
            yield cli
        except BaseException:
            await cli.stopped()
            raise
        if not cli.stopping:
            self._rest(cli)
            self._trim_short_lived(session.owner)

    def interrupt(self, session_id: str) -> None:
        if cli := self._live.get(session_id):
            cli.stop()

    async def stop(self, session_id: str) -> None:
        if cli := self._live.get(session_id):
            await cli.stopped()

    async def stop_all(self) -> None:
        await asyncio.gather(*(cli.stopped() for cli in list(self._live.values())))
        await self.spares.clear()

    async def _find_room(self, session: Session) -> Cli:
        while True:
            if cli := self._live.get(session.id):
                if await cli.serves(session):
                    return cli
                await cli.stopped()
            elif self.has_room:
                return self._start(session)
            else:
                if not (stopping := self._stopping):
                    self._places_owed = self._places_owed or 0
                await self._least_needed_first(stopping or self._idle)[0].stopped()

    @property
    def _stopping(self) -> list[Cli]:
        return [cli for cli in self._live.values() if cli.stopping]

    def _least_needed_first(self, clis: Iterable[Cli]) -> list[Cli]:
        """The longest idle of the owner who has the most. Its last are those that await calls."""
        held = Counter(cli.session.owner for cli in self._live.values())
        return sorted(clis, key=lambda cli: (-held[cli.session.owner], cli.turn is not None))

    def _make_way_soon(self, lacking: int) -> None:
        if self._places_owed and (self._making_way is None or self._making_way.done()):
            self._making_way = asyncio.create_task(self._make_way(lacking))

    async def _make_way(self, lacking: int) -> None:
        """Stop the CLIs that the next new sessions would crowd out, unless that loses any work."""
        lacking -= len(self._stopping)
        for cli in self._least_needed_first(self._idle):
            if lacking <= 0 or not self._places_owed:
                return
            rest = self._idle.get(cli)
            if rest and await cli.is_at_rest() and self._idle.get(cli) is rest:
                if self._places_owed:
                    self._places_owed -= 1
                    self._gave_way.append(cli.session.id)
                    cli.stop()
                lacking -= 1

    def _start(self, session: Session) -> Cli:
        if session.id in self._gave_way:
            self._gave_way.remove(session.id)
            self._places_owed = None
        elif self._places_owed is not None:
            self._places_owed = min(self._places_owed + 1, self._config.max_spares)
        cli = self._live[session.id] = Cli(self._factory, session, self._forget)
        return cli

    def _rest(self, cli: Cli) -> None:
        # A short-lived session's caller often leaves a function call unanswered for good.
        awaited = cli.turn and not cli.session.short_lived
        patience = self._config.turn_timeout if awaited else self._config.idle_timeout
        self._idle[cli] = asyncio.get_running_loop().call_later(patience, cli.stop)

    def _trim_short_lived(self, owner: str) -> None:
        """For the end of a turn. At its start, the CLIs that exit would slow it."""
        own = (cli for cli in self._idle if cli.session.owner == owner)
        unneeded = [cli for cli in own if cli.session.short_lived and not cli.turn]
        for oldest in unneeded[:-IDLE_SHORT_LIVED]:
            oldest.stop()

    def _wake(self, cli: Cli) -> None:
        if timer := self._idle.pop(cli, None):
            timer.cancel()

    def _forget(self, cli: Cli) -> None:
        self._wake(cli)
        del self._live[cli.session.id]
        self.on_gone(cli.session.id)
        self.spares.review_soon()
