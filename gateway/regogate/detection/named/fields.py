"""Values named by what stands before them: `user=…`, `"password": "…"`, `<host>…</host>`, `--token …`."""

import re
from collections.abc import Iterator

from regogate.detection.english import opens_sentence
from regogate.detection.findings import Hit
from regogate.detection.named import code
from regogate.detection.named.keys import kind_of_key
from regogate.detection.page import LETTERS, Page
from regogate.detection.words import PLACEHOLDERS, PROSE

_ASSIGNMENT = re.compile(
    r"(?<![\w-])(-{0,2}+[a-z_][\w-]{1,79}+)[\"'\]]{0,2}+( {0,32}+(?:=>|:=|=(?!=)|:(?!:|//))[ \t]{0,32}+)", re.ASCII
)
_OPTION = re.compile(r"--(?<![\w-]--)([a-z][\w-]{1,40}+)( )(?!-)", re.ASCII)
_ELEMENT = re.compile(
    r"<(?:\w{1,20} (?:name|key)=[\"']|\w{1,20}:)?([\w.-]{2,60}+)[\"']?(?: [\w:-]{1,40}=\"[^\"<>]{0,80}+\"){0,4}(>)"
    r"(?:<!\[cdata\[|(?=[^<\n]{1,4096}+</))",
    re.ASCII,
)
# The name is itself a value, as in a container's environment.
_PAIR_NAME = r"(?:name|key)[\"']? {0,8}+[:=>] {0,8}+[\"']?([\w.:/-]{2,120}+)[\"']?"
_PAIR_VALUE = r"value[\"']?( {0,8}+[:=>] {0,8}+)"
_PAIR = re.compile(
    rf"{_PAIR_NAME}(?:</\w{{3,4}}>)?[,\s]{{0,200}}+(?:\"?type\"?: ?\"?\w{{1,20}}+\"?[,\s]{{1,200}}+)?"
    rf"[\"'<]?(?:parameter)?{_PAIR_VALUE}",
    re.ASCII,
)
_VALUE_FIRST = re.compile(rf"value\": ?\"([^\"\n\0]{{1,4096}}+)\",\s{{0,200}}+\"{_PAIR_NAME}", re.ASCII)

# These say too little alone, but "API key" and "Account Name" are names too.
_SECOND_WORDS = frozenset({"key", "name", "number", "address"})
_FIRST_WORD = re.compile(r" [a-z]+")
# These mean something only before `=`, as in a connection string or an LDAP name.
_BEFORE_EQUALS = {"server": "host", "source": "host", "helo": "host", "uid": "user", "id": "user"}
_LEAD_IN = {"source": "data ", "id": "user "}
_IN_QUERY = frozenset({"key", "sig", "signature", "x-amz-signature", "auth", "code", "session", "sessionid", "sid"})

_QUOTED = re.compile(
    r"""(?:[bu]|[fr](?=(?:"[^"\n\0]*+"|'[^'\n\0]*+')(?![^\s,;.)\]}])))?"""
    r"""(?:"([^"\n\0]*+)"|'([^'\n\0]*+)'|`([^`\n\0]*+)`|\u201c([^\u201c\u201d\n\0]*+)\u201d)"""
)
_UNTIL_TAG = re.compile(r"(?<=cdata\[)(?:[^\]\0]|\](?!\]>)){1,4096}+|[^<\0]+")
_BLOCK = re.compile(r"[|>][+-]?\r?\n( {1,80}+)([^\r\n\0]++(?:\r?\n\1[^\r\n\0]++)*+)")
_NEXT_ITEM = re.compile(r"[\"'],\s{0,80}+[\"']([^\"'\n\0]++)(?=[\"']\s{0,80}+[,\]])")
_LIST = re.compile(r"\[\s{0,80}+(?=[\"'])")
_WORD = r"[^\s\"'<>`\0\u2e80-\uffef"
_SECRET = re.compile(rf"[\"']?({_WORD}&;,](?:{_WORD}&;,]++|[&;,](?![\w.-]{{1,40}}=)|[\"'<>](?=\w))*+)")
_SCHEME = re.compile(r"(?:bearer|basic|token|negotiate|ntlm|apikey|bot) +")
_REST_OF_HEADER = re.compile(r"(?=[\w. -]{1,80}+=)(?:[^\r\n\"'\0=]++|=(?:\"[^\"\s\0]{1,4096}+\")?)++")
_NAME = rf"[{LETTERS}0-9_](?:[{LETTERS}0-9_.@$+-]|'(?=[a-z]{{2}})){{0,127}}"
_SHAPES = {
    "user": re.compile(rf"[<\[(]?(?:[\w.-]{{1,64}}+\\{{1,2}})?({_NAME})"),
    "host": re.compile(rf"[<\[(]?\\{{0,4}}([{LETTERS}0-9_][{LETTERS}0-9_.-]{{0,252}})"),
    "phone": re.compile(r"(\+?\(?[0-9](?:[ ().-]{0,2}[0-9]){6,14})(?![0-9])"),
    "mac": re.compile(r"([0-9a-f]{12})(?![0-9a-z])"),
}
_NOT_A_VALUE = re.compile(
    r"\W{0,3}|[*#.\u2022 -]+|x{3,}|\$\{.*|\$[A-Z_]+|\{\{.*|\{\w*\}|%\(?\w*\)?s|<[\w -]+>|\[[A-Za-z ]+\]"
)
_CODE = re.compile(
    r"[\[{(]+(?:[\"'\s]|\w+:|$)|[a-z_.]{1,80}(?:\((?:[\"')]|[a-z_]+[,)]|$)|\[[\"'])|(?:self|this|os|process)\.[a-z_]"
)
_CLOSERS = {")": "(", "]": "[", "}": "{"}


def assignments(page: Page) -> Iterator[Hit]:
    """Find the values in `name=value`, `name: value` and their quoted forms."""
    return _named_values(page, _ASSIGNMENT)


def options(page: Page) -> Iterator[Hit]:
    """Find the values in `--name value`."""
    return _named_values(page, _OPTION)


def elements(page: Page) -> Iterator[Hit]:
    """Find the values in XML, Windows events' `<Data Name="…">` included."""
    return _named_values(page, _ELEMENT)


def pairs(page: Page) -> Iterator[Hit]:
    """Find the values in `name: DB_PASSWORD` with `value: …`, written as YAML, JSON or XML."""
    yield from _named_values(page, _PAIR)
    for match in _VALUE_FIRST.finditer(page.lower):
        value = page.text[match.start(1) : match.end(1)]
        if kind_of_key(page.text[match.start(2) : match.end(2)]) == "secret" and not _NOT_A_VALUE.fullmatch(value):
            yield *match.span(1), "secret", ""


def _named_values(page: Page, pattern: re.Pattern[str]) -> Iterator[Hit]:
    done = 0
    for match in pattern.finditer(page.lower):
        # Names inside a value are skipped, or `pwd=pwd=pwd=…` would be read once for each.
        if match.start() < done or not (kind := _kind(page, match)):
            continue
        start, end = _span(page, match, kind)
        if kind == "secret" or match[2] == ">":
            done = end
        if start < end and _is_value(page, match, kind, start, end):
            yield start, end, kind, page.text[start:end]
            if kind in ("secret", "user", "host") and _LIST.match(page.lower, match.end()):
                while item := _NEXT_ITEM.match(page.lower, end):
                    start, end = item.span(1)
                    done = end
                    yield start, end, kind, page.text[start:end]


def _kind(page: Page, match: re.Match[str]) -> str | None:
    name, start = match[1], match.start(1)
    if kind := kind_of_key(page.text[start : match.end(1)]):
        return kind
    if name in _IN_QUERY and page.before(start, 1) in ("?", "&"):
        return "secret"
    if name in _SECOND_WORDS:
        first = page.run_start(start, _FIRST_WORD, 20)
        return kind_of_key(page.lower[first : match.end(1)])
    if name in _BEFORE_EQUALS and match[2] == "=" and page.before(start, 5).endswith(_LEAD_IN.get(name, "")):
        # A `uid` may as well be a number or a UUID.
        return (
            None
            if name == "uid" and re.search("[0-9]{4}|^[0-9]", page.lower[match.end() : match.end() + 12])
            else _BEFORE_EQUALS[name]
        )
    return None


def _span(page: Page, match: re.Match[str], kind: str) -> tuple[int, int]:
    lower, start = page.lower, match.end()
    start = code.after_annotation(page, start) if match[2].startswith(":") else start
    enclosed = None
    if match[2] == ">" and (content := _UNTIL_TAG.match(lower, start)):
        enclosed = content.span()
    elif kind == "secret" and (block := _BLOCK.match(lower, start)):
        enclosed = block.span(2)
    elif quoted := _QUOTED.match(lower, opening.end() if (opening := _LIST.match(lower, start)) else start):
        enclosed = quoted.span(quoted.lastindex or 0)
    if kind == "secret":
        return _secret_span(page, match[1], enclosed or (start, start), enclosed=bool(enclosed))
    if enclosed and kind == "user" and "\\" not in lower[slice(*enclosed)]:
        return enclosed
    shape = _SHAPES[kind].match(lower, *(enclosed or (start, len(lower))))
    if not shape:
        return start, start
    return shape.start(1), shape.start(1) + len(shape[1].rstrip(".-@"))


def _secret_span(page: Page, name: str, span: tuple[int, int], *, enclosed: bool) -> tuple[int, int]:
    start, end = span
    if scheme := _SCHEME.match(page.lower, start):
        start = scheme.end()
    if enclosed:
        return start, end
    if (
        not scheme
        and name.endswith(("cookie", "authorization"))
        and (header := _REST_OF_HEADER.match(page.lower, start))
    ):
        return start, start + len(header[0].rstrip())
    word = _SECRET.match(page.lower, start)
    return (word.start(1), word.start(1) + len(without_punctuation(word[1]))) if word else (start, start)


def without_punctuation(word: str, marks: str = ".,;:") -> str:
    """Drop from the end of a word what belongs to the sentence around it."""
    for _ in range(8):
        word = word.rstrip(marks)
        opener = _CLOSERS.get(word[-1:])
        if not opener or word.count(opener) >= word.count(word[-1]):
            break
        word = word[:-1]
    return word


def _is_value(page: Page, match: re.Match[str], kind: str, start: int, end: int) -> bool:
    name, separator, value = match[1], match[2], page.lower[start:end]
    if value in PLACEHOLDERS or _NOT_A_VALUE.fullmatch(page.text, start, end):
        return False
    if kind == "host" and (value == "localhost" or not value.islower() or page.lower.startswith(":/", end)):
        return False
    if start > match.end() and (page.lower[start - 1] != " " or "\n" in page.lower[match.end() : start]):
        return True
    # A value with a quote in it reaches into a literal, as in `hashpw(b"…")`.
    if match.re is _ASSIGNMENT and not re.search("[\"']", value) and code.is_expression(page, match.start(), start):
        return False
    # `secrets: 3` is a count.
    if name.endswith("s") and not name.endswith("ss") and value.isdigit() and len(value) < 4:
        return False
    # In a pair, the word `value` has already said what follows.
    labelled = separator.startswith(":") and match.re is _ASSIGNMENT
    if labelled and opens_sentence(page.text[start:end], page.lower[end : end + 40]):
        return False
    if separator != "=" and value in PROSE:
        return False
    # In `ruser= rhost=gw` the first field is empty.
    if separator.endswith(" ") and (page.lower.startswith("=", end) or re.match(r"[a-z_]{1,40}=[^=]", value)):
        return kind == "secret" and (separator != "= " or name.endswith("cookie"))
    if kind != "secret":
        return not _CODE.match(page.lower, start, end + 40)
    # `PWD=/home` is a directory, `/etc/passwd: …` a file and `pass=12` a count.
    if (name.endswith("pwd") and value.startswith("/")) or page.before(match.start(), 5) == "/etc/":
        return False
    return (
        name != "nopasswd" and not (name == "pass" and len(value) < 4) and not _CODE.match(page.lower, start, end + 1)
    )
