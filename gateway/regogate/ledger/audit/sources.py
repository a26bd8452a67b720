"""Feeds a verifier from the store, or from files in whatever state they arrived."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path

import orjson

from regogate.ledger.audit import checkpoints, stored
from regogate.ledger.audit.chain import Head
from regogate.ledger.audit.checkpoints import OPENING_PREFIX, PREFIX, Heads, Opening
from regogate.ledger.audit.marks import Source
from regogate.ledger.audit.verify import Verifier
from regogate.ledger.store import Transaction
from regogate.protocol import utf8
from regogate.protocol.errors import RegogateError

MAX_LINE = 16 * 2**20
_ARCHIVE = re.compile(r"-[0-9]{12}-[0-9]{12}-")

Line = tuple[int, bytes]


def lines(path: Path) -> Iterator[Line]:
    """Return a file's lines with their numbers. It may be gzipped, or have CRLF or a byte order mark."""
    with path.open("rb") as plain:
        file = gzip.GzipFile(fileobj=plain) if plain.peek(2).startswith(b"\x1f\x8b") else plain
        number = 0
        try:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE), b""), start=1):
                if number == 1:
                    utf8.decode(line, path)  # Another encoding must not be reported as tampering.
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    yield number, line
        except (EOFError, zlib.error, gzip.BadGzipFile):
            yield number + 1, b"(the compressed data breaks off)"


def keep(verifier: Verifier, path: Path) -> None:
    """Give the verifier the checkpoints in a file, which may be a captured stream."""
    before = verifier.report.checkpoints
    for (number, line), (_, following) in pairwise(chain(lines(path), [(0, b"")])):
        # A crash can tear a stream's line. The next process then begins with an opening, and sends it again.
        is_torn = OPENING_PREFIX in line or (following.startswith(OPENING_PREFIX) and not line.endswith(b"}"))
        if not (line.startswith(b'{"v":') or is_torn):
            verifier.keep(line, f"line {number} of {path}")
    if verifier.report.checkpoints == before:
        raise RegogateError(f"{path} holds no checkpoint")


def from_store(verifier: Verifier, view: Transaction) -> None:
    """Give the verifier the whole store."""
    verifier.open(Opening("store", stored.start(view, verifier.keys)), "the store")
    for entry in stored.entries(view):
        if entry.is_checkpoint:
            verifier.checkpoint(entry.line, f"checkpoint {entry.id}")
        elif verifier.record(entry.line) is None:
            verifier.unreadable(f"row {entry.id}")


def from_files(verifier: Verifier, paths: Sequence[Path], *, excerpt: bool = False) -> None:
    """Give the verifier files and folders, named in any order. An `excerpt` of a stream needs no opening."""
    files = []
    for path in _files_in(paths):
        rest = lines(path)
        first = list(islice(rest, 10))
        start = _start(verifier, first)
        # There may be more archives than can be open at once, but a pipe can be read only once.
        files.append((start, path, lines(path) if path.is_file() else chain(first, rest)))
        if not first and path.is_file() and len(paths) == 1 and path == paths[0]:
            raise RegogateError(f"{path} is empty")
        if not first and _ARCHIVE.search(path.name):  # A stream's file may be empty, just after it was rotated.
            verifier.report.add(f"the archive {path} is empty")
    files.sort(key=lambda file: sum(head.seq for head in file[0].values()))

    torn = None
    for start, path, numbered in files:
        name = str(path)
        for number, line in numbered:
            if line.startswith(OPENING_PREFIX) and _open(verifier, line, number, name):
                torn = _unless_resumed(verifier, torn)
                continue
            if not verifier.opening:
                if not excerpt:
                    verifier.report.add(f"{name} does not begin with a signed opening, so its head is missing")
                verifier.open(Opening("stream", start if excerpt else {}), name)
            if torn:
                verifier.unreadable(torn)
                torn = None
            if line.startswith(PREFIX) and OPENING_PREFIX not in line and line.endswith(b"}"):
                verifier.checkpoint(line, f"line {number} of {name}")
            elif verifier.record(line) is None:
                torn = _half_a_line(verifier, line, number, name)
    if torn:
        verifier.unreadable(torn)


def _half_a_line(verifier: Verifier, line: bytes, number: int, name: str) -> str | None:
    """A crash can tear a stream's line, which is then sent again. Returns its place if that remains to be seen."""
    where = f"line {number} of {name}"
    if not verifier.opening or verifier.opening.kind != "stream":
        verifier.unreadable(where)
        return None
    # On standard output, the next process begins in the middle of the torn line.
    if (at := line.rfind(OPENING_PREFIX)) > 0 and _open(verifier, line[at:], number, name):
        return _unless_resumed(verifier, where)
    return where


def _unless_resumed(verifier: Verifier, torn: str | None) -> str | None:
    return None if verifier.opening and verifier.opening.kind == "stream" else torn


def _open(verifier: Verifier, line: bytes, number: int, name: str) -> bool:
    try:
        opening = checkpoints.read_opening(line, verifier.keys)
    except ValueError as error:
        if line.endswith(b"}") and line.count(OPENING_PREFIX) == 1:
            verifier.report.add(f"the opening on line {number} of {name} {error}")
        return False
    if opening.kind == "store":
        return False
    verifier.open(opening, name if number == 1 else f"{name} from line {number}")
    return True


def _start(verifier: Verifier, first: Iterable[Line]) -> Heads:
    """Return where a file begins, and note what its opening says, since other files may hold those records too."""
    for _, line in first:
        with suppress(ValueError):
            opening = checkpoints.read_opening(line, verifier.keys)
            verifier.marks.add(opening.after, Source.OPENING)
            verifier.marks.add(opening.through or {}, Source.OPENING)
            return opening.after
        with suppress(ValueError):
            return checkpoints.read(line, verifier.keys).chains
        with suppress(ValueError, LookupError, TypeError):
            record = orjson.loads(line)
            if 0 < (seq := int(record["seq"])) < 2**62:
                return {str(record["chain"]): Head(seq - 1, str(record["prev"]))}
    return {}


def _files_in(paths: Sequence[Path]) -> Iterator[Path]:
    for path in dict.fromkeys(paths):
        if not path.is_dir():
            yield path
        elif found := sorted(each for each in path.rglob("[!.]*.jsonl*") if each.is_file()):
            yield from found
        else:
            raise RegogateError(f"{path} holds no file with .jsonl in its name")
