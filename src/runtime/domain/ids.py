"""Opaque ids. Each sorts by a number in it, so it is a cursor even once its record is gone.

What belongs to a session is numbered by the session's counter. The rest is numbered by the time.
"""

import re
import secrets
import time

_SHAPE = re.compile(r"[a-z]+[_-][0-9a-f]{32}")
_last_stamp = 0


def new_id(prefix: str) -> str:
    """`prefix` includes its separator, as in `sess_` or `file-`."""
    global _last_stamp
    _last_stamp = max(_last_stamp + 1, time.time_ns() // 1000)
    return numbered_id(prefix, _last_stamp)


def numbered_id(prefix: str, number: int) -> str:
    return f"{prefix}{number:014x}{secrets.token_hex(9)}"


def number_in(id: str) -> int:
    return int(id[-32:-18], 16)


def is_id(text: str, prefix: str) -> bool:
    return text.startswith(prefix) and _SHAPE.fullmatch(text) is not None
