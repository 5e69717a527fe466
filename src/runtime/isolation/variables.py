"""The environment variables that an agent's processes get."""

import os
from collections.abc import Mapping
from pathlib import Path

from agent_sandbox.runtime.disk.ownership import can_hand_over
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import ConfigError, TurnFailed
from agent_sandbox.runtime.isolation.toolchains import is_present

CERTIFICATES = (
    "AWS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
)
_PROXIES = ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_ALLOWED = {
    *("LANG", "LANGUAGE", "LOGNAME", "PATH", "SHELL", "TERM", "TZ", "USER"),
    *("GOROOT", "JAVA_HOME", "PYENV_VERSION", "RUSTUP_HOME"),
    *CERTIFICATES,
    *_PROXIES,
    *map(str.lower, _PROXIES),
}
_KEYS = {"CODEX_API_KEY", "OPENAI_API_KEY"}
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def inherited_variables(config: Config) -> dict[str, str]:
    """The part of the server's own environment that agents may see."""
    secrets = {*config.server_secrets, config.model_key, config.secret_key, config.database_url}
    inherited = {
        name: value
        for name, value in config.environ.items()
        if (name in _ALLOWED or name.startswith("LC_")) and value not in secrets
    }
    for name in config.passthrough_env:
        value = config.environ.get(name)
        if name in _KEYS or (value and value.strip() in secrets):
            raise ConfigError(
                f"ABX_AGENTS_PASSTHROUGH_ENV names {name}, which holds a token or key of the "
                "server's. Agents may not have it: take it off the list."
            )
        if name.startswith("OTEL_"):
            raise ConfigError(
                f"ABX_AGENTS_PASSTHROUGH_ENV names {name}, but OTEL_* variables are the server's "
                "own, and can hold its collector's key. Take it off the list."
            )
        if value is not None:
            inherited[name] = value
    inherited.setdefault("PATH", os.defpath)
    # rustup finds its compilers through HOME, which for an agent is a private one.
    if (home := config.environ.get("HOME")) and is_present(rustup := Path(home, ".rustup")):
        inherited.setdefault("RUSTUP_HOME", str(rustup))
    return inherited


def variables_for(
    own: Mapping[str, str], inherited: Mapping[str, str], home: Path, temp: Path
) -> dict[str, str]:
    variables = {**inherited, "HOME": str(home), "TMPDIR": str(temp), **own}
    variables["NO_PROXY"] = variables["no_proxy"] = _with_loopback(variables)
    if can_hand_over():  # git refuses a repository whose owner is not the user who runs it
        variables.setdefault("GIT_CONFIG_PARAMETERS", "'safe.directory=*'")
    for name, value in variables.items():
        if not name or "=" in name or "\0" in name + value:
            raise TurnFailed(
                "invalid_request",
                "An environment variable has a NUL character, or a name that is empty or has '='.",
            )
    return variables


def _with_loopback(variables: Mapping[str, str]) -> str:
    """Both CLIs would otherwise send their calls to the gateway through a proxy."""
    listed = f"{variables.get('NO_PROXY', '')},{variables.get('no_proxy', '')}"
    hosts = [host.strip() for host in listed.split(",") if host.strip()]
    return "*" if "*" in hosts else ",".join(dict.fromkeys([*hosts, *_LOOPBACK]))
