"""Finds names and street addresses with a local named-entity model, which runs in a child process.

The gateway's side is `finder`, `passages` and `process`. Only the child, `worker`, imports `model` and so PyTorch.
"""

from regogate.privacy.names.finder import NameFinder, TooMuchProse, find_names
from regogate.privacy.names.process import Unscanned

__all__ = ["NameFinder", "TooMuchProse", "Unscanned", "find_names"]
