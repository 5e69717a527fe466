"""Vaults, their credentials, and which credential goes to which MCP server."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, Literal

from agent_sandbox.runtime.domain.agents import McpTool
from agent_sandbox.runtime.domain.config import Config, Feature
from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.record import Record, Sealed
from agent_sandbox.runtime.net.addresses import check_url, origin
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.store.table import Table


@dataclass(frozen=True, slots=True, kw_only=True)
class McpUpstream:
    """How the gateway calls one MCP server."""

    url: str
    headers: Mapping[str, str] = field(repr=False)
    allowed_tools: Sequence[str] | None = None
    public_only: bool = False  # it carries a vault's credential, so its address is checked


class Vault(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "vaults"
    PREFIX: ClassVar = "vault_"
    NOUN: ClassVar = "vault"

    name: str | None
    metadata: dict[str, str]


class Credential(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "credentials"
    PREFIX: ClassVar = "cred_"
    NOUN: ClassVar = "credential"

    vault_id: str
    name: str
    metadata: dict[str, str]
    kind: Literal["static_bearer", "mcp_oauth"]
    url: str
    token: Sealed
    expires_at: str | None  # RFC 3339, as the caller wrote it
    updated_at: float

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and parse_expiry(self.expires_at) <= time.time()


def parse_expiry(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise Invalid(
            "agents.invalid_timestamp",
            "expires_at must be an RFC 3339 time with an offset, such as 2030-01-01T00:00:00Z.",
            "auth.expires_at",
        )
    return moment.timestamp()


class Vaults:
    def __init__(self, config: Config, database: Database, sealer: Sealer) -> None:
        self._config = config
        self._sealer = sealer
        self.durable = Feature.DURABLE_VAULTS in config.features
        store = database if self.durable else Database(None)
        self.records = Table(store, Vault)
        self.credentials = Table(store, Credential)

    def add(self, vault: Vault) -> Vault:
        if self.records.count(owner=vault.owner) >= self._config.max_vaults:
            raise Invalid.limit("vaults", self._config.max_vaults, "ABX_AGENTS_MAX_VAULTS")
        return self.records.put(vault)

    def add_credential(self, credential: Credential, allowed_hosts: Sequence[str]) -> Credential:
        host = check_url(self._config, credential.url, "auth.mcp_server_url").host
        if any(allowed.lower() != host for allowed in allowed_hosts):
            raise Invalid(
                "agents.credential_host_refused",
                "A credential is sent only to the host of its own mcp_server_url.",
                "auth.networking.allowed_hosts",
            )
        most = self._config.max_credentials
        if self.credentials.count(vault_id=credential.vault_id) >= most:
            raise Invalid.limit("credentials in a vault", most, "ABX_AGENTS_MAX_CREDENTIALS")
        return self.credentials.put(credential)

    def require(self, owner: str, vault_ids: Sequence[str], param: str) -> None:
        for vault_id in vault_ids:
            self.records.get(owner, vault_id, param)

    def bind(
        self,
        owner: str,
        vault_ids: Sequence[str],
        tools: Sequence[McpTool],
        bound: Mapping[str, str] | None = None,
    ) -> dict[str, str]:
        """Each tool's credential id, by label. A session keeps these to notice a deletion."""
        chosen = self._choose(owner, vault_ids, tools, bound or {})
        return {label: credential.id for label, credential in chosen.items()}

    def upstreams(
        self,
        owner: str,
        vault_ids: Sequence[str],
        tools: Sequence[McpTool],
        bindings: Mapping[str, str],
    ) -> dict[str, McpUpstream]:
        """How the gateway is to call each tool's server, with the secrets as they are now."""
        chosen = self._choose(owner, vault_ids, tools, bindings)
        return {tool.label: self._upstream(tool, chosen.get(tool.label)) for tool in tools}

    def _upstream(self, tool: McpTool, credential: Credential | None) -> McpUpstream:
        headers = {name: self._sealer.unseal(value) for name, value in tool.headers.items()}
        if credential is not None:
            if credential.expired:
                raise Invalid(
                    "agents.credential_expired",
                    f"The credential {credential.id} has expired. Give it a new access_token.",
                    "vault_ids",
                )
            headers["Authorization"] = f"Bearer {self._sealer.unseal(credential.token)}"
        return McpUpstream(
            url=tool.url,
            headers=headers,
            allowed_tools=tool.allowed_tools,
            public_only=credential is not None and not self._config.allow_private_urls,
        )

    def _choose(
        self,
        owner: str,
        vault_ids: Sequence[str],
        tools: Sequence[McpTool],
        bound: Mapping[str, str],
    ) -> dict[str, Credential]:
        attached: dict[str, Credential] = {}
        for vault_id in vault_ids:
            if self.records.find(owner=owner, id=vault_id) is None:
                lost = "" if self.durable else ", or lost in a restart (see durable_vaults)"
                raise _unavailable(f"An attached vault was deleted{lost}.")
            attached |= {entry.id: entry for entry in self.credentials.all(vault_id=vault_id)}
        return {
            tool.label: credential
            for tool in tools
            if (credential := _credential_for(tool, attached, bound.get(tool.label)))
        }


def _credential_for(
    tool: McpTool, attached: Mapping[str, Credential], bound: str | None
) -> Credential | None:
    wanted = tool.credential_id or bound
    if wanted is not None and wanted not in attached:
        raise _unavailable("An MCP tool's credential was deleted, or is in no attached vault.")
    candidates = attached.values() if wanted is None else [attached[wanted]]
    server = origin(tool.url)
    matches = [credential for credential in candidates if origin(credential.url) == server]
    if wanted is not None and not matches:
        raise Invalid(
            "agents.credential_mismatch",
            "The credential is for another scheme, host or port than the MCP tool's server.",
            "credential_id",
        )
    if len(matches) > 1:
        raise _ambiguous("Several credentials match an MCP tool. Name one in its credential_id.")
    if matches and any(name.lower() == "authorization" for name in tool.headers):
        raise _ambiguous(
            "An MCP tool has both an Authorization header and a matching credential. Remove one."
        )
    return matches[0] if matches else None


def _unavailable(message: str) -> Invalid:
    return Invalid("agents.credential_unavailable", message, "vault_ids")


def _ambiguous(message: str) -> Invalid:
    return Invalid("agents.credential_ambiguous", message, "credential_id")
