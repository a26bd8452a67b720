"""Reads lists, pipelines and blocks by recursive descent, following the POSIX grammar.

After an error it notes `syntax_error` and reads on, so that the commands around the error are still listed.
tree-sitter-bash won't do: it misreads words and common here-documents with no error, and only a clock bounds its work.
"""

import re
from collections.abc import Iterator

from regogate.protocol.words import wordset
from regogate.tools.syntax.shell.findings import Findings
from regogate.tools.syntax.shell.nodes import (
    Chain,
    If,
    Node,
    Pipeline,
    RawWord,
    Redirected,
    Repeated,
    Sequence,
    Simple,
    Subshell,
)
from regogate.tools.syntax.shell.scanner import NAME
from regogate.tools.syntax.shell.simple import SimpleReader

_SYMBOL = re.compile(r";;&|;;|;&|&&|&>|\|\||\|&|\(\(|[;&|()<>\n#]|[^ \t\n;&|()<>]{0,9}")
_CASE_ENDS = (";;", ";&", ";;&")
_NO_COMMAND = wordset("then elif else fi do done esac } ) ;; ;& ;;& ; & && || | |&")
_FUNCTION = re.compile(r"function[ \t]+[^\s;&|()<>]+(?:[ \t]*\([ \t]*\))?|[\w.:-]++[ \t]*+\([ \t]*\)")
# Keywords that only some shells have. Before a simple command, `time` is read as a wrapper.
_PREFIX = re.compile(
    r"(?:time(?:[ \t]+-p)?(?=[ \t]++(?:\(|(?:[!{]|if|for|while|until|case)\s))|coproc|repeat[ \t]+\w+)[ \t]+"
)
_FOR = re.compile(rf"[ \t]+({NAME})(?=[ \t\n;])")
_PARENTHESES = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*+"|[()]""", re.DOTALL)
_ACTIVE_IN_QUOTES = re.compile(r'["$`]')


def parse(text: str, findings: Findings, *, posix: bool = False) -> Node:
    """Return a script, to be visited once. With `posix`, syntax that only bash has is noted as unknown."""
    return Sequence(_Parser(text, findings, posix=posix).script())


def _is_flat(node: Node) -> bool:
    """Whether it has only simple commands, joined by `|`, `&&` or `||`."""
    if isinstance(node, Chain):
        return all(_is_flat(link) for _, link in node.links)
    return all(isinstance(stage, Simple) for stage in (node.stages if isinstance(node, Pipeline) else [node]))


class _Parser(SimpleReader):
    _peeked = (-1, "")

    def script(self) -> Iterator[Node]:
        self.findings.spend("parsed", len(self.text))
        self.findings.spend("steps", 4)
        waiting: list[Node] = []
        for statement in self._statements(()):
            waiting.append(statement)
            if not self.awaited:
                yield from waiting
                waiting = []
        if self.awaited:
            self.doubt("syntax_error")
        yield from waiting

    def script_in(self, text: str) -> Node:
        with self.findings.nested():
            return Sequence([*self.reader_of(text).script()])

    def reader_of(self, text: str) -> "_Parser":
        return _Parser(text, self.findings, posix=self.posix)

    def substitution(self, *, quoted: bool) -> Node:
        outer = (self.awaited, self.in_substitution, self.has_prose)
        self.awaited, self.in_substitution, self.has_prose = [], True, False
        start = self.at = self.at + 2
        documents = self.documents
        with self.findings.nested():
            statements = [*self._statements((")",))]
        # bash 5.2 loses a `;` that follows a here-document here, and so joins two commands into one.
        if self.documents > documents and not (len(statements) == 1 and _is_flat(statements[0])):
            self.doubt("shell_dependent")
        if self.has_prose:
            self._check_parentheses(start, quoted=quoted)
        self._expect(")")
        if self.awaited or (outer[0] and "\n" in self.text[start : self.at]):
            self.doubt("shell_dependent")
        self.awaited, self.in_substitution, self.has_prose = outer
        return Sequence(statements)

    def _check_parentheses(self, start: int, *, quoted: bool) -> None:
        """The bash 3.2 of macOS ends a substitution at a spare `)`, even in a comment or here-document."""
        self.findings.spend("parsed", self.at - start)
        depth = 0
        for match in _PARENTHESES.finditer(self.text, start, self.at):
            depth += (match[0] == "(") - (match[0] == ")")
            if depth < 0:
                if not quoted or _ACTIVE_IN_QUOTES.search(self.text, match.end(), self.at):
                    self.doubt("shell_dependent")
                return

    def _peek(self) -> str:
        """Return the next operator or the start of the next word, which is empty at the end."""
        if self._peeked[0] != self.at:
            self.skip_blanks()
            symbol = _SYMBOL.match(self.text, self.at)
            self._peeked = (self.at, symbol[0] if symbol else "")
        return self._peeked[1]

    def _accept(self, *symbols: str) -> str:
        """Move past one of the operators or keywords, and return it."""
        if (symbol := self._peek()) not in symbols:
            return ""
        self.findings.spend("steps")
        self.at += len(symbol)
        if symbol in ("|&", ";&", ";;&"):
            self.bash_only()
        # To zsh, `&!` is an operator, and `if(a)` a pattern.
        if (symbol == "&" and self.sees("!")) or (symbol[-1] not in ";&|()" and self.sees("(")):
            self.doubt("shell_dependent")
        return symbol

    def _expect(self, symbol: str) -> None:
        if not self._accept(symbol):
            self.doubt("syntax_error")

    def _statements(self, ends: tuple[str, ...]) -> Iterator[Node]:
        self.skip_lines()
        while (symbol := self._peek()) and symbol not in ends:
            if symbol in _NO_COMMAND:
                self.doubt("syntax_error")
                self._accept(symbol)
                self.skip_lines()
                continue
            statement = self._chain()
            separator = self._accept(";", "&")
            if not separator and self._peek() not in ("", "\n", "#", *ends):
                self.doubt("syntax_error")
            self.skip_lines()
            yield Subshell(statement, background=True) if separator == "&" else statement

    def _body(self, *ends: str) -> Node:
        items = [*self._statements(ends)]
        if not items:
            self.doubt("syntax_error")
        return Sequence(items)

    def _until(self, end: str) -> Node:
        body = self._body(end)
        self._expect(end)
        return body

    def _chain(self) -> Node:
        before = self.joint_redirects
        links = [("", self._pipeline())]
        while operator := self._accept("&&", "||"):
            self.skip_lines()
            links.append((operator, self._pipeline(follows_or=operator == "||")))
        may_split = self.joint_redirects > before
        return Chain(links, may_split) if may_split or links[1:] else links[0][1]

    def _pipeline(self, *, follows_or: bool = False) -> Node:
        negated = bool(self._accept("!"))
        stages = [self._command()]
        while self._accept("|", "|&"):
            self.skip_lines()
            stages.append(self._command())
        if negated or follows_or:
            self.check_tests(stages)
        return Pipeline(stages, negated) if negated or stages[1:] else stages[0]

    def _command(self) -> Node:
        symbol = self._peek()
        if symbol in _NO_COMMAND or symbol in ("", "\n", "#"):
            self.doubt("syntax_error")
            return Sequence([])
        with self.findings.nested():
            block = self._block(symbol)
            if block is None:
                return self.simple()
        redirects = self.redirects()
        return Redirected(block, redirects) if redirects else block

    def _block(self, symbol: str) -> Node | None:
        if symbol == "((":
            return Repeated([], [self._arithmetic()])
        if self.take(_FUNCTION):
            self.doubt("changes_shell")
            self.skip_lines()
            return Repeated([self._command()], [])
        if self.take(_PREFIX) or self._accept("!"):
            self.doubt("unsupported_syntax")
            return self._command()
        match self._accept("(", "{", "if", "while", "until", "for", "select", "case"):
            case "(":
                return Subshell(self._until(")"))
            case "{":
                self.open_braces += 1
                body = self._until("}")
                self.open_braces -= 1
                return body
            case "if":
                return self._if()
            case "while" | "until":
                return Repeated([self._until("do"), self._until("done")], [])
            case "for":
                return self._for()
            case "select":
                self.doubt("unsupported_syntax")
                return self._for()
            case "case":
                return self._case()
        return None

    def _arithmetic(self) -> RawWord:
        self.doubt("evaluated_variable")
        self.arithmetic(word := RawWord())
        return word

    def _if(self) -> Node:
        branches = [(self._until("then"), self._body("elif", "else", "fi"))]
        while self._accept("elif"):
            branches.append((self._until("then"), self._body("elif", "else", "fi")))
        otherwise = self._body("fi") if self._accept("else") else Sequence([])
        self._expect("fi")
        return If(branches, otherwise)

    def _for(self) -> Node:
        head, words = self.take(_FOR), []
        if self._peek() == "((":
            words = [self._arithmetic()]
        elif not head:
            self.doubt("unsupported_syntax")
        self.skip_lines()
        if self._accept("in"):
            words = [*iter(self.next_word, None)]
        self._accept(";")
        self.skip_lines()
        self._expect("do")
        return Repeated([self._until("done")], words, head[1] if head else None)

    def _case(self) -> Node:
        words, parts = [self._pattern()], []
        self.skip_lines()
        self._expect("in")
        self.skip_lines()
        while self._peek() not in ("", "esac"):
            self._accept("(")
            words.append(self._pattern())
            while self._accept("|"):
                words.append(self._pattern())
            self._expect(")")
            parts.append(Sequence([*self._statements((*_CASE_ENDS, "esac"))]))
            self._accept(*_CASE_ENDS)
            self.skip_lines()
        self._expect("esac")
        return Repeated([*parts, Simple()], words)

    def _pattern(self) -> RawWord:
        word = self.next_word()
        if not word or word.source.replace("\\\n", "") == "esac":
            self.doubt("syntax_error")
        return word or RawWord()
