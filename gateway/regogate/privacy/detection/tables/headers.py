"""Tells a table's header from a line of prose or code that merely lists some names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from regogate.privacy.detection.fields import field_reader
from regogate.privacy.detection.tables.columns import NAME, Cell, Columns, columns_of, label
from regogate.privacy.detection.tables.layouts import BARS, PHRASE, WORD, Aligned, Barred, Delimited, Layout

RULE = re.compile(r"(?=[ \t:+|\u2500-\u257f]*?[-=─━═╌]{2}|[ |:-]++\Z)[ \t:+=|\u2500-\u257f-]++")
"""A line that only draws the table."""

TYPES = re.compile(r"(?:\W++|(?:varchar|str|u?(?:int|[uif])[0-9]{1,3}|bool(?:ean)?|double|date|timestamp|uuid)\b)++")
"""DuckDB and Polars put each column's type under its name."""

_LONGEST, _STEP = 8192, 2**18
# What `cat -n`, an editor, grep, a quoted mail or a diff puts before each line.
_GUTTERS = (r" {0,8}[0-9]{1,9}(?:\t|→|[:|-] ?)", r"[\w./-]{1,200}\.[a-z]{2,4}(?:[:-][0-9]{1,9})?[:-]", "(?:> ?){1,4}")
_NO_GUTTER, _DIFF = re.compile(""), re.compile("[ +-]")
_GUTTER_PATTERNS = [*map(re.compile, _GUTTERS), _NO_GUTTER, _DIFF]
# A table may start in the middle of a line, as a string in a program does.
_LEAD = re.compile(r"[^,;\t\n]*(?:[:=(] ?[\"'`]{0,3}|[\"'`]{3}|[\u2e80-\uffef])(?=\w++[,;\t]\w)")
# A comma and a space also part the words of a sentence or a statement, so then only short names at the margin count.
_NOUN = r"(?!(?:a|and|for|from|import|in|or|return|the|to|with)\b)[\w\"#-]++"
_SHORT_NAME = rf"{_NOUN}(?: {_NOUN}){{0,2}}+"
_SPACED_NAMES = re.compile(rf"{_SHORT_NAME}(?:[,;] {_SHORT_NAME})++ *+")
_COPY = re.compile(r"COPY [\w.\"]{1,200}+ \(([^()\n]++)\) FROM stdin;")
_IN_A_NAME = r"\w#%./?&'\"`*()$€£:→>+\ufeff-"
_REMARK = r"(?<= )\[[\w ]{1,40}+\]"
# The first column, and then a separator or the line that is drawn under it.
_FIRST_COLUMN = rf"[ \t]*+(?:[{_IN_A_NAME}]++ ?+|[,;] |{_REMARK} ?+)*+(?:[,;\t ][^\r\n]|[{BARS}]|\r*+\n[ +]?--)"
_NAMES = rf"(?={_FIRST_COLUMN})(?:[ \t,;{BARS}{_IN_A_NAME}]{{1,{_LONGEST}}}+(?:{_REMARK})?){{1,100}}+(?<![(:])"
# Above a line that is drawn across several columns, a header may say anything.
_RULED = rf"[^\r\n{BARS}]{{0,200}}+[{BARS}][^\r\n]{{1,{_LONGEST}}}+(?=\r*+\n[ |:]*+[-─╞├┡])"
_ONE_NAME = re.compile(r"\ufeff?( *+)([\"']?)[A-Za-z_]{3,40}+\2 *+(?=\r*+\n)")
# Further down, it must open a block, and two lone words must follow.
_BLOCK_OF_ONE = re.compile(
    r"(?:(?<=[\n:`]\n)|(?<=[\n:`]\r\n)|(?<=csv\n)|(?<=csv\r\n))"
    r"[a-z_]{0,30}(?:password|secret|api_key|username|hostname|phone)(?=(?:\r?\n[^\s`]\S*+(?![^\r\n])){2})"
)
# A data frame parts its names by one space, and puts the name of its index on a line of its own.
_FRAME = re.compile(r" *+\w++(?: ++\w++)*+(?=\r*+\n(?:0 | ++\S++ ++\S|(?P<index>\w++) ++\r*+\n))")
_FIELDS = frozenset({"id", "name", "email", "role", "status"})
_ONE_VALUE = re.compile(r"\S++(?: \S++){0,3}+(?<![.:;,])")
_CANDIDATE = re.compile(
    rf"(?:{_NAMES}|{_SPACED_NAMES.pattern}|{_COPY.pattern}|{_RULED}| *+[a-z_]++(?= *+\r*+\n(?:0 |==|──))"
    rf"|{_BLOCK_OF_ONE.pattern}|{_FRAME.pattern}"
    rf"|(?=[^,;\t\n]*+[,;\t]\w){_LEAD.pattern}{_NAMES})(?=\r*+\n)"
)
_NEXT_CANDIDATE = re.compile(rf"\n{_CANDIDATE.pattern}")
_DELIMITED = {separator: Delimited(separator) for separator in "\t;,"}


class Table(NamedTuple):
    """How to read the lines under a header."""

    columns: Columns
    layout: Layout
    gutter: re.Pattern[str]


def candidates(text: str) -> Iterator[Cell]:
    """Return the lines that hold nothing that a header would not. It spares most lines a closer look."""
    if first := _CANDIDATE.match(text) or _ONE_NAME.match(text):
        yield first.span()
    # In steps, since one search of a large text would keep other threads waiting.
    for start in range(0, len(text), _STEP):
        for line in _NEXT_CANDIDATE.finditer(text, start, start + _STEP + 2 * _LONGEST):
            if line.start() < start + _STEP:
                yield line.start() + 1, line.end()


def end_of_line(text: str, start: int) -> int:
    """Return where the line break after `start` is, or the end of the text."""
    return end if (end := text.find("\n", start)) >= 0 else len(text)


def table_under(text: str, start: int, end: int) -> Table | None:
    """Return the table whose header is this line, if it has a column worth reading."""
    if end - start > _LONGEST:
        return None
    if copy := _COPY.match(text, start):
        header = [name.span() for name in re.compile(r"\w++").finditer(text, *copy.span(1))]
        return Table(columns_of(text, header), _DELIMITED["\t"], _NO_GUTTER)
    next_line = end_of_line(text, end) + 1
    is_alone = _ONE_NAME.match(text) if start == 0 else _BLOCK_OF_ONE.match(text, start)
    if is_alone and _heads_a_list(text, (start, end), next_line):
        return Table(columns_of(text, [(start, end)]), _DELIMITED["\t"], _NO_GUTTER)
    for gutter in _GUTTER_PATTERNS:
        if (above := gutter.match(text, start, end)) and (below := gutter.match(text, next_line)):
            second = below.end(), min(end_of_line(text, below.end()), below.end() + _LONGEST)
            if found := _separated(text, (above.end(), end), second) or _aligned(text, (above.end(), end), second):
                # Under a diff's unchanged header, a row may be added or removed.
                return Table(*found, _DIFF if _is_in_a_diff(text, start, found[1]) else gutter)
    return _frame(text, start, next_line)


def _frame(text: str, start: int, below: int) -> Table | None:
    """Read a header under each of whose words a value ends."""
    if not (frame := _FRAME.match(text, start)):
        return None
    header = [word.span() for word in WORD.finditer(text, *frame.span())]
    edges = [(left - start, right - start) for left, right in header]
    if frame["index"]:
        header, edges = [frame.span("index"), *header], [(0, edges[0][0] - 1), *edges]
        below = end_of_line(text, below) + 1
    ends = [word.end() - below for word in WORD.finditer(text, below, min(end_of_line(text, below), below + _LONGEST))]
    if (
        len(edges) < 2
        or ends[-1:] != [edges[-1][1]]
        or not {right for _, right in edges[bool(frame["index"]) :]} <= {*ends}
    ):
        return None
    columns = columns_of(text, header)
    return Table(columns, Aligned(edges, is_right_aligned=True), _NO_GUTTER) if columns else None


def _heads_a_list(text: str, name: Cell, below: int) -> bool:
    """Whether a lone name is a column's, rather than a heading above prose or the first of several names."""
    value = text[below : min(end_of_line(text, below), below + _LONGEST)].rstrip()
    is_a_value = _ONE_VALUE.fullmatch(value) and not RULE.fullmatch(value) and not re.search("[:=] ", value)
    is_a_value = is_a_value and (name[0] == 0 or value not in _FIELDS)
    return bool(is_a_value) and not _lists_more_names(text, columns_of(text, [name]), [(below, below + len(value))])


def _is_in_a_diff(text: str, start: int, layout: Layout) -> bool:
    return isinstance(layout, Delimited) and text[start] in " +-" and text[start + 1] not in " 0123456789"


def _separated(text: str, first: Cell, second: Cell) -> tuple[Columns, Layout] | None:
    line, below = text[slice(*first)].rstrip(), text[slice(*second)].rstrip()
    layout: Layout
    if separator := next((bar for bar in BARS if bar in line), ""):
        layout = Barred(is_fenced=line.lstrip()[0] in BARS and (line[-1] in BARS or line[0] in BARS))
    elif separator := next((each for each in _DELIMITED if each in line), ""):
        layout = _DELIMITED[separator]
        if lead := _LEAD.match(line):
            first = first[0] + lead.end(), first[1]
        # Arguments, imports and declarations are listed so too.
        elif (
            line[0] == "\t"
            or (line.endswith((separator, ".")) and line.startswith("  "))
            or "`, `" in line
            or (separator != "\t" and _is_spaced(line, separator) and not _SPACED_NAMES.fullmatch(line))
        ):
            return None
    else:
        return None
    header = layout.split(text, *first)
    if line.startswith("||") and line.endswith("||") and not RULE.fullmatch(below):  # Jira doubles a header's bars.
        header = header[1::2]
    is_ruled = RULE.fullmatch(below) or (separator in BARS and TYPES.fullmatch(below) and re.search("[a-z]", below))
    if not (columns := columns_of(text, header) if is_ruled and separator in BARS else _named(text, header)):
        return None
    if is_ruled:
        return columns, layout
    if sum(map(bool, columns.names)) < 2:
        return None
    row = layout.split(text, *second)
    # With no space after its separators it is no sentence, so its rows may be uneven or stand apart.
    fits = len(row) == len(header) or (not _is_spaced(line, separator) and (len(row) > 1 or not below))
    return (columns, layout) if fits and not _lists_more_names(text, columns, row) else None


def _is_spaced(line: str, separator: str) -> bool:
    return line.count(separator) == line.count(f"{separator} ")


def _aligned(text: str, first: Cell, second: Cell) -> tuple[Columns, Layout] | None:
    header = [phrase.span() for phrase in PHRASE.finditer(text, *first)]
    if not all(NAME.fullmatch(text, *cell) for cell in header) and not RULE.match(text, *second):
        return None
    words = [(word.start() - second[0], word.end() - second[0]) for word in WORD.finditer(text, *second)]
    edges = [(left - first[0], right - first[0]) for left, right in header]
    if is_underlined := bool(RULE.fullmatch(text[slice(*second)].rstrip())):
        if len(words) > 1:
            edges = words
            header = [(min(first[0] + left, first[1]), min(first[0] + right, first[1])) for left, right in edges]
        elif len(header) < 2 and not (header and _is_one_column(text, first, second)):
            return None
    elif not header:
        return None
    else:
        is_a_frame = edges[0][0] > 0 and text[second[0] : second[0] + 1].isdigit()
        # Two words in line with two more may as well be the fields of a structure.
        is_at_the_margin = text[first[0] - 1 : first[0]] in "\n" and [left for left, _ in words] == [0, edges[-1][0]]
        # Settings have their telling word on the left.
        is_a_pair = is_at_the_margin and field_reader(label(text, header[-1]))
        fewest = 2 if is_a_frame or is_a_pair or text[slice(*first)].isupper() else 3
        fewest -= is_a_frame and text.startswith("0 ", second[0])
        if len(header) < fewest or Aligned(edges).in_line(text, *second) < max(0.7 * len(header), min(fewest, 2)):
            return None
    lefts, rights = ({word[side] for word in words} for side in (0, 1))
    ends_in_line = all(right in rights for _, right in edges) and not lefts.issuperset(left for left, _ in edges)
    layout = Aligned(edges, is_right_aligned=ends_in_line)
    if not (columns := _named(text, header)):
        return None
    is_a_table = is_underlined or not _lists_more_names(text, columns, layout.split(text, *second))
    return (columns, layout) if is_a_table else None


def _is_one_column(text: str, first: Cell, second: Cell) -> bool:
    """Tell one underlined name from a heading: psql sets it off, and other clients put a value right below."""
    if text[first[0]] == " " and text[second[0]] in "-─":
        return True
    return text[slice(*first)].islower() and _heads_a_list(text, first, second[1] + 1)


def _named(text: str, header: list[Cell]) -> Columns | None:
    return columns_of(text, header) if all(NAME.fullmatch(text, *cell) for cell in header) else None


def _lists_more_names(text: str, columns: Columns, row: list[Cell]) -> bool:
    """Whether the second line goes on as the first did, as in a declaration or a table with no header."""
    names = [label(text, cell) for cell in row]
    if any(name and name == above for name, above in zip(names, columns.names, strict=False)):
        return True
    is_a_key = bool(names) and re.fullmatch(r"[^\W\d][\D]*", names[0]) and field_reader(names[0])
    return bool(is_a_key and field_reader(columns.names[0]) and names[0].istitle() == columns.names[0].istitle())
