"""What one sandbox may reach, and which secrets go with its requests."""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from agent_sandbox.runtime.domain.network import NetworkPolicy, SecretVariable
from agent_sandbox.runtime.net.proxy.dialer import Route
from agent_sandbox.runtime.net.proxy.mirrors import Mirrors
from agent_sandbox.runtime.net.proxy.swapping import Swap
from agent_sandbox.runtime.net.proxy.targets import ProxyError, Reason, Target

ReadSecrets = Callable[[], Awaitable[Sequence[SecretVariable]]]
Reporter = Callable[[int, str], Awaitable[None]]  # tells the program at a port why it was refused

_HTTPS_PORTS = (443, 8443)
_LOGGED_REFUSALS = 100  # for each sandbox, so that a loop cannot fill the log

log = logging.getLogger(__name__)


@dataclass(slots=True, kw_only=True)
class Access:
    label: str  # the id of the session or environment, for the log
    policy: NetworkPolicy
    secrets: Sequence[SecretVariable]  # as they were at the start
    read_secrets: ReadSecrets | None
    mirrors: Mirrors
    refusals: Counter[Reason]
    reporters: dict[int, Reporter] = field(default_factory=dict)  # one for each running launch
    _logged: set[str] = field(default_factory=set)

    def check(self, target: Target) -> None:
        if self.policy.admits(target.host):
            return
        if self.policy.access == "disabled":
            why = "the environment's network.access is disabled"
        elif self.policy.blocked_domains:
            why = "it is in the environment's network.blocked_domains"
        else:
            why = f"{target.host} is not in the environment's network.allowed_domains"
        raise ProxyError(403, f"{target} is refused: {why}.", "network_policy")

    def knows(self, host: str) -> bool:
        """Whether a secret or a mirror's login is meant for the host."""
        logins = (target.host for _, target in self.mirrors.logins)
        return host in logins or any(host in secret.hosts for secret in self.secrets)

    def has_secrets(self, route: Route, scheme: str) -> bool:
        login = (scheme, route.target) in self.mirrors.logins
        return login or bool(secrets_for(self.secrets, route, scheme))

    async def swap(self, route: Route, scheme: str, method: bytes) -> Swap | None:
        """Secrets are read for each request, so a rotation or a deletion counts at once."""
        if not self.has_secrets(route, scheme):
            return None
        earlier = secrets = secrets_for(self.secrets, route, scheme)
        if secrets and self.read_secrets:
            secrets = secrets_for(await self.read_secrets(), route, scheme)
        # The operator's login is for installing, not for publishing.
        reading = method in (b"GET", b"HEAD")
        swap = Swap(secrets, self.mirrors.logins.get((scheme, route.target)) if reading else None)
        swap.echoes |= Swap(earlier, None).echoes  # a value that was rotated may still work
        return swap

    def report(self, error: ProxyError) -> None:
        if error.reason:
            self.refusals[error.reason] += 1
            if str(error) not in self._logged and len(self._logged) < _LOGGED_REFUSALS:
                self._logged.add(str(error))
                log.warning("The proxy refused a request of %s. %s", self.label, error)


def secrets_for(
    secrets: Sequence[SecretVariable], route: Route, scheme: str
) -> list[SecretVariable]:
    """On the internet a secret travels only by HTTPS, and only to the ports that the SDK names."""
    safe = route.listed or (scheme == "https" and route.target.port in _HTTPS_PORTS)
    return [secret for secret in secrets if safe and route.target.host in secret.hosts]
