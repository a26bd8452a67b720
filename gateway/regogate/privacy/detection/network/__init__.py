"""Addresses, hosts, links and the accounts that logs name."""

from collections.abc import Iterable
from functools import partial

from regogate.privacy.detection.findings import Rule
from regogate.privacy.detection.network import accounts, addresses, hosts, logs, machines, urls
from regogate.privacy.detection.network.domains import Domains


def rules(own_domains: Iterable[str]) -> list[Rule]:
    """Return the rules for a site with these suffixes and domains."""
    domains = Domains(own_domains)
    return [
        Rule(addresses.ipv4, ["ip", "cidr"], ".", 7),
        Rule(addresses.wildcards, ["ip", "cidr"], [".*", ".x"], 8),
        Rule(addresses.ipv6, ["ip", "cidr"], ":", sign="::|(?::[0-9a-f]{1,4}){5}:"),
        Rule(addresses.macs, ["mac"], ":-", 11, sign="(?:[:-][0-9a-f]{1,2}){5}"),
        Rule(addresses.dashed_macs, ["mac"], "-", 13),
        Rule(addresses.dotted_macs, ["mac"], ".", 14),
        Rule(partial(hosts.dotted, domains), ["host"], "."),
        Rule(partial(hosts.mailboxes, domains), ["email", "user", "host"], "@"),
        Rule(partial(hosts.printable_mailboxes, domains), ["email"], ["=40"]),
        Rule(machines.before_addresses, ["user", "host"], "/", 10),
        Rule(machines.before_ports, ["host"], ":", 8, sign="[a-z0-9]:[0-9]{4}"),
        Rule(machines.syslog_senders, ["host"], ":", 14),
        Rule(machines.cluster_nodes, ["host"], machines.ROLES, 14),
        # Also where URLs may pass, since it marks the host of a constant.
        Rule(partial(urls.urls, domains), ["url", "host", "secret"], ["://"], verbatim=True),
        Rule(urls.authorities, ["user", "secret", "host"], ["://"], verbatim=True),
        Rule(accounts.homes, ["user"], accounts.HOME_CUES),
        Rule(accounts.windows_accounts, ["user", "host"], "\\"),
        Rule(accounts.shares, ["host"], ["\\\\"]),
        *logs.rules(),
    ]
