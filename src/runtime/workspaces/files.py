"""What callers do with the files of a live environment: write, read and list them."""

import asyncio
import os
import stat
from base64 import urlsafe_b64decode, urlsafe_b64encode
from itertools import islice

from agent_sandbox.runtime.disk.listings import KEEP_SECONDS, Listings
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.disk.tree import Entry, mode_of, opened, read_file, walk
from agent_sandbox.runtime.domain.errors import Invalid, NotFound, Refusal
from agent_sandbox.runtime.domain.paging import Page, Window, bad_cursor, first_page
from agent_sandbox.runtime.domain.paths import Parts, is_control_directory
from agent_sandbox.runtime.workspaces.checkouts import admitted
from agent_sandbox.runtime.workspaces.recipes import FileInfo, NewFile, check_paths
from agent_sandbox.runtime.workspaces.records import Environment
from agent_sandbox.runtime.workspaces.uploads import Uploads
from agent_sandbox.runtime.workspaces.writing import Addition

_LISTINGS = Listings()


async def write_file(
    environment: Environment, file: NewFile, uploads: Uploads, *, replace: bool = False
) -> FileInfo:
    def write() -> None:
        if replace:
            addition.replace(file, uploads.content(file))
        else:
            addition.add([file], uploads.content)

    [file] = admitted([file], hosted=environment.type == "openai_hosted")
    check_paths([file])
    [info] = await uploads.describe(environment.owner, [file])
    addition = Addition(_workspace(environment))
    try:
        await run_to_end(write)
    except Refusal:
        addition.undo()
        raise
    return info


async def file_content(environment: Environment, parts: Parts, limit: int) -> bytes:
    def read() -> bytes:
        with opened(workspace, parts[:-1]) as directory:
            if not stat.S_ISREG(mode_of(directory, parts[-1])):
                raise Invalid("agents.path_refused", "That is not a regular file.", "path")
        if (data := read_file(workspace, parts, limit)) is None:
            message = f"The file has more than {limit} bytes (ABX_AGENTS_MAX_FILE_BYTES)."
            raise Invalid("agents.file_too_large", message, "path")
        return data

    workspace = _workspace(environment)
    try:
        return await asyncio.to_thread(read)
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound.resource("file", "path") from None
    except OSError as error:
        message = f"The file cannot be read, and no link is followed: {error.strerror}."
        raise Invalid("agents.path_refused", message, "path") from error


async def list_files(environment: Environment, start: Parts, window: Window) -> Page[Entry]:
    """A token names the last file given, so files that come and go move no other between pages."""
    after = None if window.after is None else _position(window.after, start, window)
    workspace, descending = _workspace(environment), window.order == "desc"
    entries = walk(workspace, start, descending=descending, after=after, names_in=_LISTINGS.names)
    if any(map(is_control_directory, start)):
        return Page([], False)
    try:
        found = await asyncio.to_thread(list, islice(entries, window.limit + 1))
        asyncio.get_running_loop().call_later(KEEP_SECONDS + 1, _LISTINGS.forget_unused)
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
