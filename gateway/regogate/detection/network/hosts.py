"""Host names, and the e-mail addresses and logins that end in one."""

import re
from collections.abc import Iterator

from regogate.detection.english import is_inflected
from regogate.detection.findings import Hit
from regogate.detection.network.domains import Domains
from regogate.detection.page import LETTERS, Page
from regogate.detection.words import EVERYDAY, LOG_LEVELS, PROSE, wordset

_LABEL = rf"[{LETTERS}0-9_-]"
_FROM_FIRST_DOT = re.compile(rf"\.(?=[0-9_-]{{0,62}}+[{LETTERS}])(?:{_LABEL}++\.)*{_LABEL}++")
_EARLIER_LABELS = re.compile(rf"{_LABEL}++(?:\.{_LABEL}++)*+")
# A port as tcpdump writes it, or what a dash or an underscore has glued on.
_TAIL = re.compile(r"(?:\.[0-9]+|(?<=\.[a-z]{3})[_-][^.]*|[_-]+)\Z")
_SPOKEN_OF = re.compile(
    r"(?:@|//|\b(?:host|hostname|server|domain|ping|dig|nslookup|ssh|curl|resolve|visit|connect[a-z]* to)[:= ] ?)\Z"
)
_ADDRESS_FOLLOWS = re.compile(r":(?:80|443|[0-9]{4,5})(?![0-9])| ?[\[(][0-9]{1,3}\.[0-9]")

_AFTER_AT = re.compile(rf"@(?:\[|([{LETTERS}0-9](?:{_LABEL}{{0,62}}+\.(?=[{LETTERS}0-9])){{0,16}}{_LABEL}{{0,63}}+))")
_MAILBOX = re.compile(rf"(?:[{LETTERS}0-9_.%+-]|(?<=[a-z])'(?=[a-z](?![a-z])))+")
_QUOTED_PRINTABLE = re.compile(r"=40((?:[a-z0-9-]{1,63}+(?:\.|=2e)){1,8}[a-z]{2,24}+)")
_PRINTABLE_MAILBOX = re.compile(r"(?:e2=|b2=|f5=|[a-z0-9_.+-])+")  # backwards
_BEFORE_ENDPOINT = re.compile(r"/(?:\[af_inet6?\])?[0-9]{1,3}(?:\.[0-9]{1,3}){3}:[0-9]{1,5}(?![0-9/])")
_IN_AUTHORITY = re.compile(r"://[^\s/\"',]*\Z")
_NOT_A_MACHINE = re.compile(r"v?[0-9]|sha[0-9]|[0-9a-f]{6,}\Z|(?:latest|next|main|master|head|stable|beta)\Z")
_FILE = re.compile(r".*\.(?:png|jpe?g|gif|svg|webp|js|css|json|service|socket|timer|slice|target|mount|txt|log)")

_AFTER_TIME = re.compile(
    r":[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,9})?(?:z|[+-][0-9]{2}:?[0-9]{2})? "
    r"([a-z][\w.-]{0,252}+) (?=([\w./()@%-]{1,80}+)(\[[0-9]{1,10}\])?(:)?)",
    re.ASCII,
)
_BSD_DATE = re.compile(r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec) [ 0-9]?[0-9] [0-9]{2}\Z")
_BSD_LINE = re.compile(rf"(?:^|[\n>]){_BSD_DATE.pattern}")
_ISO_DATE = re.compile(r"(>1 )?[0-9-]{10}t[0-9]{2}\Z")
_PROGRAMS = wordset("""
    kernel sudo su cron crontab logger init named dhclient dnsmasq dovecot postfix nginx haproxy openvpn charon pluto
    filterlog audit login passwd useradd usermod root last
""")
_NOT_A_SENDER = PROSE | LOG_LEVELS | {"localhost", "utc", "gmt", "am", "pm", "stdout", "stderr"}


def dotted(domains: Domains, page: Page) -> Iterator[Hit]:
    """Find host names that have a domain."""
    lower = page.lower
    for match in _FROM_FIRST_DOT.finditer(lower):
        start = page.run_start(match.start(), _EARLIER_LABELS, 254)
        name = lower[start : match.end()].lstrip("._-")
        start = match.end() - len(name)
        if len(name) > 260 or "." not in (name := _TAIL.sub("", name)):
            continue
        end = start + len(name)
        raw_start, raw_end = page.raw_span(start, end)
        defanged = "[" in page.raw[raw_start:raw_end]
        vouched = defanged or _SPOKEN_OF.search(page.before(start, 16)) or _ADDRESS_FOLLOWS.match(lower, end)
        called = lower.startswith("(", end) and not vouched
        if defanged and domains.has_suffix(name):
            yield start, end, "host", page.text[start:end]
        elif length := domains.host_length(page.text[start:end], vouched=bool(vouched), called=called):
            yield start, start + length, "host", page.text[start : start + length]


def mailboxes(domains: Domains, page: Page) -> Iterator[Hit]:
    """Find e-mail addresses, and both halves of a login such as `jsmith@web01`."""
    for match in _AFTER_AT.finditer(page.lower):
        at = match.start()
        mailbox = page.lower[page.run_start(at, _MAILBOX, 128) : at].rpartition("..")[2].lstrip("._%+-")
        start = at - len(mailbox)
        if not mailbox or _IN_AUTHORITY.search(page.before(start, 200)):
            continue
        domain = (match[1] or "").rstrip("_-")
        # A full stop with no space after it must not take the next word along.
        if (
            not domains.has_suffix(domain)
            and domains.has_suffix(shorter := domain.rpartition(".")[0])
            and "." in shorter
        ):
            domain = shorter
        end = at + 1 + len(domain)
        if _FILE.fullmatch(domain):
            continue
        if "." in domain and (domain.rpartition(".")[2].isalpha() or domains.has_suffix(domain)):
            yield start, end, "email", page.text[start:end]
        elif not domain or re.fullmatch(r"[0-9]+(?:\.[0-9]+){3}", domain):
            yield start, at, "user", page.text[start:at]
        elif len(domain) > 1 and page.before(start, 1) != "/" and not _NOT_A_MACHINE.match(domain):
            yield start, at, "user", page.text[start:at]
            if domain != "localhost":
                yield at + 1, end, "host", page.text[at + 1 : end]


def printable_mailboxes(domains: Domains, page: Page) -> Iterator[Hit]:
    """Find e-mail addresses in quoted-printable, which writes `@` as `=40`."""
    for match in _QUOTED_PRINTABLE.finditer(page.lower):
        start = page.run_start(match.start(), _PRINTABLE_MAILBOX, 128)
        if start < match.start() and domains.has_suffix(match[1].replace("=2e", ".")):
            written = page.text[start : match.end()]
            yield start, match.end(), "email", re.sub("=(..)", lambda code: chr(int(code[1], 16)), written)


def vpn_clients(page: Page) -> Iterator[Hit]:
    """Find the name in OpenVPN's `name/address:port`."""
    for match in _BEFORE_ENDPOINT.finditer(page.lower):
        start = page.run_start(match.start(), _MAILBOX, 64)
        name = page.lower[start : match.start()]
        if name[:1].isalpha() and name not in EVERYDAY and page.before(start, 1) != "/":
            yield start, match.start(), "user", page.text[start : match.start()]


def syslog_senders(page: Page) -> Iterator[Hit]:
    """Find the host between a syslog line's time and its program."""
    lower = page.lower
    for match in _AFTER_TIME.finditer(lower):
        if match[1] in _NOT_A_SENDER:
            continue
        start, end = match.span(1)
        sender = page.text[start:end]
        if match[3] or (_is_header(page.before(match.start(), 16), match[4]) and not _is_remark(sender, match[2])):
            yield start, end, "host", sender


def _is_remark(sender: str, program: str) -> bool:
    """Tell a note in a ticket, such as `Customer called:`, from `gw kernel:`."""
    program = program.rstrip(".")
    if not (sender.isalpha() and program.isalpha()) or program in _PROGRAMS:
        return False
    if program in PROSE or is_inflected(program):
        return True
    return not program.endswith("d") and (sender.istitle() or sender == "customer")


def _is_header(date: str, colon: str | None) -> bool:
    iso = _ISO_DATE.search(date)
    if colon:
        return bool(iso or _BSD_DATE.search(date))
    return bool(iso[1] if iso else _BSD_LINE.search(date))
