"""Print the tables."""

from collections.abc import Iterable
from typing import NamedTuple

from benchmarks.accuracy.scoring import Score, Span
from benchmarks.accuracy.source_rule import Verdict
from benchmarks.accuracy.sources import Source

# Presidio's LOCATION may hide a street address. It also means towns and countries, which we don't hide and it is right
# to find. So its other hits are shown, but left out of every total.
LOCATION = "location"
SCALED_TO = 1_500


class Hit(NamedTuple):
    file: Source
    span: Span
    verdict: Verdict


def false_hits(score: Score) -> int:
    return len(score.false_hits) - score.false(LOCATION)


def counted(hits: Iterable[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.span.kind != LOCATION]


def false_among(hits: Iterable[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.verdict is not Verdict.REAL]


def per_thousand_lines(hits: list[Hit], files: list[Source]) -> float:
    return 1_000 * len(hits) / sum(file.lines for file in files)


def row(name: str, cells: Iterable[str]) -> None:
    print(f"{name:<30}" + "".join(f"{cell:>28}" for cell in cells))


def heading(title: str, columns: Iterable[str], legend: str) -> None:
    names = list(columns)
    print(f"\n{title}")
    row("", names)
    row("", [legend] * len(names))


def _recall(score: Score, kind: str, false: int) -> str:
    share = f"{score.hidden(kind)}/{score.values[kind]} {score.recall(kind):6.1%}" if score.values[kind] else ""
    return f"{share} {false:6}"


def _label(kind: str) -> str:
    return f"{kind} (in no total)" if kind == LOCATION else kind


def prose(scores: dict[str, Score], texts: int) -> None:
    heading(f"Model-labelled prose: {texts} texts", scores, "hidden  false")
    kinds = {kind for score in scores.values() for kind in (*score.values, *(hit.kind for _, hit in score.false_hits))}
    for kind in sorted(kinds):
        row(_label(kind), (_recall(score, kind, score.false(kind)) for score in scores.values()))
    row("false hits", (str(false_hits(score)) for score in scores.values()))
    row(f"  in {SCALED_TO:,} texts", (f"{false_hits(score) * SCALED_TO / texts:.0f}" for score in scores.values()))


def credentials(groups: dict[str, dict[str, Score]]) -> None:
    heading("Made-up credentials (Presidio does not look for these)", next(iter(groups.values())), "hidden  false")
    for name, scores in groups.items():
        row(name, (_recall(score, "secret", false_hits(score)) for score in scores.values()))


def source(title: str, files: list[Source], found: dict[str, list[Hit]]) -> None:
    def rates(hits: list[Hit], among: list[Source]) -> str:
        on_code = [hit for hit in hits if hit.verdict is Verdict.ON_CODE]
        return "".join(f"{per_thousand_lines(some, among):8.2f}" for some in (hits, false_among(hits), on_code))

    def files_without(hits: list[Hit]) -> str:
        clean = len(files) - len({hit.file for hit in hits})
        return f"{clean}/{len(files)} {clean / len(files):6.1%}"

    size = f"{len(files)} files, {sum(file.lines for file in files):,} lines"
    heading(f"{title}: {size}. Hits per 1,000 lines", found, "all   false on code")
    for kind in sorted({hit.span.kind for hits in found.values() for hit in hits}):
        row(_label(kind), (rates([hit for hit in hits if hit.span.kind == kind], files) for hits in found.values()))
    totals = [counted(hits) for hits in found.values()]
    row("all kinds", (rates(hits, files) for hits in totals))
    for package in dict.fromkeys(file.package for file in files):
        own = [file for file in files if file.package == package]
        row(f"  {package}", (rates([hit for hit in hits if hit.file.package == package], own) for hits in totals))
    row("files unchanged", map(files_without, totals))
    row("files without a false hit", (files_without(false_among(hits)) for hits in totals))


def show(what: str, text: str, span: Span) -> None:
    before, after = text[max(0, span.start - 40) : span.start], text[span.end : span.end + 40]
    print(f"{what}, {span.kind}: {f'{before}«{text[span.start : span.end]}»{after}'!r}")
