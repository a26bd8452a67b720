-- Small facts about the store itself, such as which keys it was written with.
CREATE TABLE meta (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

-- `identity` is a keyed hash of who asked for what, and `resource` one of what it changes, if its tool names that.
-- `replica` is the gateway process that dispatched it.
-- `next_check` is when to ask about an unknown outcome, and stays set once it is known.
CREATE TABLE calls (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    principal  TEXT NOT NULL,
    session    TEXT NOT NULL,
    tool       TEXT NOT NULL,
    writes     BOOLEAN NOT NULL,
    identity   TEXT,
    resource   TEXT,
    status     TEXT NOT NULL,
    reasons    TEXT NOT NULL,
    replica    TEXT NOT NULL,
    created    REAL NOT NULL,
    dispatched REAL,
    finished   REAL,
    next_check REAL
) WITHOUT ROWID;
CREATE INDEX calls_running ON calls (replica) WHERE status = 'running';
CREATE INDEX calls_ever_unknown ON calls (identity) WHERE next_check IS NOT NULL;
CREATE INDEX calls_unknown_on ON calls (resource) WHERE status = 'unknown';
CREATE INDEX calls_to_check ON calls (next_check) WHERE status = 'unknown';
CREATE INDEX calls_written ON calls (session, dispatched) WHERE writes AND dispatched IS NOT NULL;

-- The sessions that a call belongs to: the one that made it, and any whose retry joined it.
-- `identity` is set only if a retry could join, and `key` is the hash of an idempotency key.
CREATE TABLE attempts (
    session  TEXT NOT NULL,
    call_id  TEXT NOT NULL,
    identity TEXT,
    key      TEXT,
    unread   BOOLEAN NOT NULL,
    PRIMARY KEY (call_id, session)
) WITHOUT ROWID;
CREATE INDEX attempts_session ON attempts (session);
CREATE INDEX attempts_identity ON attempts (session, identity, call_id) WHERE identity IS NOT NULL;
CREATE UNIQUE INDEX attempts_key ON attempts (session, key) WHERE key IS NOT NULL;

-- One row for each pending call. `terms` is JSON.
CREATE TABLE holds (
    call_id   TEXT PRIMARY KEY,
    principal TEXT NOT NULL,
    expires   REAL NOT NULL,
    terms     BLOB NOT NULL
) WITHOUT ROWID;
CREATE INDEX holds_principal ON holds (principal);
CREATE INDEX holds_expiry ON holds (expires);

-- Who has seen a held call's real values, and whether they approved.
CREATE TABLE reviews (
    call_id  TEXT NOT NULL,
    operator TEXT NOT NULL,
    approved BOOLEAN NOT NULL,
    PRIMARY KEY (call_id, operator)
) WITHOUT ROWID;

-- `used` is always the sum of the counter's reservations. A global counter has no tenant.
CREATE TABLE counters (
    id             TEXT PRIMARY KEY,
    tenant         TEXT,
    label          TEXT NOT NULL,
    window_seconds INTEGER NOT NULL,
    max            INTEGER NOT NULL,
    on_exceed      TEXT NOT NULL,
    used           INTEGER NOT NULL CHECK (typeof(used) = 'integer' AND used >= 0)
) WITHOUT ROWID;
CREATE TABLE reservations (
    call_id TEXT NOT NULL,
    counter TEXT NOT NULL,
    amount  INTEGER NOT NULL,
    lapses  REAL NOT NULL,
    PRIMARY KEY (call_id, counter)
) WITHOUT ROWID;
CREATE INDEX reservations_counter ON reservations (counter, lapses);
CREATE INDEX reservations_lapse ON reservations (lapses);

-- An empty tenant, principal or tool stands for any.
CREATE TABLE freezes (
    tenant    TEXT NOT NULL,
    principal TEXT NOT NULL,
    tool      TEXT NOT NULL,
    operator  TEXT NOT NULL,
    note      TEXT NOT NULL,
    since     REAL NOT NULL,
    PRIMARY KEY (tenant, principal, tool)
) WITHOUT ROWID;

-- Verdicts in five-minute buckets, for the console.
CREATE TABLE tallies (
    start  INTEGER NOT NULL,
    tenant TEXT NOT NULL,
    tool   TEXT NOT NULL,
    effect TEXT NOT NULL,
    reason TEXT NOT NULL,
    count  INTEGER NOT NULL,
    PRIMARY KEY (start, tenant, tool, effect, reason)
) WITHOUT ROWID;

-- Webhook notices that have not been taken yet.
CREATE TABLE outbox (
    id      TEXT PRIMARY KEY,
    body    BLOB NOT NULL,
    created REAL NOT NULL,
    due     REAL NOT NULL
);

CREATE TABLE console_logins (
    id       TEXT PRIMARY KEY,
    key_hash TEXT NOT NULL,
    expires  REAL NOT NULL
) WITHOUT ROWID;

-- A standing session has no opener and no key of its own.
CREATE TABLE sessions (
    id        TEXT PRIMARY KEY,
    tenant    TEXT NOT NULL,
    principal TEXT NOT NULL,
    opened_by TEXT,
    key_hash  TEXT UNIQUE,
    opened    REAL NOT NULL,
    expires   REAL NOT NULL,
    trusted   INTEGER NOT NULL DEFAULT 0,
    untrusted INTEGER NOT NULL DEFAULT 0,
    phrases   INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX sessions_expiry ON sessions (expires);

-- Where a session's values came from, by keyed hash. A row with an empty mark is a line of its history.
-- `sessions` counts the rows of both tables.
CREATE TABLE origins (
    session TEXT NOT NULL,
    mark    BLOB NOT NULL,
    origin  TEXT NOT NULL,
    source  TEXT NOT NULL,
    PRIMARY KEY (session, mark, origin, source)
) WITHOUT ROWID;

-- Keyed hashes of each run of five words in one untrusted text.
CREATE TABLE phrases (
    session TEXT NOT NULL,
    digest  BLOB NOT NULL,
    source  TEXT NOT NULL,
    hashes  BLOB NOT NULL,
    PRIMARY KEY (session, digest)
);

-- Real values, encrypted. `name` is the hash in a value's token, and `fingerprint` a longer one that shows a collision.
CREATE TABLE vault (
    name        TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL,
    kind        TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    sealed      BLOB NOT NULL
) WITHOUT ROWID;

-- A token is good only in a session that has a row here. A learned value is also looked for in free text.
-- `used` is when the token last turned up in the session, to within a minute.
CREATE TABLE issued (
    session TEXT NOT NULL,
    name    TEXT NOT NULL,
    learned BOOLEAN NOT NULL,
    used    REAL NOT NULL,
    PRIMARY KEY (name, session)
) WITHOUT ROWID;
CREATE INDEX issued_learned ON issued (session) WHERE learned;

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
-- Readers and the stream keep their place by `id`, so none is ever used again.
CREATE TABLE audit (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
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
    status    TEXT    AS (json_extract(line, '$.status')),
    hash      TEXT    AS (json_extract(line, '$.hash'))
);
CREATE UNIQUE INDEX audit_chain ON audit (chain, seq);
CREATE INDEX audit_subject ON audit (subject);

-- `record` is the last row of `audit` when the checkpoint was made.
CREATE TABLE checkpoints (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    record INTEGER NOT NULL CHECK (typeof(record) = 'integer'),
    line   TEXT NOT NULL
);
CREATE INDEX checkpoints_record ON checkpoints (record);

-- The latest claims seen for each agent and operator of the identity provider. `sighting` is JSON.
-- `change` numbers the writes, so that other gateways can follow them.
CREATE TABLE identities (
    id       TEXT PRIMARY KEY,
    lapses   REAL NOT NULL,
    sighting TEXT NOT NULL,
    issued   REAL NOT NULL,
    change   INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX identities_change ON identities (change);

-- Hashes of the `state` of finished sign-ins, until they would have expired anyway.
CREATE TABLE spent_states (
    id      TEXT PRIMARY KEY,
    expires REAL NOT NULL
) WITHOUT ROWID;

-- With a provider there can be thousands of standing sessions to find one among.
CREATE INDEX sessions_standing ON sessions (principal, expires) WHERE key_hash IS NULL;

-- The gateway processes on a shared store, and the resources whose turn each of them has.
CREATE TABLE replicas (
    id    TEXT PRIMARY KEY,
    beats INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE turns (
    resource TEXT PRIMARY KEY,
    replica  TEXT NOT NULL
) WITHOUT ROWID;
