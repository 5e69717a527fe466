"""Files that callers upload once, and then name by id."""

from pathlib import Path
from typing import ClassVar

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.store.blobs import Blobs
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.workspaces.recipes import FileInfo, NewFile, refusal

_UNKNOWN = ("agents.unknown_file", "No uploaded file has this id. Upload one with POST /v1/files.")


class Upload(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "uploads"
    PREFIX: ClassVar = "file-"
    NOUN: ClassVar = "file"

    filename: str
    size_bytes: int


class Uploads:
    def __init__(self, config: Config, state: StateDirectory, database: Database) -> None:
        self._quota = config.max_upload_bytes
        self._table = Table(database, Upload)
        self._blobs = Blobs(state.uploads, state, database, lambda id: self._table.count(id=id) > 0)

    async def create(self, owner: str, filename: str, data: bytes) -> Upload:
        self._check_quota(owner, len(data))
        id = Upload.new_id()
        with self._blobs.changing(id) as path:
            await run_to_end(lambda: path.write_bytes(data))
            self._check_quota(owner, len(data))  # another upload may have taken the room
            return self._table.put(
                Upload(id=id, owner=owner, filename=filename, size_bytes=len(data))
            )

    def get(self, owner: str, id: str) -> Upload:
        return self._table.get(owner, id)

    def page(self, owner: str, window: Window) -> Page[Upload]:
        return self._table.page(window, owner=owner)

    def delete(self, upload: Upload) -> None:
        with self._blobs.changing(upload.id):
            self._table.delete(upload)

    def path(self, upload: Upload) -> Path:
        return self._blobs.root / upload.id

    def read(self, owner: str, file_id: str, param: str) -> tuple[str, bytes]:
        """The name and content of an upload that a request refers to."""
        upload = self._table.find(owner=owner, id=file_id)
        if upload is None:
            raise Invalid(*_UNKNOWN, param)
        return upload.filename, self.path(upload).read_bytes()

    def describe(self, owner: str, file: NewFile) -> FileInfo:
        """Refuses a file that names an upload which is not this owner's."""
        size = len(file.data)
        if file.file_id is not None:
            upload = self._table.find(owner=owner, id=file.file_id)
            if upload is None:
                raise refusal(*_UNKNOWN, file, "file_id")
            size = upload.size_bytes
        return FileInfo(id=Upload.new_id(), parts=file.parts, size_bytes=size, file_id=file.file_id)

    def content(self, file: NewFile) -> bytes:
        """The bytes of a file that `describe` has accepted. Safe to call from a thread."""
        if file.file_id is None:
            return file.data
        try:
            return (self._blobs.root / file.file_id).read_bytes()
        except FileNotFoundError:
            raise refusal(*_UNKNOWN, file, "file_id") from None

    def _check_quota(self, owner: str, size: int) -> None:
        if self._table.total("size_bytes", owner=owner) + size > self._quota:
            raise Invalid(
                "agents.upload_quota_exceeded",
                f"Your uploads would take more than {self._quota} bytes. "
                "Delete some, or raise ABX_AGENTS_MAX_UPLOAD_BYTES.",
            )
