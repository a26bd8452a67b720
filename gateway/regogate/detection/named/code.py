"""Tells an expression or a type in source code from a value that is written without quotes.

A config file or a log has such values and a program does not. Code often comes in fragments, so the nearest evidence
decides: the word itself, then its line, then the lines before it. In doubt it is a value.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

from regogate.detection.named.keys import Key, kind_of_key, read_key, words_of
from regogate.detection.named.labels import Translations
from regogate.detection.named.values import TYPES, is_random
from regogate.detection.words import wordset

_NEARBY = 1000
_LONGEST_LEAD = 200

# What `grep -n`, `cat -n`, a diff, a debugger or a prompt puts before a line.
_GUTTER = (
    r"(?:[\w./@-]{1,160}?[:-][0-9]{1,6}[:-](?![0-9])|[\w/@.-]{1,160}\.[a-z]{1,5}:|[0-9]{1,6}[:-](?![0-9])"
    r"|[ >]{0,8}+[0-9]{1,6}(?:\t|\u2192| ?\| ?|  )|>>> |\.\.\. |[+>]|-(?! [\w\"']))?"
)
_MARGIN = re.compile(_GUTTER)
_DECLARES = (
    r"(?:const|let|var|val|final|static|public|private|protected|internal|readonly|def|function|func|fn|fun|pub|local"
    r"|my|auto|override|declare|lateinit|async|await|return|yield|throw|raise|assert|lambda|if|elif|while|for|with"
    r"|export(?=\ [a-z]+\ ))"
)
_STATEMENT = re.compile(
    rf"^{_GUTTER}[ \t]{{0,64}}+(?:(?:async )?(?:def|function|func|fn) [\w(]|import [\w{{*(\"]|from [\w.]++ import "
    r"|return\b|(?:export )?(?:const|let|var|class|interface|type|struct) \w++(?: ?[=:({<]| struct| extends)"
    r"|(?:self|this)\.\w"
    r"|(?:if|elif|for|with) [^\n]{1,120}[:{]$|[\w.]++ :?= [\w.]++\(|end$|\}\)?;$|(?:resource|module) \")",
    re.MULTILINE,
)
_BREAK = re.compile(r"^\[[\w .\"-]{1,60}\]\r?$|^---|```|~~~|<<[-~]?['\"]?[A-Z]", re.MULTILINE)

_UNBROKEN = re.compile(r"[^\s\"'`]{12,48}+(?![\"'`]\S)")
_SOUND_START = re.compile(
    r"[\[{($&!]*+(?:[a-z0-9]{2,}+\.|[A-Z]?[a-z]{2,}+[A-Z_][a-z]{2}|[A-Z]?[a-z]{3,}+[.(\[:])|[\[{]++\w+:"
)
_PART = r"[A-Za-z_$][\w$]{0,79}+"
_NAME = re.compile(
    rf"(?P<sigil>[&*!@:$\\]{{0,2}}+)(?P<path>{_PART}(?:(?:[?!&]?\.#?|::|->|\\){_PART}){{0,12}}+)", re.ASCII
)
_ENDS = re.compile(r"[!?]?(?:\s|\Z|[,;)\]}\"'`>]++(?!\w)|[,;](?=[\w.$]{1,40}+[=:,)(])|\.\s|:\s)")
_KEYWORD = re.compile(
    r"(?:await|new|yield|lambda|typeof|keyof|void|async|function|func|fn|not|if|match|case|try|require|mut|impl|dyn"
    r"|readonly|ConvertTo-SecureString|Read-Host|Get-\w+)(?: (?!\w+=)[\w($!&{\[\"'-]|[(:])"
    r"|!(?:Ref|Sub|GetAtt|vault|secret) "
)
_BRACKETS = re.compile(
    r"""[!&*]?[\[{(]++(?:                                           # A list, an object or a group, which
        [\s"'`\])}$] | \Z | \.\.\. | 0,\s                           # opens as no password does,
        | [\\:]?[A-Za-z_][\w.?$\\]{0,80}+(?:[\s,:(\[]|[)\]}]++(?!\w))  # or starts with a name
    )
    | /[\^\[(\\]                                                    # A regular expression
    | ->\ ?[({] | \|\w*\|                                           # A closure
    | <[A-Z]\w*+(?:\ |/>)                                           # JSX
    | <<[-~<]?['"]?[A-Z]{3}                                         # A here-document
    | [%$@]?\w?[\[{(]\s                                             # `%w( …`, `@{ …`
    | &'\w+\s                                                       # A lifetime
    | \([A-Z][\w.]*+\)[a-z]\w*+[.;(] | \([A-Z]\w*+\.[\w.]++\)       # A cast
    """,
    re.VERBOSE,
)
_APPLIED = re.compile(r"[!?]?(?:\?\.)?[(\[]|<[\w\[(&']|\{(?!\w*+\}\w)|::<|\.\(")
_SURELY_APPLIED = re.compile(
    r"[!?]?[(\[](?:[\"'`$\r\n]|:\w+\]|[)\]](?!\w)|\Z|[{\[]\s|[\w.]++(?:, |=[\"']|\((?:\)|\w++[),]))|[bfr][\"'])"
    r"|<[\w.\[\]]++(?:>+(?!\w)|, |<| \|)|\{\}|::<"
)
_OPERATOR = re.compile(r" (?:\|\||\?\?|&&|\?|\+|%|===?|!==?|=>|as|or|if) \S| \| (?:None|null|undefined|[A-Z]\w+[;,) ])")
_COMPOUND = re.compile(r"[._:>]|[a-z][A-Z]")
_RECEIVERS = wordset("""
    self this cls os process req request res response config conf cfg settings options opts params args kwargs props
    state ctx context env environ var local module data each values secrets inputs github form body payload session
    credentials creds user account result input models forms fields serializers db sa z yup joi types schema
""")

_TYPE_ENDINGS = wordset("""
    type types data option options form config info model schema mixin input dto entity response request params props
    provider manager service store context interface payload result array buffer string str credentials callback
""")

_QUOTATION = re.compile(r"\"[^\"]*+\"|'[^']*+'|`[^`]*+`")
_COMMENT = re.compile(r"^([ \t]*+)(?://+|#+|\*) ?")
_PROGRAM_LEAD = re.compile(
    rf"""[ \t]*+(?:
        {_DECLARES}(?:\ \(?|\ [^ ]++\ ?|\b.*[(=,{{|]\ ?|\ [\w<>\[\]?*&. ]{{1,60}})  # A declaration or a statement
        | [$@] | .*(?:\$\w++->|\bthis\.)[\w>-]*+                                    # A variable's sigil or owner
        | [\w.$@<>\[\], ]{{1,80}}?\ (?::?=|=>)\ .*+                                 # An assignment
        | (?:\.?[a-z_$][\w.$:>-]*+|[A-Z]\w*+(?:\.|::)[\w.]++)\(.*+                  # A call
        | [}})\]]++[., ].*+                                                         # The rest of one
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
_SETTING_LEAD = re.compile(r"(?:[ \t]*+(?:export|set|env|ENV|ARG|-e|-) )?")
_LINE_END = re.compile(r"[^\n]{0,200}?([,;{(]|\)|)[ \t]*+(?:(?://|#) [^\n]{0,200}+)?\r?(?:\n|\Z)")
_IN_A_TEMPLATE = re.compile(r"(?:\{\{|\{%|<%|<\?php)[^}>]*+\Z")
_IN_BRACKETS = re.compile(r"\([^)]*+\Z|^[ \t].*, \Z")
_NEXT_FIELD = re.compile(r"[ \t]|\r?\n|\\|\Z")
_CLOSES = re.compile(rf"[ \t]*+\r?\n{_GUTTER}[ \t]*+(?:[)}}]|\.[a-z]\w*+\()")


class Source:
    """A text that may hold a program. Its statements are looked for once, and only if a value is in doubt."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.translations = Translations(text)

    def follows_a_statement(self, place: int, *, in_braces: bool = False) -> bool:
        """Whether a statement comes shortly before, with no code fence, section heading or open string since."""
        start = _last_before(self._statements, place)
        if start is None or (_last_before(self._breaks, place) or 0) > start:
            return False
        since = self.text[start:place]
        return not (
            (in_braces and since.count("{") <= since.count("}"))
            or any(since.count(quote) % 2 for quote in ('"' * 3, "'" * 3, "`"))
            or since.rfind("/*") > since.rfind("*/")
        )

    def follows_a_heading(self, place: int) -> bool:
        """Whether an INI file's `[section]` comes shortly before."""
        start = _last_before(self._breaks, place)
        return start is not None and self.text[start] == "["

    @cached_property
    def _statements(self) -> list[int]:
        return [match.start() for match in _STATEMENT.finditer(self.text)]

    @cached_property
    def _breaks(self) -> list[int]:
        return [match.start() for match in _BREAK.finditer(self.text)]


def _last_before(places: list[int], place: int) -> int | None:
    index = bisect_left(places, place)
    return places[index - 1] if index and places[index - 1] >= place - _NEARBY else None


@dataclass
class Assignment:
    """`source.text[key_start:key_end]` is a name, and `separator` ties it to whatever stands at `start`."""

    source: Source
    key: Key
    key_start: int
    key_end: int
    separator: str
    start: int

    @property
    def name(self) -> str:
        """Return the key as it is written."""
        return self.source.text[self.key_start : self.key_end]

    @cached_property
    def lead(self) -> str:
        """Return what stands before the key on its line, less any line number or mark of a diff."""
        line = self.source.text[max(self.key_start - _LONGEST_LEAD, 0) : self.key_start].rpartition("\n")[2]
        if len(line) == _LONGEST_LEAD:
            return "\0"
        if self.has_quoted_key():
            line = line[:-1]
        margin = _MARGIN.match(line)
        return line[margin.end() :] if margin else line

    def has_quoted_key(self) -> bool:
        """Whether the key is a string of its own."""
        quote = self.source.text[self.key_end : self.key_end + 1]
        return quote in ("'", '"') and self.source.text[self.key_start - 1 : self.key_start] == quote

    def is_setting(self) -> bool:
        """Whether this is written as an environment file or a command has it, where a value can hold anything."""
        return self.separator == "=" and (self.name[0] == "-" or bool(_SETTING_LEAD.fullmatch(self.lead)))


def is_expression(assignment: Assignment) -> bool:
    """Whether what is assigned, without quotes, is a program's own word."""
    text, start = assignment.source.text, assignment.start
    # A generated password can start as a call does, but soon stops making sense.
    word = _UNBROKEN.match(text, start) if assignment.key.kind == "secret" else None
    if word and not _SOUND_START.match(word[0]) and is_random(word[0]):
        return False
    if _KEYWORD.match(text, start) or _BRACKETS.match(text, start):
        return True
    if not (name := _NAME.match(text, start)):
        return False
    is_applied = _APPLIED.match(text, name.end())
    if not (is_applied or _ENDS.match(text, name.end())) or is_random(name["path"]):
        return False
    if name["path"].lower() in TYPES:
        return True
    return _is_a_call(assignment, name) if is_applied else _is_a_variable(assignment, name)


def _names_a_key(path: str) -> bool:
    """Whether a variable is called after what it holds, as `db_password` and `form.password.data` are."""
    parts = re.split(r"\W+", path)
    return any(map(read_key, parts[-2:] if parts[0].lower() in _RECEIVERS else parts[-1:]))


def _is_a_call(assignment: Assignment, name: re.Match[str]) -> bool:
    path, end, separator = name["path"], name.end(), assignment.separator
    is_compound = bool(_COMPOUND.search(path))
    if _SURELY_APPLIED.match(assignment.source.text, end):
        return True
    if assignment.is_setting():
        return is_compound and not path[-1].isdigit() and _in_a_program(assignment, end)
    # `Blue[Sky]` could be a password anywhere, `blue[sky]` could be one in YAML, and a log has `user=ann(uid=0)`.
    could_be_logged = assignment.key.kind != "secret" and separator == "="
    is_a_function = is_compound or _names_a_key(path) or (path.islower() and "=" in separator)
    return (is_a_function and not could_be_logged) or _in_a_program(assignment, end)


def _is_a_variable(assignment: Assignment, name: re.Match[str]) -> bool:
    text, path, end, separator = assignment.source.text, name["path"], name.end(), assignment.separator
    is_secret, is_tight = assignment.key.kind == "secret", separator == "="
    is_compound, names_a_key = bool(_COMPOUND.search(path)), _names_a_key(path)
    if (owner := re.split(r"[.:?!&-]", path)[0]) != path:
        if "->" in path or owner in ("self", "this", "process", "os", "var"):
            return True
        # `jane.doe` and `db.prod` are dotted too. In a log or an environment file, one sign is too little.
        signs = (owner.lower() in _RECEIVERS) + (names_a_key and (is_secret or not path.islower() or "_" in path))
        if signs > is_tight or (owner.lower() in _RECEIVERS and names_a_key):
            return True
    elif is_secret and re.search("[0-9]", path):
        # `password2` is a form's second field, and `password123` is nobody's variable.
        is_numbered = names_a_key and re.fullmatch(r"\D++(?:64|[0-9])\D*+", path)
        return bool(is_numbered) and (bool(name["sigil"]) or _in_a_program(assignment, end))
    if name["sigil"] and (names_a_key or is_compound or (name["sigil"] == "$" and len(path) < 3)):
        return True
    if words_of(path) == assignment.key.words:
        is_listed = text.startswith((",", ")", " }"), end) or text.endswith((", ", "("), 0, assignment.key_start)
        if is_listed or separator == " = " or not (is_tight or is_compound):
            return True
    if not is_tight and (is_compound or names_a_key or separator == " = ") and _OPERATOR.match(text, end):
        return True
    return _is_spelt_as_code(assignment, path) or _in_a_program(assignment, end)


def _is_spelt_as_code(assignment: Assignment, path: str) -> bool:
    """Whether a name is one that a programmer would choose, on an indented line that could be a program's."""
    lead, words = assignment.lead, words_of(path)
    if not lead[:1].isspace() or not words or re.search("[\"'#]", lead):
        return False
    mentions_a_key = any(map(kind_of_key, words))
    if assignment.separator == ": ":
        is_type = path[0].isupper() and len(words) > 1 and words[-1] in _TYPE_ENDINGS
        is_camel_case = bool(re.search("[a-z][A-Z]", path)) and mentions_a_key and assignment.key.kind == "user"
        return is_type or is_camel_case or (words == assignment.key.words and not assignment.name.isupper())
    if not assignment.separator.endswith(" = "):
        return False
    # Some INI files are indented too.
    if assignment.source.follows_a_heading(assignment.key_start):
        return False
    is_attribute = "." in assignment.name or ("_" in path and path.count(".") > 1)
    return is_attribute or len(path) < 2 or (mentions_a_key and not path[0].isupper())


def _in_a_program(assignment: Assignment, end: int) -> bool:
    """Whether the line, or else what comes before it, shows the word that ends at `end` to be part of a program."""
    text, separator, name = assignment.source.text, assignment.separator, assignment.name
    if name[0] == "-" or (separator == "=" and name.isupper() and text[end : end + 1] != ","):
        return False  # An option or an environment variable.
    if text.startswith("?:", assignment.key_end) or _IN_A_TEMPLATE.search(assignment.lead):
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
    if is_indented and lead.endswith(", ") and _COMPOUND.search(lead) and not re.match(r"\s*+[0-9-]", lead):
        return last in (",", ")") or None  # One of several arguments.
    if not (_POSSIBLE_LEAD.fullmatch(lead) or _INDENTED_LEAD.fullmatch(lead)):
        return False
    if last in (";", "{", "(") and separator != "=" and (is_indented or mark != ":" or not lead):
        return True
    is_an_item = not lead and text[end : end + 2].rstrip() == "," and _COMPOUND.search(text, assignment.start, end)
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
