"""`regogate.yaml`: what it may hold, and how a mistake in it is reported."""

from regogate.config.model import Address, Config, ExecutorConfig, Limits, Listener, Tls
from regogate.config.policy import PolicyConfig
from regogate.config.reader import YamlFile

__all__ = ["Address", "Config", "ExecutorConfig", "Limits", "Listener", "PolicyConfig", "Tls", "YamlFile"]
