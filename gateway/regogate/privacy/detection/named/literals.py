"""Reads a string literal, also one that an expression wraps or falls back on."""

import re
from collections.abc import Iterator

from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.named.keys import KeyName, Needs
from regogate.privacy.detection.named.values import is_like_a_password, is_value
from regogate.privacy.detection.page import Page

OPENS = r"(?:[bunlrf@$]|u8|rb|br)?[\"'`\u201c\u201e\u2018\u00ab]"
QUOTED = re.compile(
    r"""(?:[bu@]|r(?=['"][\^(\[])|(?:[frnl$]|rb|br|u8)(?=(?:"[^"\n\0]*+"|'[^'\n\0]*+')(?![^\s,;.)\]}])))?"""
    r"""(?:"{3}\s{0,80}+([^"\0]{1,4096}?)\s{0,80}"{3}|'{3}([^'\n\0]++)'{3}|"([^"\n\0]*+)"|'([^'\n\0]*+)'|`([^`\n\0]*+)`"""
    r"""|[\u201c\u201e]([^\u201c\u201d\u201e\n\0]*+)[\u201c\u201d]|\u2018([^\u2018\u2019\n\0]*+)\u2019"""
    r"""|\u00ab ?([^\u00ab\u00bb\n\0]{1,256}?) ?\u00bb)"""
)
SCHEME = re.compile(r"(?:bearer|basic|token|negotiate|ntlm|apikey|bot) +")
# `${NAME:-value}` in a shell, and `${name:value}` in Spring.
DEFAULT = re.compile(r"\$\{(?!env:)[\w.-]{1,120}+:[-=]?(?![?+])[\"']?([^{}\"'\n\0]{1,1024}+)[\"']?\}")
# What stands between two strings, and would pass for one if the first quote were taken to open it.
_BETWEEN_STRINGS = re.compile(
    r"\s*[+.,%&|]+\s.*|[+.][\w$.\[\]()>-]+[+.]|[)\]};,]+(?:[\s.,;:\[].*|\w+[=(])?|\s*/?>.*<.*|\s.*[=(:,] ?"
)
_JOINED = re.compile(r"[_:./\\ -][\"'] ?(?:\+|\. ?\$|\|\| )")
_REPEATED = re.compile(r"[\"'](?: \* [0-9]|\.repeat\()")

_STEP = re.compile(rf"(?P<quote>{OPENS})|(?P<open>[(\[{{])|(?P<close>[)\]}}])|(?P<stop>[,;\n]| #| //)")
_LONGEST_EXPRESSION = 300
_DEEPEST = 3
_FALLBACK = r"\|\||\?\?|\?:| \?| or| else|default(?:_?value)? ?[=:]|fallback ?=|securestring(?: -string)?|\) \{|\|_?\|"
_WRAPPER = (
    r"(?<!get_)(?<!get)secret(?:str|bytes|string|::new)?|sensitive|some|string::from|new string|\[\]byte|\bbytes|\bstr"
    r"|buffer\.from|getbytes|unwrap_or|orelse|default|\.string|\bfield|\.of|hash(?:pw|sync|_password|::make)?"
    r"|make_password|md5|sha[0-9]{1,3}|crypt|encode|btoa"
)
_LOOK_UP = r"env\w{0,12}|\.get|\.fetch|config|getproperty|getordefault|setdefault|coalesce"
_GIVES_A_VALUE = re.compile(
    rf"(?:{_FALLBACK}|(?:{_WRAPPER})\((?:value=)?|(?:{_LOOK_UP})\(\s*+[\"':][\w.:-]++[\"']?,)\s*+\Z"
)
_NAMES_SOMETHING = re.compile(r"(?:\[|(?:get|env|read|load|fetch|find|import|require|open|query|select)\w*+\()\s*+\Z")


def content(quoted: re.Match[str]) -> tuple[int, int]:
    """Return the span within the quotes of a match of `QUOTED`."""
    return quoted.span(quoted.lastindex or 0)


def is_between_strings(page: Page, start: int, end: int) -> bool:
    """Whether the quote before `start` closes a string, as in `"password=" + password + "&"`."""
    if not _BETWEEN_STRINGS.fullmatch(page.lower, start, min(end, start + 200)):
        return False
    return (
        page.before(start, 200).rpartition("\n")[2].count(page.lower[start - 1]) % 2 == 0
        or " " in page.lower[start:end]
    )


def is_a_prefix(page: Page, start: int, end: int) -> bool:
    """Whether a literal only starts a value that the program completes, as in `"github_" + login` or `"a" * 32`."""
    if end - start == 1 and _REPEATED.match(page.lower, end):
        return True
    return bool(_JOINED.match(page.lower, end - 1)) and not is_like_a_password(page.text[start : end - 1])


def literal(page: Page, key: KeyName, start: int, end: int) -> Iterator[Hit]:
    """Report the value in a literal's content, if it holds one."""
    if key.kind == "secret" and (scheme := SCHEME.match(page.lower, start, end)):
        start = scheme.end()
    if default := DEFAULT.fullmatch(page.lower, start, end):
        start, end = default.span(1)
    if start < end and is_value(key, value := page.text[start:end]):
        yield start, end, key.kind, value


def quoted_at(page: Page, key: KeyName, place: int) -> Iterator[Hit]:
    """Report the value of the literal that opens at `place`."""
    if (quoted := QUOTED.match(page.lower, place)) and not is_between_strings(page, *content(quoted)):
        yield from literal(page, key, *content(quoted))


def in_expression(page: Page, key: KeyName, start: int) -> Iterator[Hit]:
    """Report the literals that an expression may yield: `SecretStr("…")`, `getenv("NAME", "…")`, `given or "…"`."""
    lower, place, depth = page.lower, start, 0
    while step := _STEP.search(lower, place, start + _LONGEST_EXPRESSION):
        place = step.end()
        depth += (step.lastgroup == "open") - (step.lastgroup == "close")
        if not 0 <= depth <= _DEEPEST or (
            step.lastgroup == "stop" and (depth == 0 or (step[0] == "\n" and lower[start] in "{[("))
        ):
            return
        if step.lastgroup != "quote":
            continue
        if not (quoted := QUOTED.match(lower, place - 1)):
            return
        place, before = quoted.end(), lower[max(start, step.start() - 100) : step.start()]
        if depth > 1 and re.search("[,=]", before.rpartition("(")[0]):
            continue  # It belongs to another argument.
        if _GIVES_A_VALUE.search(before):
            if key.kind == "secret" or not before.endswith("("):
                yield from literal(page, key, *content(quoted))
        elif key.kind == "secret" and not _NAMES_SOMETHING.search(before) and lower[start] != "{":
            needs = Needs.RANDOM if re.search(r"[=:] ?\Z", before) and " ? " not in before else Needs.PASSWORD
            yield from literal(page, key.needing(max(needs, Needs.RANDOM if key.needs else needs)), *content(quoted))
