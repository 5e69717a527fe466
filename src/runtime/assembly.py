"""The runtime's parts, put together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass

from agent_sandbox.runtime.adapters.catalog import Catalog
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.agents import Definition
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.engine.cli import CliFactory
from agent_sandbox.runtime.engine.engine import Engine
from agent_sandbox.runtime.engine.homes import Homes
from agent_sandbox.runtime.engine.secrets import Secrets
from agent_sandbox.runtime.engine.transaction import SessionStore
from agent_sandbox.runtime.engine.transcript import Transcript
from agent_sandbox.runtime.gateway.gateway import Gateway
from agent_sandbox.runtime.isolation.choice import choose_launcher
from agent_sandbox.runtime.isolation.launcher import Launcher
from agent_sandbox.runtime.responses.responses import Responses
from agent_sandbox.runtime.secrets.sealing import Sealer, open_sealer
from agent_sandbox.runtime.secrets.vaults import Vaults
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.store.idempotency import Idempotency
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.records import Records
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.webhooks.outbox import Webhooks
from agent_sandbox.runtime.workspaces.artifacts import Artifacts
from agent_sandbox.runtime.workspaces.environments import Environments
from agent_sandbox.runtime.workspaces.templates import Templates
from agent_sandbox.runtime.workspaces.uploads import Uploads


@dataclass(frozen=True, slots=True, kw_only=True)
class Runtime:
    config: Config
    state: StateDirectory
    database: Database
    sealer: Sealer
    records: Records
    journal: Journal
    idempotency: Idempotency
    definitions: Table[Definition]
    launcher: Launcher
    gateway: Gateway
    catalog: Catalog
    uploads: Uploads
    templates: Templates
    environments: Environments
    artifacts: Artifacts
    vaults: Vaults
    webhooks: Webhooks
    engine: Engine
    responses: Responses


@asynccontextmanager
async def open_runtime(config: Config) -> AsyncIterator[Runtime]:
    """Start every part, and stop them in the opposite order. Raises `ConfigError`."""
    state = StateDirectory(config.state_dir)
    async with AsyncExitStack() as stack:
        start = stack.enter_async_context
        stack.enter_context(state.claimed())
        database = stack.enter_context(closing(Database(state.database)))
        sealer = open_sealer(config.secret_key, state.secret_key, database)
        records, journal = Records(database), Journal(database)

        launcher = await choose_launcher(config, state)
        catalog = Catalog(config, state, launcher)
        gateway = await start(Gateway(config))

        uploads = Uploads(config, state, database)
        templates = Templates(config, state, database, uploads)
        environments = await start(Environments(config, state, database, sealer, launcher, uploads))
        artifacts = Artifacts(config, state, database)
        vaults = Vaults(config, database, sealer)
        webhooks = await start(Webhooks(config, database, sealer, journal))

        secrets = Secrets([*config.server_secrets, *gateway.secrets], vaults, environments)
        books = SessionStore(database, records, journal, Transcript(records, journal), secrets)
        outfit = CliFactory(catalog, gateway, environments, Homes(state.homes), secrets)
        engine = await start(Engine(config, books, outfit, vaults, artifacts))
        responses = await start(Responses(config, books, engine, environments, sealer))

        yield Runtime(
            config=config,
            state=state,
            database=database,
            sealer=sealer,
            records=records,
            journal=journal,
            idempotency=Idempotency(database, sealer.fingerprint),
            definitions=Table(database, Definition),
            launcher=launcher,
            gateway=gateway,
            catalog=catalog,
            uploads=uploads,
            templates=templates,
            environments=environments,
            artifacts=artifacts,
            vaults=vaults,
            webhooks=webhooks,
            engine=engine,
            responses=responses,
        )
