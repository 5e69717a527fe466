"""The environment, read once into typed values. No other module looks at it."""

import os
import sys
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

import msgspec
import msgspec.inspect as types
from msgspec import Meta, Struct
from platformdirs import user_data_path
from yarl import URL

from agent_sandbox.runtime.domain import json_text
from agent_sandbox.runtime.domain.config import MIB, Config, Count, Feature, Seconds
from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.server.ages import AGE, parse_age
from agent_sandbox.server.policy import Group, Policy, fits_a_header, parse_policy

S = TypeVar("S", bound=Struct)

HOSTED_WORKSPACE = Path("/workspace")
_OTHER_NAMES = {
    "model_url": ("OPENAI_BASE_URL",),
    "model_key": ("OPENAI_API_KEY", "CODEX_API_KEY"),
    "model": ("OPENAI_MODEL",),
}
_DERIVED = {
    "environ",
    "has_identities",
    "open_port",
    "private_files",
    "server_secrets",
}
# `executors` must be named, since it changes on whose machine a request that was valid runs.
# So must `sdk_items`, since it changes the items that a program reads.
_ALL = frozenset(Feature) - {Feature.EXECUTORS, Feature.SDK_ITEMS}
_LIKENESS = 0.9
_SWITCH_WORDS = {
    **dict.fromkeys(("1", "true", "yes", "on"), True),
    **dict.fromkeys(("0", "false", "no", "off"), False),
}


class HttpConfig(Struct, frozen=True, kw_only=True):
    """Each field is filled from `ABX_SERVER_<FIELD>`."""

    enabled_groups: frozenset[Group] = frozenset()
    """`agents` turns `/v1` on. `make run` sets it."""
    token: str | None = None
    """The token of the owner `local`. Listening beyond loopback needs a token."""
    policy: str | None = None
    """An access policy as JSON, unless `--policy` is given."""
    policy_file: Path | None = None
    """A policy's file, unless there is one of those two."""
    max_request_bytes: Count = 32 * MIB
    """A body or a socket's message. Unless set, it rises to fit the largest file in base64."""
    max_json_depth: Count = 64
    """Nesting in a body."""
    max_json_values: Count = 100_000
    """Values in a body."""
    max_bytes_in_flight: Count = 256 * MIB
    """What all requests and readers hold together. Past it: 503."""
    stall_timeout: Seconds = 30
    """How long a client may make no progress."""
    drain_timeout: Annotated[float, Meta(ge=0)] = 25
    """How long SIGTERM waits for running turns."""
    keepalive: Seconds = 15
    """The time between keep-alive comments on a stream."""
    log_format: Literal["text", "json"] = "text"
    """Lines of text, or a JSON object on each line."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least that is logged."""


class Settings(Struct, frozen=True):
    config: Config
    http: HttpConfig
    policy: Policy

    @property
    def switches(self) -> frozenset[str]:
        """The names that are on, of those that the spec can give as `lifted_by`."""
        fields = msgspec.structs.asdict(self.config)
        flags = {name for name, value in fields.items() if value is True}
        return frozenset(flags | self.config.features)


def variables(struct: type[Struct]) -> dict[str, tuple[str, ...]]:
    """The variables that can fill each field, in the order in which they are tried."""
    prefix = "ABX_SERVER_" if struct is HttpConfig else "ABX_AGENTS_"
    return {
        field: _OTHER_NAMES.get(field, (prefix + field.upper(),))
        for field in struct.__struct_fields__
        if field not in _DERIVED
    }


def load_settings(
    environ: Mapping[str, str] = os.environ, policy_file: Path | None = None
) -> Settings:
    """Raises `ConfigError`. A variable that is empty counts as not set."""
    given = {name: value.strip() for name, value in environ.items() if value.strip()}
    config = _runtime_config(given)
    http = _http_config(given, config)

    if policy_file is None and http.policy is None:
        policy_file = http.policy_file
    text: str | None
    if policy_file:
        source, text = f"The policy {policy_file}", _read(policy_file, "The policy")
    else:
        source, text = "ABX_SERVER_POLICY", http.policy
    _refuse_misspellings(given, text or "")
    policy = parse_policy(text, source, given, http.enabled_groups, http.token)

    files = (policy_file, config.bridge, given.get("ABX_AGENTS_CONFIG"))
    config = msgspec.structs.replace(
        config,
        environ=dict(environ),
        has_identities=policy.names_owners,
        private_files=tuple(_path(file) for file in files if file),
        server_secrets=policy.secrets,
    )
    return Settings(config, http, policy)


def _refuse_misspellings(given: Mapping[str, str], policy: str) -> None:
    """A name that is far from every setting, or that the policy uses, is the operator's own."""
    groups = (names for struct in (Config, HttpConfig) for names in variables(struct).values())
    known = {"ABX_AGENTS_CONFIG", *(name for names in groups for name in names)}
    for name in given.keys() - known:
        nearest = name.startswith("ABX_") and get_close_matches(name, known, 1, _LIKENESS)
        if nearest and name not in policy:
            raise ConfigError(f"{name} is not a setting. Did you mean {nearest[0]}?")


def _runtime_config(given: dict[str, str]) -> Config:
    data = user_data_path("agent-sandbox")
    state_dir = _path(given.get("ABX_AGENTS_STATE_DIR", data / "state"))
    fallback = HOSTED_WORKSPACE if _hosted_workspace_is_free(state_dir) else data / "workspace"
    workspace = _path(given.get("ABX_AGENTS_WORKSPACE", fallback))
    config = _filled(
        Config,
        {name: value for name, value in given.items() if name != "ABX_AGENTS_FEATURES"},
        features=_features(given.get("ABX_AGENTS_FEATURES", "")),
        state_dir=state_dir,
        workspace=workspace,
        default=_default_adapter(given.get("ABX_AGENTS_CONFIG")),
    )
    if config.max_turns > config.max_processes and "ABX_AGENTS_MAX_TURNS" in given:
        if "ABX_AGENTS_MAX_PROCESSES" in given:
            raise ConfigError(
                "Each running turn takes a process, so ABX_AGENTS_MAX_TURNS cannot be above "
                "ABX_AGENTS_MAX_PROCESSES. Lower the one, or raise or unset the other."
            )
        config = msgspec.structs.replace(config, max_processes=config.max_turns)
    if not _is_http_url(config.model_url):
        raise ConfigError("OPENAI_BASE_URL must be an http or https URL, such as https://host/v1.")
    if config.peer_url and not _is_http_url(config.peer_url):
        raise ConfigError("ABX_AGENTS_PEER_URL must look like http://10.0.0.5:8000.")
    if config.database_url:
        check_database_url(config.database_url, "ABX_AGENTS_DATABASE_URL")
        if Feature.DURABLE_VAULTS not in config.features:
            raise ConfigError(
                "With -durable_vaults in ABX_AGENTS_FEATURES a vault is in one server's memory, "
                "where the others on ABX_AGENTS_DATABASE_URL could not use it. Remove one of them."
            )
    return config


def _is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return bool(url.scheme in ("http", "https") and url.hostname and url.port != 0)
    except ValueError:
        return False


def _features(text: str) -> frozenset[Feature]:
    """Those that are on by default or named, less those that are named with a minus."""
    _refuse_quotes("ABX_AGENTS_FEATURES", text)
    on, off = {Feature.DURABLE_VAULTS}, set[Feature]()
    for entry in filter(None, map(str.strip, text.lower().split(","))):
        try:
            named = _ALL if entry == "all" else {Feature(entry.removeprefix("-"))}
        except ValueError:
            raise ConfigError(
                f"ABX_AGENTS_FEATURES must be a list with commas, and {entry!r} is no feature. "
                f"There are: all, {', '.join(Feature)}."
            ) from None
        (off if entry.startswith("-") else on).update(named)
    return frozenset(on - off)


def check_database_url(text: str, name: str) -> None:
    """The message leaves the URL out, since it may hold a password."""
    try:
        valid = URL(text).scheme in ("postgresql", "postgres")
    except ValueError:
        valid = False
    if not valid:
        raise ConfigError(
            f"{name} must look like postgresql://user:password@host:5432/database, "
            "with any special characters in the password percent-encoded."
        )


def _hosted_workspace_is_free(state_dir: Path) -> bool:
    """In a development container it may hold the server itself, which no agent may change."""
    ours = (state_dir, _path(sys.prefix), _path(__file__), _path("~"))
    return (
        HOSTED_WORKSPACE.is_dir()
        and os.access(HOSTED_WORKSPACE, os.W_OK)
        and not any(path.is_relative_to(HOSTED_WORKSPACE.resolve()) for path in ours)
    )


def _http_config(given: dict[str, str], config: Config) -> HttpConfig:
    needed = config.max_file_bytes * 4 // 3 + MIB
    default = max(needed, HttpConfig().max_request_bytes)
    http = _filled(HttpConfig, given, max_request_bytes=default)
    if http.token and not fits_a_header(http.token):
        raise ConfigError("ABX_SERVER_TOKEN must be printable ASCII, since it is sent in a header.")
    if http.max_request_bytes < needed:
        raise ConfigError(
            f"ABX_SERVER_MAX_REQUEST_BYTES must be at least {needed}, to admit a file of "
            "ABX_AGENTS_MAX_FILE_BYTES in base64. Raise the one or lower the other."
        )
    return http


def _default_adapter(file: str | None) -> str | None:
    if file is None:
        return None
    try:
        document = json_text.parse(_read(_path(file), "ABX_AGENTS_CONFIG"))
    except json_text.NotJson as error:
        raise ConfigError(f"ABX_AGENTS_CONFIG: {file} is not JSON ({error}).") from None
    match document:
        case {"default": name} | {"agents": {"default": name}} | {"agents.default": name}:
            if isinstance(name, str | None):
                return name
        case dict():
            return None
    raise ConfigError(f'ABX_AGENTS_CONFIG: {file} must name an adapter: {{"default": "codex"}}.')


def _read(file: Path, what: str) -> str:
    try:
        return file.read_text("utf-8-sig")
    except OSError as error:
        raise ConfigError(f"{what} {file} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{what} {file} must be saved as UTF-8.") from None


def _filled(struct: type[S], given: Mapping[str, str], **defaults: object) -> S:
    values = defaults
    names = variables(struct)
    for field in msgspec.structs.fields(struct):
        name = next((name for name in names.get(field.name, ()) if name in given), None)
        if name is None:
            continue
        kind = types.type_info(field.type)
        _refuse_quotes(name, given[name])
        try:
            values[field.name] = msgspec.convert(
                _parsed(given[name], kind), field.type, strict=False, dec_hook=lambda _, v: _path(v)
            )
        except msgspec.ValidationError:
            raise ConfigError(f"{name} must be {_expected(kind)}, not {given[name]!r}.") from None
    return struct(**values)


def _refuse_quotes(name: str, text: str) -> None:
    if len(text) > 1 and text[0] == text[-1] in "'\"":
        raise ConfigError(
            f"The value of {name} is in quotes, which are taken as part of it, as they are "
            "from Docker's env files. Remove the quotes."
        )


def _parsed(text: str, kind: types.Type) -> Any:
    match kind:
        case types.BoolType():
            return _SWITCH_WORDS.get(text.lower(), text)
        case types.LiteralType() | types.EnumType():
            return "warning" if text.lower() == "warn" else text.lower()
        case types.FloatType() if "inf" in text.lower():
            return None  # refused: no timer can be set that far ahead
        case types.UnionType((types.TimeDeltaType(), _)):
            return parse_age(text) or []  # which is refused
        case types.CollectionType():
            parts = (part.strip() for part in text.split(","))
            return [_parsed(part, kind.item_type) for part in parts if part]
    return text


def _expected(kind: types.Type) -> str:
    match kind:
        case types.BoolType():
            return "1 or 0"
        case types.IntType() | types.FloatType():
            noun = "a whole number" if isinstance(kind, types.IntType) else "a number"
            bounds = {"above": kind.gt, "of at least": kind.ge, "up to": kind.le}
            return noun + "".join(f" {word} {n}" for word, n in bounds.items() if n is not None)
        case types.TimeDeltaType():
            return AGE
        case types.LiteralType():
            return "one of " + ", ".join(map(str, kind.values))
        case types.EnumType():
            return "one of " + ", ".join(member.value for member in kind.cls)
        case types.CollectionType():
            return f"a list with commas, each entry {_expected(kind.item_type)}"
        case types.UnionType():
            return _expected(kind.types[0])
    return "text"


def _path(text: str | Path) -> Path:
    try:
        return Path(text).expanduser().resolve()
    except RuntimeError as error:
        raise ConfigError(f"The path {text} cannot be resolved: {error}") from None
