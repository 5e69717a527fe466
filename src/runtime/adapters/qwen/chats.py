"""The files in which Qwen Code 0.24 saves its sessions.

It looks for one in a directory named after the workspace's path, and resumes it only if the
records name that path too.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from agent_sandbox.runtime.adapters.adapter import Plan
from agent_sandbox.runtime.adapters.home import open_file, saved_thread
from agent_sandbox.runtime.disk.removal import remove

CHATS = "qwen/projects"

_CWD = re.compile(rb'"cwd":"(?:[^"\\]++|\\.)*+"')


def refile_chat(plan: Plan, max_line_bytes: int) -> None:
    """Put a session that was saved in a workspace at another path where it will now be found.

    Only for use while no CLI runs in the home. If it is cut short, the next call completes it.
    """
    chat = saved_thread(plan.home, CHATS, str(plan.thread_id))
    if chat is None or chat.parents[2] != plan.home / CHATS:
        return
    with suppress(FileNotFoundError):  # it is no regular file, which Qwen Code will report
        _rewrite_cwd(chat, plan.cwd, max_line_bytes)
    project, wanted = chat.parents[1], plan.home / CHATS / _project_name(plan.cwd)
    if project != wanted:
        remove(wanted)
        project.rename(wanted)


def _project_name(cwd: str) -> str:
    """A dash for each UTF-16 unit that is no ASCII letter or digit."""
    return re.sub(r"[^a-zA-Z0-9]", lambda other: "--" if other[0] > "\uffff" else "-", cwd)


def _rewrite_cwd(chat: Path, cwd: str, max_line_bytes: int) -> None:
    field, draft = b'"cwd":' + msgspec.json.encode(cwd), chat.with_suffix(".draft")
    with open_file(chat, "rb") as source:
        recorded = _CWD.search(source.readline(max_line_bytes))
        if recorded is None or recorded[0] == field:
            return
        source.seek(0)
        remove(draft)
        with open_file(draft, "xb") as copy:
            while line := source.readline(max_line_bytes):
                copy.write(line.replace(recorded[0], field, 1))
            copy.flush()
            os.fsync(copy.fileno())
    draft.replace(chat)
