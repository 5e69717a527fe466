"""The state directory's layout, and the lock that keeps a second server out."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from agent_sandbox.runtime.disk.tree import is_directory
from agent_sandbox.runtime.domain.errors import ConfigError

_OWN_DIRECTORY = (
    "Stop it, or give this one its own ABX_AGENTS_STATE_DIR. To share one, servers need PostgreSQL."
)


@dataclass(frozen=True, slots=True)
class StateDirectory:
    root: Path

    @property
    def database(self) -> Path:
        return self.root / "state.db"

    @property
    def database_files(self) -> list[Path]:
        return [Path(f"{self.database}{end}") for end in ("", "-wal", "-shm")]

    @property
    def postgres_marker(self) -> Path:
        """Exists if the records are in PostgreSQL, and not in `database`."""
        return self.root / "uses-postgresql"

    @property
    def secret_key(self) -> Path:
        return self.root / "secret.key"

    @property
    def homes(self) -> Path:
        """A private CLI home for each session."""
        return self.root / "homes"

    @property
    def uploads(self) -> Path:
        return self.root / "files"

    @property
    def artifacts(self) -> Path:
        return self.root / "artifacts"

    @property
    def environments(self) -> Path:
        """Unpacked skills, and the HOME of each environment that has setup commands."""
        return self.root / "environments"

    @property
    def skills(self) -> Path:
        """The archive of each version in /v1/skills."""
        return self.root / "skills"

    @property
    def templates(self) -> Path:
        return self.root / "templates"

    @property
    def unsettled(self) -> Path:
        """Markers for files being made or removed, for the sweep after a crash."""
        return self.root / "unsettled"

    @property
    def probes(self) -> Path:
        """Files by which a server that starts finds out whether the others see this directory."""
        return self.root / "probes"

    @property
    def cache(self) -> Path:
        """Files that can be rebuilt if they are lost."""
        return self.root / "cache"

    @property
    def workspaces(self) -> Path:
        """Server-made workspaces: the only part of the state that callers can bind."""
        return self.root / "workspaces"

    def owner_root(self, owner: str) -> Path:
        return self.workspaces / hashlib.sha256(owner.encode()).hexdigest()[:16]

    def note_backup(self, target: Path) -> None:
        links = self.root / "backups"
        links.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            (links / hashlib.sha256(bytes(target)).hexdigest()[:16]).symlink_to(target)

    def backups(self) -> list[Path]:
        """Those that still lie where they were made."""
        return list(filter(is_directory, map(Path.readlink, self.root.glob("backups/*"))))

    def require(self) -> None:
        """For a command that works on state, and makes none."""
        if not (self.database.exists() or self.postgres_marker.exists()):
            raise ConfigError(f"There is no state in {self.root}. Is ABX_AGENTS_STATE_DIR right?")

    @contextmanager
    def claimed(self, advice: str = _OWN_DIRECTORY, *, shared: bool = False) -> Iterator[None]:
        """Create the directory if it is missing, and lock it against other servers.

        A `shared` claim admits those that share it too, and still keeps out `vacuum` and its like.
        """
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.root.stat().st_mode & 0o777 != 0o700:
                self.root.chmod(0o700)
            for part in (self.homes, self.uploads, self.artifacts, self.cache, self.workspaces):
                part.mkdir(exist_ok=True)
            lock = (self.root / "lock").open("a+")
        except OSError as error:
            raise ConfigError(
                f"The state directory {self.root} cannot be used: {error.strerror}. "
                "Set ABX_AGENTS_STATE_DIR to a directory that this user can write."
            ) from error
        with lock:
            try:
                fcntl.flock(lock, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConfigError(
                    f"Another server is using the state directory {self.root}. {advice}"
                ) from None
            yield
