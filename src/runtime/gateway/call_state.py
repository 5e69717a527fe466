"""What the gateway keeps between the model calls of one CLI process.

Only `extras` outlasts the process. The next one learns the rest again, from the same refusals.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from agent_sandbox.runtime.domain.content import Prompt
from agent_sandbox.runtime.gateway.extras import Extras
from agent_sandbox.runtime.gateway.history.transcript import Edits
from agent_sandbox.runtime.gateway.parameters import Parameters
from agent_sandbox.runtime.gateway.protocols import plain_call_id


@dataclass(slots=True)
class Lessons:
    """What one route has shown of itself. Another may take what this one refuses."""

    edits: Edits | None = None
    parameters: Parameters = field(default_factory=Parameters)
    down_until: float = 0  # by the event loop's clock


@dataclass(slots=True)
class CallState:
    deadline: float = 0  # of the latest turn, by the event loop's clock
    prompt: Prompt | None = None  # of the latest turn
    on_cut: Callable[[], Awaitable[None]] | None = None  # told of that turn's first cut call
    watch: Callable[[bytes], AbstractContextManager[None]] | None = None  # encloses its calls
    compaction_due: bool = False  # history is being cut that a summary would stand for
    lessons: dict[str, Lessons] = field(default_factory=lambda: defaultdict(Lessons))  # by route
    extras: Extras = field(default_factory=Extras)
    _call_ids: set[str] = field(default_factory=set)

    def unused_call_id(self, given: str, body: bytes) -> str:
        """Some relays number each reply's calls from `call_0`.

        Qwen Code 0.24 does not run a call that has the id and the arguments of an earlier one.
        """
        if not given or given in self._call_ids or b'"%b"' % given.encode() in body:
            return plain_call_id()
        self._call_ids.add(given)
        return given
