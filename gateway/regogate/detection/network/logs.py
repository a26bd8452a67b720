"""User names and dotless host names, known by the wording of a log line, a path or a command."""

import re
from collections.abc import Iterator

from regogate.detection.findings import Hit
from regogate.detection.page import Page
from regogate.detection.phrases import ARGUMENTS, HOST, NAME, NOBODY, USER, Phrase
from regogate.detection.words import EVERYDAY, PROSE, wordset

_ADDRESS = r"[0-9a-f]{0,4}[.:][0-9a-f.:]{2,40}"
# A word that no sentence would hold.
_ODD = r"(?=[a-z]{1,32}+(?:[0-9]|[._][a-z0-9]))"
_DATABASE_CLIENT = rf"(?:mysql(?:dump|admin)?|mariadb|psql|pg_dump|pg_restore|mongo(?:sh|dump)?|redis-cli) {ARGUMENTS}"
_NOT_A_HOME = PROSE | wordset("shared public default index.html index.php")

PHRASES = (
    # sshd, PAM, databases and systemd
    Phrase("user", r"user (?<=[ld] user ) ?(?P<user>[^\s\0]{1,64}+) (?:from )?(?:[0-9]{1,3}\.|[0-9a-f]{0,4}:)", NOBODY),
    Phrase("user", rf"user (?:(?<=for user )|(?<=invalid user )|(?<=illegal user )|(?<=by user )|(?<=of user )){USER}"),
    Phrase(
        "user",
        rf"user (?<![a-z]user )(?<!invalid user )(?:{_ODD}|(?={NAME} (?:from|not|logged|authenticated)\b)){USER}",
    ),
    Phrase("user", rf"user {USER} {_ADDRESS} port "),
    Phrase("user", r"user(?:name)? [\"'\[<](?P<user>[^\"'\]<>\n\0]{1,64}+)[\"'\]>]", NOBODY),
    Phrase("user", rf"username (?:is )?(?:{_ODD}|(?={NAME} (?:password|privilege|secret|not) )){USER}"),
    Phrase("user", rf"user(?:add|del|mod) (?:-[a-z] )?{USER}(?![^\n])"),
    Phrase(" for ", rf" for {USER} from (?:{_ADDRESS}|[\w.-]{{1,253}}+ port )"),
    Phrase(" for ", rf" for (?:(?<=failures for )|(?<=password changed for )|(?<=su for )){USER}"),
    Phrase("(uid=", rf" by {USER}\(uid="),
    Phrase("uid=", rf"uid=[0-9]{{1,10}}\({USER}\)"),
    Phrase("logged in as", rf"logged in as [\"']?{USER}"),
    # sudo, su and cron
    Phrase("sudo", rf"sudo(?:\[[0-9]{{1,10}}\])?: {{1,16}}{USER} : "),
    Phrase("sudo", rf"sudo\] password for {USER}"),
    Phrase("sudo", rf"sudo -u {USER}"),
    Phrase("su for", rf"su for {NAME} by {USER}"),
    Phrase("(to ", rf"\(to {USER}\) {NAME} on "),
    Phrase("(to ", rf"\(to {NAME}\) {USER} on "),
    Phrase("cron", rf"cron(?:d|tab)?\[[0-9]{{1,10}}\]: \({USER}\)"),
    # Mail, web and DHCP servers
    Phrase("imap", rf"imap\({USER}[),]"),
    Phrase("pop3", rf"pop3\({USER}[),]"),
    Phrase("connect from", rf"connect from {HOST}\["),
    Phrase("relay=", rf"relay={HOST}\["),
    Phrase(" - ", r" - (?P<user>[^\s\0\"-][^\s\0]{0,63}+) \[[0-9]{2}/[a-z]{3}/", NOBODY),
    Phrase(") via ", rf"\({HOST}\) via "),
    Phrase("dhcp", rf"dhcp[a-z]{{3,8}}\([\w.-]{{1,16}}\) [0-9.]{{7,15}} [0-9a-f:]{{17}} {HOST}"),
    Phrase("ip-", r"(?P<host>ip-(?<![\w-]ip-)[0-9]{1,3}(?:-[0-9]{1,3}){3})(?![0-9])"),
    Phrase("host ", rf"host (?<![a-z]host )[\"']?{_ODD}{HOST}"),
    # Network devices, VPNs and proxies
    Phrase("configured ", rf"configured (?:from \S{{1,64}}+|programmatically) (?:by [^\n]{{1,64}}? as |by ){USER}"),
    Phrase("login ", rf"login (?:ok|incorrect)(?: \([^\n\[]{{0,200}}\))?: \[(?:host/)?{USER}"),
    Phrase(
        "login ", rf"login (?:ok|incorrect)[^\n\[]{{0,200}}+\[{NAME}/(?<!\[host/)(?P<secret>[^<\]\n\0]{{1,128}}+)\]"
    ),
    Phrase("] peer connection", rf"\[{USER}\] peer connection initiated"),
    Phrase("cn=", r"cn=(?P<user>[^,=\n\0]{1,64}+), ?(?:ou=|cn=users)"),
    Phrase("cn=", rf"depth=0, (?:[^\n,]{{1,64}}+, ){{0,6}}cn={USER}"),
    Phrase("tcp_", rf" {USER} (?:hier_[a-z]{{1,12}}|direct|none|[a-z_]{{0,16}}parent(?:_hit)?)/(?![0-9]{{3}} )"),
    Phrase("hostname ", rf"hostname (?=[a-z]{{1,32}}+[0-9_-]){HOST}"),
    Phrase("host-name ", rf"host-name {HOST}"),
    # Cloud accounts and databases
    Phrase("arn:", rf":(?:user/(?:[\w.-]{{1,64}}+/){{0,8}}+|federated-user/|assumed-role/[\w+=,.@-]{{1,64}}+/){USER}"),
    Phrase("oracle:", rf"oracle:(?:thin|oci8?):{USER}/\"?(?P<secret>[^\s\"\0]{{1,128}})\"?@", NOBODY),
    Phrase("oracle:", rf"oracle:(?:thin|oci8?):[^\s]{{0,200}}@(?://)?{HOST}[:/]"),
    Phrase("sqlplus ", rf"sqlplus (?:-[a-z] )?{USER}/(?P<secret>[^\s@\0\u2e80-\uffef]{{1,128}}+)", NOBODY),
    Phrase(" -u", rf"{_DATABASE_CLIENT}-u ?[\"']?{USER}(?!:)"),
    Phrase(" -h", rf"{_DATABASE_CLIENT}-h ?{HOST}"),
    Phrase("create ", rf"create (?:user|role|login) {USER} (?:identified|with|password)\b"),
    Phrase("<user>", rf"<user>\s{{0,80}}+<name>{USER}<", NOBODY),
    # Paths and git
    Phrase("/home/", rf"/home/{USER}", _NOT_A_HOME),
    Phrase("/users/", rf"/users/(?<![a-z0-9}}]/users/)(?<!get /users/)(?![0-9]){USER}", _NOT_A_HOME),
    Phrase("\\users", rf"\\users\\{{1,2}}(?P<user>{NAME}(?: {NAME}(?=\\))?)", _NOT_A_HOME),
    Phrase("\\\\", rf"\\\\(?<![\w:.\\]\\\\)\\{{0,2}}{HOST}\\{{1,2}}[a-z]", EVERYDAY),
    Phrase(
        " <",
        r"(?:author|commit|committer|-by|from|to|cc):? {1,8}(?:(?<=: )|(?<=  )|(?<=author )|(?<=committer ))"
        r"\"?(?P<user>[^\s\"<>:\0][^\n\"<>:\0]{0,63}?)\"? <[^\s<>]{1,128}@",
    ),
)

_WINDOWS_ACCOUNT = re.compile(rf"\\(?<=[a-z0-9]\\)\\?({NAME})(?![\w\\])")
_WINDOWS_DOMAIN = re.compile(r"(?<![\w\\/.%-])[A-Z][A-Z0-9-]{1,14}\Z")
_BUILT_IN = wordset("authority builtin service hklm hkcu hkcr hku software system")


def windows_accounts(page: Page) -> Iterator[Hit]:
    r"""Find both halves of `DOMAIN\user`."""
    for match in _WINDOWS_ACCOUNT.finditer(page.lower):
        domain = _WINDOWS_DOMAIN.search(page.text, max(match.start() - 15, 0), match.start())
        if domain and domain[0].lower() not in _BUILT_IN and len(match[1]) > 1:
            yield *domain.span(), "host", domain[0]
            yield *match.span(1), "user", page.text[match.start(1) : match.end(1)]
