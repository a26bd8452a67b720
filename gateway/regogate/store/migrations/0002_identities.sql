-- The latest claims seen for each agent and operator of the identity provider. `sighting` is JSON.
CREATE TABLE identities (
    id       TEXT PRIMARY KEY,
    lapses   REAL NOT NULL,
    sighting BLOB NOT NULL
) WITHOUT ROWID;

-- Hashes of the `state` of finished sign-ins, until they would have expired anyway.
CREATE TABLE spent_states (
    id      TEXT PRIMARY KEY,
    expires REAL NOT NULL
) WITHOUT ROWID;

-- With a provider there can be thousands of standing sessions to find one among.
CREATE INDEX sessions_standing ON sessions (principal, expires) WHERE key_hash IS NULL;
