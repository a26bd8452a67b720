"""Tells a program's line from a config file's or a log's, by how it starts and ends and by the lines before it."""

import re

from regogate.privacy.detection.named.assignment import GUTTER, Assignment

COMPOUND = re.compile(r"[._:>]|[a-z][A-Z]")
_DECLARES = (
    r"(?:const|let|var|val|final|static|public|private|protected|internal|readonly|def|function|func|fn|fun|pub|local"
    r"|my|auto|override|declare|lateinit|async|await|return|yield|throw|raise|assert|lambda|if|elif|while|for|with"
    r"|export(?=\ [a-z]+\ ))"
)
_QUOTATION = re.compile(r"\"[^\"]*+\"|'[^']*+'|`[^`]*+`")
_COMMENT = re.compile(r"^([ \t]*+)(?://+|#+|\*) ?")
_PROGRAM_LEAD = re.compile(
    rf"""[ \t]*+(?:
        {_DECLARES}(?:\ \(?|\ [^ ]++\ ?|\b.*[(=,{{|]\ ?|\ [\w<>\[\]?*&. ]{{1,60}})  # A declaration or a statement
        | [$@] | .*(?:\$\w++->|\bthis\.)[\w>-]*+                                    # A variable's sigil or owner
        | [\w.$@<>\[\], ]{{1,80}}?\ (?::?=|=>)\ .*+                                 # An assignment
        | (?:\.?[a-z_$][\w.$:>-]*+|[A-Z]\w*+(?:\.|::)[\w.]++)\(.*+                  # A call
        | [}})\]]++[., ].*+                                                         # The rest of one
        | \.\.\.\(?[\w.]++\ (?:\?|&&)\ \{{\ .*+                                      # Members that are spread in
        | [\w.]++\[:? | <[A-Z].*+ | (?:self|cls),\ .*+                              # An index, JSX, parameters
        | (?:SELECT|UPDATE|WHERE|AND|JOIN|ON)\ (?=.*\w\.|.*JOIN).*+                 # SQL
    )""",
    re.VERBOSE,
)
_SENTENCE_LEAD = re.compile(r"[ \t]*+(?:my|for|with|if|local|private|public|internal|final|while) [a-zA-Z ,]*+")
# A line that a program could hold, and a log line or a command would not.
_POSSIBLE_LEAD = re.compile(
    r"[ \t]*+(?:[\w.]++[({].*+|[{(\[].*+|(?:[\w.*]++(?:=|: (?=[a-z]))?[^\s,]*+, )++|[\w.]++ :?)?"
)
_INDENTED_LEAD = re.compile(r"[ \t]++(?:[\w.<>\[\]*&?!]++ |\w++: [{\[(].*+|[a-z_.]++ :?\w++[,:].*+)?")
_LINE_END = re.compile(r"[^\n]{0,200}?([,;{(]|\)|)[ \t]*+(?:(?://|#) [^\n]{0,200}+)?\r?(?:\n|\Z)")
_IN_BRACKETS = re.compile(r"\([^)]*+\Z|^[ \t].*, \Z")
_NEXT_FIELD = re.compile(r"[ \t]|\r?\n|\\|\Z")
_CLOSES = re.compile(rf"[ \t]*+\r?\n{GUTTER}[ \t]*+(?:[)}}]|\.[a-z]\w*+\()")


def in_a_program(assignment: Assignment, end: int) -> bool:
    """Whether the line, or else what comes before it, shows the word that ends at `end` to be part of a program."""
    text, separator, name = assignment.source.text, assignment.separator, assignment.name
    if name[0] == "-" or (separator == "=" and name.isupper() and text[end : end + 1] != ","):
        return False  # An option or an environment variable.
    if text.startswith("?:", assignment.key_end):
        return True
    lead, comments = _COMMENT.subn(r"\1", _QUOTATION.sub("0", assignment.lead))
    if re.search("[\"'`\0]", lead):
        return False  # Inside a string.
    verdict = _by_the_line(assignment, lead, end)
    if verdict is not None:
        return verdict
    return not comments and _by_the_lines_around(assignment, lead, end)


def _by_the_line(assignment: Assignment, lead: str, end: int) -> bool | None:
    """Judge by how the line starts and ends. Return None if a program and a config file could both have it."""
    text, separator, name = assignment.source.text, assignment.separator, assignment.name
    mark, is_indented = separator.strip(), lead[:1].isspace()
    last = line_end[1] if (line_end := _LINE_END.match(text, end)) else ""
    if name.startswith(("self.", "this.")) or (mark == ":=" and not name.isupper()) or assignment.has_quoted_key():
        return True
    if is_indented and lead.isspace() and (_CLOSES.match(text, end) or text.startswith(")", end)):
        # The last argument or member, unless a shell's function ends here.
        return separator != "=" or not text[end : end + 80].lstrip().startswith("}")
    if separator == "=" and not _IN_BRACKETS.search(lead) and _NEXT_FIELD.match(text, end):
        return False  # A log's field or a shell's variable.
    if _PROGRAM_LEAD.fullmatch(lead) and not (_SENTENCE_LEAD.fullmatch(lead) and last != ";" and mark != "="):
        return True
    if is_indented and lead.endswith(", ") and COMPOUND.search(lead) and not re.match(r"\s*+[0-9-]", lead):
        return last in (",", ")") or None  # One of several arguments.
    if not (_POSSIBLE_LEAD.fullmatch(lead) or _INDENTED_LEAD.fullmatch(lead)):
        return False
    if last in (";", "{", "(") and separator != "=" and (is_indented or mark != ":" or not lead):
        return True
    is_an_item = not lead and text[end : end + 2].rstrip() == "," and COMPOUND.search(text, assignment.start, end)
    return True if last == "," and (is_indented or is_an_item) else None


def _by_the_lines_around(assignment: Assignment, lead: str, end: int) -> bool:
    source, word = assignment.source, assignment.source.text[assignment.start : end]
    if assignment.separator.strip() == ":" and not lead.strip():
        # YAML looks the same, and is often written out beside a program.
        is_a_type = word[0].isupper() and len(lead.expandtabs(4)) >= 4
        in_braces = not is_a_type and not source.text.startswith(",", end)
        return source.text.startswith(" = ", end) or source.follows_a_statement(
            assignment.key_start, in_braces=in_braces
        )
    # At the margin, as in an INI file, only a path or a call may be code.
    is_plain = word.istitle() or not re.search(r"[.\[(]", source.text[assignment.start : end + 1])
    if not lead and (assignment.separator == "=" or is_plain):
        return False
    return source.follows_a_statement(assignment.key_start)
