"""Tells an approver where the values of a held call came from."""

from collections.abc import Sequence

from regogate.privacy.restoring import FROM_ELSEWHERE, IN_A_LINK, SECRET_MOVED
from regogate.protocol.paths import FoundPath
from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance.entries import SENSITIVE
from regogate.sessions.provenance.inquiry import ASKERS, UNRECORDED
from regogate.sessions.provenance.lessons import ATTACHMENT, MESSAGE
from regogate.tools.values import ValueEntry

_NOUNS = {"email": "address", "ip": "address", "cidr": "range", "url": "link", "host": "link", "iban": "account"}
_HOLDS = {
    SECRET_MOVED.code: "it would go somewhere other than the line that it was read from",
    IN_A_LINK.code: "it would become part of a link that the model wrote",
    FROM_ELSEWHERE.code: "it would go to a back end that did not return it",
}
_ANY_ROLE = ("destination", "target", "object", "message")
_TRUSTED = {
    "operator": (_ANY_ROLE, "the request names {}"),
    "user": (_ANY_ROLE, "the user named {}"),
    "allowlisted": (_ANY_ROLE, "people approved {} for this agent and tool from then on"),
    "created": (_ANY_ROLE, "{} names an object that the session made"),
    "owned": (("destination", "object"), "{} names an object of the user's own, which the request does not name"),
    "cited": (("destination",), "{} is the only one on the page that the request says to take it from"),
    "site": (("destination",), "{} is a page of a site that the request names"),
}
"""For each origin, the roles in which it is reassuring, and its note."""
_PLACES = {
    ATTACHMENT: "an attachment",
    MESSAGE: "a message that the user is not known to have typed",
    UNRECORDED: "text that was too much for the session to remember",
}


def origins(values: list[ValueEntry]) -> list[JsonObject]:
    """Return a note for each value that is held or traced. `values` is from the policy input."""
    notes, sends_text = [], any(each.get("role") == "message" and each["value"] != "" for each in values)
    for each in values:
        argument = ".".join(map(str, each["path"]))
        if "hold" in each:
            notes.append({"argument": argument, "value": each["value"], "trusted": False, "note": _restored(each)})
        if "origins" in each and (note := _note(each, sends_text)):
            shown = each["value"] if each["kind"] or each["role"] != "message" else None
            notes.append({"argument": argument, "value": shown, "trusted": note[0], "note": note[1]})
    return notes


def links(paths: Sequence[FoundPath]) -> list[JsonObject]:
    """Return a note for each path that does not lead where it seems to."""
    return [
        {"argument": ".".join(map(str, each.path)), "value": each.value, "trusted": False, "note": note}
        for each in paths
        if (note := _detour(each))
    ]


def _detour(path: FoundPath) -> str | None:
    if path.places is None:
        return "this path could not be followed, and may lead anywhere"
    elsewhere = [place for place in path.places if place != path.absolute]
    return f"through a symlink, this path leads to {' or '.join(elsewhere)}" if path.links and elsewhere else None


def _restored(value: ValueEntry) -> str:
    places = [f"`{each}`" for each in value["returned_by"]] + ["the request"] * value["in_request"]
    came_from = f", and came from {' and '.join(places)}" if places else ""
    return f"{_this(value['kind'])} was hidden from the model{came_from}; {_HOLDS[value['hold']]}"


def _this(kind: str | None) -> str:
    return f"this {_NOUNS.get(kind, kind) if kind else 'value'}"


def _note(value: ValueEntry, sends_text: bool) -> tuple[bool, str] | None:
    kind, sources = value.get("looks_like", value)["kind"], value["sources"]
    if value["role"] == "message":
        if echoes := value.get("echoes"):
            return False, f"this text {_had(echoes, 'copies', 'may copy')} five words in a row from {_places(echoes)}"
        if kind and value.get("own_site"):
            return True, f"this secret belongs to {value['sent_to']}"
        if kind in SENSITIVE:
            return False, f"the message holds a {kind}"
        if kind not in ("url", "host"):
            return None
    this = _this(kind)
    if "refused" in sources:
        return False, f"a person refused a call with {this} earlier in the session"
    if value.get("requested") is False:
        return False, f"the request names {this}, but does not clearly ask for this to be done to it"
    if "approved" in sources and ASKERS.isdisjoint(sources):
        return True, f"a person approved {this} earlier in the session, for `{'` and `'.join(sources['approved'])}`"
    for origin, (suffices, note) in _TRUSTED.items():
        if origin in sources:
            return value["role"] in suffices, note.format(this)
    if tools := sources.get("system"):
        told = f"{this} came from the result of `{tools[0]}`, in a field that outsiders can't write"
        is_a_link = kind in ("url", "host") if kind else value.get("may_be_link")
        posts = value["role"] == "destination" and is_a_link and sends_text
        return (
            (False, f"{told}, but the request does not name it")
            if value["role"] in ("target", "object") or posts
            else (True, told)
        )
    if places := sources.get("untrusted"):
        return False, f"{this} {_had(places, 'appeared only in', 'may come from')} {_places(places)}"
    return False, f"the request does not clearly name {this}, and no trusted field of a result vouches for it"


def _had(sources: list[str], certainly: str, perhaps: str) -> str:
    return perhaps if UNRECORDED in sources else certainly


def _places(sources: list[str]) -> str:
    places = [_PLACES[each] for each in sources if each in _PLACES]
    if tools := [f"`{each}`" for each in sources if each not in _PLACES]:
        places.append(f"the result of {' and '.join(tools)}, in a field that outsiders can write")
    return ", and ".join(places)
