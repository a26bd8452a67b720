"""Bounds on the work of reading SQL."""

from dataclasses import dataclass

from regogate.tools.syntax.sql.lexer import MOST_TOKENS

LONGEST = 50_000
MOST_STATEMENTS = 50


@dataclass
class Budget:
    """What is left to read. The texts of one call share it."""

    characters: int = LONGEST
    tokens: int = MOST_TOKENS
    statements: int = MOST_STATEMENTS

    @property
    def is_overdrawn(self) -> bool:
        """Whether the texts so far were too much."""
        return min(self.characters, self.tokens, self.statements) < 0


@dataclass
class Steps:
    """The moves that sqlglot may still make in one text, whatever grammars are tried.

    It backtracks, and would take exponential time for a row of joins or for nested types.
    """

    left: int

    @classmethod
    def for_text(cls, text: str) -> "Steps":
        """Return several times what an ordinary text of this length needs."""
        return cls(200 + 3 * min(len(text), 4 * MOST_TOKENS))
