"""What the config says about CrowdSec, and the connection made from it."""

from dataclasses import dataclass

from pydantic import Field

from regogate.executor import HttpSettings
from regogate_agents.crowdsec.cscli import Cscli
from regogate_agents.crowdsec.lapi import Lapi


class Settings(HttpSettings):
    """`executors.<name>.settings`."""

    machine_id: str = Field(default="regogate", min_length=1)
    origin: str = Field(default="cscli", min_length=1)
    """With any other origin, a server that is connected to CrowdSec's central API shares our bans by default."""
    lands_within_seconds: float = Field(default=120, gt=0)
    """How long after we sent it a request could still take effect."""
    bouncers_poll_seconds: float = Field(default=12, gt=0)
    """The longest that a bouncer goes without asking for changes."""
    cscli: list[str] = Field(default_factory=list)
    reload: list[str] = Field(default=["systemctl", "reload", "crowdsec"], min_length=1)


@dataclass(frozen=True)
class Crowdsec:
    """Each call's `client`."""

    settings: Settings
    api: Lapi
    cscli: Cscli
