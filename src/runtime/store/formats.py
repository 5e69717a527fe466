"""State formats. Each is an Alembic revision in `migrations/`, whose id is its number."""

import logging
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.store.schema import FORMAT as FORMAT
from agent_sandbox.runtime.store.schema import metadata

log = logging.getLogger(__name__)

STAMPS = "state_format"
"""Alembic's version table, renamed so that it is not taken for another program's."""

# A start that has nothing to migrate is spared the import of Alembic.
_stamps = Table(STAMPS, MetaData(), Column("version_num", String(32), primary_key=True))


def stamp_of(connection: Connection) -> int:
    """The format that Alembic has recorded, or 0."""
    if not inspect(connection).has_table(_stamps.name):
        return 0
    return int(connection.scalar(select(_stamps.c.version_num)) or 0)


def refuse_newer(format: int, database: str) -> None:
    if format > FORMAT:
        raise ConfigError(
            f"{database} was written by a newer version of this server (state format {format}; "
            f"this version reads up to {FORMAT}). Upgrade the server."
        )


def upgrade(connection: Connection, format: int) -> None:
    """Make the tables, or migrate them. It is all in the connection's one transaction."""
    if format == 0:
        metadata.create_all(connection, checkfirst=False)
        _stamps.create(connection)
        connection.execute(_stamps.insert().values(version_num=str(FORMAT)))
    elif format < FORMAT:
        from alembic import command
        from alembic.config import Config

        log.info("Migrating the state from format %d to %d", format, FORMAT)
        config = Config(attributes={"connection": connection})
        scripts = str(Path(__file__).with_name("migrations"))
        config.set_main_option("script_location", scripts.replace("%", "%%"))
        command.upgrade(config, str(FORMAT))
