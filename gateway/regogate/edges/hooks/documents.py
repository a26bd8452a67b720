"""Settings files, edited in place so that their comments, order and layout stay."""

import json
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from regogate.protocol.errors import SetupError
from regogate.runtime.files import write_atomically

Keys = Sequence[str | int]

_BOM = "\ufeff"
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_NO_FILLER = re.compile(r"[^\s,:]")


class Document:
    """A file that need not exist yet. Nothing is written before `save`."""

    def __init__(self, path: Path, is_blank: bool, *, may_have_bom: bool) -> None:
        self.path = path
        try:
            self._before = path.read_bytes().decode() if not is_blank and path.exists() else ""
        except UnicodeDecodeError:
            raise self.error("it is not in UTF-8") from None
        self._bom = _BOM * (may_have_bom and self._before.startswith(_BOM))
        self._newline = "\r\n" if "\r\n" in self._before else "\n"
        self.text = self._before.removeprefix(_BOM)
        self.data: dict[str, Any] = {}

    def get(self, *keys: str | int) -> Any:
        """Return a value, or None if it is missing."""
        found: Any = self.data
        try:
            for key in keys:
                found = found[key]
        except (LookupError, TypeError):
            return None
        return found

    def save(self) -> bool:
        """Write it if it has changed, through any symlink and with the mode that it had."""
        if (text := self._bom + self.text) == self._before:
            return False
        target = self.path.resolve()
        write_atomically(target, text.encode(), mode=target.stat().st_mode & 0o777 if target.exists() else 0o600)
        return True

    def error(self, problem: str) -> SetupError:
        """Return the error for a file that can't be edited."""
        return SetupError(f"can't edit {self.path}: {problem}. Mend it, or add what `--print` shows by hand")


class JsonDocument(Document):
    """A JSON object. What its agent could not read must not stay, since the agent would then run with no hooks."""

    def __init__(self, path: Path, is_blank: bool, *, may_have_bom: bool, may_have_comments: bool) -> None:
        super().__init__(path, is_blank, may_have_bom=may_have_bom)
        if self._bare() != self.text and not may_have_comments:
            raise self.error("it has comments, with which the agent ignores it")
        if not self._bare().strip():
            self.text += f"{self._newline * bool(self.text.strip())}{{}}{self._newline}"
        self._parse()

    def put(self, keys: Keys, value: object) -> None:
        """Set a value, making what leads to it. An index past a list's end appends."""
        if self.get(*keys) == value:
            return None
        bare = self._bare()
        start, end = len(bare) - len(bare.lstrip()), len(bare.rstrip())
        for depth, key in enumerate(keys):
            if bare[start] != ("[" if isinstance(key, int) else "{"):
                raise self.error(f"`{keys[depth - 1]}` must be {'a list' if isinstance(key, int) else 'an object'}")
            if key not in (members := _members(bare, start)):
                for inner in reversed(keys[depth + 1 :]):
                    value = [value] if isinstance(inner, int) else {inner: value}
                name = "" if isinstance(key, int) else f"{json.dumps(key)}: "
                return self._append(name, value, depth + 1, max((at for _, at in members.values()), default=0), end - 1)
            start, end = members[key]
        self.text = self.text[:start] + self._rendered(value, len(keys)) + self.text[end:]
        return self._parse()

    def remove(self, keys: Keys) -> None:
        """Take out a value that exists, with its name and its comma. Comments around it stay."""
        bare = self._bare()
        start = len(bare) - len(bare.lstrip())
        for key in keys[:-1]:
            start = _members(bare, start)[key][0]
        members = _members(bare, start)
        value, end = members[keys[-1]]
        previous = max((at for _, at in members.values() if at <= value), default=start + 1)
        first = next(_NO_FILLER.finditer(bare, previous)).start()
        gap, rest = self.text[previous:first], self.text[end:]
        if (comma := bare.find(",", previous, first)) >= 0:
            gap = gap[: comma - previous] + gap[comma - previous + 1 :]
        elif len(members) > 1:
            rest = rest[: (comma := bare.index(",", end) - end)] + rest[comma + 1 :]
        self.text = self.text[:previous] + (gap if "//" in gap and rest[0] not in "\r\n" else gap.rstrip()) + rest
        self._parse()

    def _append(self, name: str, value: object, depth: int, last: int, closing: int) -> None:
        before = self.text[:closing].rstrip()
        before = f"{before[:last]},{before[last:]}" if last else before
        step, newline = self._step(), self._newline
        added = f"{newline}{step * depth}{name}{self._rendered(value, depth)}{newline}{step * (depth - 1)}"
        self.text = before + added + self.text[closing:]
        self._parse()

    def _step(self) -> str:
        return found[1] if (found := re.search(r'\n([ \t]+)"', self.text)) else "  "

    def _rendered(self, value: object, depth: int) -> str:
        text = json.dumps(value, indent=self._step(), ensure_ascii=False)
        return text.replace("\n", self._newline + self._step() * depth)

    def _bare(self) -> str:
        """Return the text with spaces for its comments."""
        return _STRING_OR_COMMENT.sub(lambda at: at[0] if at[0][0] == '"' else re.sub(".", " ", at[0]), self.text)

    def _parse(self) -> None:
        try:
            self.data = json.loads(self._bare())
        except json.JSONDecodeError as error:
            raise self.error(f"line {error.lineno} is not valid JSON ({error.msg})") from None
        if not isinstance(self.data, dict):
            raise self.error("it must hold a JSON object")


class TomlDocument(Document):
    """A TOML file. An edit is made by lines, and counts only if it changes just what it should."""

    def __init__(self, path: Path, is_blank: bool) -> None:
        super().__init__(path, is_blank, may_have_bom=True)
        try:
            self.data = tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            raise self.error(f"it is not valid TOML ({error})") from None

    def put(self, keys: Sequence[str], value: str | bool) -> None:
        """Set a value, making its table."""
        if self.get(*keys) == value:
            return
        wanted, lines, newline = _with(self.data, keys, value), self.text.splitlines(keepends=True), self._newline
        names = [
            each if re.fullmatch(r"[\w-]+", each, re.ASCII) else json.dumps(each, ensure_ascii=False) for each in keys
        ]
        short, dotted = (f"{name} = {json.dumps(value)}{newline}" for name in (names[-1], ".".join(names)))
        table = [f"{newline * bool(lines)}[{'.'.join(names[:-1])}]{newline}{short}"]
        if lines and not lines[-1].endswith("\n"):
            lines[-1] += newline
        first = next((at for at, line in enumerate(lines) if not line.startswith("#")), len(lines))
        edits = [(len(lines), len(lines), table), (first, first, [dotted])]
        edits += [(at, at + 1, [short]) for at, line in enumerate(lines) if line.lstrip().startswith(keys[-1])]
        edits += [(at + 1, at + 1, [short]) for at, line in enumerate(lines) if line.lstrip().startswith("[")]
        for start, end, new in edits:
            with suppress(tomllib.TOMLDecodeError):
                if tomllib.loads(text := "".join([*lines[:start], *new, *lines[end:]])) == wanted:
                    self.text, self.data = text, wanted
                    return
        raise self.error(f"`{'.'.join(names)}` can't be set in an inline table")


def _with(data: Any, keys: Sequence[str], value: object) -> Any:
    table = data if isinstance(data, dict) else {}
    return table | {keys[0]: _with(table.get(keys[0]), keys[1:], value)} if keys else value


def _members(bare: str, start: int) -> dict[str | int, tuple[int, int]]:
    """Return where each value of the object or list at `start` begins and ends."""

    def skip(at: int) -> int:
        return next(_NO_FILLER.finditer(bare, at)).start()

    found, decode, at = dict[str | int, tuple[int, int]](), json.JSONDecoder().raw_decode, skip(start + 1)
    while bare[at] not in "]}":
        key, at = decode(bare, at) if bare[start] == "{" else (len(found), at)
        found[key] = (skip(at), end := decode(bare, skip(at))[1])
        at = skip(end)
    return found
