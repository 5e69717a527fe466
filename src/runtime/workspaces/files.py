"""What callers do with the files of a live environment: add one, and page through them."""

import asyncio
import os
from base64 import urlsafe_b64decode, urlsafe_b64encode
from itertools import islice

from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.disk.tree import Entry, walk
from agent_sandbox.runtime.domain.errors import Invalid, Refusal
from agent_sandbox.runtime.domain.paging import Page, Window, bad_cursor, first_page
from agent_sandbox.runtime.domain.paths import Parts, is_control_directory
from agent_sandbox.runtime.workspaces.recipes import FileInfo, NewFile, check_paths
from agent_sandbox.runtime.workspaces.records import Environment
from agent_sandbox.runtime.workspaces.uploads import Uploads
from agent_sandbox.runtime.workspaces.writing import Addition


async def add_file(environment: Environment, file: NewFile, uploads: Uploads) -> FileInfo:
    check_paths([file])
    [info] = await uploads.describe(environment.owner, [file])
    addition = Addition(_workspace(environment))
    try:
        await run_to_end(lambda: addition.add([file], uploads.content))
    except Refusal:
        addition.undo()
        raise
    return info


async def list_files(environment: Environment, start: Parts, window: Window) -> Page[Entry]:
    """A token names the last file given, so files that come and go move no other between pages."""
    after = None if window.after is None else _position(window.after, start, window)
    entries = walk(_workspace(environment), start, descending=window.order == "desc", after=after)
    if any(map(is_control_directory, start)):
        return Page([], False)
    try:
        found = await asyncio.to_thread(list, islice(entries, window.limit + 1))
        return first_page(found, window.limit)
    except (FileNotFoundError, NotADirectoryError):
        return Page([], False)
    except OSError as error:
        message = f"The directory cannot be listed, and no link is followed: {error.strerror}."
        raise Invalid("agents.path_refused", message, "path") from error


def token_after(entry: Entry, window: Window) -> str:
    return urlsafe_b64encode(os.fsencode("/".join((window.order, *entry.parts)))).decode()


def _workspace(environment: Environment) -> str:
    environment.require_on_server("Read and write its files there.")
    if fault := environment.workspace_fault():
        raise Invalid("agents.workspace_unavailable", fault)
    return environment.workspace


def _position(token: str, start: Parts, window: Window) -> Parts:
    try:
        order, *names = os.fsdecode(urlsafe_b64decode(token)).split("/")
    except ValueError:
        raise bad_cursor("page") from None
    if order != window.order or not names or tuple(names[: len(start)]) != start:
        raise bad_cursor("page")
    return tuple(names)
