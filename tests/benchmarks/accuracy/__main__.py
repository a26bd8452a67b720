"""Print recall and false hits for each kind, beside Presidio. Exits with 1 if a target is missed."""

import argparse
import sys
from collections.abc import Sequence
from functools import cache
from itertools import chain

from benchmarks.accuracy import credentials, marks, outside, report, sources
from benchmarks.accuracy.finders import DEFAULT, FINDERS, PRESIDIO, WITH_MODEL
from benchmarks.accuracy.report import Hit
from benchmarks.accuracy.scoring import Labelled, Score, Span, score
from benchmarks.accuracy.source_rule import Judge
from benchmarks.accuracy.sources import Source

LEAST_CREDENTIALS = 0.95
# The least recall in prose, and the column that must reach it.
LEAST_RECALL = {
    "card": (0.98, DEFAULT),
    "phone": (0.80, DEFAULT),
    "national_id": (0.95, DEFAULT),
    "street_address": (0.60, DEFAULT),
    "person": (0.85, WITH_MODEL),
}
FALSE_HITS_IN_PROSE = 100
FALSE_HITS_IN_SOURCE = 1

# For each column, the findings in each text.
Found = dict[str, dict[str, list[Span]]]
judge = cache(Judge)


def load_prose(seed: int) -> list[Labelled]:
    marked = marks.read(*sorted(marks.PROSE.glob("*.txt")))
    values = iter(outside.valid_numbers(seed, [slot for text in marked for slot in marks.slots(text)]))
    return [marks.parse(text, lambda _form: next(values)) for text in marked]


def scores(texts: list[Labelled], found: Found) -> dict[str, Score]:
    return {column: score(texts, [findings[each.text] for each in texts]) for column, findings in found.items()}


def hits(files: list[Source], found: Found) -> dict[str, list[Hit]]:
    """Return the hits of each column that has read all these files."""
    return {
        column: [
            Hit(file, span, judge(file.name, file.text).verdict(span)) for file in files for span in findings[file.text]
        ]
        for column, findings in found.items()
        if all(file.text in findings for file in files)
    }


def run(column: str, *groups: Sequence[Labelled | Source]) -> dict[str, list[Span]]:
    texts = list(dict.fromkeys(each.text for each in chain(*groups)))
    return dict(zip(texts, FINDERS[column](texts), strict=True))


def targets(
    prose: dict[str, Score], texts: int, secrets: dict[str, dict[str, Score]], in_source: float
) -> list[tuple[str, str, bool | None]]:
    """Return each target, the figure, and whether it is met: None if the column that it is for did not run."""
    results: list[tuple[str, str, bool | None]] = []
    recalls = [(name, "secret", columns, LEAST_CREDENTIALS, DEFAULT) for name, columns in secrets.items()]
    recalls += [(kind, kind, prose, *target) for kind, target in LEAST_RECALL.items()]
    for name, kind, columns, least, column in recalls:
        target = f"{column}: {name}, at least {least:.0%}"
        recall = columns[column].recall(kind) if column in columns else None
        results.append((target, "", None) if recall is None else (target, f"{recall:.1%}", recall >= least))
    for column in (column for column in prose if column != PRESIDIO):
        scaled = report.false_hits(prose[column]) * report.SCALED_TO / texts
        target = f"{column}: under {FALSE_HITS_IN_PROSE} false hits in {report.SCALED_TO:,} texts"
        results.append((target, f"{scaled:.0f}", scaled < FALSE_HITS_IN_PROSE))
    target = f"{DEFAULT}: under {FALSE_HITS_IN_SOURCE} false hit per 1,000 lines of web applications"
    return [*results, (target, f"{in_source:.2f}", in_source < FALSE_HITS_IN_SOURCE)]


def show(labelled: list[Score], in_source: list[Hit]) -> None:
    print()
    for each in labelled:
        for what, spans in (("missed", each.misses), ("false", each.false_hits)):
            for text, span in spans:
                report.show(what, text, span)
    for file, span, verdict in report.false_among(in_source):
        report.show(f"false {verdict.value}, {file.package}/{file.name}", file.text, span)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--seed", type=int, default=7, help="decides the made-up values and the choice of source files")
    parser.add_argument(
        "--without", action="append", default=[], choices=sorted(FINDERS.keys() - {DEFAULT}), help="leave out a column"
    )
    parser.add_argument(
        "--show", nargs="?", const=DEFAULT, choices=list(FINDERS), help="list a column's misses and false hits"
    )
    options = parser.parse_args()
    if options.show in options.without:
        parser.error("--show names a column that is left out")

    prose, secrets = load_prose(options.seed), credentials.load(options.seed)
    applications, libraries = sources.applications(options.seed), sources.libraries()
    everything = applications + libraries
    sample = sources.sample(everything, options.seed)
    found = {
        column: run(column, prose, *secrets.values(), everything if column == DEFAULT else sample)
        for column in FINDERS
        if column not in options.without
    }

    in_prose, in_secrets = scores(prose, found), {name: scores(group, found) for name, group in secrets.items()}
    in_applications = hits(applications, found)
    report.prose(in_prose, len(prose))
    report.credentials(in_secrets)
    report.source("Web applications", applications, in_applications)
    report.source("HTTP libraries", libraries, hits(libraries, found))
    report.source("A sample of both", sample, hits(sample, found))
    if column := options.show:
        in_source = hits(everything if column == DEFAULT else sample, found)[column]
        show([group[column] for group in (in_prose, *in_secrets.values())], in_source)

    print("\nTargets")
    rate = report.per_thousand_lines(report.false_among(in_applications[DEFAULT]), applications)
    results = targets(in_prose, len(prose), in_secrets, rate)
    for target, figure, met in results:
        print(f"{target:<66}{figure:>8}  { {True: 'met', False: 'MISSED', None: 'not measured'}[met] }")
    return int(any(met is False for _, _, met in results))


if __name__ == "__main__":
    sys.exit(main())
