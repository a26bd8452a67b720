"""A script as it is written, before anything is expanded."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Part(NamedTuple):
    """A piece of a word: plain text, a variable by its name, or any other expansion."""

    kind: Literal["text", "variable", "other"]
    text: str
    quoted: bool
    """For an expansion, whether it is sure to stay one word."""


@dataclass
class RawWord:
    """A word, with the commands that expanding it runs."""

    source: str = ""
    parts: list[Part] = field(default_factory=list)
    scripts: list["Node"] = field(default_factory=list)
    is_ansi: bool = False
    """Whether it has a `$'…'`."""


@dataclass
class Redirect:
    """`2>file`, or a here-document, whose text is then the target."""

    descriptor: str
    operator: str
    target: RawWord


@dataclass
class Simple:
    """A program and its arguments."""

    assignments: list[tuple[str, RawWord]] = field(default_factory=list)
    words: list[RawWord] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    is_test: bool = False
    """Whether it is `[[ … ]]`, whose words are neither split nor matched against files."""


class Sequence(NamedTuple):
    """`a; b`. A whole script is read while it is listed, so that its start is listed even if it is too large."""

    items: Iterable["Node"]


class Chain(NamedTuple):
    """`a && b || c`. The first link's operator is empty."""

    links: list[tuple[str, "Node"]]
    may_split: bool
    """Whether it has `&>`, where a POSIX shell ends the chain and runs it in the background."""


class Pipeline(NamedTuple):
    """`a | b`, or `! a`."""

    stages: list["Node"]
    negated: bool


class Subshell(NamedTuple):
    """`(a)`, `a &`, or a substitution."""

    body: "Node"
    background: bool = False
    piped: bool = False


class Redirected(NamedTuple):
    """A block with redirections."""

    body: "Node"
    redirects: list[Redirect]


class If(NamedTuple):
    """Each condition with its branch, and the `else`."""

    branches: list[tuple["Node", "Node"]]
    otherwise: "Node"


class Repeated(NamedTuple):
    """Parts that run any number of times after `words` are expanded: a loop, a `case` or a function."""

    parts: list["Node"]
    words: list[RawWord]
    variable: str | None = None
    """That of a `for`, which takes each of the words."""


Node = Simple | Sequence | Chain | Pipeline | Subshell | Redirected | If | Repeated
