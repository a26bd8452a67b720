"""Reads the config's word lists as people export them: one entry on each line, or a table with a header."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from regogate.config.tokens import TokensConfig
from regogate.protocol.errors import SetupError

_SEPARATORS = "\t;,|"
_MOST_TITLE_ROWS = 10
_PEOPLE = "(?:employee|worker|staff|customer|contact|member|person|people|student|patient|client)s?"
_FIRST = re.compile(r"(?:legal|preferred)?(?:(?:first|given|fore|christian)names?|first|given)|fname|vorname|prénom")
_LAST = re.compile(r"(?:legal|preferred)?(?:(?:last|family|sur)name|last)|lname|sn|nachname|nom|apellidos?")
# Headers in lower case, with only their letters.
_HEADERS = {
    "person": rf"(?:full|display|legal|preferred|real|{_PEOPLE})?names?(?:lastfirst)?|{_PEOPLE}|nombre"
    r"|first(?:name)?last(?:name)?|last(?:name)?first(?:name)?",
    "user": r"users?(?:(?:principal)?names?|id)?|log[io]n(?:name)?|(?:sam)?accountname|uid",
    "host": r"(?:host|computer|machine|server|device|node)(?:s|names?)?|fqdn",
    "email": r"(?:work|primary)?e?mail(?:address)?",
    "street_address": r"(?:street|home)?address(?:line)?|street",
}
_BOSS = re.compile("(?:manager|supervisor)(?:name)?|report(?:s|ing)to")
# `First Name [Required]` is Google's, `Name [displayName] Required` Entra ID's, and `user.login` Okta's.
_AROUND_A_HEADER = re.compile(r"\[.*|\A(?:user|profile)\.")
_NAME = re.compile("names?|titles?|words?|terms?")
_ID = re.compile(r"[A-Z]{0,3}-?[0-9]+")
_NUMBERING = re.compile(r"\A[0-9]+[.)]\s+")
_ASIDE = re.compile(r"\s*(?:\(.*?\)|<.*?>|\[.*?\]|\s[-\u2013]\s.*|\s\S+@\S+)")
_TITLE = re.compile(r"\b(?:mrs?|ms|mx|miss|dr|prof|sir|jr|sr|ii+|phd|md|esq)\b\.?", re.IGNORECASE)


def read(config: TokensConfig) -> dict[str, list[str]]:
    """Return the entries by kind, with those in files, or raise `SetupError`."""
    lists = {kind: list(words) for kind, words in config.words.items()}
    for kind, path in config.word_files.items():
        try:
            lists.setdefault(kind, []).extend(_entries(kind, path))
        except OSError as error:
            raise SetupError(f"tokens.word_files.{kind}: can't read {path}: {error.strerror}") from None
        except UnicodeError:
            raise SetupError(f"tokens.word_files.{kind}: {path} is not UTF-8; save it with that encoding") from None
        except csv.Error as error:
            raise SetupError(f"tokens.word_files.{kind}: {path} is broken CSV; check its quotes: {error}") from None
        except ValueError as error:
            raise SetupError(f"tokens.word_files.{kind}: {path} {error}") from None
    return lists


def spellings(kind: str, entry: str) -> list[str]:
    """Return how an entry may be written in a text: `Lee, Dr Ann M.` also as `Ann M. Lee`, `Ann Lee` and `Lee Ann`."""
    written = dict.fromkeys((entry, bare := _NUMBERING.sub("", entry)))
    if kind != "person":
        return [*written]
    name = _ASIDE.sub("", bare)
    last, _, first = _TITLE.sub("", name).strip(" ,").partition(",")
    given, family = (first.split(), last.split()) if first else (last.split()[:-1], last.split()[-1:])
    if not given:
        return [*(written | {name or entry: None})]
    orders = ([*given, *family], [given[0], *family], [*family, *given], [*family, given[0]])
    # `Van Dyke, Mary Ann` is one name, but `Ann Lee, Sales` and `Ann Lee, Bo Stone` are written alike.
    halves = [half for half in (family, given) if len(half) > 1] if len(family) > 1 else []
    return [*dict.fromkeys(" ".join(order) for order in (*orders, *halves)), *({name: None} | written)]


def _entries(kind: str, path: Path) -> list[str]:
    lines = path.read_text("utf-8-sig").splitlines(keepends=True)
    if any("\0" in line for line in lines):
        raise UnicodeError  # UTF-16 with no mark decodes without complaint.
    lines = [line for line in lines if line.strip(f" \r\n\u00a0{_SEPARATORS}")]
    is_a_sheet = path.suffix.lower() in (".csv", ".tsv")
    entries = _from_a_table(kind, lines, is_a_sheet=is_a_sheet)
    if entries is None:
        entries = _from_a_list(kind, lines, is_a_sheet=is_a_sheet)
    if not (entries := [entry for each in entries if (entry := " ".join(each.split()))]):
        raise ValueError("is empty; put one word or name on each line")
    if kind == "person" and len(ids := [*filter(_ID.fullmatch, entries)]) * 2 > len(entries):
        raise ValueError(f"gives `{ids[0]}` as a name; call the column of names `name`, and no other")
    return entries


def _from_a_table(kind: str, lines: list[str], *, is_a_sheet: bool) -> list[str] | None:
    """Return the entries under the row that names their columns, if one does. A title above it has fewer cells."""
    headers = []
    for number, line in enumerate(lines[:_MOST_TITLE_ROWS]):
        separator = max(_SEPARATORS, key=line.count) if any(each in line for each in _SEPARATORS) else "\0"
        header = [_letters(name) for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        width, groups = sum(map(bool, header)), _columns(kind, header)
        # Further down, `Name` or `Last, Gary` is as likely an entry.
        is_an_entry = number > 0 and (width < 2 or (width == 2 and ", " in line and sum(map(len, groups)) < 2))
        if groups and not is_an_entry:
            headers.append((width, -number, separator, groups))
    if not headers:
        return None
    _, rank, separator, groups = max(headers)
    if separator == "\0":
        return _from_a_list(kind, lines[1:], is_a_sheet=is_a_sheet)
    cells = [*_cells(csv.reader(lines[-rank:], delimiter=separator, skipinitialspace=True, strict=True), groups)]
    # A directory gives `alee@example.com` for the account that logs call `alee`.
    return [*cells, *(cell.partition("@")[0] for cell in cells if "@" in cell)] if kind == "user" else cells


def _columns(kind: str, header: list[str]) -> list[list[int]]:
    """Return the groups of columns that each make one entry."""

    def named(pattern: str | re.Pattern[str]) -> list[int]:
        return [place for place, name in enumerate(header) if re.fullmatch(pattern, name)]

    own = named(_HEADERS.get(kind, rf"{_letters(kind)}s?(?:names?|number)?")) or named(_NAME)
    if kind != "person":
        return [[place] for place in own]
    firsts, lasts = named(_FIRST), named(_LAST)
    # Beside only one of the two, `Name` is the other.
    if bool(firsts) != bool(lasts) and (name := named("name|nombre")):
        firsts, lasts, own = firsts or name, lasts or name, [place for place in own if place not in name]
    pairs = [[last, first] for first in firsts for last in lasts]
    groups = [*([place] for place in own), *pairs] or [[place] for place in (*firsts, *lasts)]
    return [*groups, *([place] for place in named(_BOSS))] if groups else []


def _cells(rows: Iterator[list[str]], groups: list[list[int]]) -> Iterator[str]:
    header = next(rows)
    for row in rows:
        if len(row) > len(header) and any(row[len(header) :]):
            raise ValueError(f"has more cells than headers in the row of `{row[0]}`; put quotes around a comma")
        for group in groups if row != header else ():
            cells = [cell for place in group if place < len(row) and (cell := row[place].strip(" -:"))]
            yield ", ".join(cells)


def _from_a_list(kind: str, lines: Sequence[str], *, is_a_sheet: bool) -> list[str]:
    entries = [line.strip().rstrip(_SEPARATORS).strip() for line in lines]
    quoted = [re.fullmatch(r'"((?:[^"]|"")*)"', entry) for entry in entries]
    rows = [entry for entry, is_quoted in zip(entries, quoted, strict=True) if not is_quoted and _is_a_row(kind, entry)]
    # A company's name or an address may hold any separator, so there only the file's name or a tab shows a table.
    is_free_text = not is_a_sheet and kind not in ("person", "user", "host", "email")
    if sum("\t" in row or not is_free_text for row in rows) * 2 > len(entries):
        wanted = "`name`, or `first name` and `last name`" if kind == "person" else f"`{kind}` or `name`"
        raise ValueError(
            f"looks like a table, but no header says which column to read. Call it {wanted};"
            " or put one entry on each line, in double quotes if it holds a separator"
        )
    return [match[1].replace('""', '"') if match else entry for entry, match in zip(entries, quoted, strict=True)]


def _is_a_row(kind: str, line: str) -> bool:
    if re.search(r'[\t;|]|",|\S {3,}\S|\w \w+  \S', line) or _TITLE.sub("", line).strip(" ,").count(",") > 1:
        return True
    if kind != "person":
        return bool(re.search(r",\S", line))
    # `Lee, Ann` is one name, and `Ann Lee,Sales` is not.
    return bool(re.search(r"[:=]|,.*[0-9@]|[0-9@].*,| \S*,\S", _ASIDE.sub("", line)))


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, _AROUND_A_HEADER.sub("", name.lower()).replace("#", "number")))
