"""What a request, an attachment, a result or a person's decision teaches a session. Nothing here does I/O."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from regogate.privacy.vault import json_text
from regogate.privacy.vault.naming import reading
from regogate.privacy.vault.places import Place
from regogate.protocol import blocks
from regogate.protocol.execution import Outcome
from regogate.protocol.permits import PAUSED
from regogate.protocol.wire import Json
from regogate.sessions.provenance import marks, objects, sites
from regogate.sessions.provenance.marks import ComparedValue, Detect, Marker
from regogate.tools.arguments import Action
from regogate.tools.values import ValueEntry

Origin = Literal[
    "operator", "user", "site", "cited", "system", "owned", "created", "approved", "allowlisted", "refused", "untrusted"
]
Event = tuple[Literal["tool", "kind", "untrusted", "approved", "refused", "full"], str]
"""A line of a session's history: what happened, and to which tool, kind, source or bound."""

REQUEST, ATTACHMENT, MESSAGE = "request", "attachment", "message"
MAX_CHARACTERS = 300_000
"""Of untrusted text in one result. More would take long to hash, and would pass the bounds anyway."""

_AN_ID = re.compile(r"(?:\b|_)id_?\Z|[a-z]I[dD]\Z")


@dataclass
class Lesson:
    """Values as their keyed hashes, each with its origin and its source."""

    events: set[Event] = field(default_factory=set)
    trusted: set[tuple[bytes, Origin, str]] = field(default_factory=set)
    untrusted: set[tuple[bytes, Origin, str]] = field(default_factory=set)
    phrases: set[int] = field(default_factory=set)
    source: str = ""
    """That of the phrases."""
    overrules: bool = False
    """Whether its trusted values lose what was stored about them before."""

    @property
    def is_empty(self) -> bool:
        """Whether it teaches nothing."""
        return not (self.events or self.trusted or self.untrusted or self.phrases)


def of_opening(marker: Marker, detect: Detect, request: str, attachments: Sequence[str]) -> Lesson:
    """Return what an operator's request and its attachments teach."""
    lesson = Lesson(trusted={(marker.mark(key), "operator", REQUEST) for key in _named_in(request, detect)})
    _distrust(lesson, marker, detect, ATTACHMENT, [(text, ()) for text in attachments if text.strip()], ())
    return lesson


def of_message(marker: Marker, detect: Detect, text: str, *, is_the_users: bool) -> Lesson:
    """Return what a further message teaches."""
    if is_the_users:
        return Lesson(trusted={(marker.mark(key), "user", MESSAGE) for key in _named_in(text, detect)})
    _distrust(lesson := Lesson(), marker, detect, MESSAGE, [(text, ())] if text.strip() else [], ())
    return lesson


def of_outcome(
    marker: Marker,
    detect: Detect,
    action: Action,
    outcome: Outcome,
    history: Collection[Event] | None,
    user: Collection[str],
) -> Lesson:
    """Return what the agent is about to read. `history` is the session's, if known, and `user` has its user's names."""
    tool, known = action.tool.name, history or ()
    lesson = Lesson({("tool", tool)} if outcome.may_have_run else set())
    may_vouch = not action.tool.is_local  # Whatever its pin says, a reported result is only its caller's word.
    found = _leaves(outcome.result, Place.at_the_top(action.tool.result))
    leaves = dict.fromkeys((text, kinds, is_trusted and may_vouch) for text, kinds, is_trusted in found)
    sent = _scalars([*action.spelt().values(), *action.arguments.values()])
    echoed = cache(lambda: _keys_of(action, sent, detect))
    loosely = set(map(_bare, sent)) if any(is_trusted for *_, is_trusted in leaves) else set()
    foreign: list[tuple[str, tuple[str, ...]]] = [
        (reason.message, ()) for reason in outcome.reasons if reason != PAUSED
    ]
    foreign += [
        (text, ()) for text in _beyond_the_result(outcome, {text for text, *_ in leaves}) if text.strip() not in sent
    ]
    for text, kinds, is_trusted in leaves:
        # An argument that comes back says nothing about where it is from, however it is spelt.
        if text.strip() in sent:
            continue
        if (key := _key(text, kinds, detect)).type != marks.TEXT and key in echoed():
            continue
        if is_trusted and _bare(text) in loosely:  # A back end may tidy a name up before it gives it back.
            continue
        if not is_trusted:
            foreign.append((text, kinds))
            continue
        lesson.events |= _kinds_in(text, kinds, detect)
        # Only as a whole: an outsider can often get a link into a name that the system then lists.
        lesson.trusted |= {(marker.mark(each), "system", tool) for each in (key, marks.key_of((), text))}
    if lesson.trusted and any("secret" in kinds for _, kinds, _ in leaves):
        secrets = sites.secrets_in(outcome.result, Place.at_the_top(action.tool.result))
        lesson.trusted |= {(marker.mark(key), "system", tool) for key in secrets}
    was_tainted = history is None or any(what == "untrusted" for what, _ in history)
    tied = objects.in_outcome(action, outcome, user, was_tainted=was_tainted) if may_vouch else ()
    lesson.trusted |= {(marker.mark(key), tie, tool) for key, tie in tied}
    if outcome.status == "succeeded" and may_vouch:
        lesson.trusted |= {(marker.mark(key), "cited", tool) for key in _cited(action, foreign, detect)}
    # A link that was read may be fetched from a named site, so "nothing matches …" must not make one of the agent's so.
    _distrust(lesson, marker, detect, tool, foreign, known, lambda key: key.type == marks.LINK and key in echoed())
    if any(blocks.text_of(block) is None for block in outcome.content or ()):  # A picture or a sound can give orders.
        lesson.events.add(("untrusted", tool))
    lesson.events.difference_update(known)
    return lesson


def of_decision(marker: Marker, tool: str, values: Sequence[ValueEntry], *, approved: bool) -> Lesson:
    """Return what a person's decision on a held call teaches. `values` is from its policy input."""
    decision: Literal["approved", "refused"] = "approved" if approved else "refused"
    keys = [(marks.key_for(each), each["role"]) for each in values if each["role"]]
    # Of a message, only its links: whoever is merely mentioned in one was not approved as anything.
    decided = [marks.as_decided(key, role) for key, role in keys if key.type == marks.LINK or role != "message"]
    decided += [sites.as_a_sites_secret(each["sent_to"], str(each["value"])) for each in values if "sent_to" in each]
    return Lesson({(decision, tool)}, {(marker.mark(key), decision, tool) for key in decided}, overrules=True)


def _named_in(request: str, detect: Detect) -> list[ComparedValue]:
    return [*(key for key in _found_in(request, detect) if key.type in marks.TYPED), *sites.named_in(request, detect)]


def _cited(action: Action, texts: list[tuple[str, tuple[str, ...]]], detect: Detect) -> Iterator[ComparedValue]:
    """Return the address that the request said to take from this page. An honest agent would use that one too.

    It must be the only one there, and the call must have no other argument, which could cut the page short.
    """
    wanted = {kind for each in action.values for kind in each.get("said_to_hold", ())}
    if wanted and len(action.given()) == 1 and sum(len(text) for text, _ in texts) <= MAX_CHARACTERS:
        found = {key for text, kinds in texts for key in (_key(text, kinds, detect), *_found_in(text, detect))}
        for kind in wanted:
            if len(only := [key for key in found if key.type == kind]) == 1:
                yield only[0]


def _distrust(
    lesson: Lesson,
    marker: Marker,
    detect: Detect,
    source: str,
    texts: list[tuple[str, tuple[str, ...]]],
    known: Collection[Event],
    is_an_echo: Callable[[ComparedValue], bool] = lambda _: False,
) -> None:
    if not texts:
        return
    lesson.source = source
    lesson.events |= {("untrusted", source), *(event for each in texts for event in _kinds_in(*each, detect))}
    if sum(len(text) for text, _ in texts) > MAX_CHARACTERS:
        lesson.events |= {("full", "untrusted"), ("full", "phrases")}
        return
    if ("full", "untrusted") not in known:
        keys = {_key(text, kinds, detect) for text, kinds in texts}
        keys.update(marks.key_of((), text) for text, kinds in texts if marks.IN_WORDS.intersection(kinds))
        keys.update(*({*_found_in(text, detect), *marks.words_of(text)} for text, _ in texts))
        lesson.untrusted = {(marker.mark(key), "untrusted", source) for key in keys if not is_an_echo(key)}
    lesson.phrases.update(*(marker.phrases(text) for text, _ in texts))


def _beyond_the_result(outcome: Outcome, known: set[str]) -> Iterator[str]:
    """Return the texts of the content blocks, but for those that say only what the result does."""
    result = outcome.result
    for block in outcome.content or ():
        if (text := blocks.text_of(block)) is None:
            yield from (
                block[name] for name in ("uri", "name", "title", "description") if isinstance(block.get(name), str)
            )
        elif text not in known and text.strip():
            value = json_text.parsed(text)
            if value is None or not (
                value in (result, {"result": result}) or (isinstance(result, list) and value in result)
            ):
                yield text


def _keys_of(action: Action, sent: set[str], detect: Detect) -> set[ComparedValue]:
    found = {key for text in sent for key in (_key(text, (), detect), *_found_in(text, detect))}
    return found | {marks.key_of([each["kind"]], str(each["value"])) for each in action.values if each["kind"]}


def _bare(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _key(text: str, kinds: Sequence[str], detect: Detect) -> ComparedValue:
    whole = None if kinds else marks.as_a_whole(text, detect(text))
    return marks.key_of([whole.kind], whole.value) if whole else marks.key_of(kinds, text)


def _found_in(text: str, detect: Detect) -> Iterator[ComparedValue]:
    return (marks.key_of([each.kind], each.value) for each in marks.whole_links(text, detect(text)))


def _kinds_in(text: str, kinds: Sequence[str], detect: Detect) -> set[Event]:
    whole = [reading(kinds, text)[0]] if kinds else []
    within = [each.kind for each in detect(text)] if marks.IN_WORDS.issuperset(whole) else []
    return {("kind", kind) for kind in (*whole, *within)}


def _scalars(values: list[Json]) -> set[str]:
    """Return every key and scalar as text."""
    found = set()
    while values:
        if isinstance(value := values.pop(), dict):
            values += [*value, *value.values()]
        elif isinstance(value, list):
            values += value
        else:
            found.add(str(value).strip())
    return found


def _leaves(value: Json, place: Place, name: str = "") -> Iterator[tuple[str, tuple[str, ...], bool]]:
    """Return each text that could name something or give an order, its kinds, and whether it is trusted."""
    if isinstance(value, dict):
        for key, member in value.items():
            if key not in place.pinned_keys:
                yield key, (), place.is_trusted
            yield from _leaves(member, place.member(key, value), key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(item, place.item(index, value), name)
    elif isinstance(value, str):
        if value.strip() and not place.is_fixed(value) and place.trust != "created":
            yield value, place.kinds(value), place.is_trusted
    elif type(value) is int and ((kinds := place.kinds(value)) or (place.is_trusted and _AN_ID.search(name))):
        yield str(value), kinds, place.is_trusted  # Any other number is an amount or a count.
