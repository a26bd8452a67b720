"""What OPNsense's API has: its paths, and the fields of its models."""

import json
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

Object = dict[str, Any]

_FACTS = json.loads(files(__package__).joinpath("endpoints.json").read_text())
VERSION: str = _FACTS["version"]
MODELS: dict[str, dict[str, Object]] = json.loads(files(__package__).joinpath("models.json").read_text())

_SEARCH_FIELDS = ("current", "rowCount", "searchPhrase", "sort")
_ONE_MORE_PARAMETER = {
    "core/backup/download",
    "firewall/filter/apply",
    "ids/service/update_rules",
    "wireguard/client/toggle_client",
    "wireguard/server/toggle_server",
}


@dataclass(frozen=True)
class Endpoint:
    """One action of one controller."""

    method: str
    route: str
    """`module/controller/action`"""
    parameters: tuple[str, ...]
    writes: bool
    body_root: str
    model: str
    fields: frozenset[str]
    """The body's fields as dotted names."""
    query: frozenset[str]
    then: tuple[str, ...]

    def takes(self, given: list[str]) -> bool:
        """Whether `given` can follow the route in a path."""
        last = self.parameters[-1] if self.parameters else ""
        optional = last in ("{enabled}", "{section}") or (last == "{uuid}" and self.method == "GET")
        most = len(self.parameters) + (self.route in _ONE_MORE_PARAMETER)
        fits = all(name.startswith("{") or name == value for name, value in zip(self.parameters, given, strict=False))
        return fits and len(self.parameters) - optional <= len(given) <= most


def _route(path: str) -> str:
    return "/".join(path.split("/")[2:5])


def _endpoint(fact: Object) -> Endpoint:
    root, model = fact.get("body_root", ""), fact.get("model", "")
    fields = {*fact.get("body_fields", ()), *(f"{root}.{name}" for name in MODELS.get(model, ()))}
    if fact.get("response") == "search":
        fields.update(_SEARCH_FIELDS)
    if fields == {"data.aliases.alias.<any key>"}:
        fields = {f"data.aliases.alias.*.{name}" for name in MODELS["alias"]}
    return Endpoint(
        method=fact["method"],
        route=_route(fact["path"]),
        parameters=tuple(fact["path"].split("/")[5:]),
        writes=fact["effect"] != "read",
        body_root=root,
        model=model,
        fields=frozenset(fields),
        query=frozenset(fact.get("params", ())),
        then=tuple(_route(call) for call in fact.get("then", ())),
    )


def _mentioned(call: str) -> Object:
    method, path = call.split()
    searches = "/search" in path
    reads = searches or method == "GET" or path.startswith("/api/diagnostics/ping/")
    return {"method": method, "path": path, "effect": "read" if reads else "write", "response": searches and "search"}


_DESCRIBED = [fact for part in ("functions", "wireguard", "others") for fact in _FACTS[part].values()]
_MENTIONED = [_mentioned(call) for fact in _DESCRIBED for call in (*fact.get("then", ()), *fact.get("related", ()))]
ENDPOINTS = {endpoint.route: endpoint for endpoint in map(_endpoint, _MENTIONED + _DESCRIBED)}
