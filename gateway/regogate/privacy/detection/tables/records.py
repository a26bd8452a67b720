"""Rows that are printed with a field on each line: psql's expanded display, and MySQL's and sqlite3's like it."""

import re
from collections.abc import Iterator
from itertools import islice

from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.page import Page
from regogate.privacy.detection.tables.columns import Cell, columns_of
from regogate.privacy.detection.tables.layouts import BARS

_MOST_FIELDS = 200
_NAME = r"[^\W\d][\w ?]{0,80}+"
# sqlite3 aligns the names to the right. The signs of the first two lines stand in one column, and their names do not.
_ALIGNED = "|".join(rf"[ \w]{{{width}}} = [^\n]*+\n[ \w]{{{width}}} = " for width in range(5, 41))
_LINE_MODE = rf"\A(?=( *+)\w++ = [^\n]*+\n(?!\1\w))(?={_ALIGNED})(?: *+\w++ =[^\n]*+[\r\n]*+)++"
# Each form has a sign that is quick to look for, the lines of one record, and a field's name and value on such a line.
_FORMS = [
    (sign, re.compile(record), re.compile(field, re.MULTILINE))
    for sign, record, field in (
        (
            "[ RECORD ",
            rf"\[ RECORD [0-9]++ \][^\n\[]*+(?:\n[^{BARS}\n\[]*+[{BARS}][^\n]*+)++",
            rf"^([{BARS}] )?(?P<name>{_NAME})[{BARS}](?P<value>[^\n]*?)(?(1)[{BARS}])\r?$",
        ),
        ("* Record ", r"\* Record [0-9]++ *+\r?(?:\n[\w ][^\n]*+)++", r"^(?P<name>\w++)(?P<value> [^\n]*+)"),
        (". row **", r"\. row \*{3,}+\r?(?:\n[\w ][^\n]*+)++", rf"^ *+(?P<name>{_NAME}):(?P<value> [^\n]*+)"),
        # Unaligned, the records have no titles. They are known by a first name that comes again after an empty line.
        (
            "|",
            r"\A(?=(?P<first>\w++\|)(?:[^\n]++\n)++\n(?P=first))(?s:.*)",
            r"^(?P<name>\w++)\|(?P<value>[^\n]*+)",
        ),
        # A lone record, or CSV's, is known by an id where a header would have its second name.
        ("", r"\A\w*id[|,][0-9][0-9a-f-]*+\r?(?:\n++\w++[|,][^\n]*+)++", r"^(?P<name>\w++)[|,](?P<value>[^\n]*+)"),
        (" = ", _LINE_MODE, r"^ *+(?P<name>\w++) =(?P<value>[^\n]*+)"),
    )
]


def spans(text: str) -> list[Cell]:
    """Return where the records are, in order."""
    return sorted(record.span() for record, _ in _records(text))


def cells(page: Page) -> Iterator[Hit]:
    """Find the sensitive values."""
    text = page.text
    for record, field in _records(text):
        unread = field.finditer(text, *record.span())
        while fields := list(islice(unread, _MOST_FIELDS)):
            columns = columns_of(text, [each.span("name") for each in fields])
            yield from columns.hits(text, [each.span("value") for each in fields])


def _records(text: str) -> Iterator[tuple[re.Match[str], re.Pattern[str]]]:
    return ((each, field) for sign, record, field in _FORMS if sign in text for each in record.finditer(text))
