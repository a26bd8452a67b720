-- The file of the same name for SQLite says what the tables and columns hold.

CREATE TABLE meta (
    name  TEXT COLLATE "C" PRIMARY KEY,
    value TEXT COLLATE "C" NOT NULL
);

CREATE TABLE calls (
    id         TEXT COLLATE "C" PRIMARY KEY,
    tenant     TEXT COLLATE "C" NOT NULL,
    principal  TEXT COLLATE "C" NOT NULL,
    session    TEXT COLLATE "C" NOT NULL,
    tool       TEXT COLLATE "C" NOT NULL,
    writes     BOOLEAN NOT NULL,
    identity   TEXT COLLATE "C",
    resource   TEXT COLLATE "C",
    status     TEXT COLLATE "C" NOT NULL,
    reasons    TEXT COLLATE "C" NOT NULL,
    replica    TEXT COLLATE "C" NOT NULL,
    created    DOUBLE PRECISION NOT NULL,
    dispatched DOUBLE PRECISION,
    finished   DOUBLE PRECISION,
    next_check DOUBLE PRECISION
);
CREATE INDEX calls_running ON calls (replica) WHERE status = 'running';
CREATE INDEX calls_ever_unknown ON calls (identity) WHERE next_check IS NOT NULL;
CREATE INDEX calls_unknown_on ON calls (resource) WHERE status = 'unknown';
CREATE INDEX calls_to_check ON calls (next_check) WHERE status = 'unknown';
CREATE INDEX calls_written ON calls (session, dispatched) WHERE writes AND dispatched IS NOT NULL;

CREATE TABLE attempts (
    session  TEXT COLLATE "C" NOT NULL,
    call_id  TEXT COLLATE "C" NOT NULL,
    identity TEXT COLLATE "C",
    key      TEXT COLLATE "C",
    unread   BOOLEAN NOT NULL,
    PRIMARY KEY (call_id, session)
);
CREATE INDEX attempts_session ON attempts (session);
CREATE INDEX attempts_identity ON attempts (session, identity, call_id) WHERE identity IS NOT NULL;
CREATE UNIQUE INDEX attempts_key ON attempts (session, key) WHERE key IS NOT NULL;

CREATE TABLE holds (
    call_id   TEXT COLLATE "C" PRIMARY KEY,
    principal TEXT COLLATE "C" NOT NULL,
    expires   DOUBLE PRECISION NOT NULL,
    terms     BYTEA NOT NULL
);
CREATE INDEX holds_principal ON holds (principal);
CREATE INDEX holds_expiry ON holds (expires);

CREATE TABLE reviews (
    call_id  TEXT COLLATE "C" NOT NULL,
    operator TEXT COLLATE "C" NOT NULL,
    approved BOOLEAN NOT NULL,
    PRIMARY KEY (call_id, operator)
);

CREATE TABLE counters (
    id             TEXT COLLATE "C" PRIMARY KEY,
    tenant         TEXT COLLATE "C",
    label          TEXT COLLATE "C" NOT NULL,
    window_seconds BIGINT NOT NULL,
    max            BIGINT NOT NULL,
    on_exceed      TEXT COLLATE "C" NOT NULL,
    used           BIGINT NOT NULL CHECK (TRUE AND used >= 0)
);
CREATE TABLE reservations (
    call_id TEXT COLLATE "C" NOT NULL,
    counter TEXT COLLATE "C" NOT NULL,
    amount  BIGINT NOT NULL,
    lapses  DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (call_id, counter)
);
CREATE INDEX reservations_counter ON reservations (counter, lapses);
CREATE INDEX reservations_lapse ON reservations (lapses);

CREATE TABLE freezes (
    tenant    TEXT COLLATE "C" NOT NULL,
    principal TEXT COLLATE "C" NOT NULL,
    tool      TEXT COLLATE "C" NOT NULL,
    operator  TEXT COLLATE "C" NOT NULL,
    note      TEXT COLLATE "C" NOT NULL,
    since     DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (tenant, principal, tool)
);

CREATE TABLE tallies (
    start  BIGINT NOT NULL,
    tenant TEXT COLLATE "C" NOT NULL,
    tool   TEXT COLLATE "C" NOT NULL,
    effect TEXT COLLATE "C" NOT NULL,
    reason TEXT COLLATE "C" NOT NULL,
    count  BIGINT NOT NULL,
    PRIMARY KEY (start, tenant, tool, effect, reason)
);

CREATE TABLE outbox (
    id      TEXT COLLATE "C" PRIMARY KEY,
    body    BYTEA NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    due     DOUBLE PRECISION NOT NULL
);

CREATE TABLE console_logins (
    id       TEXT COLLATE "C" PRIMARY KEY,
    key_hash TEXT COLLATE "C" NOT NULL,
    expires  DOUBLE PRECISION NOT NULL
);

CREATE TABLE sessions (
    id        TEXT COLLATE "C" PRIMARY KEY,
    tenant    TEXT COLLATE "C" NOT NULL,
    principal TEXT COLLATE "C" NOT NULL,
    opened_by TEXT COLLATE "C",
    key_hash  TEXT COLLATE "C" UNIQUE,
    opened    DOUBLE PRECISION NOT NULL,
    expires   DOUBLE PRECISION NOT NULL,
    trusted   BIGINT NOT NULL DEFAULT 0,
    untrusted BIGINT NOT NULL DEFAULT 0,
    phrases   BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX sessions_expiry ON sessions (expires);

CREATE TABLE origins (
    session TEXT COLLATE "C" NOT NULL,
    mark    BYTEA NOT NULL,
    origin  TEXT COLLATE "C" NOT NULL,
    source  TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (session, mark, origin, source)
);

CREATE TABLE phrases (
    session TEXT COLLATE "C" NOT NULL,
    digest  BYTEA NOT NULL,
    source  TEXT COLLATE "C" NOT NULL,
    hashes  BYTEA NOT NULL,
    PRIMARY KEY (session, digest)
);

CREATE TABLE vault (
    name        TEXT COLLATE "C" PRIMARY KEY,
    tenant      TEXT COLLATE "C" NOT NULL,
    kind        TEXT COLLATE "C" NOT NULL,
    fingerprint BYTEA NOT NULL,
    sealed      BYTEA NOT NULL
);

CREATE TABLE issued (
    session TEXT COLLATE "C" NOT NULL,
    name    TEXT COLLATE "C" NOT NULL,
    learned BOOLEAN NOT NULL,
    used    DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (name, session)
);
CREATE INDEX issued_learned ON issued (session) WHERE learned;

CREATE TABLE kinds (
    tenant TEXT COLLATE "C" NOT NULL,
    kind   TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant, kind)
);
CREATE TABLE mentions (
    name    TEXT COLLATE "C" NOT NULL,
    subject TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (name, subject)
);

CREATE TABLE payloads (
    id      BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    tenant  TEXT COLLATE "C" NOT NULL,
    subject TEXT COLLATE "C" NOT NULL,
    part    TEXT COLLATE "C" NOT NULL,
    sealed  BYTEA NOT NULL,
    UNIQUE (subject, part)
);

CREATE TABLE audit (
    id        BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    line      TEXT COLLATE "C" NOT NULL,
    chain TEXT COLLATE "C" GENERATED ALWAYS AS (CAST((CAST(replace(line, '\u0000', '\u0020') AS JSON) ->> 'chain') AS TEXT)) STORED,
    seq BIGINT GENERATED ALWAYS AS (CAST((CAST(replace(line, '\u0000', '\u0020') AS JSON) ->> 'seq') AS BIGINT)) STORED,
    time TEXT COLLATE "C" GENERATED ALWAYS AS (CAST((CAST(replace(line, '\u0000', '\u0020') AS JSON) ->> 'time') AS TEXT)) STORED,
    event TEXT COLLATE "C" GENERATED ALWAYS AS (CAST((CAST(replace(line, '\u0000', '\u0020') AS JSON) ->> 'event') AS TEXT)) STORED,
    subject TEXT COLLATE "C" GENERATED ALWAYS AS (CAST(coalesce((CAST(replace(line, '\u0000', '\u0020') AS JSON) ->> 'call'), (CAST(replace(line, '\u0000', '\u0020') AS JSON) ->> 'id')) AS TEXT)) STORED,
    session TEXT COLLATE "C" GENERATED ALWAYS AS (CAST((CAST(replace(line, '\u0000', '\u0020') AS JSON) ->> 'session') AS TEXT)) STORED,
    tenant TEXT COLLATE "C" GENERATED ALWAYS AS (CAST((CAST(replace(line, '\u0000', '\u0020') AS JSON) ->> 'tenant') AS TEXT)) STORED,
    principal TEXT COLLATE "C" GENERATED ALWAYS AS (CAST((CAST(replace(line, '\u0000', '\u0020') AS JSON) ->> 'principal') AS TEXT)) STORED,
    tool TEXT COLLATE "C" GENERATED ALWAYS AS (CAST((CAST(replace(line, '\u0000', '\u0020') AS JSON) ->> 'tool') AS TEXT)) STORED,
    status TEXT COLLATE "C" GENERATED ALWAYS AS (CAST((CAST(replace(line, '\u0000', '\u0020') AS JSON) ->> 'status') AS TEXT)) STORED,
    hash TEXT COLLATE "C" GENERATED ALWAYS AS (CAST((CAST(replace(line, '\u0000', '\u0020') AS JSON) ->> 'hash') AS TEXT)) STORED
);
CREATE UNIQUE INDEX audit_chain ON audit (chain, seq);
CREATE INDEX audit_subject ON audit (subject);

CREATE TABLE checkpoints (
    id     BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    record BIGINT NOT NULL CHECK (TRUE),
    line   TEXT COLLATE "C" NOT NULL
);
CREATE INDEX checkpoints_record ON checkpoints (record);

CREATE TABLE identities (
    id       TEXT COLLATE "C" PRIMARY KEY,
    lapses   DOUBLE PRECISION NOT NULL,
    sighting TEXT COLLATE "C" NOT NULL,
    issued   DOUBLE PRECISION NOT NULL,
    change   BIGINT NOT NULL
);
CREATE INDEX identities_change ON identities (change);

CREATE TABLE spent_states (
    id      TEXT COLLATE "C" PRIMARY KEY,
    expires DOUBLE PRECISION NOT NULL
);

CREATE INDEX sessions_standing ON sessions (principal, expires) WHERE key_hash IS NULL;

CREATE TABLE replicas (
    id    TEXT COLLATE "C" PRIMARY KEY,
    beats BIGINT NOT NULL
);
CREATE TABLE turns (
    resource TEXT COLLATE "C" PRIMARY KEY,
    replica  TEXT COLLATE "C" NOT NULL
);
