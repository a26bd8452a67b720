"""How the audit log is signed and streamed, and how long things are kept."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from regogate.config.fields import Seconds, Section
from regogate.protocol.settings import LocalPath

STANDARD_OUTPUT = Path("/dev/stdout")

Days = Annotated[float, Field(gt=0, le=18_250, strict=True)]
Destination = Annotated[LocalPath, BeforeValidator(lambda name: STANDARD_OUTPUT if name in ("stdout", "-") else name)]


class AuditConfig(Section):
    """How the audit log is signed and streamed."""

    checkpoint_seconds: Seconds = 10
    checkpoint_file: LocalPath | None = None
    stream: Destination | None = None


class RetentionConfig(Section):
    """How long things are kept. Left out, that is for ever."""

    audit_days: Days | None = None
    data_days: Days | None = None
    archive_folder: LocalPath = Path("state/archive")
    every_seconds: Seconds = 3600
