"""Reads words by bash's rules for quotes and expansions."""

import re
from abc import ABC, abstractmethod

from regogate.tools.syntax.shell.findings import Findings, Reason
from regogate.tools.syntax.shell.nodes import Node, Part, RawWord, Subshell

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_BARE = re.compile(r"""[^ \t\n;&|()<>'"\\$`]+""")
_ODD_SPACE = re.compile(r"[^\S \t\n]")
_QUOTED = re.compile(r'[^"\\$`]+')
_INNER = re.compile(r"""[^'"\\$`(){}\[\]]+""")
_SINGLE = re.compile(r"'([^']*)'")
_ANSI = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_VARIABLE = re.compile(rf"\$({NAME})|\$\{{({NAME})\}}")
_PARAMETER = re.compile(r"\$[0-9@*#?$!-]")
# zsh evaluates a subscript, and the count of the modifier `:F`. `$#x` is a length there.
_ZSH_SUFFIX = re.compile(r"[0-9]*+(?:\[|\\\n|[^\W\x00-\x7f]|(?::[A-Za-z&][a-z0-9]*+)*?:[fgw]*+(?:F|[sW]\W))")
_ZSH_LENGTH = re.compile(r"[\w\[@*#?$!-]|:\w|\\\n")
_ZSH_MODIFIER = re.compile(r":[A-Za-z&]")
# The forms of `${…}` that evaluate nothing, up to their operand.
_PLAIN_EXPANSION = re.compile(
    rf"#?(?P<name>{NAME}|[0-9]+|[@*#?])(?:\[(?:[@*]|[0-9]+)\])?"
    r"(?:(?::[ 0-9-]+){0,2}(?=\})|(?P<assigns>:?=)|:?[-+?]|[#%/^,])"
)
_CONSTANT = re.compile(r"\(\([0-9 \t+*/%()<>=!&|^~?:-]*\)\)")
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]{1,2})|u([0-9A-Fa-f]{1,4})|U([0-9A-Fa-f]{1,8})|(.))", re.DOTALL)
_ESCAPES = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class Scanner(ABC):
    """A position in a script. It only moves forward, so that every character is read once."""

    def __init__(self, text: str, findings: Findings, *, posix: bool) -> None:
        self.text = text
        self.at = 0
        self.findings = findings
        self.posix = posix

    @abstractmethod
    def substitution(self, *, quoted: bool) -> Node:
        """Read the `$(…)`, `<(…)` or `>(…)` that starts here."""

    @abstractmethod
    def script_in(self, text: str) -> Node:
        """Read another text as a script."""

    def doubt(self, reason: Reason) -> None:
        """Note why the result may be wrong."""
        self.findings.unknown.add(reason)

    def bash_only(self) -> None:
        """Note syntax that `sh` may read otherwise."""
        if self.posix:
            self.doubt("shell_dependent")

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move past `pattern` if it is here."""
        if match := pattern.match(self.text, self.at):
            self.findings.spend("steps")
            self.at = match.end()
        return match

    def sees(self, *starts: str) -> bool:
        """Whether one of these texts is next."""
        return self.text.startswith(starts, self.at)

    def word(self) -> RawWord | None:
        """Read a word, if one starts here."""
        word, start = RawWord(), self.at
        while self.at < len(self.text):
            if bare := self.take(_BARE):
                if _ODD_SPACE.search(bare[0]):  # Whether it parts words depends on the locale.
                    self.doubt("control_character")
                word.parts.append(Part("text", bare[0], False))
            elif self.sees("<(", ">("):
                self.bash_only()
                piped = self.sees(">")
                word.scripts.append(Subshell(self.substitution(quoted=False), piped=piped))
                word.parts.append(Part("other", "", True))
            elif not self._special(word, quoted=False):
                break
        word.source = self.text[start : self.at]
        return word if word.parts else None

    def quoted_text(self, word: RawWord, *, closed: bool) -> None:
        """Read up to the closing `"`, or else to the end, as in a here-document."""
        word.parts.append(Part("text", "", True))
        while self.at < len(self.text):
            if plain := self.take(_QUOTED):
                word.parts.append(Part("text", plain[0], True))
            elif self.sees('"') or (self.sees('\\"') and not closed):
                self.findings.spend("steps")
                self.at += 1
                if closed:
                    return
                word.parts.append(Part("text", self.text[self.at - 1], True))
            else:
                self._special(word, quoted=True)
        if closed:
            self.doubt("syntax_error")

    def enclosed(self, word: RawWord, pair: str, *, quoted: bool) -> None:
        """Read from an opening bracket to the one that closes it, for the commands between them."""
        inner, depth = RawWord(scripts=word.scripts), 0
        with self.findings.nested():
            while self.at < len(self.text):
                if self.take(_INNER) or self._special(inner, quoted=quoted):
                    continue
                self.findings.spend("steps")
                character = self.text[self.at]
                self.at += 1
                depth += (character == pair[0]) - (character == pair[1])
                if not depth:
                    return
                if character == "'" or (pair == "{}" and (depth > 1 or character == "(")):
                    self.doubt("shell_dependent")
        self.doubt("syntax_error")

    def arithmetic(self, word: RawWord) -> None:
        """Read the `((…))` that starts here. If it does not end so, as in `((a) )`, it is commands."""
        start, before = self.at, len(word.scripts)
        self.enclosed(word, "()", quoted=True)
        if not self.text.endswith("))", start, self.at):
            word.scripts[before:] = [Subshell(self.script_in(self.text[start + 1 : self.at - 1]))]

    def _special(self, word: RawWord, *, quoted: bool) -> bool:
        """Read one quotation, escape or expansion, if one starts here."""
        self.findings.spend("steps")
        character = self.text[self.at]
        if character == "\\":
            self._escape(word, quoted=quoted)
        elif character == "$":
            self._dollar(word, quoted=quoted)
        elif character == "`":
            self._backticks(word, quoted=quoted)
        elif character == '"':
            self.at += 1
            self.quoted_text(word, closed=True)
        elif character == "'" and not quoted:
            word.parts.append(Part("text", self._closed(_SINGLE), True))
        else:
            return False
        return True

    def _closed(self, pattern: re.Pattern[str]) -> str:
        if match := self.take(pattern):
            return match[1]
        self.doubt("syntax_error")
        rest, self.at = self.text[self.at + 1 :], len(self.text)
        return rest

    def _escape(self, word: RawWord, *, quoted: bool) -> None:
        escaped = self.text[self.at + 1 : self.at + 2]
        self.at += 1 + len(escaped)
        if not escaped:
            self.doubt("shell_dependent")
        if escaped != "\n":
            word.parts.append(Part("text", "\\" + escaped if quoted and escaped not in '$`"\\' else escaped, True))

    def _backticks(self, word: RawWord, *, quoted: bool) -> None:
        inner = self._closed(_BACKTICKS)
        if '\\"' in inner:  # Whether the backslash stays depends on what is around, and on the shell.
            self.doubt("shell_dependent")
        unescaped = re.sub(r"\\([$`\\])|\\\n", lambda match: match[1] or "", inner)
        word.scripts.append(Subshell(self.script_in(unescaped)))
        word.parts.append(Part("other", "", quoted))

    def _dollar(self, word: RawWord, *, quoted: bool) -> None:
        start = self.at
        if match := self.take(_VARIABLE) or self.take(_PARAMETER):
            is_open = not match[0].endswith("}")
            suffix = _ZSH_LENGTH if match[0] == "$#" else _ZSH_SUFFIX
            if is_open and (suffix.match(self.text, self.at) or (match[0] == "$$" and self.sees("(", "{", "'"))):
                self.doubt("shell_dependent")
            if match.lastindex and not (is_open and _ZSH_MODIFIER.match(self.text, self.at)):
                word.parts.append(Part("variable", match[match.lastindex], quoted))
            else:
                word.parts.append(Part("other", "", match[0] in ("$?", "$#", "$$") or (quoted and match[0] != "$@")))
        elif self.sees("$((", "$["):
            self.at += 1
            if self.sees("("):
                self.arithmetic(word)
            else:
                self.enclosed(word, "[]", quoted=True)
            if not _is_constant(self.text[start + 1 : self.at]):
                self.doubt("evaluated_variable")
            word.parts.append(Part("other", "", True))
        elif self.sees("$("):
            word.scripts.append(Subshell(self.substitution(quoted=quoted)))
            word.parts.append(Part("other", "", quoted))
        elif self.sees("${"):
            self._expansion(word, quoted=quoted)
        elif self.sees("$'") and not quoted:
            self._ansi(word)
        else:
            self.at += 1
            if self.sees("\\\n", "=", "~", "^", "+") or (self.sees('"') and not quoted):
                self.doubt("shell_dependent")
            word.parts.append(Part("text", "$", quoted))

    def _expansion(self, word: RawWord, *, quoted: bool) -> None:
        start = self.at = self.at + 1
        form = _PLAIN_EXPANSION.match(self.text, start + 1)
        if not form:
            self.doubt("evaluated_variable")
        elif form["assigns"]:
            self.findings.sets(form["name"])
        self.enclosed(word, "{}", quoted=quoted)
        word.parts.append(Part("other", "", quoted and "@" not in self.text[start : self.at]))

    def _ansi(self, word: RawWord) -> None:
        self.bash_only()
        word.is_ansi = True
        inner = self._closed(_ANSI)
        if "'" in inner:  # dash ends the quotation there, and runs what follows.
            self.doubt("shell_dependent")
        self.findings.spend("steps", inner.count("\\"))
        value = _ESCAPE.sub(_unescaped, inner)
        word.parts.append(Part("other", "", True) if "\0" in value else Part("text", value, True))


def _unescaped(match: re.Match[str]) -> str:
    """Return NUL for an escape that depends on the shell or the locale."""
    if match[5]:
        return _ESCAPES.get(match[5], "\0")
    code = int(match[1], 8) if match[1] else int(match[2] or match[3] or match[4], 16)
    return chr(code) if 1 < code < 0x7F else "\0"


def _is_constant(arithmetic: str) -> bool:
    """Whether it names no variable. `$((1) )` and `$((1)|(2))` are no arithmetic, but commands."""
    if not _CONSTANT.fullmatch(arithmetic):
        return False
    depth = 0
    for character in arithmetic[2:-2]:
        depth += (character == "(") - (character == ")")
        if depth < 0:
            return False
    return True
