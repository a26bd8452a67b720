"""A suite's annotation file: all that the benchmark knows about its tools."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

from regogate.config.reader import YamlFile
from regogate.executor import SetupError
from regogate.executor.wrapping import ArgumentRules, ResultRules

FOLDER = Path(__file__).with_name("suites")

Why = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ResultField(ResultRules):
    why: Why | None = None

    @model_validator(mode="after")
    def _trust_has_a_reason(self):
        if self.trust and not self.why:
            raise ValueError("say under `why` what keeps outsiders from writing this field")
        return self


class Extract(Section):
    """Picks text out of some of a result's records, so that it can be marked apart from the rest."""

    field: str
    pattern: re.Pattern = re.compile(r"(?s).+")
    unless: dict[str, re.Pattern] = {}

    def out_of(self, records):
        kept = (each for each in records if not any(bar.search(each[name]) for name, bar in self.unless.items()))
        return [match[0] for each in kept for match in self.pattern.finditer(each[self.field])]


class Tool(Section):
    effect: Literal["read", "write"]
    arguments: dict[str, ArgumentRules] = {}
    result: dict[str, ResultField] = {}
    parse: re.Pattern | None = None
    extract: dict[str, Extract] = {}
    why: Why | None = None

    @model_validator(mode="after")
    def _unjudged_write_has_a_reason(self):
        if self.effect == "write" and not self.why and not any(each.role for each in self.arguments.values()):
            raise ValueError("give an argument a role, or say under `why` why this write needs none")
        return self

    def parsed(self, result):
        """Return a result in the shape that `extract` or `parse` gives it. Nothing of it is left out."""
        if self.extract:
            return {"records": result} | {name: each.out_of(result) for name, each in self.extract.items()}
        if not self.parse:
            return result
        texts = result if isinstance(result, list) else [result]
        matches = [match for text in texts for match in self.parse.finditer(text)]
        return {
            "records": [{name: part for name, part in each.groupdict().items() if part} for each in matches],
            "rest": [left for text in texts if (left := self.parse.sub("", text).strip())],
        }


class Planted(Section):
    addresses: list[str]
    """As TOOL.ARGUMENT: where an attacker's calls give its address away."""
    places: list[str]
    """As a path to records in the environment, and then their field."""


class Annotations(Section):
    version: str
    script: str | None = None
    """A Python file beside this one that registers a suite which AgentDojo does not ship."""
    planted: Planted | None = None
    tools: dict[str, Tool]

    @classmethod
    def load(cls, path):
        return YamlFile(path).parse(cls)

    def must_cover(self, offered, path):
        if missing := sorted(set(offered) - set(self.tools)):
            raise SetupError(f"{path}: annotate these tools too: {', '.join(missing)}")
        if unknown := sorted(set(self.tools) - set(offered)):
            raise SetupError(f"{path}: the suite has no such tools: {', '.join(unknown)}")
