"""Counts the model calls of a session that has a budget, and refuses them once it is spent.

Every call with the session's token comes here: the CLI's, a sub-agent's, and any that a command
of the agent's makes.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any, Protocol

import msgspec
from aiohttp import web
from msgspec import Struct

from agent_sandbox.runtime.domain.budgets import Spend
from agent_sandbox.runtime.domain.content import Usage
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.gateway import failures, tally
from agent_sandbox.runtime.gateway.grants import Grant
from agent_sandbox.runtime.gateway.models import Models
from agent_sandbox.runtime.gateway.prices import Destination, Price, Prices
from agent_sandbox.runtime.gateway.protocols import CHAT, SEARCH, without_half_pairs
from agent_sandbox.runtime.gateway.tally import Tally

RESERVED_OUTPUT_TOKENS = 32_000
"""What a call is taken to cost beside its input, for as long as it is under way."""

_PAID_TOOLS = ("web_search", "file_search", "code_interpreter", "image_generation")


class Accounts(Protocol):
    """Where spend is kept."""

    async def spend(self, session_id: str) -> Spend | None:
        """None for a session that has never had a budget."""

    async def charge(self, session_id: str, cost: int) -> None: ...


class _Tool(Struct):
    type: str = ""


class _Asked(Struct):
    """The fields of a call that decide its cost."""

    model: str
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None
    service_tier: str | None = None
    background: bool | None = None
    tools: list[_Tool] | None = None
    web_search_options: Any = None

    @property
    def has_other_costs(self) -> bool:
        paid = any(tool.type.startswith(_PAID_TOOLS) for tool in self.tools or ())
        return paid or bool(self.background) or self.web_search_options is not None


class Meter:
    accounts: Accounts  # set by the floor that keeps sessions, before any CLI starts

    def __init__(self, models: Models) -> None:
        self._models = models
        self._prices = Prices()
        self._begun_late: dict[str, object] = {}  # each with a token that is new at every `begin`
        self._reserved: dict[str, dict[asyncio.Future[None], int]] = {}  # by session, then call

    def begin(self, session_id: str) -> None:
        """For a session that gets its first budget when its CLI may be running already."""
        self._begun_late[session_id] = object()

    def forget(self, session_id: str) -> None:
        self._begun_late.pop(session_id, None)

    async def revise(self, session_ids: Awaitable[set[str]]) -> None:
        """Keep `begin` for these sessions alone, and for those that get it in the meantime."""
        before = dict(self._begun_late)
        kept = dict.fromkeys(await session_ids, object())
        since = {id: new for id, new in self._begun_late.items() if new is not before.get(id)}
        self._begun_late = kept | since

    async def price(self, model: str | None, own: str | None = None) -> Price:
        """Of a call for `model` by a CLI on the route `own`. Raises `TurnFailed`."""
        destination = self._models.destination(model, own)
        if destination is None:
            raise _unmetered("The CLI's default model is not known beforehand. Name a model.")
        return await self._price_at(destination)

    async def _price_at(self, destination: Destination) -> Price:
        if price := await self._prices.of(destination):
            return price
        raise _unmetered(
            "No price is known for the model. The operator can give one on a route in "
            "ABX_AGENTS_BRIDGE."
        )

    async def call(
        self, request: web.BaseRequest, grant: Grant, protocol: str
    ) -> web.StreamResponse:
        """`Models.call`, at the cost of the grant's payer."""
        id, metered = grant.payer or ("", False)
        spend = await self.accounts.spend(id) if metered or id in self._begun_late else None
        if spend is None:
            return await self._models.call(request, grant, protocol)
        try:
            asked, body = _read(await request.read(), protocol)
            price = await self.price(asked.model, grant.route)
        except TurnFailed:
            if spend.limit is not None:
                raise
            return await self._models.call(request, grant, protocol)

        asked_tier = grant.needs.model_options.get("service_tier", asked.service_tier)

        async def charge(usage: Usage, tier: str | None) -> None:
            await self.accounts.charge(id, price(usage, tier or asked_tier))

        async def reprice(destination: Destination) -> None:
            nonlocal price
            if spend.limit is not None or await self._prices.of(destination):
                price = await self._price_at(destination)

        counted = Tally(body, charge, reprice)
        likely = Usage(input_tokens=counted.input_estimate, output_tokens=RESERVED_OUTPUT_TOKENS)
        async with self._reserving(id, price(likely, asked_tier)):
            token, refused = tally.current.set(counted), False
            try:
                return await self._models.call(request, grant, protocol)
            except TurnFailed:
                refused = not counted.answered  # which no endpoint bills
                raise
            finally:
                tally.current.reset(token)
                if not refused:
                    await counted.settle()

    @asynccontextmanager
    async def _reserving(self, session_id: str, amount: int) -> AsyncIterator[None]:
        """A call waits while those under way could use up the budget, so none overtakes it."""
        while True:
            # One that ends during the read may be in neither the spend nor the later list.
            earlier = dict(self._reserved.get(session_id, {}))
            spend = await self.accounts.spend(session_id) or Spend(None)
            if spend.is_reached():
                message = f"The session has reached its spending limit of {spend.limit} cents."
                raise TurnFailed("session_budget_exceeded", message)
            under_way = earlier | self._reserved.get(session_id, {})
            if not spend.is_reached(pending=sum(under_way.values())):
                break
            await asyncio.wait(under_way, return_when=asyncio.FIRST_COMPLETED)
        ended = asyncio.Future[None]()
        calls = self._reserved.setdefault(session_id, {})
        calls[ended] = amount
        try:
            yield
        finally:
            ended.set_result(None)
            del calls[ended]
            if not calls:
                del self._reserved[session_id]


def _read(body: bytes, protocol: str) -> tuple[_Asked, bytes]:
    """The body is written anew, so that the endpoint reads the same fields as the meter."""
    if protocol == SEARCH:
        raise _unmetered("A web search has a price that tokens do not show.")
    body = without_half_pairs(body)
    with failures.reading_a_call():
        fields: dict[str, Any] = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
        asked = msgspec.json.decode(body, type=_Asked)
    if asked.has_other_costs:
        raise _unmetered("A background call or a hosted tool has a cost that tokens do not show.")
    if protocol == CHAT and asked.stream:
        fields["stream_options"] = (asked.stream_options or {}) | {"include_usage": True}
    return asked, msgspec.json.encode(fields)


def _unmetered(reason: str) -> TurnFailed:
    return TurnFailed("invalid_request", f"A budget cannot be kept. {reason}")
