"""What a bundle's rules can do. They may be older than the gateway, merged by hand, or partly deleted.

So each feature is tried out. One that is missing gives a warning, and a setting that needs it fails the build.
"""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from regogate.policy import shipped
from regogate.policy.syntax import package_of
from regogate.protocol.errors import SetupError
from regogate.protocol.wire import Json, JsonObject

UPGRADE = "run `regogate policy upgrade`"
_NO_TOOL = "(made up)"


@dataclass(frozen=True)
class Feature:
    """Something that this release's rules do."""

    trials: tuple[str, ...]
    """Rego queries. One succeeds if the rules do it."""
    package: str
    """Where the shipped rules for it are, below `regogate/`."""
    lack: str | None = None
    """What happens without it, if that deserves a warning."""
    setting: str | None = None
    """The setting that has no effect without it."""
    mentioned: str | None = None
    """What the decision's own text must also refer to."""
    news: str | None = None
    """Which calls that ran may be stopped once an upgrade has brought it."""
    to_do: tuple[str, ...] = ()
    """What users must see to when an upgrade brings it."""


def _given(question: JsonObject, **settings: Json) -> str:
    replaced = "".join(f" with data.regogate.settings.{key} as {json.dumps(each)}" for key, each in settings.items())
    return f"with input as {json.dumps(question)}{replaced}"


def _write(*values: JsonObject, **provenance: Json) -> str:
    """Return the terms of a write after untrusted text, in an operator's session."""
    session = {"standing": False, "opened_by": "a", "read_untrusted": True, "refused": []}
    question = {"tool": {"name": _NO_TOOL, "effect": "write"}, "values": values, "implied": [], "session": session}
    return _given(question, provenance=provenance)


def _holds(reason: str) -> str:
    return f'"{reason}" in {{each.code | some each in data.regogate.policy.provenance.hold}}'


def _is_checked(section: str) -> str:
    """A package that reads a section refuses nonsense in it."""
    return f"count(data.regogate.policy.{section}.miswritten) > 0 {_given({}, **{section: 0})}"


def _has(field: str) -> str:
    """A reference to a field that the decision can't have would not compile."""
    return f'"{field}" in object.keys(data.regogate.decision)'


def _observing(**names: Json) -> str:
    policy = '{"a": {"vouch": {"target"}}}'
    return f"{_given({'principal': {'id': 'a'}}, observe=names)} with data.regogate.policy as {policy}"


_APPLIES = "data.regogate.provenance.applies"
_STRANGER = {"principal": {"id": ""}, "session": {"standing": True, "opened_by": None}}
_OUTSIDER = {"role": "destination", "kind": "email", "value": "a@b.example", "origins": []}
_RELEASING = 'with input as {} with data.regogate.policy as {"a": {"allow": {1}, "release": {"T"}}}'
_LEADS_OUT = {"value": "/a/b", "absolute": "/a/b", "resolved": True, "places": ["/c"], "links": []}
_RETURNED = {"tool": {"executor": "a"}, "values": [{"token": "T", "returned_by": ["b"]}]}

RELEASE = Feature(
    # A user's own decision may need a real call to allow anything.
    (f'data.regogate.decision.release == ["T"] {_RELEASING}', f'data.regogate.decision.effect == "deny" {_RELEASING}'),
    "decision.rego",
    "the decision has no `release`, so a token that goes from one executor to another always waits for a person",
    "tokens.receivers",
    mentioned=".release",
)
RECEIVERS = Feature(
    (f'"T" in data.regogate.policy.tokens.release {_given(_RETURNED, tokens={"receivers": {"a": ["b"]}})}',),
    "policy/tokens",
    setting="tokens.receivers",
)
PLAIN_KEYS = Feature(
    # Older rules do as well if `standing` has "*".
    (f"{_APPLIES} {_given(_STRANGER, provenance={})}", f"{_APPLIES} {_given(_STRANGER)}"),
    "provenance",
    "an agent's own key is exempt from the provenance rules, unless `provenance.standing` lists it",
    news="The provenance rules also judge an agent's own key, unless `provenance.standing` leaves it out.",
)
UNJUDGED_WRITES = Feature(
    (f"{_holds('unjudged_write')} {_write()}",),
    "policy/provenance",
    "after untrusted text, a write whose arguments have no role runs unjudged",
    news="After untrusted text, a write with no role and no bound waits, as does a read of an unknown link.",
)
KNOWN_DESTINATIONS = Feature(
    (
        f"{_holds('unknown_destination')} {_write(_OUTSIDER)}; "
        f"not {_holds('unknown_destination')} {_write(_OUTSIDER, known_destinations=[_OUTSIDER['value']])}",
    ),
    "policy/provenance",
    setting="provenance.known_destinations",
)
BOUNDED = Feature(
    (f'"target" in data.regogate.policy.provenance.vouch {_write(bounded={_NO_TOOL: "Why."})}',),
    "policy/provenance",
    setting="provenance.bounded",
)
SYMLINKS = Feature(
    # With no such function this fails to compile, and no rule can be misled by it.
    (f'not data.regogate.check.path_inside("/a/b", "/a") {_given({"paths": [_LEADS_OUT]})}',),
    "check",
    "`check.path_inside` does not see symlinks, so a link can lead out of a folder",
    news="`check.path_inside` follows symlinks.",
)
WORKSPACE = Feature((_is_checked("workspace"),), "policy/workspace", setting="workspace.folders")
BUDGETS = Feature((_is_checked("budgets"),), "policy/budgets", setting="budgets")
CODING = Feature(
    (_is_checked("coding"),),
    "policy/coding",
    "there are no rules for coding agents, so every call from a hook is denied unless a rule of yours allows it",
)
CODING_SETTINGS = tuple(
    Feature(CODING.trials, CODING.package, setting=f"coding.{key}")
    for key in ("commands", "denied_commands", "tools", "credentials", "not_credentials")
)
SQL_SETTINGS = tuple(
    Feature((_is_checked("sql"),), "policy/sql", setting=f"sql.{key}")
    for key in ("tools", "functions", "denied_verbs", "denied_tables")
)
NAMED_RULES = Feature(
    (f"{_has('rules')} {_RELEASING}", f'data.regogate.decision.effect == "deny" {_RELEASING}'),
    "decision.rego",
    "the decision has no `rules`, so no record names the rules that allowed its call",
    to_do=(
        "Upgrade every gateway that shares this folder, its bundle or its OPA first. "
        "One of 0.1.0 does not know the decision's new key `rules`, and denies every call.",
        "A Rego test of yours that compares a whole decision must expect `rules` too, or compare only some keys.",
    ),
)
OBSERVED_AGENTS = Feature(
    (f"{_has('would')} {_observing(principals=['a'])}",), "decision.rego", setting="observe.principals"
)
OBSERVED_PACKAGES = Feature(
    (f"{_has('would')} {_observing(packages=['a'])}",), "decision.rego", setting="observe.packages"
)
OBSERVED_BOUNDS = Feature(
    # With no such rule, nothing reads `vouch`.
    (f"not data.regogate.provenance.bounded {_observing(packages=['a'])}",),
    "provenance",
    setting="observe.packages",
)

_ALL = (
    *(RELEASE, RECEIVERS, PLAIN_KEYS, UNJUDGED_WRITES, KNOWN_DESTINATIONS, BOUNDED, SYMLINKS, WORKSPACE, BUDGETS),
    *(NAMED_RULES, OBSERVED_AGENTS, OBSERVED_PACKAGES, OBSERVED_BOUNDS, CODING, *CODING_SETTINGS, *SQL_SETTINGS),
)


def query(features: Sequence[Feature] = _ALL) -> str:
    """Return the query that tries them out."""
    lists = (", ".join(f"[1 | {trial}]" for trial in each.trials) for each in features)
    return f"[{', '.join(f'[{each}]' for each in lists)}]"


def answer(evaluate: Callable[[str], bytes], features: Sequence[Feature] = _ALL) -> list[Json]:
    """Return the value of `query`. `evaluate` gives a query's value as JSON, or raises `SetupError`."""
    try:
        return list(json.loads(evaluate(query(features))))
    except (SetupError, ValueError):  # A user's own rule can fail on a made-up call, which shows nothing.
        if not (half := len(features) // 2):
            return [[True]]
        return answer(evaluate, features[:half]) + answer(evaluate, features[half:])


def missing(modules: Mapping[str, str], answered: Sequence[Json]) -> tuple[Feature, ...]:
    """Return the features that the rules lack, from the value of `query`."""
    deciding = "\n".join(text for text in modules.values() if package_of(text) == ["regogate"])
    return tuple(
        feature
        for feature, trials in zip(_ALL, answered, strict=True)
        if not any(trials) or (feature.mentioned and not _mentions(deciding, feature.mentioned))
    )


def warnings(lacking: Collection[Feature], modules: Mapping[str, str]) -> list[str]:
    """Return what happens for want of these features, and what to do."""
    return [f"{each.lack}; {mend(each, modules)}" for each in lacking if each.lack]


def unread_settings(lacking: Collection[Feature], modules: Mapping[str, str], settings: Json) -> list[str]:
    """Return an error for each setting that is given, and that the rules would ignore."""
    errors: dict[str, str] = {}
    for feature in lacking:
        if (name := feature.setting) and _value(settings, name) and not _has_a_reader_of_its_own(name, modules):
            errors.setdefault(
                name, f"in the settings, {name} would have no effect under these rules; {mend(feature, modules)}"
            )
    return [*errors.values()]


def mend(feature: Feature, modules: Mapping[str, str]) -> str:
    """Return the step that brings a feature back. An upgrade keeps what the user edited or deleted."""
    place = f"regogate/{feature.package}"
    found = {name: text for name, text in modules.items() if name.startswith(place)}
    if found and found.items() <= shipped.first_files().items():
        return UPGRADE
    if found:
        return f"{UPGRADE}, or look at your edits of {place}"
    return f"{UPGRADE}, or if you deleted {place}, copy it back from {shipped.FOLDER}"


def _value(settings: Json, name: str) -> Json:
    return reduce(lambda found, key: found.get(key) if isinstance(found, dict) else None, name.split("."), settings)


def _has_a_reader_of_its_own(name: str, modules: Mapping[str, str]) -> bool:
    """A user may have had a setting of this name before a release took it."""
    ours, keys = shipped.files(), name.split(".")
    return any(
        file not in ours and _mentions(text, f"settings.{keys[0]}") and _mentions(text, f".{keys[-1]}")
        for file, text in modules.items()
    )


def _mentions(module: str, reference: str) -> bool:
    return re.search(rf"^[^#\n]*{re.escape(reference)}\b", module, re.MULTILINE) is not None
