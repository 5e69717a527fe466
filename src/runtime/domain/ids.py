"""Opaque ids that sort by age, so that an id is its own cursor even after its record is gone."""

import re
import secrets
import time

_SHAPE = re.compile(r"[a-z]+[_-][0-9a-f]{32}")
_last_stamp = 0


def new_id(prefix: str) -> str:
    """`prefix` includes its separator, as in `sess_` or `file-`."""
    global _last_stamp
    _last_stamp = max(_last_stamp + 1, time.time_ns() // 1000)
    return f"{prefix}{_last_stamp:014x}{secrets.token_hex(9)}"


def is_id(text: str, prefix: str) -> bool:
    return text.startswith(prefix) and _SHAPE.fullmatch(text) is not None
