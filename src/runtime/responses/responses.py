"""What the Responses API can ask of the runtime."""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from msgspec.structs import replace

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.content import Message, Prompt
from agent_sandbox.runtime.domain.errors import Invalid, NotFound
from agent_sandbox.runtime.domain.events import SessionChanged
from agent_sandbox.runtime.domain.records import Item
from agent_sandbox.runtime.engine.engine import Cancel, Engine, Steer
from agent_sandbox.runtime.engine.transaction import SessionStore
from agent_sandbox.runtime.responses.boundaries import Boundaries
from agent_sandbox.runtime.responses.continuation import PREVIOUS, Continuation
from agent_sandbox.runtime.responses.disconnects import Disconnects
from agent_sandbox.runtime.responses.output import Change, Outputs
from agent_sandbox.runtime.responses.purges import Purges
from agent_sandbox.runtime.responses.records import InputItem, Request, Response, ResponseTable
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.workspaces.environments import Environments


class Responses:
    def __init__(
        self,
        config: Config,
        books: SessionStore,
        engine: Engine,
        environments: Environments,
        sealer: Sealer,
    ) -> None:
        self._books = books
        self._engine = engine
        self._table = table = ResponseTable(books.database, Response)
        self._outputs = Outputs(books.journal, table)
        self._purges = Purges(config, books, engine, table)
        self._boundaries = Boundaries(books, table, self._note_end)
        self._attendance = Disconnects(books, engine, table, self._boundaries)
        self._placement = Continuation(
            config, books, engine, environments, sealer, table, self._outputs, self._purges
        )

    async def __aenter__(self) -> Self:
        """Must come before the engine's first step, which ends the turns that were cut off."""
        for session in self._books.records.sessions.all(purpose="responses", status="in_progress"):
            response = self._table.unfinished(session.id)
            if response and not response.settings.background:
                self._table.put(replace(response, abandoned=True))
                turn = self._books.records.head_turn(session.id)
                if turn and turn.status != "in_progress":
                    self._engine.submit(session, [Cancel()])
        for session in self._books.records.sessions.all(
            purpose="responses", status="requires_action"
        ):
            self._boundaries.pause(session.id)
        self._purges.resume()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._attendance.close()
        self._boundaries.close()
        self._purges.close()

    def get(self, owner: str, id: str) -> Response:
        response = self._table.get(owner, id, compaction=False)
        if response.ending and not response.settings.stored:
            raise NotFound.resource(Response.NOUN)
        return response

    def made(self, owner: str, id: str) -> Response:
        """For whoever made the response, who gets to see it even if it is not stored."""
        return self._table.get(owner, id)

    def previous(self, owner: str, id: str) -> Response:
        """The response to continue. A compaction stands for the one that it compacted."""
        response = self._table.get(owner, id, PREVIOUS)
        if not response.settings.stored:
            raise NotFound.resource(Response.NOUN, PREVIOUS)
        if response.compaction and response.parent_id:
            return self._table.get(owner, response.parent_id, PREVIOUS)
        return response

    async def settled(self, owner: str, keyed: bool = False) -> None:
        """Wait until a request can start. A key is free once its unstored response is gone."""
        await self._attendance.settled(owner)
        if keyed:
            await self._purges.finished()

    def start(self, request: Request) -> Response:
        with self._books.database.transaction():
            return self._placement.start(request)

    def compact(self, request: Request, previous: Response) -> Response:
        with self._books.database.transaction():
            return self._placement.compact(request, previous)

    def steer(self, response: Response, inputs: tuple[InputItem, ...]) -> str | None:
        """Offer messages to the response's turn. If it takes them, a successor has this id as its
        `steer_id`; if it ends first, the offer lapses."""
        running = self._table.unfinished(response.session_id)
        if running is None or running.turn_id != response.turn_id:
            return None
        messages = (item.content for item in inputs if isinstance(item.content, Message))
        message = Message(tuple(part for each in messages for part in each.parts))
        with self._books.ledger(response.session_id) as ledger:
            [steer] = self._engine.submit(ledger.session, [Steer(Prompt((message,)))])
            self._boundaries.expect(steer, self._placement.kept(ledger.session, inputs))
        return steer.id

    def hold(self, response: Response) -> Callable[[], None]:
        """Keep an unstored response readable until what this returns is called."""
        return (
            (lambda: None) if response.settings.stored else self._purges.hold(response.session_id)
        )

    @contextmanager
    def attended(self, response: Response, retriable: bool = False) -> Iterator[None]:
        """A foreground response that has not ended when its last client leaves is cancelled."""
        with ExitStack() as stack:
            stack.callback(self.hold(response))
            if not response.settings.background:
                stack.callback(self._attendance.attend(response, retriable))
            yield

    def is_queued(self, response: Response) -> bool:
        turn = self._books.records.turns.find(id=response.turn_id)
        return turn is not None and turn.status == "queued"

    def output(self, response: Response) -> list[Item]:
        return self._outputs.read(response)

    def follow(self, response: Response) -> AsyncGenerator[list[Change]]:
        return self._outputs.follow(response)

    async def ended(self, response: Response) -> Response:
        return await self._boundaries.ended(response)

    async def cancel(self, response: Response) -> Response:
        """Gives the response once its turn has stopped."""
        if response.ending:
            raise Invalid("agents.not_cancellable", "The response has already ended.")
        with self._books.ledger(response.session_id) as ledger:
            self._engine.submit(ledger.session, [Cancel()])
        return await self.ended(response)

    async def delete(self, response: Response) -> None:
        """Later responses go on without it. A CLI that is running one forgets when that ends."""
        while True:
            heirs = self._heirs(response)
            # A compaction is a summary of the response, so it goes too.
            doomed = [each for each in heirs if each.id == response.id or each.compaction]
            if (running := next((each for each in doomed if not each.ending), None)) is None:
                break
            release = self.hold(running)
            try:
                await self.cancel(running)
            finally:
                release()
        sessions = {each.session_id for each in heirs}
        with self._books.database.transaction():
            for heir in heirs:
                if heir.parent_id == response.id:
                    self._table.put(replace(heir, parent_id=heirs[0].parent_id))
            for each in reversed(doomed):
                self._erase(each)
            for session_id in sessions:
                self._purges.owe(response.owner, session_id)
        await self._purges.finished(sessions)

    def _heirs(self, response: Response) -> list[Response]:
        """The response, and all whose CLI was told it."""
        heirs: dict[str | None, Response] = {}
        for each in self._table.all(chain_id=response.chain_id):
            if each.id == response.id or each.parent_id in heirs:
                heirs[each.id] = each
        return list(heirs.values())

    def _erase(self, response: Response) -> None:
        journal, session_id = self._books.journal, response.session_id
        later = (each for each in self._table.all(session_id=session_id) if each.id > response.id)
        if following := next(later, None):
            until = following.after
        else:
            session = self._books.records.sessions.get(response.owner, session_id)
            self._engine.submit(session, [Cancel()])  # its turn may be waiting for results
            until = journal.last_sequence(session_id)
            # Past the gap, a reader needs an event by which to notice it.
            with self._books.ledger(session_id) as ledger:
                journal.append(ledger.session, SessionChanged(ledger.session.state))
        journal.erase(session_id, response.after, until)
        self._table.delete(response)

    def _note_end(self, session_id: str) -> None:
        self._attendance.note_end(session_id)
        self._purges.attempt(session_id)
