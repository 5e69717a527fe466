"""From format 1, which existed only on SQLite.

A session's row gains its counters and its agenda, its purpose no longer says how the engine treats
it, and an environment's idempotency key becomes a receipt like any other. Skills get tables.
"""

from collections import defaultdict
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

from agent_sandbox.runtime.domain.content import Message
from agent_sandbox.runtime.domain.records import title_of
from agent_sandbox.runtime.store import full_text, session_search

revision = "2"
down_revision = None

_NUMBERED = ("turns", "inputs", "items", "subagents", "artifacts", "responses", "deliveries")


def upgrade() -> None:
    _add_counters()
    _fill_agendas()
    _split_purpose()
    _add_outcomes()
    _add_conversations()
    _add_upload_purposes()
    _add_expiry_checks()
    _move_environment_keys()
    _add_executors()
    _add_memory()
    _add_skills()
    _add_automations()
    _add_leases()
    _add_delivery_attempts()
    _add_turn_totals()
    _summarise_sessions()
    _index_owed_work()
    _add_request_counts()
    op.drop_index("turns_by_end")
    op.add_column("responses", sa.Column("history_key", sa.Text()))
    op.create_index("responses_by_history", "responses", ["history_key", "id"])


def _rows(sql: str) -> Any:
    return op.get_bind().execute(sa.text(sql))


def _add_counters() -> None:
    # Ids were numbered by the time. Counting on from the highest keeps every list in its order.
    ids = (_rows(f"SELECT MAX(id) FROM {table}").scalar() for table in ("sessions", *_NUMBERED))
    highest = max((int(id[-32:-18], 16) for id in ids if id), default=0)
    for name, kind, default in (
        ("deleted", sa.Boolean(), "0"),
        ("last_event", sa.BigInteger(), "0"),
        ("last_record", sa.BigInteger(), str(highest)),
        ("agenda", sa.LargeBinary(), f"x'{b'{}'.hex()}'"),
    ):
        column = sa.Column(name, kind, nullable=False, server_default=sa.text(default))
        op.add_column("sessions", column)
    op.execute(
        "UPDATE sessions SET last_event = "
        "COALESCE((SELECT MAX(sequence) FROM events WHERE session_id = sessions.id), 0)"
    )


def _fill_agendas() -> None:
    agendas: dict[str, dict[str, Any]] = defaultdict(
        lambda: {"turns": {}, "inputs": {}, "items": []}
    )
    for id, session_id, body in _rows(
        "SELECT id, session_id, body FROM turns WHERE NOT ended ORDER BY id"
    ):
        agendas[session_id]["turns"][id] = msgspec.Raw(body)
    for id, session_id, turn_id in _rows("SELECT id, session_id, turn_id FROM inputs ORDER BY id"):
        agendas[session_id]["inputs"][id] = turn_id
    for id, session_id in _rows(
        "SELECT id, session_id FROM items WHERE status = 'in_progress' AND turn_id IN "
        "(SELECT id FROM turns WHERE NOT ended AND subagent_id IS NULL) ORDER BY id"
    ):
        agendas[session_id]["items"].append(id)
    for id, agenda in agendas.items():
        op.get_bind().execute(
            sa.text("UPDATE sessions SET agenda = :agenda WHERE id = :id"),
            {"id": id, "agenda": msgspec.json.encode(agenda)},
        )


def _add_leases() -> None:
    op.create_table(
        "servers",
        sa.Column("epoch", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("machine", sa.Text, nullable=False),
        sa.Column("pid", sa.Integer, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_table(
        "leases",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("holder", sa.BigInteger, nullable=False),
    )
    op.add_column("sessions", sa.Column("holder", sa.BigInteger))
    op.add_column("sessions", sa.Column("stage", sa.Text))
    op.add_column("sessions", sa.Column("stage_at", sa.Double))
    op.add_column("sessions", sa.Column("queued", sa.Integer))
    for only, columns in (("holder", ["holder"]), ("stage", ["owner", "stage", "stage_at"])):
        is_set = sa.text(f"{only} IS NOT NULL")
        op.create_index(f"sessions_by_{only}", "sessions", columns, sqlite_where=is_set)
    # No server has this epoch, so the first recovery settles these and gives them their places.
    op.execute("UPDATE sessions SET holder = 0 WHERE status = 'in_progress'")


def _index_owed_work() -> None:
    def add(table: str, name: str, kind: Any) -> None:
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=sa.text("0")))

    def field(path: str) -> str:
        return f"json_extract(CAST(body AS TEXT), '$.{path}')"

    add("deliveries", "lane", sa.Integer)
    add("deliveries", "due_at", sa.Double)
    digit = f"instr('123456789abcdef', substr({field('notice.session_id')}, -1))"
    op.execute(f"UPDATE deliveries SET lane = {digit} % 4, due_at = COALESCE({field('due_at')}, 0)")
    op.drop_index("deliveries_by_endpoint")
    op.create_index("deliveries_by_lane", "deliveries", ["endpoint_id", "lane", "due_at", "id"])
    op.create_index("deliveries_by_time", "deliveries", ["due_at", "id"])
    add("purges", "keeper", sa.BigInteger)
    op.add_column("responses", sa.Column("running", sa.Boolean))
    op.add_column("responses", sa.Column("attendant", sa.BigInteger))
    op.execute(
        "UPDATE responses SET running = 1, "
        f"attendant = CASE WHEN {field('settings.background')} THEN NULL ELSE 0 END "
        "WHERE session_id IN (SELECT id FROM sessions WHERE status != 'idle') "
        f"AND {field('ending')} IS NULL"
    )
    is_set = sa.text("running IS NOT NULL")
    op.create_index("responses_by_running", "responses", ["attendant"], sqlite_where=is_set)


def _add_request_counts() -> None:
    for table, part, value in (
        ("recent_requests", "number", sa.Column("at", sa.Double, nullable=False)),
        ("running_requests", "holder", sa.Column("requests", sa.Integer, nullable=False)),
    ):
        key = sa.Column("key", sa.Text, primary_key=True)
        op.create_table(table, key, sa.Column(part, sa.BigInteger, primary_key=True), value)


def _add_expiry_checks() -> None:
    session = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    op.create_table(
        "expiry_checks",
        sa.Column("id", sa.Text, session, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
    )
    op.create_index("expiry_checks_by_time", "expiry_checks", ["due_at", "id"])


def _add_outcomes() -> None:
    def create(name: str, *columns: sa.Column[Any]) -> None:
        session = sa.ForeignKey("sessions.id", ondelete="CASCADE")
        op.create_table(
            name,
            sa.Column("id", sa.Text, primary_key=True),
            sa.Column("owner", sa.Text, nullable=False),
            sa.Column("body", sa.LargeBinary, nullable=False),
            sa.Column("session_id", sa.Text, session, nullable=False),
            *columns,
        )

    create("outcomes")
    op.create_index("outcomes_by_session", "outcomes", ["session_id"])
    create(
        "evaluations", *(sa.Column(n, sa.Text, nullable=False) for n in ("outcome_id", "status"))
    )
    op.create_index("evaluations_by_status", "evaluations", ["status"])
    op.create_index("evaluations_by_outcome", "evaluations", ["session_id", "outcome_id", "id"])


def _split_purpose() -> None:
    def patched(changes: str) -> str:
        return f"CAST(json_patch(CAST(body AS TEXT), '{changes}') AS BLOB)"

    body = patched('{"short_lived": true, "publishes_artifacts": false}')
    op.execute(f"UPDATE sessions SET body = {body} WHERE purpose = 'responses'")
    body = patched('{"purpose": "agents", "deleted": true}')
    op.execute(
        f"UPDATE sessions SET body = {body}, purpose = 'agents', deleted = 1 "
        "WHERE purpose = 'deleted'"
    )
    op.drop_index("sessions_by_status")
    op.create_index("sessions_by_status", "sessions", ["deleted", "status", "id"])


def _create_records(name: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        *columns,
    )


def _add_conversations() -> None:
    _create_records("approval_tickets")
    _create_records("conversations")
    entries, parent = "conversation_entries", sa.ForeignKey("conversations.id", ondelete="CASCADE")
    _create_records(
        entries,
        sa.Column("conversation_id", sa.Text, parent, nullable=False),
        sa.Column("item_id", sa.Text, nullable=False),
        sa.Column("response_id", sa.Text),
        sa.Column("deleted", sa.Boolean, nullable=False),
    )
    op.create_index("entries_by_conversation", entries, ["conversation_id", "deleted", "id"])
    op.create_index("entries_by_item", entries, ["conversation_id", "item_id", "id"])


def _add_upload_purposes() -> None:
    purpose = sa.Column("purpose", sa.Text, nullable=False, server_default="user_data")
    op.add_column("uploads", purpose)
    op.add_column("uploads", sa.Column("expires_at", sa.Double))
    op.create_index("uploads_by_purpose", "uploads", ["owner", "purpose", "id"])
    op.create_index("uploads_by_expiry", "uploads", ["expires_at"])


def _add_executors() -> None:
    environment = sa.ForeignKey("environments.id", ondelete="CASCADE")
    op.create_table(
        "executors",
        sa.Column("id", sa.Text, environment, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Column("holder", sa.BigInteger),
    )
    op.create_index("executors_by_holder", "executors", ["holder"])


def _add_skills() -> None:
    _create_records("skills")
    op.create_index("skills_by_owner", "skills", ["owner", "id"])
    skill = sa.ForeignKey("skills.id", ondelete="CASCADE")
    _create_records(
        "skill_versions",
        sa.Column("skill_id", sa.Text, skill, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("archive_file", sa.Text, nullable=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
    )
    op.create_index("skill_versions_by_skill", "skill_versions", ["skill_id", "id"])
    op.create_index("skill_versions_by_file", "skill_versions", ["archive_file"])
    op.create_index("skill_versions_by_owner", "skill_versions", ["owner", "size_bytes"])


def _add_automations() -> None:
    def create(name: str, id: sa.Column[Any], *columns: sa.Column[Any]) -> None:
        owner = sa.Column("owner", sa.Text, nullable=False)
        op.create_table(
            name, id, owner, sa.Column("body", sa.LargeBinary, nullable=False), *columns
        )

    def within(parent: str) -> sa.ForeignKey:
        return sa.ForeignKey(f"{parent}.id", ondelete="CASCADE")

    create(
        "automations",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("session_id", sa.Text),
        sa.Column("creator_id", sa.Text, within("sessions")),
        sa.Column("by_agent", sa.Boolean, nullable=False),
        sa.Column("completed", sa.Boolean, nullable=False),
        sa.Column("due_at", sa.BigInteger),
    )
    op.create_index("automations_by_owner", "automations", ["owner", "id"])
    op.create_index("automations_by_session", "automations", ["owner", "session_id", "id"])
    op.create_index("automations_by_creator", "automations", ["creator_id", "completed", "id"])
    op.create_index("automations_by_quota", "automations", ["owner", "by_agent", "completed"])
    op.create_index("automations_by_time", "automations", ["due_at", "id"])
    create(
        "automation_environments", sa.Column("id", sa.Text, within("automations"), primary_key=True)
    )
    create(
        "invocations",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("automation_id", sa.Text, within("automations"), nullable=False),
    )
    op.create_index("invocations_by_automation", "invocations", ["automation_id", "id"])


def _add_memory() -> None:
    def within(name: str, parent: str, nullable: bool = False) -> sa.Column[Any]:
        reference = sa.ForeignKey(f"{parent}.id", ondelete="CASCADE")
        return sa.Column(name, sa.Text, reference, nullable=nullable)

    def text(name: str) -> sa.Column[Any]:
        return sa.Column(name, sa.Text, nullable=False)

    for name in ("memory_stores", "history_stores"):
        _create_records(name, sa.Column("implicit", sa.Boolean, nullable=False))
        op.create_index(f"{name}_by_owner", name, ["owner", "id", "implicit"])
    _create_records("notes", within("store_id", "memory_stores"), text("path"))
    op.create_index("notes_by_store", "notes", ["store_id", "id"])
    op.create_index("notes_by_path", "notes", ["store_id", "path"], unique=True)
    _create_records(
        "enrollments", within("session_id", "sessions"), within("store_id", "history_stores")
    )
    op.create_index("enrollments_by_store", "enrollments", ["store_id", "session_id"], unique=True)
    op.create_index("enrollments_by_session", "enrollments", ["session_id"])
    op.create_table(
        "search_terms",
        sa.Column("number", sa.Integer, primary_key=True),
        *map(text, ("store_id", "target_id")),
        within("note_id", "notes", nullable=True),
        within("enrollment_id", "enrollments", nullable=True),
        within("session_id", "sessions", nullable=True),
        text("terms"),
        sa.Column("words", sa.Text),
    )
    op.create_index("search_terms_by_session", "search_terms", ["session_id"])
    op.create_index("search_terms_by_note", "search_terms", ["note_id"])
    op.create_index("search_terms_by_enrollment", "search_terms", ["enrollment_id", "target_id"])
    for statement in full_text.INDEX["sqlite"]:
        op.execute(statement)


def _add_delivery_attempts() -> None:
    endpoint = sa.ForeignKey("webhook_endpoints.id", ondelete="CASCADE")
    _create_records(
        "delivery_attempts", sa.Column("endpoint_id", sa.Text, endpoint, nullable=False)
    )
    op.create_index("delivery_attempts_by_endpoint", "delivery_attempts", ["endpoint_id", "id"])


def _field(path: str) -> str:
    return f"json_extract(CAST(body AS TEXT), '$.{path}')"


def _add_turn_totals() -> None:
    sums = "input_tokens", "output_tokens"
    op.add_column("turns", sa.Column("ended_second", sa.BigInteger))
    op.add_column("turns", sa.Column("standing", sa.Text))
    for name in sums:
        op.add_column("turns", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    standing = f"{_field('status')} || COALESCE(' ' || {_field('failure.code')}, '')"
    op.execute(
        f"UPDATE turns SET ended_second = CAST({_field('ended_at')} AS INTEGER), "
        f"standing = CASE WHEN subagent_id IS NULL THEN {standing} END, "
        + ", ".join(f"{name} = COALESCE({_field(f'usage.{name}')}, 0)" for name in sums)
    )
    op.create_index("turns_by_time", "turns", ["owner", "ended_second", "standing", *sums])


def _summarise_sessions() -> None:
    """Gives each its title, its last failure, its activity and its words for a search."""
    own = "WHERE session_id = sessions.id AND subagent_id IS NULL"
    op.add_column("sessions", sa.Column("activity", sa.Text, nullable=False, server_default=""))
    connection = op.get_bind()
    for id in _rows("SELECT id FROM sessions WHERE purpose = 'agents'").scalars().all():
        body, failure, first = connection.execute(
            sa.text(
                f"SELECT body, (SELECT {_field('failure.code')} FROM turns {own} AND ended "
                f"ORDER BY id DESC LIMIT 1), (SELECT {_field('content')} FROM items {own} "
                "ORDER BY id LIMIT 1) FROM sessions WHERE id = :id"
            ),
            {"id": id},
        ).one()
        session, first = msgspec.json.decode(body), msgspec.json.decode(first or "{}")
        if first.get("type") == "Message":
            session["title"] = title_of(msgspec.convert(first, Message))
        session["state"]["last_failure"] = failure
        connection.execute(
            sa.text("UPDATE sessions SET body = :body WHERE id = :id"),
            {"id": id, "body": msgspec.json.encode(session)},
        )
        texts = session.get("title"), session["agent"].get("name"), *session["metadata"].values()
        if any(texts):
            row = session_search.row_of(id, session["owner"], filter(None, texts))
            connection.execute(sa.table("search_terms", *map(sa.column, row)).insert(), row)
    op.execute(
        "UPDATE sessions SET activity = CASE WHEN status = 'in_progress' THEN 'running' "
        "WHEN status = 'requires_action' THEN 'waiting' "
        f"WHEN {_field('state.last_failure')} IS NOT NULL THEN 'failed' ELSE status END"
    )
    op.create_index("sessions_by_activity", "sessions", ["owner", "purpose", "activity", "id"])


def _move_environment_keys() -> None:
    keyed = _rows("SELECT body FROM environments WHERE request_key IS NOT NULL").scalars().all()
    op.drop_index("environments_by_request")
    with op.batch_alter_table("environments") as environments:
        environments.drop_column("request_key")

    op.drop_index("receipts_by_session")
    op.rename_table("receipts", "old_receipts")
    receipts = op.create_table(
        "receipts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Column("session_id", sa.Text, sa.ForeignKey("sessions.id", ondelete="CASCADE")),
        sa.Column("environment_id", sa.Text, sa.ForeignKey("environments.id", ondelete="CASCADE")),
    )
    op.execute("INSERT INTO receipts SELECT id, owner, body, session_id, NULL FROM old_receipts")
    op.drop_table("old_receipts")
    op.create_index("receipts_by_session", "receipts", ["session_id"])
    op.create_index("receipts_by_environment", "receipts", ["environment_id"])

    for environment in map(msgspec.json.decode, keyed):
        id = environment["id"]
        row = {
            "id": environment["request_key"],
            "owner": environment["owner"],
            "environment_id": id,
        }
        receipt = row | {"request": environment["request_body"], "result_id": id}
        op.bulk_insert(receipts, [row | {"body": msgspec.json.encode(receipt)}])
