"""The shortcut in `wire.loads` changes neither a result nor an error."""

import random
import re

from regogate.protocol import wire

NUMBERS = ["0", "-0", "1.10", "-0.0", "1e5", "2E-3", "1e9999", "01", "1.", "NaN"]
NUMBERS += [
    sign + "9" * n + end for sign in ("", "-") for n in (1, 17, 18, 19, 20, 300, 301) for end in ("", ".5", "e1")
]
OTHERS = ["7", "null", "true", "[]", "{}", '"a"', '"[1.5"', '":{"', '"\\ud800"']


def document(pick, depth):
    before, after = pick.choices(["", "", " ", "\t", "\r\n"], k=2)
    if not depth or pick.random() < 0.2:
        return before + pick.choice(NUMBERS if pick.random() < 0.3 else OTHERS) + after
    parts = [document(pick, depth - 1) for _ in range(pick.randint(1, 2))]
    if pick.random() < 0.5:
        return f"{before}[{','.join(parts)}]{after}"
    return before + "{" + ",".join(f'"{pick.choice("abcdef")}":{part}' for part in parts) + "}" + after


def read(data, max_depth):
    try:
        return repr(wire.loads(data, max_depth=max_depth))
    except wire.BadJson as error:
        return f"refused: {error}"


def test_the_shortcut_agrees_with_the_full_walk(monkeypatch):
    pick = random.Random(1)
    cases = [(document(pick, pick.randint(0, 4)).encode(), pick.choice([0, 1, 2, 3, 4, 64])) for _ in range(4000)]
    quick = [read(*case) for case in cases]
    monkeypatch.setattr(wire, "_NO_PLAIN_INTEGER", re.compile(b""))
    assert quick == [read(*case) for case in cases]
    assert 1000 < sum(each.startswith("refused") for each in quick) < 3000
