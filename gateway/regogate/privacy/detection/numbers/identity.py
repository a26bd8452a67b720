"""National identity, tax, passport and driving licence numbers."""

import re
from functools import cache

from regogate.privacy.detection.numbers.context import ANOTHERS, Label, Strength
from regogate.privacy.detection.numbers.quantities import is_date, is_quantity
from regogate.tools.checksums import validator

_DAY, _MONTH = r"(?:0[1-9]|[12]\d|3[01])", r"(?:0[1-9]|1[0-2])"
_DMY, _YMD = rf"{_DAY}{_MONTH}\d\d", rf"\d\d{_MONTH}{_DAY}"

# Forms that need no label, each with the module that checks it, if it has a check digit.
_DISTINCTIVE = (
    (r"(?!000)\d{3}-(?!00)\d\d-(?!0000)\d{4}", ""),  # US SSN and ITIN
    (r"[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-DT]", ""),  # UK National Insurance
    (rf"[A-Z]{{2}}[A-Z9]{{3}}\d[0156]\d{_DAY}\d[A-Z][A-Z9]\d[A-Z]{{2}}", ""),  # UK driving licence
    (r"\d{3} \d{3} \d{4}", "gb.nhs"),
    (r"\d{7}[A-W][ABHW]?", "ie.pps"),
    (r"\d{3}[ -]\d{3}[ -]\d{3}", "ca.sin"),
    (r"\d{3} \d{3} \d{3}", "au.tfn"),
    (r"\d\d\.?\d{3}\.?\d{3}[ -]?[A-Z]", "es.dni"),
    (r"[XYZ][ -]?\d{7}[ -]?[A-Z]", "es.nie"),
    (r"(?i:[A-Z]{3} ?[A-Z]{3} ?\d\d[A-EHLMPRST]\d[\dL-V] ?[A-Z][\dL-V]{3}[A-Z])", ""),  # Italian codice fiscale
    (r"[12][ .]?\d\d[ .]?[01]\d[ .]?\d[\dAB][ .]?\d{3}[ .]?\d{3}[ .]{0,3}\d\d", "fr.nir"),
    (r"\d\d \d{3} \d{3} \d{3}", "de.idnr"),
    (rf"\d\d ?{_DMY} ?[A-Z] ?\d{{3}}", ""),  # German pension insurance
    (r"\d{4}\.\d\d\.\d{3}", "nl.bsn"),
    (r"\d\d\.\d\d\.\d\d[ -]\d{3}[.-]\d\d", "be.ssn"),
    (rf"(?:19|20)?{_YMD}[-+]\d{{4}}", "se.personnummer"),
    (rf"{_DMY}-\d{{4}}", "dk.cpr"),
    (rf"{_DMY}[ -]\d{{5}}", "no.fodselsnummer"),
    (rf"{_DMY}-\d{{5}}", "lv.pvn"),
    (rf"{_DMY}[-+A-FU-Y]\d{{3}}[\dA-Y]", "fi.hetu"),
    (r"\d{6}/\d{4}", "cz.rc"),
    (r"756\.?\d{4}\.?\d{4}\.?\d\d", "ch.ssn"),
    (r"\d{3}\.\d{3}\.\d{3}-\d\d", ""),  # Brazilian CPF
    (r"\d{9}-\d\d", "br.cpf"),
    (r"\d\d?\.\d{3}\.\d{3}-[\dKk]", "cl.rut"),
    (r"(?!19|20[0-3])[12]\d{7}-[\dKk]", "cl.rut"),
    (r"2[0347]-\d{8}-\d", "ar.cuit"),
    (rf"[A-Z]{{4}}{_YMD}[HMX][A-Z]{{5}}[A-Z\d]\d", ""),  # Mexican CURP
    (rf"[A-Z]{{4}}{_YMD}[A-Z\d]{{3}}", "mx.rfc"),
    (r"[2-9]\d{3}[ -]\d{4}[ -]\d{4}", "in_.aadhaar"),
    (r"[A-Z]{3}[ABCFGHJLPT][A-Z]\d{4}[A-Z]", ""),  # Indian PAN
    (r"[1-7]\d{4}-\d{7}-\d", ""),  # Pakistani CNIC
    (rf"[1-8]\d{{5}}(?:19|20){_YMD}\d{{3}}[\dXx]", "iso7064.mod_11_2"),  # Chinese resident
    (r"[A-Z]{1,2}\d{6}\([\dA]\)", ""),  # Hong Kong
    (rf"{_YMD}-[1-8]\d{{6}}", ""),  # Korean resident. Those issued since 2020 have no check digit.
    (r"[STFGM]\d{7}[A-Z]", ""),  # Singapore NRIC and FIN
    (rf"{_YMD}-\d\d-\d{{4}}", ""),  # Malaysian NRIC
    (r"\d[ -]\d{4}[ -]\d{5}[ -]\d\d[ -]\d", "th.pin"),
    (rf"{_YMD} \d{{4}} ?[01]\d ?\d", "za.idnr"),
    (r"784-(?:19|20)\d\d-\d{7}-\d", ""),  # Emirates ID
)
SPACED_IN_LOWER_CASE = re.compile(r"\b[a-z]{2} (?:[0-9]{2} ){3}[a-dt]\b")
"""A National Insurance number, whose first letters would otherwise be read as a word."""
# A word in lower case is read as if in capitals, unless it is hex.
_IN_LOWER_CASE = re.compile(rf"(?=[0-9a-f-]*+[g-z])[0-9a-z-]{{8,}}+|{SPACED_IN_LOWER_CASE.pattern}")
_LONGEST = 32
_END = r"(?![\w]|[./-][0-9A-Za-z]{2}|[.,/-]\d)"

# Bare digits that count with a weak label, by their length.
_CHECKED = {
    10: ("gb.nhs", "se.personnummer", "pl.nip", "at.vnr", "bg.egn"),
    11: ("de.idnr", "pl.pesel", "br.cpf", "be.ssn", "no.fodselsnummer", "tr.tckimlik", "hr.oib", "ee.ik"),
    12: ("in_.aadhaar", "se.personnummer", "jp.in_"),
    13: ("za.idnr", "kr.rrn", "ro.cnp", "th.pin", "si.emso"),
    15: ("fr.nir",),
}
# Bare digits that count in a sentence with no label. Each takes under one in 250 random numbers of its length.
_SELF_EVIDENT = [
    (re.compile(form), module)
    for form, module in (
        (rf"[3-9]\d{_MONTH}{_DAY}\d{{5}}|0\d(?:2[1-9]|3[0-2]){_DAY}\d{{5}}", "pl.pesel"),
        (rf"{_DMY}\d{{5}}", "no.fodselsnummer"),
        (rf"{_YMD}\d{{5}}", "be.ssn"),
        (rf"[3-6]{_YMD}\d{{4}}", "ee.ik"),
        (rf"(?:19\d|200)\d{_MONTH}{_DAY}\d{{4}}", "se.personnummer"),
        (rf"(?!1[5-9]){_YMD}\d{{7}}", "za.idnr"),
        (rf"[1256]{_YMD}\d{{6}}", "ro.cnp"),
        (rf"[12]\d\d{_MONTH}\d{{10}}", "fr.nir"),
    )
]

_GROUP = r"[A-Za-z]{0,12}+[0-9][0-9A-Za-z]{0,19}+"
_LABELLED = re.compile(
    rf"(?:[A-Z]{{1,3}}[ -])?{_GROUP}(?:[./+-]{_GROUP}| (?![0-9]+[:/]|[0-9]{{1,2}}[a-z]){_GROUP}"
    r"|-(?:[A-Z]{1,2}|[a-z])\b){0,7}(?: [A-HJ-Z](?![\w'.-]\w| [a-z](?<=A .)))?(?![0-9A-Za-z_@])"
)
# Most passports and driving licences, and an SSN without its dashes, have no check digit.
_USUAL = re.compile(r"[0-9]{9}|[A-Za-z]{1,2}[0-9][0-9-]{6,16}|[0-9]{2}-[0-9]{7}")
# A round number or a date.
_UNLIKELY = re.compile(rf".*0000|(?:19|20){_YMD}")
_TIMESTAMP = re.compile(r"(?:(?<=\[)|(?<= at )|(?<=since )|(?<=until ))1[5-9][0-9]{8}(?:[0-9]{3})?\b")
_PLAIN = re.compile(r"[^0-9A-Za-z]")


def end_of_distinctive(text: str, start: int, label: Label) -> int | None:
    """Return where the number at `start` ends, if its form alone shows it to be a national id."""
    if label == ANOTHERS:
        return None
    number = text[start : start + _LONGEST]
    if word := _IN_LOWER_CASE.match(number):
        number = word[0].upper() + number[word.end() :]
    if not _any_form().match(number):
        return None
    for form, module in _forms():
        if not (match := form.match(number)):
            continue
        written, end = match[0], start + match.end()
        if written.isdigit() and len(written) < 18 and not written.startswith("756"):
            continue
        if written.replace(" ", "").isdigit() and is_quantity(text, start, end, in_a_row=" " in written):
            continue
        if not module or validator(module)(written.upper()):
            return end
    return None


def is_self_evident(number: str) -> bool:
    """Return whether bare digits have a structure and a check that few other numbers have by chance."""
    return any(form.fullmatch(number) and validator(module)(number) for form, module in _SELF_EVIDENT)


def end_of_labelled(text: str, start: int, strength: Strength) -> int | None:
    """Return where the id at `start` ends. People mistype, so only a weak label asks for the right check digit."""
    if not (match := _LABELLED.match(text, start)):
        return None
    written = match[0]
    # Once the id is whole, a space leads to something else.
    while " " in written and (len(_PLAIN.sub("", written)) > 20 or len(_PLAIN.sub("", written.split()[0])) > 8):
        written = written.rpartition(" ")[0]
    plain, end = _PLAIN.sub("", written), start + len(written)
    if not 6 <= len(plain) <= 20 or plain.startswith("0x") or is_date(text, start) or is_quantity(text, start, end):
        return None
    digits = sum(map(str.isdigit, plain))
    if strength is Strength.DIRECT:
        return end if digits >= 4 or plain.isupper() else None
    if len(plain) < 8 or _UNLIKELY.fullmatch(plain) or _TIMESTAMP.match(text, start) or digits < 5:
        return None
    if strength is Strength.NEAR or _USUAL.fullmatch(written):
        return end
    return end if plain.isdigit() and any(validator(each)(plain) for each in _CHECKED.get(len(plain), ())) else None


# Compiled on first use, to keep start-up short.
@cache
def _forms() -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(form + _END, re.ASCII), module) for form, module in _DISTINCTIVE]


@cache
def _any_form() -> re.Pattern[str]:
    return re.compile(f"(?:{'|'.join(form for form, _ in _DISTINCTIVE)}){_END}", re.ASCII)
