"""The files in docs/schemas are current, and true of the real gateway and of the configs that we ship."""

import json
import re

import jsonschema_rs
import pytest
from ruamel.yaml import YAML

from compatibility import routes, schemas
from compatibility.record import SOURCE
from identity.stand_in import StandInProvider
from regogate.edges import server
from regogate.runtime.serving import listening
from support.commands import REPOSITORY
from support.permits import ask, collect, report, say, site_for_local_tools
from support.site import id_of

CONFIGS = [
    REPOSITORY / "gateway/regogate/operations/deployment/starter/regogate.yaml",
    REPOSITORY / "deploy/compose/config/regogate.yaml",
    SOURCE / "regogate.yaml",
    SOURCE / "every-key.yaml",
]
HOLDING = """package regogate.policy.own

allow contains "any" if input.tool.local

hold contains "ask_first" if input.tool.local
"""


def read(path):
    return YAML(typ="safe").load(path)


def published(port):
    return read(schemas.FOLDER / f"{port}-port.openapi.yaml")


def operations(document):
    return {(method.upper(), path): each for path, item in document["paths"].items() for method, each in item.items()}


@pytest.fixture(scope="module")
def config_schema():
    schema = json.loads((schemas.FOLDER / schemas.CONFIG).read_text())
    jsonschema_rs.meta.validate(schema)
    return jsonschema_rs.validator_for(schema)


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    """A gateway with every optional route. `apps` has its servers by port number."""
    provider, folder, apps = StandInProvider(), tmp_path_factory.mktemp("site"), {}

    def noting(app, host, port, *arguments, **options):
        apps[port] = app
        return listening(app, host, port, *arguments, **options)

    keeper = {"keeper": {"roles": ["approver", "allowlister"], "tenants": ["acme"]}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(server, "listening", noting)
        async with (
            listening(provider.application(), "127.0.0.1", provider.port, drain=0.05),
            site_for_local_tools(
                folder,
                identity=provider.config(),
                retention={"data_days": 1},
                operators=keeper,
                plain_keys_are_judged=False,
            ) as site,
        ):
            site.apps = apps
            yield site


def test_the_published_files_are_current():
    assert {path.name: path.read_text() for path in schemas.FOLDER.iterdir()} == schemas.files(), "run `make generate`"


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_shipped_config_fits(config_schema, path):
    config_schema.validate(read(path))


def test_the_demos_config_fits_once_it_has_addresses(config_schema):
    config = read(REPOSITORY / "agents/regogate_agents/demo/regogate.yaml")
    for executor in config["executors"].values():
        executor["url"] = "http://127.0.0.1:8710"
    config_schema.validate(config)


@pytest.mark.parametrize(
    "config",
    [
        {"agent_prot": {}},
        {"limits": {"nesting": "deep"}},
        {"limits": {"nesting": 1}},
        {"executors": {"shop": {"uri": ""}}},
    ],
    ids=str,
)
def test_a_wrong_config_does_not(config_schema, config):
    assert not config_schema.is_valid(config)


@pytest.mark.parametrize("port", routes.PORTS)
def test_a_document_has_exactly_the_routes_that_its_port_serves(site, port):
    served = {
        (route.method, route.resource.canonical.removesuffix("/"))
        for route in site.apps[getattr(site.config, f"{port}_port").listen.port].router.routes()
        if route.method != "HEAD" and not route.handler.__module__.startswith("regogate.edges.console")
    }
    assert operations(published(port)).keys() == served


async def use_every_route(site):
    charge, session = site.charge(), await site.session("Write to ada@example.com about 203.0.113.7")
    for path in ("/healthz", "/readyz", "/v1/tools", "/v1/calls/none"):
        await site.agent("GET", path)
    for path in ("", "/mcp"):
        await site.agent("GET", f"/.well-known/oauth-protected-resource{path}")
    for message in ({"id": 1, "method": "tools/list"}, {"method": "notifications/initialized"}, {"method": "ping"}):
        await site.agent("POST", "/mcp", json={"jsonrpc": "2.0"} | message)
    for tool, who in [("lab_wipe", "acme"), ("no_such", "acme"), ("lab_note", "nobody")]:
        await site.call(tool, who)
    await site.collect(await site.refund(charge))
    await site.refund(charge)  # A retry.
    unknown, large = await site.call("lab_crash"), await site.refund(charge, 20_000)
    steered = await site.call("mail_send", session["key"], to="eve@example.org", subject="Hello", body="")
    await site.operator("POST", "/v1/freeze", json={"tool": "lab_note", "note": "Why not"})
    for name in ("calls", "limits", "freezes", "sessions", "audit", "audit/checkpoint"):
        await site.operator("GET", f"/v1/{name}")
    await site.operator("GET", "/v1/approvals", "approver")
    await site.decide(large, digest="wrong")
    await site.decide(large)
    known = await site.call("mail_send", session["key"], to="bob@example.org", subject="Hello", body="")
    vote = {"digest": (await site.held(known, "keeper"))["digest"], "from_now_on_seconds": 60}
    await site.operator("POST", f"/v1/approvals/{id_of(known)}/approve", "keeper", json=vote)
    (entry,) = (await site.operator("GET", "/v1/allowlist", "keeper")).json()["entries"]
    await site.operator("DELETE", f"/v1/allowlist/{entry['id']}")
    await site.decide(steered, "reject")
    await site.operator("POST", f"/v1/calls/{id_of(unknown)}/settle", json={"status": "failed"})
    await site.operator("POST", "/v1/unfreeze", json={"tool": "lab_note"})
    await site.reveal(session, session["request"])
    await site.operator("DELETE", f"/v1/sessions/{session['id']}")
    await site.operator("POST", "/v1/vault/forget", json={"value": "ada@example.com"})
    for path in ("/v1/vault/rotate", "/v1/audit/prune"):
        await site.operator("POST", path)
    await site.operator("GET", "/metrics")


async def use_the_routes_of_local_tools(site):
    await site.edit_policy("regogate/policy/own/own.rego", HOLDING)
    await say(site, "Write to bob@example.org")
    for arguments, paths in [([], None), ({"path": "/a"}, [])]:
        await ask(site, "note", arguments, paths=paths, definition={"arguments": {}})
    held = await ask(site, "note", {"path": "/a"}, context={"cwd": "/"})
    await report(site, held)
    await collect(site, held)
    await site.decide(held)
    await collect(site, held)
    await report(site, held, result="Saved")
    await site.decide(await ask(site, "note"))
    await ask(site, "note")


def check(document, described, message):
    """Validate a request or a reply, which must not have a field that the document lacks either."""
    if "content" not in described:
        assert not message.content
        return
    media = message.headers["Content-Type"].partition(";")[0]
    closed = {name: {"additionalProperties": False} | each for name, each in document["components"]["schemas"].items()}
    schema = described["content"][media]["schema"] | {"components": {"schemas": closed}}
    value = json.loads(message.content) if media == "application/json" else message.content.decode()
    jsonschema_rs.validate(schema, value, validate_formats=True)


async def test_real_requests_and_replies_fit(site):
    responses = []

    async def keep(response):
        responses.append(response)

    site.http.event_hooks = {"response": [keep]}
    await use_the_routes_of_local_tools(site)
    await use_every_route(site)
    for port in routes.PORTS:
        document, number, succeeded = published(port), getattr(site.config, f"{port}_port").listen.port, set()
        for (method, path), operation in operations(document).items():
            pattern = re.sub(r"{\w+}", "[^/]+", path)
            for response in responses:
                request = response.request
                if (request.url.port, request.method) == (number, method) and re.fullmatch(pattern, request.url.path):
                    described = operation["responses"]
                    check(document, described.get(str(response.status_code), described["default"]), response)
                    check(document, operation.get("requestBody", {}), request)
                    succeeded |= {(method, path)} if response.status_code == 200 else set()
        assert succeeded == operations(document).keys() - {("GET", "/mcp")}  # That reply has no end.
