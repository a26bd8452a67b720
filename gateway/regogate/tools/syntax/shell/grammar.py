"""Runs tree-sitter."""

import re

import tree_sitter
import tree_sitter_bash

from regogate.tools.syntax.shell.findings import Findings

_BASH = tree_sitter.Language(tree_sitter_bash.language())
_PLAIN_TO_BASH = re.compile(r"[^\t\n -~]")


def tree_of(text: str, findings: Findings) -> tree_sitter.Node:
    """Return the tree of a script, in which an offset counts characters."""
    findings.spend("parsed", len(text) + 1000)
    source = _PLAIN_TO_BASH.sub("x", text).encode()
    # A parser can't be shared between threads.
    return tree_sitter.Parser(_BASH).parse(source).root_node


def substitution_at(root: tree_sitter.Node, offset: int) -> tree_sitter.Node | None:
    """Return the command or process substitution that starts at `offset`."""
    opening = root.descendant_for_byte_range(offset, offset + 2)
    if not opening or opening.type not in ("$(", "<(", ">(") or opening.end_byte != offset + 2:
        return None
    node = opening.parent
    return node if node and node.type in ("command_substitution", "process_substitution") else None
