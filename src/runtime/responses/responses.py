"""What the Responses API can ask of the runtime."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.content import Message, Prompt
from agent_sandbox.runtime.domain.errors import Invalid, NotFound
from agent_sandbox.runtime.domain.records import Item, Receipt
from agent_sandbox.runtime.engine import Cancel, Engine, SessionTransaction, Steer
from agent_sandbox.runtime.responses import deletion, matching, references, tokens
from agent_sandbox.runtime.responses.boundaries import Boundaries
from agent_sandbox.runtime.responses.context import Contexts
from agent_sandbox.runtime.responses.continuation import PREVIOUS, Continuation, kept
from agent_sandbox.runtime.responses.conversations import Conversations
from agent_sandbox.runtime.responses.disconnects import Client, Disconnects
from agent_sandbox.runtime.responses.output import Change, Outputs
from agent_sandbox.runtime.responses.purges import Purges
from agent_sandbox.runtime.responses.records import RESPONSES, InputItem, Offer, Request, Response
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.store.idempotency import keep
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.tables import TURNS
from agent_sandbox.runtime.workspaces.environments import Environments
from agent_sandbox.runtime.workspaces.records import EnvironmentSpec


class Output(NamedTuple):
    items: list[Item]
    queued: bool  # its turn has not begun


class Responses:
    def __init__(
        self,
        config: Config,
        store: Store,
        journal: Journal,
        engine: Engine,
        environments: Environments,
        sealer: Sealer,
    ) -> None:
        self._store = store
        self._engine = engine
        self._environments = environments
        self._outputs = Outputs(store, journal)
        self._contexts = Contexts(self._outputs, sealer)
        self._purges = purges = Purges(config, store, engine)
        self._boundaries = Boundaries(store, engine, purges.attempts.wake)
        self._disconnects = Disconnects(config, store, engine, self._boundaries, purges)
        self._continuation = Continuation(
            config, engine, environments, sealer, self._contexts, purges
        )
        self._workers = self._disconnects.abandonments, self._boundaries.pauses, purges.attempts
        self.conversations = Conversations(
            store, engine, sealer, self._outputs, purges, self._disconnects
        )
        self._boundaries.observers += [
            self.conversations.record,
            self._continuation.approvals.issue,
            partial(matching.file_under_history, self._outputs),
        ]

    def observe_background(self, observer: Callable[[SessionTransaction, str, str], None]) -> None:
        """It is given a background response's id and status, in the transaction that ends it."""

        def observe(session: SessionTransaction, response: Response) -> None:
            if response.settings.background and response.ending:
                observer(session, response.id, response.ending)

        self._boundaries.observers.append(observe)

    async def recover(self) -> None:
        """Comes before the engine's, so that no turn begins for a client that is gone."""
        for part in (self._disconnects, self._boundaries, self._purges):
            await part.recover()

    async def drain(self) -> None:
        await self._disconnects.drain()

    def start(self) -> None:
        for workers in self._workers:
            workers.start()

    async def close(self) -> None:
        for workers in self._workers:
            await workers.close()

    def client(self, has_left: Callable[[], bool], retries: bool = False) -> Client:
        """A foreground response that has not ended when its last client leaves is cancelled."""
        return Client(self._disconnects, has_left, retries)

    async def settled(self, owner: str, keyed: bool = False) -> None:
        """Wait until a request can start. A key is free once its unstored response is gone."""
        await self._disconnects.settled(owner)
        if keyed:
            await self._purges.attempts.finished(self._purges.attempts.busy)

    async def create(
        self, request: Request, client: Client, receipt: Receipt | None = None
    ) -> Response:
        return await self._begin(lambda tx: self._continuation.start(tx, request), client, receipt)

    async def compact(
        self, request: Request, previous: Response, client: Client, receipt: Receipt | None
    ) -> Response:
        compact = partial(self._continuation.compact, request=request, previous=previous)
        return await self._begin(compact, client, receipt)

    async def summarise(
        self, request: Request, client: Client, receipt: Receipt | None
    ) -> Response:
        def summarise(tx: Transaction) -> Response:
            return self._continuation.summarise(tx, request, provide(tx))

        toolless = EnvironmentSpec(owner=request.owner, kind="none")
        async with self._environments.providing(request.owner, toolless) as provide:
            return await self._begin(summarise, client, receipt)

    async def count_tokens(self, request: Request) -> int:
        contents = await self._store.read(lambda tx: self._contexts.of_request(tx, request))
        return await asyncio.to_thread(tokens.estimate, request.settings.agent, contents)

    async def get(self, owner: str, id: str) -> Response:
        response = await self.made(owner, id)
        if response.compaction or (response.ending and not response.settings.stored):
            raise NotFound.resource(Response.NOUN)
        return response

    async def made(self, owner: str, id: str) -> Response:
        """For whoever made the response, who gets to see it even if it is not stored."""
        return await self._store.read(lambda tx: RESPONSES.get(tx, owner, id))

    async def previous(self, owner: str, id: str) -> Response:
        """The response to continue. A compaction stands for the one that it compacted."""

        def read(tx: Transaction) -> Response:
            response = RESPONSES.get(tx, owner, id, PREVIOUS)
            if not response.settings.stored:
                raise NotFound.resource(Response.NOUN, PREVIOUS)
            if response.compaction and response.parent_id:
                return RESPONSES.get(tx, owner, response.parent_id, PREVIOUS)
            return response

        return await self._store.read(read)

    async def referenced(self, owner: str, ids: list[str]) -> dict[str, InputItem]:
        """By id, those of these output items that exist."""
        return await self._store.read(lambda tx: references.resolve(tx, self._outputs, owner, ids))

    async def steer(self, response: Response, steer_id: str, inputs: tuple[InputItem, ...]) -> None:
        """Offer messages to the response's turn.

        If it takes them, a successor has this `steer_id`. If it ends first, the offer lapses.
        """

        def offer(tx: Transaction) -> None:
            session = self._engine.open(tx, response.session_id)
            running = RESPONSES.unfinished(tx, session.id)
            if running and running.turn_id == response.turn_id:
                [steer] = self._engine.submit(session, [Steer(Prompt((message,)))])
                offers = running.offers | {steer.id: Offer(steer_id, kept(session, inputs))}
                RESPONSES.put(tx, replace(running, offers=offers))

        messages = (item.content for item in inputs if isinstance(item.content, Message))
        message = Message(tuple(part for each in messages for part in each.parts))
        await self._store.run(offer)

    async def hold(self, response: Response) -> Callable[[], None]:
        """Keep an unstored response readable until what this returns is called."""
        with ExitStack() as stack:
            stack.callback(self._purges.hold(response))
            if not response.settings.stored:
                await self._store.run(partial(self._announce_hold, response))
            return stack.pop_all().close

    def hold_on(self, response: Response) -> Callable[[], None]:
        """`hold`, for a response that a client of this server is attending."""
        return self._purges.hold(response)

    async def rejoin(self, client: Client, owner: str, id: str) -> Response | None:
        """Have a retry wait for the response of its first try. None if that is gone."""
        try:
            client.attend(response := await self.made(owner, id))
        except NotFound:
            return None

        def announce(tx: Transaction) -> None:
            if not response.settings.stored:
                self._announce_hold(response, tx)
            if not response.settings.background:
                self._disconnects.review((owner, id), tx)

        try:
            await self._store.run(announce)
        except NotFound:
            await self._engine.removed(response.session_id)
            return None
        return response

    async def output(self, response: Response) -> Output:
        def read(tx: Transaction) -> Output:
            turn = None if response.ending else TURNS.find(tx, id=response.turn_id)
            queued = turn is not None and turn.status == "queued"
            return Output(self._outputs.read(tx, response), queued)

        return await self._store.read(read)

    def follow(self, response: Response) -> AsyncGenerator[list[Change]]:
        return self._outputs.follow(response)

    async def ended(self, response: Response) -> Response:
        return await self._boundaries.ended(response)

    async def cancel(self, response: Response) -> Response:
        """Gives the response once its turn has stopped."""
        if response.ending:
            raise Invalid("agents.not_cancellable", "The response has already ended.")

        def cancel(tx: Transaction) -> None:
            session = self._engine.open(tx, response.session_id)
            if not RESPONSES.current(tx, response).ending:
                self._engine.submit(session, [Cancel()])

        await self._store.run(cancel)
        return await self.ended(response)

    async def delete(self, response: Response) -> None:
        delete = partial(
            deletion.delete, engine=self._engine, purges=self._purges, response=response
        )
        while isinstance(outcome := await self._store.run(delete), Response):
            release = await self.hold(outcome)
            try:
                await self.cancel(outcome)
            finally:
                release()
        await self._purges.attempts.finished(outcome)

    async def _begin(
        self, start: Callable[[Transaction], Response], client: Client, receipt: Receipt | None
    ) -> Response:
        def begin(tx: Transaction) -> Response:
            response = start(tx)
            keep(tx, receipt, response.id, session_id=response.session_id)
            client.hold(response)
            tx.after_commit(partial(client.attend, response))  # even if its request is cancelled
            return response

        return await self._disconnects.run(begin)

    def _announce_hold(self, response: Response, tx: Transaction) -> None:
        session = self._engine.open(tx, response.session_id)
        if session.record.deleted:
            raise NotFound.resource(Response.NOUN)
        self._purges.announce_hold(session)
