"""One pinned tool, with its schemas made ready for use."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

import jsonschema_rs

from regogate.identity.callers import Principal
from regogate.protocol.errors import SetupError
from regogate.protocol.manifest import Manifest
from regogate.protocol.wire import Json, JsonObject
from regogate.tools.argument_names import shown_names
from regogate.tools.shape import Shape, check_keywords, keywords_in


class Tool:
    """One pinned operation of one executor, or with a `local_name`, a tool that runs in the agent's process."""

    def __init__(
        self, executor: str, manifest: Manifest, operation: str, tenants: frozenset[str], *, local_name: str = ""
    ) -> None:
        self.name, self.is_local = local_name or f"{executor}_{operation}", bool(local_name)
        self.executor, self.service, self.operation = executor, manifest.service, operation
        self.definition = manifest.operations[operation]
        self.wraps, self.as_user = manifest.wraps, manifest.as_user
        self._tenants = tenants
        if not (local_name or re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", self.name)):
            raise SetupError(f"the tool name {self.name} is over 64 characters; shorten the executor's name")
        try:
            self.validator = _validator(self.definition.arguments)
            self.fact_validators = {name: _validator(schema) for name, schema in self.definition.facts.items()}
            self.shown_names = shown_names(self.definition.arguments)
            """For each argument whose name a model API would refuse, the name that models know it by."""
            self.arguments = Shape.of_arguments(self.definition.arguments, self.shown_names)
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

    @cached_property
    def marks_objects(self) -> bool:
        """Whether its result says which objects it made, or which are the user's."""
        return not keywords_in(self.definition.result, "x-trust").isdisjoint({"created", "owned"})

    @property
    def writes(self) -> bool:
        """Whether a call can change anything."""
        return self.definition.effect != "read"

    @property
    def is_costly(self) -> bool:
        """Whether doing it twice by mistake would lose money, or could not be undone."""
        return self.definition.moves_money or self.definition.effect == "irreversible"

    @property
    def waits_before_policy(self) -> bool:
        """Whether a call must wait for its facts or its turn on a resource before policy is asked."""
        return bool(self.fact_validators or self.resource)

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
        """Whether the principal has the permission, the executor serves its tenant, and its session has the tool."""
        is_listed = principal.tools is None or self.name in principal.tools
        return is_listed and self.definition.permission in principal.permissions and self.serves(principal.tenant)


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
