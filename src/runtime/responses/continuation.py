"""Starts a response in the CLI that holds its conversation, or in a new one that is told it.

A request locks its chain and then the session, so of two that race, the second sees all that the
first did.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from agent_sandbox.runtime.domain.config import Config, Feature
from agent_sandbox.runtime.domain.content import (
    Compact,
    Content,
    FunctionResult,
    Message,
    Text,
)
from agent_sandbox.runtime.domain.errors import Invalid, NotFound
from agent_sandbox.runtime.engine import (
    Cancel,
    Engine,
    Resolve,
    SessionCommand,
    SessionSpec,
    SessionTransaction,
    redacted,
)
from agent_sandbox.runtime.responses import history, matching
from agent_sandbox.runtime.responses.approvals import Approvals
from agent_sandbox.runtime.responses.context import Contexts
from agent_sandbox.runtime.responses.conversations import CONVERSATION, CONVERSATIONS
from agent_sandbox.runtime.responses.purges import Purges
from agent_sandbox.runtime.responses.records import (
    RESPONSES,
    InputItem,
    InTheWay,
    Request,
    Response,
    has_lost_its_clients,
)
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.workspaces.environments import Environments
from agent_sandbox.runtime.workspaces.records import Environment

PREVIOUS = "previous_response_id"


class Continuation:
    def __init__(
        self,
        config: Config,
        engine: Engine,
        environments: Environments,
        sealer: Sealer,
        contexts: Contexts,
        purges: Purges,
    ) -> None:
        self.approvals = Approvals(sealer)
        self._may_branch = Feature.HISTORY in config.features
        self._engine = engine
        self._environments = environments
        self._unseal = sealer.unseal
        self._contexts = contexts
        self._purges = purges

    def start(self, tx: Transaction, request: Request) -> Response:
        inputs = history.contents(request.inputs)
        if id := request.settings.conversation_id:
            return self._start_in_conversation(tx, request, id, inputs)
        if request.previous is None:
            history.check_results((), request.inputs)
            if request.settings.chat:
                response = self._go_on_chat(tx, request) or self._retell(tx, request, [], inputs)
                key = matching.question_key(request)
                return RESPONSES.put(tx, replace(response, question_key=key))
            return self._start_stateless(tx, request, inputs)
        previous = self._take_previous(tx, request.previous, self._may_branch)
        history.check_results(previous.calls, request.inputs)
        approvals = self.approvals.redeem(tx, request, [*previous.calls, *inputs])
        return self._go_on(tx, request, previous, [], inputs, approvals) or self._retell(
            tx, request, self._contexts.of_chain(tx, previous), inputs, approvals=approvals
        )

    def summarise(self, tx: Transaction, request: Request, environment: Environment) -> Response:
        """Compact what no CLI holds: a new one, with no tools, is asked for the summary."""
        earlier = self._contexts.of_request(tx, request)
        agent = replace(request.settings.agent, tools=(), output_schema=None, multi_agent=False)
        settings = replace(request.settings, agent=agent, stored=False)
        alone = Request(owner=request.owner, settings=settings, inputs=())
        response = self._retell(tx, alone, earlier, [history.SUMMARISE], environment)
        return RESPONSES.put(tx, replace(response, compaction=True))

    def compact(self, tx: Transaction, request: Request, previous: Response) -> Response:
        previous = self._take_previous(tx, previous, may_branch=False)
        if previous.calls:
            raise history.missing_output(PREVIOUS)
        session = self._session_at(tx, request, previous)
        if session is None:
            message = "No CLI holds this conversation now. Continue it once, and then compact it."
            raise Invalid("agents.nothing_to_compact", message, PREVIOUS)
        self._hold(request, session)
        response = self._submit(request, session, [Compact()])
        return RESPONSES.put(tx, replace(response, compaction=True))

    def _take(self, tx: Transaction, response: Response) -> Response | None:
        """Lock the response's chain and session, and give it as it is now."""
        tx.lock(response.chain_id)
        with suppress(NotFound):
            self._engine.open(tx, response.session_id)
        return RESPONSES.find(tx, id=response.id)

    def _take_previous(self, tx: Transaction, named: Response, may_branch: bool) -> Response:
        if (previous := self._take(tx, named)) is None:
            raise NotFound.resource(Response.NOUN, PREVIOUS)
        latest = RESPONSES.last(tx, chain_id=previous.chain_id, leads=True)
        if latest and latest.parent_id == previous.id and has_lost_its_clients(tx, latest):
            latest = None if latest.ending else latest  # it ended, and nobody was told
        if latest and latest.id > previous.id and previous.settings.stored and not may_branch:
            message = "Only the latest response of a conversation can be continued."
            if not self._may_branch:
                message += " To branch from another, add `history` to ABX_AGENTS_FEATURES."
            raise InTheWay(latest, "agents.previous_response_not_latest", message, PREVIOUS)
        running = RESPONSES.unfinished(tx, previous.session_id)
        if running and (running.id == previous.id or running.compaction or running.abandoned):
            message = "That response, or its compaction, is still running. Wait, or cancel it."
            raise InTheWay(running, "agents.previous_response_in_progress", message, PREVIOUS)
        return previous

    def _start_in_conversation(
        self, tx: Transaction, request: Request, id: str, inputs: list[Content]
    ) -> Response:
        conversation = CONVERSATIONS.at_rest(tx, request.owner, id, CONVERSATION)
        latest_id, response = conversation.response_id, None
        latest = RESPONSES.find(tx, id=latest_id) if latest_id else None
        request = replace(request, previous=latest)
        if latest:
            latest = self._take_previous(tx, latest, may_branch=True)
            added = self._contexts.of_conversation(tx, id, after=conversation.told_id)
            history.check_results(history.unanswered([*latest.calls, *added]), request.inputs)
            approvals = self.approvals.redeem(tx, request, [*latest.calls, *added, *inputs])
            response = self._go_on(tx, request, latest, added, inputs, approvals)
        if response is None:
            earlier = self._contexts.of_conversation(tx, id)
            if not (earlier or inputs):
                message = "The conversation is empty, so the request needs an input."
                raise Invalid("agents.nothing_to_answer", message, "input")
            if latest is None:
                history.check_results(history.unanswered(earlier), request.inputs)
                approvals = self.approvals.redeem(tx, request, [*earlier, *inputs])
            response = self._retell(tx, request, earlier, inputs, approvals=approvals)
        end_user = request.settings.end_user
        CONVERSATIONS.change(tx, request.owner, id, started_id=response.id, end_user=end_user)
        return RESPONSES.put(tx, replace(response, last_entry_id=conversation.last_entry_id))

    def _start_stateless(
        self, tx: Transaction, request: Request, inputs: list[Content]
    ) -> Response:
        """A caller who keeps the history still finds the turn that waits for its results."""
        found = (
            RESPONSES.find(tx, owner=request.owner, call_id=each.call_id)
            for each in reversed(inputs)
            if isinstance(each, FunctionResult)
        )
        user = request.settings.end_user.names
        paused = next((r for r in found if r and r.settings.end_user.names == user), None)
        paused = paused and self._take(tx, paused)
        approvals = self.approvals.redeem(tx, request, inputs)
        if paused is None:
            return self._retell(tx, request, [], inputs, approvals=approvals)
        told = len(request.inputs) - len(paused.calls)
        sent = kept(self._engine.open(tx, paused.session_id), request.inputs[:told])
        unedited = history.dialogue(self._contexts.of_chain(tx, paused, shown=True))
        if history.dialogue(item.content for item in sent) != unedited:
            self._end_wait(tx, paused)
        elif response := self._resume(tx, request, paused, history.contents(request.inputs[told:])):
            return response
        return self._retell(tx, request, [], inputs, approvals=approvals)

    def _go_on_chat(self, tx: Transaction, request: Request) -> Response | None:
        """In the CLI that gave the chat's last reply, if that has been told nothing else."""
        if (found := matching.find(tx, request)) is None:
            return None
        if (previous := self._take(tx, found[0])) is None:
            return None
        if previous.settings.lingers != request.settings.lingers:
            self._end_wait(tx, previous)
            return None
        news = replace(request, inputs=request.inputs[found[1] :], previous=previous)
        return self._go_on(tx, news, previous, [], history.contents(news.inputs), ())

    def _resume(
        self, tx: Transaction, request: Request, paused: Response, inputs: list[Content]
    ) -> Response | None:
        """Hand results to the waiting turn, if they are all that the request adds or changes."""
        session = self._session_at(tx, request, paused)
        results = [each for each in inputs if isinstance(each, FunctionResult)]
        if (
            session is None
            or session.record.status != "requires_action"
            or len(results) != len(inputs)
            or {each.call_id for each in results} != {each.call_id for each in paused.calls}
            or not session.record.agent.equals(request.settings.agent, self._unseal)
            or session.steers
        ):
            self._end_wait(tx, paused)
            return None
        self._hold(request, session)
        commands = [Resolve(paused.turn_id, result, "input") for result in results]
        before = paused.usage_before
        response = replace(
            self._submit(request, session, commands),
            chain_id=paused.chain_id,
            after=paused.until,
            usage_before=paused.usage + before if paused.usage else before,
        )
        return RESPONSES.put(tx, response)

    def _go_on(
        self,
        tx: Transaction,
        request: Request,
        previous: Response,
        added: list[Content],
        inputs: list[Content],
        approvals: tuple[FunctionResult, ...],
    ) -> Response | None:
        """In the CLI that gave `previous`, if it can. `added` is history that it has not heard."""
        if previous.calls:
            return self._resume(tx, request, previous, [*added, *inputs])
        session, agent = self._session_at(tx, request, previous), request.settings.agent
        if session is None:
            return None
        self._hold(request, session)
        if not session.record.agent.equals(agent, self._unseal):
            self._engine.reconfigure(session, agent)
        prompt = replace(history.prompt_of(added, inputs), approvals=approvals)
        return RESPONSES.put(tx, self._submit(request, session, [prompt]))

    def _retell(
        self,
        tx: Transaction,
        request: Request,
        earlier: list[Content],
        inputs: list[Content],
        environment: Environment | None = None,
        approvals: tuple[FunctionResult, ...] = (),
    ) -> Response:
        spec = SessionSpec(
            owner=request.owner,
            purpose="responses",
            agent=request.settings.agent,
            short_lived=True,
            publishes_artifacts=False,
        )
        user = request.settings.end_user.names
        if environment is None:
            environment = self._environments.default(tx, request.owner, responses=True, user=user)
        session = self._engine.create(tx, spec, environment)
        if not request.settings.stored:
            self._purges.owe_from_start(session)
        prompt = replace(history.prompt_of(earlier, inputs), approvals=approvals)
        response = self._submit(request, session, [prompt])
        return RESPONSES.put(tx, replace(response, rebuilt=bool(prompt.history)))

    def _submit(
        self, request: Request, session: SessionTransaction, commands: Sequence[SessionCommand]
    ) -> Response:
        previous, after = request.previous, session.last_event
        chain_id = previous.chain_id if previous else request.settings.conversation_id
        id = RESPONSES.next_id(session, chain_id)
        if session.record.tool_choice != request.settings.tool_choice:
            session.update(tool_choice=request.settings.tool_choice)
        return Response(
            id=id,
            owner=request.owner,
            session_id=session.id,
            settings=request.settings,
            inputs=kept(session, request.inputs),
            chain_id=chain_id or id,
            previous_id=request.previous_id,
            parent_id=previous.id if previous else None,
            steering=request.steering,
            turn_id=self._engine.submit(session, commands)[0].turn_id or "",
            after=after,
            attendants=() if request.settings.background else (session.tx.epoch,),
        )

    def _session_at(
        self, tx: Transaction, request: Request, response: Response
    ) -> SessionTransaction | None:
        """The session whose CLI stands just after this response, if the request may use it."""
        session, stored = self._engine.open(tx, response.session_id), response.settings.stored
        record = session.record
        usable = (
            not record.deleted
            and record.status != "failed"
            and record.has_history
            and record.agent.adapter == request.settings.agent.adapter
            and request.settings.stored == stored
            and request.settings.end_user.names == response.settings.end_user.names
            and RESPONSES.is_last(tx, response)
            and not (stored and self._purges.is_owed(tx, session.id))
        )
        return session if usable else None

    def _hold(self, request: Request, session: SessionTransaction) -> None:
        if not request.settings.stored:
            self._purges.announce_hold(session)

    def _end_wait(self, tx: Transaction, paused: Response) -> None:
        """The results go to another CLI, so this one would wait for ever."""
        session = self._engine.open(tx, paused.session_id)
        if session.record.status == "requires_action" and RESPONSES.is_last(tx, paused):
            self._engine.submit(session, [Cancel()])
            tx.after_commit(partial(self._purges.attempts.wake, session.id))


def kept(session: SessionTransaction, inputs: Sequence[InputItem]) -> tuple[InputItem, ...]:
    """The inputs as they may be stored and shown."""
    redactor = session.redactor().exact
    return tuple(replace(item, content=_kept(item.content, redactor)) for item in inputs)


def _kept(content: Content, redactor: Redactor) -> Content:
    """Unlike an item of a session, it keeps its files, which a retelling needs."""
    if not isinstance(content, Message | FunctionResult):
        return redacted(content, redactor)
    name, parts = (
        ("parts", content.parts) if isinstance(content, Message) else ("output", content.output)
    )
    kept = (Text(redactor.redact(p.text)) if isinstance(p, Text) else p for p in parts)
    return replace(content, **{name: tuple(kept)})
