"""Turns tree-sitter's tree into `nodes`.

tree-sitter is not bash: it accepts some scripts and reads them otherwise. So its tree gives only the blocks and where
each command starts. The text of a command is read again by bash's rules, and the two readings must meet at every
operator and keyword. Text that is left between them makes the script unknown.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator

import tree_sitter

from regogate.protocol.words import wordset
from regogate.tools.syntax.shell import grammar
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
from regogate.tools.syntax.shell.simple import BLANKS, SimpleReader

# tree-sitter's grouping of these is not bash's: it gives the `>f` of `a && b >f` to both commands.
_FLATTENED = wordset(
    "program list pipeline redirected_statement negated_command heredoc_redirect elif_clause else_clause do_group ERROR"
)
_IGNORED = wordset("comment heredoc_body heredoc_end")
_SIMPLE = wordset(
    "command declaration_command unset_command test_command variable_assignment variable_assignments file_redirect "
    "herestring_redirect file_descriptor << <<-"
)
_KEYWORDS = wordset("if then elif else fi while until do done esac { } ( ) ;; ;& ;;&")
_TOKEN = re.compile(r";;&|;;|;&|&&|&>|\|\||\|&|\(\(|[;&|()]|[^ \t\n;&|()<>]+")
_FOR = re.compile(rf"for[ \t]+({NAME})(?:[ \t]+(in))?(?=[ \t\n;])")
_NO_BLANK = re.compile(r"[^ \t\n]")
_PATTERN_START = re.compile(r"\(")
_PATTERN_END = re.compile(r"[|)]")

_Queue = deque[tree_sitter.Node]


def parse(text: str, findings: Findings, *, posix: bool = False) -> Node:
    """Return a script's structure. With `posix`, syntax that only bash has is noted as unknown."""
    with findings.nested():
        return _Parser(text, findings, posix=posix).script()


class _Parser(SimpleReader):
    def __init__(self, text: str, findings: Findings, *, posix: bool) -> None:
        super().__init__(text, findings, posix=posix)
        self._root: tree_sitter.Node | None = None
        self._strays: list[Node] = []

    def script(self) -> Node:
        self._root = grammar.tree_of(self.text, self.findings)
        if self._root.has_error:
            self.doubt("syntax_error")
        body = self._body([self._root])
        self._reach(len(self.text))
        if self.awaited:
            self.doubt("syntax_error")
        return Sequence([body, *self._strays])

    def script_in(self, text: str) -> Node:
        return parse(text, self.findings, posix=self.posix)

    def reader_of(self, text: str) -> "_Parser":
        return _Parser(text, self.findings, posix=self.posix)

    def substitution(self) -> Node:
        if node := self._root and grammar.substitution_at(self._root, self.at):
            return self._substitution(node)
        # tree-sitter overlooks some, above all in here-documents.
        rest = self.reader_of(self.text[self.at :])
        rest._root = grammar.tree_of(rest.text, self.findings)
        if node := grammar.substitution_at(rest._root, 0):
            body = rest._substitution(node)
            self.at += rest.at
            return Sequence([body, *rest._strays])
        self.doubt("syntax_error")
        start = self.at = self.at + 1
        self.enclosed(RawWord(), "()", quoted=False)
        return self.script_in(self.text[start + 1 : self.at - 1])

    def _substitution(self, node: tree_sitter.Node) -> Node:
        if node.has_error:
            self.doubt("syntax_error")
        outer, start = (self.awaited, self.in_substitution), self.at
        self.awaited, self.in_substitution = [], True
        self.at += 2
        with self.findings.nested():
            body = self._body(node.children[1:-1])
        self._reach(node.end_byte - 1)
        if self.at != node.end_byte - 1 or not self.sees(")"):
            self.doubt("unsupported_syntax")
        self.at = max(self.at, node.end_byte)
        if self.awaited or (outer[0] and "\n" in self.text[start : self.at]):
            self.doubt("shell_dependent")
        self.awaited, self.in_substitution = outer
        return body

    def _reach(self, position: int) -> None:
        """Move to where tree-sitter has its next node. Commands in any text before that are still listed."""
        self.skip_lines()
        if self.at < position:
            self.doubt("unsupported_syntax")
            stray = self.text[self.at : position]
            self.at = position
            if len(stray) < len(self.text):
                self._strays.append(self.script_in(stray))

    def _next(self, queue: _Queue) -> str:
        """Return the type of the first node that has not been read as a part of something else."""
        self.skip_lines()
        while queue:
            node = queue[0]
            # A node may start with the blanks before it, and tree-sitter lets some commands run on into the next line.
            runs_on = node.type in _SIMPLE and not self.sees(*";&|()")
            if node.end_byte > self.at and (runs_on or not _NO_BLANK.search(self.text, node.start_byte, self.at)):
                self._reach(node.start_byte)
                return node.type
            queue.popleft()
        return ""

    def _token(self, queue: _Queue) -> str:
        node = queue.popleft()
        token = self.take(_TOKEN)
        if not token or token[0] != node.type:
            self.doubt("unsupported_syntax")
        if node.type in ("|&", ";&", ";;&"):
            self.bash_only()
        self.at = max(node.end_byte, token.start() if token else self.at)
        return node.type

    def _flattened(self, nodes: Iterable[tree_sitter.Node]) -> Iterator[tree_sitter.Node]:
        stack = [*nodes][::-1]
        while stack:
            node = stack.pop()
            self.findings.spend("steps")
            if node.type in _FLATTENED:
                stack += reversed(node.children)
            elif node.type not in _IGNORED and node.end_byte > node.start_byte:
                yield node

    def _sections(self, nodes: Iterable[tree_sitter.Node]) -> list[tuple[str, Sequence]]:
        """Return the statements before the first keyword, and those after each."""
        queue, sections = deque(self._flattened(nodes)), [("", Sequence([]))]
        while kind := self._next(queue):
            items = sections[-1][1].items
            if kind in _KEYWORDS:
                sections.append((self._token(queue), Sequence([])))
            elif kind in (";", "&"):
                if self._token(queue) == "&" and items:
                    items[-1] = Subshell(items[-1], background=True)
            else:
                items.append(self._chain(queue))
        return sections

    def _body(self, nodes: Iterable[tree_sitter.Node]) -> Node:
        return Sequence([item for _, section in self._sections(nodes) for item in section.items])

    def _chain(self, queue: _Queue) -> Node:
        before = self.joint_redirects
        links = [("", self._pipeline(queue))]
        while self._next(queue) in ("&&", "||"):
            links.append((self._token(queue), self._pipeline(queue)))
        return Chain(links, self.joint_redirects > before)

    def _pipeline(self, queue: _Queue) -> Node:
        negated = False
        while self._next(queue) == "!":
            self._token(queue)
            negated = not negated
        stages = [self._command(queue)]
        while self._next(queue) in ("|", "|&"):
            self._token(queue)
            stages.append(self._command(queue))
        return Pipeline(stages, negated) if negated or stages[1:] else stages[0]

    def _command(self, queue: _Queue) -> Node:
        if not self._next(queue):
            self.doubt("syntax_error")
            return Sequence([])
        node, start = queue.popleft(), self.at
        with self.findings.nested():
            block = self._block(node)
        if block is not None:
            redirects = self.redirects()
            return Redirected(block, redirects) if redirects else block
        command = self.simple()
        if node.type not in _SIMPLE or self.at == start or self.sees("("):
            self.doubt("unsupported_syntax")
        if start < self.at < node.end_byte:
            queue.appendleft(node)
        elif self.at == start and not node.is_named:
            self.at = node.end_byte
        return command

    def _block(self, node: tree_sitter.Node) -> Node | None:
        if self.sees("((") or node.type == "c_style_for_statement":
            self.doubt("evaluated_variable")
            self.at = max(self.at, self.text.find("((", self.at))
            self.enclosed(word := RawWord(), "()", quoted=True)
            return Repeated([self._body(node.children)], [word])
        match node.type:
            case "subshell":
                return Subshell(self._body(node.children))
            case "compound_statement":
                return self._body(node.children)
            case "if_statement":
                sections = self._sections(node.children)
                conditions = [body for keyword, body in sections if keyword in ("if", "elif")]
                branches = [body for keyword, body in sections if keyword == "then"]
                others: list[Node] = [body for keyword, body in sections if keyword not in ("if", "elif", "then")]
                branches += [Sequence([])] * len(conditions)
                return If([*zip(conditions, branches, strict=False)], Sequence(others))
            case "while_statement":
                return Repeated([body for _, body in self._sections(node.children)], [])
            case "for_statement":
                return self._for(node)
            case "case_statement":
                return self._case(node)
            case "function_definition":
                self.doubt("changes_shell")
                body = node.child_by_field_name("body") or node
                self.at = max(self.at, body.start_byte)
                return Repeated([self._body(node.children)], [])
        return None

    def _for(self, node: tree_sitter.Node) -> Node:
        head = self.take(_FOR)
        if not head:
            self.doubt("unsupported_syntax")
        words = [*iter(self.next_word, None)] if not head or head[2] else []
        return Repeated([self._body(node.children)], words, head[1] if head else None)

    def _case(self, node: tree_sitter.Node) -> Node:
        keyword, subject = self.next_word(), self.next_word()
        self.skip_lines()
        then = self.next_word()
        if not (keyword and then and (keyword.source, then.source) == ("case", "in")):
            self.doubt("unsupported_syntax")
        words, parts = [subject or RawWord()], []
        for item in node.children:
            if item.type == "case_item":
                self._reach(item.start_byte)
                words += self._patterns()
                parts.append(self._body(item.children))
        parts.append(self._body(node.children[-1:]))
        return Repeated([*parts, Simple()], words)

    def _patterns(self) -> Iterator[RawWord]:
        self.take(_PATTERN_START)
        while (word := self.next_word()) and word.source != "esac":
            yield word
            self.take(BLANKS)
            if not (end := self.take(_PATTERN_END)):
                break
            if end[0] == ")":
                return
        self.doubt("unsupported_syntax")
