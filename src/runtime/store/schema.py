"""The tables. A record is JSON in `body`, and the other columns repeat its fields for look-ups.

A change here needs a revision in `migrations/`, and a higher `FORMAT`.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    event,
    text,
)
from sqlalchemy.schema import SchemaItem

from agent_sandbox.runtime.store import full_text

FORMAT = 2

metadata = MetaData()

# Ids sort by their bytes, whatever language the database was made for.
_TEXT = Text().with_variant(Text(collation="C"), "postgresql")


def _text(name: str, *, nullable: bool = False, key: bool = False) -> Column[str]:
    return Column(name, _TEXT, nullable=nullable, primary_key=key)


def _typed(name: str, kind: Any, *, key: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=False, primary_key=key)


def _within(name: str, parent: str, *, nullable: bool = False, key: bool = False) -> Column[str]:
    """The id of a record that takes this row with it when it is deleted."""
    reference = ForeignKey(f"{parent}.id", ondelete="CASCADE")
    return Column(name, _TEXT, reference, nullable=nullable, primary_key=key)


def _sparse(name: str, *columns: str, only: str) -> Index:
    """An index of the few rows in which a column is set."""

    def narrow(index: Index, connection: Connection, **_: object) -> None:
        # Not before: to name PostgreSQL's option would load its dialect on SQLite too.
        index.dialect_options[connection.dialect.name]["where"] = text(f"{only} IS NOT NULL")

    event.listen(index := Index(name, *columns), "before_create", narrow)
    return index


def _records(name: str, *items: SchemaItem) -> Table:
    """The body is last, so that SQLite need not pass a large one to reach another column."""
    common = _text("id", key=True), _text("owner")
    return Table(name, metadata, *common, *items, _typed("body", LargeBinary))


def _session_records(name: str, *items: SchemaItem) -> Table:
    return _records(name, _within("session_id", "sessions"), *items)


facts = Table("facts", metadata, _text("name", key=True), _text("value"))
servers = Table(  # those that share a PostgreSQL. On SQLite it stays empty.
    "servers",
    metadata,
    Column("epoch", BigInteger, primary_key=True, autoincrement=False),
    _text("name"),
    _text("machine"),
    _typed("pid", Integer),
    _typed("expires_at", Double),  # in seconds, by the database's clock
)
leases = Table("leases", metadata, _text("name", key=True), _typed("holder", BigInteger))
recent_requests = Table(  # these two are for the policy's limits, and stay empty on SQLite too
    "recent_requests",
    metadata,
    _text("key", key=True),
    _typed("number", BigInteger, key=True),
    _typed("at", Double),
)
running_requests = Table(
    "running_requests",
    metadata,
    _text("key", key=True),
    _typed("holder", BigInteger, key=True),
    _typed("requests", Integer),
)

_records("definitions", Index("definitions_by_owner", "owner", "id"))
_records("templates", Index("templates_by_owner", "owner", "id"))
_records("vaults", Index("vaults_by_owner", "owner", "id"))
_records("webhook_endpoints", Index("webhook_endpoints_by_owner", "owner", "id"))
_records(
    "uploads",
    _typed("size_bytes", BigInteger),
    _text("purpose"),
    Column("expires_at", Double),
    Index("uploads_by_owner", "owner", "id", "size_bytes"),
    Index("uploads_by_purpose", "owner", "purpose", "id"),
    Index("uploads_by_expiry", "expires_at"),
)
_records("skills", Index("skills_by_owner", "owner", "id"))
_records(
    "skill_versions",
    _within("skill_id", "skills"),
    _text("version"),
    _text("archive_file"),
    _typed("size_bytes", BigInteger),
    Index("skill_versions_by_skill", "skill_id", "id"),
    Index("skill_versions_by_file", "archive_file"),
    Index("skill_versions_by_owner", "owner", "size_bytes"),
)
_records(
    "credentials",
    _within("vault_id", "vaults"),
    Index("credentials_by_vault", "vault_id", "id"),
)
_records(
    "deliveries",
    _within("endpoint_id", "webhook_endpoints"),
    _typed("lane", Integer),
    _typed("due_at", Double),
    Index("deliveries_by_lane", "endpoint_id", "lane", "due_at", "id"),
    Index("deliveries_by_time", "due_at", "id"),
)
_records(
    "delivery_attempts",
    _within("endpoint_id", "webhook_endpoints"),
    Index("delivery_attempts_by_endpoint", "endpoint_id", "id"),
)
_records(
    "environments",
    _typed("listed", Boolean),
    _text("kind"),
    _text("status"),
    _text("lease", nullable=True),
    Index("environments_by_owner", "owner", "listed", "id"),
    Index("environments_by_kind", "owner", "listed", "kind", "id"),
    Index("environments_by_status", "status", "id"),
    Index("environments_by_lease", "lease"),
)
Table(
    "executors",
    metadata,
    _within("id", "environments", key=True),
    _text("owner"),
    _typed("body", LargeBinary),
    Column("holder", BigInteger),
    Index("executors_by_holder", "holder"),
)

sessions = _records(
    "sessions",
    _text("purpose"),
    _text("agent_id"),
    _text("environment_id"),
    _text("activity"),
    _text("status"),
    _typed("deleted", Boolean),
    # The rest are no fields of the record. `session_row.py` keeps them.
    _typed("last_event", BigInteger),
    _typed("last_record", BigInteger),
    _typed("agenda", LargeBinary),
    Column("holder", BigInteger),  # the epoch of the server that may run its CLI
    _text("stage", nullable=True),  # these three are its place in the queue: see `queue.py`
    Column("stage_at", Double),
    Column("queued", Integer),
    _sparse("sessions_by_holder", "holder", only="holder"),
    _sparse("sessions_by_stage", "owner", "stage", "stage_at", only="stage"),
    Index("sessions_by_owner", "owner", "purpose", "id"),
    Index("sessions_by_activity", "owner", "purpose", "activity", "id"),
    Index("sessions_by_agent", "owner", "purpose", "agent_id", "id"),
    Index("sessions_by_environment", "environment_id", "id"),
    Index("sessions_by_status", "deleted", "status", "id"),
)
labels = Table(  # a row for each entry of a session's metadata
    "sessions_labels",
    metadata,
    _within("id", "sessions", key=True),
    _text("owner"),
    _text("key", key=True),
    _text("value"),
    Index("sessions_by_label", "owner", "key", "value", "id"),
    sqlite_with_rowid=False,
)
events = Table(
    "events",
    metadata,
    _within("session_id", "sessions", key=True),
    _typed("sequence", BigInteger, key=True),
    _typed("body", LargeBinary),
)
_session_records(
    "turns",
    _text("subagent_id", nullable=True),
    _typed("ended", Boolean),
    Column("ended_second", BigInteger),
    _text("standing", nullable=True),
    _typed("input_tokens", BigInteger),
    _typed("output_tokens", BigInteger),
    Index("turns_by_session", "session_id", "subagent_id", "id"),
    Index("turns_by_time", "owner", "ended_second", "standing", "input_tokens", "output_tokens"),
)
_session_records(
    "inputs",
    _text("turn_id", nullable=True),
    Index("inputs_by_turn", "session_id", "turn_id", "id"),
)
_session_records(
    "items",
    _text("turn_id"),
    _text("subagent_id", nullable=True),
    _text("status"),
    Index("items_by_session", "session_id", "subagent_id", "id"),
    Index("items_by_turn", "turn_id", "id"),
)
_session_records(
    "subagents",
    _text("cli_id"),
    Index("subagents_by_session", "session_id", "cli_id", unique=True),
)
_session_records("outcomes", Index("outcomes_by_session", "session_id"))
_session_records(
    "evaluations",
    _text("outcome_id"),
    _text("status"),
    Index("evaluations_by_outcome", "session_id", "outcome_id", "id"),
    Index("evaluations_by_status", "status"),
)
_session_records("artifacts", Index("artifacts_by_session", "session_id", "id"))
_session_records(
    "responses",
    _text("chain_id"),
    _typed("compaction", Boolean),
    _typed("leads", Boolean),
    _text("call_id", nullable=True),
    _text("history_key", nullable=True),
    Column("running", Boolean),  # null once it has ended
    Column("attendant", BigInteger),
    _sparse("responses_by_running", "attendant", only="running"),
    Index("responses_by_history", "history_key", "id"),
    Index("responses_by_session", "session_id", "id"),
    Index("responses_by_chain", "chain_id", "id"),
    Index("responses_by_call", "call_id"),
)
for _name in ("memory_stores", "history_stores"):
    _records(
        _name,
        _typed("implicit", Boolean),
        Index(f"{_name}_by_owner", "owner", "id", "implicit"),
    )
notes = _records(
    "notes",
    _within("store_id", "memory_stores"),
    _text("path"),
    Index("notes_by_store", "store_id", "id"),
    Index("notes_by_path", "store_id", "path", unique=True),
)
enrollments = _session_records(
    "enrollments",
    _within("store_id", "history_stores"),
    Index("enrollments_by_store", "store_id", "session_id", unique=True),
    Index("enrollments_by_session", "session_id"),
)
search_terms = Table(  # a row for each note, each session, and each item in a history store
    "search_terms",
    metadata,
    # On SQLite only an INTEGER key is the row id, by which FTS5 knows the row.
    Column(
        "number",
        BigInteger().with_variant(Integer, "sqlite"),
        primary_key=True,
        autoincrement=False,
    ),
    _text("store_id"),
    _text("target_id"),
    _within("note_id", "notes", nullable=True),
    _within("enrollment_id", "enrollments", nullable=True),
    _within("session_id", "sessions", nullable=True),
    _text("terms"),
    Column("words", Text),  # a session's, each after a space
    Index("search_terms_by_session", "session_id"),
    Index("search_terms_by_note", "note_id"),
    Index("search_terms_by_enrollment", "enrollment_id", "target_id"),
)
full_text.index_when_made(search_terms)
_records("approval_tickets")
_records("conversations")
_records(
    "conversation_entries",
    _within("conversation_id", "conversations"),
    _text("item_id"),
    _text("response_id", nullable=True),
    _typed("deleted", Boolean),
    Index("entries_by_conversation", "conversation_id", "deleted", "id"),
    Index("entries_by_item", "conversation_id", "item_id", "id"),
)
Table(
    "expiry_checks",
    metadata,
    _within("id", "sessions", key=True),
    _text("owner"),
    _typed("body", LargeBinary),
    _typed("due_at", Double),
    Index("expiry_checks_by_time", "due_at", "id"),
)
Table(
    "purges",
    metadata,
    _within("id", "sessions", key=True),
    _text("owner"),
    _typed("body", LargeBinary),
    _typed("keeper", BigInteger),
)
automations = _records(
    "automations",
    _text("session_id", nullable=True),
    _within("creator_id", "sessions", nullable=True),
    _typed("by_agent", Boolean),
    _typed("completed", Boolean),
    Column("due_at", BigInteger),
    Index("automations_by_owner", "owner", "id"),
    Index("automations_by_session", "owner", "session_id", "id"),
    Index("automations_by_creator", "creator_id", "completed", "id"),
    Index("automations_by_quota", "owner", "by_agent", "completed"),
    Index("automations_by_time", "due_at", "id"),
)
Table(
    "automation_environments",
    metadata,
    _within("id", "automations", key=True),
    _text("owner"),
    _typed("body", LargeBinary),
)
_records(
    "invocations",
    _within("automation_id", "automations"),
    Index("invocations_by_automation", "automation_id", "id"),
)
_records(
    "receipts",
    _within("session_id", "sessions", nullable=True),
    _within("environment_id", "environments", nullable=True),
    Index("receipts_by_session", "session_id"),
    Index("receipts_by_environment", "environment_id"),
)
