"""People's names and street addresses."""

from regogate.detection import phrases as phrases
from regogate.detection.findings import Rule

RULES: list[Rule] = []
