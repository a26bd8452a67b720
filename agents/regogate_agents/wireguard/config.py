"""Reads and edits the text of a wg-quick config. An edit leaves every other line as it was, byte for byte."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_interface, ip_network

from regogate.executor import Failed
from regogate_agents.wireguard import keys
from regogate_agents.wireguard.state import Peer, State, in_order

NAME = r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,39}"
"""Of a peer. It is shorter than a key, so that one argument can take either."""
_NAME_COMMENT = re.compile(rf"\s*#\s*name\s*[=:]\s*({NAME})\s*", re.IGNORECASE | re.ASCII)


@dataclass
class _Section:
    start: int
    settings: list[tuple[int, str, str]] = field(default_factory=list)
    """Each one's line, its key in lower case, and its value."""

    @property
    def end(self) -> int:
        """The last line that says something. Comments below it may be about the next section."""
        return self.settings[-1][0] if self.settings else self.start

    def lines(self, key: str) -> list[int]:
        return [line for line, name, _ in self.settings if name == key]

    def last(self, key: str) -> str | None:
        return next(("".join(value.split()) for _, name, value in reversed(self.settings) if name == key), None)

    def items(self, key: str) -> list[str]:
        return [item for _, name, value in self.settings if name == key for item in value.replace(",", " ").split()]

    def key(self, name: str) -> str | None:
        if (value := self.last(name)) is not None and not re.fullmatch(keys.PATTERN, value):
            raise ValueError
        return value


class Config:
    """The config of `interface`. Raises `Failed` if it is ill-formed, and never quotes it, since it holds keys."""

    def __init__(self, interface: str, text: str) -> None:
        self.interface, self.text = interface, text
        self._lines: list[str] = re.findall(r"[^\n]*\n|[^\n]+", text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        # Like wg-quick, take several [Interface] sections for one.
        self._own = _Section(0)
        self._peers: list[_Section] = []
        self._split()
        self.state = self._state()
        self.table = self._own.last("table") or "auto"

    def with_peer(self, peer: Peer) -> "Config":
        """Return it with one more peer, at the end."""
        settings = {
            "# Name": peer.name,
            "PublicKey": peer.public_key,
            "PresharedKey": peer.preshared_key,
            "AllowedIPs": ", ".join(in_order(peer.networks)),
            "Endpoint": peer.endpoint,
            "PersistentKeepalive": peer.keepalive,
        }
        lines = self._ended()
        gap = [self._newline] if lines and lines[-1].strip() else []
        return self._of([*lines, *gap, section("Peer", settings).replace("\n", self._newline)])

    def without_peer(self, public_key: str) -> "Config":
        """Return it without that peer's settings and name. Other lines of comment stay."""
        dropped: set[int] = set()
        for each in self._sections_of(public_key):
            dropped |= {each.start, *(line for line, _, _ in each.settings), *self._names(each)}
            if each.start and not self._lines[each.start - 1].strip():
                dropped.add(each.start - 1)
        return self._of([line for number, line in enumerate(self._lines) if number not in dropped])

    def with_private_key(self, key: str) -> "Config":
        """Return it with `key` in place of its private key."""
        return self._of(_replaced(self._lines, self._own.lines("privatekey"), key))

    def with_preshared_key(self, public_key: str, key: str) -> "Config":
        """Return it with `key` as that peer's preshared key, whether or not it had one."""
        sections = self._sections_of(public_key)
        if present := [line for each in sections for line in each.lines("presharedkey")]:
            return self._of(_replaced(self._lines, present, key))
        lines = self._ended()
        lines.insert(sections[-1].end + 1, f"PresharedKey = {key}{self._newline}")
        return self._of(lines)

    def _split(self) -> None:
        current = None
        for number, line in enumerate(self._lines):
            said = line.removeprefix("\ufeff").partition("#")[0].strip()
            key, equals, value = said.partition("=")
            key = "".join(key.split()).lower()
            if key == "[interface]":
                current = self._own
            elif key == "[peer]":
                self._peers.append(current := _Section(number))
            elif current and equals:
                current.settings.append((number, key, value.strip()))
            elif said:
                raise self._ill_formed(f"line {number + 1}")

    def _state(self) -> State:
        peers: dict[str, Peer] = {}
        for each in self._peers:
            try:
                peer = self._peer(each, peers)
            except ValueError:
                raise self._ill_formed(f"the [Peer] at line {each.start + 1}") from None
            peers[peer.public_key] = peer
        try:
            addresses = tuple(map(ip_interface, self._own.items("address")))
            return State(self._own.key("privatekey"), int(self._own.last("listenport") or 0), addresses, peers)
        except ValueError:
            raise self._ill_formed("[Interface]") from None

    def _peer(self, found: _Section, earlier: dict[str, Peer]) -> Peer:
        if not (key := found.key("publickey")):
            raise ValueError
        twin = earlier.get(key, Peer(key, frozenset()))
        return Peer(
            key,
            twin.networks | {ip_network(item, strict=False) for item in found.items("allowedips")},
            found.key("presharedkey") or twin.preshared_key,
            name=next(iter(self._names(found).values()), twin.name),
            endpoint=found.last("endpoint") or twin.endpoint,
        )

    def _names(self, peer: _Section) -> dict[int, str]:
        matches = {line: _NAME_COMMENT.fullmatch(self._lines[line]) for line in range(peer.start, peer.end)}
        return {line: match[1] for line, match in matches.items() if match}

    def _sections_of(self, public_key: str) -> list[_Section]:
        return [each for each in self._peers if each.last("publickey") == public_key]

    def _ended(self) -> list[str]:
        return [line if line.endswith("\n") else line + self._newline for line in self._lines]

    def _of(self, lines: list[str]) -> "Config":
        return Config(self.interface, "".join(lines))

    def _ill_formed(self, where: str) -> Failed:
        message = f"The config of {self.interface} is ill-formed in {where}. Tell the user to have it mended."
        return Failed(message, code="config_invalid")


def section(title: str, settings: Mapping[str, object]) -> str:
    """Return a section with those of `settings` that have a value."""
    lines = [f"{key} = {value}" for key, value in settings.items() if value]
    # The arguments' types already see to this, but wg-quick runs a PostUp line as root.
    if not all(line.isascii() and line.isprintable() for line in lines):
        raise Failed("A value holds a character that a config can't.", code="invalid_arguments")
    return "\n".join([f"[{title}]", *lines, ""])


def _replaced(lines: list[str], numbers: list[int], key: str) -> list[str]:
    return [
        re.sub(r"(=[ \t]*)[^#]*[^#\s]", lambda match: match[1] + key, line, count=1) if number in numbers else line
        for number, line in enumerate(lines)
    ]
