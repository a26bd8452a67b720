"""The sorts of value that config keys take."""

import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainValidator, model_validator
from yarl import URL

from regogate.protocol import utf8


class Section(BaseModel):
    """A part of the config. Unknown keys are mistakes, and a key with no value counts as left out."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}
        return {} if data is None else data


@dataclass(frozen=True)
class Address:
    """Where a server listens."""

    host: str
    port: int

    @property
    def is_loopback(self) -> bool:
        """Whether only this machine can connect."""
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _address(value: object) -> Address:
    match = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]:|([A-Za-z0-9.-]+):)?([0-9]{1,5})", str(value).strip())
    if not match or not 0 < int(match[3]) < 65536:
        raise ValueError("must be HOST:PORT such as 127.0.0.1:8700, or a port from 1 to 65535 alone for loopback")
    return Address(match[1] or match[2] or "127.0.0.1", int(match[3]))


def http_url(value: str) -> str:
    """Check the URL of a server, and return it with no slash at the end."""
    url = URL(value)
    if url.scheme not in ("http", "https") or not url.host or not url.port or url.user or url.query_string:
        raise ValueError("must be an http:// or https:// URL with no password or query, such as http://127.0.0.1:8710")
    return value.rstrip("/")


def secret_in(path: Path | None, key: str) -> str | None:
    """Return what the file named by the config's `key` holds, if it names one. Raises `SetupError`."""
    return utf8.read(path, key).strip() if path else None


def _matching(pattern: str, rule: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(rule)
        return value

    return AfterValidator(check)


Listen = Annotated[Address, PlainValidator(_address, json_schema_input_type=str | int)]
HttpUrl = Annotated[str, AfterValidator(http_url)]
Seconds = Annotated[float, Field(gt=0, le=10 * 365 * 86400)]
Count = Annotated[int, Field(gt=0)]

_NAME = r"[A-Za-z0-9][A-Za-z0-9_.:@+-]{0,127}"
Name = Annotated[str, _matching(_NAME, "must be one name of letters, digits and _ . : @ + -, with no spaces or *")]
Tenants = frozenset[Annotated[str, _matching(rf"\*|{_NAME}", 'must be the name of a tenant, or "*" for all')]]
ExecutorName = Annotated[str, _matching(r"[A-Za-z][A-Za-z0-9_-]{0,39}", "must be up to 40 letters, digits, _ or -")]
Variable = Annotated[
    str, _matching(r"[A-Za-z_][A-Za-z0-9_]*", "must be only the name of a variable; values go in the env_file")
]
_KIND = r"[a-z][a-z0-9_]{0,31}"
KindName = Annotated[str, _matching(_KIND, "must be a kind in lower case, such as person or ticket_id")]
ShownKinds = frozenset[Annotated[str, _matching(rf"\*|{_KIND}", 'must be a kind such as ip, or "*" for all')]]
