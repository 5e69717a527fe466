"""Makes items of what one agent says and thinks.

Only what follows a message shows whether it was the final answer, so a message stays open until
then. When a model call is made again, text that comes a second time is not passed on twice.
"""

from collections.abc import Callable
from itertools import count
from typing import Literal

from agent_sandbox.runtime.adapters.events import CliEvent, ItemDelta, ItemFinished, ItemStarted
from agent_sandbox.runtime.domain.content import Answer, Content, ItemStatus, Reasoning

_numbers = count()


class _Passage:
    """An agent's open message, or its open reasoning."""

    def __init__(
        self, kind: type[Answer | Reasoning], emit: Callable[[CliEvent], None], subagent: str | None
    ) -> None:
        self._kind = kind
        self._emit = emit
        self._subagent = subagent
        self._key: str | None = None
        self._deltas: list[str] = []
        self._retold: int | None = None  # a new attempt's length, while it only repeats the old
        self.whole = False

    @property
    def text(self) -> str:
        if len(self._deltas) != 1:
            self._deltas = ["".join(self._deltas)]
        return self._deltas[0]

    @property
    def has_begun(self) -> bool:
        return self._key is not None

    @property
    def streaming(self) -> bool:
        return self._key is not None and not self.whole and self._retold is None

    def add(self, text: str) -> None:
        if (at := self._retold) is not None:
            told = self.text
            if told.startswith(text, at):
                self._retold = at + len(text)
                return
            self._retold = None
            if len(told) - at < len(text) and told.endswith(text[: len(told) - at]):
                text = text[len(told) - at :]
            else:
                self.abandon()
                text = told[:at] + text
        if not text:
            return
        if self._key is None:
            self._key = f"passage-{next(_numbers)}"
            self._emit(ItemStarted(self._key, self._kind(), self._subagent))
        self._deltas.append(text)
        self._emit(ItemDelta(self._key, text))

    def retry(self) -> None:
        if self._key and not self.whole:
            self._retold = 0

    def complete(self, text: str) -> None:
        """Take the CLI's word for the whole text."""
        self._retold = None
        told = 0
        for delta in self._deltas:  # joining them would copy a long text in one step
            if not text.startswith(delta, told):
                self.abandon()
                told = 0
                break
            told += len(delta)
        self.add(text[told:])
        self._deltas = [text]
        self.whole = True

    def abandon(self) -> None:
        self.finish(self._kind(self.text), "incomplete")

    def finish(self, content: Content, status: ItemStatus = "completed") -> None:
        if self._key:
            status = status if self._retold is None else "incomplete"
            self._emit(ItemFinished(self._key, content, status, self._subagent))
        self._key, self._deltas, self._retold, self.whole = None, [], None, False


class Narrator:
    def __init__(self, emit: Callable[[CliEvent], None], subagent: str | None) -> None:
        self._answer = _Passage(Answer, emit, subagent)
        self._thought = _Passage(Reasoning, emit, subagent)

    @property
    def answer(self) -> str:
        return self._answer.text

    def think(self, delta: str) -> None:
        self._thought.add(delta)

    def thought(self, text: str) -> None:
        if text:
            self._thought.complete(text)
        self._end_thought()

    def say(self, delta: str) -> None:
        if delta:
            self._begin_message()
            self._answer.add(delta)

    def said(self, text: str) -> None:
        if text:
            self._begin_message()
            self._answer.complete(text)

    def retry(self) -> None:
        """The model call broke off, and is made again from its start."""
        self._thought.retry()
        self._answer.retry()

    def move_on(self) -> None:
        """More work follows, so what was said was narration."""
        self._end_message("commentary")

    def move_on_unless_speaking(self) -> None:
        """For a CLI that says when a message is whole, and may start a call before that."""
        if not self._answer.streaming:
            self.move_on()

    def conclude(self) -> None:
        self._end_message("final_answer")

    def break_off(self) -> None:
        self._thought.abandon()
        if not self._answer.whole:
            self._answer.abandon()
        self.move_on()

    def _begin_message(self) -> None:
        self._end_thought()
        if self._answer.whole:
            self.move_on()

    def _end_thought(self) -> None:
        if self._thought.has_begun:
            self._thought.finish(Reasoning(self._thought.text))

    def _end_message(self, phase: Literal["commentary", "final_answer"]) -> None:
        self._end_thought()
        self._answer.finish(Answer(self._answer.text, phase))


class Narrators(dict[str | None, Narrator]):
    """One for the session's agent, under `None`, and one for each sub-agent."""

    def __init__(self, emit: Callable[[CliEvent], None]) -> None:
        self._emit = emit

    def __missing__(self, subagent: str | None) -> Narrator:
        return self.setdefault(subagent, Narrator(self._emit, subagent))
