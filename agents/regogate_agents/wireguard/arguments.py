"""The types of the tools' arguments. None admits a line break, a `#` or a leading `-`."""

from typing import Annotated

from pydantic import Field

from regogate.executor import Kind, Role
from regogate_agents.wireguard import config, folder, keys

InterfaceName = Annotated[str, Field(pattern=f"^{folder.INTERFACE}$", description="Such as wg0.")]
Port = Annotated[int, Field(ge=1, le=65535)]

# In an operator's request, a name may have been taken for a user's or a host's, and a public key for a secret.
NewName = Annotated[
    str, Field(pattern=f"^{config.NAME}$", description="Such as ann-laptop."), Kind("peer", "user", "host")
]
WhichPeer = Annotated[
    str,
    Field(pattern=f"^({config.NAME}|{keys.PATTERN})$", description="The peer's name or public key."),
    Kind("peer", "public_key", "user", "host", "secret"),
]
OwnKey = Annotated[
    str,
    Field(pattern=f"^{keys.PATTERN}$", description="Only if the peer has a key pair. Otherwise one is made."),
    Kind("public_key", "secret"),
]

TunnelAddress = Annotated[
    str, Field(description="Its address inside the tunnel. By default, the next free one."), Kind("ip"), Role("target")
]
Routed = Annotated[str, Kind("cidr"), Role("target")]
SiteNetworks = Annotated[list[Routed], Field(min_length=1, max_length=32, description="The networks behind the site.")]
Reaches = Annotated[
    list[Annotated[str, Kind("cidr"), Role("destination")]],
    Field(max_length=32, description="Networks on this side that the peer's config sends through the tunnel."),
]
Endpoint = Annotated[
    str,
    Field(pattern=r"^[A-Za-z0-9:][A-Za-z0-9:._-]*$", description="Where the site is reached, if that is fixed."),
    Kind("ip", "host"),
    Role("destination"),
]
