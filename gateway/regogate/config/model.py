"""Every key of `regogate.yaml`, with its default."""

import re
import ssl
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator
from yarl import URL

from regogate.config.audit import AuditConfig, RetentionConfig
from regogate.config.fields import Address as Address
from regogate.config.fields import (
    Count,
    ExecutorName,
    HttpUrl,
    Listen,
    Name,
    Seconds,
    Section,
    Tenants,
    Variable,
    secret_in,
)
from regogate.config.identity import IdentityConfig
from regogate.config.policy import PolicyConfig
from regogate.config.reader import YamlFile
from regogate.config.tokens import AskConfig, SessionsConfig, TokensConfig
from regogate.config.webhook import WebhookConfig
from regogate.protocol.errors import SetupError
from regogate.protocol.settings import LocalPath
from regogate.protocol.wire import MAX_DEPTH

# Defaults that are validated like typed values, so that paths count from the config's folder.
_EMPTY: Any = {}


class Tls(Section):
    """A server's certificate chain and private key, in PEM files."""

    cert_file: LocalPath
    key_file: LocalPath

    def context(self) -> ssl.SSLContext:
        """Return the server's TLS context, or raise `SetupError`."""
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.cert_file, self.key_file, password="")
        except OSError as error:
            raise SetupError(
                f"tls: can't load {self.cert_file} with {self.key_file} ({error.strerror}); "
                "they must be a PEM certificate and its unencrypted key"
            ) from None
        return context


class Listener(Section):
    """One of the gateway's two ports."""

    listen: Listen
    tls: Tls | None = None

    @property
    def url(self) -> str:
        """Where a client on this machine reaches the port."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.listen.host, self.listen.host)  # noqa: S104
        return f"{'https' if self.tls else 'http'}://{Address(host, self.listen.port)}"


class AgentPort(Listener):
    """The port that agents call."""

    listen: Listen = Address("127.0.0.1", 8700)
    origins: frozenset[HttpUrl] = frozenset()
    public_url: HttpUrl | None = None

    @model_validator(mode="after")
    def _bare_public_url(self) -> Self:
        if self.public_url and (URL(self.public_url).path != "/" or "#" in self.public_url):
            raise ValueError("public_url must have no path, since the well-known paths are at a host's root")
        return self


class OperatorPort(Listener):
    """The port that agents must not reach."""

    listen: Listen = Address("127.0.0.1", 8701)
    public_url: HttpUrl | None = None


def _postgres_url(url: str) -> str:
    if not url.startswith(("postgresql://", "postgres://")):
        raise ValueError("must be like postgresql://USER@HOST/DATABASE; for SQLite, give `path` instead")
    place, _, options = url.partition("://")[2].partition("?")
    if "=" in place.rpartition("@")[2]:
        raise ValueError("has an option before the `?` that must start them")
    is_stray = "@" in options and not re.fullmatch(r"(?:[^@]*&)?user=[^&]*(?:&[^@]*)?", options)
    if is_stray or place.count("@") > 1 or ("@" in place and "/" in place.partition("@")[0]):
        # A piece of the password would be taken for a host, and shown.
        raise ValueError("has a stray @ or /; put the password in `password_file`, where it needs no escapes")
    return url


class StoreConfig(Section):
    """Where calls and the audit log are kept."""

    path: LocalPath = Path("state/regogate.db")
    url: Annotated[str, AfterValidator(_postgres_url)] | None = None
    password_file: LocalPath | None = None

    @model_validator(mode="before")
    @classmethod
    def _not_half_postgres(cls, data: Any) -> Any:
        # Replicas that fell back to SQLite would each have limits and approvals of their own.
        given = data if isinstance(data, dict) else {}
        if "://" in str(given.get("path")):
            raise ValueError("`path` is a SQLite file; a database's address goes under `url`")
        if not given.get("url") and ("url" in given or given.get("password_file")):
            raise ValueError("`url` is empty; give PostgreSQL's, or leave out `url` and `password_file` for SQLite")
        return data

    @property
    def location(self) -> Path | tuple[str, str | None]:
        """The SQLite file, or PostgreSQL's URL and password. Raises `SetupError`."""
        if not self.url:
            return self.path
        return self.url, secret_in(self.password_file, "store.password_file")


class Limits(Section):
    """Bounds on what one caller can make the gateway do."""

    body_bytes: Annotated[int, Field(ge=1024, le=32 * 2**20)] = 8 * 2**20
    nesting: Annotated[int, Field(ge=4, le=MAX_DEPTH // 2)] = 32
    result_bytes: Annotated[int, Field(ge=1024)] = 16 * 2**20
    requests_per_second: Count = 1000
    in_flight_per_principal: Count = 128
    in_flight: Count = 512
    transfer_bytes: Annotated[int, Field(ge=1024)] = 128 * 2**20
    """Of large bodies and replies that each port holds at once."""
    connections: Count = 2048
    """On each port. Past it, whoever has the most loses some."""
    stall_seconds: Seconds = 30
    """A reply is given up when its client has read nothing for this long."""
    pending_per_principal: Count = 100
    answer_seconds: Seconds = 20
    permit_seconds: Seconds = 900
    """A local write with no report after this long is `unknown`, until one comes."""
    late_seconds: Seconds = 3
    """A client may have given up on an answer that took longer."""


class PrincipalConfig(Section):
    """An agent's identity."""

    tenant: Name = "default"
    permissions: frozenset[Name] = frozenset()
    acts_for: frozenset[Name] = frozenset()
    """The names that its user has in back ends, such as an e-mail address, to tell which objects are theirs."""


class OperatorConfig(Section):
    """A person or system that uses the operator port."""

    roles: frozenset[Name]
    tenants: Tenants = frozenset({"default"})


class ExecutorConfig(Section):
    """Where an executor is, whom it serves, and how to start it if it runs here."""

    url: HttpUrl | None = None
    """Left out, it runs on this machine, on any free port."""
    tenants: Tenants = frozenset({"default"})
    timeout_seconds: Seconds = 600
    ca_file: LocalPath | None = None
    type: str | None = None
    listen: Listen | None = None
    tls: Tls | None = None
    env: list[Variable] = Field(default_factory=list)
    env_file: LocalPath | None = None
    settings: dict[str, Any] = Field(default_factory=dict)

    @property
    def address(self) -> Address:
        """Where the executor listens. Port 0 stands for any that is free."""
        url = URL(self.url or "http://127.0.0.1:0")
        return self.listen or Address(url.host or "", url.port or 0)

    @model_validator(mode="after")
    def _tls_matches_url(self) -> Self:
        if not self.url:
            if not self.type:
                raise ValueError("give a `type`, to run it here, or the `url` at which it runs")
            if self.listen or self.tls or self.ca_file:
                raise ValueError("`listen`, `tls` and `ca_file` need a `url`")
        elif self.type and not self.listen and self.url.startswith("https:") != (self.tls is not None):
            raise ValueError("an https:// url and a `tls` section go together; give both or neither")
        return self


class Config(Section):
    """The whole file."""

    agent_port: AgentPort = _EMPTY
    operator_port: OperatorPort = _EMPTY
    principals: dict[Name, PrincipalConfig] = _EMPTY
    operators: dict[Name, OperatorConfig] = _EMPTY
    identity: IdentityConfig | None = None
    executors: dict[ExecutorName, ExecutorConfig] = _EMPTY
    policy: PolicyConfig = _EMPTY
    store: StoreConfig = _EMPTY
    audit: AuditConfig = _EMPTY
    retention: RetentionConfig = _EMPTY
    limits: Limits = _EMPTY
    tokens: TokensConfig = _EMPTY
    sessions: SessionsConfig = _EMPTY
    ask: AskConfig = _EMPTY
    webhook: WebhookConfig | None = None
    instance: Name = "main"
    keys_file: LocalPath = Path("keys.yaml")
    tools_file: LocalPath = Path("tools.lock.json")
    secrets_folder: LocalPath = Path("secrets")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read and check the file, or raise `SetupError`."""
        if not path.exists():
            raise SetupError(f"{path}: no such file. Run `regogate init`, or name the config with --config")
        file = YamlFile(path)
        config = file.parse(cls)
        if problems := [file.locate(key, problem) for key, problem in config._conflicts()]:
            raise SetupError("\n".join(problems))
        return config

    def port_file(self, executor: str) -> Path:
        """Return the file in which an executor with no `url` says where it listens."""
        return self.store.path.parent / "executors" / f"{executor}.port"

    def _conflicts(self) -> list[tuple[tuple[str, ...], str]]:
        found: list[tuple[tuple[str, ...], str]] = []
        if not self.principals and not (self.identity and self.identity.agents):
            found.append((("principals",), "no agent is named; add one, with its tenant and permissions"))
        for name in self.operators.keys() & self.principals.keys():
            found.append((("operators", name), "a principal has this name too; an agent can't be an operator"))
        if self.ask.principal and self.ask.principal not in self.principals:
            found.append((("ask", "principal"), f"must be one of the principals: {', '.join(self.principals)}"))
        listeners: dict[tuple[str, ...], Address] = {
            ("agent_port", "listen"): self.agent_port.listen,
            ("operator_port", "listen"): self.operator_port.listen,
            **{("executors", name, "url"): each.address for name, each in self.executors.items() if each.url},
        }
        owners: dict[Address, tuple[str, ...]] = {}
        for key, address in listeners.items():
            if (owner := owners.setdefault(address, key)) != key:
                found.append((key, f"{'.'.join(owner)} uses {address} too; choose another port"))
        return found
