"""The secrets that a session uses: where they go, and keeping them out of what it shows."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from agent_sandbox.runtime.domain.content import (
    Answer,
    Command,
    Content,
    File,
    FunctionResult,
    McpCall,
    Message,
    NativeCall,
    Part,
    Reasoning,
    SubagentCall,
    Text,
    WebSearch,
)
from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.record import Sealed
from agent_sandbox.runtime.domain.records import Item, Session
from agent_sandbox.runtime.secrets.detection import secrets_among
from agent_sandbox.runtime.secrets.redaction import Guesses, Redactor, restored
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.secrets.vaults import McpUpstream, Vaults
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.workspaces.environments import Environments

C = TypeVar("C", bound=Content)

# Only in these fields are tokens guessed by their shape. Programs act on the rest.
_FOR_PEOPLE: dict[type, tuple[str, ...]] = {
    Message: ("parts",),
    Answer: ("text",),
    Reasoning: ("text",),
    Command: ("command", "text"),
    McpCall: ("output", "error"),
    NativeCall: ("output",),
    WebSearch: ("query",),
    SubagentCall: ("prompt",),
}


class TurnSecrets(NamedTuple):
    upstreams: dict[str, McpUpstream]
    for_results: Redactor  # leaves settings alone, since masked ones would make results wrong
    for_logs: Redactor  # masks settings too, since a secret may look like one


class Secrets:
    def __init__(
        self, common: Iterable[str], vaults: Vaults, environments: Environments, sealer: Sealer
    ) -> None:
        self._sealer = sealer
        self._common = Redactor(common)
        self._vaults = vaults
        self._environments = environments

    def upstreams(self, tx: Transaction, session: Session) -> dict[str, McpUpstream]:
        """The session's MCP servers, with today's credentials. Refuses if one is gone."""
        return self._vaults.upstreams(tx, session)

    def redactor(self, tx: Transaction, session: Session) -> Redactor:
        """For results."""
        upstreams = {}
        with suppress(Invalid):  # without its credentials it runs nothing, and its turn says so
            upstreams = self.upstreams(tx, session)
        return self._for_results(self._named(tx, session, upstreams))

    def for_turn(self, session: Session, token: str, tx: Transaction) -> TurnSecrets:
        upstreams = self.upstreams(tx, session)
        named = self._named(tx, session, upstreams)
        values = (value for each in named for value in each.values())
        for_logs = self._common.including([token, *values])
        return TurnSecrets(upstreams, self._for_results(named, token), for_logs)

    def seal(self, guesses: dict[str, Guesses]) -> Sealed | None:
        """For `as_written`."""
        return self._sealer.seal(msgspec.json.encode(guesses).decode()) if guesses else None

    def _for_results(self, named: Iterable[Mapping[str, str]], *more: str) -> Redactor:
        secrets = (secret for each in named for secret in secrets_among(each))
        return self._common.including([*more, *secrets])

    def _named(
        self, tx: Transaction, session: Session, upstreams: Mapping[str, McpUpstream]
    ) -> list[Mapping[str, str]]:
        variables = self._environments.variables(self._environments.of(tx, session))
        sealed = (tool.env for tool in session.agent.stdio_tools)
        of_stdio = (
            {name: self._sealer.unseal(value) for name, value in env.items()} for env in sealed
        )
        return [variables, *of_stdio, *(each.named_values for each in upstreams.values())]


def redacted(content: C, redactor: Redactor, guesses: dict[str, Guesses] | None = None) -> C:
    """The content as it may be stored and shown. Adds to `guesses` by field, if they are given."""
    changes: dict[str, object] = {}
    for name in content.__struct_fields__:
        value = getattr(content, name)
        masking = redactor if name in _FOR_PEOPLE.get(type(content), ()) else redactor.exact
        if isinstance(content, Message | FunctionResult) and isinstance(value, tuple):
            changes[name] = tuple(_redacted_part(part, masking) for part in value)
        elif isinstance(value, str) and name not in {"role", "phase", "action"}:
            found: Guesses = []
            changes[name] = masking.redact(value, found)
            if found and guesses is not None:
                guesses[name] = found
        elif isinstance(value, dict | list):
            changes[name] = masking.deep(value)
    return replace(content, **changes)


def as_written(item: Item, sealer: Sealer) -> Content:
    """The item's content for a model that is told it again, without the server's own secrets."""
    if item.guesses is None:
        return item.content
    guesses = msgspec.json.decode(sealer.unseal(item.guesses), type=dict[str, Guesses])
    texts = {name: restored(getattr(item.content, name), each) for name, each in guesses.items()}
    return replace(item.content, **texts)


def _redacted_part(part: Part, redactor: Redactor) -> Part:
    match part:
        case Text(text):
            return Text(redactor.redact(text))
        case File(name):
            return File(redactor.exact.redact(name), b"")
        case _:
            return part
