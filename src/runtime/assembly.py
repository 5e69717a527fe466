"""The runtime's parts, put together. Start-up has three phases: construct, recover, run."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from agent_sandbox.runtime.adapters.catalog import Catalog
from agent_sandbox.runtime.automations.automations import Automations
from agent_sandbox.runtime.automations.targets import Targets
from agent_sandbox.runtime.automations.tool import WakeUps
from agent_sandbox.runtime.budgets.expiry import Expiry
from agent_sandbox.runtime.budgets.spending import Spending
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.engine import Engine
from agent_sandbox.runtime.engine.cli import CliFactory
from agent_sandbox.runtime.engine.homes import Homes
from agent_sandbox.runtime.engine.secrets import Secrets
from agent_sandbox.runtime.engine.stdio_servers import StdioServers
from agent_sandbox.runtime.executors.executors import Executors
from agent_sandbox.runtime.gateway.gateway import Gateway
from agent_sandbox.runtime.gateway.models import Models
from agent_sandbox.runtime.isolation.choice import choose_launcher
from agent_sandbox.runtime.isolation.dead_mans_switch import DeadMansSwitch
from agent_sandbox.runtime.isolation.launcher import Isolation, Launcher
from agent_sandbox.runtime.memory.history import HistoryStores
from agent_sandbox.runtime.memory.notes import MemoryStores
from agent_sandbox.runtime.memory.tools import serve_tools
from agent_sandbox.runtime.net.outbound import Outbound
from agent_sandbox.runtime.net.proxy.mirrors import Mirrors
from agent_sandbox.runtime.net.proxy.proxy import Proxy
from agent_sandbox.runtime.outcomes.graders import Graders
from agent_sandbox.runtime.responses.responses import Responses
from agent_sandbox.runtime.retention.retention import Retention
from agent_sandbox.runtime.secrets.sealing import Sealer, open_sealer
from agent_sandbox.runtime.secrets.vaults import Vaults
from agent_sandbox.runtime.sessions.definitions import Definitions
from agent_sandbox.runtime.sessions.sessions import Sessions
from agent_sandbox.runtime.store import leases
from agent_sandbox.runtime.store.admissions import Admissions
from agent_sandbox.runtime.store.database import database_of
from agent_sandbox.runtime.store.idempotency import Idempotency
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.store import Store
from agent_sandbox.runtime.store.workers import Workers
from agent_sandbox.runtime.tracing import exporter_names
from agent_sandbox.runtime.webhooks.outbox import Webhooks
from agent_sandbox.runtime.workspaces.artifacts import Artifacts
from agent_sandbox.runtime.workspaces.environments import Environments
from agent_sandbox.runtime.workspaces.networks import Networks
from agent_sandbox.runtime.workspaces.skill_registry import SkillRegistry
from agent_sandbox.runtime.workspaces.templates import Templates
from agent_sandbox.runtime.workspaces.uploads import Uploads


@dataclass(frozen=True, slots=True, kw_only=True)
class Runtime:
    """All that a handler may use. It has no database, and no way to open a transaction."""

    config: Config
    isolation: Isolation  # as callers may be told it
    models: Models
    sealer: Sealer
    catalog: Catalog
    idempotency: Idempotency
    definitions: Definitions
    sessions: Sessions
    responses: Responses
    automations: Automations
    environments: Environments
    executors: Executors
    templates: Templates
    skills: SkillRegistry
    memory: MemoryStores
    history: HistoryStores
    uploads: Uploads
    artifacts: Artifacts
    vaults: Vaults
    webhooks: Webhooks


@dataclass(frozen=True, slots=True, kw_only=True)
class Assembly:
    """The runtime, and the parts behind it that the server itself needs."""

    runtime: Runtime
    store: Store
    launcher: Launcher
    gateway: Gateway
    proxy: Proxy
    engine: Engine
    graders: Graders
    spending: Spending
    expiry: Expiry
    retention: Retention
    admissions: Admissions
    recoveries: Workers[Callable[[], Awaitable[None]]]

    async def recover(self) -> None:
        """Settle or take up whatever no living server holds. It is safe at any time."""
        for step in self._recovery_steps():
            try:
                await step()
            except Exception:  # it is tried again by itself, and must not hold up the rest
                self.recoveries.wake(step)

    def _recovery_steps(self) -> list[Callable[[], Awaitable[None]]]:
        runtime = self.runtime
        files = runtime.uploads, runtime.templates, runtime.artifacts, runtime.environments
        stores = runtime.skills, runtime.memory, runtime.history
        # The engine's clients come first: they must see the turns that it is about to end.
        clients = runtime.webhooks, runtime.responses, self.graders, self.spending, self.admissions
        return [self._sweep_leases, *(p.recover for p in (*files, *stores, *clients, self.engine))]

    async def _sweep_leases(self) -> None:
        await self.store.run(leases.sweep)

    async def settle(self) -> None:
        """Recover from the last stop, and later whenever another server may have left work."""
        await self.launcher.recover()
        self.store.cluster.on_doubt(partial(self.recoveries.wake, self.recover))
        await self.recover()

    def run(self) -> None:
        self.recoveries.start()
        for part in (self.store, self.runtime.webhooks, self.runtime.responses, self.engine):
            part.start()
        self.runtime.memory.start()
        self.runtime.history.start()
        self.graders.start()
        self.spending.start()
        self.expiry.start()
        self.retention.start()
        self.admissions.start()
        self.runtime.automations.start()
        self.runtime.uploads.expiries.start()


@asynccontextmanager
async def construct(config: Config) -> AsyncIterator[Assembly]:
    """Make every part, and at the end close them in the opposite order. Raises `ConfigError`."""
    state = StateDirectory(config.state_dir)
    async with AsyncExitStack() as stack:
        closing = stack.push_async_callback
        stack.enter_context(state.claimed(shared=config.database_url is not None))
        switch = DeadMansSwitch()
        stack.callback(switch.close)
        store = await database_of(state, config.database_url).open(config.lease_timeout)
        closing(store.close)
        store.cluster.on_renewal(switch.postpone)
        sealer = await open_sealer(config.secret_key, state.secret_key, store)
        journal = Journal(store)

        mirrors = Mirrors(config.environ)
        proxy = await stack.enter_async_context(Proxy(config, mirrors, state.cache))
        launcher = await choose_launcher(mirrors.hidden_in(config), state)
        catalog = Catalog(config, state, launcher)
        gateway = await stack.enter_async_context(Gateway(config, Executors(config, store, sealer)))
        outbound = await stack.enter_async_context(Outbound(config.environ))

        vaults = Vaults(config, store, sealer, outbound)
        closing(vaults.close)
        uploads = Uploads(config, state, store)
        closing(uploads.expiries.close)
        artifacts = Artifacts(config, state, store)
        networks = Networks(config, store, launcher, proxy, vaults)
        environments = Environments(
            config, state, store, sealer, launcher, uploads, vaults, networks
        )
        closing(environments.close)

        secrets = Secrets([*config.server_secrets, *gateway.secrets], vaults, environments, sealer)
        stdio_servers = StdioServers(launcher, sealer, environments, store.cluster)
        factory = CliFactory(
            catalog,
            gateway,
            environments,
            Homes(state.homes, store.cluster),
            secrets,
            store,
            stdio_servers,
        )
        engine = Engine(config, journal, factory, vaults, artifacts)
        if exporters := exporter_names(config.environ):
            from agent_sandbox.runtime.tracing.export import exporting

            await stack.enter_async_context(exporting(exporters, engine))
        webhooks = Webhooks(config, store, sealer, outbound, engine, environments)
        responses = Responses(config, store, journal, engine, environments, sealer)
        responses.observe_background(webhooks.announce_response)
        for part in (webhooks, engine, responses):
            closing(part.close)
        graders = Graders(config, store, engine, environments)
        closing(graders.close)
        spending = Spending(config, store, engine, catalog, gateway.meter)
        closing(spending.close)
        expiry = Expiry(store, engine)
        closing(expiry.close)
        retention = Retention(config.retention, store, engine)
        closing(retention.close)
        admissions = Admissions(store)
        closing(admissions.close)
        memory, history = MemoryStores(config, store), HistoryStores(config, store)
        serve_tools(engine, memory, history)
        closing(memory.close)
        closing(history.close)

        templates = Templates(config, state, store, uploads)
        skills = SkillRegistry(config, state, store)
        targets = Targets(store, engine, catalog, environments, templates, skills)
        automations = Automations(config, store, engine, targets)
        engine.provide_tool(WakeUps(store, automations).tool_for)
        closing(automations.close)

        recoveries = Workers[Callable[[], Awaitable[None]]](lambda recover: recover())
        closing(recoveries.close)

        runtime = Runtime(
            config=config,
            isolation=launcher.assurance,
            models=gateway.models,
            sealer=sealer,
            catalog=catalog,
            idempotency=Idempotency(store, sealer.fingerprint),
            definitions=Definitions(store),
            sessions=Sessions(store, journal, engine, environments, spending, expiry),
            responses=responses,
            automations=automations,
            environments=environments,
            executors=gateway.executors,
            templates=templates,
            skills=skills,
            memory=memory,
            history=history,
            uploads=uploads,
            artifacts=artifacts,
            vaults=vaults,
            webhooks=webhooks,
        )
        yield Assembly(
            runtime=runtime,
            store=store,
            launcher=launcher,
            gateway=gateway,
            proxy=proxy,
            engine=engine,
            graders=graders,
            spending=spending,
            expiry=expiry,
            retention=retention,
            admissions=admissions,
            recoveries=recoveries,
        )
