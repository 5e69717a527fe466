"""`doctor` and `check-config`. Neither changes the state, so both can run beside a server."""

from collections.abc import Sequence
from pathlib import Path

import aiohttp
from yarl import URL

from agent_sandbox.runtime.assembly import Assembly, Runtime
from agent_sandbox.runtime.disk.directories import why_unusable
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.gateway import failures
from agent_sandbox.runtime.gateway.models import bearer
from agent_sandbox.runtime.net.outbound import PROXY_SCHEMES, Outbound
from agent_sandbox.runtime.secrets.sealing import sealer_for
from agent_sandbox.runtime.store.database import database_of
from agent_sandbox.server.dry_run import dry_run, scratch_near
from agent_sandbox.server.findings import (
    Finding,
    Level,
    of_access,
    of_clis,
    of_database,
    of_isolation,
    of_model,
    of_routes,
    shown,
)
from agent_sandbox.server.settings import Settings

_PROBE = aiohttp.ClientTimeout(total=10)


def report(findings: Sequence[Finding]) -> int:
    """Print the findings, and give the exit status."""
    for finding in findings:
        print(f"{finding.level.value:8}{finding.subject}: {finding.text}")
    return int(any(finding.level is Level.FATAL for finding in findings))


async def check_config(settings: Settings) -> list[Finding]:
    """The settings and the policy have already been read, which is their first check."""
    directory = _of_directory("State", settings.config.state_dir, "ABX_AGENTS_STATE_DIR")
    try:
        async with dry_run(settings) as assembly:
            return [*_of_start(settings, assembly), directory]
    except ConfigError as error:
        return [_refused(error), directory]


async def examine(settings: Settings) -> list[Finding]:
    config = settings.config
    try:
        async with dry_run(settings) as assembly:
            findings = [
                *_of_start(settings, assembly),
                *await of_clis(assembly.runtime.catalog, shake_hands=True),
                *([] if config.bridge else [await _of_endpoint(config)]),
                _of_directory("Workspace", config.workspace, "ABX_AGENTS_WORKSPACE"),
            ]
    except ConfigError as error:
        findings = [_refused(error)]
    return [*findings, *_of_proxies(config), *await _of_state(config)]


async def examine_running(settings: Settings, assembly: Assembly, probe: bool) -> list[Finding]:
    """`examine`, by a server that has started. Only `probe` starts CLIs and calls the model."""
    config = settings.config
    findings = [
        *_of_start(settings, assembly),
        *await of_clis(assembly.runtime.catalog, shake_hands=probe),
    ]
    if not config.bridge:
        findings.append(await _of_endpoint(config) if probe else of_model(config))
    return [
        *findings,
        _of_directory("Workspace", config.workspace, "ABX_AGENTS_WORKSPACE"),
        *_of_proxies(config),
        _of_directory("State", config.state_dir, "ABX_AGENTS_STATE_DIR"),
        *await _of_shared_database(config),
    ]


def _refused(error: ConfigError) -> Finding:
    return Finding("Start-up", str(error), Level.FATAL)


def _of_start(settings: Settings, assembly: Assembly) -> list[Finding]:
    runtime = assembly.runtime
    return [
        Finding("Settings", f"valid, with {runtime.catalog.default.id} by default"),
        *of_access(settings),
        of_isolation(assembly.launcher),
        *_of_bridge(runtime),
    ]


def _of_bridge(runtime: Runtime) -> list[Finding]:
    """Stricter than the start, which only warns of a template that fails on the sample."""
    bridge = runtime.config.bridge
    if bridge is None:
        return []
    from agent_sandbox.runtime.gateway.bridge.checks import check  # which loads Jinja

    try:
        warnings = check(bridge, runtime.config.environ)
    except ConfigError as error:
        return [Finding("Bridge", str(error), Level.FATAL)]
    return [
        Finding("Bridge", f"{bridge} is valid"),
        *(Finding("Bridge", warning, Level.WARNING) for warning in warnings),
        of_routes(runtime),
    ]


def _of_proxies(config: Config) -> list[Finding]:
    findings = []
    for name, value in sorted(config.environ.items()):
        if value and name.lower() in ("http_proxy", "https_proxy", "all_proxy"):
            try:
                proxy = shown(value if "://" in value else f"http://{value}")
            except ValueError:
                proxy = ""
            if proxy.partition("://")[0] in PROXY_SCHEMES:
                findings.append(Finding("Proxy", f"{name} is {proxy}; loopback goes around it"))
            else:
                advice = f"{name} is not an http, https or SOCKS proxy, so calls through it fail."
                findings.append(Finding("Proxy", advice, Level.WARNING))
    return findings or [Finding("Proxy", "none")]


async def _of_endpoint(config: Config) -> Finding:
    """Lists the endpoint's models, which tries the network and the key, and costs no tokens."""
    configured = of_model(config)
    if configured.level is Level.FATAL or config.cli_login:
        return configured
    base, who = URL(config.model_url), shown(config.model_url)
    url = base.with_path(f"{base.path.rstrip('/')}/models", keep_query=True)
    try:
        async with (
            Outbound(config.environ) as outbound,
            await outbound.send(
                "GET", url, bearer(config.model_key), None, timeout=_PROBE
            ) as answer,
        ):
            status = answer.status
    except failures.NETWORK_ERRORS as error:
        cause = failures.of_network(error, who=who)
        return Finding("Model", f"{cause} Check OPENAI_BASE_URL and any proxy.", Level.FATAL)
    if status == 401:
        return Finding("Model", f"{who} refuses the key. Check OPENAI_API_KEY.", Level.FATAL)
    if status != 200:
        doubt = f"{who} answers {status} when asked for its models. Does the URL end in /v1?"
        return Finding("Model", doubt, Level.WARNING)
    return configured


async def _of_state(config: Config) -> list[Finding]:
    state = StateDirectory(config.state_dir)
    directory = _of_directory("State", state.root, "ABX_AGENTS_STATE_DIR")
    if directory.level is Level.FATAL:
        return [directory]
    with scratch_near(state) as scratch:
        try:
            if proof := await database_of(state, config.database_url).key_proof(Path(scratch)):
                sealer_for(config.secret_key, state.secret_key, proof)
        except ConfigError as error:
            return [Finding("State", str(error).replace(scratch, str(state.root)), Level.FATAL)]
    return [directory, *await _of_shared_database(config)]


async def _of_shared_database(config: Config) -> list[Finding]:
    try:
        database = database_of(StateDirectory(config.state_dir), config.database_url)
        servers = await database.count_servers()
    except ConfigError as error:
        return [Finding("Database", str(error), Level.FATAL)]
    running = f"with {servers} {'server' if servers == 1 else 'servers'} running"
    return [each._replace(text=f"{each.text}, {running}") for each in of_database(config)]


def _of_directory(subject: str, path: Path, variable: str) -> Finding:
    if reason := why_unusable(path):
        advice = f"Set {variable} to a directory that this user can write."
        return Finding(subject, f"{path} cannot be used: {reason}. {advice}", Level.FATAL)
    return Finding(subject, str(path))
