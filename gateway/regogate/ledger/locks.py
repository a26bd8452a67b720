"""What a write names as its locks. On PostgreSQL, gateways wait for each other only over these."""

# Each of these is for a whole table, or one named value.
AUDIT_STREAM = "audit_stream"
CONSOLE_LOGINS = "console_logins"
DEFINITIONS = "definitions"
OUTBOX = "outbox"
"""A new notice needs none."""
SPENT_STATES = "spent_states"
TALLIES = "tallies"


def call(call_id: str) -> str:
    """A call's status, its hold and its approvals."""
    return f"call/{call_id}"


def action(identity: str | None) -> str:
    """The calls that ask for the same thing, so that a retry sees each either before a change or after it."""
    return f"action/{identity}"


def key(session: str, hashed: str) -> str:
    """The call that an idempotency key stands for."""
    return f"key/{session}/{hashed}"


def session(session_id: str) -> str:
    """A session's tokens, origins and version."""
    return f"session/{session_id}"


def standing(principal: str) -> str:
    """Which session is a principal's standing one."""
    return f"standing/{principal}"


def counter(counter_id: str) -> str:
    """A limit's counter."""
    return f"counter/{counter_id}"


def resource(hashed: str) -> str:
    """Whose turn it is to write to a resource."""
    return f"resource/{hashed}"


def queue(principal: str) -> str:
    """How many calls a principal has waiting."""
    return f"queue/{principal}"


def allowlist(principal: str) -> str:
    """Which entries are added for a principal. A revocation runs alone."""
    return f"allowlist/{principal}"


def viewer(operator: str) -> str:
    """Which held calls an operator has been shown."""
    return f"viewer/{operator}"


def checks(executor: str) -> str:
    """When an executor is next asked about its open writes."""
    return f"checks/{executor}"
