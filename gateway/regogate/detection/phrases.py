"""User names, dotless host names and passwords, known by the wording of the line around them.

A pattern's groups are named for the kind they hold. Each pattern opens with fixed text, which the engine finds fast.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from regogate.detection.findings import Hit
from regogate.detection.page import LETTERS, Page
from regogate.detection.words import EVERYDAY, PLACEHOLDERS, PROSE, wordset

_NAME = rf"[{LETTERS}0-9_][{LETTERS}0-9_$]{{0,63}}+(?:[.@-][{LETTERS}0-9_$]{{1,63}}+){{0,8}}+"
_USER = rf"(?:[a-z0-9.-]{{1,64}}+\\{{1,2}})?(?P<user>{_NAME})"
_HOST = r"(?P<host>[a-z][a-z0-9_-]{0,62}+(?:\.[a-z0-9_-]{1,63}+){0,8}+)"
_ADDRESS = r"[0-9a-f]{0,4}[.:][0-9a-f.:]{2,40}"
# A word that no sentence would hold.
_ODD = r"(?=[a-z]{1,32}+(?:[0-9]|[._][a-z0-9]))"
_ANY_WORD = r"(?P<secret>[^\s\"'`\0\u2e80-\uffef]{0,255}[^\s\"'`\0\u2e80-\uffef.,;:)])"

_NOBODY = PLACEHOLDERS | {"localhost"}
_NOT_NAMED = PROSE | _NOBODY
_NOT_A_HOME = PROSE | wordset("shared public default index.html index.php")


class Phrase(NamedTuple):
    """A pattern, text that it cannot match without, and the words that it does not take for values."""

    cue: str
    pattern: str
    ordinary: frozenset[str] = _NOT_NAMED


PHRASES = (
    # sshd, PAM, databases and systemd
    Phrase(
        "user", r"user (?<=[ld] user ) ?(?P<user>[^\s\0]{1,64}+) (?:from )?(?:[0-9]{1,3}\.|[0-9a-f]{0,4}:)", _NOBODY
    ),
    Phrase(
        "user", rf"user (?:(?<=for user )|(?<=invalid user )|(?<=illegal user )|(?<=by user )|(?<=of user )){_USER}"
    ),
    Phrase("user", rf"user (?<![a-z]user )(?:{_ODD}|(?={_NAME} (?:from|not|logged|authenticated)\b)){_USER}"),
    Phrase("user", rf"user {_USER} {_ADDRESS} port "),
    Phrase("user", r"user(?:name)? [\"'\[<](?P<user>[^\"'\]<>\n\0]{1,64}+)[\"'\]>]", _NOBODY),
    Phrase("user", rf"username (?:is )?(?:{_ODD}|(?={_NAME} (?:password|privilege|secret|not) )){_USER}"),
    Phrase("user", rf"user(?:add|del|mod) (?:-[a-z] )?{_USER}(?![^\n])"),
    Phrase(" for ", rf" for {_USER} from (?:{_ADDRESS}|[\w.-]{{1,253}}+ port )"),
    Phrase(" for ", rf" for (?:(?<=failures for )|(?<=password changed for )|(?<=su for )){_USER}"),
    Phrase("(uid=", rf" by {_USER}\(uid="),
    Phrase("uid=", rf"uid=[0-9]{{1,10}}\({_USER}\)"),
    Phrase("logged in as", rf"logged in as [\"']?{_USER}"),
    # sudo, su and cron
    Phrase("sudo", rf"sudo(?:\[[0-9]{{1,10}}\])?: {{1,16}}{_USER} : "),
    Phrase("sudo", rf"sudo\] password for {_USER}"),
    Phrase("sudo", rf"sudo -u {_USER}"),
    Phrase("su for", rf"su for {_NAME} by {_USER}"),
    Phrase("(to ", rf"\(to {_USER}\) {_NAME} on "),
    Phrase("(to ", rf"\(to {_NAME}\) {_USER} on "),
    Phrase("cron", rf"cron(?:d|tab)?\[[0-9]{{1,10}}\]: \({_USER}\)"),
    # Mail, web and DHCP servers
    Phrase("imap", rf"imap\({_USER}[),]"),
    Phrase("pop3", rf"pop3\({_USER}[),]"),
    Phrase("connect from", rf"connect from {_HOST}\["),
    Phrase("relay=", rf"relay={_HOST}\["),
    Phrase(" - ", r" - (?P<user>[^\s\0\"-][^\s\0]{0,63}+) \[[0-9]{2}/[a-z]{3}/", _NOBODY),
    Phrase(") via ", rf"\({_HOST}\) via "),
    Phrase("dhcp", rf"dhcp[a-z]{{3,8}}\([\w.-]{{1,16}}\) [0-9.]{{7,15}} [0-9a-f:]{{17}} {_HOST}"),
    Phrase("ip-", r"(?P<host>ip-(?<![\w-]ip-)[0-9]{1,3}(?:-[0-9]{1,3}){3})(?![0-9])"),
    Phrase("host ", rf"host (?<![a-z]host )[\"']?{_ODD}{_HOST}"),
    # Paths and git
    Phrase("/home/", rf"/home/{_USER}", _NOT_A_HOME),
    Phrase("/users/", rf"/users/(?<![a-z0-9}}]/users/)(?<!get /users/)(?![0-9]){_USER}", _NOT_A_HOME),
    Phrase("\\users", rf"\\users\\{{1,2}}(?P<user>{_NAME}(?: {_NAME}(?=\\))?)", _NOT_A_HOME),
    Phrase("\\\\", rf"\\\\(?<![\w:.\\]\\\\)\\{{0,2}}{_HOST}\\{{1,2}}[a-z]", EVERYDAY),
    Phrase(
        " <",
        r"(?:author|commit|committer|-by|from|to|cc):? {1,8}(?:(?<=: )|(?<=  )|(?<=author )|(?<=committer ))"
        r"\"?(?P<user>[^\s\"<>:\0][^\n\"<>:\0]{0,63}?)\"? <[^\s<>]{1,128}@",
    ),
    # Passwords in sentences and commands
    Phrase("passw", r"password (?:is |was |to )?[\"'`](?P<secret>[^\s\"'`\0][^\n\"'`\0]{0,255}+)[\"'`]"),
    Phrase("passw", rf"password (?:is:? |was |to |[05789] )?(?=[a-z]{{0,32}}+[0-9@#$%^&*_])(?=\S{{6}}){_ANY_WORD}"),
    Phrase(
        "bearer ",
        r"bearer (?=[a-z]{0,64}+[0-9_.-][a-z0-9]|[a-z]{20})(?P<secret>[a-z0-9_~+/-](?:\.?[a-z0-9_~+/=-]){7,}+)",
    ),
    Phrase("identified by", r"identified by '(?P<secret>[^'\n\0]{1,256}+)'", _NOBODY),
    Phrase(" -u ", rf" -u [\"']?(?P<user>[a-z][\w.@-]{{0,63}}+):(?!//){_ANY_WORD}", _NOBODY),
    Phrase("sshpass", rf"sshpass -p ?[\"']?{_ANY_WORD}", _NOBODY),
    Phrase("mysql", rf"mysql(?:dump)? (?:[^\s]{{1,64}}+ ){{0,8}}?-p[\"']?{_ANY_WORD}", _NOBODY),
)

_WINDOWS_ACCOUNT = re.compile(rf"\\(?<=[a-z0-9]\\)\\?({_NAME})(?![\w\\])")
_WINDOWS_DOMAIN = re.compile(r"(?<![\w\\/.%-])[A-Z][A-Z0-9-]{1,14}\Z")
_BUILT_IN = wordset("authority builtin service hklm hkcu hkcr hku software system")


def matches(pattern: re.Pattern[str], ordinary: frozenset[str], page: Page) -> Iterator[Hit]:
    """Find the values that one phrase's groups hold."""
    kinds = list(pattern.groupindex)
    for match in pattern.finditer(page.lower):
        for kind in kinds:
            if match[kind] not in ordinary:
                start, end = match.span(kind)
                yield start, end, kind, page.text[start:end]


def windows_accounts(page: Page) -> Iterator[Hit]:
    r"""Find both halves of `DOMAIN\user`."""
    for match in _WINDOWS_ACCOUNT.finditer(page.lower):
        domain = _WINDOWS_DOMAIN.search(page.text, max(match.start() - 15, 0), match.start())
        if domain and domain[0].lower() not in _BUILT_IN and len(match[1]) > 1:
            yield *domain.span(), "host", domain[0]
            yield *match.span(1), "user", page.text[match.start(1) : match.end(1)]
