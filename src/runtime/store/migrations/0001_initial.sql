-- A record is JSON in `body`. Every other column repeats one of its fields, for look-ups.

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE definitions (id TEXT PRIMARY KEY, owner TEXT NOT NULL, body BLOB NOT NULL);
CREATE INDEX definitions_by_owner ON definitions (owner, id);

CREATE TABLE templates (id TEXT PRIMARY KEY, owner TEXT NOT NULL, body BLOB NOT NULL);
CREATE INDEX templates_by_owner ON templates (owner, id);

CREATE TABLE uploads (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL, size_bytes INTEGER NOT NULL, body BLOB NOT NULL
);
CREATE INDEX uploads_by_owner ON uploads (owner, id, size_bytes);

CREATE TABLE environments (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL,
    listed INTEGER NOT NULL, kind TEXT NOT NULL, status TEXT NOT NULL, lease TEXT,
    request_key TEXT, body BLOB NOT NULL
);
CREATE INDEX environments_by_owner ON environments (owner, listed, id);
CREATE INDEX environments_by_kind ON environments (owner, listed, kind, id);
CREATE INDEX environments_by_status ON environments (status, id);
CREATE INDEX environments_by_lease ON environments (lease);
CREATE INDEX environments_by_request ON environments (request_key);

CREATE TABLE vaults (id TEXT PRIMARY KEY, owner TEXT NOT NULL, body BLOB NOT NULL);
CREATE INDEX vaults_by_owner ON vaults (owner, id);

CREATE TABLE credentials (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL,
    vault_id TEXT NOT NULL REFERENCES vaults ON DELETE CASCADE, body BLOB NOT NULL
);
CREATE INDEX credentials_by_vault ON credentials (vault_id, id);

CREATE TABLE webhook_endpoints (id TEXT PRIMARY KEY, owner TEXT NOT NULL, body BLOB NOT NULL);
CREATE INDEX webhook_endpoints_by_owner ON webhook_endpoints (owner, id);

CREATE TABLE deliveries (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL,
    endpoint_id TEXT NOT NULL REFERENCES webhook_endpoints ON DELETE CASCADE, body BLOB NOT NULL
);
CREATE INDEX deliveries_by_endpoint ON deliveries (endpoint_id, id);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL,
    purpose TEXT NOT NULL, agent_id TEXT NOT NULL, environment_id TEXT NOT NULL,
    status TEXT NOT NULL, body BLOB NOT NULL
);
CREATE INDEX sessions_by_owner ON sessions (owner, purpose, id);
CREATE INDEX sessions_by_agent ON sessions (owner, purpose, agent_id, id);
CREATE INDEX sessions_by_environment ON sessions (environment_id, id);
CREATE INDEX sessions_by_status ON sessions (purpose, status, id);

CREATE TABLE sessions_labels (
    id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, owner TEXT NOT NULL,
    key TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (id, key)
) WITHOUT ROWID;
CREATE INDEX sessions_by_label ON sessions_labels (owner, key, value, id);

CREATE TABLE events (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    sequence INTEGER NOT NULL, body BLOB NOT NULL,
    PRIMARY KEY (session_id, sequence)
);

CREATE TABLE turns (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    subagent_id TEXT, ended INTEGER NOT NULL, body BLOB NOT NULL
);
CREATE INDEX turns_by_session ON turns (session_id, subagent_id, id);
CREATE INDEX turns_by_end ON turns (session_id, ended, subagent_id, id);

CREATE TABLE inputs (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    turn_id TEXT, body BLOB NOT NULL
);
CREATE INDEX inputs_by_turn ON inputs (session_id, turn_id, id);

CREATE TABLE items (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    turn_id TEXT NOT NULL, subagent_id TEXT, status TEXT NOT NULL, body BLOB NOT NULL
);
CREATE INDEX items_by_session ON items (session_id, subagent_id, id);
CREATE INDEX items_by_turn ON items (turn_id, id);

CREATE TABLE subagents (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    cli_id TEXT NOT NULL, body BLOB NOT NULL
);
CREATE UNIQUE INDEX subagents_by_session ON subagents (session_id, cli_id);

CREATE TABLE artifacts (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, body BLOB NOT NULL
);
CREATE INDEX artifacts_by_session ON artifacts (session_id, id);

CREATE TABLE responses (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    chain_id TEXT NOT NULL, compaction INTEGER NOT NULL, leads INTEGER NOT NULL, call_id TEXT,
    body BLOB NOT NULL
);
CREATE INDEX responses_by_session ON responses (session_id, id);
CREATE INDEX responses_by_chain ON responses (chain_id, id);
CREATE INDEX responses_by_call ON responses (call_id);

CREATE TABLE purges (
    id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    owner TEXT NOT NULL, body BLOB NOT NULL
);

CREATE TABLE receipts (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, body BLOB NOT NULL
);
CREATE INDEX receipts_by_session ON receipts (session_id);
