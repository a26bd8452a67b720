"""User names, dotless host names, passwords and the like, known by the wording of the line around them.

A pattern's groups are named for the kind they hold. Each pattern opens with fixed text, which the engine finds fast.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from regogate.detection.findings import Hit
from regogate.detection.page import LETTERS, Page
from regogate.detection.words import EVERYDAY, PLACEHOLDERS, PROSE, STATES, wordset

_NAME = rf"[{LETTERS}0-9_][{LETTERS}0-9_$]{{0,63}}+(?:[.@-][{LETTERS}0-9_$]{{1,63}}+){{0,8}}+"
_USER = rf"(?:[a-z0-9.-]{{1,64}}+\\{{1,2}})?(?P<user>{_NAME})"
_HOST = r"(?P<host>[a-z][a-z0-9_-]{0,62}+(?:\.[a-z0-9_-]{1,63}+){0,8}+)"
_ADDRESS = r"[0-9a-f]{0,4}[.:][0-9a-f.:]{2,40}"
# A word that no sentence would hold.
_ODD = r"(?=[a-z]{1,32}+(?:[0-9]|[._][a-z0-9]))"
_ANY_WORD = r"(?P<secret>[^\s\"'`\0\u2e80-\uffef]{0,255}[^\s\"'`\0\u2e80-\uffef.,;:)])"
# What a device's configuration puts between a keyword and its secret: the encoding, or whose key it is.
_ENCODING = (
    r"(?:(?:[0-9]|enc|encrypted|(?:irreversible-)?cipher|simple|plain(?:text)?|ciphertext|ascii(?:-text)?"
    r"|hex(?:adecimal)?|local|remote|md5|sha[0-9]{0,3}|level [0-9]{1,2}|read|write) ){0,3}+"
)
_SETTING = (
    rf"{_ENCODING}[\"']?(?P<secret>(?<=[\"'])[^\"'\n\0]{{1,1024}}+"
    r"|[^\s\"'\0\u2e80-\uffef]{0,1023}[^\s\"'\0\u2e80-\uffef;])"
)
_ARGUMENTS = r"(?:[^\s]{1,64}+ ){0,10}?"
_DATABASE_CLIENT = rf"(?:mysql(?:dump|admin)?|mariadb|psql|pg_dump|pg_restore|mongo(?:sh|dump)?|redis-cli) {_ARGUMENTS}"

_NOBODY = PLACEHOLDERS | {"localhost"}
_NOT_NAMED = PROSE | _NOBODY
_MASKS = wordset("<removed> <hidden> ***** ********")
_NOT_A_SETTING = (_NOT_NAMED - {"password"}) | STATES | _MASKS | {"strings", "address"}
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
    Phrase(
        "user",
        rf"user (?<![a-z]user )(?<!invalid user )(?:{_ODD}|(?={_NAME} (?:from|not|logged|authenticated)\b)){_USER}",
    ),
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
    # Network devices, VPNs and proxies
    Phrase("configured ", rf"configured (?:from \S{{1,64}}+|programmatically) (?:by [^\n]{{1,64}}? as |by ){_USER}"),
    Phrase("login ", rf"login (?:ok|incorrect)(?: \([^\n\[]{{0,200}}\))?: \[(?:host/)?{_USER}"),
    Phrase(
        "login ", rf"login (?:ok|incorrect)[^\n\[]{{0,200}}+\[{_NAME}/(?<!\[host/)(?P<secret>[^<\]\n\0]{{1,128}}+)\]"
    ),
    Phrase("] peer connection", rf"\[{_USER}\] peer connection initiated"),
    Phrase("cn=", r"cn=(?P<user>[^,=\n\0]{1,64}+), ?(?:ou=|cn=users)"),
    Phrase("cn=", rf"depth=0, (?:[^\n,]{{1,64}}+, ){{0,6}}cn={_USER}"),
    Phrase("tcp_", rf" {_USER} (?:hier_[a-z]{{1,12}}|direct|none|[a-z_]{{0,16}}parent(?:_hit)?)/(?![0-9]{{3}} )"),
    Phrase("hostname ", rf"hostname (?=[a-z]{{1,32}}+[0-9_-]){_HOST}"),
    Phrase("host-name ", rf"host-name {_HOST}"),
    # Their configuration
    Phrase("snmp", rf"snmp(?:-server|-agent)? community (?:string )?{_SETTING}", _NOT_A_SETTING),
    Phrase("community", rf"r[ow]community6? {_SETTING}", _NOT_A_SETTING),
    Phrase(
        "snmp",
        r"snmp-server host (?:[a-z]{1,16} (?=[0-9]))?\S{1,253}+ "
        rf"(?:(?:traps|informs|community|vrf \S{{1,32}}|version (?:1|2c|3 [a-z]{{4,6}})) ){{0,4}}+{_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase("snmp", rf"snmp-server user {_USER}"),
    Phrase(
        "snmp",
        rf" (?:auth (?:md5|sha[0-9-]{{0,4}})|priv (?:3?des|aes[ -]?(?:128|192|256)?)) {_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase("snmp", rf"snmp(?:bulk)?(?:walk|get|set) {_ARGUMENTS}-c ?{_SETTING}", _NOT_A_SETTING),
    Phrase(
        "enable ",
        rf"enable (?:secret|password) "
        rf"(?=\S{{1,256}}+(?! [a-z])|\S{{1,256}}+ (?:encr|pbkdf)|level |[0-9] ){_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase(
        "username ",
        rf"username \S{{1,64}}+ (?:privilege [0-9]{{1,2}} |algorithm-type \w{{1,8}} ){{0,2}}"
        rf"(?:secret|password) {_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase(
        "secret ", rf"secret (?=[0-9] \S{{6}}|enc |[a-z]{{1,32}}+[0-9])(?<![a-z-]secret ){_SETTING}", _NOT_A_SETTING
    ),
    Phrase(
        "set ",
        rf"set (?<![a-z]set )(?:passw(?:or)?d|psksecret|passphrase|[a-z]{{1,12}}-(?:pwd|password|secret)) "
        rf"(?=enc |\"|[a-z]{{0,32}}+[0-9]){_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase("cipher ", rf"(?:password|key) (?=(?:irreversible-)?cipher ){_SETTING}", _NOT_A_SETTING),
    Phrase("-password ", rf"(?:encrypted|plaintext|authentication|privacy)-password {_SETTING}", _NOT_A_SETTING),
    Phrase(
        "key",
        rf"key(?:(?<=isakmp key)|(?<=-shared-key)|(?<=-server key)|-string) "
        rf"(?:address \S{{1,40}}+ (?:[0-9.]{{7,15}} )?key )?{_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase(
        "key",
        rf"key(?:(?<=authentication-key)|(?<=digest-key)) (?:[0-9]{{1,10}} (?=md5|sha))?{_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase(
        "key",
        rf"key (?<![\w-]key )(?=[067] [a-z]{{0,32}}+[0-9]\S{{3}}|[067] [a-z]{{4,32}}+[0-9]){_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase(" key ", rf"(?:(?:tacacs|radius)-server host|server-private) {_ARGUMENTS}key {_SETTING}", _NOT_A_SETTING),
    Phrase("psk ", rf"psk (?=\"|ascii |hex ){_SETTING}", _NOT_A_SETTING),
    # Cloud accounts and databases
    Phrase("arn:", rf":(?:user/(?:[\w.-]{{1,64}}+/){{0,8}}+|federated-user/|assumed-role/[\w+=,.@-]{{1,64}}+/){_USER}"),
    Phrase("oracle:", rf"oracle:(?:thin|oci8?):{_USER}/\"?(?P<secret>[^\s\"\0]{{1,128}})\"?@", _NOBODY),
    Phrase("oracle:", rf"oracle:(?:thin|oci8?):[^\s]{{0,200}}@(?://)?{_HOST}[:/]"),
    Phrase("sqlplus ", rf"sqlplus (?:-[a-z] )?{_USER}/(?P<secret>[^\s@\0\u2e80-\uffef]{{1,128}}+)", _NOBODY),
    Phrase(" -u", rf"{_DATABASE_CLIENT}-u ?[\"']?{_USER}(?!:)"),
    Phrase(" -h", rf"{_DATABASE_CLIENT}-h ?{_HOST}"),
    Phrase("create ", rf"create (?:user|role|login) {_USER} (?:identified|with|password)\b"),
    Phrase("<user>", rf"<user>\s{{0,80}}+<name>{_USER}<", _NOBODY),
    # Tickets
    *(
        Phrase(label, rf"{label}(?<![a-z]{label})\.? (?:is )?(?P<phone>\(?0(?:[ ()-]{{0,2}}[0-9]){{8,14}})(?![0-9])")
        for label in ("tel", "phone", "mobile", "fax")
    ),
    Phrase("cv", r"cv[vc]2? (?:is )?(?P<secret>[0-9]{3,4})(?![0-9])"),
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
    Phrase("login ", rf"login {_USER}\s{{1,16}}password (?=\S{{1,256}}+(?! [a-z])){_SETTING}", _NOT_A_SETTING),
    Phrase("redis-cli", rf"redis-cli {_ARGUMENTS}-a {_SETTING}", _NOBODY),
    Phrase("requirepass ", rf"requirepass {_SETTING}", _NOT_A_SETTING),
    Phrase("ldap", rf"ldap(?:search|add|modify|whoami) {_ARGUMENTS}-w (?!-){_SETTING}", _NOBODY),
    Phrase(" -p ", rf"(?:docker login|ipmitool|sqlcmd|mongo(?:sh|dump)?) {_ARGUMENTS}-p (?!-){_SETTING}", _NOBODY),
    Phrase(" -u ", rf"(?:docker login|ipmitool|sqlcmd) {_ARGUMENTS}-u {_USER}"),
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
            if (match[kind].rstrip(".,?") if kind == "secret" else match[kind]) not in ordinary:
                start, end = match.span(kind)
                yield start, end, kind, page.text[start:end]


def windows_accounts(page: Page) -> Iterator[Hit]:
    r"""Find both halves of `DOMAIN\user`."""
    for match in _WINDOWS_ACCOUNT.finditer(page.lower):
        domain = _WINDOWS_DOMAIN.search(page.text, max(match.start() - 15, 0), match.start())
        if domain and domain[0].lower() not in _BUILT_IN and len(match[1]) > 1:
            yield *domain.span(), "host", domain[0]
            yield *match.span(1), "user", page.text[match.start(1) : match.end(1)]
