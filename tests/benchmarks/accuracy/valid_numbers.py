"""Make up cards, IBANs and national ids whose check digits are right.

Runs in the benchmark's own environment, which has python-stdnum. Reads a seed and a list of slots as JSON, and writes
a value for each.
"""

import json
import random
import re
import sys
from collections.abc import Callable
from datetime import date, timedelta
from importlib import import_module

from stdnum import iban, luhn

from benchmarks.accuracy.patterns import draw

CARDS = {
    "visa": ["4<d3> <d4> <d4> <d4>"],
    "mastercard": ["51<d2> <d4> <d4> <d4>", "54<d2> <d4> <d4> <d4>", "55<d2> <d4> <d4> <d4>", "23<d2> <d4> <d4> <d4>"],
    "amex": ["34<d2> <d6> <d5>", "37<d2> <d6> <d5>"],
    "discover": ["6011 <d4> <d4> <d4>", "65<d2> <d4> <d4> <d4>"],
    "jcb": ["354<d1> <d4> <d4> <d4>"],
    "diners": ["36<d2> <d6> <d4>"],
    "unionpay": ["62<d2> <d4> <d4> <d4>"],
    "maestro": ["6759 <d4> <d4> <d4>", "5018 <d4> <d4> <d4>"],
    "long visa": ["4<d3> <d4> <d4> <d4> <d3>"],
}
CARD_WEIGHTS = [40, 28, 10, 6, 4, 3, 4, 3, 2]
ACCOUNTS = {
    "AT": "<d16>",
    "BE": "001<d9>",
    "CH": "<d17>",
    "DE": "<d18>",
    "ES": "<d20>",
    "FI": "<d14>",
    "FR": "<d23>",
    "GB": "NWBK<d14>",
    "IE": "AIBK<d14>",
    "IT": "<C1><d22>",
    "LT": "<d16>",
    "NL": "RABO0<d9>",
    "NO": "<d11>",
    "PL": "<d24>",
    "PT": "<d21>",
}


def _weighted(number: str, weights: tuple[int, ...]) -> int:
    return sum(int(digit) * weight for digit, weight in zip(re.findall(r"\d", number), weights, strict=False))


def _is_nino(number: str) -> bool:
    return bool(re.fullmatch(r"(?!BG|GB|KN|NK|NT|TN|ZZ)[^DFIQUV][^DFIOQUV]\d{6}[A-D]", number))


def _is_nric(number: str) -> bool:
    return number[-1] == "JZIHGFEDCBA"[_weighted(number, (2, 7, 6, 5, 4, 3, 2)) % 11]


def _is_medicare(number: str) -> bool:
    return int(number[-2]) == _weighted(number, (1, 3, 7, 9, 1, 3, 7, 9)) % 10


# A stdnum module or a check of ours, and the ways in which people write the number. The % fields are a date of birth.
NATIONAL_IDS: dict[str, tuple[str | Callable[[str], bool], list[str]]] = {
    "au": ("au.tfn", ["<d3> <d3> <d3>"]),
    "au_medicare": (_is_medicare, ["2<d3> <d5> 1"]),
    "be": ("be.nn", ["%y.%m.%d-<d3>.<d2>"]),
    "br": ("br.cpf", ["<d3>.<d3>.<d3>-<d2>", "<d3>.<d3>.<d3>-<d2>", "<d11>"]),
    "ca": ("ca.sin", ["<d3> <d3> <d3>", "<d3>-<d3>-<d3>", "<d9>"]),
    "ch": ("ch.ssn", ["756.<d4>.<d4>.<d2>"]),
    "cn": ("cn.ric", ["110105%Y%m%d<d4>"]),
    "cz": ("cz.rc", ["%y%m%d/<d4>"]),
    "de": ("de.idnr", ["<d2> <d3> <d3> <d3>", "<d11>"]),
    "es": ("es.dni", ["<d8><C1>", "<d8>-<C1>"]),
    "es_nie": ("es.nie", ["Y<d7><C1>"]),
    "fi": ("fi.hetu", ["%d%m%y-<d3><U1>"]),
    "fr": ("fr.nir", ["2 %y %m 35 <d3> <d3> <d2>"]),
    "ie": ("ie.pps", ["<d7><C1>", "<d7><C1>A"]),
    "il": ("il.idnr", ["<d9>"]),
    "in": ("in_.aadhaar", ["<d4> <d4> <d4>", "<d4> <d4> <d4>", "<d12>"]),
    "in_pan": ("in_.pan", ["<C3>P<C1><d4><C1>"]),
    "it": ("it.codicefiscale", ["SNTGLI%yD%dH501<C1>", "BRNMRC%yM%dF205<C1>"]),
    "kr": ("kr.rrn", ["%y%m%d-1<d6>"]),
    "mx": ("mx.curp", ["HEOG%y%m%dMDFRRD0<d1>"]),
    "nhs": ("gb.nhs", ["4<d2> <d3> <d4>", "6<d9>"]),
    "nl": ("nl.bsn", ["<d9>"]),
    "no": ("no.fodselsnummer", ["%d%m%y<d5>", "%d%m%y <d5>"]),
    "pl": ("pl.pesel", ["%y%m%d<d5>"]),
    "pt": ("pt.nif", ["2<d8>"]),
    "ro": ("ro.cnp", ["1%y%m%d22<d4>"]),
    "se": ("se.personnummer", ["%y%m%d-<d4>", "%Y%m%d-<d4>"]),
    "sg": (_is_nric, ["S%y<d5><C1>"]),
    "tr": ("tr.tckimlik", ["<d11>"]),
    "uk": (_is_nino, ["<C2> <d2> <d2> <d2> <C1>", "<C2><d6><C1>"]),
    "us": ("us.ssn", [*["<d3>-<d2>-<d4>"] * 6, "<d3> <d2> <d4>", "<d9>"]),
    "za": ("za.idnr", ["%y%m%d<d4>08<d1>", "%y%m%d <d4> 08<d1>"]),
}


def until_valid(pattern: str, valid: Callable[[str], bool], chance: random.Random) -> str:
    for _ in range(100_000):
        born = date(1955, 1, 1) + timedelta(chance.randrange(16_000))
        if valid(number := draw(born.strftime(pattern), chance)):
            return number
    raise ValueError(f"nothing of the form {pattern} is valid")


def card(network: str, chance: random.Random) -> str:
    if network == "any":
        [network] = chance.choices(list(CARDS), CARD_WEIGHTS)
    number = until_valid(chance.choice(CARDS[network]), lambda drawn: luhn.is_valid(drawn.replace(" ", "")), chance)
    return number.replace(" ", chance.choice(["", "", " ", " ", "-"]))


def account(country: str, chance: random.Random) -> str:
    def complete(number: str) -> str:
        return country + iban.calc_check_digits(f"{country}00{number}") + number

    number = complete(until_valid(ACCOUNTS[country], lambda drawn: iban.is_valid(complete(drawn)), chance))
    return chance.choice([number, iban.format(number)])


def national_id(form: str, chance: random.Random) -> str:
    check, patterns = NATIONAL_IDS[form]
    valid = import_module(f"stdnum.{check}").is_valid if isinstance(check, str) else check
    return until_valid(chance.choice(patterns), lambda drawn: valid(drawn.replace(" ", "")), chance)


if __name__ == "__main__":
    seed, slots = json.load(sys.stdin)
    makers, seeded = {"card": card, "iban": account, "national_id": national_id}, random.Random(seed)
    json.dump([makers[kind](form, seeded) for kind, form in slots], sys.stdout)
