"""Dotted paths into a relay's JSON, such as `choices.0.message.content`."""

import re
from typing import Any

from agent_sandbox.runtime.gateway.bridge.config import Mistake


def require(key: str, path: str) -> None:
    if not re.fullmatch(r"[^.\[\]$*\s]+(\.[^.\[\]*\s]+)*", path):
        raise Mistake(key, "Not a dotted path, such as choices.0.message.content.")


def get(document: Any, path: str) -> Any:
    """None where the path leads nowhere."""
    holder, step = _locate(document, path)
    return None if holder is None else holder[step]


def pop(document: Any, path: str) -> Any:
    holder, step = _locate(document, path)
    return None if holder is None else holder.pop(step)


def put(document: Any, path: str, value: Any) -> None:
    """Objects are made along the way. A numbered step works in those as it does in a list."""
    holder, step = _locate(document, path)
    if holder is not None:
        holder[step] = value
        return
    above, _, last = path.rpartition(".")
    parent = get(document, above) if above else document
    if isinstance(parent, dict):
        parent[last] = value
    elif above:
        put(document, above, {last: value})


def _locate(document: Any, path: str) -> tuple[Any, str | int]:
    holder, value = None, document
    step: str | int = ""
    for name in path.split("."):
        if isinstance(value, list) and name.isdecimal() and int(name) < len(value):
            step = int(name)
        elif isinstance(value, dict) and name in value:
            step = name
        else:
            return None, ""
        holder = value
        value = holder[step]
    return holder, step
