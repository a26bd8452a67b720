"""Runs tree-sitter."""

import re
import time

import tree_sitter
import tree_sitter_bash

from regogate.tools.syntax.shell.findings import Findings, TooLarge

_BASH = tree_sitter.Language(tree_sitter_bash.language())
# tree-sitter takes some of these for blanks, the start of `{a,b}` for a block, and `===` for an operator.
_PLAIN_TO_BASH = re.compile(r"[^\t\n -~]|(?<!\$)\{(?=[^\s(<>])|=(?===)|(?<==)=(?==)|(?<===)=")
_CHUNK = 64
_MAX_CPU_SECONDS = 0.25
# The grammar keeps the delimiters of open here-documents in a buffer of 1 KB.
_DELIMITER = re.compile(r"""(?<!<)<<(?!<)-?\s*+((?:'(?:\\.|[^'\n])*+|"(?:\\.|[^"\n])*+)?(?:\\.|\S)*+)""", re.DOTALL)
_ROOM_FOR_DELIMITERS = 1000


def tree_of(text: str, findings: Findings) -> tree_sitter.Node:
    """Return the tree of a script, in which an offset counts characters."""
    findings.spend("parsed", len(text) // 4 + 500)
    # An error after a pipeline costs time and memory by the square of its length.
    findings.spend("steps", text.count("|") ** 2 // 100)
    if sum(len(each) + 8 for each in _DELIMITER.findall(text)) > _ROOM_FOR_DELIMITERS:
        raise TooLarge
    source = _PLAIN_TO_BASH.sub("x", text).encode()
    deadline = time.thread_time() + _MAX_CPU_SECONDS

    def chunk(offset: int, _: tree_sitter.Point) -> bytes:
        # Some errors make it read the rest again at every character. Then the text ends early.
        findings.left["parsed"] = findings.left["parsed"] - _CHUNK if time.thread_time() < deadline else -1
        return source[offset : offset + _CHUNK] if findings.left["parsed"] >= 0 else b""

    tree = tree_sitter.Parser(_BASH).parse(chunk)  # A parser can't be shared between threads.
    findings.spend("parsed", 0)
    return tree.root_node


def substitution_at(root: tree_sitter.Node, offset: int) -> tree_sitter.Node | None:
    """Return the command or process substitution that starts at `offset`."""
    opening = root.descendant_for_byte_range(offset, offset + 2)
    if not opening or opening.type not in ("$(", "<(", ">(") or opening.end_byte != offset + 2:
        return None
    node = opening.parent
    return node if node and node.type in ("command_substitution", "process_substitution") else None
