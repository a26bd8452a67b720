"""The detectors that are compared. Each is a column of the report."""

from collections.abc import Callable

from benchmarks.accuracy import outside
from benchmarks.accuracy.scoring import Span
from regogate.detection import Detector

Finder = Callable[[list[str]], list[list[Span]]]

DEFAULT = "Regogate"
WITH_MODEL = "with model"
PRESIDIO = "Presidio"


def regogate(texts: list[str]) -> list[list[Span]]:
    find = Detector().find
    return [[Span(hit.start, hit.end, str(hit.kind)) for hit in find(text)] for text in texts]


FINDERS: dict[str, Finder] = {DEFAULT: regogate, PRESIDIO: outside.presidio}
