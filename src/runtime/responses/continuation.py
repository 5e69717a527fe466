"""Starts a response in the CLI that holds its conversation, or in a new one that is told it."""

from collections.abc import Sequence

from msgspec.structs import replace

from agent_sandbox.runtime.domain.config import Config, Feature
from agent_sandbox.runtime.domain.content import (
    Compact,
    Compaction,
    Content,
    FunctionResult,
    Message,
    Text,
)
from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.engine.engine import Cancel, Engine, Resolve, SessionCommand
from agent_sandbox.runtime.engine.secrets import redacted
from agent_sandbox.runtime.engine.transaction import SessionStore
from agent_sandbox.runtime.responses import history
from agent_sandbox.runtime.responses.output import Outputs
from agent_sandbox.runtime.responses.purges import Purges
from agent_sandbox.runtime.responses.records import InputItem, Request, Response, ResponseTable
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.workspaces.environments import Environments

PREVIOUS = "previous_response_id"


class Continuation:
    """Nothing here waits, so of two requests that race, the second sees all that the first did."""

    def __init__(
        self,
        config: Config,
        books: SessionStore,
        engine: Engine,
        environments: Environments,
        sealer: Sealer,
        table: ResponseTable,
        outputs: Outputs,
        purges: Purges,
    ) -> None:
        self._may_branch = Feature.HISTORY in config.features
        self._books = books
        self._engine = engine
        self._environments = environments
        self._sealer = sealer
        self._table = table
        self._outputs = outputs
        self._purges = purges

    def start(self, request: Request) -> Response:
        previous, inputs = request.previous, [item.content for item in request.inputs]
        if previous:
            self._check_previous(previous, self._may_branch)
        history.check_results(previous.calls if previous else (), inputs)
        if previous is None:
            return self._start_stateless(request, inputs)
        if previous.calls:
            response = self._resume(request, previous, inputs)
        else:
            response = self._next_turn(request, previous, inputs)
        return response or self._retell(request, self._conversation(previous), inputs)

    def compact(self, request: Request, previous: Response) -> Response:
        self._check_previous(previous, may_branch=False)
        if previous.calls:
            raise history.missing_output(PREVIOUS)
        session = self._session_at(request, previous)
        if session is None:
            message = "No CLI holds this conversation now. Continue it once, and then compact it."
            raise Invalid("agents.nothing_to_compact", message, PREVIOUS)
        response = self._submit(request, session, [Compact()])
        return self._table.put(replace(response, compaction=True))

    def kept(self, session: Session, inputs: Sequence[InputItem]) -> tuple[InputItem, ...]:
        """The inputs as they may be stored and shown."""
        redactor = self._books.secrets.redactor(session)
        return tuple(replace(item, content=_kept(item.content, redactor)) for item in inputs)

    def _check_previous(self, previous: Response, may_branch: bool) -> None:
        latest = self._table.last(chain_id=previous.chain_id, leads=True)
        if latest and latest.id > previous.id and previous.settings.stored and not may_branch:
            message = "Only the latest response of a conversation can be continued."
            if not self._may_branch:
                message += " To branch from another, add `history` to ABX_AGENTS_FEATURES."
            raise Invalid("agents.previous_response_not_latest", message, PREVIOUS)
        running = self._table.unfinished(previous.session_id)
        if running and (running.id == previous.id or running.compaction):
            message = "That response, or its compaction, is still running. Wait, or cancel it."
            raise Invalid("agents.previous_response_in_progress", message, PREVIOUS)

    def _start_stateless(self, request: Request, inputs: list[Content]) -> Response:
        """A caller who keeps the history still finds the turn that waits for its results."""
        found = (
            self._table.find(owner=request.owner, call_id=each.call_id)
            for each in reversed(inputs)
            if isinstance(each, FunctionResult)
        )
        paused = next(filter(None, found), None)
        if paused is None:
            return self._retell(request, [], inputs)
        told = len(inputs) - len(paused.calls)
        sent = self.kept(self._session(paused), request.inputs[:told])
        unedited = history.dialogue(self._conversation(paused))
        if history.dialogue(item.content for item in sent) != unedited:
            self._end_wait(paused)
        elif response := self._resume(request, paused, inputs[told:]):
            return response
        return self._retell(request, [], inputs)

    def _resume(self, request: Request, paused: Response, inputs: list[Content]) -> Response | None:
        """Hand results to the waiting turn, if they are all that the request adds or changes."""
        session = self._session_at(request, paused)
        results = [each for each in inputs if isinstance(each, FunctionResult)]
        if (
            session is None
            or session.status != "requires_action"
            or len(results) != len(inputs)
            or {each.call_id for each in results} != {each.call_id for each in paused.calls}
            or not session.agent.equals(request.settings.agent, self._sealer.unseal)
            or self._books.records.inputs.count(session_id=session.id, turn_id=None)  # steering
        ):
            self._end_wait(paused)
            return None
        orders = [Resolve(paused.turn_id, result, "input") for result in results]
        before = paused.usage_before
        return self._table.put(
            replace(
                self._submit(request, session, orders),
                chain_id=paused.chain_id,
                after=paused.until,
                usage_before=paused.usage + before if paused.usage else before,
            )
        )

    def _next_turn(
        self, request: Request, previous: Response, inputs: list[Content]
    ) -> Response | None:
        session, agent = self._session_at(request, previous), request.settings.agent
        if session is None:
            return None
        if not session.agent.equals(agent, self._sealer.unseal):
            session = self._engine.reconfigure(session, agent, ())
        return self._table.put(self._submit(request, session, [history.prompt_of([], inputs)]))

    def _retell(self, request: Request, earlier: list[Content], inputs: list[Content]) -> Response:
        session = self._engine.create(
            owner=request.owner,
            purpose="responses",
            agent=request.settings.agent,
            environment=self._environments.default(request.owner, responses=True),
        )
        if not request.settings.stored:
            self._purges.owe(session.owner, session.id)
        prompt = history.prompt_of(earlier, inputs)
        response = self._submit(request, session, [prompt])
        return self._table.put(replace(response, rebuilt=bool(prompt.history)))

    def _submit(
        self, request: Request, session: Session, orders: Sequence[SessionCommand]
    ) -> Response:
        id, previous = Response.new_id(), request.previous
        after = self._books.journal.last_sequence(session.id)
        return Response(
            id=id,
            owner=request.owner,
            session_id=session.id,
            settings=request.settings,
            inputs=self.kept(session, request.inputs),
            chain_id=previous.chain_id if previous else id,
            previous_id=request.previous_id,
            parent_id=previous.id if previous else None,
            steering=request.steering,
            turn_id=self._engine.submit(session, orders)[0].turn_id or "",
            after=after,
        )

    def _session(self, response: Response) -> Session:
        return self._books.records.sessions.get(response.owner, response.session_id)

    def _session_at(self, request: Request, response: Response) -> Session | None:
        """The session whose CLI stands just after this response, if the request may use it."""
        session, stored = self._session(response), response.settings.stored
        doomed = self._purges.is_owed if stored else self._purges.has_begun
        usable = (
            session.purpose == "responses"
            and session.status != "failed"
            and session.has_history
            and session.agent.adapter == request.settings.agent.adapter
            and request.settings.stored == stored
            and self._table.is_last(response)
            and not doomed(session.id)
        )
        return session if usable else None

    def _end_wait(self, paused: Response) -> None:
        """The results go to another CLI, so this one would wait for ever."""
        session = self._session(paused)
        if session.status == "requires_action" and self._table.is_last(paused):
            self._engine.submit(session, [Cancel()])
            self._books.database.after_commit(lambda: self._purges.attempt(session.id))

    def _conversation(self, response: Response) -> list[Content]:
        contents: list[Content] = []
        for each in self._table.lineage(response):
            contents += (item.content for item in each.inputs)
            output = (item.content for item in self._outputs.read(each))
            contents += (content for content in output if not isinstance(content, Compaction))
        return contents


def _kept(content: Content, redactor: Redactor) -> Content:
    """Unlike an item of a session, it keeps its files, which a retelling needs."""
    if not isinstance(content, Message | FunctionResult):
        return redacted(content, redactor)
    name, parts = (
        ("parts", content.parts) if isinstance(content, Message) else ("output", content.output)
    )
    kept = (Text(redactor.redact(p.text)) if isinstance(p, Text) else p for p in parts)
    return replace(content, **{name: tuple(kept)})
