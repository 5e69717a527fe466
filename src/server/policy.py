"""The access policy: who there is, and what holds for each endpoint."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from agent_sandbox.runtime.domain.config import Count
from agent_sandbox.runtime.domain.errors import ConfigError

Group = Literal["agents"]
GROUPS: tuple[Group, ...] = get_args(Group)
Audit = Literal["off", "deny", "all"]
Scope = Annotated[str, Meta(pattern=r"^(\*|[a-z][a-z0-9_.-]*:(\*|[a-z][a-z0-9_.-]*))\Z")]

# Probes and clients find their way by these, so `"*": {"enabled": false}` must not hide them.
_BEYOND_GLOBS = ("health", "health_live", "capabilities")


class _Closed(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class _Token(_Closed, frozen=True):
    id: Annotated[str, Meta(pattern=r"^[\w.@-]{1,128}\Z")]
    token_env: Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*\Z")] | None = None
    token_sha256: Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{64}\Z")] | None = None
    scopes: tuple[Scope, ...] = ("agents:use",)


class _Auth(_Closed, frozen=True):
    tokens: tuple[_Token, ...] = ()


class _Limits(_Closed, frozen=True):
    max_request_bytes: Count | None = None
    rate_per_minute: Count | None = None
    max_concurrency: Count | None = None


class _Entry(_Closed, frozen=True):
    enabled: bool | None = None
    scopes: tuple[Scope, ...] | None = None
    audit: Audit | None = None
    limits: _Limits = _Limits()


class _File(_Closed, frozen=True):
    version: Literal[1] = 1
    groups: dict[Group, bool] | list[Group] = {}
    auth: _Auth = _Auth()
    endpoints: dict[str, Any] = {}


@dataclass(frozen=True, slots=True)
class Identity:
    id: str
    scopes: tuple[str, ...]

    def holds(self, scope: str) -> bool:
        namespace = scope.partition(":")[0]
        return "*" in self.scopes or scope in self.scopes or f"{namespace}:*" in self.scopes


LOCAL_OWNER = Identity("local", ("*",))


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    """What holds for one endpoint."""

    scopes: tuple[str, ...]
    max_request_bytes: int
    enabled: bool = True
    audit: Audit = "deny"
    rate_per_minute: int | None = None
    max_concurrency: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    source: str
    open_groups: frozenset[str]
    identities: Mapping[bytes, Identity]  # by the digest of the token; empty if none is needed
    names_owners: bool
    secrets: tuple[str, ...]
    entries: Mapping[str, _Entry]

    def rule(self, endpoint: str, group: str, default: Rule) -> Rule:
        """Each key comes from the most specific entry that sets it."""
        keys = [key for key in self.entries if _covers(key, endpoint, group)]
        values: dict[str, Any] = {}
        for key in sorted(keys, key=lambda key: _specificity(key, endpoint)):
            entry = msgspec.structs.asdict(self.entries[key])
            entry |= msgspec.structs.asdict(entry.pop("limits"))
            values |= {name: value for name, value in entry.items() if value is not None}
        return replace(default, **values)

    def check_endpoints(self, groups: Mapping[str, str]) -> None:
        """`groups` has every endpoint's group. An entry that covers none is a mistake."""
        for key in self.entries:
            if not any(_covers(key, endpoint, group) for endpoint, group in groups.items()):
                raise ConfigError(
                    f"{self.source}: `endpoints.{key}` matches no endpoint. "
                    "The ids are the spec's operation ids, such as agents_sessions_create."
                )


def digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def fits_a_header(token: str) -> bool:
    return token.isascii() and token.isprintable()


def parse_policy(
    text: str | None,
    source: str,
    environ: Mapping[str, str],
    enabled_groups: Collection[str],
    server_token: str | None,
) -> Policy:
    try:
        # Not msgspec, which cannot report a repeated key.
        document = json.loads(text, object_pairs_hook=_unrepeated) if text is not None else {}
        file = msgspec.convert(document, _File)
        entries = {key: _entry(key, entry) for key, entry in file.endpoints.items()}
        identities = {digest(server_token): LOCAL_OWNER} if server_token else {}
        for token in file.auth.tokens:
            key = _digest_of(token, environ)
            if key in identities:
                raise ValueError(f"`{token.id}` has the same token as `{identities[key].id}`")
            identities[key] = Identity(token.id, token.scopes)
    except json.JSONDecodeError as error:
        raise ConfigError(f"{source} is not JSON: {error}.") from None
    except (msgspec.ValidationError, ValueError) as error:
        raise ConfigError(f"{source}: {error}.") from None

    if isinstance(file.groups, list):
        groups = frozenset(file.groups)
    else:
        groups = frozenset(g for g in GROUPS if file.groups.get(g, g in enabled_groups))
    secrets = [environ[token.token_env] for token in file.auth.tokens if token.token_env]
    return Policy(
        source=source,
        open_groups=groups | {"system"},
        identities=identities,
        names_owners=bool(file.auth.tokens),
        secrets=tuple(filter(None, [server_token, *secrets])),
        entries=entries,
    )


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would let the later of two equal keys silently undo the earlier."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key `{key}` is there twice")
        members[key] = value
    return members


def _entry(key: str, entry: object) -> _Entry:
    try:
        return msgspec.convert(entry, _Entry)
    except msgspec.ValidationError as error:
        raise ValueError(f"in `endpoints.{key}`: {error}") from None


def _digest_of(token: _Token, environ: Mapping[str, str]) -> bytes:
    if token.token_sha256 and not token.token_env:
        return bytes.fromhex(token.token_sha256)
    if not token.token_env or token.token_sha256:
        raise ValueError(f"the token `{token.id}` needs either `token_env` or `token_sha256`")
    if token.token_env not in environ:
        raise ValueError(f"the token `{token.id}` is read from {token.token_env}, which is not set")
    if not fits_a_header(environ[token.token_env]):
        raise ValueError(f"{token.token_env} must be printable ASCII, since it is sent in a header")
    return digest(environ[token.token_env])


def _covers(key: str, endpoint: str, group: str) -> bool:
    if endpoint in _BEYOND_GLOBS:
        return key == endpoint
    return key == f"group:{group}" or fnmatchcase(endpoint, key)


def _specificity(key: str, endpoint: str) -> tuple[bool, float]:
    """`*`, then a group, then globs by how much they spell out, then the id itself."""
    return key == endpoint, 0.5 if key.startswith("group:") else len(key.replace("*", ""))
