"""Reads one simple command: its assignments, words, redirections and here-documents."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from itertools import pairwise

from regogate.tools.syntax.shell.findings import Findings
from regogate.tools.syntax.shell.nodes import Node, Part, RawWord, Redirect, Simple
from regogate.tools.syntax.shell.scanner import NAME, Scanner

_BLANKS = re.compile(r"(?:[ \t]|\\\n)++")
_SPLIT_OPERATOR = re.compile(r"(?<=[;&|(<>])(?:\\\n)++[-!;&|(<>]")
_CONTINUATION = re.compile(r"(\\\\)|\\\n")
_COMMENT = re.compile(r"#[^\n]*")
_NEWLINE = re.compile(r"\n")
_ASSIGNMENT = re.compile(rf"({NAME})(\+?)=")
_REDIRECT = re.compile(r"([0-9]*+)(<<<|<<-|<<|<>|<&|>&|>>|>\||[<>](?!\())|(&>>?)")
_DESCRIPTOR = re.compile(r"[0-9]+|\{.*\}")
_NAMED_DESCRIPTOR = re.compile(r"\{\w+\}")
_ZSH_RANGE = re.compile(r"<[0-9]*-[0-9]*>")
_DELIMITER = re.compile(r"""\\?[\w.-]+|'[\w .-]+'|"[\w .-]+\"""", re.ASCII)
_WORD_START = re.compile(r"[^\n;&|)#]")
_TEST_OPERATOR = re.compile(r"&&|\|\||[()<>|\n]")
# A POSIX shell has no `[[`. It fails there, and runs what follows `||`, which does no harm if that is `-f`.
_HARMLESS_IN_TEST = re.compile(r"&&|\|\| +-[a-z] ")
_FILE_TEST = re.compile(r"-[a-z]")


class SimpleReader(Scanner):
    """Reads up to the next operator."""

    def __init__(self, text: str, findings: Findings, *, posix: bool) -> None:
        super().__init__(text, findings, posix=posix)
        self.awaited: list[Redirect] = []
        """The here-documents whose text starts on the next line."""
        self.in_substitution = False
        self.has_prose = False
        """Whether a comment or here-document has been read."""
        self.documents = 0
        self.open_braces = 0
        self.joint_redirects = 0

    @abstractmethod
    def reader_of(self, text: str) -> "SimpleReader":
        """Return a reader like this one for another text."""

    def skip_blanks(self) -> None:
        """Move past blanks and escaped line ends."""
        if blanks := _BLANKS.match(self.text, self.at):
            if _SPLIT_OPERATOR.match(self.text, self.at):
                self.doubt("unsupported_syntax")
            self.at = blanks.end()

    def skip_lines(self) -> None:
        """Move past blanks, comments, line ends and here-documents."""
        while True:
            self.skip_blanks()
            if self.take(_COMMENT):
                self.has_prose = True
            if not self.take(_NEWLINE):
                return
            awaited, self.awaited = self.awaited, []
            for redirect in awaited:
                self._document(redirect)

    def next_word(self) -> RawWord | None:
        """Read the next word on this line."""
        self.skip_blanks()
        word = None if self.sees("#") else self.word()
        return word and self._checked(word)

    def _checked(self, word: RawWord) -> RawWord:
        if self.sees("("):  # An array, an extended glob, or zsh's glob qualifiers.
            self.doubt("unsupported_syntax")
            self.enclosed(word, "()", quoted=False)
            word.parts.append(Part("other", "", False))
        # In zsh, a spare `}` at the end of any word closes a block. Before an escaped line end, it needs no block.
        if (self.open_braces or word.source.endswith("\\\n")) and word.source.replace("\\\n", "").endswith("}"):
            bare = "".join(part.text for part in word.parts if part.kind == "text" and not part.quoted)
            if bare.count("}") > bare.count("{"):
                self.doubt("shell_dependent")
        return word

    def simple(self) -> Simple:
        """Read a simple command."""
        command, joint = Simple(), False
        while True:
            for redirect in self.redirects():
                command.redirects.append(redirect)
                joint |= redirect.operator.startswith("&")
            if not command.words and (assignment := self.take(_ASSIGNMENT)):
                if assignment[2]:
                    self.doubt("shell_dependent")
                word = self._checked(self.word() or RawWord())
                command.assignments.append((assignment[1], word))
            elif found := self.next_word():
                if not command.words and found.source.startswith("{"):  # zsh opens a block.
                    self.doubt("shell_dependent")
                command.words.append(word := found)
            else:
                return command
            # After `&>file`, a POSIX shell starts another command.
            if joint or self._may_be_a_descriptor(word.source.replace("\\\n", "")):
                self.doubt("shell_dependent")
            if word.source == "[[" and command == Simple(words=[word]):
                self._test(command)
                command.redirects = self.redirects()
                if _WORD_START.match(self.text, self.at):  # bash and zsh take `then` for a keyword here, and dash not.
                    self.doubt("shell_dependent")
                return command

    def _may_be_a_descriptor(self, written: str) -> bool:
        """Whether a shell may take the last word for part of a redirection, as zsh does in `2&>f` and `{a} >f`."""
        if _NAMED_DESCRIPTOR.fullmatch(written):
            self.skip_blanks()
        return self.sees("<", ">", "&>") and bool(_DESCRIPTOR.fullmatch(written))

    def redirects(self) -> list[Redirect]:
        """Read the redirections that are next."""
        found: list[Redirect] = []
        while True:
            self.skip_blanks()
            if _ZSH_RANGE.match(self.text, self.at):
                self.doubt("shell_dependent")
            if not (match := self.take(_REDIRECT)):
                return found
            target = self.next_word()
            if not target:
                self.doubt("syntax_error")
                continue
            redirect = Redirect(match[1] or "", match[2] or match[3], target)
            found.append(redirect)
            # zsh has `>! file`, and dash takes only one digit.
            if target.source.startswith("!") or len(redirect.descriptor) > 1:
                self.doubt("shell_dependent")
            if redirect.operator in ("<<<", "&>", "&>>"):
                self.bash_only()
                self.joint_redirects += redirect.operator != "<<<"
            elif redirect.operator in ("<<", "<<-"):
                self.awaited.append(redirect)

    def _test(self, command: Simple) -> None:
        self.bash_only()
        command.is_test = True
        while command.words[-1].source.replace("\\\n", "") != "]]":
            if word := self.next_word():
                command.words.append(word)
            elif operator := self.take(_TEST_OPERATOR):
                if not _HARMLESS_IN_TEST.match(self.text, operator.start()):
                    self.doubt("shell_dependent")
                command.words.append(RawWord(operator[0], [Part("text", operator[0], True)]))
            else:
                self.doubt("syntax_error")
                return

    def check_tests(self, stages: list[Node]) -> None:
        """After `!` or `||`, a POSIX shell gets past the `[[` that it lacks, and runs what follows an `&&` in it."""
        for words in (stage.words for stage in stages if isinstance(stage, Simple) and stage.is_test):
            if any(each.source == "&&" and not _FILE_TEST.fullmatch(then.source) for each, then in pairwise(words)):
                self.doubt("shell_dependent")

    def _document(self, redirect: Redirect) -> None:
        self.documents += 1
        written = redirect.target.source
        if not _DELIMITER.fullmatch(written):
            self.doubt("unsupported_syntax")
        delimiter = "".join(part.text for part in redirect.target.parts)
        tabs = "\t" if redirect.operator == "<<-" else ""
        body, self.has_prose = "".join(self._lines_before(delimiter, tabs)), True
        joined = _CONTINUATION.sub(r"\1", body) if "\\\n" in body else body
        if self.in_substitution and any(  # bash ends it at a line such as `EOF)`.
            line.startswith(delimiter) and ")" in line for text in {body, joined} for line in text.split("\n")
        ):
            self.doubt("shell_dependent")
        redirect.target = RawWord(redirect.operator + written)
        if any(part_of_quote in written for part_of_quote in "'\"\\"):
            redirect.target.parts.append(Part("text", body, True))
            return
        self.reader_of(body).quoted_text(redirect.target, closed=False)
        # dash keeps the tabs within an expansion that spans lines.
        if tabs and sum(part.text.count("\n") for part in redirect.target.parts) != body.count("\n"):
            self.doubt("shell_dependent")
        # A joined line can hide the delimiter, make it, or change a substitution.
        if joined != body and (redirect.target.scripts or body.endswith("\\\n") or f"\n{delimiter}\n" in f"\n{joined}"):
            self.doubt("shell_dependent")

    def _lines_before(self, delimiter: str, tabs: str) -> Iterator[str]:
        while self.at < len(self.text):
            end = self.text.find("\n", self.at) + 1 or len(self.text)
            self.findings.spend("steps")
            line, self.at = self.text[self.at : end].lstrip(tabs), end
            if line.removesuffix("\n") == delimiter:
                return
            yield line
        self.doubt("syntax_error")
