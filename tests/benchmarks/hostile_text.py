"""How the detectors' time grows on text built to make patterns backtrack, and how fast they are on ordinary text.

Exits with 1 if ten times the text takes clearly more than ten times as long, or if grouped digits take
more than a few seconds a megabyte with phone regions set.
"""

import json
import random
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

from regogate.privacy.detection import Detector
from regogate.privacy.detection.credentials import passwords, sentences
from regogate.privacy.detection.network import logs

# The first two fit one window, where windows can't hide a quadratic pattern. The last spans several.
SIZES = (3_000, 30_000, 300_000)
WORST_RATIO = 25
WORST_SECONDS_FOR_DIGITS = 10

UNSPACED = r"""
    1 . : a A f @ - _ = / \ % + ( [ $ " ' < 中 a. 1. 1: a: :: a@ a@a. a- aa: 1- .a a= A_ a.com. 1.1.1.1/ fe80:: %40 %2e
    [.] \n A\a \\a &a ,a user= pwd= password=" host= uid= cookie:a= token=( ?key= <user> <user>a --pass a:// ://a:
    http://a) data:a/b, eyJ eyJaaaaaaaaa- eyJaaaaaaaaa. sk- SG. $6$ -----BEGIN IP_7k2m9xq4tbwd. QUJD user=“ pwd=[' .1
    =40 a=40a. &#64; 10.1.* 0011- a/1.1.1.1:1 name:a,value: name:pwd,value: pwd=["a", <pwd><![CDATA[
    value":"a $9$ :user/
"""
REPEATED = [
    *UNSPACED.split(),
    *(" ", "\n", "1 ", "4242 ", "+1 ", "+44 20 ", "gb82 ", "user ", "pwd= ", "cookie: a ", "\x1b[0m", "to: a <"),
    *("-----BEGIN " + "PRIVATE KEY-----", "Q" * 64 + "\n", "09:26:53 a ", "password 1", "bearer a."),
    *("mysql -u ", "snmp-server host a ", "login ok: [a/", "oracle:thin:a/", "tcp_ a ", "pwd: |\n ", "cn=a ", "key 7 "),
    *dict.fromkeys(phrase.cue for phrase in (*logs.PHRASES, *passwords.PHRASES, *sentences.PHRASES)),
    # Named values and code
    *("user=a,", "user=a(", "  user: Ab\n", "pwd: a = ", 'pwd=f("a"', "pwd:[a", '"user":"Ab",', 'pwd,"a11111"'),
    *("ab.io ", "(ab.io,", "'ab.io ", "{{ab.io", "a.com/", '"a.com/x" ', "::/0 ", "/user/ab ", "ab@cd ", "node1 "),
    *("http://localhost/?a&b ", "f(a.bcd.io) ", "password: password\n"),
    # Credentials
    *(" -pa", " -u a:", "curl -u ", "htpasswd -b ", "pw ", "a:b@", "key 9f3c1a7e5b2d48c6 "),
    f"password {'a_' * 24}1 ",
    # Numbers and people
    *("+999 1234 5678 ", "123- ", "call 123456 ", "123 456 789,", "ssn 123456 a ", "card 1111 2222 3333 4445 "),
    *("1 Aa St, ", "name:", "name:'", "Aaweg 1 ", "Mr ", "PO Box 1 ", "Ann said "),
    *("12 Oak St, FL 33101 ", "é 44051401358 "),
    # Tables
    *("a,b\n", "user,pwd\n", 'user,pwd\n"', "| pwd | a |\n", "user  pwd  a\n", "--\n", "(pwd) values (", "<tr><td>pwd"),
    "id  pwd  東\n",
]
LEADS = [
    "id,password\n",
    "password=",
    "user=",
    "http://",
    "a@",
    "cookie: ",
    "bearer ",
    "-----BEGIN " + "PRIVATE KEY-----\n",
]
HOSTILE = [("", unit) for unit in REPEATED] + [(lead, unit) for lead in LEADS for unit in ("a", ".", ")", "a.", " ")]


def seconds(work: Callable[[], object], repeat: int = 2, number: int = 1) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=number, repeat=repeat))


def sshd_log(lines: int) -> str:
    return "".join(
        f"Mar 14 09:26:53 gw sshd[{2000 + line % 999}]: Failed password for invalid user u{line % 500} "
        f"from 10.{line >> 16}.{line >> 8 & 255}.{line & 255} port 52144 ssh2\n"
        for line in range(lines)
    )


def python_source(size: int = 1_000_000) -> str:
    """Return the start of the standard library."""
    modules = sorted(Path(random.__file__).parent.glob("*.py"))
    return "".join(module.read_text(encoding="utf-8") for module in modules)[:size]


def json_records(count: int = 6_000) -> str:
    chance = random.Random(0)
    records = [
        {
            "id": f"ord_{chance.getrandbits(40):x}",
            "status": chance.choice(["paid", "open"]),
            "amount": chance.randrange(100_000),
            "created": f"2026-03-{chance.randint(10, 28)}T09:26:53Z",
            "email": f"customer{number}@example.com",
            "note": "Refund the duplicate charge",
        }
        for number in range(count)
    ]
    return json.dumps(records)


def grouped_digits(widths: tuple[int, ...], size: int = 200_000) -> str:
    """Return digits that never repeat, so that nothing is gained by remembering a reading."""
    chance = random.Random(0)
    return " ".join("".join(chance.choices("0123456789", k=chance.choice(widths))) for _ in range(size // 2))[:size]


def digits_are_too_slow() -> bool:
    find = Detector(phone_regions=["GB", "US"]).find
    print("\nseconds per MB with two phone regions, text")
    texts = {f"groups of {widths} digits": grouped_digits(widths) for widths in ((2,), (3,), (4,), (1, 2, 3, 4, 5))}
    texts |= {repr(unit): unit * (200_000 // len(unit)) for unit in ("00 ", "020 7946 0958 ", "(415) 555-0132 ")}
    failed = False
    for name, text in texts.items():
        cost = seconds(partial(find, text)) * 1e6 / len(text)
        failed |= (slow := cost > WORST_SECONDS_FOR_DIGITS)
        print(f"{cost:6.2f}  {name}{'  TOO SLOW' * slow}")
    return failed


def main() -> int:
    find = Detector().find
    for text in ("amount_minor", "ch_3Nq8x2Lk", "Refund the duplicate charge"):
        print(f"{seconds(partial(find, text), repeat=5, number=1000) * 1000:6.1f} µs  {text!r}")
    for lines in (10_000, 100_000):
        log = sshd_log(lines)
        print(f"{seconds(partial(find, log)):6.2f} s   {len(log) / 1e6:.1f} MB of sshd log, {lines} addresses")
    for name, text in {"Python source": python_source(), "JSON records": json_records()}.items():
        print(f"{seconds(partial(find, text)):6.2f} s   {len(text) / 1e6:.1f} MB of {name}")

    failed = digits_are_too_slow()

    print("\nratio for 10x within a window, ratio across windows, seconds per MB, text")
    for lead, unit in HOSTILE:
        texts = [lead + unit * (size // len(unit)) for size in SIZES]
        short, middle = (seconds(partial(find, text)) for text in texts[:2])
        long = seconds(partial(find, texts[2]), repeat=1)
        within, across, cost = middle / short, long / middle, long * 1e6 / SIZES[2]
        failed |= (slow := max(within, across) > WORST_RATIO)
        print(f"{within:6.1f} {across:6.1f} {cost:6.2f}  {lead!r} + {unit!r}{'  TOO SLOW' * slow}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
