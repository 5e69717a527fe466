"""The shapes that all resources share."""

from collections.abc import Callable
from typing import Literal, TypeVar

from agent_sandbox.handlers.call import Json
from agent_sandbox.runtime.domain.paging import Page

T = TypeVar("T")

MASK = "***"  # stands for a stored secret

Compute = Literal["local_process", "local_state", "none"]


def marked(body: Json, compute: Compute, *differences: str | None, **extra: object) -> Json:
    """Add the `x_agent_sandbox` marker. A difference of `None` is one that does not apply."""
    codes = [code for code in differences if code]
    body["x_agent_sandbox"] = {"local": True, "compute": compute, "differences": codes, **extra}
    return body


def listing(page: Page[T], shape: Callable[[T], Json]) -> Json:
    data = [shape(entry) for entry in page.entries]
    envelope = {
        "object": "list",
        "data": data,
        "first_id": data[0]["id"] if data else None,
        "last_id": data[-1]["id"] if data else None,
        "has_more": page.has_more,
    }
    return marked(envelope, "local_state")


def deleted(id: str, object: str, *differences: str | None) -> Json:
    return marked({"id": id, "object": object, "deleted": True}, "local_state", *differences)


def seconds(moment: float | None) -> int | None:
    return None if moment is None else int(moment)
