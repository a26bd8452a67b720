"""Reads the word that stands where a password might, and judges whether it is one."""

import re

from regogate.privacy.detection.credentials.randomness import is_random
from regogate.privacy.detection.words import PLACEHOLDERS

_END = r"\s\"'`\0\u2013-\u201f\u2e80-\uffef"
_VALUE = re.compile(
    r"\"([^\s\"\0][^\"\n\0]{0,255}+)\"(?!\w)|'([^\s'\0][^'\n\0]{0,255}+)'(?!\w)|`{1,2}([^\s`\0][^`\n\0]{0,255}+)`"
    r"|[\u201c\u2018]([^\u201d\u2019\n\0]{1,256}+)[\u201d\u2019]|\*\*([^\s\0]{1,256}?)\*\*"
    rf"|[\"']?([^{_END}]{{0,255}}[^{_END}.,;:)])"
)
_BARE_GROUP = 6
_STAND_IN = re.compile(
    r"\W{0,3}|[*#.\u2022 -]+|[xX]{3,}|\$[{(].*|\$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[a-z_]+(?:[A-Z][a-z]+)*|[0-9])|#?\{.*\}"
    r"|\{\{.*|%\(?\w*\)?[sdrvq]|%\w+%|<[\w -]+>?|\[[A-Za-z _-]+\]?|(?:(?:YOUR|MY|NEW|DB)[_-]?)?PASS(?:WORD|WD)?|[+,] .*"
)
# What programs and their manuals put after the word "password": names, calls, paths, measures and standards.
_TECHNICAL = re.compile(
    r"[@*&:]{0,2}[A-Za-z_]++(?:(?:::|->|[./-])[A-Za-z_]++)*+[?*]?"
    r"|[\w.]++[(\[].*[a-z_(\[\]]|[\w.%{}]++\(|[a-z_.]++=.*|.*://.*|[(\[][^0-9]++"
    r"|[~.]{0,2}/[a-z./_-]+[0-9]?|--?[a-z][\w=-]*|[(\[<][A-Za-z_#/.-]+[0-9]{0,6}[>\]]?|[(#][\w#.-]+|:\w+:.*|.*</?[\w$].*|\$\w+->.*|[\w.]+[)\]]+|\[\w+\].*|[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}"
    r"|v?[0-9]+(?:[.:/-][0-9]+)+\+?|[0-9]+\+?-[a-z-]+|[0-9]{1,4}(?:bits?|bytes?|chars?)"
    r"|(?i:(?:utf|sha|md|base|aes|rc|des|pbkdf|argon|pkcs|rfc|iso|latin|scram-sha|oauth|ssh|tls|ntlm|u?int|cp|x)"
    r"[#v-]{0,2}[0-9]{1,4}(?:[a-z]{0,2}|-[\w-]+))"
)
_PASSPHRASE = re.compile(r"[A-Za-z]{3,12}(?:-[A-Za-z]{3,12}){3,}")
_SHORTEST = 6


def read(text: str, place: int) -> tuple[int, int, bool] | None:
    """Return where the quotation or word at `place` stands and whether it is quoted, unless it only stands for one."""
    if not (match := _VALUE.match(text, place)):
        return None
    group = match.lastindex or 0
    return None if is_stand_in(match[group]) else (*match.span(group), group != _BARE_GROUP)


def is_stand_in(value: str) -> bool:
    """Whether a value is a variable, a mask or a placeholder."""
    return value.lower() in PLACEHOLDERS or bool(_STAND_IN.fullmatch(value))


def looks_like_password(word: str) -> bool:
    """Whether a word is spelled as neither English nor code is, so that a weak hint is enough to hide it."""
    if len(word) < _SHORTEST or is_stand_in(word):
        return False
    if word.isalpha():
        return len(word) >= 8 and not word[1:].islower() and not word.isupper() and is_random(word)
    return bool(_PASSPHRASE.fullmatch(word)) or not _TECHNICAL.fullmatch(word)
