"""IP addresses, networks and hardware addresses."""

import ipaddress
import re
from collections.abc import Iterator

from regogate.privacy.detection.findings import PUBLIC, Hit
from regogate.privacy.detection.network import constants
from regogate.privacy.detection.network.syntax import Line
from regogate.privacy.detection.page import Page

# A pattern that opens with one character class, and looks behind only then, lets the engine skip ahead.
_DOTTED = re.compile(r"[0-9](?<![0-9]{2})[0-9]{0,2}+(?:\.[0-9]++){3,}+")
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|[01][0-9][0-9]|[0-9][0-9]?+)"
# tcpdump and BSD's netstat write the port as a fifth number.
_IPV4 = re.compile(rf"({_OCTET}\.{_OCTET}\.{_OCTET}\.{_OCTET})(?:\.[0-9]{{2,5}})?")
_VERSION = re.compile(
    r"(?:(?<![a-z])(?:v|ver|rv|firmware|section|oid)|version)[\"']?(?: is)?[ :=.]{0,3}[\"']?\Z|version>\Z"
    r"|(?:chrome|chromium|crios|edg[ea]?|edgios|opr|opera|firefox|safari|browser|vivaldi|webkit|openresty)/\Z|~~\Z"
)
# What most often stands before an address in a log, and so spares the search for a version.
_BEFORE_A_PEER = ("from ", "\n", "src=", "dst=", "host=")
# These count only where the first number is one digit, as nearly every version's is.
_RELEASE = re.compile(
    r"(?:version\w{0,9}[\"']?(?:[(>]| ?[:=] ?| => )[\"']?|@(?:since|deprecated) +|\u00a7 ?|\b(?:sec|sect|ch)\. ?"
    r"|\b(?:section-|sections |chapter |clause |release )|\brfc ?[0-9]{3,4}\]?,? |~> ?|\([<>]?= "
    r"|(?:\A|\n)(?![\w-]*(?:ip|addr|host|src|dst|dns|server|peer|gateway|client|remote|target))"
    r"[a-z][\w-]{2,40}[=~>]=)\Z"
)
# An SVG path runs its numbers together: `1.5.3.2` is 1.5, .3 and .2.
_DRAWING = re.compile(r"[\"'](?:(?<= d=.)m|m ?-?[0-9.]{1,12}+[ ,-])[0-9 ,.mzlhvcsqtae-]{16,}+(?=[\"'])")
_PACKAGE_FILE = re.compile(r"\.(?:jar|gem|nupkg|tar|tgz|whl|dist-info)\b")
_WILDCARD = re.compile(
    rf"(?<![\w.])(?<![=~]=)(?=[1-9][0-9])({_OCTET}(?:\.{_OCTET}){{1,2}})"
    r"((?:\.(?:\*|x{1,3})){1,2})(?![\w*]|\.[\w*])"
)
_PREFIX_LENGTH = re.compile(r"/([0-9]{1,3})(?![0-9]|\.[0-9])")

_COLONS = re.compile(r":(?=:|(?:[0-9a-f]{1,4}:){5})[0-9a-f:]*+(?:(?:\.[0-9]{1,3}){3})?")
_HEX_AND_COLONS = re.compile(r"[0-9a-f:]+")
# Slices and scoped names, such as `[1::2]` and `Face::add`, are valid addresses too.
_IPV6_LIKE = re.compile(r"(?=.*[0-9])(?=.*(?:[0-9a-f]{3}|\.))|(?:0:){7}|::1\Z")
_SLICE = re.compile(r"[0-9]{0,3}::[0-9]{1,4}")
_ZONE = re.compile(r"%[a-z0-9_]{1,32}")

_PAIRS = re.compile(r"([:-])[0-9a-f]{1,2}(?:\1[0-9a-f]{1,2}(?![0-9a-f])){4,}+")
_HEX = re.compile(r"[0-9a-f]+")
_QUADS = re.compile(r"\.(?<=(?<![0-9a-z.])[0-9a-f]{4}\.)[0-9a-f]{4}\.[0-9a-f]{4}(?![0-9a-z]|\.[0-9a-f])")
# Matched from the first dash. A neighbouring group makes it part of something longer, such as a UUID.
_DASHED = re.compile(
    r"-(?:(?<=(?<![0-9a-z])(?<![0-9a-z]-)[0-9a-f]{4}-)[0-9a-f]{4}-[0-9a-f]{4}"
    r"|(?<=(?<![0-9a-z])(?<![0-9a-z]-)[0-9a-f]{6}-)[0-9a-f]{6})(?![0-9a-z]|-[0-9a-z])"
)
_TIMESTAMP = re.compile(r"[1-9][0-9].(?:0[1-9]|1[0-2]).[0-3][0-9].[0-2][0-9].[0-5][0-9].[0-5][0-9]")


def ipv4(page: Page) -> Iterator[Hit]:
    """Find IPv4 addresses and networks, even glued to other text, but not version numbers."""
    lower = page.lower
    if '"' in lower or "'" in lower:
        lower = _DRAWING.sub(lambda drawing: " " * len(drawing[0]), lower)
    for match in _DOTTED.finditer(lower):
        if address := _IPV4.fullmatch(match[0]):
            start, end = match.start(), match.start() + address.end(1)
            is_a_peer = lower.endswith(_BEFORE_A_PEER, 0, start)
            if not is_a_peer and _VERSION.search(lower, start - 14 if start > 14 else 0, start):
                continue
            written = address[1]
            if written[1] == "." and _is_release(page, start, end):
                continue
            yield start, end, "ip", written
            is_constant = written.startswith(("127.", "0.", "255.")) and constants.is_constant_ipv4(written)
            if is_constant:
                yield start, end, PUBLIC, ""
            if page.lower.startswith("/", end):
                yield from _network(page, start, end, is_constant=is_constant)


def _is_release(page: Page, start: int, end: int) -> bool:
    before = page.before(start, 48)
    reads_so = _RELEASE.search(before) or (before.endswith("-") and _PACKAGE_FILE.match(page.lower, end))
    return bool(reads_so) and "dhcp" not in before and not Line(page, start, end).is_logged


def wildcards(page: Page) -> Iterator[Hit]:
    """Find networks written as `192.168.7.*` or `10.1.x.x`."""
    for match in _WILDCARD.finditer(page.lower):
        octets = [str(int(octet)) for octet in match[1].split(".")]
        if len(octets) + match[2].count(".") == 4 and not _VERSION.search(page.before(match.start(), 14)):
            address = ".".join([*octets, "0", "0"][:4])
            yield *match.span(), "cidr", f"{address}/{8 * len(octets)}"
            yield *match.span(), "ip", address


def ipv6(page: Page) -> Iterator[Hit]:
    """Find IPv6 addresses and networks."""
    lower = page.lower
    for match in _COLONS.finditer(lower):
        start = page.run_start(match.start(), _HEX_AND_COLONS, 48)
        if match.end() - start <= 64 and (span := _ipv6_within(page, start, match.end())):
            start, end = span
            zone = _ZONE.match(lower, end)
            yield start, zone.end() if zone else end, "ip", page.text[start:end]
            is_constant = lower[start] in ":0" and constants.is_constant_ipv6(lower[start:end])
            if is_constant:
                yield start, zone.end() if zone else end, PUBLIC, ""
            yield from _network(page, start, end, is_constant=is_constant)


def _ipv6_within(page: Page, start: int, end: int) -> tuple[int, int] | None:
    """Peel off what a run of hex digits and colons took from its neighbours: the `c:` of `src:`, or a port."""
    lower = page.lower
    first_colon, last_colon = lower.index(":", start), lower.rindex(":", start, end)
    starts = [start, first_colon + 1]
    if first_colon - start > 4 or (start and lower[start - 1].isalnum() and lower[start - 1].isascii()):
        whole_group = first_colon - start >= 4 and lower[first_colon - 4] in "2f"
        starts = [first_colon - 4 if whole_group else first_colon + 1]
    ends = [end, last_colon]
    if "g" <= lower[end : end + 1] <= "z" and not lower[end - 1].isdigit():
        ends = [last_colon]
    for left in starts:
        for right in ends:
            if _IPV6_LIKE.match(candidate := lower[left:right]) or (
                candidate == "::" and lower.startswith("/0", right)
            ):
                try:
                    ipaddress.IPv6Address(candidate)
                except ValueError:
                    continue
                is_slice = (
                    _SLICE.fullmatch(candidate)
                    and re.fullmatch(r"\w\[", page.before(left, 2))
                    and not lower.startswith("]:", right)
                )
                return None if is_slice else (left, right)
    return None


def _network(page: Page, start: int, end: int, *, is_constant: bool) -> Iterator[Hit]:
    if length := _PREFIX_LENGTH.match(page.lower, end):
        network = page.text[start : length.end()]
        try:
            ipaddress.ip_network(network)
        except ValueError:
            return
        yield start, length.end(), "cidr", network
        if is_constant:
            yield start, length.end(), PUBLIC, ""


def macs(page: Page) -> Iterator[Hit]:
    """Find hardware addresses written in pairs. Longer runs of pairs are fingerprints, with two exceptions."""
    for match in _PAIRS.finditer(page.lower):
        separator = match[1]
        start = page.run_start(match.start(), _HEX, 3)
        pairs = page.text[start : match.end()].split(separator)
        glued = "g" <= page.before(start, 1) <= "z"
        # The first piece may end a label, as in `mac:`, or be DHCP's hardware type.
        if len(pairs[0]) not in (1, 2) or (len(pairs) > 6 and glued) or (len(pairs) == 7 and pairs[0] in ("1", "01")):
            if len(pairs) == 6 and len(pairs[0]) == 3 and not pairs[0].isdigit():
                start, pairs[0] = start + 1, pairs[0][1:]
            else:
                start += len(pairs.pop(0)) + 1
        # Netfilter logs the whole Ethernet header: destination, source and type.
        header = len(pairs) == 14 or (len(pairs) > 14 and page.before(start, 4) == "mac=")
        for address in (pairs[:6], pairs[6:12]) if header else (pairs[:6],) if len(pairs) in (6, 7) else ():
            written = separator.join(address)
            # BSD drops leading zeros, but only between colons.
            complete = len(written) == 17 or (separator == ":" and not "".join(address).isdigit())
            if complete and not (separator == "-" and _TIMESTAMP.fullmatch(written)):
                yield start, start + len(written), "mac", separator.join(pair.zfill(2) for pair in address)
            start += len(written) + 1


def dashed_macs(page: Page) -> Iterator[Hit]:
    """Find hardware addresses as HP and Huawei write them."""
    for match in _DASHED.finditer(page.lower):
        start, end = match.start() - (4 if match[0].count("-") == 2 else 6), match.end()
        digits = page.lower[start:end].replace("-", "")
        if digits.startswith("00") or not digits.isdigit() or "mac" in page.before(start, 16):
            yield start, end, "mac", bytes.fromhex(digits).hex(":")


def dotted_macs(page: Page) -> Iterator[Hit]:
    """Find hardware addresses as Cisco writes them."""
    for match in _QUADS.finditer(page.lower):
        start, end = match.start() - 4, match.end()
        address = page.text[start:end]
        if address.startswith("00") or not address.replace(".", "").isdigit():
            yield start, end, "mac", address
