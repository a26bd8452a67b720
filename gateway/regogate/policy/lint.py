"""Finds rules that compile, but would not stop what their author meant them to stop."""

import difflib
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from regogate.policy import shipped
from regogate.policy.features import UPGRADE
from regogate.policy.opa import run
from regogate.policy.syntax import package_of
from regogate.protocol import wire
from regogate.protocol.wire import JsonObject

HEADS = ("allow", "deny", "hold", "limit", "release")
"""The sets that the decision is made from."""

_DESCRIBER = Path(__file__).with_name("lint.rego")
_NOT_CODE = re.compile(r'"(?:[^"\\\n]|\\.)*"|`[^`]*`|#.*')
_OTHER_FORMS = {"held": "hold", "denied": "deny", "denies": "deny"}
_FIRST_HEADS = HEADS[:4]
"""Every decision reads these. Before `release` was one, it was a name that rules could use for anything."""
_NEGATED_CALL = (
    "negates a call on a field, so it does not fire when the field is missing; name the safe condition and negate that"
)
_described: dict[tuple[bytes, Path], JsonObject] = {}
"""The modules of the last bundle, by their digests."""


def describe(modules: Mapping[str, str], opa: Path) -> JsonObject:
    """Return the package and the rules of each module, as OPA parses them. An edit needs only its own parsed."""
    keys = {file: (hashlib.sha256(text.encode()).digest(), opa) for file, text in modules.items()}
    known = {file: found for file, key in keys.items() if (found := _described.get(key))}
    if new := {file: text for file, text in modules.items() if file not in known}:
        query = ("eval", "--format=raw", "--stdin-input", "--data", str(_DESCRIBER), "data.lint.modules")
        known |= json.loads(run(opa, *query, stdin=wire.dumps(new)))
        _described.clear()
        _described.update((keys[file], found) for file, found in known.items())
    return dict(sorted(known.items()))


def describe_edited(modules: Mapping[str, str], opa: Path) -> JsonObject:
    """Return the same, without the packages that are just as this release ships them."""
    ours = shipped.unchanged(modules)
    edited = {file: text for file, text in modules.items() if file not in ours}
    packages = [each["package"] for each in describe(edited, opa).values()]
    return describe(edited | {file: text for file, text in ours.items() if package_of(text) in packages}, opa)


def findings(modules: Mapping[str, str], described: JsonObject, *, releases: bool) -> tuple[list[str], list[str]]:
    """Return the errors and the warnings, each with its file and line. `releases` is whether the decision does."""
    code = {file: _NOT_CODE.sub(lambda text: "\n" * text[0].count("\n"), source) for file, source in modules.items()}
    errors, warnings = [], []
    for file, module in described.items():
        package = module["package"]
        is_policy = package[:2] == ["regogate", "policy"]
        if is_policy and len(package) != 3:
            errors.append(
                f"{_place(file, code[file], 'package')}: this package would never be consulted; "
                "name it regogate.policy.NAME, with one part after `policy`"
            )
        siblings = "\n".join(code[other] for other, each in described.items() if each["package"] == package)
        heads = Counter(
            rule["name"] for each in described.values() if each["package"] == package for rule in each["rules"]
        )
        for place, rule in _placed(file, code[file], module["rules"]):
            name = rule["name"]
            if name == "release":
                is_helper = _is_named(name, heads[name], siblings) or any(
                    re.search(rf"(?<![\w.])(data\.[\w.]+\.)?{re.escape(package[-1])}\.release\b", text)
                    for text in code.values()
                )
                problem = _release_problem(rule, is_policy=is_policy, is_helper=is_helper, is_read=releases)
                # That the decision ignores the shipped rules has a warning of its own, and so has their setting.
                if problem and (releases or "\nrelease contains" not in shipped.files().get(file, "")):
                    errors.append(f"{place}: {problem}")
            elif not is_policy:
                if name in HEADS[1:] or (name == "allow" and rule["is_set"]):
                    errors.append(f"{place}: `{name}` would never be consulted; name the package regogate.policy.NAME")
            elif name in HEADS:
                if name in ("deny", "hold") and rule["negates_a_call"]:
                    warnings.append(f"{place}: this `{name}` rule {_NEGATED_CALL}")
            elif name not in ("miswritten", "vouch") and not _is_used(name, heads[name], siblings, code):
                meant = _OTHER_FORMS.get(name) or next(
                    iter(difflib.get_close_matches(name.lower(), HEADS if rule["is_set"] else _FIRST_HEADS, 1, 0.72)),
                    None,
                )
                if meant or rule["is_set"]:
                    advice = f"write `{meant} contains`" if meant else f"the decision reads only {', '.join(HEADS)}"
                    errors.append(f"{place}: `{name}` would never be consulted; {advice}")
    return errors, warnings


def line_of_a_real_rule(test: str) -> int | None:
    """Return where a test file adds to the decision, which its tests would see and the gateway would not."""
    rule = re.search(rf"^({'|'.join(HEADS)}) contains\b", test, re.MULTILINE)
    in_policy = re.search(r"^package regogate\.policy\b", test, re.MULTILINE)
    return test.count("\n", 0, rule.start()) + 1 if rule and in_policy else None


def _release_problem(rule: JsonObject, *, is_policy: bool, is_helper: bool, is_read: bool) -> str | None:
    if is_policy and is_read:
        clashes = is_helper and not rule["is_set"]
        return "the decision reads `release` as a set of tokens; give this rule another name" if clashes else None
    if is_helper or not rule["is_set"]:
        return None
    advice = f"decision.rego does not read it, so {UPGRADE}" if is_policy else "name the package regogate.policy.NAME"
    return f"`release` would never be consulted; {advice}"


def _is_named(name: str, definitions: int, own_package: str) -> bool:
    return len(re.findall(rf"(?<![\w.]){re.escape(name)}\b", own_package)) > definitions


def _is_used(name: str, definitions: int, own_package: str, code: Mapping[str, str]) -> bool:
    return _is_named(name, definitions, own_package) or any(
        re.search(rf"\.{re.escape(name)}\b", text) for text in code.values()
    )


def _placed(file: str, code: str, rules: list[JsonObject]) -> Iterator[tuple[str, JsonObject]]:
    seen: Counter[str] = Counter()
    for rule in rules:
        yield _place(file, code, rule["name"], seen[rule["name"]]), rule
        seen[rule["name"]] += 1


def _place(file: str, code: str, word: str, skip: int = 0) -> str:
    starts = [match.start() for match in re.finditer(rf"^[ \t]*(?:default +)?{re.escape(word)}\b", code, re.MULTILINE)]
    return f"{file}:{code.count(chr(10), 0, starts[min(skip, len(starts) - 1)]) + 1}" if starts else file
