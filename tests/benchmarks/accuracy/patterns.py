"""Make random strings from patterns, in which `<h8>` stands for eight characters of the alphabet `h`."""

import random
import re
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

ALPHABETS = {
    "a": ascii_letters + digits,
    "b": ascii_letters + digits + "+/",
    "w": ascii_letters + digits + "-_",
    "l": ascii_lowercase + digits,
    "U": ascii_uppercase + digits,
    "L": ascii_letters,
    "C": ascii_uppercase,
    "d": digits,
    "h": "0123456789abcdef",
    "H": "0123456789ABCDEF",
    "T": ascii_uppercase + "234567",  # Base32
    "B": "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L",  # Bech32
}


def draw(pattern: str, chance: random.Random) -> str:
    return re.sub(r"<(\w)(\d+)>", lambda run: "".join(chance.choices(ALPHABETS[run[1]], k=int(run[2]))), pattern)
