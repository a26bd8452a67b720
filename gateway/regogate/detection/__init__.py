"""Finds sensitive values in free text. It imports nothing from the rest of the gateway."""

from regogate.detection.banking import is_card
from regogate.detection.detector import Detector
from regogate.detection.findings import KINDS, Finding
from regogate.detection.keys import kind_of_key
from regogate.detection.words import worth_following

__all__ = ["KINDS", "Detector", "Finding", "is_card", "kind_of_key", "worth_following"]
