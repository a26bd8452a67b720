"""Classifies IP addresses and networks for policy, which can't see through IPv4 embedded in IPv6."""

from ipaddress import IPv4Network, IPv6Network, ip_network

from regogate.tools.values import Details

Network = IPv4Network | IPv6Network

# Listed here rather than taken from `ipaddress`, whose tables differ between Python versions
# and call the documentation ranges private.
_SCOPES = [
    (ip_network(network), scope)
    for scope, networks in {
        "loopback": "127.0.0.0/8 ::1/128",
        "private": "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7 fec0::/10 64:ff9b:1::/48",
        "link_local": "169.254.0.0/16 fe80::/10",
        "multicast": "224.0.0.0/4 ff00::/8",
        "reserved": "0.0.0.0/8 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 ::/128 100::/64",
    }.items()
    for network in networks.split()
]

MAPPED = IPv6Network("::ffff:0:0/96")
# The 32 bits after each prefix are an IPv4 address: mapped, translated, compatible, NAT64 and 6to4.
_EMBEDDINGS = [MAPPED, *map(IPv6Network, ["::ffff:0:0:0/96", "::/96", "64:ff9b::/96", "2002::/16"])]
_NOT_COMPATIBLE = IPv6Network("::/127")


def embedded_ipv4(network: Network) -> IPv4Network | None:
    """Return the IPv4 addresses that an IPv6 network can stand for."""
    if not isinstance(network, IPv6Network) or network.subnet_of(_NOT_COMPATIBLE):
        return None
    for prefix in _EMBEDDINGS:
        if network.supernet_of(prefix):
            return IPv4Network("0.0.0.0/0")
        if network.subnet_of(prefix):
            address = (int(network.network_address) >> (96 - prefix.prefixlen)) & 0xFFFFFFFF
            return IPv4Network((address, min(network.prefixlen - prefix.prefixlen, 32)))
    if network.prefixlen == 128 and (teredo := network.network_address.teredo):
        return IPv4Network(teredo[1])
    return None


def classify(text: str) -> Details:
    """Return what policy is told about a canonical address or network."""
    network = ip_network(text)
    inner = embedded_ipv4(network)
    scope = _scope(network)
    return {
        "version": network.version,
        "prefix_length": network.prefixlen,
        "scope": _scope(inner) if inner and scope == "public" else scope,
        "networks": [str(each) for each in (network, inner) if each],
    }


def _scope(network: Network) -> str:
    for special, scope in _SCOPES:
        if special.version == network.version and special.overlaps(network):
            return scope if network.prefixlen >= special.prefixlen else "mixed"
    return "public"
