-- Small facts about the store itself, such as which keys it was written with.
CREATE TABLE meta (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE calls (
    id        TEXT PRIMARY KEY,
    tenant    TEXT NOT NULL,
    principal TEXT NOT NULL,
    tool      TEXT NOT NULL,
    status    TEXT NOT NULL,
    reasons   TEXT NOT NULL,
    instance  TEXT NOT NULL,
    created   REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX calls_running ON calls (instance) WHERE status = 'running';

-- Everything of a call that may hold real values, encrypted.
CREATE TABLE payloads (
    id      INTEGER PRIMARY KEY,
    call_id TEXT NOT NULL,
    part    TEXT NOT NULL,
    sealed  BLOB NOT NULL,
    UNIQUE (call_id, part)
);

-- Only `line` is written. The rest derive from it, so no column can disagree with what was hashed.
CREATE TABLE audit (
    id        INTEGER PRIMARY KEY,
    line      TEXT NOT NULL,
    chain     TEXT    AS (json_extract(line, '$.chain')),
    seq       INTEGER AS (json_extract(line, '$.seq')),
    time      TEXT    AS (json_extract(line, '$.time')),
    event     TEXT    AS (json_extract(line, '$.event')),
    call_id   TEXT    AS (json_extract(line, '$.call')),
    tenant    TEXT    AS (json_extract(line, '$.tenant')),
    principal TEXT    AS (json_extract(line, '$.principal')),
    tool      TEXT    AS (json_extract(line, '$.tool')),
    status    TEXT    AS (json_extract(line, '$.status'))
);
CREATE UNIQUE INDEX audit_chain ON audit (chain, seq);
CREATE INDEX audit_call ON audit (call_id);

CREATE TABLE checkpoints (
    id   INTEGER PRIMARY KEY,
    line TEXT NOT NULL
);
