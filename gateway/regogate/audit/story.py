"""One call's records, told for a person."""

import json
from collections.abc import Iterator
from datetime import datetime

from regogate.protocol.wire import JsonObject

_VERDICTS = {"allow": "allowed", "deny": "denied", "hold": "held for approval"}


def tell(records: list[JsonObject]) -> Iterator[str]:
    """Return the lines of the story, given a call's records from oldest to newest."""
    first = records[0]
    yield f"{first['call']}: {records[-1]['status']}"
    yield f"  who        {first['principal']}, of tenant {first['tenant']}"
    yield f"  session    {first['session']}"
    yield f"  tool       {first['tool']}"
    yield f"  arguments  {json.dumps(first['arguments'], ensure_ascii=False)}"
    yield f"  digest     {first.get('digest') or 'none, since the arguments were never accepted'}"
    for record in records:
        yield ""
        yield f"{record['time']}  {_headline(record, first)}  (record {record['seq']} of chain {record['chain']})"
        for reason in record.get("reasons", ()):
            yield f"  {reason['code']}: {reason['message']}"
        if detail := record.get("detail"):
            yield f"  not shown to the agent: {detail}"


def _headline(record: JsonObject, first: JsonObject) -> str:
    if record["event"] == "decision":
        revision = record["policy_revision"]
        return _VERDICTS[record["verdict"]] + (f" under policy {revision[:12]}" if revision else "")
    elapsed = datetime.fromisoformat(record["time"]) - datetime.fromisoformat(first["time"])
    return f"{record['status']} after {elapsed.total_seconds():.3f} s"
