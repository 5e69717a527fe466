"""Files that callers upload once, and then name by id."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.syncing import write_synced
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import Invalid, NotFound
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.store.blobs import Blobs
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.store.upload_expiry import first_to_expire
from agent_sandbox.runtime.store.workers import Workers
from agent_sandbox.runtime.workspaces.recipes import FileInfo, NewFile, refusal

_UNKNOWN = ("agents.unknown_file", "No uploaded file has this id. Upload one with POST /v1/files.")


class Upload(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "uploads"
    PREFIX: ClassVar = "file-"
    NOUN: ClassVar = "file"

    filename: str
    size_bytes: int
    purpose: str = "user_data"
    expires_at: float | None = None


_UPLOADS = Table(Upload)


class Uploads:
    def __init__(self, config: Config, state: StateDirectory, store: Store) -> None:
        self.expiries = Workers[None](lambda _: self._expire())
        self._quota = config.max_upload_bytes
        self._store = store
        self._blobs = Blobs(
            state.uploads, state, store, lambda tx, id: _UPLOADS.count(tx, id=id) > 0
        )

    async def recover(self) -> None:
        await self._blobs.recover()
        await self._expire()

    async def create(
        self, owner: str, filename: str, data: bytes, purpose: str, lifetime: float | None
    ) -> Upload:
        now = time.time()
        upload = Upload(
            id=Upload.new_id(),
            owner=owner,
            created_at=now,
            filename=filename,
            size_bytes=len(data),
            purpose=purpose,
            expires_at=None if lifetime is None else now + lifetime,
        )

        def add(tx: Transaction) -> Upload:
            tx.lock(f"uploads of {owner}")
            self._check_quota(tx, upload)  # another upload may have taken the room
            if lifetime is not None:
                tx.after_commit(lambda: self.expiries.wake(None))
            return _UPLOADS.put(tx, upload)

        await self._store.read(lambda tx: self._check_quota(tx, upload))
        async with self._blobs.changing(upload.id) as path:
            await run_to_end(lambda: write_synced(path, data))
            return await self._store.run(add)

    async def get(self, owner: str, id: str) -> Upload:
        return await self._store.read(lambda tx: _UPLOADS.get(tx, owner, id))

    async def page(self, owner: str, window: Window, purpose: str | None) -> Page[Upload]:
        where = {} if purpose is None else {"purpose": purpose}
        return await self._store.read(lambda tx: _UPLOADS.page(tx, window, owner=owner, **where))

    async def delete(self, upload: Upload) -> None:
        async with self._blobs.changing(upload.id):
            await self._store.run(lambda tx: _UPLOADS.delete(tx, upload))

    def path(self, upload: Upload) -> Path:
        return self._blobs.root / upload.id

    async def read(self, owner: str, file_id: str, param: str) -> tuple[str, bytes]:
        """The name and content of an upload that a request refers to."""
        with suppress(NotFound, FileNotFoundError):
            upload = await self.get(owner, file_id)
            return upload.filename, await asyncio.to_thread(self.path(upload).read_bytes)
        raise Invalid(*_UNKNOWN, param)

    async def describe(self, owner: str, files: Sequence[NewFile]) -> tuple[FileInfo, ...]:
        """Refuses a file that names an upload which is not this owner's."""

        def describe(tx: Transaction, file: NewFile) -> FileInfo:
            id, size = Upload.new_id(), len(file.data)
            if file.file_id is not None:
                upload = _UPLOADS.find(tx, owner=owner, id=file.file_id)
                if upload is None:
                    raise refusal(*_UNKNOWN, file, "file_id")
                size = upload.size_bytes
            return FileInfo(id=id, parts=file.parts, size_bytes=size, file_id=file.file_id)

        return await self._store.read(lambda tx: tuple(describe(tx, file) for file in files))

    def content(self, file: NewFile) -> bytes:
        """The bytes of a file that `describe` has accepted. Safe to call from a thread."""
        if file.file_id is None:
            return file.data
        try:
            return (self._blobs.root / file.file_id).read_bytes()
        except FileNotFoundError:
            raise refusal(*_UNKNOWN, file, "file_id") from None

    async def _expire(self) -> None:
        """Delete the upload that expires first, or wait for its time. Any server may."""

        def first(tx: Transaction) -> Upload | None:
            return _UPLOADS.find(tx, id=id) if (id := first_to_expire(tx)) else None

        if upload := await self._store.read(first):
            if (left := (upload.expires_at or 0) - time.time()) <= 0:
                await self.delete(upload)
            self.expiries.unschedule(None)
            self.expiries.wake_after(left, None)

    def _check_quota(self, tx: Transaction, upload: Upload) -> None:
        if _UPLOADS.total(tx, "size_bytes", owner=upload.owner) + upload.size_bytes > self._quota:
            raise Invalid(
                "agents.upload_quota_exceeded",
                f"Your uploads would take more than {self._quota} bytes. "
                "Delete some, or raise ABX_AGENTS_MAX_UPLOAD_BYTES.",
            )
