-- The file of the same name for SQLite says what the tables and columns hold.

ALTER TABLE issued ADD COLUMN shown BOOLEAN;
ALTER TABLE issued ADD COLUMN sources TEXT COLLATE "C" NOT NULL DEFAULT '';

CREATE TABLE surroundings (
    name    TEXT COLLATE "C" NOT NULL,
    session TEXT COLLATE "C" NOT NULL,
    mark    BYTEA NOT NULL,
    PRIMARY KEY (name, session, mark)
);
ALTER TABLE attempts ADD COLUMN late BOOLEAN;
ALTER TABLE attempts ADD COLUMN delivered DOUBLE PRECISION;

ALTER TABLE calls ADD COLUMN checksum TEXT COLLATE "C";

INSERT INTO meta SELECT 'last_call_of_format_1', id FROM calls ORDER BY id DESC LIMIT 1;
ALTER TABLE attempts ADD COLUMN alias TEXT COLLATE "C";
CREATE INDEX attempts_alias ON attempts (alias, call_id) WHERE alias IS NOT NULL;

DROP INDEX calls_to_check;
CREATE INDEX calls_to_check ON calls (next_check) WHERE status IN ('unknown', 'running') AND next_check IS NOT NULL;
CREATE INDEX calls_accepted_on ON calls (resource) WHERE status = 'running' AND next_check IS NOT NULL;

CREATE TABLE tallied (
    chain TEXT COLLATE "C" PRIMARY KEY,
    seq   BIGINT NOT NULL
);
INSERT INTO tallied SELECT chain, max(seq) FROM audit WHERE chain IS NOT NULL AND seq IS NOT NULL GROUP BY chain;

CREATE TABLE joined_keys (
    session  TEXT COLLATE "C" NOT NULL,
    key      TEXT COLLATE "C" NOT NULL,
    call_id  TEXT COLLATE "C" NOT NULL,
    identity TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (session, key)
);
CREATE INDEX joined_keys_call ON joined_keys (call_id);

ALTER TABLE sessions ADD COLUMN version BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN erased BIGINT NOT NULL DEFAULT 0;
ALTER TABLE issued ADD COLUMN version BIGINT NOT NULL DEFAULT 0;
DROP INDEX issued_learned;
CREATE INDEX issued_learned ON issued (session, version) WHERE learned;

ALTER TABLE replicas ADD COLUMN chain TEXT COLLATE "C";

-- Each generated column parsed the line for itself. The trigger fills them all, and overwrites whatever a statement gave.
ALTER TABLE audit
    ALTER chain DROP EXPRESSION, ALTER seq DROP EXPRESSION, ALTER time DROP EXPRESSION, ALTER event DROP EXPRESSION,
    ALTER subject DROP EXPRESSION, ALTER session DROP EXPRESSION, ALTER tenant DROP EXPRESSION,
    ALTER principal DROP EXPRESSION, ALTER tool DROP EXPRESSION, ALTER status DROP EXPRESSION, ALTER hash DROP EXPRESSION;

CREATE FUNCTION derive_audit_columns() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    -- JSON can spell NUL, which text can't hold. The line itself is kept as it is.
    parsed JSON := replace(NEW.line, '\u0000', '\u0020');
BEGIN
    SELECT chain, seq, time, event, coalesce(call, id), session, tenant, principal, tool, status, hash
    INTO NEW.chain, NEW.seq, NEW.time, NEW.event, NEW.subject, NEW.session, NEW.tenant, NEW.principal, NEW.tool,
        NEW.status, NEW.hash
    FROM json_to_record(CASE json_typeof(parsed) WHEN 'object' THEN parsed ELSE '{}' END) AS members (
        chain TEXT, seq BIGINT, time TEXT, event TEXT, call TEXT, id TEXT, session TEXT, tenant TEXT, principal TEXT,
        tool TEXT, status TEXT, hash TEXT
    );
    RETURN NEW;
END $$;
CREATE TRIGGER derive_columns BEFORE INSERT OR UPDATE ON audit FOR EACH ROW EXECUTE FUNCTION derive_audit_columns();
ALTER TABLE audit ENABLE ALWAYS TRIGGER derive_columns;

-- The first statement of every transaction that writes. With no `locks` it runs alone.
-- `committed` is the number of the writer's last commit, and the result is the number of this one.
CREATE FUNCTION begin_writing(known_version INTEGER, writer TEXT, committed BIGINT, locks BIGINT[])
RETURNS BIGINT LANGUAGE plpgsql AS $$
DECLARE
    begun BIGINT;
BEGIN
    -- A gateway that stalls loses its locks before the others give up waiting.
    SET LOCAL idle_in_transaction_session_timeout = 2000;
    SET LOCAL lock_timeout = 3500;
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;

    IF locks IS NULL THEN
        LOCK regogate IN EXCLUSIVE MODE;
    ELSE
        LOCK regogate IN ROW SHARE MODE;
        PERFORM pg_advisory_xact_lock(key) FROM unnest(locks) AS key;
    END IF;
    IF (SELECT version FROM regogate) IS DISTINCT FROM known_version THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'a newer Regogate has migrated the store; upgrade this one';
    END IF;

    INSERT INTO writers VALUES (writer, 1, now())
    ON CONFLICT (id) DO UPDATE SET commits = writers.commits + 1, latest = now()
    RETURNING commits INTO begun;
    IF begun <= committed THEN  -- A restore or a failover has taken commits away.
        INSERT INTO meta VALUES ('backup', 'an unknown time') ON CONFLICT DO NOTHING;
    END IF;
    RETURN begun;
END $$;

-- What a session's opener narrowed it to, as JSON. Null is nothing.
ALTER TABLE sessions ADD COLUMN bounds TEXT COLLATE "C";

CREATE TABLE allowlist (
    id        TEXT COLLATE "C" PRIMARY KEY,
    mark      TEXT COLLATE "C" NOT NULL,
    tenant    TEXT COLLATE "C" NOT NULL,
    principal TEXT COLLATE "C" NOT NULL,
    call_id   TEXT COLLATE "C" NOT NULL,
    expires   DOUBLE PRECISION NOT NULL,
    terms     BYTEA NOT NULL,
    sealed    BYTEA NOT NULL
);
CREATE UNIQUE INDEX allowlist_mark ON allowlist (mark);
CREATE INDEX allowlist_principal ON allowlist (principal, call_id);
CREATE INDEX allowlist_expiry ON allowlist (expires);

ALTER TABLE reviews ADD COLUMN from_now_on BIGINT;

DROP INDEX calls_unknown_on;
CREATE INDEX calls_unknown_on ON calls (resource) WHERE status = 'unknown' AND next_check IS NOT NULL;

CREATE TABLE definitions (
    id        TEXT COLLATE "C" PRIMARY KEY,
    principal TEXT COLLATE "C" NOT NULL,
    tool      TEXT COLLATE "C" NOT NULL,
    seen      DOUBLE PRECISION NOT NULL
);
