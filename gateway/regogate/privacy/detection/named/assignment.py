"""A key with its separator, and the text that it stands in."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

from regogate.privacy.detection.named.keys import Key
from regogate.privacy.detection.named.labels import Translations

_NEARBY = 1000
_LONGEST_LEAD = 200

# What `grep -n`, `cat -n`, a diff, a debugger or a prompt puts before a line.
GUTTER = (
    r"(?:[\w./@-]{1,160}?[:-][0-9]{1,6}[:-](?![0-9])|[\w/@.-]{1,160}\.[a-z]{1,5}:|[0-9]{1,6}[:-](?![0-9])"
    r"|[ >]{0,8}+[0-9]{1,6}(?:\t|\u2192| ?\| ?|  )|>>> |\.\.\. |[+>]|-(?! [\w\"']))?"
)
_MARGIN = re.compile(GUTTER)
_STATEMENT = re.compile(
    rf"^{GUTTER}[ \t]{{0,64}}+(?:(?:async )?(?:def|function|func|fn) [\w(]|import [\w{{*(\"]|from [\w.]++ import "
    r"|return\b|(?:export )?(?:const|let|var|class|interface|type|struct) \w++(?: ?[=:({<]| struct| extends)"
    r"|(?:self|this)\.\w"
    r"|(?:if|elif|for|with) [^\n]{1,120}[:{]$|[\w.]++ :?= [\w.]++\((?![0-9]++\)$)|end$|\}\)?;$|(?:resource|module) \")",
    re.MULTILINE,
)
_BREAK = re.compile(r"^\[[\w .\"-]{1,60}\]\r?$|^---|```|~~~|<<[-~]?['\"]?[A-Z]", re.MULTILINE)
_SETTING_LEAD = re.compile(r"(?:[ \t]*+(?:export|set|env|ENV|ARG|-e|-) )?")
_LINE_END = re.compile(r"[ \t]{0,80}+(?:\r?\n|\Z|(?<=\s)#)")
_OPEN_TAG = re.compile(r"(?:\{\{|\{%|<%|<\?php)[=_-]? (?:[^}<>\"']|\"[^\"]*+\"|'[^']*+')*+\Z")
_TAG_ENDS = re.compile(r"(?s:.{0,400}?)(?:[%}]\}|[%?]>)")


class Source:
    """A text that may hold a program. Its statements are looked for once, and only if a value is in doubt."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.translations = Translations(text)

    def follows_a_statement(self, place: int, *, in_braces: bool = False) -> bool:
        """Whether a statement comes shortly before, with no code fence, section heading or open string since."""
        start = _last_before(self._statements, place)
        if start is None or (_last_before(self._breaks, place) or 0) > start:
            return False
        since = self.text[start:place]
        return not (
            (in_braces and since.count("{") <= since.count("}"))
            or any(since.count(quote) % 2 for quote in ('"' * 3, "'" * 3, "`"))
            or since.rfind("/*") > since.rfind("*/")
        )

    def follows_a_heading(self, place: int) -> bool:
        """Whether an INI file's `[section]` comes shortly before."""
        start = _last_before(self._breaks, place)
        return start is not None and self.text[start] == "["

    @cached_property
    def _statements(self) -> list[int]:
        return [match.start() for match in _STATEMENT.finditer(self.text)]

    @cached_property
    def _breaks(self) -> list[int]:
        return [match.start() for match in _BREAK.finditer(self.text)]


def _last_before(places: list[int], place: int) -> int | None:
    index = bisect_left(places, place)
    return places[index - 1] if index and places[index - 1] >= place - _NEARBY else None


@dataclass
class Assignment:
    """`source.text[key_start:key_end]` is a name, and `separator` ties it to whatever stands at `start`."""

    source: Source
    key: Key
    key_start: int
    key_end: int
    separator: str
    start: int

    @property
    def name(self) -> str:
        """Return the key as it is written."""
        return self.source.text[self.key_start : self.key_end]

    @cached_property
    def lead(self) -> str:
        """Return what stands before the key on its line, less any line number or mark of a diff."""
        line = self.source.text[max(self.key_start - _LONGEST_LEAD, 0) : self.key_start].rpartition("\n")[2]
        if len(line) == _LONGEST_LEAD:
            return "\0"
        if self.has_quoted_key():
            line = line[:-1]
        margin = _MARGIN.match(line)
        return line[margin.end() :] if margin else line

    def has_quoted_key(self) -> bool:
        """Whether the key is a string of its own."""
        quote = self.source.text[self.key_end : self.key_end + 1]
        return quote in ("'", '"') and self.source.text[self.key_start - 1 : self.key_start] == quote

    def starts_its_line(self) -> bool:
        """Whether only indentation, a list's dash or a word like `export` comes before the key."""
        return bool(_SETTING_LEAD.fullmatch(self.lead.lstrip()))

    def ends_its_line(self, end: int) -> bool:
        """Whether at most a comment follows `end` on its line."""
        return bool(_LINE_END.match(self.source.text, end))

    def is_in_a_template(self) -> bool:
        """Whether the key stands within a template's tag, where all is code."""
        before = self.source.text[max(self.key_start - _LONGEST_LEAD, 0) : self.key_start]
        return bool(_OPEN_TAG.search(before.rpartition("\n")[2]) and _TAG_ENDS.match(self.source.text, self.start))

    def is_setting(self) -> bool:
        """Whether this is written as an environment file or a command has it, where a value can hold anything."""
        return self.separator == "=" and (self.name[0] == "-" or bool(_SETTING_LEAD.fullmatch(self.lead)))
