"""How the detectors' time grows on text built to make patterns backtrack, and how fast they are on a plain log.

Exits with 1 if ten times the text takes clearly more than ten times as long.
"""

import sys
import time
import timeit
from collections.abc import Callable
from functools import partial

from regogate.detection import Detector
from regogate.detection.phrases import PHRASES

# The small pair fits one window, where windows can't hide a quadratic pattern. The large pair spans several.
SIZES = (4_000, 30_000)
WORST_RATIO = 25

UNSPACED = r"""
    1 . : a A f @ - _ = / \ % + ( [ $ " ' < 中 a. 1. 1: a: :: a@ a@a. a- aa: 1- .a a= A_ a.com. 1.1.1.1/ fe80:: %40 %2e
    [.] \n A\a \\a &a ,a user= pwd= password=" host= uid= cookie:a= token=( ?key= <user> <user>a --pass a:// ://a:
    http://a) data:a/b, eyJ eyJaaaaaaaaa- eyJaaaaaaaaa. sk- SG. $6$ -----BEGIN IP_7k2m9xq4tbwd. QUJD user=“ pwd=[' .1
"""
REPEATED = [
    *UNSPACED.split(),
    *(" ", "\n", "1 ", "4242 ", "+1 ", "+44 20 ", "gb82 ", "user ", "pwd= ", "cookie: a ", "\x1b[0m", "to: a <"),
    *("-----BEGIN " + "PRIVATE KEY-----", "Q" * 64 + "\n", "09:26:53 a ", "password 1", "bearer a."),
    *dict.fromkeys(phrase.cue for phrase in PHRASES),
]
LEADS = ["password=", "user=", "http://", "a@", "cookie: ", "bearer ", "-----BEGIN " + "PRIVATE KEY-----\n"]
HOSTILE = [("", unit) for unit in REPEATED] + [(lead, unit) for lead in LEADS for unit in ("a", ".", ")", "a.", " ")]


def seconds(work: Callable[[], object], repeat: int = 2) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeat))


def sshd_log(lines: int) -> str:
    return "".join(
        f"Mar 14 09:26:53 gw sshd[{2000 + line % 999}]: Failed password for invalid user u{line % 500} "
        f"from 10.{line >> 16}.{line >> 8 & 255}.{line & 255} port 52144 ssh2\n"
        for line in range(lines)
    )


def main() -> int:
    find = Detector().find
    for text in ("amount_minor", "ch_3Nq8x2Lk", "Refund the duplicate charge"):
        print(f"{min(timeit.repeat(partial(find, text), number=1000)) * 1000:6.1f} µs  {text!r}")
    for lines in (10_000, 100_000):
        log = sshd_log(lines)
        print(f"{seconds(partial(find, log)):6.2f} s   {len(log) / 1e6:.1f} MB of sshd log, {lines} addresses")

    print("\nratio for 10x within a window, ratio across windows, seconds per MB, text")
    failed = False
    for lead, unit in HOSTILE:
        ratios = []
        for size in SIZES:
            short, long = (seconds(partial(find, lead + unit * (size * scale // len(unit)))) for scale in (1, 10))
            ratios.append(long / short)
        failed |= (slow := max(ratios) > WORST_RATIO)
        print(f"{ratios[0]:6.1f} {ratios[1]:6.1f} {long * 1e5 / size:6.2f}  {lead!r} + {unit!r}{'  TOO SLOW' * slow}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
