"""Passwords, one-time codes and recovery phrases that a sentence introduces."""

import re
from collections.abc import Iterator

from regogate.detection.credentials import values
from regogate.detection.credentials.randomness import is_random
from regogate.detection.english import is_inflected
from regogate.detection.findings import Hit
from regogate.detection.page import Page
from regogate.detection.phrases import NOT_NAMED, Phrase
from regogate.detection.words import EVERYDAY, wordset

_WHOSE = r"(?: (?:for|of|on|to|at|in|from|i|we|you|she|he|they|that)(?: [^\s\0:]{1,48}+){1,6}?)"
_CHANGED = r"(?:re)?set|changed|updated|rotated"
_VERB = (
    rf"(?:(?: is| was| has been| had been| will be| got)?(?: now| just)? (?:{_CHANGED})(?: back)? (?:to|as)"
    r"|(?: is| was|'s| will be| should be| remains| becomes| defaults to)(?: now| still| just| currently| simply)?)"
)
_PASSWORD = re.compile(
    r"p(?:ass(?:word|phrase| phrase|code|wd|(?<![a-z]pass))|w(?<![a-z]pw)d?)"
    r"(?:(?: \([^()\n]{1,40}\))?"
    rf"(?:{_WHOSE}?(?:(?P<verb>{_VERB})|(?P<to> to| as))(?::\s{{1,4}}+| )|{_WHOSE}:\s{{1,4}}+)"
    r"|(?: [05789]| of| [-\u2013\u2014]| [-=]>|,)? {1,8}+(?!for ))"
)
_OWNER = re.compile(
    r"(?<![a-z])(?:my|his|her|our|your|their|'s|wi-?fi|temp|temporary|default|new|initial|admin|root|guest|the)"
    r" (?:[\w-]{1,20} ){0,2}\Z"
)
_CONDITION = re.compile(r"(?<![a-z])(?:if|when|whether|unless|until|that|because|where|once|sure|ensure|case) ")
_CHANGES = re.compile(rf"(?<![a-z])(?:{_CHANGED}|change) ")
_ENDS_A_CLAUSE = re.compile(r"[.,;!]?(?:\s{0,2}\Z|[ ]?[\r\n\"\u2e80-\uffef])|[.,;!] | \(| - ")
_PREDICATES = wordset("""
    absent alphanumeric ambiguous anything available below above clear complex compulsory confidential current different
    difficult easy enough equal everything fake false given good hard identical illegal important incomplete insecure
    insufficient irrelevant known large legal long mandatory necessary nothing numeric obsolete obvious okay permanent
    plain plaintext cleartext present random right safe sensitive short shown similar simple something stale strong
    sufficient taken temporary unique unsafe unnecessary variable visible weak written chosen overwritten elsewhere
    somewhere lowercase uppercase ascii unicode bytes binary continue proceed expire yours mine hers theirs today tomorrow
""")

_CODE = re.compile(
    r"(?:codes?|p(?<![a-z]p)in(?: code| number)?|o(?<![a-su-z]o)tp)(?![\w-])(?: \([^()\n]{1,20}\))?"
    rf"(?:{_WHOSE}?(?:{_VERB}| are| to|(?=:)))?:?\s{{1,8}}+[\"'`*]{{0,2}}"
)
_SECRET_CODES = (
    r"verification|verify|one[ -]time|security|log[ -]?in|sign[ -]?in|sms|2fa|mfa|t?otp|authentication|authenticator"
    r"|factor|step|access|door|gate|alarm|safe|lockbox|keypad|entry|unlock|activation|reset|recovery|backup|scratch|pass"
)
_KIND_OF_CODE = re.compile(rf"(?<![a-z])(?:(?P<kind>{_SECRET_CODES})|your) \Z")
_DIGITS = r"(?:g-)?(?:[0-9]{3}[ -][0-9]{3}|[0-9]{4}[ -][0-9]{4}|[0-9]{4,10})(?![a-z0-9_%-]|[.,:/ ][0-9])"
_NUMERIC_CODE = re.compile(_DIGITS)
_GROUPED_CODE = re.compile(
    r"(?:[0-9]{4} [0-9]{4}|[a-z0-9]{4,8}+(?:-[a-z0-9]{4,8}+){1,7}+|[a-z0-9]{6,32}+)(?![\w-]|[.:/(]\w)"
)
_NEXT_CODE = re.compile(r"[\"'`]?(?:,? and |[,;]?\s{1,16}+|,)(?:[*-] |[0-9]{1,2}[.)] )?[\"'`]?")
_BULLET = re.compile(r"(?:[*-] |[0-9]{1,2}[.)] )?")
_YOUR_CODE = re.compile(r" (?:is|as) your (?:[\w'-]{1,20} ){0,3}?(?<!zip )(?<!postal )(?:code|otp|pin|passcode|password)")
_LAST_CODE = re.compile(rf"(?<![\w.-]){_DIGITS}\Z", re.ASCII)

_LOGIN = re.compile(
    r"(?:cred(?:ential)?s|log(?:ins?|on|(?:ged|ging)? in)|sign(?:ed)?[ -]in)(?: details| info)?"
    rf"{_WHOSE}?(?: are| is| were| with| as| using)?(?::\s{{1,4}}+| )[\"'`(]?"
    r"(?P<user>[a-z][\w.@\\-]{0,63}+)[\"'`]?(?P<between>:|/| / | : | and (?=[a-z]{0,32}+[0-9]))"
)
_ACCOUNT = re.compile(r"(?<![\w/.-])(?:admin|administrator|root|guest|sa|postgres|pi|ubuntu)\Z", re.ASCII)
_SLASH = re.compile(r" / ")

PHRASES = (
    Phrase(
        "bearer ",
        r"bearer (?=[a-z]{0,64}+[0-9_.-][a-z0-9]|[a-z]{20})(?![a-z]{1,16}+(?:[_.-][a-z]{1,16}+){1,4}+(?![\w.-]\w))"
        r"(?P<secret>[a-z0-9_~+/-](?:\.?[a-z0-9_~+/=-]){7,}+)",
    ),
    Phrase("cv", r"cv[vc]2? (?:is )?(?P<secret>[0-9]{3,4})(?![0-9])"),
    Phrase(
        " phrase",
        r" phrase(?:(?<=seed phrase)|(?<=recovery phrase)|(?<=mnemonic phrase))(?: is:?|:)\s{1,4}+[\"'`]?"
        r"(?P<secret>[a-z]{3,8}+(?: [a-z]{3,8}+){11,23}+)",
    ),
)


def passwords(page: Page) -> Iterator[Hit]:
    """Find the password in "the password for the NAS is …" and its like."""
    for match in _PASSWORD.finditer(page.lower):
        if (value := values.read(page.text, match.end())) and _is_password(page, match, *value):
            yield value[0], value[1], "secret", ""


def _is_password(page: Page, match: re.Match[str], start: int, end: int, quoted: bool) -> bool:
    word, lower = page.text[start:end], page.lower[start:end]
    before = page.before(match.start(), 48).rpartition("\n")[2].rpartition(". ")[2]
    is_stated = bool(match["verb"] or (match["to"] and _CHANGES.search(before)))
    if not match[0].startswith(("passw", "passp", "pass phrase", "passc")):
        # "Pass" is a verb too, and `pwd` a command.
        is_marked = is_stated or before.endswith((", ", "and ", "with ", "/ "))
        return is_marked and values.looks_like_password(word) and not word.isdigit()
    if values.looks_like_password(word):
        return True
    if quoted:
        # Manuals put the names of parameters in backticks, and programs end a string after the word.
        is_markup = page.text[start - 1] in "`*" and not (is_stated and _OWNER.search(before) and word.isalnum())
        return not is_markup and (lower not in NOT_NAMED or (is_stated and lower == "password")) and lower[0] not in ",)"
    if not is_stated or len(word) < 4 or not word.isalnum():
        return False
    if not word.isalpha():
        return word.isdigit() and not re.match(" (?:char|byte|bit)", page.lower[end : end + 5])
    return (
        (lower in ("admin", "root", "guest", "postgres") or lower not in EVERYDAY)
        and lower not in _PREDICATES
        and not is_inflected(lower)
        and bool(_ENDS_A_CLAUSE.match(page.lower, end) and _OWNER.search(before))
        and not _CONDITION.search(before)
    )


def codes(page: Page) -> Iterator[Hit]:
    """Find one-time codes, PINs and lists of recovery codes."""
    lower, done = page.lower, 0
    for match in _CODE.finditer(lower):
        if match.start() < done:
            continue
        kind = _KIND_OF_CODE.search(page.before(match.start(), 16)) if match[0][0] == "c" else None
        if kind and kind["kind"] and not _NUMERIC_CODE.match(lower, match.end()) or match[0].startswith("codes"):
            for start, done in _listed_codes(lower, match.end()) if kind else ():
                yield start, done, "secret", ""
        elif (kind or match[0][0] != "c" or page.before(match.start(), 4) == "pass") and (
            code := _NUMERIC_CODE.match(lower, match.end())
        ):
            yield *code.span(), "secret", ""


def _listed_codes(text: str, place: int) -> Iterator[tuple[int, int]]:
    gap = _BULLET.match(text, place)
    while gap and (code := _GROUPED_CODE.match(text, gap.end())) and _is_code(code[0]):
        yield code.span()
        gap = _NEXT_CODE.match(text, code.end())


def _is_code(word: str) -> bool:
    return values.looks_like_password(word) if re.search("[0-9]", word) and "-" not in word else "-" in word and is_random(word)


def codes_first(page: Page) -> Iterator[Hit]:
    """Find the code in "482913 is your verification code"."""
    for match in _YOUR_CODE.finditer(page.lower):
        if code := _LAST_CODE.search(page.before(match.start(), 14)):
            yield match.start() - len(code[0]), match.start(), "secret", ""


def logins(page: Page) -> Iterator[Hit]:
    """Find the pair in "log in with jdoe / …" and "the credentials are jdoe:…"."""
    for match in _LOGIN.finditer(page.lower):
        if not (value := values.read(page.text, match.end())):
            continue
        word, user = page.text[value[0] : value[1]], match["user"]
        is_default = _ACCOUNT.match(user) and word.isalnum() and match["between"] != " and "
        if is_default or (user not in NOT_NAMED and _is_paired(word)):
            yield *match.span("user"), "user", page.text[slice(*match.span("user"))]
            yield value[0], value[1], "secret", ""


def account_pairs(page: Page) -> Iterator[Hit]:
    """Find the password in "admin / …", where the account's name is hint enough."""
    for match in _SLASH.finditer(page.text):
        if _ACCOUNT.search(page.before(match.start(), 15)) and (value := values.read(page.text, match.end())):
            if _is_paired(page.text[value[0] : value[1]]):
                yield value[0], value[1], "secret", ""


def _is_paired(word: str) -> bool:
    """Tell a password from the rest of a path, a file's name or a port."""
    return values.looks_like_password(word) and not re.search(r"/|\.[a-z]{1,4}(?![\w!@#])|\A[0-9:]+\Z", word)
