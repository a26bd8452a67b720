"""Expands a word as far as that needs neither files nor the environment."""

import re
from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

from regogate.tools.syntax.shell import braces
from regogate.tools.syntax.shell.findings import Findings
from regogate.tools.syntax.shell.nodes import Part, RawWord
from regogate.tools.syntax.shell_types import Word

UNKNOWN = "${_}"
_PLAIN = re.compile(r"[\w./@%+,-][\w./@%+,:=-]*")
_WILDCARD = re.compile(r"[*?\[\]]")
_BRACKETS = re.compile(r"\[!?[A-Za-z0-9_.-]+\]")
_UNSPLIT = re.compile(r"[^\s*?\[\\]+")
_LIKE_AN_ASSIGNMENT = re.compile(r"\w+(?:\[.*\])?\+?=", re.DOTALL)


class Argument(NamedTuple):
    """A `Word`, with what else is known about it."""

    value: str | None
    text: str = ""
    glob: str | None = None
    home: bool = False
    single: bool = True
    """Whether it is sure to be exactly one argument."""
    prefix: str = ""
    """What it starts with, if it has no `value`."""
    outline: str = ""
    """If it has no `value`: its text, with `UNKNOWN` for each part that is not known."""
    bash_only: bool = False
    """Whether it comes of braces or `$'…'`, which a POSIX shell leaves as they are."""

    @property
    def literal(self) -> str | None:
        """Exactly what the program gets, if that is known."""
        return None if self.glob or self.home else self.value

    @property
    def written(self) -> str:
        """As much of it as is known."""
        return self.outline if self.value is None else self.value

    def may_be(self, *texts: str) -> bool:
        """Whether the program might get one of `texts` here. None of them may be an absolute path."""
        if self.home:
            return False
        if self.glob:
            pieces = _WILDCARD.split(self.glob)
            return any(text.startswith(pieces[0]) and text.endswith(pieces[-1]) for text in texts)
        if self.value is None:
            return not self.single or any(text.startswith(self.prefix) for text in texts)
        return self.value in texts

    def as_word(self) -> Word:
        """Return it as policy sees it."""
        word: Word = {"value": self.value}
        if self.value is None:
            word["text"] = self.text
        if self.glob:
            word["glob"] = self.glob
        if self.home:
            word["home"] = True
        return word


HOME = Argument("~", home=True)
Bindings = Mapping[str, Argument]
"""The variables whose values are known."""


def expanded(word: RawWord, bindings: Bindings, findings: Findings, *, posix: bool) -> list[Argument]:
    """Return the arguments that a word becomes."""
    if _PLAIN.fullmatch(word.source):
        findings.spend("expanded", len(word.source))
        return [Argument(word.source, word.source)]
    parts = _joined(word.parts)
    choices = braces.expanded(parts, findings)
    if choices is None:
        findings.unknown.add("unsupported_syntax")
        return [Argument(None, word.source, single=False)]
    if posix and choices != [parts]:
        findings.unknown.add("shell_dependent")
    findings.spend("steps", len(choices) * (len(parts) + 2))
    nothing = Argument(None, word.source, single=False)  # zsh keeps the empty word of `{a,}`, and bash drops it.
    arguments = [
        _argument(_joined(each), word.source, bindings, findings, splits=True) if each else nothing for each in choices
    ]
    return [each._replace(bash_only=True) for each in arguments] if choices != [parts] or word.is_ansi else arguments


def unsplit(word: RawWord, bindings: Bindings, findings: Findings) -> Argument:
    """Return the value of an assignment or a here-document, where braces and wildcards are plain text."""
    findings.spend("steps", len(word.parts) + 2)
    return _argument(_joined(word.parts), word.source, bindings, findings, splits=False)


def _joined(parts: list[Part]) -> list[Part]:
    joined: list[Part] = []
    for (kind, quoted), run in groupby(parts, lambda part: (part.kind, part.quoted)):
        alike = [*run]
        joined += [Part(kind, "".join(part.text for part in alike), quoted)] if kind == "text" else alike
    return joined


def _argument(parts: list[Part], source: str, bindings: Bindings, findings: Findings, *, splits: bool) -> Argument:
    filled = [part for part in parts if part.kind != "text" or part.text]
    if not filled:
        return Argument("")
    first = filled[0]
    start = bindings.get(first.text) if first.kind == "variable" else None
    if start and start.glob and first.quoted and len(filled) == 1:
        return start._replace(single=True)
    home = bool(start and start.home and not start.glob and (first.quoted or _UNSPLIT.fullmatch(start.value or "")))
    if home and start:
        filled[0] = Part("text", start.value or "", True)
    elif parts[0] == Part("text", first.text, False) and first.text.startswith("~"):
        home = "HOME" in bindings and (first.text.startswith("~/") or parts == [Part("text", "~", False)])
        filled[:1] = [Part("text" if home else "other", "~", True), Part("text", first.text[1:], False)]
    filled = [part for part in (_resolved(each, bindings) for each in filled) if part.kind != "text" or part.text]
    findings.spend("expanded", sum(len(part.text) for part in filled))
    # Quoted text is masked, so that what is left is what the shell acts on.
    bare = "".join(part.text if part.kind == "text" and not part.quoted else "\0" for part in filled)
    is_glob = splits and ("*" in bare or "?" in bare or "]" in bare.partition("[")[2])
    value = "".join(part.text for part in filled)
    if any(part.kind != "text" for part in filled):
        single = not splits or not (is_glob or any(part.kind != "text" and not part.quoted for part in filled))
        prefix = filled[0].text if filled[0].kind == "text" and not home else ""
        outline = "".join(part.text if part.kind == "text" else UNKNOWN for part in filled)
        return Argument(None, source, single=single, prefix=prefix, outline=outline)
    if _expands_further(bare, is_glob=is_glob, is_assigned=not splits) or (home and value[1:2] not in ("", "/")):
        return Argument(None, source, single=not is_glob)
    glob = "".join(re.sub(r"[*?\[]", r"[\g<0>]", part.text) if part.quoted else part.text for part in filled)
    return Argument(value, source, glob if is_glob else None, home, single=not is_glob)


def _resolved(part: Part, bindings: Bindings) -> Part:
    bound = bindings.get(part.text) if part.kind == "variable" else None
    if bound and bound.literal is not None and (part.quoted or _UNSPLIT.fullmatch(bound.literal)):
        return Part("text", bound.literal, True)
    return part


def _expands_further(bare: str, *, is_glob: bool, is_assigned: bool) -> bool:
    """Whether there is a `~` after `=` or `:`, zsh's `=program` or `""~`, or a pattern that shells read differently."""
    if ("=~" in bare or ":~" in bare) and (is_assigned or _LIKE_AN_ASSIGNMENT.match(bare)):
        return True
    if bare.startswith("~") or (bare.startswith("=") and bare.strip("=") and bare != "=~"):
        return True
    return is_glob and ("***" in bare or "[" in _BRACKETS.sub("", bare))
