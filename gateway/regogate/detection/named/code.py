"""Tells an expression or a type in source code from a value that is written without quotes.

A config file has such values and a program does not, so only plain signs of a program count. In doubt it is a value.
"""

import re

from regogate.detection.english import is_wordlike
from regogate.detection.named.keys import kind_of_key
from regogate.detection.page import Page

_NEARBY = 1000
_LONGEST_LEAD = 200
_STATEMENT = re.compile(
    r"^[ \t]{0,64}+(?:(?:async )?(?:def|function|func|fn) [\w(]|import [\w{*(\"]|from [\w.]++ import |return\b"
    r"|(?:export )?(?:const|let|var|class|interface) \w++ ?[=:({]|(?:self|this)\.\w)",
    re.MULTILINE,
)
_NAME = re.compile(r"[A-Za-z_$][\w$]{0,63}+(?:\??\.[A-Za-z_$][\w$]{0,63}+){0,8}+", re.ASCII)
_KEYWORD = re.compile(r"(?:await|new|yield|lambda|typeof|void) [\w(]")
_APPLIED = re.compile(r"[(\[](?:[A-Za-z_\"'`)\]:*{\[\r\n]|-?[0-9]\])| (?:\|\||\?\?) \S")
_IN_A_LIST = re.compile(r"\)|[,;](?: |\r?\n)| = ")
_ENDS_A_STATEMENT = re.compile(r"\r?\n|  #| (?:or|if) ")
_PLAIN_TYPE = r"(?:str|bytes|string|int|bool|(?:Secret|Strict|Any)(?:Str|Bytes))\b"
_GENERIC = r"(?:Optional|Union|Annotated|Required|NotRequired|Mapped|Final|ClassVar|[Ll]ist|[Dd]ict|[Tt]uple)\["
_TYPE = re.compile(rf"{_PLAIN_TYPE}|{_GENERIC}|[\w.]{{1,80}}+(?:[\[<]{_PLAIN_TYPE}| \| (?:None|null|undefined)\b)")
_AFTER_A_TYPE = re.compile(r"(?<=\[)|[\s\[\]>),;]")
_QUOTATION = re.compile(r"\"[^\"]*+\"|'[^']*+'|`[^`]*+`")
_ANNOTATION = re.compile(
    rf"(?={_TYPE.pattern})(?:[A-Za-z_][\w.]{{0,40}}+(?:\[[\w.,| ]{{1,60}}+\])?(?: \| )?){{1,4}}+ = (?=[bu]?[\"'])"
)
# What a program puts before a name on its line. A log line, a command or a table row starts otherwise.
_LEAD = re.compile(
    r"[ \t]*+(?:(?:export )?(?:const|let|var) |(?:self|this)\.[\w.]*+|[\w.]++\["
    r"|(?:(?:export )?(?:async )?(?:def|function|func|fn) |(?<=[ \t])(?:return |[\w.]++ = )?(?:await |new )?)"
    r"[\w.]++\([^\"'`#/]*+)?"
)


def after_annotation(page: Page, start: int) -> int:
    """Return where the literal of `password: str = "…"` starts, or else `start`."""
    return match.end() if (match := _ANNOTATION.match(page.text, start)) else start


def is_expression(page: Page, key_start: int, start: int) -> bool:
    """Whether what stands at `start`, without quotes, is a program's own word."""
    text = page.text
    if not (name := _NAME.match(text, start)) or not all(map(is_wordlike, name[0].split("."))):
        return False
    if (lead := _lead(page, key_start, start)) is None:
        return False
    is_labelled = text[key_start:start].rstrip().endswith(":")
    names_a_key = kind_of_key(name[0].rpartition(".")[2])
    if not (
        _KEYWORD.match(text, start)
        or (is_labelled and (type_ := _TYPE.match(text, start)) and _AFTER_A_TYPE.match(text, type_.end()))
        # `Blue[Sky]` could be a password anywhere, and `blue[sky]` could be one in YAML.
        or (not is_labelled and not name[0].istitle() and _APPLIED.match(text, name.end()))
        or (names_a_key and _IN_A_LIST.match(text, name.end()))
        # With nothing before or after it, a name could be YAML's or an INI file's value.
        or (names_a_key and lead.strip() and not is_labelled and _ENDS_A_STATEMENT.match(text, name.end()))
    ):
        return False
    # A line of an environment file can hold anything.
    if text[start - 1] == "=" and (not lead or text[key_start:start].isupper()):
        return False
    return _follows_a_statement(text, start)


def _lead(page: Page, key_start: int, start: int) -> str | None:
    """Return what stands before the key on its line, less any strings, if a program would put it there."""
    line = page.before(key_start, _LONGEST_LEAD).rpartition("\n")[2]
    if len(line) == _LONGEST_LEAD or page.text[key_start] == "-":
        return None
    if line.endswith(('"', "'")) and line[-1] in page.text[key_start:start]:
        line = line[:-1]  # The key's own quote.
    line = _QUOTATION.sub("", line)
    return line if _LEAD.fullmatch(line) else None


def _follows_a_statement(text: str, start: int) -> bool:
    """Whether a statement comes shortly before, with no code fence, here-document or open string since."""
    statements = list(_STATEMENT.finditer(text, max(start - _NEARBY, 0), start))
    if not statements:
        return False
    since = text[statements[-1].start() : start]
    return not (
        any(mark in since for mark in ("```", "~~~", "<<"))
        or any(since.count(quote) % 2 for quote in ('"' * 3, "'" * 3, "`"))
        or since.rfind("/*") > since.rfind("*/")
    )
