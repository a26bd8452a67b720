"""Goes through a script's blocks, and works out the folders that each command may run in."""

import re
from abc import ABC, abstractmethod
from typing import NamedTuple

from regogate.tools.syntax.shell import directories, guesses, nodes, words
from regogate.tools.syntax.shell.directories import ANYWHERE, Directories
from regogate.tools.syntax.shell.findings import Findings
from regogate.tools.syntax.shell.words import HOME, Argument, Bindings
from regogate.tools.syntax.shell_types import Command, Redirection

_MAX_UNROLLED = 16
_ORDINARY_NAME = re.compile(r"[a-z][a-z0-9_]*|[A-Z]")


class Context(NamedTuple):
    """What a command gets from the blocks and wrappers around it."""

    bindings: Bindings = {"HOME": HOME}  # noqa: RUF012
    environment: Bindings = {}  # noqa: RUF012
    redirections: tuple[Redirection, ...] = ()
    wrappers: tuple[str, ...] = ()
    loops: tuple[str, ...] = ()
    """The variables of the `for` loops."""
    moves: int = 0
    """The count of `cd`s when they got their values."""
    piped: bool = False
    piped_text: str = ""
    """What the pipe seems to carry."""
    background: bool = False
    posix: bool = False


class Outcome(NamedTuple):
    """Where the shell may be after a command."""

    succeeded: Directories
    failed: Directories

    @property
    def either(self) -> Directories:
        """Whatever its status was."""
        return directories.bounded(self.succeeded | self.failed)


class Flow(ABC):
    """Visits every command, whether or not it would be reached."""

    def __init__(self, findings: Findings, *, unrolls: bool) -> None:
        self.findings = findings
        self.commands: list[Command] = []
        self.moves = 0
        """How often the current shell has changed its folder."""
        self.loop_variables: set[str] = set()
        self._unrolls = unrolls

    @abstractmethod
    def simple(self, node: nodes.Simple, context: Context, here: Directories) -> Outcome:
        """List a simple command."""

    @abstractmethod
    def redirected(self, node: nodes.Redirected, context: Context, here: Directories) -> Outcome:
        """List a block that has redirections."""

    def visit(self, node: nodes.Node, context: Context, here: Directories) -> Outcome:
        """List the commands of a node that starts in one of the folders `here`."""
        self.findings.spend("steps")
        here = directories.bounded(here)
        outcome = Outcome(here, here)
        if context.loops and context.moves != self.moves:  # A pattern stands for the files of another folder.
            context = context._replace(
                bindings={name: each for name, each in context.bindings.items() if not each.glob}
            )
        match node:
            case nodes.Simple():
                return self.simple(node, context, here)
            case nodes.Redirected():
                return self.redirected(node, context, here)
            case nodes.Sequence():
                for item in node.items:
                    outcome = self.visit(item, context, outcome.either)
            case nodes.Chain():
                return self._chain(node, context, here)
            case nodes.Pipeline():
                return self._pipeline(node, context, here)
            case nodes.Subshell(nodes.Chain([*earlier, (operator, last)]) as chain, background=True):
                # zsh runs all but the last link in the shell itself, and bash does not.
                chain = chain._replace(links=[*earlier, (operator, nodes.Subshell(last))])
                here |= self._chain(chain, context._replace(background=True), here).either
                return Outcome(here, here)
            case nodes.Subshell():
                inner = context._replace(
                    background=context.background or node.background, piped=context.piped or node.piped
                )
                self.apart(node.body, inner, here)
            case nodes.If():
                ends: Directories = frozenset()
                for condition, branch in node.branches:
                    succeeded, here = self.visit(condition, context, here)
                    ends |= self.visit(branch, context, succeeded).either
                ends |= self.visit(node.otherwise, context, here).either
                return Outcome(ends, ends)
            case nodes.Repeated():
                return self._repeated(node, context, here)
        return outcome

    def apart(self, node: nodes.Node, context: Context, here: Directories) -> None:
        """List commands that run in another process, whose `cd` does not last."""
        moves = self.moves
        self.visit(node, context, here)
        self.moves = moves

    def substitute(self, raw: list[nodes.RawWord], context: Context, here: Directories) -> None:
        """List the commands that expanding some words runs."""
        for word in raw:
            for script in word.scripts:
                self.visit(script, context, here)

    def expand(self, raw: list[nodes.RawWord], context: Context) -> list[Argument]:
        """Return the arguments that some words become."""
        return [
            each for word in raw for each in words.expanded(word, context.bindings, self.findings, posix=context.posix)
        ]

    def _chain(self, node: nodes.Chain, context: Context, here: Directories) -> Outcome:
        outcome = Outcome(here, frozenset())
        for operator, link in node.links:
            if node.may_split:
                either = here | self.visit(link, context, outcome.either).either
                outcome = Outcome(either, either)
            elif operator == "||":
                then = self.visit(link, context, outcome.failed)
                outcome = Outcome(outcome.succeeded | then.succeeded, then.failed)
            else:
                then = self.visit(link, context, outcome.succeeded)
                outcome = Outcome(then.succeeded, outcome.failed | then.failed)
        return outcome

    def _pipeline(self, node: nodes.Pipeline, context: Context, here: Directories) -> Outcome:
        *earlier, last = node.stages
        for stage in earlier:
            self.apart(stage, context, here)
            is_listed = isinstance(stage, nodes.Simple) and stage.words and self.commands
            context = context._replace(piped=True, piped_text=guesses.output_of(self.commands[-1]) if is_listed else "")
        outcome = self.visit(last, context, here)
        if earlier:  # zsh runs the last stage in the shell itself, and bash does not.
            return Outcome(here | outcome.either, here | outcome.either)
        return Outcome(outcome.failed, outcome.succeeded)

    def _repeated(self, node: nodes.Repeated, context: Context, here: Directories) -> Outcome:
        self.substitute(node.words, context, here)
        moves, first = self.moves, len(self.commands)
        for turn in self._turns(node, context):
            reached = here
            for part in node.parts:
                reached |= self.visit(part, turn, reached).either
        if self.moves == moves:
            return Outcome(here, here)
        # The next turn starts wherever this one was left.
        (anywhere,) = (each.as_word() for each in ANYWHERE)
        for command in self.commands[first:]:
            if anywhere not in command["directories"]:
                command["directories"].append(anywhere)
        return Outcome(reached | ANYWHERE, reached | ANYWHERE)

    def _turns(self, node: nodes.Repeated, context: Context) -> list[Context]:
        """Return a context for each value of a `for` loop's variable, or one in which it has no value."""
        if not (name := node.variable):
            return [context]
        values = self.expand(node.words, context)
        if name in context.loops or not (self._unrolls and _ORDINARY_NAME.fullmatch(name)):
            self.findings.sets(name)
            return [context]
        self.findings.sets(name, lasting=False)
        self.loop_variables.add(name)
        context = context._replace(loops=(*context.loops, name), moves=self.moves)
        if not 0 < len(values) <= _MAX_UNROLLED:
            return [context]
        return [context._replace(bindings={**context.bindings, name: value}) for value in values]
