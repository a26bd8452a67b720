"""Makes the files in docs/schemas: an OpenAPI document for each port, and the JSON Schema of regogate.yaml."""

import io
import json
import re

from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from ruamel.yaml import YAML

import regogate
from compatibility import replies, routes
from regogate.config import Address, Config
from support.commands import REPOSITORY

FOLDER = REPOSITORY / "docs/schemas"
CONFIG = "regogate.schema.json"
_REFERENCE = "#/components/schemas/{model}"
_HEADERS = {
    "Idempotency-Key": {"type": "string", "pattern": "^[ -~]{1,255}$"},
    "traceparent": {"type": "string"},
}


def files():
    """Return the text of each file, by its name."""
    made = {f"{port}-port.openapi.yaml": _yaml(openapi(port)) for port in routes.PORTS}
    return made | {CONFIG: json.dumps(config_schema(), indent=2) + "\n"}


def _yaml(document):
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.dump(json.loads(json.dumps(document)), text)  # By way of JSON, so that nothing is shared and gets an anchor.
    return text.getvalue()


class _Plain(GenerateJsonSchema):
    def field_title_should_be_set(self, schema):
        return False

    def model_schema(self, schema):
        made = super().model_schema(schema)
        made.pop("title", None)
        return made


class _ForApi(_Plain):
    def model_schema(self, schema):
        made = super().model_schema(schema)
        if self.mode == "serialization" and made.get("additionalProperties") is False:
            del made["additionalProperties"]  # A later release may add to a reply.
        return made

    def default_schema(self, schema):
        made = super().default_schema(schema)
        return {key: value for key, value in made.items() if (key, value) != ("default", None)}


class ForConfig(_Plain):
    """As lenient as `Section`: a key with no value counts as left out, and a set can repeat."""

    def model_fields_schema(self, schema):
        made = super().model_fields_schema(schema)
        for name in made["properties"].keys() - made.get("required", ()):
            member = made["properties"][name]
            if "type" in member:
                member["type"] = [member["type"], "null"]
            elif "anyOf" in member and {"type": "null"} not in member["anyOf"]:
                member["anyOf"].append({"type": "null"})
        return made

    def model_schema(self, schema):
        made = super().model_schema(schema)
        return made if made.get("required") else made | {"type": ["object", "null"]}

    def frozenset_schema(self, schema):
        return {key: value for key, value in super().frozenset_schema(schema).items() if key != "uniqueItems"}

    def encode_default(self, default):
        return str(default) if isinstance(default, Address) else super().encode_default(default)


def config_schema():
    schema = Config.model_json_schema(schema_generator=ForConfig)
    about = "Keys and types. The gateway checks more at start, such as names, and each executor its own `settings`."
    return {"$schema": GenerateJsonSchema.schema_dialect, "title": "regogate.yaml"} | schema | {"description": about}


def _replies_of(route):
    by_status = route.replies if isinstance(route.replies, dict) else {200: ("Done", route.replies)}
    return by_status | {"default": ("An error", replies.Error)}


def openapi(port):
    used = [(route.body, "validation") for route in routes.PORTS[port] if route.body]
    for route in routes.PORTS[port]:
        used += [(each, "serialization") for _, *models in _replies_of(route).values() for each in models]
    used = [each for each in dict.fromkeys(used) if each[0] != routes.TEXT]
    references, shared = models_json_schema(used, ref_template=_REFERENCE, schema_generator=_ForApi)
    paths = {}
    for route in routes.PORTS[port]:
        method, path = route.line.split()
        paths.setdefault(path, {})[method.lower()] = _operation(route, references)
    return {
        "openapi": "3.1.0",
        "info": {"title": f"Regogate's {port} port", "version": regogate.__version__},
        "servers": [{"url": getattr(Config(), f"{port}_port").url}],
        "security": [{"key": []}],
        "paths": paths,
        "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}, "schemas": shared["$defs"]},
    }


def _operation(route, references):
    def content(models, mode):
        if models == [routes.TEXT]:
            return {"content": {routes.TEXT: {"schema": {"type": "string"}}}}
        first, *others = shapes = [references[each, mode] for each in models]
        return {"content": {"application/json": {"schema": {"oneOf": shapes} if others else first}}}

    made = {"operationId": route.name, "summary": route.summary}
    if not route.needs_key:
        made["security"] = []
    if parameters := _parameters(route):
        made["parameters"] = parameters
    if route.body:
        made["requestBody"] = {"required": True} | content([route.body], "validation")
    made["responses"] = {
        str(status): {"description": description} | (content(models, "serialization") if models else {})
        for status, (description, *models) in _replies_of(route).items()
    }
    return made


def _parameters(route):
    in_path = re.findall(r"{(\w+)}", route.line)
    query = route.query.model_json_schema(schema_generator=_ForApi)["properties"] if route.query else {}
    return [
        *({"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in in_path),
        # A query string has no null: the first of the alternatives is the type.
        *({"name": name, "in": "query", "schema": each.get("anyOf", [each])[0]} for name, each in query.items()),
        *({"name": name, "in": "header", "schema": _HEADERS[name]} for name in route.headers),
    ]
