"""The caller's W3C trace context. It is stored with the input, since any server may run that."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Self

from msgspec import Struct

_LONGEST = 512  # the least that the standard asks to be passed on


class TraceContext(Struct, frozen=True):
    """The two headers as they came. One that is not valid is ignored when it is used."""

    traceparent: str
    tracestate: str = ""

    @classmethod
    def of(cls, headers: Mapping[str, str]) -> Self | None:
        parent, state = headers.get("traceparent", ""), headers.get("tracestate", "")
        if not 0 < len(parent) <= _LONGEST:
            return None
        return cls(parent, state if len(state) <= _LONGEST else "")


caller_trace: ContextVar[TraceContext | None] = ContextVar("caller_trace", default=None)
"""That of the request which is being served, if this server exports traces."""
