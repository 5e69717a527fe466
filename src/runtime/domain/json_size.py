"""How large JSON is, before it is encoded or parsed."""

from typing import Any

_PIECE = 256 * 1024  # one call into C on more would stop the event loop, even from a thread
_VALUE_BYTES = 16
_VALUES_WEIGHED = 50_000
_NOT_STRUCTURE = bytes(set(range(256)) - set(b",[{"))


def weight(value: object) -> int:
    """Roughly the length of its JSON. Of a great many values, only the first are counted."""
    total = 0
    nodes: list[Any] = [value]
    for node in nodes:
        kind = type(node)
        if kind is str:
            total += len(node)
        elif kind is dict or kind is list or kind is tuple:
            if len(nodes) > _VALUES_WEIGHED:
                break
            nodes += node.values() if kind is dict else node
    return total + _VALUE_BYTES * len(nodes)


def holds_more_values(data: bytes | bytearray, limit: int) -> bool:
    """Whether the text alone shows that it does. Parsed, small values take 20 times their size."""
    pieces = (data[start : start + _PIECE] for start in range(0, len(data), _PIECE))
    if sum(len(piece.translate(None, _NOT_STRUCTURE)) for piece in pieces) <= limit:
        return False  # even with those in its strings, which take far longer to tell apart
    quotes = commas = containers = start = 0
    while start < len(data):
        piece = bytes(data[start : start + _PIECE]).replace(b"\\\\", b"")
        start += _PIECE + piece.endswith(b"\\")  # what that escapes is no quote of the structure
        parts = piece.replace(b'\\"', b"").split(b'"')
        structure = b"".join(parts[quotes % 2 :: 2])
        quotes += len(parts) - 1
        commas += structure.count(b",")
        containers += structure.count(b"[") + structure.count(b"{")
        if max(quotes // 4, commas, containers - 1) > limit:  # every other string may be a key
            return True
    return False
