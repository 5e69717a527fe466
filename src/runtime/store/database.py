"""The database as a whole, whichever the settings choose: opening, copying and rewriting it."""

import secrets
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Select, func, select

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.syncing import write_synced
from agent_sandbox.runtime.domain.config import LEASE_TIMEOUT
from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.store import facts, formats, full_text, leases, sqlite
from agent_sandbox.runtime.store.schema import metadata, servers
from agent_sandbox.runtime.store.store import Store

_ROWS_AT_ONCE = 200


class Database(ABC):
    """Every method raises `ConfigError`."""

    @abstractmethod
    async def open(self, lease_timeout: float = LEASE_TIMEOUT) -> Store:
        """Make or migrate it. The caller has claimed the state directory, as for `vacuum`."""

    @abstractmethod
    async def snapshot(self, target: Path) -> None:
        """Copy it as of one moment into a new SQLite file, also while a server uses it."""

    @abstractmethod
    async def bodies(self, table: str, **where: str) -> list[bytes]:
        """Some records as they are stored, in any format, also while a server uses it."""

    @abstractmethod
    async def key_proof(self, scratch: Path) -> str | None:
        """The fact that shows its secret key. Fails where `open` would, and changes nothing."""

    async def count_servers(self) -> int:
        """Those that have a lease. On SQLite none has."""
        return 0

    @abstractmethod
    async def vacuum(self) -> None:
        """Write its files anew, without what deleted rows have left in them."""


def database_of(state: StateDirectory, url: str | None) -> Database:
    """Refuses a setting that would hide what is stored behind an empty database."""
    if url is None:
        if state.postgres_marker.exists():
            raise ConfigError(
                f"The records of {state.root} are in PostgreSQL. Set ABX_AGENTS_DATABASE_URL."
            )
        return _Sqlite(state.database)
    if state.database.exists() and not state.postgres_marker.exists():
        raise ConfigError(
            f"The records of {state.root} are in SQLite, and ABX_AGENTS_DATABASE_URL is set. "
            "Move them with `agent-sandbox migrate-to URL`, or use another ABX_AGENTS_STATE_DIR."
        )
    return _Postgres(state, url)


async def move_to_postgres(state: StateDirectory, url: str) -> None:
    """Copy every row into an empty database, which the state directory belongs to from then on."""
    if state.postgres_marker.exists():
        raise ConfigError(f"The records of {state.root} are in PostgreSQL already.")
    await _Postgres(state, url).fill_from(state.database)
    for file in state.database_files:
        file.unlink(missing_ok=True)


class _Sqlite(Database):
    def __init__(self, path: Path) -> None:
        self._path = path

    async def open(self, lease_timeout: float = LEASE_TIMEOUT) -> Store:
        return sqlite.SqliteStore(self._path)

    async def snapshot(self, target: Path) -> None:
        # Row by row: a copy of the pages could carry fragments of deleted rows.
        self._read_only("VACUUM INTO ?", str(target))
        with sqlite.opening(target), closing(sqlite3.connect(target)) as copy:
            full_text.purge(copy)

    async def bodies(self, table: str, **where: str) -> list[bytes]:
        query = _bodies(table, where).compile(compile_kwargs={"literal_binds": True})
        return [body for (body,) in self._read_only(str(query))]

    def _read_only(self, sql: str, *values: str) -> list[Any]:
        try:
            with closing(sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True)) as original:
                return original.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise ConfigError(f"The database {self._path} cannot be copied: {error}.") from error

    async def key_proof(self, scratch: Path) -> str | None:
        if not self._path.exists():
            return None
        await self.snapshot(copy := scratch / self._path.name)  # opening migrates
        with sqlite.whole_database(copy) as connection:
            return _fact(connection, facts.KEY)

    async def vacuum(self) -> None:
        with sqlite.opening(self._path), closing(sqlite3.connect(self._path)) as connection:
            full_text.purge(connection)
            connection.execute("VACUUM")
            [(busy, _, _)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise ConfigError(f"Another program is reading {self._path}. Try again when it ends.")


class _Postgres(Database):
    def __init__(self, state: StateDirectory, url: str) -> None:
        try:
            from agent_sandbox.runtime.store.postgres import whole
        except ImportError as error:
            raise ConfigError(
                f"PostgreSQL needs the server's `postgres` extra, and {error.name} is not "
                "installed. Install agent-sandbox-server[postgres] from where you got the server."
            ) from None
        self._postgres = whole
        self._state = state
        self._url = url

    async def open(self, lease_timeout: float = LEASE_TIMEOUT) -> Store:
        from agent_sandbox.runtime.store.postgres.membership import Membership
        from agent_sandbox.runtime.store.postgres.store import PostgresStore

        def migrate(connection: Connection) -> int:
            if format := self._format(connection):
                formats.upgrade(connection, format)
            return format

        async with self._postgres.one_at_a_time(self._url):
            if not await self._postgres.on_whole_database(self._url, migrate):
                await self._make(lambda connection: None)
            cluster = Membership(self._url, lease_timeout, self._state.probes)
            return await PostgresStore.open(self._url, cluster)

    async def snapshot(self, target: Path) -> None:
        def copy(source: Connection) -> None:
            if self._format(source) != formats.FORMAT:
                raise ConfigError("The database has another format. Use its server's version.")
            with sqlite.whole_database(target) as connection:
                _copy_rows(source, connection, self._postgres.unescaped)

        await self._postgres.on_whole_database(self._url, copy)

    async def bodies(self, table: str, **where: str) -> list[bytes]:
        def read(connection: Connection) -> list[bytes]:
            query = _bodies(table, where)
            return list(connection.scalars(query)) if self._format(connection) else []

        return await self._postgres.on_whole_database(self._url, read)

    async def key_proof(self, scratch: Path) -> str | None:
        return await self._postgres.on_whole_database(
            self._url,
            lambda connection: _fact(connection, facts.KEY) if self._format(connection) else None,
        )

    async def count_servers(self) -> int:
        living = select(func.count()).where(servers.c.expires_at > leases.NOW)
        return await self._postgres.on_whole_database(
            self._url,
            lambda connection: (self._format(connection) and connection.scalar(living)) or 0,
        )

    async def vacuum(self) -> None:
        tables = ", ".join(metadata.tables)
        await self._postgres.on_whole_database(
            self._url,
            lambda connection: connection.exec_driver_sql(f"VACUUM FULL {tables}"),
            "AUTOCOMMIT",
        )

    async def fill_from(self, path: Path) -> None:
        def copy(target: Connection) -> None:
            with sqlite.whole_database(path) as source:
                _copy_rows(source, target, self._postgres.escaped)

        await self._make(copy)

    async def _make(self, fill: Callable[[Connection], None]) -> None:
        """Make the tables, and tie them to the state directory."""
        mark, table = secrets.token_hex(16), metadata.tables["facts"]

        def make(connection: Connection) -> None:
            if formats.stamp_of(connection):
                raise ConfigError("That database holds a server's state already. Use an empty one.")
            formats.upgrade(connection, 0)
            fill(connection)
            connection.execute(table.delete().where(table.c.name == facts.DIRECTORY))
            connection.execute(table.insert().values(name=facts.DIRECTORY, value=mark))

        await self._postgres.on_whole_database(self._url, make)
        write_synced(self._state.postgres_marker, mark.encode())

    def _format(self, connection: Connection) -> int:
        """0 for an empty database. Refuses one that does not belong with the state directory."""
        format, marker = formats.stamp_of(connection), self._state.postgres_marker
        formats.refuse_newer(format, self._postgres.SETTING)
        mark = _fact(connection, facts.DIRECTORY) if format else None
        if mark != (marker.read_text() if marker.exists() else None):
            fault = "belongs to another state directory" if format else "is empty"
            raise ConfigError(
                f"{self._postgres.SETTING} {fault}, so it is not the one of {self._state.root}. "
                "Correct the URL or ABX_AGENTS_STATE_DIR, or mount the servers' shared volume."
            )
        return format


def _bodies(table: str, where: Mapping[str, str]) -> Select[Any]:
    return select(metadata.tables[table].c.body).filter_by(**where)


def _fact(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(facts.VALUE, {"name": name})
    return value


def _copy_rows(source: Connection, target: Connection, convert: Callable[[object], object]) -> None:
    for table in metadata.sorted_tables:
        if table is servers:  # none of them works on the copy
            continue
        rows = source.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
        for some in rows.mappings().partitions():
            converted = [{name: convert(value) for name, value in row.items()} for row in some]
            target.execute(table.insert(), converted)
