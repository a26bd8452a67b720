"""The table of detectors, each with a cheap test that spares most strings the cost of running it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from regogate.detection import addresses, banking, binary, credentials, fields, hosts, phones, phrases, urls
from regogate.detection.domains import Domains
from regogate.detection.findings import Hit
from regogate.detection.page import Page

_NAMED = ("secret", "user", "host", "phone", "mac")


class Rule(NamedTuple):
    """`find` reports only `kinds`, and only in text that holds one of `cues` and is at least `shortest` long."""

    find: Callable[[Page], Iterator[Hit]]
    kinds: Sequence[str]
    cues: Sequence[str] = ("",)
    shortest: int = 0
    # Decoding `%20` or `%26` would end such a value early, so the rule also reads the text as it is.
    verbatim: bool = False


@cache
def _phrases() -> list[Rule]:
    rules = []
    for cue, source, ordinary in phrases.PHRASES:
        pattern = re.compile(source)
        rules.append(Rule(partial(phrases.matches, pattern, ordinary), [*pattern.groupindex], [cue], len(cue) + 3))
    return rules


def table(domains: Domains, regions: Sequence[str]) -> list[Rule]:
    """Return every rule, for a site with these domains and phone regions.

    Of two equal findings the earlier stands, so numbers read into E.164 come before `phone=…` as it is written.
    """
    national = [Rule(partial(phones.national, regions), ["phone"], shortest=8)] if regions else []
    return [
        Rule(phones.international, ["phone"], "+", 8),
        *national,
        Rule(addresses.ipv4, ["ip", "cidr"], ".", 7),
        Rule(addresses.wildcards, ["ip", "cidr"], [".*", ".x"], 8),
        Rule(addresses.ipv6, ["ip", "cidr"], ":"),
        Rule(addresses.macs, ["mac"], ":-", 11),
        Rule(addresses.dashed_macs, ["mac"], "-", 13),
        Rule(addresses.dotted_macs, ["mac"], ".", 14),
        Rule(partial(hosts.dotted, domains), ["host"], "."),
        Rule(partial(hosts.mailboxes, domains), ["email", "user", "host"], "@"),
        Rule(partial(hosts.printable_mailboxes, domains), ["email"], ["=40"]),
        Rule(hosts.vpn_clients, ["user"], "/", 12),
        Rule(hosts.syslog_senders, ["host"], ":", 14),
        Rule(urls.urls, ["url"], ["://"], verbatim=True),
        Rule(urls.authorities, ["user", "secret", "host"], ["://"], verbatim=True),
        Rule(fields.assignments, _NAMED, "=:", verbatim=True),
        Rule(fields.options, _NAMED, ["--"], verbatim=True),
        Rule(fields.elements, _NAMED, ["</"]),
        Rule(fields.pairs, _NAMED, ["value"], 16),
        Rule(phrases.windows_accounts, ["user", "host"], "\\"),
        Rule(banking.cards, ["card"], shortest=13),
        Rule(banking.ibans, ["iban"], shortest=15),
        Rule(credentials.keys, ["secret"], shortest=15),
        Rule(credentials.padded_keys, ["secret"], "=", 44),
        Rule(credentials.password_hashes, ["secret"], "$", 12),
        Rule(credentials.webhooks, ["secret"], ["hooks.slack"], 40),
        Rule(credentials.private_keys, ["secret"], ["-----begin"], 40),
        Rule(binary.data_uris, ["binary"], ["data:"], 12, verbatim=True),
        Rule(binary.base64_runs, ["binary"], shortest=binary.SHORTEST),
        *_phrases(),
    ]
