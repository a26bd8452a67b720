"""Finds records that were edited, removed, reordered or cut off, in one pass and in constant memory.

The lines come as stretches, each under an opening. Stretches may overlap, as a stream's do after a
crash, but together they may leave nothing out.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import orjson

from regogate.ledger.audit import checkpoints
from regogate.ledger.audit.chain import ADOPTED, Head, hash_of
from regogate.ledger.audit.checkpoints import Checkpoint, Heads, Opening, PublicKeys
from regogate.ledger.audit.marks import Marks, Source

MAX_PROBLEMS = 50
MAX_ADOPTED = 1000

_DISAGREEMENTS = {
    Source.CHECKPOINT: "is not the one that a checkpoint signed: the log was rewritten at or before it",
    Source.OPENING: "is not the one that a file's opening signed: the log was rewritten at or before it",
    Source.COPY: "differs from another copy of it: one of the two was rewritten at or before it",
}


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
    starts_after: dict[str, int] = field(default_factory=dict)
    """For each chain that does not begin at record 1, the last record that was not looked at."""
    open_ended: bool = False
    """Whether the last records are a stream's, which has no signed end."""

    def add(self, problem: str) -> None:
        """Note a problem. Past `MAX_PROBLEMS`, more would say nothing new."""
        if len(self.problems) < MAX_PROBLEMS and problem not in self.problems:
            self.problems.append(problem)


@dataclass(slots=True)
class _Chain:
    seq: int = 0
    hash: str = Head().hash
    signed: int = 0
    """The last record of this stretch that a checkpoint vouches for."""
    next_mark: float = 0
    reach: int = 0
    """The furthest record of the stretches before this one."""
    reach_signed: int = 0
    gaps: list[tuple[int, int, str]] = field(default_factory=list)
    """The first and last record that a stretch skipped, and its name. A later file may hold them."""

    def fill(self, after: int) -> int:
        """Take this stretch, which began after that record, out of the gaps. Returns how many records that was."""
        before, left = sum(last - first + 1 for first, last, _ in self.gaps), []
        for first, last, name in self.gaps:
            left += [(first, min(last, after), name), (max(first, self.seq + 1), last, name)]
        self.gaps = [gap for gap in left if gap[0] <= gap[1]]
        return before - sum(last - first + 1 for first, last, _ in self.gaps)


class Verifier:
    """Takes the lines of a log in order."""

    def __init__(self, keys: PublicKeys, marks: Marks) -> None:
        self.keys, self.marks, self.report = keys, marks, Report()
        self.opening: Opening | None = None
        self._chains: dict[str, _Chain] = defaultdict(_Chain)
        self._name, self._checkpoints_before = "", 0

    @property
    def heads(self) -> Heads:
        """The last record seen of each chain."""
        return {name: Head(chain.seq, chain.hash) for name, chain in self._chains.items() if chain.seq}

    def keep(self, line: bytes, where: str) -> None:
        """Take a checkpoint that was kept elsewhere. These come before everything else."""
        if checkpoint := self._read(line, where):
            self.marks.add(checkpoint.chains, Source.CHECKPOINT)

    def open(self, opening: Opening, name: str) -> None:
        """Begin a stretch."""
        if self.opening:
            self._close()
        else:
            self.report.starts_after = {name: head.seq for name, head in opening.after.items() if head.seq}
        self.marks.add(self.heads, Source.COPY)
        self.marks.add(opening.after, Source.OPENING)
        self.marks.add(opening.through or {}, Source.OPENING)
        for each in sorted(self._chains.keys() | opening.after.keys()):
            chain, head = self._chains[each], opening.after.get(each, Head())
            if self.opening and head.seq > chain.reach:
                chain.gaps.append((chain.reach + 1, head.seq, name))
            chain.seq, chain.hash, chain.signed = head.seq, head.hash, 0
            if head.seq > chain.reach:
                chain.reach = chain.reach_signed = head.seq
            self._compare(each, chain)
        self.opening, self._name, self._checkpoints_before = opening, name, self.report.checkpoints

    def record(self, line: bytes) -> str | None:
        """Take a record, and return its event. Returns None, and takes nothing, if the line is not a record."""
        try:
            record = orjson.loads(line)
            name, seq, stated, previous = str(record["chain"]), record["seq"], str(record["hash"]), record["prev"]
            if type(seq) is not int or not 0 < seq < 2**62:
                return None
        except (ValueError, LookupError, TypeError):
            return None
        chain, event = self._chains[name], str(record.get("event"))
        if hash_of(line) != stated:
            seq = chain.seq + 1 if previous == chain.hash else seq  # Its number may be what was edited.
            self.report.add(f"record {seq} of chain {name} was edited: its hash does not match")
        if seq <= chain.seq:
            self.report.add(f"record {seq} of chain {name} is out of order: it comes after record {chain.seq}")
            return event
        if seq > chain.seq + 1:
            self.report.add(f"{span(chain.seq + 1, seq - 1, name)} missing")
        elif previous != chain.hash:
            self.report.add(
                f"record {seq} of chain {name} does not follow from the record before it: one of the two was replaced"
            )
        chain.seq, chain.hash = seq, stated
        if seq >= chain.next_mark:
            self._compare(name, chain)
        self.report.records += seq > chain.reach
        if event == ADOPTED and len(adopted := self.report.adopted) < MAX_ADOPTED:
            which = f"records {record.get('first')} to {record.get('last')} of chain {record.get('of_chain', name)}"
            adopted += [which] if which not in adopted else []
        return event

    def checkpoint(self, line: bytes, where: str) -> Checkpoint | None:
        """Take a checkpoint that stands among the records, and return it if it is genuine."""
        if not (checkpoint := self._read(line, where)):
            return None
        for name, head in checkpoint.chains.items():
            chain = self._chains[name]
            if head.seq > chain.seq:
                self.marks.add({name: head}, Source.CHECKPOINT)
                chain.next_mark = min(chain.next_mark, head.seq)
            elif head.seq < chain.seq:
                self.report.add(
                    f"{where} is out of order: it signs record {head.seq} of chain {name}, after {chain.seq}"
                )
            elif head.hash != chain.hash:
                self.report.add(f"record {head.seq} of chain {name} {_DISAGREEMENTS[Source.CHECKPOINT]}")
            else:
                chain.signed = head.seq
        return checkpoint

    def unreadable(self, where: str) -> None:
        """Note a line that is neither a record nor a statement."""
        after = " and ".join(f"record {head.seq} of chain {name}" for name, head in list(self.heads.items())[:3])
        self.report.add(f"{where} is not a record: it is cut short or damaged" + (after and f", and follows {after}"))

    def finish(self) -> Report:
        """Return the report, now that there are no more lines."""
        self._close()
        for name, chain in self._chains.items():
            for first, last, stretch in chain.gaps:
                self.report.add(f"{span(first, last, name)} missing before {stretch}")
        for name, signed in self.marks.last_signed().items():
            if (reach := self._chains[name].reach) < signed:
                self.report.add(f"{span(reach + 1, signed, name)} missing from the end, though signed for")
        self.report.unsigned = sum(chain.reach - chain.reach_signed for chain in self._chains.values())
        if not self.report.checkpoints:
            self.report.add("there is no checkpoint, so nothing vouches for these records")
        return self.report

    def _read(self, line: bytes, where: str) -> Checkpoint | None:
        self.report.checkpoints += 1
        try:
            return checkpoints.read(line, self.keys)
        except ValueError as error:
            self.report.add(f"{where} {error}")
            return None

    def _compare(self, name: str, chain: _Chain) -> None:
        for source, expected in self.marks.at(name, chain.seq):
            if expected != chain.hash:
                self.report.add(f"record {chain.seq} of chain {name} {_DISAGREEMENTS[source]}")
            elif source is Source.CHECKPOINT:
                chain.signed = chain.seq
        chain.next_mark = self.marks.following(name, chain.seq)

    def _close(self) -> None:
        if (opening := self.opening) and opening.through is not None:
            self._check_end(opening.through, opening.checkpoints)
        if all(chain.seq >= chain.reach for chain in self._chains.values()):
            self.report.open_ended = bool(opening and opening.kind == "stream")
        for name, chain in self._chains.items():
            self.report.records += chain.fill(opening.after.get(name, Head()).seq if opening else 0)
            # A stretch that stops short of an earlier one was not shown to agree with it, so it vouches for none of it.
            if chain.seq >= chain.reach:
                chain.reach, chain.reach_signed = chain.seq, max(chain.signed, chain.reach_signed)

    def _check_end(self, through: Heads, expected: int | None) -> None:
        for name in sorted(self._chains.keys() | through.keys()):
            chain, last = self._chains[name], through.get(name, Head())
            if chain.seq < last.seq:
                self.report.add(f"{span(chain.seq + 1, last.seq, name)} missing from the end of {self._name}")
                chain.seq, chain.hash = last.seq, last.hash
            elif chain.seq > last.seq:
                self.report.add(f"{span(last.seq + 1, chain.seq, name)} past the signed end of {self._name}")
        if (found := self.report.checkpoints - self._checkpoints_before) != expected:
            self.report.add(f"{self._name} has {found} checkpoints, and was written with {expected}")


def span(first: int, last: int, chain: str) -> str:
    """Return the start of a sentence about some records."""
    return f"record {first} of chain {chain} is" if first == last else f"records {first} to {last} of chain {chain} are"
