"""Finds records that were edited, removed, reordered or cut off."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import orjson

from regogate.audit import checkpoints
from regogate.audit.chain import ADOPTED, Head, hash_of

MAX_PROBLEMS = 50


@dataclass
class Report:
    """What a verification found. The log is sound if `problems` is empty."""

    records: int = 0
    checkpoints: int = 0
    unsigned: int = 0
    """Records that are newer than every checkpoint."""
    adopted: list[str] = field(default_factory=list)
    """Records that a gateway found unsigned when it started, so that its signature says less about them."""
    problems: list[str] = field(default_factory=list)

    def add(self, problem: str) -> None:
        """Note a problem. Past `MAX_PROBLEMS`, more would say nothing new."""
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(problem)


def verify(records: Iterable[bytes], signed: Iterable[bytes], keys: checkpoints.PublicKeys) -> Report:
    """Check the lines of `records` against each other, and against the checkpoints in `signed`."""
    report = Report()
    vouched = _vouched_hashes(signed, keys, report)
    heads: dict[str, Head] = defaultdict(Head)
    for report.records, line in enumerate(records, start=1):
        try:
            record = orjson.loads(line)
            chain, head, previous = str(record["chain"]), Head(int(record["seq"]), str(record["hash"])), record["prev"]
        except (ValueError, LookupError, TypeError):
            report.add(f"entry {report.records} is not a record")
            continue
        name, last = f"record {head.seq} of chain {chain}", heads[chain]
        if hash_of(line) != head.hash:
            report.add(f"{name} was edited: its hash does not match")
        if head.seq <= last.seq:
            report.add(f"{name} is out of order: it comes after record {last.seq}")
            continue
        if head.seq > last.seq + 1:
            report.add(f"{_span(last.seq + 1, head.seq - 1, chain)} missing")
        elif previous != last.hash:
            report.add(f"{name} does not follow from the record before it: one of the two was replaced")
        if vouched[chain].get(head.seq, {head.hash}) != {head.hash}:
            report.add(f"{name} is not the one that a checkpoint signed: the log was rewritten at or before it")
        if record.get("event") == ADOPTED:
            report.adopted.append(f"records {record.get('first')} to {record.get('last')} of chain {chain}")
        heads[chain] = head

    for chain in heads.keys() | vouched.keys():
        signed_to = max(vouched[chain], default=0)
        if heads[chain].seq < signed_to:
            report.add(f"{_span(heads[chain].seq + 1, signed_to, chain)} missing from the end, though signed for")
        report.unsigned += max(heads[chain].seq - signed_to, 0)
    return report


def _vouched_hashes(
    signed: Iterable[bytes], keys: checkpoints.PublicKeys, report: Report
) -> dict[str, dict[int, set[str]]]:
    vouched: dict[str, dict[int, set[str]]] = defaultdict(dict)
    for report.checkpoints, line in enumerate(signed, start=1):
        try:
            for chain, head in checkpoints.read(line, keys).items():
                vouched[chain].setdefault(head.seq, set()).add(head.hash)
        except ValueError as error:
            report.add(f"checkpoint {report.checkpoints} {error}")
    if not report.checkpoints:
        report.add("there is no checkpoint, though a gateway signs one before its first record")
    return vouched


def _span(first: int, last: int, chain: str) -> str:
    return f"record {first} of chain {chain} is" if first == last else f"records {first} to {last} of chain {chain} are"
