"""The config's `tokens`, `sessions` and `ask` sections."""

import os
from pathlib import Path
from typing import Annotated, Any, Self

import re2
from pydantic import AfterValidator, Field, PlainValidator, ValidationInfo, model_validator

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


def _hub_name_or_folder(model: str, info: ValidationInfo) -> str:
    """A folder becomes an absolute path, which no name on a hub is."""
    folder = Path(info.context or "", os.path.expanduser(model))  # noqa: PTH111 - it raises nothing
    return str(folder.absolute()) if model.startswith((".", "/", "~")) or folder.is_dir() else model


class NamesConfig(Section):
    """The named-entity model that finds names with nothing to mark them. It needs the `names` extra."""

    model: Annotated[str, Field(min_length=1), AfterValidator(_hub_name_or_folder)]
    """A name on the Hugging Face Hub, or a folder."""
    revision: str | None = None
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.4
    """Lower hides more names, and more that is harmless."""
    max_characters: Count = 100_000
    """Of prose in one result, call or request. More is refused."""
    threads: Count = Field(default_factory=lambda: min(max((os.cpu_count() or 1) // 2, 1), 4))
    timeout_seconds: Seconds = 30
    """For one batch of about 1,000 characters."""

    @model_validator(mode="after")
    def _folders_have_no_revision(self) -> Self:
        if self.revision and Path(self.model).is_absolute():
            raise ValueError("revision is for a model on the hub, and this model is a folder")
        return self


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
    names: NamesConfig | None = None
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
