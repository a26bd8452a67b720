"""Calling the last of 500 distinct tools, beside calling one of 5. Exits non-zero past a 10% difference."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import uvloop

from benchmarks import rig
from benchmarks.load import caller_of, over_mcp

COUNTS, TARGET = (5, 500), 1.1


async def measure(few, many, rounds, seconds):
    async with rig.running(few, tools=COUNTS[0]) as small, rig.running(many, tools=COUNTS[1]) as large:
        callers = [await caller_of(each, over_mcp) for each in (small, large)]
        medians = [[], []]
        for turn in range(rounds + 2):
            for side in (turn % 2, 1 - turn % 2):
                medians[side].append(statistics.median((await callers[side].run(1, seconds))[1]))
    return [found[2:] for found in medians]  # The first rounds are a warm-up.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=0.25)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as few, tempfile.TemporaryDirectory() as many:
        small, large = uvloop.run(measure(Path(few), Path(many), options.rounds, options.seconds))
    ratio = statistics.median(after / before for before, after in zip(small, large, strict=True))
    for count, found in zip(COUNTS, (small, large), strict=True):
        print(f"the last of {count} tools: p50 {statistics.median(found) * 1e3:.2f} ms")
    print(f"ratio {ratio:.2f}, at most {TARGET}: {'met' if ratio <= TARGET else 'MISSED'}")
    sys.exit(ratio > TARGET)


if __name__ == "__main__":
    main()
