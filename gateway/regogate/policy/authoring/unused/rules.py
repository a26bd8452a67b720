"""Which of a policy's rules fire. A record can't say: it has no lines, and may have been made under other rules.

So the rules are judged in a copy in which each has a set of its own, and adds that to the one that it was written for.
"""

import base64
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from regogate.policy import shipped
from regogate.policy.authoring.judge import Judge
from regogate.policy.authoring.unused.reading import Reading, Reference, touches
from regogate.policy.bundle import Bundle
from regogate.policy.combined import Borrowed, Combined
from regogate.policy.syntax import package_of, parsed
from regogate.protocol.wire import JsonObject
from regogate.tools.tool import Tool

GUARDS = ("deny", "hold", "limit")
_HEADS = ("allow", *GUARDS, "vouch", "release")


@dataclass(frozen=True)
class Rule:
    """All of this comes from the policy's text."""

    number: int
    file: str
    line: int
    package: str
    head: str
    label: str
    is_shipped: bool
    own_set: str
    reads: frozenset[Reference] = field(compare=False)
    """All that it can read, also through other rules."""

    @property
    def entries(self) -> str:
        """The Rego for what it adds, in the copy."""
        return f"data.regogate.policy[{json.dumps(self.package)}].{self.own_set}"


@dataclass(frozen=True)
class UnusedRule:
    """A rule that no call needed."""

    file: str
    line: int
    package: str
    head: str
    label: str
    shipped: bool
    finding: Literal["never_fired", "never_decisive", "idle_guard"]
    denied_anyway: int = 0
    allowed_anyway: int = 0
    also_allowed_by: list[str] = field(default_factory=list)


def separated(bundle: Bundle, opa: Path) -> tuple[Bundle, list[Rule]]:
    """Return the copy, and the rules in the order of their numbers there."""
    files, rules, reading = dict(bundle.files), list[Rule](), Reading()
    originals = [shipped.files(), shipped.first_files()]
    with bundle.on_disk() as scratch:
        for file in (others := borrowed(bundle)).modules:
            reading.add(parsed(file, scratch / "policy", opa, is_v0=file in others.v0_modules))
        for file, text in sorted(bundle.modules.items()):
            references = reading.add(module := parsed(file, scratch / "policy", opa))
            if (path := package_of(text))[:2] != ["regogate", "policy"]:
                continue
            lines, longer = text.split("\n"), Counter[int]()
            for node, reads in zip(module.get("rules", ()), references, strict=True):
                if (head := node["head"].get("name")) not in _HEADS or node.get("default"):
                    continue
                row, is_shipped = node["location"]["row"], any(_text(node) in each.get(file, "") for each in originals)
                if "value" not in node["head"]:
                    own_set, start = f"regogate_rule_{len(rules)}", node["location"]["col"] - 1 + longer[row]
                    lines[row - 1] = lines[row - 1][:start] + lines[row - 1][start:].replace(head, own_set, 1)
                    longer[row] += len(own_set) - len(head)
                    lines.append(f"{head} contains regogate_entry if some regogate_entry in {own_set}")
                    label = _label(node["head"]["key"])
                    rules.append(Rule(len(rules), file, row, path[2], head, label, is_shipped, own_set, reads))
                elif head == "allow" or head in GUARDS:  # `deny := …` is a whole set, and so counts as one rule.
                    rules.append(Rule(len(rules), file, row, path[2], head, head, is_shipped, head, reads))
            files[file] = "\n".join(lines)
    rules = [replace(rule, reads=reading.reach(rule.reads)) for rule in rules]
    return replace(bundle, files=files, signatures=None), rules


def borrowed(bundle: Bundle) -> Borrowed:
    """Return what a policy uses of other bundles."""
    return bundle.borrowed if isinstance(bundle, Combined) else Borrowed()


def _text(node: JsonObject) -> str:
    return base64.b64decode(node["location"]["text"]).decode().replace("\r\n", "\n")


def _label(term: JsonObject) -> str:
    """Return what a rule adds: its text, code or key."""
    if term["type"] == "object":
        term = next((value for key, value in term["value"] if key["value"] in ("code", "key")), term)
    return str(term["value"]) if term["type"] == "string" else " ".join(_text(term).split())


class Firings:
    """How often each rule fired, and what came of it. A rule of an `observed` package makes no other needless."""

    def __init__(self, rules: Sequence[Rule], observed: Collection[str]) -> None:
        self._rules = rules
        self._allows, self._denials = (
            frozenset(number for number, rule in enumerate(rules) if rule.head == head) for head in ("allow", "deny")
        )
        self._observed = frozenset(number for number, rule in enumerate(rules) if rule.package in observed)
        self._fired = Counter[int]()
        self.failing = set[Rule]()
        """Those that end in an error for some call. That denies it, so they are not unused."""
        self._denied, self._together = Counter[int](), Counter[frozenset[int]]()

    def to_count(self) -> list[Rule]:
        """Return the rules that are still worth judging. Any of the user's own may yet fail."""
        settled = {rule.number for rule in self._rules if rule.is_shipped} - self._allows - self._denials
        return [rule for rule in self._rules if rule.number not in settled or rule.number not in self._fired]

    def add(self, numbers: frozenset[int]) -> bool:
        """Count one call, and return whether the rules allow or hold it with nothing observed."""
        self._fired.update(numbers)
        allows, denials = numbers & self._allows, numbers & self._denials
        if denials - self._observed:
            self._denied.update(allows)
        elif allows:
            self._together[allows] += 1
        return bool(allows and not denials)

    def unused(self) -> Iterator[tuple[Rule, UnusedRule]]:
        """Return rules that no call needed, and that can all go together."""
        needless = self._needless()
        for number, rule in enumerate(self._rules):
            if rule in self.failing:
                continue
            about = (rule.file, rule.line, rule.package, rule.head, rule.label, rule.is_shipped)
            if number not in self._fired:
                yield rule, UnusedRule(*about, "idle_guard" if rule.head in GUARDS else "never_fired")
            elif number in needless:
                shared = {allows: count for allows, count in self._together.items() if number in allows}
                others = [self._rules[each] for each in sorted(frozenset[int]().union(*shared) - needless)]
                places = [f"{each.file}:{each.line}" for each in others]
                yield rule, UnusedRule(*about, "never_decisive", self._denied[number], sum(shared.values()), places)

    def _needless(self) -> set[int]:
        """Of allows that cover each other, the one that fired most goes, or else the one that reads the least."""
        read, found = frozenset[Reference]().union(*(rule.reads for rule in self._rules)), set[int]()
        allowing = self._allows - {rule.number for rule in self.failing}
        for number in sorted(allowing, key=lambda each: (-self._fired[each], len(self._rules[each].reads), each)):
            others = (allows - found - self._observed - {number} for allows in self._together if number in allows)
            if all(others) and not touches(read, ("regogate", "policy", self._rules[number].package, "allow")):
                found.add(number)
        return found


async def for_other_tools(judge: Judge, rules: Collection[Rule], tools: Collection[Tool]) -> set[Rule]:
    """Return the shipped rules that can fire for none of these tools."""
    words = set(re.findall(r"[\w-]+", "".join(text for name, text in shipped.files().items() if "_test" not in name)))
    # Those rules treat alike the tools of any service that they don't name.
    kinds = {_kind_of(tool, words): tool for tool in tools}.values()
    found = set()
    for rule in (each for each in rules if each.is_shipped):
        for tool in kinds:
            if await judge.ways(f"{rule.entries}[_]", tool) != []:
                break
        else:
            found.add(rule)
    return found


def _kind_of(tool: Tool, words: Collection[str]) -> tuple[str, str]:
    if tool.is_local:  # All of these have one service.
        return tool.name if tool.operation in words else tool.name.partition(".")[0], tool.definition.effect
    return tool.name if tool.service in words else "", tool.definition.effect
