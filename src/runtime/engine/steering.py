"""Gets steering input to a turn's CLI. What the CLI does not take in time becomes the next turn."""

from agent_sandbox.runtime.adapters.adapter import Conversation
from agent_sandbox.runtime.domain.content import Message, Prompt
from agent_sandbox.runtime.domain.records import Input, Turn
from agent_sandbox.runtime.engine.transaction import SessionTransaction
from agent_sandbox.runtime.store.session_row import agenda_of
from agent_sandbox.runtime.store.store import Transaction


class Steering:
    """That of one turn. Until the CLI has its prompt, steering simply joins the prompt."""

    def __init__(self, turn: Turn, waiting: bool) -> None:
        self.waiting = waiting  # the store may hold steering that has not joined
        self._turn = turn
        self._given: set[str] = set()

    def offer(self, steer: Input, turn_id: str, conversation: Conversation) -> None:
        if turn_id == self._turn.id and steer.id not in self._given:
            self._given.add(steer.id)
            parts = (part for message in _messages(steer) for part in message.parts)
            conversation.steer(steer.id, Message(tuple(parts)))

    def join(self, prompt: Prompt, session: SessionTransaction) -> Prompt:
        if session.agenda.cancelled:
            return prompt  # what came with the cancel is for the next turn
        for steer in session.inputs(None):
            session.join(self._turn, steer)
            self._given.add(steer.id)
            prompt = Prompt(prompt.messages + _messages(steer), prompt.history)
        return prompt


def untaken_steers(tx: Transaction, session_id: str) -> set[str]:
    """The inputs that an earlier CLI may have been offered, and that did not join its turn."""
    agenda = agenda_of(tx, session_id)
    queued = (turn.input_id for turn in agenda.turns.values() if turn.queued_behind)
    held = (id for id, turn_id in agenda.inputs.items() if turn_id is None)
    return {*held, *filter(None, queued)}


def _messages(steer: Input) -> tuple[Message, ...]:
    return steer.work.messages if isinstance(steer.work, Prompt) else ()
