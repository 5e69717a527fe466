"""Each session's events, numbered from 1."""

from agent_sandbox.runtime.store.database import Database

# What one reader holds in memory at a time, unless a single event is larger.
BATCH = 128
BATCH_BYTES = 256 * 1024


class EventLog:
    def __init__(self, database: Database) -> None:
        self._execute = database.execute
        self._read_some = database.read_some

    def append(self, session_id: str, body: bytes) -> None:
        self._execute(
            "INSERT INTO events SELECT ?, COALESCE(MAX(sequence), 0) + 1, ? "
            "FROM events WHERE session_id = ?",
            (session_id, body, session_id),
        )

    def last_sequence(self, session_id: str) -> int:
        rows = self._execute("SELECT MAX(sequence) FROM events WHERE session_id = ?", (session_id,))
        return rows[0][0] or 0

    def after(self, session_id: str, sequence: int) -> tuple[list[tuple[int, bytes]], bool]:
        """The next batch, and whether more may follow."""
        rows, cut = self._read_some(
            "SELECT sequence, body FROM events WHERE session_id = ? AND sequence > ? "
            "ORDER BY sequence LIMIT ?",
            (session_id, sequence, BATCH),
            BATCH_BYTES,
        )
        return rows, cut or len(rows) == BATCH

    def erase(self, session_id: str, after: int, until: int) -> None:
        self._execute(
            "DELETE FROM events WHERE session_id = ? AND sequence > ? AND sequence <= ?",
            (session_id, after, until),
        )
