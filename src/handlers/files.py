"""/v1/files"""

import asyncio
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from agent_sandbox.handlers.call import Call, FormFile, Json, Reply
from agent_sandbox.handlers.recipes import decoded, within_limit
from agent_sandbox.handlers.wire import deleted, listing, marked, seconds
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.pacing.slices import SLICE
from agent_sandbox.runtime.workspaces.uploads import Upload

_LIFETIMES = {"batch": 30 * 24 * 3600}
"""In seconds, for an upload that has no `expires_after`."""

_BYTES = "application/octet-stream"


async def agents_files_create(call: Call) -> Reply:
    if isinstance(file := call.body.get("file"), FormFile):
        name, data = file.name, within_limit(call, file.data, "file")
    else:
        name = call.body["filename"]
        data = await call.compute(lambda: decoded(call, call.body["data"], "data"))
    purpose, expiry = call.body["purpose"], call.body.get("expires_after")
    lifetime = expiry["seconds"] if expiry else _LIFETIMES.get(purpose)
    return _wire(await call.runtime.uploads.create(call.owner, name, data, purpose, lifetime))


async def agents_files_list(call: Call) -> Reply:
    page = await call.runtime.uploads.page(call.owner, call.window, call.query.get("purpose"))
    return listing(page, _wire)


async def agents_files_get(call: Call) -> Reply:
    return _wire(await _upload(call))


async def agents_files_content(call: Call) -> Reply:
    upload = await _upload(call)
    return await attachment(call.runtime.uploads.path(upload), upload.filename, Upload.NOUN)


async def agents_files_delete(call: Call) -> Reply:
    upload = await _upload(call)
    await call.runtime.uploads.delete(upload)
    return deleted(upload.id, "file")


async def attachment(path: Path, filename: str, noun: str) -> Response:
    """A large file is read as it is sent, and comes whole even if it is deleted meanwhile."""

    def begin() -> Response:
        file = path.open("rb")
        if (size := os.fstat(file.fileno()).st_size) <= SLICE:
            with file:
                return download(file.read(), filename)
        headers = _saved_as(filename) | {"Content-Length": str(size)}
        return StreamingResponse(_pieces(file), headers=headers, media_type=_BYTES)

    try:
        return await asyncio.to_thread(begin)
    except FileNotFoundError:  # deleted a moment ago
        raise NotFound.resource(noun) from None


def download(data: bytes, filename: str) -> Response:
    return Response(data, headers=_saved_as(filename), media_type=_BYTES)


async def _pieces(file: BinaryIO) -> AsyncIterator[bytes]:
    with file:
        while piece := await asyncio.to_thread(file.read, SLICE):
            yield piece


def _saved_as(filename: str) -> dict[str, str]:
    """Has a browser save and never render, under a name that is only ever a name."""
    name = filename.replace("\\", "/").rpartition("/")[2][-255:] or "file"
    quoted = quote(name)
    parameter = f'filename="{name}"' if quoted == name else f"filename*=UTF-8''{quoted}"
    return {
        "Content-Disposition": f"attachment; {parameter}",
        "X-Content-Type-Options": "nosniff",
    }


async def _upload(call: Call) -> Upload:
    return await call.runtime.uploads.get(call.owner, call.path["file_id"])


def _wire(upload: Upload) -> Json:
    body = {
        "id": upload.id,
        "object": "file",
        "bytes": upload.size_bytes,
        "created_at": seconds(upload.created_at),
        "filename": upload.filename,
        "purpose": upload.purpose,
        "status": "processed",
    }
    if upload.expires_at is not None:
        body["expires_at"] = seconds(upload.expires_at)
    return marked(body, "local_state", "local_blob")
