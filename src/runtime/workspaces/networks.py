"""The network that an environment's programs get: its policy, and its vaults' variables."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import Invalid, TurnFailed
from agent_sandbox.runtime.domain.network import UNRESTRICTED, NetworkPolicy, SecretVariable
from agent_sandbox.runtime.isolation.launcher import Launcher
from agent_sandbox.runtime.net.proxy.proxy import Network, Proxy
from agent_sandbox.runtime.net.proxy.targets import Target
from agent_sandbox.runtime.secrets.vaults import Vaults
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.workspaces.records import Environment

# Node's fetch obeys the proxy variables only if asked, and Node 22 then warns at every start.
_NODE = {"NODE_USE_ENV_PROXY": "1", "NODE_NO_WARNINGS": "1"}
_NO_PROXY = (
    "this server's agents do not go through its proxy. That takes ABX_AGENTS_NETWORK=proxy, and "
    "an ABX_AGENTS_ISOLATION of bubblewrap or landlock."
)


class Networks:
    def __init__(
        self, config: Config, store: Store, launcher: Launcher, proxy: Proxy, vaults: Vaults
    ) -> None:
        self._config = config
        self._store = store
        self._launcher = launcher
        self._proxy = proxy
        self._vaults = vaults

    def check_policy(self, policy: NetworkPolicy) -> None:
        """Raises `Invalid` if this server would not keep to it."""
        if policy == UNRESTRICTED:
            return
        if not self._launcher.proxied:
            raise _unenforceable(
                f"`network` cannot be narrowed: {_NO_PROXY}", "environment.network"
            )
        if self._config.cli_login:
            raise _unenforceable(
                "`network` cannot be narrowed: under ABX_AGENTS_CLI_LOGIN the CLI itself needs it.",
                "environment.network",
            )

    def check_variables_work(self, param: str) -> None:
        if not self._launcher.proxied:
            raise _unenforceable(f"A variable credential cannot be used: {_NO_PROXY}", param)

    def secrets(
        self, tx: Transaction, environment: Environment, vault_ids: Sequence[str]
    ) -> list[SecretVariable]:
        """The vaults' variables. Raises `Invalid` if one cannot be used in this environment."""
        names = set(environment.env)
        for secret in (secrets := self._read(tx, environment, vault_ids)):
            self.check_variables_work("vault_ids")
            if environment.executor:
                message = "A variable credential cannot be used: an executor is outside the proxy."
                raise _unenforceable(message, "vault_ids")
            if secret.name in names:
                message = f"Several credentials or variables are named {secret.name}. Remove one."
                raise Invalid("agents.credential_ambiguous", message, "vault_ids")
            if not secret.hosts:
                raise Invalid(
                    "agents.credential_needs_domains",
                    f"The credential for {secret.name} is unrestricted, so the environment's "
                    "network must be restricted to allowed_domains.",
                    "vault_ids",
                )
            names.add(secret.name)
        return secrets

    @asynccontextmanager
    async def open(
        self,
        label: str,
        environment: Environment,
        vault_ids: Sequence[str] = (),
        *,
        setting_up: bool = False,
        also_open: Sequence[Target] = (),
    ) -> AsyncIterator[Network]:
        """For `Launch.network`. The policy applies only after set-up. Raises `TurnFailed`."""
        try:
            self.check_policy(environment.network)
            secrets = await self.current(environment, vault_ids)
        except Invalid as error:
            raise TurnFailed("invalid_request", error.message) from error

        async def read() -> list[SecretVariable]:
            return await self._store.read(lambda tx: self._read(tx, environment, vault_ids))

        policy = UNRESTRICTED if setting_up else environment.network
        async with self._proxy.network(
            label, policy, secrets, read, also_open=also_open
        ) as network:
            yield network

    def command_variables(self, network: Network, env: Mapping[str, str]) -> dict[str, str]:
        """`env`, with what commands get from their network and a CLI itself does not."""
        return {**(_NODE if self._launcher.proxied else {}), **env, **network.placeholders}

    async def current(
        self, environment: Environment, vault_ids: Sequence[str]
    ) -> list[SecretVariable]:
        """`secrets`, with no read of the store if there is no vault."""
        if not vault_ids:
            return []
        return await self._store.read(lambda tx: self.secrets(tx, environment, vault_ids))

    def _read(
        self, tx: Transaction, environment: Environment, vault_ids: Sequence[str]
    ) -> list[SecretVariable]:
        return self._vaults.variables(tx, environment.owner, vault_ids, environment.network)


def _unenforceable(message: str, param: str) -> Invalid:
    return Invalid("agents.network_unenforceable", message, param)
