"""Finds the entries of a policy's data that grant something, and that no call needed.

An entry is needed if the rules say anything else of some call without it. Each call is judged without all the entries
that are not yet known to be needed, so those that are left at the end can go together.

That no call needed an entry says nothing against it if its list protects something. So only lists that are known to
grant are looked at: the shipped ones below, and any of the user's own without which a sampled call fares worse.
"""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from regogate.config import YamlFile
from regogate.policy import shipped
from regogate.policy.authoring.judge import Judge
from regogate.policy.authoring.unused import trials
from regogate.policy.authoring.unused.reading import Reference, touches
from regogate.policy.authoring.unused.rules import Rule
from regogate.policy.authoring.unused.trials import Key, Trial
from regogate.policy.bundle import Bundle
from regogate.policy.syntax import package_of
from regogate.protocol.wire import Json, JsonObject

_SETTINGS = ("regogate", "settings")
_SHIPPED_GRANTS = {
    "mail": ("domains", "kinds"),
    "provenance": ("own_domains", "known_destinations", "bounded"),
    "workspace": ("folders", "unprotected", "tools"),
    "tokens": ("receivers",),
    "coding": ("commands", "tools", "not_credentials"),
    "sql": ("tools", "functions"),
}


@dataclass(frozen=True)
class UnusedEntry:
    """An entry that no call needed. A built bundle has no lines for its data."""

    file: str
    line: int | None
    setting: str
    entry: str


class Entries:
    """`spare` holds the entries that no call has needed so far."""

    def __init__(self, bundle: Bundle, rules: Sequence[Rule], tools: Collection[str]) -> None:
        self._rules, self._tools = rules, tools
        self._readers: dict[Key, set[Rule]] = {}
        self._parts: dict[Key, tuple[str, Json]] = {}
        """The file and the value of each piece of data that can be replaced."""
        packages = [tuple(package_of(text)) for text in bundle.modules.values()]
        # The data beside a shipped package is a part of its rules, and no setting.
        for file in sorted(bundle.files.keys() - bundle.modules.keys() - (shipped.files().keys() - {shipped.SETTINGS})):
            parts = _parts(PurePosixPath(file).parent.parts, json.loads(bundle.files[file]), packages)
            self._parts |= {key: (file, value) for key, value in parts}
        self.spare: dict[Key, Json] = {}
        self._own: dict[Key, dict[Key, Json]] = {}
        """The entries of each list that may grant or protect."""
        sections = Bundle.from_folder(shipped.FOLDER).settings
        read = frozenset[Reference]().union(*(rule.reads for rule in rules))
        for part, (_, value) in self._parts.items():
            for key, members in _collections(part, value):
                entries = {(*key, place): member for place, member in members.items()}
                if key[:2] == _SETTINGS and len(key) > 2 and key[2] in sections:
                    self.spare |= entries if len(key) == 4 and key[3] in _SHIPPED_GRANTS.get(str(key[2]), ()) else {}
                elif any(isinstance(place, int) or place in tools for place in members) and touches(read, key):
                    self._own[key] = entries
        lists = [*self.spare, *self._own]
        self._parts = {part: each for part, each in self._parts.items() if any(k[: len(part)] == part for k in lists)}
        self.module = trials.module([*self._parts])
        """What the judge needs beside the policy."""

    async def choose(self, judge: Judge, sample: Callable[[], Sequence[JsonObject]]) -> None:
        """Add the entries of the user's own lists that grant something to a call of the sample."""
        samples = sample() if self._own else ()
        names = [{each["principal"]["id"], each["tool"]["name"]} for each in samples]
        any_name = {*self._tools}.union(*names)
        for key, entries in self._own.items():
            # What stands under an agent's or a tool's name is tried only on their calls.
            some = [each for each, own in zip(samples, names, strict=True) if any_name.intersection(key) <= own]
            if any(each and each.is_stricter for each in await self._tried(judge, some, entries)):
                self.spare |= entries

    async def trials(
        self, judge: Judge, questions: Sequence[JsonObject], rules: Collection[Rule]
    ) -> list[Trial | None]:
        """Return which of the rules fire for each input, and what changes without the spare entries."""
        return await self._tried(judge, questions, self.spare, rules)

    async def keep_for(self, judge: Judge, question: JsonObject) -> None:
        """Take from the spare entries those that one input needs."""

        async def suffers_without(keys: Collection[Key]) -> bool:
            (trial,) = await self._tried(judge, [question], keys)
            return bool(trial and trial.differs)

        while await suffers_without(keys := [*self.spare]):
            low, high = 0, len(keys)  # It suffers without those from `low` on, and not without those from `high` on.
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if await suffers_without(keys[middle:]) else (low, middle)
            for length in range(len(keys[low]) + 1):  # With all that it is inside.
                self.spare.pop(keys[low][:length], None)

    def keep_read_by(self, rules: Collection[Rule]) -> None:
        """Take from the spare entries all that these rules can read."""
        read = frozenset[Reference]().union(*(rule.reads for rule in rules))
        self.spare = {key: value for key, value in self.spare.items() if not touches(read, key)}

    def unused(
        self, source: Path, skipped_sections: Collection[str], mask: Callable[[str], str]
    ) -> Iterator[UnusedEntry]:
        """Return the spare entries, but none that is inside another."""
        read: dict[str, YamlFile] = {}
        for key, value in self.spare.items():
            if any(key[:length] in self.spare for length in range(len(key))):
                continue
            if key[:2] == _SETTINGS and key[2] in skipped_sections:
                continue
            file = next(file for part, (file, _) in self._parts.items() if key[: len(part)] == part)
            line = None
            if source.is_dir():
                read[file] = read.get(file) or YamlFile(source / file)
                line = read[file].line_of(key[len(PurePosixPath(file).parent.parts) :])
            setting = ".".join(mask(str(step)) for step in key[2 if key[:2] == _SETTINGS else 0 : -1])
            entry = key[-1] if isinstance(key[-1], str) else value
            yield UnusedEntry(
                file, line, setting, mask(entry if isinstance(entry, str) else json.dumps(entry, ensure_ascii=False))
            )

    async def _tried(
        self, judge: Judge, questions: Sequence[JsonObject], without: Collection[Key], counted: Collection[Rule] = ()
    ) -> list[Trial | None]:
        gone = frozenset(without)
        above = {key[:length] for key in gone for length in range(len(key))}
        data = {
            str(number): _without(gone, above, part, value)
            for number, (part, (_, value)) in enumerate(self._parts.items())
            if part in above
        }
        lists = {key[:-1] for key in gone}
        for key in lists - self._readers.keys():
            self._readers[key] = {rule for rule in self._rules if touches(rule.reads, key)}
        watched = set[Rule]().union(*(self._readers[key] for key in lists))
        return await trials.tried(judge, questions, data, watched, counted)


def _members(value: Json) -> dict[str | int, Json]:
    return dict(value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ())


def _parts(key: Key, value: Json, packages: Collection[Key]) -> Iterator[tuple[Key, Json]]:
    """Split data at its keys, and further where rules stand below one, since those would be replaced with it."""
    if not isinstance(value, dict):
        yield key, value
        return
    for name, member in value.items():
        has_rules = any(package[: len(key) + 1] == (*key, name) for package in packages)
        yield from _parts((*key, name), member, packages) if has_rules else [((*key, name), member)]


def _collections(key: Key, value: Json) -> Iterator[tuple[Key, dict[str | int, Json]]]:
    """Return each list and mapping with its members, before those inside it."""
    if members := _members(value):
        yield key, members
        for place, member in members.items():
            yield from _collections((*key, place), member)


def _without(gone: Collection[Key], above: Collection[Key], key: Key, value: Json) -> Json:
    if key not in above:
        return value
    kept = {
        place: _without(gone, above, (*key, place), member)
        for place, member in _members(value).items()
        if (*key, place) not in gone
    }
    return kept if isinstance(value, dict) else [*kept.values()]
