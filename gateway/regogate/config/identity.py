"""The config's `identity` section: the company's provider, and what its claims mean here."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from yarl import URL

from regogate.config.fields import Address, Count, Name, Seconds, Section, Tenants, secret_in
from regogate.protocol.errors import SetupError
from regogate.protocol.settings import LocalPath


def protected_url(value: str) -> str:
    """Check that nobody on the network could change what the URL serves. It is returned as it was written."""
    url = URL(value)
    local = url.scheme == "http" and Address(url.host or "", 0).is_loopback
    if not (url.scheme == "https" or local) or not url.host or url.user or url.fragment:
        raise ValueError("must be an https:// URL with no password; http:// is taken only on loopback")
    return value


ProtectedUrl = Annotated[str, AfterValidator(protected_url)]
Text = Annotated[str, Field(min_length=1)]
# A dot does not nest, since some providers name their claims with URLs.
Claim = Annotated[
    tuple[Text, ...],
    Field(min_length=1),
    BeforeValidator(lambda name: [name] if isinstance(name, str) else name, json_schema_input_type=str | list[str]),
]


class ListedAgent(Section):
    """What the config gives one subject on the agent port, in place of its claims."""

    tenant: Name | None = None
    permissions: frozenset[Name] = frozenset()


class ListedOperator(Section):
    """What the config gives one subject on the operator port and in the console, in place of its claims."""

    tenants: Tenants | None = None
    roles: frozenset[Name] = frozenset()


class AgentClaims(Section):
    """Tokens on the agent port."""

    audience: Text
    clients: frozenset[Text] = frozenset()
    subject_claim: Claim | None = None
    name_claim: Claim | None = None
    tenant_claim: Claim | None = None
    tenant: Name | None = None
    permissions_claim: Claim = ("scope",)
    scopes: tuple[Text, ...] = ()
    subjects: dict[Text, ListedAgent] | None = None

    @model_validator(mode="before")
    @classmethod
    def _keep_an_emptied_list(cls, data: Any) -> Any:
        # Were it to count as left out, removing the last subject would let every other one in.
        is_emptied = isinstance(data, dict) and data.get("subjects", {}) is None
        return data | {"subjects": {}} if is_emptied else data

    @property
    def takes_unlisted(self) -> bool:
        """Whether a subject can get in by its claims. Anyone can have Google sign a token for any audience."""
        return self.subjects is None or "permissions_claim" in self.model_fields_set

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = 2 - (self.tenant_claim, self.tenant).count(None)
        if sources > 1 or (self.takes_unlisted and not sources):
            raise ValueError("give either `tenant_claim`, or one `tenant` for every agent")
        return self


class OperatorClaims(Section):
    """Tokens on the operator port, and sign-ins to the console."""

    audience: Text
    clients: frozenset[Text] = frozenset()
    subject_claim: Claim | None = None
    name_claim: Claim | None = None
    tenants_claim: Claim | None = None
    tenants: Tenants | None = None
    groups_claim: Claim = ("groups",)
    roles: dict[Text, frozenset[Name]] = Field(default_factory=dict)
    subjects: dict[Text, ListedOperator] | None = None

    @property
    def takes_unlisted(self) -> bool:
        """Whether a subject can get in by its claims."""
        return bool(self.roles)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if not self.roles and self.subjects is None:
            raise ValueError("give `roles` for the provider's groups, or `subjects` with each person's roles")
        sources = 2 - (self.tenants_claim, self.tenants).count(None)
        if sources > 1 or (self.takes_unlisted and not sources):
            raise ValueError("give either `tenants_claim`, or the `tenants` of every operator")
        return self


class ConsoleClient(Section):
    """The console's registration with the provider."""

    client_id: Text
    subject_claim: Claim | None = None
    client_secret_file: LocalPath | None = None
    scopes: tuple[Text, ...] = ("profile", "email")
    login_seconds: Annotated[float, Field(gt=0, le=12 * 3600)] = 3600

    def secret(self) -> str | None:
        """Return the client's secret if it has one, or raise `SetupError`."""
        secret = secret_in(self.client_secret_file, "identity.console.client_secret_file")
        if secret == "":
            raise SetupError(f"identity.console.client_secret_file: {self.client_secret_file} must hold the secret")
        return secret


class IdentityConfig(Section):
    """One provider."""

    issuer: ProtectedUrl
    jwks_url: ProtectedUrl | None = None
    ca_file: LocalPath | None = None
    token_file: LocalPath | None = None
    subject_claim: Claim | None = None
    agents: AgentClaims | None = None
    operators: OperatorClaims | None = None
    console: ConsoleClient | None = None
    timeout_seconds: Seconds = 5
    leeway_seconds: Annotated[float, Field(ge=0, le=300)] = 30
    keys_refresh_seconds: Seconds = 300
    keys_retry_seconds: Seconds = 10
    keys_max_age_seconds: Seconds = 3600
    remember_seconds: Seconds = 86_400
    max_identities: Count = 10_000

    @property
    def ports(self) -> dict[str, AgentClaims | OperatorClaims]:
        """The sections `agents` and `operators` by name, where they are configured."""
        return {name: port for name, port in (("agents", self.agents), ("operators", self.operators)) if port}

    @property
    def audiences(self) -> dict[str, str]:
        """Every audience that means something to this gateway, by the name of its section."""
        console = {"console": self.console.client_id} if self.console else {}
        return {name: port.audience for name, port in self.ports.items()} | console

    @property
    def subject_claims(self) -> dict[str, tuple[str, ...]]:
        """The claim that says who someone is, by the name of each section that is configured."""
        return {name: own or self.subject_claim or ("sub",) for name, own in self._own_subject_claims().items()}

    def _own_subject_claims(self) -> dict[str, tuple[str, ...] | None]:
        sections = {"agents": self.agents, "operators": self.operators, "console": self.console}
        return {name: section.subject_claim for name, section in sections.items() if section}

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.console and not self.operators:
            raise ValueError("`console` needs `operators`, which says what roles a person has")
        if not self.audiences:
            raise ValueError("give `agents`, `operators` or both")
        if len(set(self.audiences.values())) < len(self.audiences):
            raise ValueError(
                "agents.audience, operators.audience and console.client_id must all differ, "
                "or a token for one would be good for another"
            )
        if self.agents and self.operators:
            for key in ("clients", "subjects"):
                if both := set(getattr(self.agents, key) or ()) & set(getattr(self.operators, key) or ()):
                    raise ValueError(
                        f"agents.{key} and operators.{key} both have {min(both)}; an agent can't be an operator"
                    )
        if len(self.audiences) > 1 and not (self.subject_claim or all(self._own_subject_claims().values())):
            raise ValueError(
                "give `subject_claim`, here or under each of `agents`, `operators` and `console`: a claim that is "
                "the same for one person in all their tokens. With some providers `sub` is not, and people could "
                "approve their own calls; see docs/identity.md"
            )
        if self.keys_max_age_seconds <= self.keys_refresh_seconds:
            raise ValueError("keys_max_age_seconds must be more than keys_refresh_seconds")
        return self
