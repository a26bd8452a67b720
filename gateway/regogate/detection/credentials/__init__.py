"""Keys and passwords known by their shape or their wording, and encoded content."""

from regogate.detection import phrases
from regogate.detection.credentials import binary, passwords, shapes
from regogate.detection.findings import Rule


def rules() -> list[Rule]:
    """Return the rules."""
    return [
        Rule(shapes.keys, ["secret"], shortest=15),
        Rule(shapes.padded_keys, ["secret"], "=", 44),
        Rule(shapes.password_hashes, ["secret"], "$", 12),
        Rule(shapes.webhooks, ["secret"], ["hooks.slack"], 40),
        Rule(shapes.private_keys, ["secret"], ["-----begin"], 40),
        Rule(binary.data_uris, ["binary"], ["data:"], 12, verbatim=True),
        Rule(binary.base64_runs, ["binary"], shortest=binary.SHORTEST),
        *map(phrases.rule, passwords.PHRASES),
    ]
