"""Passwords that only their place marks: in password files, in connection strings, and encoded with a user's name."""

import binascii
import re
from collections.abc import Iterator

from regogate.privacy.detection.credentials import values
from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.page import Page

_END = r"\s\"'`\0\u2e80-\uffef"
_NAME = r"[a-z_][\w.@$-]{0,63}+"
# Each starts at the colon after the first field.
_RECORD = re.compile(
    rf":(?:(?:[0-9]{{4,5}}|\*):(?:{_NAME}|\*):(?:(?P<user>{_NAME})|\*):(?P<pgpass>(?:\\.|[^{_END}:]){{1,256}}+)(?!:)"
    r"|[0-9]{3,7}:(?P<windows>[0-9a-f]{32}:[0-9a-f]{32}):::"
    r"|(?P<shadow>[a-z0-9./]{13}):[0-9]{5}:[0-9]{0,5}:"
    r"|(?P<hashed>!?\$(?:[156y]|2[aby]|apr1)\$|\{sha\}))"
)
_FIRST_FIELD = re.compile(r"(?<![\w.:/*-])(?:[a-z0-9_][\w.-]{0,100}|\*)\Z", re.ASCII)
_SOURCE_FILE = re.compile(r"\.(?:[ch]|cc|cpp|css|go|html|java|jsx?|json|log|md|php|py|rb|rs|sh|tsx?|txt|ya?ml)\Z")
_IPV6 = re.compile(r"[0-9a-f:]+")

# Go's MySQL driver names the protocol. Elsewhere a port, a database or an address shows that a server is meant.
_SERVER = re.compile(
    r"@(?:(?P<driver>(?:tcp[46]?|unix|cloudsql)\(|/[a-z]|\([\w.-]{1,253}+[:)])|(?!sha[0-9])"
    r"(?:[a-z][\w.-]{0,252}+(?P<port>:[0-9]{2,5}(?!\w)|/[a-z])?|(?P<address>[0-9]{1,3}(?:\.[0-9]{1,3}){3})))"
)
_ACCOUNT = re.compile(rf"(?<![^{_END}=(])(?P<user>[a-z_][\w.-]{{0,63}}+):(?!//)(?P<secret>[^{_END}]{{1,80}}+)\Z")
_SCHEMES = frozenset(
    {"mailto", "sip", "sips", "xmpp", "acct", "smtp", "from", "to", "cc", "npm", "jdbc", "user", "email"}
)

_ENCODED = re.compile(r"(?:auth[\"']?\s{0,4}[:=]\s{0,4}[\"']?|basic )([a-z0-9+/]{6,1024}+={0,2})(?![\w-])")
_USER_AND_PASSWORD = re.compile(rb"[\w.@$+\\-]*:[ -~]+\n?")


def password_files(page: Page) -> Iterator[Hit]:
    """Find the accounts and passwords in lines of `.pgpass`, `.htpasswd`, `/etc/shadow` and Windows hash dumps."""
    for match in _RECORD.finditer(page.lower):
        if not (first := _FIRST_FIELD.search(page.before(match.start(), 102))):
            continue
        start, field = match.start() - len(first[0]), match.lastgroup or ""
        if field == "pgpass":
            # Such a line could also be grep's, or an IPv6 address.
            if _SOURCE_FILE.search(first[0]) or _IPV6.fullmatch(match[0]) or values.is_stand_in(match[field]):
                continue
            if first[0][0].isalpha() and first[0] != "localhost":
                yield start, match.start(), "host", page.text[start : match.start()]
            if match["user"]:
                yield *match.span("user"), "user", page.text[match.start("user") : match.end("user")]
        else:
            yield start, match.start(), "user", page.text[start : match.start()]
        if field != "hashed":
            yield *match.span(field), "secret", ""


def connection_strings(page: Page) -> Iterator[Hit]:
    """Find the user and password in `user:password@host` with no scheme before it."""
    for server in _SERVER.finditer(page.lower):
        offset = max(server.start() - 128, 0)
        if page.text.find(":", offset, server.start()) < 0:
            continue
        account = _ACCOUNT.search(page.lower, offset, server.start())
        if not account or (account["user"] in _SCHEMES and not server["driver"]):
            continue
        password = page.text[account.start("secret") : server.start()]
        # `owner:jane7@example.com` is a label and an address.
        is_odd = values.looks_like_password(password) and not re.fullmatch(r"[a-z0-9._+-]+|.*[/:,=].*", password)
        if (server.lastgroup and "/" not in password and not values.is_stand_in(password)) or is_odd:
            yield *account.span("user"), "user", page.text[account.start() : account.end("user")]
            yield *account.span("secret"), "secret", ""


def encoded_pairs(page: Page) -> Iterator[Hit]:
    """Find `user:password` in base64, as Docker's and npm's settings and basic authentication hold it."""
    for match in _ENCODED.finditer(page.lower):
        encoded = page.text[match.start(1) : match.end(1)].rstrip("=")
        if len(encoded) % 4 != 1 and _USER_AND_PASSWORD.fullmatch(binascii.a2b_base64(encoded + "==")):
            yield *match.span(1), "secret", ""
