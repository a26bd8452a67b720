"""A stretch of text as a person would read it, with a way back to where each character came from.

Escapes, colour codes and defanging are undone here once, so that no detector has to know of them.
"""

import re
import unicodedata
from bisect import bisect_right
from urllib.parse import unquote

from regogate.privacy.detection.words import EVERYDAY

# For use inside `[…]`. Scripts that put no spaces between words are left out, so that they end a value.
LETTERS = r"a-z\u00df-\u00f6\u00f8-\u052f\u1e00-\u1eff"

# The gateway's own tokens are overwritten with NUL, which no pattern takes into a value.
_TOKEN = re.compile(r"(?<![A-Za-z0-9])[A-Z][A-Z0-9_]{1,40}_[a-z0-9]{12}(?:_x[a-z0-9]{5})?(?![A-Za-z0-9])")
_TOKEN_TAIL = re.compile(r"_(?<=[A-Z0-9]_)[a-z0-9]{12}")

_COLOUR = r"(?:\x1b|\\{1,2}(?:u001[bB]|x1[bB]|033|e)|#033)\[[0-9;]{0,40}[mK]"
_DISGUISES = (
    rf"(?P<colour>(?:{_COLOUR}){{1,8}})"
    r"|(?P<quote>\\{1,7}[\"/])"
    r"|(?P<backslash>\\\\)"
    r"|(?P<control>\\[nrt]|#01[125])"
    r"|(?P<code>\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})|\\u[0-9a-fA-F]{4}|\\x[0-7][0-9a-fA-F])"
    r"|(?P<fang>[\[({](?:\.|dot|DOT|@|at|AT)[\])}]|\[:\]|\[://\])"
    r"|(?P<scheme>h(?:xx|XX)p(?=s?\[?:))"
    r"|(?P<entity>&(?:lt|gt|quot|commat|period);)"
    r"|(?P<numbered>&#(?:0{0,4}(?:3[2-9]|[4-9][0-9]|[12][0-9]{2})|[xX]0{0,4}[2-9a-fA-F][0-9a-fA-F]);)"
    r"|(?P<invisible>[\u00ad\u200b-\u200f\u2060\ufeff])"
    r"|(?P<wide>[\u00a0\u2009\u202f\u2010\u2011\uff0b\uff0d\uff0e\uff10-\uff1a\uff1d\uff20-\uff3a\uff41-\uff5a])"
)
_PERCENT = r"%(?i:0[9ad]|2[0-9a-f]|3[a-f]|40|[57][b-e]|5f|[cd][0-9a-f]%[89ab][0-9a-f]|e[0-9a-f](?:%[89ab][0-9a-f]){2})"
# The look-ahead spares most characters a try at every alternative.
_FIRST = r"(?=[\x1b\\#\[({h&%\u00a0-\uffff])"
_DISGUISE = re.compile(rf"{_FIRST}(?:{_DISGUISES})")
_DISGUISE_OR_PERCENT = re.compile(rf"{_FIRST}(?:{_DISGUISES}|(?P<percent>{_PERCENT}))")
_SUSPECT = re.compile(
    r"[\x1b\\#&\[({](?:(?<=[\x1b\\])|0[13]|[lg]t;|quot;|(?<=&)(?:#|commat;|period;)|[.:@]|(?i:dot|at)[\])}])"
)
PERCENT_ENCODED = re.compile(_PERCENT)

_SPELLED = {
    "\\n": "\n",
    "\\r": "\r",
    "\\t": "\t",
    # rsyslog writes control characters in octal.
    "#012": "\n",
    "#015": "\r",
    "#011": "\t",
    "dot": ".",
    "at": "@",
    "&lt;": "<",
    "&gt;": ">",
    "&quot;": '"',
    "&commat;": "@",
    "&period;": ".",
}
_ACCOUNT_PREFIX = re.compile(r"(?:\\Users|(?<![\w\\-])([A-Z][A-Z0-9-]{2,14}))\Z")
_ACCOUNT_NAME = re.compile(r"[a-z.][a-z]")


class Page:
    """`text` is the plain reading of `raw`, and `lower` is the same in lower case, place for place."""

    __slots__ = ("_plain_marks", "_raw_marks", "lower", "raw", "text")

    def __init__(self, raw: str, *, percent: bool = False, as_written: bool = False) -> None:
        self.raw = text = raw
        self._plain_marks: list[int] = []
        self._raw_marks: list[tuple[int, int]] = []
        if percent:
            text = self._undo(_DISGUISE_OR_PERCENT)
        elif not as_written and (not raw.isascii() or _SUSPECT.search(raw) or "hxxp" in raw or "hXXp" in raw):
            text = self._undo(_DISGUISE)
        if _TOKEN_TAIL.search(text):
            text = _TOKEN.sub(lambda token: "\0" * len(token[0]), text)
        self.text = text
        # The dotted capital I is the only letter whose lower case is longer.
        self.lower = text.replace("\u0130", "i").lower()

    @property
    def shifted(self) -> bool:
        """Whether places in `text` differ from places in `raw`."""
        return bool(self._plain_marks)

    def raw_span(self, start: int, end: int) -> tuple[int, int]:
        """Return where `text[start:end]` was written, without any colour code just before or after it."""
        return self._origin(start)[0], self._origin(end - 1)[1]

    def before(self, place: int, length: int) -> str:
        """Return up to `length` lower-case characters that end at `place`."""
        return self.lower[place - length if place > length else 0 : place]

    def run_start(self, place: int, run: re.Pattern[str], limit: int) -> int:
        """Return how far back from `place` the pattern `run` reaches, matching the text backwards."""
        match = run.match(self.before(place, limit)[::-1])
        return place - match.end() if match else place

    def _origin(self, place: int) -> tuple[int, int]:
        mark = bisect_right(self._plain_marks, place) - 1
        if mark < 0:
            return place, place + 1
        start, end = self._raw_marks[mark]
        past = place - self._plain_marks[mark]
        return (end + past - 1, end + past) if past else (start, end)

    def _undo(self, disguises: re.Pattern[str]) -> str:
        pieces = []
        done = length = 0
        for match in disguises.finditer(self.raw):
            start, end = match.span()
            plain = _plain(match)
            pieces += [self.raw[done:start], plain]
            length += start - done
            if len(plain) != end - start:
                # A mark ties one character to its source. Those after it follow one for one.
                self._plain_marks.append(length)
                self._raw_marks.append((start, end) if len(plain) == 1 else _single(start + 1 if plain else end))
            length += len(plain)
            done = end
        return "".join(pieces) + self.raw[done:]


def _single(place: int) -> tuple[int, int]:
    return place, place + 1


def _plain(match: re.Match[str]) -> str:
    written, raw = match[0], match.string
    start, end = match.span()
    match match.lastgroup:
        case "colour":
            return " " if raw[start - 1 : start].isalnum() and raw[end : end + 1].isalnum() else ""
        case "quote":
            return written[-1]
        case "control" if not _starts_account(raw, start):
            return _SPELLED[written]
        case "entity":
            return _SPELLED[written]
        case "numbered":
            return chr(int(written[3:-1], 16) if written[2] in "xX" else int(written[2:-1]))
        case "code":
            # Half of a surrogate pair is no character, and a value that held one could not be hashed or stored.
            return bytes.fromhex(written.replace("\\u", "").replace("\\x", "00")).decode("utf-16-be", "replace")
        case "fang":
            return _SPELLED.get(written[1:-1].lower(), written[1:-1])
        case "scheme":
            return "http"
        case "invisible":
            return ""
        case "wide":
            return unicodedata.normalize("NFKC", written).replace("\u2010", "-")
        case "percent":
            return unquote(written)[0]
    return written


def _starts_account(raw: str, place: int) -> bool:
    r"""Tell `CORP\nancy` and `C:\Users\tom` from the escapes in `ERROR\nretrying`."""
    if raw[place] != "\\" or not _ACCOUNT_NAME.match(raw, place + 2):
        return False
    prefix = _ACCOUNT_PREFIX.search(raw, max(place - 15, 0), place)
    if not prefix or not prefix[1]:
        return bool(prefix)
    # Escaped text seldom has only one line break.
    near = raw[max(place - 200, 0) : place] + raw[place + 2 : place + 200]
    return prefix[1].lower() not in EVERYDAY and not re.search(r"[^A-Z\\]\\n", near)
