"""Where a secret ends when no quotes say so."""

import re

from regogate.privacy.detection.named.assignment import Assignment
from regogate.privacy.detection.page import Page
from regogate.privacy.detection.words import PROSE

_WORD = r"[^\s\"'<>`\0\u2e80-\uffef"
_SECRET = re.compile(
    rf"(?:[\"'](?![)\]}},;+]))?((?:{_WORD}&;,]|&(?![\w.-]{{0,40}}[=&\s]|\Z))"
    rf"(?:{_WORD}&;,]++|[&;,](?![\w.-]{{1,40}}=)|[\"'<>](?=\w))*+)"
)
_CLOSERS = {")": "(", "]": "[", "}": "{"}
_RUN = re.compile(r"[^\s\0\u3000-\u303f\uff00-\uffef]{1,128}+(?![^\s\0])")
# What may follow a value without a space: the next field, a tag, or the end of whatever holds it.
_NO_PART_OF_IT = re.compile(
    r"[.,;:)\]}\"'`>]*+(?:<?\Z|/>|</|<[A-Za-z][A-Za-z_-]*+[1-6]?(?:/?>|\Z))|[&;,]++(?:\Z|(?:amp;)?[A-Za-z_][\w.-]*+=)"
)
_MEMBER = re.compile(r"[\w.+-]++(?=[\]}]*+,[\"'{])")
_ENCLOSING = re.compile(r"[\"'`<\0]")
_MORE_WORDS = re.compile(r"(?: [^\W\d_]{1,20}+){1,11}+[0-9]{0,4}+!?(?=[ \t]{0,80}+(?:\r?\n|\Z))")


def of_secret(page: Page, assignment: Assignment) -> tuple[int, int]:
    """Return the span of an assigned secret, which may hold any symbol unless a string or a tag is around it."""
    text, is_a_line = page.text, assignment.starts_its_line()
    start, end = word(page, assignment.start)
    if assignment.has_quoted_key() and (member := _MEMBER.match(text, start, end)):
        return member.span()
    run = _RUN.match(text, assignment.start)
    if not run or run[0][0] in "\"'`" or assignment.has_quoted_key():
        return start, end
    # A label is followed by a sentence's punctuation, and in some scripts by its words.
    is_configured = is_a_line and assignment.name.isascii() and not assignment.name.istitle()
    if rest := text[end : run.end()]:
        if is_configured and not rest.strip(".:") and assignment.ends_its_line(run.end()):
            return start, run.end()
        is_joined = not rest[0].isalpha() or is_configured or (start == end and assignment.name.isascii())
        if is_joined and not _NO_PART_OF_IT.match(rest) and not _ENCLOSING.search(assignment.lead):
            return start, run.end() if is_configured else start + len(without_punctuation(text[start : run.end()]))
    elif is_a_line and run[0].isalpha() and (more := _MORE_WORDS.match(text, end)):
        # In a shell, a command follows the space.
        is_a_command = assignment.separator == "=" and assignment.name.isupper()
        is_a_remark = ":" in assignment.separator and more[0].split()[0].lower() in PROSE
        return start, end if is_a_command or is_a_remark else more.end()
    return start, end


def word(page: Page, start: int) -> tuple[int, int]:
    """Return the span of the word at `start`, up to anything that could close it."""
    match = _SECRET.match(page.lower, start)
    return (match.start(1), match.start(1) + len(without_punctuation(match[1]))) if match else (start, start)


def without_punctuation(word: str, marks: str = ".,;:") -> str:
    """Drop from the end of a word what belongs to the sentence around it."""
    for _ in range(8):
        word = word.rstrip(marks)
        opener = _CLOSERS.get(word[-1:])
        if not opener or word.count(opener) >= word.count(word[-1]):
            break
        word = word[:-1]
    return word
