"""Turns a recorded call into a scenario. Each real value gives way to one that policy judges alike."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

from regogate.config import Config
from regogate.core.decision import NO_SUCH_OBJECT
from regogate.ledger import tokens as stored_tokens
from regogate.ledger.store import snapshot
from regogate.policy.authoring.judge import judging
from regogate.policy.authoring.lookalikes import Lookalikes
from regogate.policy.authoring.model import Past, Scenario
from regogate.policy.authoring.recorded import History, Recorded, asked_in
from regogate.policy.authoring.scenarios import Trial, as_yaml
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.bundle import SCENARIOS
from regogate.privacy import restoring
from regogate.privacy.vault import values
from regogate.privacy.vault.lexicon import Lexicon
from regogate.privacy.vault.scanner import Scanner
from regogate.privacy.vault.tokenizer import Tokenizer
from regogate.protocol import wire
from regogate.protocol.errors import RegogateError
from regogate.protocol.permits import is_from_a_hook
from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance.inquiry import ASKERS
from regogate.tools.shape import Shape
from regogate.tools.token_syntax import Issued, Value
from regogate.tools.values import ValueEntry

_MOST_FILES = 200


def write_scenario(call_id: str, expect: str | None, workspace: Workspace, config: Config) -> Path:
    """Write a file that expects the recorded verdict, or else `expect`, and return its path."""
    call, path = History(config).call(call_id).enforced, workspace.folder / SCENARIOS / f"{call_id}.yaml"
    if path.exists():
        raise RegogateError(f"{path} already exists; edit it, or delete it first")
    if expect not in (None, "allow", "deny", "hold"):
        raise RegogateError("--expect must be allow, deny or hold")
    if call.overruled and not expect:
        raise RegogateError(f"{call_id} was refused as {call.overruled}, and not by policy; say what to --expect")
    try:
        scenario = _made_up(call, workspace, config)
    except ValueError as error:
        raise RegogateError(str(error)) from None
    was = call.was
    scenario["expect"] = expect or was.effect
    if scenario["expect"] == was.effect and was.reasons and not call.overruled:
        scenario["reason"] = list(was.reasons)
    if used := asyncio.run(_used(call, scenario, workspace)):
        scenario["used"] = used
    path.parent.mkdir(exist_ok=True)
    path.write_text(as_yaml(f"Like {call_id}", scenario), "utf-8")
    return path


async def _used(call: Recorded, scenario: JsonObject, workspace: Workspace) -> dict[str, int]:
    """Return the recorded counts, under the keys that the limits have with stand-ins in them."""
    async with judging(workspace.bundle, workspace.opa) as judge:
        real = call.would_be(await judge.decide(call.question)).limits
        made = (await Trial(Scenario.model_validate(scenario), workspace).ruling(judge)).limits
    counts = {
        each.model_dump_json(exclude={"key"}): call.record.get("used", {}).get(call.counter(each)) for each in real
    }
    return {each.name: count for each in made if (count := counts.get(each.model_dump_json(exclude={"key"})))}


def _made_up(call: Recorded, workspace: Workspace, config: Config) -> JsonObject:
    question, tool = call.question, workspace.tool(call.record["tool"])
    asked, lexicon = asked_in(question), Lexicon()
    with snapshot(config.store.location) as view:
        for row in stored_tokens.changes(view, call.record["session"])().learned:
            value = values.opened(call.keyring, row)
            lexicon.add(value.kind, value.text)
    tokenizer = Tokenizer(Scanner(config.tokens), call.keyring, call.record["tenant"], lexicon, frozenset())
    entries: list[ValueEntry] = [*question["values"], *question["implied"]]
    # A secret that was spelt out becomes a token too, since no detector would know its stand-in for one.
    tokens = [each for each in entries if each.get("embedded") and (each["token"] or each["kind"] == "secret")]
    embedded = {(each["kind"], each["value"]) for each in tokens if each["kind"]}
    for kind, text in embedded:
        tokenizer.insist(kind, text)
    for name, shape in tool.fact_shapes.items():
        tokenizer.notice(asked["facts"].get(name), shape)
    arguments = tokenizer.hide(asked["arguments"], tool.arguments)
    facts = {name: tokenizer.hide(fact, tool.fact_shapes.get(name)) for name, fact in asked["facts"].items()}
    if call.record["detail"] == NO_SUCH_OBJECT:
        facts = dict.fromkeys(tool.fact_shapes) | facts

    origins: dict[str, list[str]] = {}
    for each in entries:
        if own := _origins(each, tool.name):
            text = _hidden(tokenizer, each) if each.get("embedded") else _text_at(arguments, tokenizer, each)
            origins[text] = sorted({*origins.get(text, ()), *own})
    disk = tokenizer.hide(_disk(question.get("paths", []), with_files=call.was.effect != "allow"))
    context = tokenizer.hide(
        {name: part for name, part in question.get("local", {}).items() if part and name != "hook"}
    )
    restored = [each for each in entries if each.get("embedded") and "returned_by" in each]
    asker = "user" if question["session"]["standing"] else "operator"
    origins = {_hidden(tokenizer, each): [asker] for each in restored if each["in_request"]} | origins
    returned_by = {_hidden(tokenizer, each): each["returned_by"] for each in restored}

    maker = Lookalikes(workspace.bundle)
    real = {name: tokenizer.values[value.base] for name, value in tokenizer.values.items()}
    made_up = {value: maker.stand_in(value) for value in dict.fromkeys(real.values())}
    plain = {name: Value(value.kind, made_up[value], name, b"") for name, value in real.items()}
    marked = {
        name: value._replace(text=f"<{value.kind}:{value.text}>") if real[name][:2] in embedded else value
        for name, value in plain.items()
    }
    made: JsonObject = {"principal": question["principal"], "tool": tool.name}
    made |= {"arguments": _filled(arguments, plain if is_from_a_hook(tool.name) else marked)}
    made |= {"facts": _filled(facts, plain), "context": _filled(context, plain)}
    past = {key: value for key, value in question["session"].items() if key in Past.model_fields}
    past |= {"origins": _filled(origins, plain), "returned_by": _filled(returned_by, plain)}
    past |= {name: any(each.get(name) for each in entries) for name in ("echoes", "own_site")}
    held = {each.get("hold") for each in restored} - {None, restoring.FROM_ELSEWHERE.code}
    past["as_read"] = bool((restored or tokens) and not held)
    asks = past.pop("asks_for_tool", True) or any(each.get("requested") for each in entries)
    made["session"] = {"standing": False} | {key: value for key, value in past.items() if value}
    if tool.writes and not past["standing"] and (not asks or "not_requested" in call.was.reasons):
        made["session"]["asks_for_tool"] = False
    elif past["standing"] and (question["session"].get("asks_for_tool") or any("user" in o for o in origins.values())):
        made["session"]["asks_for_tool"] = asks and "not_requested" not in call.was.reasons
    made["disk"] = _filled(disk, plain)
    if any("input.now" in text for text in workspace.bundle.modules.values()):
        made["now"] = datetime.fromtimestamp(question["now"] // 10**9, UTC).isoformat()
    return {key: value for key, value in made.items() if value}


def _origins(entry: ValueEntry, tool: str) -> set[str]:
    """Return those that a scenario must state. In one, `approved` means for this very tool."""
    origins = {*entry.get("origins", ())}
    if "echoes" in entry:  # Of a whole message, only this matters.
        return origins & ASKERS
    if entry["role"] in ("target", "object") and tool not in entry.get("sources", {}).get("approved", ()):
        return origins - {"approved"}
    return origins


def _text_at(arguments: wire.Json, tokenizer: Tokenizer, entry: ValueEntry) -> str:
    """Return an argument as it was hidden among the others. By itself, or cut short, it might not be detected."""
    text = next((text for path, text in wire.scalars(arguments) if [*path] == entry["path"]), None)
    is_a_part = entry.get("implied") and entry["role"] == "destination" and len(str(text).split()) > 1
    return _hidden(tokenizer, entry) if text is None or is_a_part else str(text)


def _disk(paths: list[JsonObject], *, with_files: bool) -> JsonObject:
    """Return a scenario's `disk`, on which these paths lead where they did."""
    disk: JsonObject = {"links": {link["name"]: link["target"] for each in paths for link in each["links"]}}
    for each in paths:
        start, rest = ("home", each["value"][2:]) if each["value"].startswith("~/") else ("relative_to", each["value"])
        if each["resolved"] and (folder := (each["absolute"] or "").removesuffix(f"/{rest}")) != each["absolute"]:
            disk.setdefault(start, folder or "/")
    files = [f"{each['absolute']}/{name}" for each in paths for name in each["contents"] or () if with_files]
    disk = {key: value for key, value in (disk | {"files": files[:_MOST_FILES]}).items() if value}
    return disk | ({"shared": False} if paths and all(each["places"] == [] for each in paths) else {})


def _hidden(tokenizer: Tokenizer, value: ValueEntry) -> str:
    return str(tokenizer.hide(str(value["value"]), Shape({"x-kind": value["kind"]}) if value["kind"] else None))


def _filled(hidden: wire.Json, stand_ins: dict[str, Value]) -> wire.Json:
    issued = Issued(stand_ins)
    return wire.map_texts(hidden, lambda text: issued.restore(text, 2**31).text, keys=True)
