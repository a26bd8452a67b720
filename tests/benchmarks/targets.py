"""The options and the verdict that the benchmarks of `make bench` share."""

import argparse
import statistics
import sys
from dataclasses import dataclass

from regogate.edges.cli.common import print_table


def parser(description, *, rounds, seconds, parts):
    found = argparse.ArgumentParser(description=description)
    found.add_argument("--rounds", type=int, default=rounds)
    found.add_argument("--seconds", type=float, default=seconds, help="how long each turn takes")
    found.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="measure only these")
    return found


def median_ratio(ours, theirs):
    """Return the median of each round's ratio, which a machine that changes speed disturbs least."""
    return statistics.median(one / other for one, other in zip(ours, theirs, strict=True))


@dataclass(frozen=True)
class Target:
    name: str
    found: float
    least: float | None = None
    most: float | None = None
    is_aim: bool = False
    """An aim is printed, and fails nothing."""

    @property
    def is_met(self):
        return (self.least is None or self.found >= self.least) and (self.most is None or self.found <= self.most)

    @property
    def row(self):
        bounds = [f"at {name} {bound:g}" for name in ("least", "most") if (bound := getattr(self, name)) is not None]
        bound = f"exactly {self.least:g}" if self.least == self.most else ", ".join(bounds)
        verdict = "met" if self.is_met else "not yet" if self.is_aim else "MISSED"
        return self.name, f"{self.found:.2f}", f"aim: {bound}" if self.is_aim else bound, verdict


def conclude(targets):
    """Print the targets, and exit non-zero if one is missed."""
    if targets:
        print()
        print_table(("", "MEASURED", "TARGET", ""), [each.row for each in targets])
    sys.exit(any(not each.is_met and not each.is_aim for each in targets))
