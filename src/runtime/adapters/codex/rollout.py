"""What Codex 0.177 offers only through a thread's rollout, the file in which it saves it."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec

from agent_sandbox.runtime.adapters.adapter import Plan
from agent_sandbox.runtime.adapters.home import (
    Tail,
    end_torn_lines,
    open_file,
    saved_thread,
    saved_threads,
    whole_lines,
)
from agent_sandbox.runtime.adapters.rpc import Json, decode
from agent_sandbox.runtime.adapters.short_prompt import multi_agent
from agent_sandbox.runtime.domain.config import MIB
from agent_sandbox.runtime.domain.content import Command

DIRECTORY = "codex/sessions"

_TAG = "operator_instructions_for_this_agent"
_INSTRUCTIONS = re.compile(rb'"<%b>(?<=":"<%b>)(?:[^"\\]++|\\.)*+"' % ((_TAG.encode(),) * 2))
_CUSTOM_PROMPT = re.compile(
    rb'(?<="base_instructions":)\{"text":"(?:[^"\\]++|\\.)*+","provenance":\{"type":"custom"\}\}'
)
_NO_SUBAGENTS = re.compile(rb'(?<="multi_agent_version":)"disabled"')
_WITHDRAWN = b'"(Instructions that no longer apply.)"'
_LONGEST_CALL = 4 * MIB  # a longer line is a message or an image, and would stall the event loop
_ENCRYPTED = "gAAAA"  # how a Fernet token starts; OpenAI's models may seal what they delegate
_EXIT = re.compile(r"^Process exited with code (\d+)$.*?^Output:\n(.*)", re.DOTALL | re.MULTILINE)


def framed(instructions: str) -> str:
    return f"<{_TAG}>\n{instructions}\n</{_TAG}>"


def has_subagents(home: Path) -> bool:
    """Codex finds them only in its index, which it fills from the rollouts as it first makes it."""
    return any(islice(saved_threads(home, DIRECTORY), 1, None))


def prepare_resume(plan: Plan, max_line_bytes: int) -> bool:
    """Returns whether the thread holds the plan's instructions already, or needs none.

    What must leave the history is overwritten in place, because Codex keeps offsets into the file.
    """
    end_torn_lines(plan.home, DIRECTORY)
    wanted = framed(plan.agent.instructions) if plan.agent.instructions else None
    present = wanted is None
    if plan.thread_id and (path := saved_thread(plan.home, DIRECTORY, plan.thread_id)):
        with suppress(OSError, ValueError), open_file(path, "r+b") as file:
            if not plan.grant.short_prompt:
                _unpin(file, _CUSTOM_PROMPT, max_line_bytes)
            if multi_agent(plan) is not False:
                _unpin(file, _NO_SUBAGENTS, max_line_bytes)
            present |= _withdraw_old_instructions(file, wanted, max_line_bytes)
            if plan.untaken_steers:
                _withdraw_steers(file, plan.untaken_steers, max_line_bytes)
    return present


def _unpin(file: BinaryIO, setting: re.Pattern[bytes], max_line_bytes: int) -> None:
    """A thread keeps some settings that it began with, which its first line has."""
    for start, line in _placed_lines(file, max_line_bytes):
        if found := setting.search(line):
            _overwrite(file, start + found.start(), len(found[0]), b"null")
        elif start == 0:
            return


def _withdraw_old_instructions(file: BinaryIO, wanted: str | None, max_line_bytes: int) -> bool:
    """Instructions are a message in the history, which a resume leaves as it is."""
    present = False
    for start, line in _placed_lines(file, max_line_bytes):
        for found in _INSTRUCTIONS.finditer(line):
            if msgspec.json.decode(found[0]) == wanted:
                present = True
            else:
                _overwrite(file, start + found.start(), len(found[0]), _WITHDRAWN)
    return present


def _withdraw_steers(file: BinaryIO, keys: Collection[str], max_line_bytes: int) -> None:
    """Codex saves steering before it reports it, so a stop or a crash can come between the two."""
    latest: tuple[int, int, Json] | None = None
    for start, line in _placed_lines(file, max_line_bytes):
        match record := decode(line):
            case {"type": "response_item", "payload": {"role": "user"} | {"type": "withdrawn"}}:
                latest = start, len(line) - 1, record
            case {"payload": {"item": {"client_id": str(key)}}} if key in keys and latest:
                at, size, message = latest
                message["payload"] = {"type": "withdrawn"}  # Codex skips a type that it lacks
                message.pop("metadata", None)
                _overwrite(file, at, size, msgspec.json.encode(message))


def _placed_lines(file: BinaryIO, max_line_bytes: int) -> Iterator[tuple[int, bytes]]:
    file.seek(0)
    for line in whole_lines(file, max_line_bytes):
        yield file.tell() - len(line), line


def _overwrite(file: BinaryIO, at: int, size: int, json: bytes) -> None:
    if len(json) <= size:
        os.pwrite(file.fileno(), json.ljust(size), at)


class Rollout(Tail):
    """What a thread saves from now on."""

    def __init__(self, home: Path, path: Path, max_line_bytes: int) -> None:
        super().__init__(home, path, max_line_bytes)
        self._commands: dict[str, str] = {}
        self.tasks: dict[str, str] = {}  # what sub-agents were told, by call id
        self.skip()

    def summary(self) -> str | None:
        found = [r["payload"].get("message") for r in self.read() if r.get("type") == "compacted"]
        # A paragraph that tells the model what a summary is comes first.
        return str(found[-1]).split("\n", 1)[-1] if found and found[-1] else None

    def commands(self, before: str | None) -> Iterator[tuple[str, Command]]:
        """The commands that ended before an item, by call id.

        One that Codex refuses, or that its sandbox stops at once, is reported nowhere else.
        """
        for record in self.read(before, longest=_LONGEST_CALL):
            match record.get("payload"):
                case {"name": "exec_command", "call_id": str(key), "arguments": str(arguments)}:
                    self._commands[key] = str(decode(arguments.encode()).get("cmd", ""))
                case {"name": "spawn_agent", "call_id": str(key), "arguments": str(arguments)}:
                    task = str(decode(arguments.encode()).get("message", ""))
                    if not task.startswith(_ENCRYPTED):
                        self.tasks[key] = task
                case {"call_id": str(key), "output": str(text)} if key in self._commands:
                    ending = _EXIT.search(text)
                    text, status = (ending[2], int(ending[1])) if ending else (text, None)
                    yield key, Command(self._commands.pop(key), text=text, exit_code=status)
