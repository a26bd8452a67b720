"""Finds sensitive values in free text. It imports nothing from the rest of the gateway."""

from regogate.privacy.detection.detector import Detector
from regogate.privacy.detection.english import is_commonplace, is_wordlike
from regogate.privacy.detection.fields import record_reader
from regogate.privacy.detection.findings import KINDS, FieldReader, Finding
from regogate.privacy.detection.following import followed, followed_parts
from regogate.privacy.detection.named.keys import kind_of_key
from regogate.privacy.detection.numbers import is_card
from regogate.privacy.detection.tables import is_a_cell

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
