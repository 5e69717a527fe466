"""Finds the response that a chat's messages lead up to, since a chat names none.

A completed chat response is filed under a digest of its owner, its user, its instructions, all
that it was asked and what it said. The next request holds the same, before its new messages.
"""

from collections.abc import Iterable, Sequence
from hashlib import sha256

from msgspec.structs import replace

from agent_sandbox.runtime.domain.content import Answer, Content, FunctionCall
from agent_sandbox.runtime.engine import SessionTransaction
from agent_sandbox.runtime.pacing import large_json
from agent_sandbox.runtime.responses.output import Outputs
from agent_sandbox.runtime.responses.records import RESPONSES, Request, Response, Settings
from agent_sandbox.runtime.store.store import Transaction

BETWEEN_ANSWERS = "\n\n"


def said(settings: Settings, output: Iterable[Content]) -> str:
    """A turn's answers as one message. Only the last has to fit an output schema."""
    texts = [each.text for each in output if isinstance(each, Answer) and each.text]
    return BETWEEN_ANSWERS.join(texts if settings.agent.output_schema is None else texts[-1:])


def question_key(request: Request, count: int | None = None) -> str:
    """Of the request's first `count` inputs, or of all."""
    asked = [item.content for item in request.inputs[:count]]
    settings = request.settings
    # The instructions may be all that tells two customers who open with "Hi" apart.
    who = request.owner, sorted(settings.end_user.names), settings.agent.instructions
    return _digest(who, asked)


def file_under_history(outputs: Outputs, session: SessionTransaction, response: Response) -> None:
    """For a response that has just ended."""
    if response.question_key and response.ending == "completed":
        output = outputs.read_as_it_ends(session, response)
        text = said(response.settings, (item.content for item in output))
        key = _history_key(response.question_key, text, response.calls)
        RESPONSES.put(session.tx, replace(response, history_key=key))


def find(tx: Transaction, request: Request) -> tuple[Response, int] | None:
    """The response that gave the request's last reply, and where the inputs after that begin."""
    contents = [item.content for item in request.inputs]
    end = len(contents)
    while end and not isinstance(contents[end - 1], Answer | FunctionCall):
        end -= 1
    start = end
    while start and isinstance(contents[start - 1], Answer | FunctionCall):
        start -= 1
    if end in (0, len(contents)):
        return None
    reply = contents[start:end]
    text = BETWEEN_ANSWERS.join(each.text for each in reply if isinstance(each, Answer))
    calls = [each for each in reply if isinstance(each, FunctionCall)]
    key = _history_key(question_key(request, start), text, calls)
    response = RESPONSES.last(tx, owner=request.owner, history_key=key)
    return (response, end) if response else None


def _history_key(question: str, text: str, calls: Sequence[FunctionCall]) -> str:
    return _digest(question, text.strip(), sorted(calls, key=lambda call: call.call_id))


def _digest(*values: object) -> str:
    return sha256(large_json.encode(list(values))).hexdigest()
