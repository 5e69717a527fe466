"""`doctor` and `check-config`. Neither changes the state, so both can run beside a server."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
from msgspec.structs import replace
from yarl import URL

from agent_sandbox.runtime.adapters.catalog import Catalog
from agent_sandbox.runtime.config import Config
from agent_sandbox.runtime.errors import ConfigError
from agent_sandbox.runtime.gateway import failures
from agent_sandbox.runtime.gateway.bridge.checks import check
from agent_sandbox.runtime.gateway.models import bearer
from agent_sandbox.runtime.gateway.outbound import Outbound
from agent_sandbox.runtime.isolation.choice import choose_launcher
from agent_sandbox.runtime.sealing import open_sealer
from agent_sandbox.runtime.state import StateDirectory
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.store.snapshot import snapshot
from agent_sandbox.server.findings import (
    Finding,
    Level,
    of_access,
    of_clis,
    of_isolation,
    of_model,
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
    """The settings and the policy have already been read, which is their check."""
    config, state = settings.config, StateDirectory(settings.config.state_dir)
    unprobed = await choose_launcher(replace(config, isolation="none"), state)
    default = Catalog(config, state, unprobed).default
    findings = [Finding("Settings", f"valid, with {default.id} by default"), *of_access(settings)]
    if bridge := config.bridge:
        try:
            warnings = check(bridge, config.environ)
        except ConfigError as error:
            return [*findings, Finding("Bridge", str(error), Level.FATAL)]
        findings.append(Finding("Bridge", f"{bridge} is valid"))
        findings += [Finding("Bridge", warning, Level.WARNING) for warning in warnings]
    return findings


async def examine(settings: Settings) -> list[Finding]:
    # With no token, isolation must also close the API's port to agents. Any port shows if it can.
    config = replace(settings.config, open_port=None if settings.policy.identities else 1)
    with TemporaryDirectory() as name:
        scratch = StateDirectory(Path(name).resolve())
        with scratch.claimed():
            return [
                *await check_config(settings),
                *await _of_processes(config, scratch),
                *_of_proxies(config),
                *([] if config.bridge else [await _of_endpoint(config)]),
                _of_state(config, scratch),
                _of_directory("Workspace", config.workspace, "ABX_AGENTS_WORKSPACE"),
            ]


async def _of_processes(config: Config, scratch: StateDirectory) -> list[Finding]:
    try:
        launcher = await choose_launcher(config, scratch)
    except ConfigError as error:
        return [Finding("Isolation", str(error), Level.FATAL)]
    return [of_isolation(launcher), *await of_clis(Catalog(config, scratch, launcher))]


def _of_proxies(config: Config) -> list[Finding]:
    findings = []
    for name, value in sorted(config.environ.items()):
        if value and name.lower() in ("http_proxy", "https_proxy", "all_proxy"):
            try:
                proxy = shown(value if "://" in value else f"http://{value}")
            except ValueError:
                proxy = ""
            if proxy.startswith(("http://", "https://")):
                findings.append(Finding("Proxy", f"{name} is {proxy}; loopback goes around it"))
            else:
                advice = f"{name} is not an http or https proxy, and calls through it will fail."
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


def _of_state(config: Config, scratch: StateDirectory) -> Finding:
    """Opens a copy, since opening a database brings it up to this version's format."""
    state = StateDirectory(config.state_dir)
    directory = _of_directory("State", state.root, "ABX_AGENTS_STATE_DIR")
    if directory.level is Level.FATAL or not state.database.exists():
        return directory
    try:
        snapshot(state.database, scratch.database)
        with closing(Database(scratch.database)) as database:
            if database.fact("key"):
                open_sealer(config.secret_key, state.secret_key, database)
    except ConfigError as error:
        return Finding("State", str(error).replace(str(scratch.root), str(state.root)), Level.FATAL)
    return directory


def _of_directory(subject: str, path: Path, variable: str) -> Finding:
    nearest = next(place for place in (path, *path.parents) if os.access(place, os.F_OK))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return Finding(subject, str(path))
    advice = f"{path} cannot be written. Set {variable} to a directory that this user can write."
    return Finding(subject, advice, Level.FATAL)
