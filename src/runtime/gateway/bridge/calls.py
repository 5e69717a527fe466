"""Puts a reply's tool calls together from the fragments in which a relay sends them."""

import secrets
from typing import Any

import msgspec
from msgspec import Struct

from agent_sandbox.runtime.gateway.bridge.chat import ToolCall, parse_arguments


class Function(Struct):
    name: str | None = None
    arguments: Any = None


class Fragment(Struct):
    function: Function | None = None
    index: int | None = None
    id: str | None = None
    extra_content: Any = None


class Calls:
    """Some relays give every call the same index or id, or none, and some repeat id and name."""

    def __init__(self) -> None:
        self.begun: list[ToolCall] = []
        self._open: dict[int | None, ToolCall] = {}

    def add(self, fragment: Fragment) -> None:
        function = fragment.function or Function()
        name, arguments = function.name or "", function.arguments
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else msgspec.json.encode(arguments).decode()
        call = self._open.get(fragment.index)
        if call is None or (name and _names_another(call, fragment, name)):
            call = self._begin(fragment.index, fragment.id or "", name)
        elif follows(call.arguments, arguments):
            if arguments == call.arguments:
                arguments = ""  # a last chunk that repeats the call, which must not run twice
            else:
                call = self._begin(fragment.index, fragment.id or call.id, call.name)
        call.name = call.name or name
        call.arguments += arguments
        call.extra_content = fragment.extra_content or call.extra_content

    def finish(self) -> list[ToolCall]:
        """Each gets an id of its own, since that is what pairs it with its result."""
        taken = {""}
        for call in self.begun:
            if call.id in taken:
                call.id = f"call_{secrets.token_hex(12)}"
            taken.add(call.id)
        return self.begun

    def _begin(self, index: int | None, id_: str, name: str) -> ToolCall:
        call = self._open[index] = ToolCall(id_, name)
        self.begun.append(call)
        return call


def follows(earlier: Any, arguments: Any) -> bool:
    """Whether these arguments open an object after a whole one, and so cannot continue it."""
    if isinstance(earlier, str) and isinstance(arguments, str):
        return arguments.lstrip().startswith("{") and parse_arguments(earlier) is not None
    return isinstance(earlier, dict) and bool(arguments)


def _names_another(call: ToolCall, fragment: Fragment, name: str) -> bool:
    if call.name not in ("", name):
        return True
    return fragment.id != call.id if fragment.id else fragment.index is None
