"""Dotted paths into a relay's JSON, such as `choices.0.message.content`."""

import re
import sys
from functools import cache
from typing import Any

from agent_sandbox.runtime.gateway.bridge.config import Mistake


def require(key: str, path: str) -> None:
    if not re.fullmatch(r"[^.\[\]$*\s]+(\.[^.\[\]*\s]+)*", path):
        raise Mistake(key, "Not a dotted path, such as choices.0.message.content.")


def get(document: Any, path: str) -> Any:
    """None where the path leads nowhere. Each chunk of a stream comes here a dozen times."""
    for key, index in _steps(path):
        if isinstance(document, dict):
            document = document.get(key)
        elif isinstance(document, list) and index < len(document):
            document = document[index]
        else:
            return None
    return document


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
    """What holds the path's last step, and that step. None if it is not there."""
    above, _, name = path.rpartition(".")
    holder = get(document, above) if above else document
    if isinstance(holder, list) and name.isdecimal() and int(name) < len(holder):
        return holder, int(name)
    return (holder, name) if isinstance(holder, dict) and name in holder else (None, "")


@cache
def _steps(path: str) -> tuple[tuple[str, int], ...]:
    """Each as a key and as an index. Paths come only from the code and the operator's file."""
    return tuple((name, int(name) if name.isdecimal() else sys.maxsize) for name in path.split("."))
