"""The policy at work: who is calling, and whether they may."""

import ipaddress
import logging
import math
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from urllib.parse import urlsplit

from agent_sandbox.handlers.call import Json
from agent_sandbox.runtime.store.admissions import Admissions
from agent_sandbox.server.document import group_of
from agent_sandbox.server.errors import HttpError
from agent_sandbox.server.policy import LOCAL_OWNER, Identity, Rule, digest
from agent_sandbox.server.settings import Settings

audit_log = logging.getLogger("agent_sandbox.audit")

NOBODY = Identity("-", ())
# A proxy that rewrites `Host` makes every caller look local.
_PROXY_HEADERS = {"forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"}


def is_loopback(host: str) -> bool:
    try:
        return host in ("localhost", "127.0.0.1") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def refuse_web_pages(headers: Mapping[str, str]) -> None:
    """With no token, any page in the operator's browser could run commands: directly, which
    `Origin` gives away, or through a name of its own that resolves to loopback, as `Host` does."""
    advice = "Set ABX_SERVER_TOKEN to serve other callers."
    host = headers.get("host", "localhost").lower()
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(name):
        message = f"With no token, this server answers only at a loopback Host. {advice}"
        raise HttpError(403, "forbidden_host", message)
    if "origin" in headers and headers["origin"].lower() != f"http://{host}":
        message = f"With no token, this server refuses requests from another Origin. {advice}"
        raise HttpError(403, "forbidden_origin", message)
    if not _PROXY_HEADERS.isdisjoint(headers):
        message = f"With no token, this server refuses requests through a proxy. {advice}"
        raise HttpError(403, "forbidden_host", message)


class Gate:
    """The checks of one endpoint, in their order: token, switch, scope, limits."""

    def __init__(self, operation: Json, document: Json, settings: Settings) -> None:
        self.endpoint: str = operation["operationId"]
        self._policy = settings.policy
        self._group = group_of(operation)
        security = (document | operation)["security"]
        schemes = document["components"]["securitySchemes"]
        self._is_public = not security
        self._takes_bearer = any(schemes[s]["type"] == "http" for way in security for s in way)
        self.takes_ticket = any("executorTicket" in way for way in security)
        scope = None if self._is_public else operation.get("x-scope", "agents:use")
        default = Rule(
            scopes=(scope,) if scope else (), max_request_bytes=settings.http.max_request_bytes
        )
        self.rule = self._policy.rule(self.endpoint, self._group, default)

    def identify(self, headers: Mapping[str, str]) -> Identity:
        """Tokens are looked up by digest, so the time taken says nothing about a token."""
        if not self._policy.identities:
            return LOCAL_OWNER
        if self._is_public and not self.rule.scopes:
            return NOBODY
        tokens = [headers.get("x-access-token", "")]
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        if self._takes_bearer and scheme.lower() == "bearer":
            tokens.append(bearer)
        for token in map(str.strip, tokens):
            if token and (identity := self._policy.identities.get(digest(token))):
                return identity
        ways = "`Authorization: Bearer` or " if self._takes_bearer else ""
        message = f"Send a valid token in {ways}`X-Access-Token`."
        raise HttpError(401, "unauthorized", message, headers={"www-authenticate": "Bearer"})

    def identify_executor(self, owner: str | None) -> Identity:
        """Its scopes were checked when it registered. After a 401, Codex registers again."""
        if owner is None:
            raise HttpError(401, "unauthorized", "The ticket is not known. Register again.")
        return Identity(owner, ("*",))

    def obstacle(self, identity: Identity) -> HttpError | None:
        """What keeps this caller out, however seldom they call."""
        if self._group not in self._policy.open_groups:
            return HttpError(
                404,
                "endpoint_disabled",
                f"This route is disabled, because the group `{self._group}` is off. "
                f"Start the server with ABX_SERVER_ENABLED_GROUPS={self._group}, "
                "or open the group in its policy.",
            )
        if not self.rule.enabled:
            message = f"This route is disabled: the server's policy closes `{self.endpoint}`."
            return HttpError(404, "endpoint_disabled", message)
        for scope in self.rule.scopes:
            if not identity.holds(scope):
                return HttpError(403, "missing_scope", f"This token lacks the scope `{scope}`.")
        return None

    async def admit(self, identity: Identity, admissions: Admissions) -> None:
        if obstacle := self.obstacle(identity):
            raise obstacle
        limit = self.rule.rate_per_minute
        if limit and (wait := await admissions.count(f"{self.endpoint} {identity.id}", limit)):
            message = f"The limit for `{self.endpoint}` is {limit} requests a minute."
            headers = {"retry-after": str(math.ceil(wait))}
            raise HttpError(429, "rate_limited", message, headers=headers)

    async def slot(
        self, identity: Identity, admissions: Admissions
    ) -> AbstractContextManager[object]:
        """The place is taken already, so enter what this gives at once."""
        if (limit := self.rule.max_concurrency) is None:
            return nullcontext()
        if (leave := await admissions.enter(f"{self.endpoint} {identity.id}", limit)) is None:
            message = f"The limit for `{self.endpoint}` is {limit} requests at once."
            raise HttpError(429, "concurrency_limited", message)
        (stack := ExitStack()).callback(leave)
        return stack

    def audit(self, identity: Identity, status: int, code: str | None) -> None:
        denied = code in _DENIALS
        if self.rule.audit == "all" or (denied and self.rule.audit == "deny"):
            fields = {"identity": identity.id, "endpoint": self.endpoint, "status": status}
            audit_log.info(
                "denied" if denied else "allowed", extra={"fields": fields | {"code": code}}
            )


_DENIALS = {
    "forbidden_host",
    "forbidden_origin",
    "unauthorized",
    "endpoint_disabled",
    "missing_scope",
    "rate_limited",
    "concurrency_limited",
    "payload_too_large",
}
