"""How the audit log is signed, and how long things are kept."""

from regogate.config.fields import Seconds, Section
from regogate.protocol.settings import LocalPath


class AuditConfig(Section):
    """How the audit log is signed."""

    checkpoint_seconds: Seconds = 10
    checkpoint_file: LocalPath | None = None


class RetentionConfig(Section):
    """How long things are kept."""
