"""Finds a key in text that pairs keys with values: `user=…`, `"password": "…"`, `--token …`, `ENV API_KEY …`."""

import re
from collections.abc import Iterator

from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.named import labels, literals, reading
from regogate.privacy.detection.named.assignment import Assignment, Source
from regogate.privacy.detection.named.extent import without_punctuation as without_punctuation
from regogate.privacy.detection.named.keys import KeyName, Needs, read_key
from regogate.privacy.detection.page import LETTERS, Page

# Separators are far fewer than words, so they are found first. Times and process ids are passed over.
_SEPARATOR = re.compile(
    r"[:=](?<=[\w\"'`\]*)>?+ \t].)(?:(?<=:)(?<![0-9]\]:)(?!:|//|(?<=[0-9]{2}:)[0-9]{2}(?![0-9]))=?|(?<==)(?!=)>?"
    r"|(?<=[dst]=)(?==[^\s=\"']))"
    r"(?:(?:\*\*|__|[*`]|</(?:b|strong|em|label|span)>)(?=\s))?[ \t]{0,32}+"
)
# Read backwards from the separator: `?=` of a Makefile, spaces, whatever closes the key, and the key.
_KEY_BEFORE = re.compile(
    r"(?:[?+](?= ))?([ \t]{0,32}+)(?:>[a-z]{1,6}/<|\)s\(|[\"'`\]*?)]{0,3}+)"
    rf"([{LETTERS}0-9_][{LETTERS}0-9_.-]{{0,79}}+|[\u3040-\ud7af]{{2,8}}+)"
)

# These say too little alone, but "API key" and "Account Name" are names too.
_LAST_WORDS = frozenset({"key", "name", "number", "address", "code", "phrase", "passe", "ad\u0131", "πρόσβασης"})
_WORD_BEFORE = re.compile(rf" ed tom| [{LETTERS}][{LETTERS}-]*")
# "Password for the router:", "Passwort (alt):".
_LONG_LABEL = re.compile(
    rf"\b(?:password|passphrase|api key|token|secret|pin|mot de passe|clave|{'|'.join(sorted(labels.PASSWORD))})"
    r" \(?(?:[\w'@.-]{1,24} ){0,3}\Z"
)
# These mean something only before `=`, as in a connection string or an LDAP name.
_BEFORE_EQUALS = {"server": "host", "source": "host", "helo": "host", "uid": "user", "id": "user"}
_LEAD_IN = {"source": "data ", "id": "user "}
_JOINS_A_NAME = frozenset("!#$@~")
_IN_QUERY = frozenset({"key", "sig", "signature", "x-amz-signature", "auth", "code", "session", "sessionid", "sid"})
# A conditional's first branch, or a class before its base.
_NOT_A_LABEL = re.compile(r"(?:\? [\"']?|class )\Z")
# The same, where the branch is a tagged template or a JSX element.
_IN_A_BRANCH = re.compile(r" \? (?:\w{1,20}+`[^`\n]*+|<[A-Z][a-z]\w*+>[^<\n]*+)\Z")
# A comment that numbers the passes of an algorithm.
_ORDINAL = re.compile(r"(?://|#|\*) (?:first|second|third|final|last|next|single) \Z")
_SETTING_LEAD = re.compile(r"(?:^|export |- )\Z", re.MULTILINE)
_NO_VERSION = re.compile(r"(?![0-9]++\.)\S{4,128}+(?:\r?\n|\Z)")
# The end of a permission's name, as in `"read:users": […]`.
_SCOPE = re.compile(r":(?<=[a-z]:)(?:users|hosts|tokens|secrets)[\"']")
# In Vue and Angular, the quotes of a bound attribute hold an expression.
_BOUND = re.compile(r"\s(?::[\w-]++|\[[\w.-]++\])=\"[^\"']*+\"")

_OPTION = re.compile(
    r"-(?<![\w-]-)(?:-([a-z][\w-]{1,40}+)|([a-z]{0,20}(?:password|apikey|token|secret)))( )(?!-)", re.ASCII
)
# A switch, or a usage line.
_NO_ARGUMENT = re.compile(r"--(?:disabled?|skip|no|ask)-|\S++ (?:<[a-z _-]++>|\[[a-z _-]++\])")
_PER_USER = re.compile(r"(?:install|systemctl|journalctl)(?: -[\w-]++)*+ \Z")
_DIRECTIVE = (
    r"(?:env|arg|#define|setenv|setx|set(?: -[a-z]{1,3})?|export|define|default|fastcgi_param|uwsgi_param|option"
    r"|proxy_set_header|requestheader set|php_value)"
)
_DASH = r"(?:-|->|\u2013|\u2014|\u2192|\.{3,60}+) "
_SPACED = re.compile(
    rf"\n[ \t]{{0,32}}+(?:(?P<directive>{_DIRECTIVE}) ++\$?|#{{1,4}} |\*\*|[a-z]{{2,12}}+ (?=password {_DASH}))?"
    r"(?P<key>[a-z][\w.-]{1,79}+(?: key)?)(?:\*\*)?"
    rf"(?:[ \t]{{1,32}}+(?:{_DASH})?|(?P<below>\r?\n\s{{0,32}}+))"
    r"(?=(?P<value>\"[^\"\n\0]{1,1024}+\"|'[^'\n\0]{1,1024}+'|[^\s=:\0][^\s\0]{0,1023}?)"
    r";?(?:[ \t]{1,32}+#[^\n]{0,200}+)?\r?(?:\n|\Z))"
)
_BOTH = re.compile(
    r"(?:credentials?|creds|log[io]n|account|user(?:name)?(?: ?/ ?|, )pass(?:word)?)\*{0,2}+(?::\*{0,2}+| :?=) {1,8}+"
    r"[`\"']?([\w.@\\-]{1,80}+)(?:[`\"']? / |[\"'], (?=[\"']))[`\"']?([^\s`\"'\0]{1,256}+)(?! /)"
)
# A row of a table whose first column names the values.
_ROW = re.compile(
    r"\| {1,32}+[*`]{0,2}+([a-z][\w .-]{1,60}+)[:*`]{0,3}+ {0,32}+\| {1,32}+`?([^\s|`\0]{6,256}+)`? {1,80}+\|"
)


def assignments(page: Page) -> Iterator[Hit]:
    """Find the values in `name=value`, `name: value` and their quoted forms."""
    lower, done = page.lower, 0
    source: Source | None = None
    for separator in _SEPARATOR.finditer(lower):
        place = separator.start()
        # Names inside a value are skipped, or `pwd=pwd=pwd=…` would be read once for each.
        if place < done or not (before := _KEY_BEFORE.match(page.before(place, 128)[::-1])):
            continue
        key_start, key_end = place - before.end(2), place - before.start(2)
        mark = before[1][:1] + separator[0].rstrip("*_` \t").partition("<")[0] + " " * (separator[0][-1] in " \t")
        if not (key := _key(page, key_start, key_end, mark)) or _only_looks_assigned(page, key_start, key_end, mark):
            continue
        if lower.endswith("${", 0, key_start) and mark[0] == ":":
            if default := literals.DEFAULT.match(lower, key_start - 2):
                yield from reading.enclosed(page, key, *default.span(1))
        else:
            source = source or Source(page.text)
            hits, done = reading.read(page, Assignment(source, key, key_start, key_end, mark, separator.end()))
            is_setting = mark == "=" and lower[key_end] != "'"
            yield from (hit for hit in hits if is_setting or not source.translations.hold(hit[0], hit[1]))


def options(page: Page) -> Iterator[Hit]:
    """Find the values in `--name value`, and in PowerShell's `-Password value`."""
    source, done = Source(page.text), 0
    for match in _OPTION.finditer(page.lower):
        # These programs' `--user` takes no value.
        if match[1] == "user" and _PER_USER.search(page.before(match.start(), 40)):
            continue
        if _NO_ARGUMENT.match(page.lower, match.start()):
            continue
        if match.start() >= done and (key := read_key(match[1] or match[2])):
            is_prose = match[2] and not literals.QUOTED.match(page.lower, match.end())
            key = key.needing(Needs.PASSWORD) if is_prose else key
            assignment = Assignment(source, key, match.start(), match.start(3), " ", match.end())
            hits, done = reading.read(page, assignment)
            yield from hits


def spaced(page: Page) -> Iterator[Hit]:
    """Find the secrets on lines that hold only a key and a value, with space or a line break between them."""
    # Each place is one further on than in the page.
    for match in _SPACED.finditer("\n" + page.lower):
        name = page.text[match.start("key") - 1 : match.end("key") - 1]
        if not (key := read_key(name)) or (key.kind != "secret" and not (match["directive"] and name.isupper())):
            continue
        start, end = match.start("value") - 1, match.end("value") - 1
        if match["below"]:
            yield from reading.on_its_own_line(page, key.needing(Needs.PASSWORD), start, is_expected=False)
        elif match["value"][0] in "\"'":
            is_plain = match["directive"] or key.words[-1] not in ("secret", "token")
            yield from reading.enclosed(page, key if is_plain else key.needing(Needs.PASSWORD), start + 1, end - 1)
        elif not re.search(r"[(\[{,]\Z|\A[*&(\[]|\(.*\)", match["value"]):
            # "Password reset" is a heading, and `AuthToken Token` a field in Go.
            is_setting = match["directive"] not in (None, "#define", "default") or (
                re.search(r"[_.-][a-z]*(?:[^s]|ss)\Z", name)
                and (name.islower() or name.isupper())
                and re.fullmatch(r"[\w-]+", match["value"])
            )
            yield from reading.enclosed(page, key if is_setting else key.needing(Needs.PASSWORD), start, end)


def user_and_password(page: Page) -> Iterator[Hit]:
    """Find both values in `Login: ann / …` and `user, password = "ann", "…"`."""
    for match in _BOTH.finditer(page.lower):
        start, is_named = match.start(2), "pass" in page.lower[match.start() : match.start(1)]
        password = KeyName("secret", Needs.ANYTHING if is_named else Needs.PASSWORD, ("password",))
        if hits := list(literals.literal(page, password, start, start + len(without_punctuation(match[2])))):
            yield from literals.literal(page, KeyName("user", Needs.ANYTHING, ("user",)), *match.span(1))
            yield from hits


def rows(page: Page) -> Iterator[Hit]:
    """Find the secret in `| Password | … |`."""
    for match in _ROW.finditer(page.lower):
        if (key := read_key(page.text[match.start(1) : match.end(1)])) and key.kind == "secret":
            yield from literals.literal(page, key.needing(Needs.PASSWORD), *match.span(2))


def _only_looks_assigned(page: Page, start: int, end: int, separator: str) -> bool:
    """Whether the separator does some other job in a program."""
    lower = page.lower
    if lower[end] in "\"'" and _SCOPE.match(page.text, max(start - 1, 0)):
        return True
    if lower.startswith("==", end):  # A comparison or a pinned version, unless a setting's value starts so.
        is_a_line = _SETTING_LEAD.search(page.before(start, 12)) and _NO_VERSION.match(lower, end + 2)
        return not (is_a_line and (page.text[start:end].isupper() or lower.endswith(".password", 0, end)))
    if lower[end] == ")":
        # A function's return type follows, unless this is "Password (old):".
        return not lower.endswith(" (", 0, start) and not _LONG_LABEL.search(page.before(start, 48))
    if separator == " = ":
        return lower.endswith("[", 0, start) and lower[end] == "]"  # In `ports[host] = …` the name is an index.
    if separator == " : ":
        if lower[end] in "`<" and _IN_A_BRANCH.search(page.text, max(start - 80, 0), start):
            return True
        return lower.startswith(" ?:", end) or bool(_NOT_A_LABEL.search(page.before(start, 8)))
    return separator == "=" and bool(_BOUND.match(lower, max(start - 2, 0)))


def _key(page: Page, start: int, end: int, separator: str) -> KeyName | None:
    name, previous = page.lower[start:end], page.lower[start - 1 : start]
    if name in _IN_QUERY and previous in ("?", "&") and separator == "=":
        return KeyName("secret", Needs.ANYTHING, (name,))
    if name in _LAST_WORDS and previous == " ":
        first = page.run_start(start, _WORD_BEFORE, 20)
        if key := read_key(page.lower[first:end]):
            return key
    if key := read_key(page.text[start:end]):
        return key.needing(Needs.PASSWORD) if name == "pass" and _ORDINAL.search(page.before(start, 12)) else key
    if separator == "=":
        if name not in _BEFORE_EQUALS or not page.before(start, 5).endswith(_LEAD_IN.get(name, "")):
            return None
        if name == "server" and previous in _JOINS_A_NAME:
            return None
        # A `uid` may as well be a number or a UUID.
        is_number = name == "uid" and re.search("[0-9]{4}|^[0-9]", page.lower[end + 1 : end + 13])
        return None if is_number else KeyName(_BEFORE_EQUALS[name], Needs.ANYTHING, (name,))
    if previous in (" ", "(") and separator.endswith(": ") and _LONG_LABEL.search(page.before(start, 48).rstrip("(")):
        is_for = re.search(r"(?:password|passphrase|passwort|passe|contraseña|senha) ", page.before(start, 48))
        return KeyName("secret", Needs.PASSWORD if is_for else Needs.RANDOM, (name,))
    return None
