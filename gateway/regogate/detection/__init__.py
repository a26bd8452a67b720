"""Finds sensitive values in free text. It imports nothing from the rest of the gateway."""

from regogate.detection.detector import Detector
from regogate.detection.english import is_commonplace, is_wordlike
from regogate.detection.fields import record_reader
from regogate.detection.findings import KINDS, FieldReader, Finding
from regogate.detection.following import followed, followed_parts
from regogate.detection.named.keys import kind_of_key
from regogate.detection.numbers import is_card
from regogate.detection.tables import is_a_cell

__all__ = [
    "KINDS",
    "Detector",
    "FieldReader",
    "Finding",
    "followed",
    "followed_parts",
    "is_a_cell",
    "is_card",
    "is_commonplace",
    "is_wordlike",
    "kind_of_key",
    "record_reader",
]
