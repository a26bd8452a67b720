"""Passwords in shell commands and SQL. Options that name a secret, such as `--password`, are found by their name."""

import re
from collections.abc import Iterator
from functools import cache, partial

from regogate.privacy.detection.credentials import values
from regogate.privacy.detection.findings import Hit, Rule
from regogate.privacy.detection.named.keys import kind_of_key
from regogate.privacy.detection.page import Page
from regogate.privacy.detection.words import PROSE

_MYSQL = "mysql(?:dump|admin|import|check|sh|pump)?|mariadb(?:-dump|-admin)?"
_LOGIN = "(?:docker|podman|buildah|skopeo|nerdctl|oras|crane|registry|az|oc|cf|fly) login"
_ANY = ""

# For each option, the commands that take a password after it.
_PASSWORD_AFTER = {
    "-p": rf"{_LOGIN}|sshpass|mongo(?:sh|dump|restore|export|import)?|twine|rabbitmqadmin|cqlsh|cypher-shell|beeline"
    r"|evil-winrm|crackmapexec|nxc|user(?:add|mod)|ipmitool|sqlcmd",
    "-P": r"ipmitool|sqlcmd|bcp|osql|[it]sql|zip|unzip|mosquitto_[ps]ub|ssh-keygen",
    "-N": "ssh-keygen",
    "-a": "(?:redis|valkey)-(?:cli|benchmark)",
    "-w": "ldap[a-z]{3,8}|add-(?:generic|internet)-password",
    "-s": "ldappasswd|slappasswd",
    "-k": "openssl (?:enc|aes[a-z0-9-]{0,12}|des3)",
    "-A": "snmp[a-z]{3,8}",
    "-X": "snmp[a-z]{3,8}",
    "-b": "gh secret set",
    "--body": "gh secret set",
    "--value": "secret set",
    **dict.fromkeys(("-storepass", "-keypass", "-srcstorepass", "-deststorepass", "-srckeypass", "-destkeypass"), _ANY),
    "-new": "keytool",
    "-pw": "plink|pscp|psftp|putty",
}
# These take it with no space between.
_PASSWORD_JOINED = {"-p": f"{_MYSQL}|sshpass|7z[ar]?|rar|unrar", "-b": "gh secret set"}
# These take a user, a separator and a password.
_PAIR_AFTER = {
    "-u": (_ANY, ":,"),
    **dict.fromkeys(("-su", "-ku", "-sku", "-ksu", "-vu", "-iu", "-sSu"), ("curl", ":")),
    "--user": ("curl|etcdctl", ":"),
    "--proxy-user": ("curl", ":"),
    "--auth": ("https?|xh", ":"),
    "-a": ("https?|xh", ":"),
    "-A": ("ab", ":"),
    "-U": ("smb[a-z]{3,8}|rpcclient|net|winexe|curl", "%:"),
}
_USER_AFTER = {"-u": f"{_LOGIN}|ipmitool|sqlcmd", "-U": "ipmitool|sqlcmd"}

_OPTION = re.compile(
    rf" (?:({'|'.join({**_PASSWORD_AFTER, **_PAIR_AFTER, **_USER_AFTER})})(?: {{1,4}}+|(?<=[a-z]{{3}})=)(?!-)"
    rf"|(-[bpu])(?=\S))"
)
_OPTION_REACH = 240
_OTHER_COMMAND = re.compile(r"(?s:.*)(?:(?<![\\`\r])\r?\n|[|;&] )")
_PAIR = re.compile(r"[\"']?([A-Za-z_$][\w.@\\/{}$-]{0,63}+|)([:%,])(?!//)")
_OWNERS = re.compile(r"(?:docker|podman|chown|exec|run|install|sudo|date|git|diff) ")

_WORD = r"(?:\"[^\"\n]{0,256}+\"|'[^'\n]{0,256}+'|[^\s\"'|;]{1,256}+)"
_READER = (
    r"(?:sudo (?:-\w )?)?(?:[\w. /:@=$\"'-]{0,160}?--(?:password-stdin|with-token|passphrase-fd|data-file)"
    r"|passwd [\w ]{0,40}--stdin|sudo -s|kinit|smbpasswd|cryptsetup|vncpasswd|\w{1,16} secret (?:set|put|create))"
)
# Each has a cue, and a pattern that ends where the password starts.
_POSITIONAL = (
    (
        "passw",
        rf"htpasswd(?= (?:-\w{{1,6}} ){{0,3}}-\w{{0,3}}b)(?=( -\w{{0,3}}n)?)"
        rf"(?: -c [0-9]+| -\w{{1,6}}){{1,5}}+(?(1)| {_WORD}) {_WORD} ",
    ),
    ("passw", rf"mosquitto_passwd(?: -c)? -b(?: -c)? {_WORD} {_WORD} "),
    ("passw", rf"mysqladmin (?:{_WORD} ){{0,6}}?password "),
    ("passw", rf"nmcli (?:{_WORD} ){{0,10}}?password "),
    ("passw", r"openssl passwd(?: -salt \S{1,32}+| -\w{1,8}+){1,4}+ "),
    ("passw", rf"rabbitmqctl change_password {_WORD} "),
    ("passw", r"password(?:\((?='[^'\s]{1,128}+'\)[;\s])|(?<=with password) (?=')| (?='[^'\n]{1,128}+';))"),
    ("passw", rf"set password for {_WORD}(?:@{_WORD})? ?= ?(?=')"),
    (
        "passw",
        r"machine \S{1,253}+\s{1,16}+(?:(?:login|account|port) \S{1,256}+\s{1,16}+){0,3}"
        r"password (?=\S+\s+(?:login|machine)|\S+(?! [a-z]))",
    ),
    ("auth ", r"(?:redis-cli (?:\S{1,64}+ ){0,6}?|:[0-9]{4,5}> )auth (?:[a-z]{1,32}+ (?=[a-z]{0,32}+[^a-z\s]))?"),
    ("acl setuser", r"acl setuser [^\n>]{1,100}+>"),
    ("login ", r"vault login (?!-|[a-z]{1,32}+[\s=.,])"),
    ("passw", r"echo -e [\"'](?=(\S{1,128}+)\s\1\s?[\"'] ?\| ?(?:sudo )?(?:smb)?passwd)"),
    ("securestring", r"[=(] ?(?=(?:\"[^\"\n]{1,128}+\"|'[^'\n]{1,128}+') ?\| ?convertto-securestring)"),
    ("_user ", rf"rabbitmqctl (?:add|authenticate)_user {_WORD} "),
    ("wpa_", rf"wpa_passphrase {_WORD} "),
    ("psk ", r"(?:wifi-sec|wireless-security)\.psk "),
    ("pass:", r"-pass(?:in|out|word)? (?=[\"']?pass:)[\"']?pass:"),
    (
        "securestring",
        r"convertto-securestring(?: -(?:string|asplaintext|force)){0,3} (?=[\"']|[^\s$(-]\S{0,99}+ -asplain)",
    ),
    ("net use", rf"net user {_WORD} (?![/*])(?=\S{{1,128}}+ /|[a-z]{{0,32}}+[^a-z\s.,])"),
    ("net use", rf"net use (?:[a-z*]:? )?\"?\\\S{{1,256}}+ (?:/u(?:ser)?:{_WORD} (?![/*])|(?![/*])(?={_WORD} /u))"),
    ("/p", r"(?:cmdkey|xfreerdp3?|schtasks|psexec) [^\n]{0,160}?/(?:p:|pass:|rp )"),
    (
        "identified ",
        r"identified (?:(?:with|via) '?\w{1,40}+'? )?(?:by|as|using) (?:password )?"
        r"(?:(?=')|(?=[^\s;]{1,64}+;|[a-z]{1,32}+[0-9]))",
    ),
)
_ECHO = re.compile(r"(?:echo|printf)(?: -[ne]{1,2}| ['\"]?%s\s?['\"]?)? ")
_PIPED = re.compile(rf"[\"']? ?\| ?(?:(?P<pair>(?:sudo )?chpasswd)|{_READER})")
_HERE_STRING = re.compile(r"(?:(?P<pair>chpasswd)|--password-stdin|--with-token) <<< ?")
_SETTING = re.compile(r"(?:config(?:ure)?|secrets) set(?: --?\w{1,16})? [\"']?([^\s\"'=]{1,128}+)[\"']? (?!-)")


def rules() -> list[Rule]:
    """Return the rules."""
    return [
        Rule(options, ["secret", "user"], [" -"], 8),
        Rule(piped, ["secret", "user"], ["|", "<<<"], 16),
        Rule(settings, ["secret"], [" set "], 20),
        *(Rule(partial(_after, re.compile(pattern)), ["secret"], [cue], 12) for cue, pattern in _POSITIONAL),
    ]


def options(page: Page) -> Iterator[Hit]:
    """Find what follows an option that means a password only to some commands, as `-p` does."""
    text = page.text
    for match in _OPTION.finditer(text):
        line = page.before(match.start() + 1, _OPTION_REACH)
        line = line[other.end() :] if (other := _OTHER_COMMAND.match(line)) else line
        option, place = match[1] or match[2], match.end()
        if _names(line, (_PASSWORD_JOINED if match[2] else _PASSWORD_AFTER).get(option)):
            # Its first `-p` is its own. A later one is the port of the command that it runs.
            if not (match[1] and re.search(r"sshpass -[pfe]", line)):
                yield from _value(page, place)
        elif option in _PAIR_AFTER and (pair := _PAIR.match(text, place)):
            commands, separators = _PAIR_AFTER[option]
            if match[2] or pair[2] == ",":
                commands = "curl|lftp"
            if pair[2] in separators and _names(line, commands) and ("curl" in line or not _OWNERS.search(line)):
                yield from _pair(page, pair)
        elif match[1] and _names(line, _USER_AFTER.get(option)):
            yield from ((start, end, "user", text[start:end]) for start, end, _, _ in _value(page, place))


def piped(page: Page) -> Iterator[Hit]:
    """Find a password that a command reads from its input."""
    for match in _ECHO.finditer(page.lower):
        value = values.read(page.text, match.end())
        if value and (reader := _PIPED.match(page.lower, value[1])):
            yield from _input(page, match.end(), is_pair=bool(reader["pair"]))
    if "<<<" in page.text:
        for match in _HERE_STRING.finditer(page.lower):
            yield from _input(page, match.end(), is_pair=bool(match["pair"]))


def settings(page: Page) -> Iterator[Hit]:
    """Find the value in `aws configure set NAME VALUE` and its like, if the name suggests a secret."""
    for match in _SETTING.finditer(page.lower):
        if kind_of_key(page.text[match.start(1) : match.end(1)]) == "secret":
            yield from _value(page, match.end())


def _after(pattern: re.Pattern[str], page: Page) -> Iterator[Hit]:
    for match in pattern.finditer(page.lower):
        yield from _value(page, match.end())


def _names(line: str, commands: str | None) -> bool:
    return commands is not None and (commands == _ANY or bool(_command(commands).search(line)))


@cache
def _command(names: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.-])(?:{names})(?:\.exe)? ", re.ASCII)


def _input(page: Page, place: int, *, is_pair: bool) -> Iterator[Hit]:
    if not is_pair:
        yield from _value(page, place)
    elif pair := _PAIR.match(page.text, place):
        yield from _pair(page, pair)


def _pair(page: Page, pair: re.Match[str]) -> Iterator[Hit]:
    if pair[1] and "$" not in pair[1] and pair[1].lower() not in ("user", "username"):
        yield *pair.span(1), "user", pair[1]
    whole = values.read(page.text, pair.start())
    if whole and whole[2] and not values.is_stand_in(page.text[pair.end() : whole[1]]):
        yield pair.end(), whole[1], "secret", ""
    else:
        yield from _value(page, pair.end())


def _value(page: Page, place: int) -> Iterator[Hit]:
    if (value := values.read(page.text, place)) and (value[2] or page.lower[value[0] : value[1]] not in PROSE):
        yield value[0], value[1], "secret", ""
