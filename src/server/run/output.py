"""What `run` prints: text for a person, or JSON lines for a script."""

import json
import os
import re
import sys
from collections.abc import Callable
from textwrap import shorten
from typing import TextIO

from agent_sandbox.server.run.api import Json

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Controls but the tab and the newline, and the marks that reorder a line.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LAST_LINES = 8
_WIDTH = 200


def harmless(text: str) -> str:
    """Text that cannot drive a terminal, however it is cut into pieces."""
    plain = _COLOUR.sub("", text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], plain)


class Output:
    """Standard output has the answer alone, unless it is a terminal, where messages stream."""

    def __init__(self, as_json: bool, on_close: Callable[[], None]) -> None:
        self._as_json = as_json
        self._on_close = on_close
        self._streams = sys.stdout.isatty()
        self._in_line = False
        self._announced: str | None = None  # the item that the last lines were about
        self._answer: list[str] = []

    def event(self, event: Json) -> None:
        kind, item = event["type"].removeprefix("agent.session."), event.get("item", {})
        if kind == "turn.item.done" and _is_answer(item):
            self._answer.append(_text(item))
        if self._as_json:
            self._write(sys.stdout, json.dumps(event) + "\n")
        elif kind == "turn.output_text.delta" and self._streams:
            self._write(sys.stdout, harmless(event["delta"]))
            self._in_line, self._announced = not event["delta"].endswith("\n"), None
        elif kind == "turn.item.added" and item["type"] == "command_execution":
            self._announce(item)
        elif kind == "turn.item.done":
            self._finish(item)
        elif kind == "requires_action":
            self.note("The turn waits for an answer. Give it in the console or through the API.")

    def result(
        self, session_id: str | None, status: str, error: Json | None, usage: Json | None
    ) -> None:
        if self._as_json:
            text = "\n\n".join(self._answer)
            result = {"type": "result", "session_id": session_id, "status": status}
            result_line = result | {"output_text": text, "error": error, "usage": usage}
            self._write(sys.stdout, json.dumps(result_line) + "\n")
        if status == "failed" and error:
            self.note(f"The turn failed ({error['code']}). {error['message']}")
        elif error:
            self.note(error["message"])
        elif status == "cancelled":
            self.note("Cancelled.")

    def note(self, text: str) -> None:
        self._progress("agent-sandbox: ", text)

    def _finish(self, item: Json) -> None:
        if item["type"] == "reasoning" or item.get("role") == "user":
            return
        if item["type"] != "message":
            self._announce(item)
            if outcome := _outcome(item):
                self._progress("  ", outcome)
        elif self._streams:
            self._end_line()
        elif _is_answer(item):
            self._write(sys.stdout, harmless(_text(item)).removesuffix("\n") + "\n")
        else:
            self._progress("> ", _text(item))

    def _announce(self, item: Json) -> None:
        if self._announced != item["id"]:
            self._progress(*_heading(item))
            self._announced = item["id"]

    def _progress(self, mark: str, text: str) -> None:
        """Later lines are indented, so that none can pass for a line of ours."""
        self._end_line()
        self._announced = None
        self._write(sys.stderr, mark + harmless(text).strip("\n").replace("\n", "\n  ") + "\n")

    def _end_line(self) -> None:
        if self._in_line:
            self._in_line = False
            self._write(sys.stdout, "\n")

    def _write(self, stream: TextIO, text: str) -> None:
        data = text.encode(stream.encoding, "backslashreplace")
        try:
            stream.buffer.write(data)
            stream.buffer.flush()
        except OSError:  # the reader is gone, as after `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            self._on_close()


def _is_answer(item: Json) -> bool:
    return item.get("phase") == "final_answer" and item["status"] == "completed"


def _text(message: Json) -> str:
    return "".join(part["text"] for part in message["content"])


def _heading(item: Json) -> tuple[str, str]:
    match item:
        case {"command": command}:
            return "$ ", command
        case {"name": "file_change", "arguments": {"changes": changes}}:
            return "* ", "\n".join(f"{one['kind']['type']} {one['path']}" for one in changes)
        case {"name": name, "arguments": {"file_path": path}}:
            return "* ", f"{name} {path}"
        case {"name": name, "arguments": arguments}:
            brief = json.dumps(arguments, ensure_ascii=False)[: 2 * _WIDTH]
            return "* ", shorten(f"{name} {brief}", _WIDTH)
        case {"action": {"query": query}}:
            return "* ", f"search {query}"
    return "* ", item["type"].removesuffix("_call").replace("_", " ")


def _outcome(item: Json) -> str:
    """The end of a command's output, and how a call went if that was not well."""
    printed = (item["output"] or "").strip("\r\n") if "command" in item else ""
    lines = printed.rsplit("\n", _LAST_LINES) if printed else []
    if len(lines) > _LAST_LINES:
        lines[0] = "..."
    # Of a progress line, only its last state.
    lines = [line.rstrip("\r").rpartition("\r")[2][:_WIDTH] for line in lines]
    if code := item.get("exit_code"):
        lines.append(f"(exit status {code})")
    elif (status := item.get("status", "completed")) != "completed":
        lines.append(f"({item.get('error') or status})")
    return "\n".join(lines)
