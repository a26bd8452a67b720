"""Private keys, password hashes and webhooks, which are known by their shape alone."""

import re
from collections.abc import Iterator

from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.page import Page

_CRYPT = re.compile(
    r"\$(?:(?:[145678y]|14|2[abxy]?|gy|apr1|argon2i?d?|scrypt|sha1|md5|bcrypt-sha256|pbkdf2[\w-]{0,8}|[PHSA])\$"
    r"[\w./$=,+]{19,}[\w./=]"
    r"|9\$[\w./$-]{8,}[\w./-]"  # Cisco and Juniper
    r"|(?:krb5(?:tgs|asrep)|DCC2)\$[\w./$*@#:~-]{30,}+)",
    re.ASCII,
)
# Django, Werkzeug and PostgreSQL put the method first. Each is found from its first `$`.
_METHOD = re.compile(
    r"(?<![\w-])(?:pbkdf2[_:]sha[0-9]{1,3}(?::[0-9]{1,8})?|scrypt(?::[0-9]{1,8}){0,3}|argon2|bcrypt(?:_sha256)?"
    r"|scram-sha-[0-9]{1,3}|sha1|sha256|md5)\Z",
    re.ASCII,
)
_AFTER_A_METHOD = re.compile(r"\$(?<=[0-9t]\$)(?=[\w$=,:+/.]{0,80}?\$)[\w./$=,:+]{28,}[\w./=+]", re.ASCII)
_LDAP = re.compile(r"\{(?:s?sha[0-9]{0,3}|s?md5|crypt|pbkdf2[\w-]{0,8}|argon2|bcrypt|scrypt)\}[\w./$=,+]{12,}[\w./=]")
_MYSQL = re.compile(r"\*(?<![\w*]\*)[0-9A-F]{40}(?![\w*])", re.ASCII)

# Each is a host, or a part of one, and the path up to the part that grants access.
WEBHOOKS = {
    "hooks.slack": r"(?:-gov)?\.com/(?:services|workflows|triggers)/",
    "/api/webhooks/": r"(?=[0-9]{15})",  # Discord
    ".office.com/webhook": r"(?:b2)?/",  # Teams
    "hooks.zapier.com/hooks/": r"(?:catch|standard)/",
    "/bot/v2/hook/": "",  # Lark
    "/hooks/": r"(?=[a-z0-9]{26}(?![\w./-]))(?![a-z]{26})",  # Mattermost
}
_WEBHOOK = re.compile(
    rf"(?:{'|'.join(re.escape(start) + rest for start, rest in WEBHOOKS.items())})([\w/@-]{{12,}})", re.ASCII
)

_PEM_START = re.compile(
    r"----(?:-BEGIN| BEGIN) [A-Za-z0-9 ]{0,32}(?:PRIVATE KEY|SECRET KEY|Static key)[A-Za-z0-9 ]{0,8}[- ]----"
)
_PEM_REST = re.compile(r"(?:[^-\0]++|-(?!---))*+----[- ]END [A-Za-z0-9 ]{1,48}[- ]----")
_PEM_CUT_SHORT = re.compile(r"(?:\s{1,16}+(?:[A-Za-z0-9+/=]{16,}+|[\w-]{1,20}: [^\n\0]{1,80}+))*+")
_ENCODED = re.compile(r"[A-Za-z0-9+/]{16}")
_PUTTY = re.compile(
    r"Private-Lines: [0-9]{1,3}\s{1,16}+([A-Za-z0-9+/=]{16,}+(?:\s{1,16}+[A-Za-z0-9+/=]{4,}+(?!-))*+"
    r"(?:\s{1,16}+Private-MAC: [0-9a-f]++)?)"
)
_JWK_MEMBER = re.compile(r"[\"'](?:[dpqk]|d[pq]|qi)[\"']: ?[\"']([\w+/=-]{16,}+)[\"']", re.ASCII)
_JWK_REACH = 4096


def dollar_hashes(page: Page) -> Iterator[Hit]:
    """Find password hashes whose fields are separated by `$`, as `crypt` writes them."""
    for match in _CRYPT.finditer(page.text):
        yield *match.span(), "secret", ""
    for match in _AFTER_A_METHOD.finditer(page.text):
        if method := _METHOD.search(page.before(match.start(), 32)):
            yield match.start() - len(method[0]), match.end(), "secret", ""


def ldap_hashes(page: Page) -> Iterator[Hit]:
    """Find password hashes that start with `{SSHA}` or the like."""
    for match in _LDAP.finditer(page.lower):
        yield *match.span(), "secret", ""


def mysql_hashes(page: Page) -> Iterator[Hit]:
    """Find MySQL's native password hashes."""
    for match in _MYSQL.finditer(page.text):
        yield *match.span(), "secret", ""


def webhooks(page: Page) -> Iterator[Hit]:
    """Find the part of a webhook's path that grants access."""
    for match in _WEBHOOK.finditer(page.lower):
        yield *match.span(1), "secret", ""


def private_keys(page: Page) -> Iterator[Hit]:
    """Find private keys in PEM, PGP's armour and SSH2's, even when the end is missing."""
    for match in _PEM_START.finditer(page.text):
        rest = _PEM_REST.match(page.text, match.end()) or _PEM_CUT_SHORT.match(page.text, match.end())
        # A program that reads keys names both markers, with no key between them.
        if rest and _ENCODED.search(rest[0]):
            yield match.start(), rest.end(), "secret", ""


def putty_keys(page: Page) -> Iterator[Hit]:
    """Find the private half of a PuTTY key file."""
    for match in _PUTTY.finditer(page.text):
        yield *match.span(1), "secret", ""


def web_keys(page: Page) -> Iterator[Hit]:
    """Find the private members of a JSON web key."""
    for match in _JWK_MEMBER.finditer(page.text):
        if page.text.find("kty", max(match.start() - _JWK_REACH, 0), match.end() + _JWK_REACH) >= 0:
            yield *match.span(1), "secret", ""
