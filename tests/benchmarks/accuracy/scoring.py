"""Compare what a detector found with what is labelled."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

NEUTRAL = "-"


class Span(NamedTuple):
    start: int
    end: int
    kind: str

    def touches(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


class Labelled(NamedTuple):
    """A text and its labels. A label of the kind `NEUTRAL` may be hidden or not."""

    text: str
    labels: list[Span]


@dataclass
class Score:
    values: Counter[str] = field(default_factory=Counter)
    misses: list[tuple[str, Span]] = field(default_factory=list)
    false_hits: list[tuple[str, Span]] = field(default_factory=list)

    def hidden(self, kind: str) -> int:
        return self.values[kind] - sum(span.kind == kind for _, span in self.misses)

    def recall(self, kind: str) -> float:
        return self.hidden(kind) / self.values[kind]

    def false(self, *kinds: str) -> int:
        return sum(span.kind in kinds for _, span in self.false_hits)


def covered(text: str, span: Span, by: list[Span]) -> bool:
    """Tell whether every letter and digit of `span` lies in one of the other spans."""
    near = [other for other in by if other.touches(span)]
    places = (place for place in range(span.start, span.end) if text[place].isalnum())
    return bool(near) and all(any(other.start <= place < other.end for other in near) for place in places)


def score(texts: list[Labelled], found: list[list[Span]]) -> Score:
    """A value is hidden if findings of any kind cover it. A finding that touches no label is a false hit."""
    result = Score()
    for (text, labels), findings in zip(texts, found, strict=True):
        values = [label for label in labels if label.kind != NEUTRAL]
        result.values.update(value.kind for value in values)
        result.misses += [(text, value) for value in values if not covered(text, value, findings)]
        result.false_hits += [(text, hit) for hit in findings if not any(map(hit.touches, labels))]
    return result
