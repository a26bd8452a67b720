"""Turns a recorded call into a scenario. Each real value gives way to one that policy judges alike."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_network
from pathlib import Path

from regogate.config import Config
from regogate.core.decision import NO_SUCH_OBJECT
from regogate.ledger import tokens as stored_tokens
from regogate.ledger.store import snapshot
from regogate.policy.authoring.judge import judging
from regogate.policy.authoring.model import Scenario
from regogate.policy.authoring.recorded import History, Recorded
from regogate.policy.authoring.scenarios import Trial, as_yaml
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.bundle import SCENARIOS, Bundle
from regogate.privacy import restoring
from regogate.privacy.vault import values
from regogate.privacy.vault.lexicon import Lexicon
from regogate.privacy.vault.scanner import Scanner
from regogate.privacy.vault.tokenizer import Tokenizer
from regogate.protocol import wire
from regogate.protocol.errors import RegogateError
from regogate.protocol.wire import JsonObject
from regogate.tools import addresses, kinds
from regogate.tools.addresses import Network
from regogate.tools.shape import Shape
from regogate.tools.token_syntax import Issued, Value
from regogate.tools.values import ValueEntry

_POOLS = [
    ip_network(each)
    for each in (
        *("198.51.100.0/24", "203.0.113.0/24", "10.77.0.0/16", "10.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16"),
        *("239.0.0.0/8", "240.0.0.0/4", "2001:db8::/32", "3fff::/20", "fd00::/8", "fe80::/10", "ff00::/8"),
    )
]
_FORMS = {
    "mac": "02:00:00:00:00:{:02x}",
    "phone": "+120255501{:02d}",
    "iban": "GB82WEST12345698765432",
    "card": "4242424242424242",
    "person": "Person {}",
}
_TRIES = 200


def write_scenario(call_id: str, expect: str | None, workspace: Workspace, config: Config) -> Path:
    """Write a file that expects the recorded verdict, or else `expect`, and return its path."""
    call, path = History(config).call(call_id), workspace.folder / SCENARIOS / f"{call_id}.yaml"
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
    asked, lexicon = question["call"][question["tool"]["service"]][question["tool"]["operation"]], Lexicon()
    with snapshot(config.store.location) as view:
        for row in stored_tokens.changes(view, call.record["session"])().learned:
            value = values.opened(call.keyring, row)
            lexicon.add(value.kind, value.text)
    tokenizer = Tokenizer(Scanner(config.tokens), call.keyring, call.record["tenant"], lexicon, frozenset())
    entries: list[ValueEntry] = question["values"]
    tokens = [each for each in entries if each.get("embedded") and each["token"]]
    embedded = {(each["kind"], each["value"]) for each in tokens if each["kind"]}
    for kind, text in embedded:
        tokenizer.insist(kind, text)
    for name, shape in tool.fact_shapes.items():
        tokenizer.notice(asked["facts"].get(name), shape)
    arguments = tokenizer.hide(asked["arguments"], tool.arguments)
    facts = {name: tokenizer.hide(fact, tool.fact_shapes.get(name)) for name, fact in asked["facts"].items()}
    if call.record["detail"] == NO_SUCH_OBJECT:
        facts = dict.fromkeys(tool.fact_shapes) | facts

    traced = [each for each in entries if each.get("origins") and "echoes" not in each]
    origins = {_hidden(tokenizer, each): each["origins"] for each in traced}
    restored = [each for each in entries if each.get("embedded") and "returned_by" in each]
    origins = {_hidden(tokenizer, each): ["operator"] for each in restored if each["in_request"]} | origins
    returned_by = {_hidden(tokenizer, each): each["returned_by"] for each in restored}

    maker = _Maker(workspace.bundle)
    real = {name: tokenizer.values[value.base] for name, value in tokenizer.values.items()}
    made_up = {value: maker.stand_in(value) for value in dict.fromkeys(real.values())}
    plain = {name: Value(value.kind, made_up[value], name, b"") for name, value in real.items()}
    marked = {
        name: value._replace(text=f"<{value.kind}:{value.text}>") if real[name][:2] in embedded else value
        for name, value in plain.items()
    }
    made: JsonObject = {"principal": question["principal"], "tool": tool.name}
    made |= {"arguments": _filled(arguments, marked), "facts": _filled(facts, plain)}
    past = {key: value for key, value in question["session"].items() if key not in ("id", "opened_by") and value}
    past |= {"origins": _filled(origins, plain), "echoes": any(each.get("echoes") for each in entries)}
    held = {each.get("hold") for each in restored} - {None, restoring.FROM_ELSEWHERE.code}
    past |= {"returned_by": _filled(returned_by, plain), "as_read": bool(restored and not held)}
    made["session"] = {"standing": False} | {key: value for key, value in past.items() if value}
    if any("input.now" in text for text in workspace.bundle.modules.values()):
        made["now"] = datetime.fromtimestamp(question["now"] // 10**9, UTC).isoformat()
    return {key: value for key, value in made.items() if value}


def _hidden(tokenizer: Tokenizer, value: ValueEntry) -> str:
    return str(tokenizer.hide(str(value["value"]), Shape({"x-kind": value["kind"]}) if value["kind"] else None))


def _filled(hidden: wire.Json, stand_ins: dict[str, Value]) -> wire.Json:
    issued = Issued(stand_ins)
    return wire.map_texts(hidden, lambda text: issued.restore(text, 2**31).text, keys=True)


class _Maker:
    """What the policy itself names is no secret of the call's, and decides how a value is judged."""

    def __init__(self, bundle: Bundle) -> None:
        self._named = {text.lower() for file in bundle.files.values() for text in re.findall(r'"([^"\\\n]+)"', file)}
        self._networks: list[Network] = []
        for text in sorted(self._named):
            with suppress(ValueError):
                self._networks.append(ip_network(text, strict=False))
        self._taken: set[object] = set()
        self._numbers: dict[tuple[str, str], int] = {}

    def stand_in(self, value: Value) -> str:
        kind, text = value.kind, value.text
        if text.lower() in self._named:
            return text
        if kind in ("ip", "cidr") and kinds.fits(kind, text):
            network = self._network(ip_network(text))
            return str(network if kind == "cidr" else network[0])
        if kind == "email":
            return f"person{self._number(kind, text)}@{self._domain(text.rpartition('@')[2])}"
        if kind == "url":
            return f"{text.partition(':')[0]}://{self._domain(kinds.host_in(text))}/{self._number(kind, text)}"
        return (
            self._domain(text) if kind == "host" else _FORMS.get(kind, f"{kind}-{{}}").format(self._number(kind, text))
        )

    def _number(self, kind: str, text: str) -> int:
        return self._numbers.setdefault((kind, text), sum(each[0] == kind for each in self._numbers) + 1)

    def _domain(self, name: str) -> str:
        return name if name.lower() in self._named else f"host{self._number('host', name)}.example"

    def _network(self, real: Network) -> Network:
        fresh = [each for each in self._candidates(real) if each != real and each not in self._taken]
        alike = next((each for each in fresh if self._standing(each) == self._standing(real)), None)
        # A range around one that policy names follows from that one and its length.
        chosen = alike or (real if self._standing(real)[1] or not fresh else fresh[0])
        self._taken.add(chosen)
        return chosen

    def _candidates(self, real: Network) -> Iterator[Network]:
        around = [each for each in self._networks if real[0] in each and each.prefixlen < real.prefixlen]
        for pool in [*around, *(each for each in _POOLS if each.version == real.version)]:
            for step in range(_TRIES):
                place = (step + 10 * (real.num_addresses == 1)) * real.num_addresses % pool.num_addresses
                yield ip_network(f"{pool[place]}/{real.prefixlen}", strict=False)

    def _standing(self, network: Network) -> tuple[str, list[Network]]:
        about = addresses.classify(str(network))
        own = [ip_network(each) for each in about["networks"]]
        return about["scope"], [
            each for each in self._networks if any(each.overlaps(mine) for mine in own if mine.version == each.version)
        ]
