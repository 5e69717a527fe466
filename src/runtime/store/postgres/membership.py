"""A server's lease on PostgreSQL: joining, renewing, and removing servers that have gone silent.

A lease runs out by the database's clock. Its holder counts the same time from just before it asked
for the renewal, and gives up a little early, so no two clocks are ever compared.
"""

# mypy: disable-error-code="import-untyped"

import asyncio
import logging
import math
import os
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import asyncpg
import psutil

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.store.cluster import Cluster, new_epoch
from agent_sandbox.runtime.store.postgres.connections import (
    ASK_AGAIN_SECONDS,
    CONNECT_SECONDS,
    NAME,
    OUTAGES,
    connected,
)
from agent_sandbox.runtime.store.postgres.signals import GAP, Signals

log = logging.getLogger(__name__)

POLL_SECONDS = 30
_RENEW_SECONDS = 1
_ANSWER_SECONDS = 2
# As shares of the lease timeout:
_GIVE_UP = 0.8  # the server stops its work
_KILL = 0.9  # its CLIs are killed, even if it is frozen
_SILENCE = 0.3  # the database counts as away

NOW = "date_part('epoch', clock_timestamp())"
_DURABLE = """
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
_JOIN = f"""
    WITH former AS (DELETE FROM servers WHERE name = $2 AND epoch <> $1)
    INSERT INTO servers (epoch, name, machine, pid, expires_at) VALUES ($1, $2, $3, $4, {NOW} + $5)
"""
_RENEW = f"""
    UPDATE servers SET expires_at = {NOW} + $2 WHERE epoch = $1 AND expires_at > {NOW}
    RETURNING (SELECT count(*) FROM servers) > 1, (SELECT min(expires_at) FROM servers) < {NOW}
"""
_EXPIRED = f"SELECT epoch, name FROM servers WHERE expires_at < {NOW} FOR UPDATE SKIP LOCKED"
# A transaction of theirs may hold locks, or have passed its check of the lease and not committed.
_CUT_OFF = """
    SELECT bool_and(pg_terminate_backend(pid, CASE WHEN xact_start IS NULL THEN 0 ELSE 500 END))
    FROM pg_stat_activity WHERE application_name = $1
"""
_UNCONNECTED_HERE = """
    SELECT epoch, pid FROM servers
    WHERE machine = $1 AND name NOT IN (SELECT application_name FROM pg_stat_activity
                                        WHERE application_name IS NOT NULL)
"""
_OTHERS = f"SELECT count(*) FROM servers WHERE expires_at > {NOW}"
_LEAVE = "DELETE FROM servers WHERE epoch = $1"


class Membership(Cluster):
    is_shared = True

    def __init__(self, url: str, timeout: float, probes: Path) -> None:
        """`probes` is a directory on the volume that all servers must share."""
        super().__init__()
        self.is_reachable = True
        self.on_silence: Callable[[], None] = lambda: None
        self._url = url
        self._timeout = timeout
        self._probes = probes
        self._renewed_at = -math.inf  # by `time.monotonic`
        self._signals = Signals(url, self._hear)
        self._tasks: list[asyncio.Task[None]] = []
        self.listen(GAP, lambda _: self._doubt())
        self.listen("probe", self._answer_probe)

    @property
    def has_lease(self) -> bool:
        return self._seconds_left > 0

    @property
    def is_ready(self) -> bool:
        return self.has_lease and self.is_reachable

    @property
    def _seconds_left(self) -> float:
        return self._renewed_at + _GIVE_UP * self._timeout - time.monotonic()

    def signal(self, topic: str, key: str = "") -> None:
        self._signals.send(topic, key)

    def on_renewal(self, note: Callable[[float], object]) -> None:
        super().on_renewal(note)
        note(self._renewed_at + _KILL * self._timeout)

    async def join(self) -> None:
        """Raises `ConfigError`."""
        self._tasks.append(asyncio.create_task(self._signals.run()))
        async with connected(self._url) as connection:
            await connection.execute(_DURABLE)
            # A server that was killed on this machine need not be waited for.
            for epoch, pid in await connection.fetch(_UNCONNECTED_HERE, _machine()):
                if not psutil.pid_exists(pid):
                    await connection.execute(_LEAVE, epoch)
            async with asyncio.timeout(CONNECT_SECONDS):
                await self._signals.is_listening.wait()
            if await connection.fetchval(_OTHERS):
                await self._check_volume()
            await self._enter(connection)
        self._tasks += map(asyncio.create_task, [self._keep_lease(), self._poll()])

    async def leave(self) -> None:
        """All work must have stopped. If the database is away, the lease runs out by itself."""
        for task in self._tasks[1:]:
            task.cancel()
        await asyncio.gather(*self._tasks[1:], return_exceptions=True)
        with suppress(*OUTAGES):
            async with asyncio.timeout(_ANSWER_SECONDS), connected(self._url) as connection:
                await connection.execute(_LEAVE, self.epoch)
                self.signal(GAP)
                await self._signals.sent()
        self._tasks[0].cancel()
        await asyncio.wait(self._tasks)

    async def _keep_lease(self) -> None:
        while True:
            renewing = asyncio.create_task(self._stay_connected())
            try:
                while self.has_lease and not renewing.done():
                    await asyncio.wait([renewing], timeout=self._seconds_left)
            finally:
                renewing.cancel()
            self._renewed_at = -math.inf
            log.error("This server has lost its lease, so it stops its CLIs and joins again")
            stops = (stop() for stop in self._stops)
            for error in await asyncio.gather(*stops, return_exceptions=True):
                if isinstance(error, Exception):
                    log.error("Held work did not stop cleanly", exc_info=error)
            await self._rejoin()

    async def _stay_connected(self) -> None:
        """Returns if the database says that the lease has run out."""
        while True:
            has_worked = False
            try:
                async with connected(self._url) as connection:
                    await connection.execute(_DURABLE, timeout=_SILENCE * self._timeout)
                    while await self._renew(connection):
                        has_worked = True
                        await asyncio.sleep(min(_RENEW_SECONDS, self._timeout / 10))
                    return
            except (*OUTAGES, asyncpg.PostgresError) as error:
                if has_worked and not isinstance(error, TimeoutError):
                    # The database may be back already, or only this connection broke.
                    log.info("The lease's connection broke (%s)", type(error).__name__)
                    continue
                self._note_outage(error)
                await asyncio.sleep(ASK_AGAIN_SECONDS)

    async def _rejoin(self) -> None:
        while True:
            try:
                async with asyncio.timeout(CONNECT_SECONDS), connected(self._url) as connection:
                    await connection.execute(_DURABLE)
                    self.epoch = new_epoch()
                    await self._enter(connection)
            except (*OUTAGES, asyncpg.PostgresError) as error:
                self._note_outage(error)
                await asyncio.sleep(ASK_AGAIN_SECONDS)
            else:
                log.info("This server has a lease again")
                self._announce_gap()
                return

    async def _enter(self, connection: asyncpg.Connection) -> None:
        asked_at = time.monotonic()
        await connection.execute(_JOIN, self.epoch, NAME, _machine(), os.getpid(), self._timeout)
        self._note_renewal(asked_at)

    async def _renew(self, connection: asyncpg.Connection) -> bool:
        asked_at = time.monotonic()
        async with asyncio.timeout(_SILENCE * self._timeout):
            row = await connection.fetchrow(_RENEW, self.epoch, self._timeout)
            if row is None or not self.has_lease:  # once given up, it stays so
                return False
            self._note_renewal(asked_at)
            has_company, any_expired = row
            self._signals.note_company(has_company)
            if any_expired:
                await self._remove_expired(connection)
        return True

    async def _remove_expired(self, connection: asyncpg.Connection) -> None:
        async with connection.transaction():
            for epoch, name in await connection.fetch(_EXPIRED):
                if await connection.fetchval(_CUT_OFF, name) is not False:
                    await connection.execute(_LEAVE, epoch)
                    log.warning("A server has gone silent (%s), so its work moves", name)
        self._announce_gap()

    def _note_renewal(self, asked_at: float) -> None:
        self._renewed_at = asked_at
        for note in self._timekeepers:
            note(asked_at + _KILL * self._timeout)
        if not self.is_reachable:
            log.info("The database is back")
            self.is_reachable = True
            self._doubt()

    def _note_outage(self, error: BaseException) -> None:
        if self.is_reachable:
            log.error("The database is away (%s)", type(error).__name__)
            self.is_reachable = False
            if isinstance(error, TimeoutError):
                self.on_silence()

    def _announce_gap(self) -> None:
        self.signal(GAP)
        self._doubt()

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            self._doubt()

    async def _check_volume(self) -> None:
        """Ask the others for a new file. A copy of the volume would pass any other test."""
        probe, answer = self._probes / secrets.token_hex(8), asyncio.Queue[str]()
        self.listen(probe.name, answer.put_nowait)
        self._probes.mkdir(exist_ok=True)
        probe.touch()
        try:
            self.signal("probe", probe.name)
            if await asyncio.wait_for(answer.get(), _ANSWER_SECONDS) == "missing":
                raise ConfigError(
                    f"The servers that use this database do not see {self._probes.parent}. Mount "
                    "the volume that they share, and name it in ABX_AGENTS_STATE_DIR."
                )
        except TimeoutError:
            pass  # they are dead, and their leases will run out
        finally:
            probe.unlink()

    def _answer_probe(self, name: str) -> None:
        if self.has_lease:
            self.signal(name, "seen" if (self._probes / name).exists() else "missing")


def _machine() -> str:
    """Where a process id means the same as here."""
    namespace = Path("/proc/self/ns/pid")
    within = namespace.readlink() if namespace.exists() else ""
    return f"{socket.gethostname()} {psutil.boot_time():.0f} {within}"
