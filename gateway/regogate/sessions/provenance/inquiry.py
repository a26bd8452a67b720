"""From a call's values and the session's memory to what policy is told."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from regogate.protocol import tool_names, wire
from regogate.protocol.permits import is_local
from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance import asking, implied, marks, naming, objects, sites
from regogate.sessions.provenance.entries import traceable
from regogate.sessions.provenance.lessons import MESSAGE, REQUEST, Event
from regogate.sessions.provenance.marks import Detect, Marker, key_for
from regogate.sessions.provenance.memory import HISTORY, Known
from regogate.tools.arguments import Action
from regogate.tools.values import ValueEntry

UNRECORDED = "unrecorded"
"""The source of whatever an untrusted text held after a bound was hit."""
ASKERS = frozenset({"operator", "user"})
"""The origins of what someone has asked for in words."""
MAX_REQUEST = 65_536
MAX_VALUES = 1000
_LONGEST_IMPLIED = 1000
_BETWEEN = "\n\n"
_LINKS = (None, "url", "host")


class Trace(NamedTuple):
    """A call's values with their origins, the session's history, and what `input.session` says of both."""

    values: list[ValueEntry]
    events: frozenset[Event]
    session: JsonObject


@lru_cache(maxsize=256)
def history(events: frozenset[Event]) -> JsonObject:
    """Return the part of `input.session` that says what has happened."""
    names = {
        what: sorted(name for each, name in events if each == what) for what in ("tool", "kind", "approved", "refused")
    }
    happened = {what for what, _ in events}
    return {
        "read_untrusted": "untrusted" in happened,
        "kinds": names["kind"],
        "tools": names["tool"],
        "approved": names["approved"],
        "refused": names["refused"],
        "incomplete": "full" in happened,
    }


@dataclass
class _Question:
    value: ValueEntry
    is_traced: bool = False
    own: list[bytes] = field(default_factory=list)
    """Each of these marks gives it all the origins that the mark has."""
    words: list[bytes] = field(default_factory=list)
    """Untrusted text that has all of these is taken to have had the value."""
    site: bytes | None = None
    phrases: set[int] = field(default_factory=set)


class Inquiry:
    """What to look up for one call. `answer` takes what was found."""

    def __init__(self, action: Action, detect: Detect, marker: Marker) -> None:
        self._action, self._detect, self._marker = action, detect, marker
        self._values = traceable(action, detect)
        self._has_a_link = any(each["role"] == "destination" and _link(each) for each in self._values)
        self._posts = any(each["role"] == "message" and implied.is_for_text(each) for each in self._values)
        self._hiding = {tuple(each["path"]) for each in self._values if each["kind"] not in _LINKS}
        roles = [(each, each["role"]) for each in self._values if each["role"]]
        self._questions = [self._ask(each, role, place) for place, (each, role) in enumerate(roles)]
        self._secrets = {
            place: marker.mark(sites.as_a_sites_secret(each["sent_to"], str(each["value"])))
            for place, each in enumerate(self._values)
            if "sent_to" in each
        }
        self.marks = {mark for each in self._questions for mark in (*each.own, *each.words, each.site) if mark}
        self.marks.update(self._secrets.values())
        self.phrases: set[int] = set().union(*(each.phrases for each in self._questions))

    @property
    def needs_the_request(self) -> bool:
        """Whether the request's own text could matter."""
        return bool(self._questions) or self._action.tool.writes

    def answer(self, known: Known) -> Trace:
        """Return what policy is told."""
        request = _BETWEEN.join(_texts(known))
        answers, tool = iter(self._questions), self._action.tool
        asked_for = self._marker.phrases(request) if self.phrases else set()
        values = [
            self._answered(next(answers), known, request, asked_for) if each["role"] else each for each in self._values
        ]
        texts = {_place(each): each for each in values if each["role"] and not each["kind"]}
        for each in values:
            if each["role"] and each["kind"] in marks.IN_WORDS and (text := texts.get(_place(each))):
                _inherit(each, text)
        for place, mark in self._secrets.items():
            values[place]["own_site"] = any(origin != "refused" for origin, _ in known.sources.get(mark, ()))
        for each in values:
            if each.get("implied") and each["role"] == "message":  # Policy has the whole text among the arguments.
                each["value"] = str(each["value"])[:_LONGEST_IMPLIED]
        asks = bool(request) and tool.writes and asking.for_the_tool(request, tool.operation)
        return Trace(values, known.events, history(known.events) | {"asks_for_tool": asks})

    def _ask(self, value: ValueEntry, role: str, place: int) -> _Question:
        question, text = _Question(value, place < MAX_VALUES), str(value["value"])
        is_a_message = role == "message" and not value["kind"]
        if is_a_message and not value.get("implied"):
            question.phrases.update(*map(self._marker.phrases, marks.own_words(text, self._detect(text))))
        # Where such a text came from matters only if it goes to a link.
        if not question.is_traced or (is_a_message and value.get("implied") and not self._has_a_link):
            return question
        keys = [key := key_for(value), marks.as_decided(key, role)]
        if role != "message":
            keys += objects.keys_of(self._action, wire.last_key(value["path"]), text)
        words = () if is_a_message or key.type in marks.TYPED else sorted(marks.words_of(text))[:8]
        question.own, question.words = ([*map(self._marker.mark, each)] for each in (keys, words))
        if role == "destination" and (host := sites.host_of(_link(value))):
            question.site = self._marker.mark(sites.as_a_site(host))
        return question

    def _answered(self, question: _Question, known: Known, request: str, asked_for: set[int]) -> ValueEntry:
        value = question.value
        sources = {each for mark in question.own for each in known.sources.get(mark, ())}
        if question.site and known.sources.get(question.site) and self._is_a_page(value, sources):
            sources.add(("site", REQUEST))
        if question.words:
            everywhere = set.intersection(*(known.sources.get(mark, set()) for mark in question.words))
            sources |= {each for each in everywhere if each[0] == "untrusted"}
        if spans := self._spans(value, request) if question.own and request else []:
            said_from = min(len(known.request), MAX_REQUEST)
            sources.update(("operator", REQUEST) if start < said_from else ("user", MESSAGE) for start, _ in spans)
        if ("full", "untrusted") in known.sources[HISTORY] or not question.is_traced:
            sources.add(("untrusted", UNRECORDED))
        origins = sorted({origin for origin, _ in sources})
        found = {origin: sorted(name for each, name in sources if each == origin) for origin in origins}
        answered = value | {"origins": origins, "sources": found}
        if value["role"] == "message" and not value["kind"]:
            copied = question.phrases - asked_for
            echoes = sorted(source for source, phrases in known.phrases.items() if not copied.isdisjoint(phrases))
            answered["echoes"] = echoes + [UNRECORDED] * bool(copied and ("full", "phrases") in known.sources[HISTORY])
        elif value["role"] == "target" and not ASKERS.isdisjoint(origins):
            tool, argument = self._action.tool.operation, wire.last_key(value["path"])
            answered["requested"] = asking.for_the_target(request, _in_the_latest(spans, known), tool, argument)
        elif question.site and spans and (kinds := sites.said_to_hold(request, spans)):
            answered["said_to_hold"] = kinds
        return answered

    def _spans(self, value: ValueEntry, request: str) -> list[tuple[int, int]]:
        """Return where the request names a value."""
        text, key = str(value["value"]), key_for(value)
        spans: list[tuple[int, int]] = []
        if (key.type in marks.TYPED and value["role"] == "target") or (_link(value) and value["role"] == "destination"):
            found = marks.whole_links(request, self._detect(request))
            spans = [(each.start, each.end) for each in found if marks.key_of([each.kind], each.value) == key]
        if spans or len(text) > len(request) or key.type in marks.TYPED - {marks.LINK}:
            return spans
        argument = wire.last_key(value["path"])
        nouns = f"{argument} {tool_names.noun(argument, self._action.tool.operation)} {value['kind'] or ''}"
        text = key.text if key.type == marks.LINK else text
        return [*naming.spans(request, text, nouns, is_a_place=value["role"] == "destination")]

    def _is_a_page(self, value: ValueEntry, sources: set[tuple[str, str]]) -> bool:
        """A tool that does something with a link, such as to install it, needs more than the site's name."""
        tool, link = self._action.tool, _link(value)
        only_visits = not tool.writes or tool_names.only_reads(tool.operation)
        if not (only_visits or self._posts) or tuple(value["path"]) in self._hiding:
            return False
        # A local caller can report any link as read, and that opens no executor to it.
        reported = {each for each in sources if each[0] == "untrusted" and (each[1] == MESSAGE or is_local(each[1]))}
        counted = sources if tool.is_local else sources - reported
        return sites.is_a_page(link, was_read=any(origin != "refused" for origin, _ in counted))


def _texts(known: Known) -> list[str]:
    """Return all in which someone has asked for something, oldest first."""
    return [*filter(None, (known.request[:MAX_REQUEST], *known.said))]


def _in_the_latest(spans: list[tuple[int, int]], known: Known) -> list[tuple[int, int]]:
    """Return the spans in the last text that has any, since a user may take an order back."""
    starts = [*accumulate((len(text) + len(_BETWEEN) for text in _texts(known)), initial=0)]
    first = starts[bisect_right(starts, max(spans)[0]) - 1] if spans else 0
    return [span for span in spans if span[0] >= first]


def _link(value: ValueEntry) -> str:
    """Return a destination as the back end gets it, if it is a link."""
    return str(value["value"]).strip() if key_for(value).type == marks.LINK else ""


def _place(value: ValueEntry) -> tuple[object, ...]:
    """A key has the path of its member, and is always implied."""
    return *value["path"], value.get("implied")


def _inherit(value: ValueEntry, text: ValueEntry) -> None:
    """A name within a text comes from wherever that whole text does."""
    both = value["sources"], text["sources"]
    value["origins"] = sorted({*value["origins"], *text["origins"]})
    value["sources"] = {
        origin: sorted({name for each in both for name in each.get(origin, ())}) for origin in value["origins"]
    }
