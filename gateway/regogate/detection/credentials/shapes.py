"""Secrets that can be known by their shape alone."""

import re
from collections.abc import Iterator

from regogate.detection.findings import Hit
from regogate.detection.page import Page

_VENDOR_KEYS = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])",  # AWS
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}",  # GitLab
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/=]{16,}",  # Stripe
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}|sk-[A-Za-z0-9]{20,}",  # Anthropic, OpenAI
    r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",  # Slack
    r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",  # Google
    r"SG\.[\w-]{16,64}\.[\w-]{16,}",  # SendGrid
    r"(?:npm|hf|gsk|shpat|shpss|do[opr]_v1)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|dckr_pat_[\w-]{20,}",
    r"hv[sbr]\.[\w-]{20,}|tskey-[\w-]{16,}|AGE-SECRET-KEY-1[A-Z0-9]{50,}",  # Vault, Tailscale, age
)
# The header and the claims are not consumed unless the whole token is there, so the start must not repeat.
_JWT = r"(?<![_-])eyJ[\w-]{8,}+(?:\.[\w-]*+){1,3}\.[\w-]*+"
_KEY = re.compile(rf"(?<![A-Za-z0-9])(?=[\w.-]{{11}})(?:{'|'.join(_VENDOR_KEYS)}|{_JWT})", re.ASCII)

# Thirty-two bytes in base64, as WireGuard writes its keys. Digests have the same shape, but are labelled.
_PADDED_KEY = re.compile(r"=(?<=(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=)(?![A-Za-z0-9+/=])")
_DIGEST = re.compile(r"(?:sha-?256|h1)[-:= ]{1,2}\Z")

_PASSWORD_HASH = re.compile(
    r"\$(?:[145678y]|14|2[abxy]|apr1|argon2i?d?|scrypt|sha1|pbkdf2[\w-]{0,8})\$[\w./$=,+]{19,}[\w./]"
    r"|\$9\$[\w./$-]{8,}[\w./-]",  # Cisco and Juniper
    re.ASCII,
)
_WEBHOOK = re.compile(r"/(?<=hooks\.slack\.com/)services/([\w/]{20,})", re.ASCII)

_PEM_START = re.compile(r"-----BEGIN [A-Za-z0-9 ]{0,32}(?:PRIVATE KEY|Static key)[A-Za-z0-9 ]{0,8}-----")
_PEM_REST = re.compile(r"(?:[^-\0]++|-(?!----))*+-----END [A-Za-z0-9 ]{1,48}-----")
_PEM_CUT_SHORT = re.compile(r"(?:\s{1,16}+(?:[A-Za-z0-9+/=]{16,}+|[\w-]{1,20}: [^\n\0]{1,80}+))*+")


def keys(page: Page) -> Iterator[Hit]:
    """Find vendors' API keys and JSON web tokens."""
    for match in _KEY.finditer(page.text):
        yield match.start(), match.start() + len(match[0].rstrip(".")), "secret", ""


def padded_keys(page: Page) -> Iterator[Hit]:
    """Find 256-bit keys in base64. A public key can't be told from a private one, so both count."""
    for match in _PADDED_KEY.finditer(page.text):
        if not _DIGEST.search(page.before(match.end() - 44, 9)):
            yield match.end() - 44, match.end(), "secret", ""


def password_hashes(page: Page) -> Iterator[Hit]:
    """Find hashes in the form that `crypt` writes."""
    for match in _PASSWORD_HASH.finditer(page.text):
        yield *match.span(), "secret", ""


def webhooks(page: Page) -> Iterator[Hit]:
    """Find the part of a Slack webhook's path that grants access."""
    for match in _WEBHOOK.finditer(page.lower):
        yield *match.span(1), "secret", ""


def private_keys(page: Page) -> Iterator[Hit]:
    """Find private keys in PEM, even when the end is missing."""
    for match in _PEM_START.finditer(page.text):
        rest = _PEM_REST.match(page.text, match.end()) or _PEM_CUT_SHORT.match(page.text, match.end())
        if rest and rest[0]:
            yield match.start(), rest.end(), "secret", ""
