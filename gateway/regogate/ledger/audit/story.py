"""Audit records, told for a person."""

from collections.abc import Iterator

from regogate.protocol.wire import JsonObject, spaced

_VERDICTS = {"allow": "allowed", "deny": "denied", "hold": "held for approval"}
_UNREPORTED = {"no_report", "store_restored", "permit_not_delivered"}
_HEADLINES = {
    "outcome": "{status}",
    "approval_viewed": "{operator} looked at it",
    "approved": "{operator} approved it",
    "approval_deferred": "approved, but it could not run yet",
    "rejected": "{operator} rejected it",
    "allowlisted": "its {role} was approved from now on, as {entry}, until {expires}",
    "not_allowlisted": "nothing was kept for the future, because {because}",
    "allowlist_viewed": "{operator} looked at {entry}",
    "allowlist_revoked": "{operator} revoked {entry}",
    "allowlist_ended": "{entry} ended, because {because}",
    "expired": "expired before anyone decided",
    "replayed": "a retry was answered from this call",
    "reported_late": "the agent reported `{reported}` after the call was closed",
    "message": "the agent added a message of the origin `{origin}` to its session",
    "reconciled": "the back end says that it {status}",
    "settled": "{operator} settled it as {status}",
    "frozen": "{operator} froze writes",
    "unfrozen": "{operator} lifted a freeze",
    "session_opened": "{operator} opened a session",
    "session_closed": "{operator} closed a session",
    "revealed": "{operator} revealed real values",
    "value_forgotten": "{operator} erased a value",
    "store_restored": "the store was restored from a backup of {backup}",
    "key_rotated": "{operator} rotated the encryption key",
    "unsigned_records_adopted": "records {first} to {last} were found unsigned",
    "records_pruned": "{records} old records were moved to {archive}",
    "data_cleared": "calls, sessions and values from before {before} were cleared",
}


def headline(record: JsonObject) -> str:
    """Return what happened, in one line."""
    policy = f" under policy {revision[:12]}" if (revision := record.get("policy_revision")) else ""
    is_uncollected = bool(record.get("uncollected"))
    if record["event"] == "decision":
        return _VERDICTS[record["verdict"]] + policy
    if record["event"] == "approved":
        wish = ", and asked to keep its values from now on" * bool(record.get("from_now_on_seconds"))
        return f"{record['operator']} approved it{wish}" + "; the agent may collect its permit" * is_uncollected
    if record["event"] == "expired" and is_uncollected:
        return "expired before the agent collected its permit"
    if record["event"] == "revealed" and "call" in record:
        return f"the agent was given the real values of {', '.join(record['tokens'])}" + _more(record)
    if record["event"] == "outcome" and record.get("local") and not _codes(record) & _UNREPORTED:
        return f"{record['status']}, as the agent reports"
    if record["event"] == "released":
        return f"checked again, and {'allowed' if record['status'] == 'running' else 'denied'}{policy}"
    if record["event"] in ("outcome", "reconciled") and record["status"] == "running":
        return "the back end has accepted it, and will finish it later"
    return _HEADLINES.get(record["event"], "{event}").format_map(record)


def _more(revealed: JsonObject) -> str:
    return f" and {more:,} more" if (more := revealed["count"] - len(revealed["tokens"])) else ""


def _codes(record: JsonObject) -> set[str]:
    return {reason["code"] for reason in record.get("reasons", ())}


def tell(records: list[JsonObject]) -> Iterator[str]:
    """Return the lines of one call's story, given its records from oldest to newest."""
    first = records[0]
    status = next((each["status"] for each in reversed(records) if "status" in each), "its status is in the archive")
    yield f"{first['call']}: {status}"
    yield f"  who        {first['principal']}, of tenant {first['tenant']}"
    yield f"  session    {first['session']}"
    yield f"  tool       {first['tool']}" + ", which runs in the agent's own process" * bool(first.get("local"))
    if first["event"] == "decision":
        yield f"  arguments  {spaced(first['arguments'], ensure_ascii=False)}"
        yield f"  digest     {first['digest'] or 'none, since the arguments were never accepted'}"
    else:
        yield "  Its first records were pruned. Look for its id in the archive."
    yield ""
    for record in records:
        yield f"{record['time']}  {headline(record)}  (record {record['seq']} of chain {record['chain']})"
        yield from (f"  {line}" for line in _grounds(record))
        if would := record.get("would"):
            agents, packages = (record["observed"][kind] for kind in ("principals", "packages"))
            names = [*(f"the agent {name}" for name in agents), *(f"the package {name}" for name in packages)]
            yield f"  only observed: {', '.join(names)}"
            also = " too" * (would["verdict"] == record["verdict"])
            yield f"  if enforced, it would have been {_VERDICTS.get(would['verdict'], 'left to expire')}{also}"
            yield from (f"    {line}" for line in _grounds(would))


def _grounds(verdict: JsonObject) -> Iterator[str]:
    for reason in verdict.get("reasons", ()):
        yield f"{reason['code']}: {reason['message']}"
    for head, names in verdict.get("rules", {}).items():
        yield f"{head} rules: {', '.join(names)}"
    if needs := verdict.get("needs"):
        yield f"needs: {', '.join(f'{quorum} {role}' for role, quorum in needs.items())}"
    if note := verdict.get("note"):
        yield f"note: {note}"
    if detail := verdict.get("detail"):
        yield f"not shown to the agent: {detail}"
