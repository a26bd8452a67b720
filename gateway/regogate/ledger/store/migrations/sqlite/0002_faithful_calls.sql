-- A spelling of a value is a row of `vault` and of `issued` too. Its name is the value's with a suffix.
-- `shown` is false while the session has seen only such spellings, and null for a token issued before there were any.
-- `sources` lists the executors whose results held the value, as in `<git><files>`; `<>` is the session's request.
ALTER TABLE issued ADD COLUMN shown BOOLEAN;
ALTER TABLE issued ADD COLUMN sources TEXT NOT NULL DEFAULT '';

-- Keyed hashes of the lines and links in which a session read a value, so that it may go back there.
CREATE TABLE surroundings (
    name    TEXT NOT NULL,
    session TEXT NOT NULL,
    mark    BLOB NOT NULL,
    PRIMARY KEY (name, session, mark)
) WITHOUT ROWID;

-- The call was answered so late that the client may have given up. Null is false.
ALTER TABLE attempts ADD COLUMN late BOOLEAN;
-- When the session was told how the call ended.
ALTER TABLE attempts ADD COLUMN delivered REAL;

-- A call's `identity` leaves its optional nulls out. If it has any, this covers them too, and shows whether a value was erased.
ALTER TABLE calls ADD COLUMN checksum TEXT;

-- Up to this call, an attempt's identity is always its call's. Later ones tell nulls and defaults from their absence.
INSERT INTO meta SELECT 'last_call_of_format_1', id FROM calls ORDER BY id DESC LIMIT 1;

-- A keyed hash of the ids that a request gave, where its call has the back end's own in their place.
ALTER TABLE attempts ADD COLUMN alias TEXT;
CREATE INDEX attempts_alias ON attempts (alias, call_id) WHERE alias IS NOT NULL;

-- A `running` call with a `next_check` was accepted by its back end, which will finish it later.
DROP INDEX calls_to_check;
CREATE INDEX calls_to_check ON calls (next_check) WHERE status IN ('unknown', 'running') AND next_check IS NOT NULL;
CREATE INDEX calls_accepted_on ON calls (resource) WHERE status = 'running' AND next_check IS NOT NULL;

-- The last record of each audit chain that `tallies` has counted. Until now each call counted itself.
CREATE TABLE tallied (
    chain TEXT PRIMARY KEY,
    seq   INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO tallied SELECT chain, max(seq) FROM audit WHERE chain IS NOT NULL AND seq IS NOT NULL GROUP BY chain;

-- The idempotency keys that have joined a call, each with the identity of the request that it came with.
CREATE TABLE joined_keys (
    session  TEXT NOT NULL,
    key      TEXT NOT NULL,
    call_id  TEXT NOT NULL,
    identity TEXT NOT NULL,
    PRIMARY KEY (session, key)
) WITHOUT ROWID;
CREATE INDEX joined_keys_call ON joined_keys (call_id);

-- A session's `version` counts the commits that changed its tokens or origins, so that a gateway can cache them.
-- `erased` is the version at which it last lost a token, and a row of `issued` has the one at which it was learned.
ALTER TABLE sessions ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN erased INTEGER NOT NULL DEFAULT 0;
ALTER TABLE issued ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
DROP INDEX issued_learned;
CREATE INDEX issued_learned ON issued (session, version) WHERE learned;

-- The audit chain that a replica appends to.
ALTER TABLE replicas ADD COLUMN chain TEXT;

-- What a session's opener narrowed it to, as JSON. Null is nothing.
ALTER TABLE sessions ADD COLUMN bounds TEXT;

-- The values that people approved from then on. `mark` is a keyed hash of the tenant, principal, tool, role and value.
-- `terms` is JSON, with tokens. `sealed` has the real value. `reviews` has who approved or saw an entry, by its `id`.
CREATE TABLE allowlist (
    id        TEXT PRIMARY KEY,
    mark      TEXT NOT NULL,
    tenant    TEXT NOT NULL,
    principal TEXT NOT NULL,
    call_id   TEXT NOT NULL,
    expires   REAL NOT NULL,
    terms     BLOB NOT NULL,
    sealed    BLOB NOT NULL
);
CREATE UNIQUE INDEX allowlist_mark ON allowlist (mark);
CREATE INDEX allowlist_principal ON allowlist (principal, call_id);
CREATE INDEX allowlist_expiry ON allowlist (expires);

-- For how many seconds an approver wants the call's values kept. Null is not at all, and 0 that one was revoked since.
ALTER TABLE reviews ADD COLUMN from_now_on INTEGER;

-- An `unknown` call with no `next_check` is a coding agent's, which nobody has to settle.
DROP INDEX calls_unknown_on;
CREATE INDEX calls_unknown_on ON calls (resource) WHERE status = 'unknown' AND next_check IS NOT NULL;

-- The definition that each principal last sent for a local tool. `payloads` has it, by this `id`.
CREATE TABLE definitions (
    id        TEXT PRIMARY KEY,
    principal TEXT NOT NULL,
    tool      TEXT NOT NULL,
    seen      REAL NOT NULL
) WITHOUT ROWID;
