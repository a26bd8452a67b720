"""Files and certificates named in the config, which the gateway and executors read alike."""

import ssl
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from regogate.protocol.errors import SetupError


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    if "\\" in str(path):
        raise ValueError("write the path with / in place of \\")
    try:
        return Path(info.context or "") / path.expanduser()
    except RuntimeError:
        raise ValueError("names the home folder of a user who does not exist") from None


LocalPath = Annotated[Path, AfterValidator(_beside_config)]
"""A path in the config. A relative one starts at the config's folder."""


def trusting(ca_file: Path | None) -> ssl.SSLContext:
    """Return a client's TLS context that trusts `ca_file`, or else the system's authorities."""
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise SetupError(f"{ca_file}: can't be used as a CA file ({error.strerror}); give a PEM certificate") from None
