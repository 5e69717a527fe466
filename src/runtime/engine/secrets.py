"""The secrets that a session uses: where they go, and keeping them out of what it shows."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from agent_sandbox.runtime.domain.content import Content, File, FunctionResult, Message, Part, Text
from agent_sandbox.runtime.domain.errors import Refusal
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.secrets.detection import secrets_among
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.secrets.vaults import McpUpstream, Vaults
from agent_sandbox.runtime.workspaces.environments import Environments

C = TypeVar("C", bound=Content)


class Secrets:
    def __init__(self, common: Iterable[str], vaults: Vaults, environments: Environments) -> None:
        self._common = list(common)
        self._vaults = vaults
        self._environments = environments

    def upstreams(self, session: Session) -> dict[str, McpUpstream]:
        """The session's MCP servers, with today's credentials. Refuses if one is gone."""
        return self._vaults.upstreams(
            session.owner, session.vault_ids, session.agent.mcp_tools, session.credentials
        )

    def redactor(self, session: Session) -> Redactor:
        """For results, which masked settings would make wrong."""
        return self._for_results(self._named(session))

    def redactors(self, session: Session, token: str) -> tuple[Redactor, Redactor]:
        """That, and one for logs. It masks settings too, since a secret may look like one."""
        named = list(self._named(session))
        values = (value for each in named for value in each.values())
        return self._for_results(named, token), Redactor([*self._common, token, *values])

    def _for_results(self, named: Iterable[Mapping[str, str]], *more: str) -> Redactor:
        secrets = (secret for each in named for secret in secrets_among(each))
        return Redactor([*self._common, *more, *secrets])

    def _named(self, session: Session) -> Iterator[Mapping[str, str]]:
        environment = self._environments.get(session.owner, session.environment_id)
        yield self._environments.variables(environment)
        # Without its credentials the session runs nothing, and its turn says so.
        with suppress(Refusal):
            yield from (upstream.headers for upstream in self.upstreams(session).values())


def redacted(content: C, redactor: Redactor) -> C:
    """The content as it may be stored and shown."""
    changes: dict[str, object] = {}
    for name in content.__struct_fields__:
        value = getattr(content, name)
        if isinstance(content, Message | FunctionResult) and isinstance(value, tuple):
            changes[name] = tuple(_redacted_part(part, redactor) for part in value)
        elif isinstance(value, str | dict | list) and name not in {"role", "phase", "action"}:
            changes[name] = redactor.deep(value)
    return replace(content, **changes)


def _redacted_part(part: Part, redactor: Redactor) -> Part:
    match part:
        case Text(text):
            return Text(redactor.redact(text))
        case File(name):
            return File(redactor.redact(name), b"")
        case _:
            return part
