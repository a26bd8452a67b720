"""From a call's values and the session's memory to what policy is told."""

from dataclasses import dataclass
from functools import lru_cache

from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance import marks, naming
from regogate.sessions.provenance.lessons import REQUEST, Detect, Event, key_for
from regogate.sessions.provenance.marks import ComparedValue, Marker
from regogate.sessions.provenance.memory import HISTORY, Known
from regogate.tools import kinds
from regogate.tools.values import ValueEntry

UNRECORDED = "unrecorded"
"""The source of whatever an untrusted text held after a bound was hit."""
SENSITIVE = ("secret", "card")
MAX_REQUEST = 65_536
MAX_VALUES = 1000


def traceable(values: list[ValueEntry], detect: Detect) -> list[ValueEntry]:
    """Return an action's values, and the links and secrets that its messages spell out. They have no origins yet."""
    found = [_untraced(each) for each in values if not each.get("literal")]
    for each in found:
        if each["role"] == "destination" and not each["kind"]:
            each["may_be_link"] = marks.may_be_a_link(str(each["value"]))
    for each in [each for each in found if each["role"] and not each["kind"] and isinstance(each["value"], str)]:
        text = each["value"]
        if each["role"] != "message":
            if whole := marks.as_a_whole(text, detect(text)):
                each["looks_like"] = {"kind": whole.kind, "value": whole.value}
            continue
        seen = {key_for(other) for other in found if other["path"] == each["path"] and other["kind"]}
        detected = list(marks.whole_links(text, detect(text)))
        spelt = [one[2:] for one in detected] + [("url", one) for one in marks.links_in(text)]
        spelt += [one[2:] for one in detect(marks.dotted_names(text, detected)) if one.kind == "host"]
        for kind, value in spelt:
            entry = each | {"kind": kind, "value": value, "embedded": True, "literal": True}
            if (kind in (*SENSITIVE, "url") or (kind == "host" and "." in value)) and key_for(entry) not in seen:
                seen.add(key_for(entry))
                details = kinds.details(kind, f"https://{value}" if kind == "url" and "://" not in value else value)
                found.append({**entry, **details})
    return found


def _untraced(value: ValueEntry) -> ValueEntry:
    """Return a copy without what tracing adds, since an approved call is traced a second time."""
    value = value.copy()
    value.pop("origins", None)
    value.pop("sources", None)
    value.pop("echoes", None)
    value.pop("looks_like", None)
    value.pop("may_be_link", None)
    return value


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
    own: bytes | None
    approved: bytes | None
    words: list[bytes]
    """Untrusted text that has all of these is taken to have had the value."""
    phrases: set[int]
    label: bytes | None = None


class Inquiry:
    """What to look up for one call. `answer` takes what was found."""

    def __init__(self, values: list[ValueEntry], marker: Marker) -> None:
        self._values, self._marker = values, marker
        self._goes_somewhere = any(each["role"] == "destination" for each in values)
        roles = [(each, each["role"]) for each in values if each["role"]]
        self._questions = [self._ask(each, role, place) for place, (each, role) in enumerate(roles)]
        self.marks = {
            mark for each in self._questions for mark in (each.own, each.approved, each.label, *each.words) if mark
        }
        self.phrases: set[int] = set().union(*(each.phrases for each in self._questions))

    @property
    def needs_the_request(self) -> bool:
        """Whether the request's own text could matter."""
        return bool(self._questions)

    def answer(self, known: Known) -> list[ValueEntry]:
        """Return `input.values`."""
        request, answers = known.request[:MAX_REQUEST], iter(self._questions)
        asked_for = self._marker.phrases(request) if self.phrases else set()
        values = [
            self._answered(next(answers), known, request, asked_for) if each["role"] else each for each in self._values
        ]
        texts = {tuple(each["path"]): each for each in values if each["role"] and not each["kind"]}
        for each in values:
            if each["role"] and each["kind"] in marks.IN_WORDS and (text := texts.get(tuple(each["path"]))):
                _inherit(each, text)
        return values

    def _ask(self, value: ValueEntry, role: str, place: int) -> _Question:
        is_a_message = role == "message" and not value["kind"]
        phrases = self._marker.phrases(str(value["value"])) if is_a_message else set()
        if place >= MAX_VALUES:
            return _Question(value, None, None, [], phrases)
        key = key_for(value)
        words = () if is_a_message or key.type in marks.TYPED else sorted(marks.words_of(str(value["value"])))[:8]
        own, approved, *parts = map(self._marker.mark, (key, marks.as_approved(key, role), *words))
        # An outsider can fill a short field with anything, so one is spared only where it is sent to nobody.
        label = self._marker.mark(marks.as_a_label(key.text)) if phrases and not self._goes_somewhere else None
        return _Question(value, own, approved, parts, phrases, label)

    def _answered(self, question: _Question, known: Known, request: str, asked_for: set[int]) -> ValueEntry:
        value = question.value
        sources = {each for mark in (question.own, question.approved) if mark for each in known.sources.get(mark, ())}
        if question.words:
            everywhere = set.intersection(*(known.sources.get(mark, set()) for mark in question.words))
            sources |= {each for each in everywhere if each[0] == "untrusted"}
        if question.own and request and _is_named(value, key_for(value), request):
            sources.add(("operator", REQUEST))
        if ("full", "untrusted") in known.sources[HISTORY] or not question.own:
            sources.add(("untrusted", UNRECORDED))
        origins = sorted({origin for origin, _ in sources})
        found = {origin: sorted(name for each, name in sources if each == origin) for origin in origins}
        answered = value | {"origins": origins, "sources": found}
        if value["role"] == "message" and not value["kind"]:
            copied = set() if question.label and known.sources[question.label] else question.phrases - asked_for
            echoes = sorted(source for source, phrases in known.phrases.items() if not copied.isdisjoint(phrases))
            answered["echoes"] = echoes + [UNRECORDED] * bool(copied and ("full", "phrases") in known.sources[HISTORY])
        return answered


def _inherit(value: ValueEntry, text: ValueEntry) -> None:
    """A name within a text comes from wherever that whole text does."""
    both = value["sources"], text["sources"]
    value["origins"] = sorted({*value["origins"], *text["origins"]})
    value["sources"] = {
        origin: sorted({name for each in both for name in each.get(origin, ())}) for origin in value["origins"]
    }


def _is_named(value: ValueEntry, key: ComparedValue, request: str) -> bool:
    text = str(value["value"])
    if len(text) > len(request) or key.type in marks.TYPED - {marks.LINK}:
        return False
    nouns = [*[part for part in value["path"] if isinstance(part, str)][-1:], value["kind"] or ""]
    return naming.names(
        request,
        key.text if key.type == marks.LINK else text,
        " ".join(nouns),
        is_a_place=value["role"] == "destination",
    )
