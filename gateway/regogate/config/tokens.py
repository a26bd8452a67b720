"""The config's `tokens`, `sessions` and `ask` sections."""

from typing import Annotated, Any, Self

import re2
from pydantic import AfterValidator, Field, PlainValidator, model_validator

from regogate.config.fields import Count, HttpUrl, KindName, Name, Seconds, Section, ShownKinds
from regogate.protocol.manifest import BUILT_IN_KINDS
from regogate.protocol.settings import LocalPath


def _pattern(text: object) -> Any:
    # RE2 takes linear time whatever the pattern, and the text that it runs on can be hostile.
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(str(text), options)  # type: ignore[no-untyped-call]
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"not an RE2 pattern ({cause}); look-arounds and back-references don't exist there") from None


def _region(code: str) -> str:
    import phonenumbers  # Slow to import, and only a gateway needs it otherwise.

    if code.upper() not in phonenumbers.SUPPORTED_REGIONS:
        raise ValueError("must be a two-letter country code, such as GB")
    return code.upper()


class ToolTokens(Section):
    """What one tool's results may show."""

    unsafe_show: ShownKinds = frozenset()
    kinds: Annotated[frozenset[KindName], Field(min_length=1)] | None = None
    """If given, only these are hidden."""


class TokensConfig(Section):
    """What is hidden besides the built-in kinds, and what is not hidden at all."""

    words: dict[KindName, list[str]] = Field(default_factory=dict)
    word_files: dict[KindName, LocalPath] = Field(default_factory=dict)
    patterns: dict[KindName, Annotated[Any, PlainValidator(_pattern, json_schema_input_type=str)]] = Field(
        default_factory=dict
    )
    domains: list[Annotated[str, AfterValidator(lambda name: name.lower().strip("*."))]] = Field(default_factory=list)
    phone_regions: list[Annotated[str, AfterValidator(_region)]] = Field(default_factory=list)
    unsafe_show: ShownKinds = frozenset()
    tools: dict[str, ToolTokens] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _kinds_exist(self) -> Self:
        # A misspelt kind would let the intended one through.
        for name, tool in self.tools.items():
            if unknown := (tool.kinds or frozenset()) - self._kinds:
                known = ", ".join(sorted(self._kinds))
                raise ValueError(f"tools.{name}.kinds has {min(unknown)}, which is not one of {known}")
        return self

    @property
    def _kinds(self) -> frozenset[str]:
        return BUILT_IN_KINDS.union(self.words, self.word_files, self.patterns)

    def shown_by(self, tool: str | None) -> frozenset[str]:
        """Return the kinds that stay in clear in a tool's results, or for None, everywhere."""
        if tool is None or not (own := self.tools.get(tool)):
            return self.unsafe_show
        return self.unsafe_show | own.unsafe_show | (self._kinds - own.kinds if own.kinds else frozenset())


class SessionsConfig(Section):
    """How long sessions last, and how much each remembers of where values came from."""

    ttl_seconds: Seconds = 8 * 3600
    idle_seconds: Seconds = 12 * 3600
    max_values: Count = 10_000
    """Of trusted sources, and as many again of untrusted ones."""
    max_phrases: Count = 50_000


class AskConfig(Section):
    """Defaults for `regogate ask`."""

    principal: Name | None = None
    model: str = "claude-sonnet-5-5"
    base_url: HttpUrl | None = None
    max_steps: Count = 20
    max_tokens: Count = 16_000
