-- Small facts about the store itself, such as which keys it was written with.
CREATE TABLE meta (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE calls (
    id        TEXT PRIMARY KEY,
    tenant    TEXT NOT NULL,
    principal TEXT NOT NULL,
    session   TEXT NOT NULL,
    tool      TEXT NOT NULL,
    status    TEXT NOT NULL,
    reasons   TEXT NOT NULL,
    instance  TEXT NOT NULL,
    created   REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX calls_running ON calls (instance) WHERE status = 'running';

-- A standing session has no opener and no key of its own.
CREATE TABLE sessions (
    id        TEXT PRIMARY KEY,
    tenant    TEXT NOT NULL,
    principal TEXT NOT NULL,
    opened_by TEXT,
    key_hash  TEXT UNIQUE,
    opened    REAL NOT NULL,
    expires   REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX sessions_expiry ON sessions (expires);

-- Real values, encrypted. `name` is the hash in a value's token, and `fingerprint` a longer one that shows a collision.
CREATE TABLE vault (
    name        TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL,
    kind        TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    sealed      BLOB NOT NULL
) WITHOUT ROWID;

-- A token is good only in a session that has a row here. A learned value is also looked for in free text.
CREATE TABLE issued (
    session TEXT NOT NULL,
    name    TEXT NOT NULL,
    learned INTEGER NOT NULL,
    PRIMARY KEY (session, name)
) WITHOUT ROWID;

-- For searching the audit log by value: the tokens that a value could have, and where each turned up.
CREATE TABLE kinds (
    tenant TEXT NOT NULL,
    kind   TEXT NOT NULL,
    PRIMARY KEY (tenant, kind)
) WITHOUT ROWID;
CREATE TABLE mentions (
    name    TEXT NOT NULL,
    subject TEXT NOT NULL,
    PRIMARY KEY (name, subject)
) WITHOUT ROWID;

-- Everything else of a call or session that may hold real values, encrypted.
CREATE TABLE payloads (
    id      INTEGER PRIMARY KEY,
    tenant  TEXT NOT NULL,
    subject TEXT NOT NULL,
    part    TEXT NOT NULL,
    sealed  BLOB NOT NULL,
    UNIQUE (subject, part)
);

-- Only `line` is written. The rest derive from it, so no column can disagree with what was hashed.
CREATE TABLE audit (
    id        INTEGER PRIMARY KEY,
    line      TEXT NOT NULL,
    chain     TEXT    AS (json_extract(line, '$.chain')),
    seq       INTEGER AS (json_extract(line, '$.seq')),
    time      TEXT    AS (json_extract(line, '$.time')),
    event     TEXT    AS (json_extract(line, '$.event')),
    subject   TEXT    AS (coalesce(json_extract(line, '$.call'), json_extract(line, '$.id'))),
    session   TEXT    AS (json_extract(line, '$.session')),
    tenant    TEXT    AS (json_extract(line, '$.tenant')),
    principal TEXT    AS (json_extract(line, '$.principal')),
    tool      TEXT    AS (json_extract(line, '$.tool')),
    status    TEXT    AS (json_extract(line, '$.status'))
);
CREATE UNIQUE INDEX audit_chain ON audit (chain, seq);
CREATE INDEX audit_subject ON audit (subject);

CREATE TABLE checkpoints (
    id   INTEGER PRIMARY KEY,
    line TEXT NOT NULL
);
