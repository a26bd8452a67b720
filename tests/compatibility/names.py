"""Finds the public names in the code, as pairs of an owner and a name. `names.txt` has a line for each owner."""

import dataclasses
import inspect
import re
from collections import defaultdict
from importlib.metadata import entry_points
from pathlib import Path
from typing import get_args, get_origin

import typer.main
from pydantic import BaseModel
from ruamel.yaml import YAML

from compatibility import codes, routes, schemas
from regogate import client, executor
from regogate.config import Config
from regogate.core.question import Decision
from regogate.edges import cli
from regogate.edges.api import http
from regogate.edges.api.mcp_tools import _REPEAT_DEFINITION, _WAIT_DEFINITION
from regogate.executor.definition import ToolOptions
from regogate.identity import oidc
from regogate.ledger.audit import story
from regogate.operations.deployment import executors
from regogate.policy.authoring import model as scenarios
from regogate.policy.authoring.schemas import of_data, of_input
from regogate.protocol import wire
from regogate.runtime.metrics import Metrics
from regogate_agents.opnsense import device
from support.commands import REPOSITORY

LISTING = Path(__file__).with_name("names.txt")
_HEADER = "# See docs/compatibility.md. A released name never leaves. `2:` is a position, `=` a value.\n"
_REGO = REPOSITORY / "rego/regogate"


def listed():
    lines = [line.partition(": ") for line in LISTING.read_text().splitlines() if not line.startswith("#")]
    return {(owner, name) for owner, _, names in lines for name in names.split()}


def write(pairs):
    by_owner = defaultdict(list)
    for owner, name in sorted(pairs):
        by_owner[owner].append(name)
    LISTING.write_text(_HEADER + "".join(f"{owner}: {' '.join(names)}\n" for owner, names in by_owner.items()))


def present():
    finders = (_python, _commands, _routes, _config, _executor_types, _codes, _events, _metrics, _policy)
    return {(owner, name) for finder in finders for owner, names in finder() for name in names}


def members(owner, schema, root=None, within=()):
    """Yield the fields and the enumerated values of a JSON Schema, at every depth, but not again within itself."""
    root = root or schema
    if not isinstance(schema, dict) or (reference := schema.get("$ref")) in within:
        return
    if reference:
        schema, within = wire.pointed_at(root, reference), (*within, reference)
    yield owner, [*schema.get("properties", ()), *(f"={value}" for value in schema.get("enum", ()))]
    for name, member in schema.get("properties", {}).items():
        yield from members(f"{owner}.{name}", member, root, within)
    for each in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")):
        yield from members(owner, each, root, within)
    yield from members(f"{owner}.*", schema.get("additionalProperties"), root, within)


def _python():
    for package in (client, executor):
        yield f"python {package.__name__}", package.__all__
        for name in package.__all__:
            yield from _object(f"python {package.__name__}.{name}", getattr(package, name))
    yield "python regogate.executor.Executor.tool()", ToolOptions.__annotations__
    yield "entry points", [cli.ENTRY_POINTS, executors.ENTRY_POINTS]


def _object(owner, thing):
    if get_origin(thing):
        yield owner, [f"={each}" for each in get_args(thing) if isinstance(each, str)]
    elif inspect.isfunction(thing):
        yield f"{owner}()", _parameters(thing)
    elif inspect.isclass(thing):
        own = [each for each in reversed(thing.__mro__) if each.__module__.startswith("regogate")]
        found = {name: member for each in own for name, member in vars(each).items()}
        shown = {name: member for name, member in found.items() if not name.startswith(("_", "model_"))}
        yield owner, [*shown, *found.keys() & {"__enter__", "__aenter__"}]
        if issubclass(thing, BaseModel):
            yield owner, thing.model_fields
            shown = {name: member for name, member in shown.items() if name not in thing.model_fields}
        elif "__init__" in found:
            yield f"{owner}()", _parameters(found["__init__"])
        if dataclasses.is_dataclass(thing):
            yield owner, [field.name for field in dataclasses.fields(thing)]
        for name, member in shown.items():
            if inspect.isfunction(member):
                yield from _object(f"{owner}.{name}", member)


def _parameters(function):
    """Besides the names, `needs(…)` has the required ones, so that a new one of those counts as a loss."""
    given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(given, 1):
        forms = {each.POSITIONAL_ONLY: f"{place}:", each.POSITIONAL_OR_KEYWORD: f"{place}:{each.name}"}
        yield (forms | {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}).get(each.kind, each.name)
    named = [each for each in given if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    yield f"needs({','.join(each.name for each in named if each.default is each.empty)})"
    if inspect.iscoroutinefunction(function):
        yield "async"


def _commands(command=None, owner="command regogate"):
    command = command or typer.main.get_command(cli.application())
    options = [each for each in command.params if each.param_type_name == "option"]
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield owner, [flag for each in options for flag in (*each.opts, *each.secondary_opts)]
    yield owner, [f"${each.envvar}" for each in options if each.envvar]
    yield owner, [f"{place}:" for place, _ in enumerate(arguments, 1)]
    for name, inner in getattr(command, "commands", {}).items():
        yield owner, [name]
        yield from _commands(inner, f"{owner} {name}")


def _routes():
    """Read from the OpenAPI documents, which test_schemas.py holds to what is served."""
    for port in routes.PORTS:
        document = schemas.openapi(port)
        for path, methods in document["paths"].items():
            for method, operation in methods.items():
                yield from _operation(f"route {port} {method.upper()} {path}", operation, document)
    yield "console", [oidc.CALLBACK]
    for tool in (_WAIT_DEFINITION, _REPEAT_DEFINITION):
        yield from members(f"mcp {tool['name']}", tool["inputSchema"])


def _operation(owner, operation, document):
    yield owner, [status for status in operation["responses"] if status != "default"]
    for each in operation.get("parameters", ()):
        yield owner, [each["name"], *(f"{each['name']}={value}" for value in each["schema"].get("enum", ()))]
    for part, message in {"body": operation.get("requestBody"), "reply": operation["responses"]["200"]}.items():
        for content in message.get("content", {}).values() if message else ():
            yield from members(f"{owner} {part}", content["schema"], document)


def _config():
    yield from members("config", Config.model_json_schema(schema_generator=schemas.ForConfig))
    yield from members("scenario", scenarios.Scenario.model_json_schema(schema_generator=schemas.ForConfig))


def _executor_types():
    for entry in entry_points(group=executors.ENTRY_POINTS):
        if not entry.module.startswith("regogate_agents"):
            continue
        made = entry.load()
        yield "executor types", [entry.name]
        yield from members(f"executor {entry.name} settings", made.settings.model_json_schema())
        if isinstance(made, executor.ExecutorType) and not (made := made.with_every_tool and made.with_every_tool()):
            continue
        manifest = made.manifest()
        yield f"executor {entry.name} credentials", manifest.credentials
        for name, tool in manifest.operations.items():
            parts = [*tool.arguments.get("properties", ()), *(f"facts.{fact}" for fact in tool.facts)]
            yield f"tool {manifest.service}.{name}", [f"permission={tool.permission}", *parts]


def _codes():
    yield "codes gateway", codes.in_python(REPOSITORY / "gateway/regogate")
    yield "codes errors", [code for _, code in http._STATUSES.values()]
    yield "codes executors", codes.in_python(REPOSITORY / "agents/regogate_agents")
    yield "codes executors", [code for code, _ in device._TURNED_AWAY.values()]
    yield "codes policy", codes.in_rego(_REGO)


def _events():
    """An event counts as present while the manual has it, the gateway writes it, and `audit show` can tell it."""
    row = re.search(r"^\| `event` \|(.*)", (REPOSITORY / "docs/audit.md").read_text(), re.MULTILINE)[1]
    sources = (REPOSITORY / "gateway/regogate").rglob("*.py")
    written = "".join(path.read_text() for path in sources if path.stem != "story")
    told = {*story._HEADLINES, "decision", "released"}
    yield "audit events", [event for event in re.findall(r"`(\w+)`", row) if event in told and f'"{event}"' in written]


def _metrics():
    for collector in Metrics().registry._collector_to_names:
        for family in collector.collect():
            if family.name.startswith("regogate_"):
                labels = getattr(collector, "_labelnames", ()) or {*family.samples[0].labels} - {"le"}
                yield f"metric {family.name}{'_total' * (family.type == 'counter')}", [f"type={family.type}", *labels]


def is_promised(owner, name):
    """Only the gateway's own queries have `asks_for`, and only the shipped `coding` rules read these of a path."""
    of_a_path = f"{owner}.{name}".removeprefix("input.paths.").partition(".")[0]
    return name != "asks_for" and of_a_path not in (
        "word",
        "search",
        "kind",
        "matches",
        "sensitive",
        "revisions",
        "has_secret",
    )


def _policy():
    for owner, names in members("input", of_input([])):
        if owner != "input.call":
            yield owner, [name for name in names if is_promised(owner, name)]
    yield from members("decision", Decision.model_json_schema())
    yield from members("data.regogate.settings", of_data(YAML(typ="safe").load(_REGO / "settings/data.yaml")))
    for package in ("check", "provenance"):
        text = "".join(path.read_text() for path in (_REGO / package).glob("*.rego") if "_test" not in path.stem)
        heads = re.findall(r"^(?!package|import|default|else)([a-z]\w*)(?:\((.*?)\))?", text, re.MULTILINE)
        yield f"data.regogate.{package}", [f"{name}/{given.count(',') + 1}" if given else name for name, given in heads]
