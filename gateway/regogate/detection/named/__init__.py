"""Values named by what stands before them."""

from regogate.detection import phrases as phrases
from regogate.detection.findings import Rule
from regogate.detection.named import fields

_NAMED = ("secret", "user", "host", "phone", "mac")

RULES = [
    Rule(fields.assignments, _NAMED, "=:", verbatim=True),
    Rule(fields.options, _NAMED, ["--"], verbatim=True),
    Rule(fields.elements, _NAMED, ["</"]),
    Rule(fields.pairs, _NAMED, ["value"], 16),
]
