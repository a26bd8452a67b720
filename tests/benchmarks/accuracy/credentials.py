"""Texts with made-up credentials. Only their formats and the syntax around them are on file."""

import random
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.accuracy import marks
from benchmarks.accuracy.patterns import draw
from benchmarks.accuracy.scoring import Labelled
from regogate.identity import api_keys

FOLDER = marks.PROSE / "credentials"
# Each format and each syntax is tried with this many values.
DRAWS = 3
# None says what the value is, so only its format can give it away.
SENTENCES = [
    "I tried {} and got a 401 back.",
    "The one in the old wiki page was {}.",
    "Is {} still the right one for staging?",
    "Someone pasted {}, so we should replace it today.",
    "Use this until Monday ({}) and then ask again.",
    "{} stopped working after the migration",
    "here you go {}",
    'The screenshot shows "{}" in the corner.',
]
KEYS = {
    "key": ["<a32>", "<a40>", "<a24>", "<l32>", "<w43>", "<h32>", "<a20>"],
    "key_hex": ["<h32>", "<h40>", "<h64>"],
    "key_base64": ["<b40>", "<b42>A=", "<b85>Q=="],
    "key_uuid": ["<h8>-<h4>-4<h3>-a<h3>-<h12>"],
}
WORDS = ["amber", "badger", "copper", "falcon", "harbor", "lantern", "maple", "otter", "pepper", "summer", "walnut"]


def secret(chance: random.Random, form: str) -> str:
    """Return a key, or a password such as a person or a password manager would choose."""
    first, second, third = chance.sample(WORDS, 3)
    symbol = chance.choice("!@#%*$&")
    plain = [f"{first}<d2>", f"{first.title()}{second.title()}<d1>", f"{first}-{second}-<d2>", "<a14>", first + second]
    passwords = {
        "password": [*plain, f"{first.title()}20<d2>{symbol}", f"<a5>{symbol}<a6>", f"{first.title()}{symbol}<d3>"],
        "password_plain": plain,
        "password_phrase": [f"{first} {second} {third}", f"{first.title()} {second} <d2>!"],
        "password_twelve": ["<a12>", f"{first.title()}{symbol}<d{11 - len(first)}>"],
    }
    return draw(chance.choice((KEYS | passwords)[form]), chance)


def own_key() -> str:
    """Return a key of Regogate's. It is the one value that the seed does not decide."""
    with tempfile.TemporaryDirectory() as folder:
        return api_keys.add(Path(folder) / "keys.yaml", "agent:benchmark")


def vendors(chance: random.Random) -> list[Labelled]:
    patterns = [line.split(" | ")[1] for line in marks.read(FOLDER / "vendors.txt")]
    keys = [draw(pattern, chance) for pattern in patterns * DRAWS] + [own_key() for _ in range(DRAWS)]
    return [marks.parse(chance.choice(SENTENCES).format(f"«secret:{key}»"), str) for key in keys]


def in_syntax(name: str, chance: random.Random) -> list[Labelled]:
    return [marks.parse(marked, partial(secret, chance)) for marked in marks.read(FOLDER / f"{name}.txt") * DRAWS]


def load(seed: int) -> dict[str, list[Labelled]]:
    chance = random.Random(seed)
    return {
        "vendors' formats": vendors(chance),
        "keys of no shape": in_syntax("keys", chance),
        "passwords": in_syntax("passwords", chance),
    }
