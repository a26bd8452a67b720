"""The pinned tools, and which of them a principal can see."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import jsonschema_rs

from regogate.config import Config
from regogate.identity.directory import Principal
from regogate.protocol.calls import Refusal
from regogate.protocol.errors import SetupError
from regogate.protocol.manifest import Manifest
from regogate.protocol.wire import Json, JsonObject
from regogate.tools import pins
from regogate.tools.shape import Shape, check_keywords, keywords_in

WAIT_TOOL, REPEAT_TOOL = "regogate_wait", "regogate_repeat"


class Tool:
    """One pinned operation of one executor."""

    def __init__(self, executor: str, manifest: Manifest, operation: str, tenants: frozenset[str]) -> None:
        self.name = f"{executor}_{operation}"
        self.executor, self.service, self.operation = executor, manifest.service, operation
        self.definition = manifest.operations[operation]
        self.wraps = manifest.wraps
        self._tenants = tenants
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", self.name):
            raise SetupError(f"the tool name {self.name} is over 64 characters; shorten the executor's name")
        try:
            self.validator = _validator(self.definition.arguments)
            self.fact_validators = {name: _validator(schema) for name, schema in self.definition.facts.items()}
            self.arguments = Shape({"properties": {}, **self.definition.arguments})
            self.result = Shape(self.definition.result)
            self.fact_shapes = {name: Shape(schema) for name, schema in self.definition.facts.items()}
            _validator(self.definition.result)
            if any(form.types != {"object"} for form in self.arguments.forms):
                raise ValueError("its arguments must have the type `object`")
            self._members = {name: shape for form in self.arguments.forms for name, shape in form.properties.items()}
            self.aliases = {name: self._alias(name) for name in self._marked("x-alias")}
            """The `x-alias` of each argument that has one."""
            self.incidental = {name: _choices(name, self._members[name]) for name in self._marked("x-incidental")}
            """The values that each incidental argument can have, where None stands for leaving it out."""
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise SetupError(f"{self.name} has a schema that can't be used: {str(error).splitlines()[0]}") from None

    def _marked(self, keyword: str) -> list[str]:
        return [name for name, shape in self._members.items() if shape.keyword(keyword)]

    def _alias(self, name: str) -> dict[str, str]:
        match self._members[name].keyword("x-alias"):
            case {"prefix": str(), "fact": str(fact), "field": str(field)} as alias if fact in self.fact_shapes:
                if any(field in form.required for form in self.fact_shapes[fact].forms):
                    return dict(alias)
        raise ValueError(f"the x-alias of `{name}` must give a prefix, one of the tool's facts, and a field of that")

    @cached_property
    def resource(self) -> list[str]:
        """The arguments that name what it changes."""
        # A refund in doubt must hold its charge under the pins of 0.1.0 too, which name no resource.
        if self.definition.resource or self.wraps or (self.service, self.operation) != ("payments", "refund"):
            return self.definition.resource
        return sorted(name for name, shape in self._members.items() if shape.keyword("x-role") == "target")

    @property
    def writes(self) -> bool:
        """Whether a call can change anything."""
        return self.definition.effect != "read"

    @property
    def is_costly(self) -> bool:
        """Whether doing it twice by mistake would lose money, or could not be undone."""
        return self.definition.moves_money or self.definition.effect == "irreversible"

    def material(self, facts: JsonObject) -> list[Json]:
        """Return the parts of `facts` that an approval rests on, each with its path."""
        return [
            part
            for name, shape in sorted(self.fact_shapes.items())
            for part in _material(facts.get(name), shape, [name])
        ]

    def serves(self, tenant: str) -> bool:
        """Whether the config lets this tenant use the executor."""
        return tenant in self._tenants or "*" in self._tenants

    def open_to(self, principal: Principal) -> bool:
        """Whether the principal has the permission, and the executor serves its tenant."""
        return self.definition.permission in principal.permissions and self.serves(principal.tenant)


def _choices(name: str, shape: Shape) -> list[Json]:
    schemas = [form.schema for form in shape.forms if form.types != {"null"}]
    if not all("enum" in schema or "const" in schema for schema in schemas):
        raise ValueError(f"`{name}` is x-incidental, so it must list its values")
    return [None, *(choice for schema in schemas for choice in schema.get("enum") or [schema["const"]])]


def _material(value: Json, shape: Shape, path: list[str | int]) -> Iterator[Json]:
    form = shape.form_for(value)
    if shape.keyword("x-material"):
        yield [path, value]
    elif form and isinstance(value, dict):
        for name in sorted(value):
            if member := form.member(name):
                yield from _material(value[name], member, [*path, name])
    elif form and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _material(item, form.item(index), [*path, index])


# Real links hold brackets, spaces and any letter. What is left out would let two parsers find different hosts.
_LINK_TEXT = r"(?! )[^\x00-\x1f\x7f\\]*"
_LINK_FORMATS: dict[str, Callable[[str], bool]] = {
    "uri": lambda text: bool(re.fullmatch(rf"[A-Za-z][A-Za-z0-9+.-]*+:{_LINK_TEXT}", text)),
    "uri-reference": lambda text: bool(re.fullmatch(_LINK_TEXT, text)),
}


def _validator(schema: JsonObject) -> jsonschema_rs.Validator:
    validator = jsonschema_rs.validator_for(
        schema, validate_formats=True, formats=_LINK_FORMATS, offline=True, mask="the value"
    )
    check_keywords(schema)
    return validator


def build(config: Config, manifests: Mapping[str, Manifest]) -> dict[str, Tool]:
    """Return the tools of the configured executors by name, or raise `SetupError`."""
    tools: dict[str, Tool] = {}
    for executor, settings in config.executors.items():
        if executor not in manifests:
            raise SetupError(f"{config.tools_file}: the executor `{executor}` is not pinned; run `regogate tools pin`")
        for operation in manifests[executor].operations:
            tool = Tool(executor, manifests[executor], operation, settings.tenants)
            if tool.name in (WAIT_TOOL, REPEAT_TOOL):
                raise SetupError(f"{tool.name} is the name of a built-in tool; rename the executor `{executor}`")
            if (twin := tools.setdefault(tool.name, tool)) is not tool:
                raise SetupError(f"`{twin.executor}` and `{executor}` both make the tool {tool.name}; rename one")
    return tools


class Catalog:
    """The tools in the pins file."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.reload()

    def reload(self) -> None:
        """Read the pins again. If that fails, the tools stay as they were."""
        self.tools = build(self._config, pins.load(self._config.tools_file))
        schemas = [
            [each.definition.arguments, each.definition.result, each.definition.facts] for each in self.tools.values()
        ]
        self.kinds = frozenset(keywords_in(schemas, "x-kind"))
        """Every kind that a tool declares."""
        self.keeping = {
            each.executor
            for each in self.tools.values()
            if "keep" in keywords_in(each.definition.arguments, "x-tokens")
        }
        """The executors that are sent tokens as they are, and so may return them."""

    def open_to(self, principal: Principal) -> list[Tool]:
        """Return the tools that the principal can list and call."""
        return [tool for tool in self.tools.values() if tool.open_to(principal)]

    def find(self, principal: Principal, name: str) -> Tool:
        """Return a tool, or raise `Refusal`. One that the principal may not call looks like one that doesn't exist."""
        tool = self.tools.get(name)
        if tool and tool.open_to(principal):
            return tool
        detail = None
        if tool and tool.definition.permission not in principal.permissions:
            detail = f"the tool exists, but {self._source_of_permissions(principal)} lacks {tool.definition.permission}"
        elif tool:
            detail = f"the tool exists, but executors.{tool.executor}.tenants lacks {principal.tenant}"
        raise Refusal("unknown_tool", "There is no such tool. List the tools, and call one of those.", detail=detail)

    def _source_of_permissions(self, principal: Principal) -> str:
        if not (principal.subject and self._config.identity and (agents := self._config.identity.agents)):
            return f"principals.{principal.id}.permissions"
        # The subject is left out: it can be an email address that `name_claim` keeps out of the audit log.
        if principal.subject in (agents.subjects or ()):
            return "its entry in identity.agents.subjects"
        return f"its token's claim `{' > '.join(agents.permissions_claim)}` (identity.agents.permissions_claim)"
