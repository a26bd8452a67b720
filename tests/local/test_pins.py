"""Pinning the definitions that callers send."""

import json
import sys
from unittest.mock import patch

import httpx
import pytest
from ruamel.yaml import YAML

from local.operating import command
from regogate.config import Config
from regogate.ledger import definitions
from regogate.ledger.store import Unavailable
from regogate.operations.deployment import pinning
from regogate.protocol.manifest import Manifest, Operation
from regogate.tools import pins
from regogate_agents.demo.ports import free_port
from support import stores
from support.commands import REPOSITORY, is_ready, regogate, started, wait_for
from support.permits import ask, site_for_local_tools, start_afresh
from support.site import codes, eventually

RULES = 'allow contains "any" if input.tool.local\n\nvouch contains "target" if input.tool.local\n'
TEXT = {"type": "string"}


def definition(description="", effect="write", **arguments):
    required = [name for name, schema in arguments.items() if "default" not in schema]
    schema = {"type": "object", "properties": arguments, "required": required}
    return {"description": description, "effect": effect, "arguments": schema}


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    async with site_for_local_tools(tmp_path_factory.mktemp("local"), RULES) as site:
        yield site


@pytest.fixture
async def site(shared):
    await start_afresh(shared)
    await shared.gateway.store.write(lambda transaction: transaction.send("DELETE FROM definitions"))
    shared.pin()
    shared.take_pins()
    return shared


async def send(site, tool, given, **more):
    answer = await ask(site, tool, definition=given, **more)
    await site.gateway.definitions.save()
    return answer


async def pin(site, *words, expect=0):
    said = await command(site, "tools", "pin", *words, expect=expect)
    site.take_pins()
    return said


def pinned(site):
    return entry.operations if (entry := pins.load(site.config.tools_file).get("local")) else {}


async def stored(site):
    return await site.gateway.store.read(lambda view: definitions.every(view, site.gateway.keyring))


async def test_a_definition_counts_for_nothing_until_it_is_pinned_by_name(site):
    given = definition("Send a mail.", to=TEXT, body=TEXT)
    permit = await ask(site, "send_mail", {"to": 5}, definition=given | {"effect": "read"})
    assert (permit.json()["status"], (await site.question(permit))["tool"]["effect"]) == ("permitted", "write")
    await eventually(lambda: stored(site))  # By the gateway's own chore.
    await send(site, "send_mail", given)

    assert "Not pinned: 1 local tool." in await pin(site)
    assert "local.send_mail" in (await command(site, "tools", "list")).partition("count for nothing")[2]
    shown = await pin(site, "local", "--check", expect=1)
    assert 'added  local.send_mail\n  + arguments.properties.body.type: "string"' in shown
    assert '+ arguments.properties.to.x-role: "destination"' in shown
    assert not pinned(site)

    assert (await pin(site, "local")).startswith(shown)
    assert codes(await ask(site, "send_mail", {"to": "a"})) == ["invalid_arguments"]
    permit = await ask(site, "send_mail", {"to": "a", "body": "b"})
    assert {each["role"] for each in (await site.question(permit))["values"]} == {"destination", "message"}
    listed = await command(site, "tools", "list")
    assert ("input.call.local.send_mail" in listed, "count for nothing" in listed) == (True, False)
    assert "local" not in await command(site, "tools", "list", "--principal", "reader")
    assert await pin(site) == "tools.lock.json is up to date.\n"
    assert [*pinned(site)] == ["send_mail"]


async def test_an_authors_marks_stand_and_suggestions_can_be_left_out(site):
    await send(site, "delete_user", definition(email=TEXT))
    await send(site, "delete_page", definition(name=TEXT))
    await send(site, "post_message", definition(to=TEXT, room=TEXT | {"x-role": "destination"}))
    await pin(site, "local.delete_page", "--no-suggest")
    await pin(site, "local")
    found = {name: (each.effect, [*each.arguments["properties"].values()]) for name, each in pinned(site).items()}
    assert found == {
        "delete_page": ("write", [TEXT]),
        "delete_user": ("irreversible", [TEXT | {"x-kind": "email", "x-role": "target", "x-suggested": True}]),
        "post_message": ("write", [TEXT, TEXT | {"x-role": "destination"}]),
    }


async def test_an_edit_of_a_pin_stays_until_another_definition_is_pinned(site):
    await send(site, "tag", definition("Old.", name=TEXT))
    await pin(site, "local")
    site.config.tools_file.write_text(site.config.tools_file.read_text().replace('"Old."', '"Mine."'))
    assert await pin(site, "local") == "tools.lock.json is up to date.\n"

    await send(site, "tag", definition("New.", "read", name=TEXT))
    assert site.gateway.catalog.get("local.tag").writes
    assert '- description: Mine.\n  - effect: "write"\n  + description: New.\n' in await pin(site, "local")
    assert not site.gateway.catalog.get("local.tag").writes


async def test_of_two_callers_that_disagree_a_person_chooses_one(site, caplog):
    await send(site, "pay", definition())
    await send(site, "pay", definition(effect="read"), who="globex")
    await send(site, "ping", definition())
    await pin(site, "local")
    assert ([*pinned(site)], "local.pay can't be pinned: agents disagree" in caplog.text) == (["ping"], True)

    ours, theirs = json.loads(await command(site, "tools", "list", "--json"))["unpinned"]
    assert f"local.pay@{theirs['definition']} (from globex)" in await pin(site, "local.pay", expect=1)
    await pin(site, f"local.pay@{ours['definition']}")
    assert pinned(site)["pay"].effect == "write"


async def test_no_real_value_and_no_escape_reaches_the_store_the_pins_or_the_terminal(site):
    hidden = ["zoe@customer.example", "ops@customer.example", "Tr0ub4dor3x", "203.0.113.9"]
    arguments = {
        "to": TEXT | {"enum": [hidden[1], "nobody"]},
        "password": TEXT | {"default": hidden[2]},
        "default": TEXT | {"description": f"Such as {hidden[3]}", "default": "plain"},
        "\x1b[2J": {"type": "integer", "default": 3},
    }
    await send(site, "greet", definition(f"Greets \x1b[31m{hidden[0]} warmly", **arguments))
    assert b"warmly" not in stores.contents(site.config)
    said = await pin(site, "local", "--no-suggest") + await command(site, "tools", "list")
    assert [each for each in (*hidden, "\x1b") if each in said + site.config.tools_file.read_text()] == []
    kept = [*pinned(site)["greet"].arguments["properties"].values()]
    assert kept == [TEXT, TEXT, TEXT | {"description": "Such as [ip]", "default": "plain"}, arguments["\x1b[2J"]]


@pytest.mark.parametrize(
    ("tool", "given", "problem"),
    [
        ("large", definition(name={"description": "a " * 20_000}), "over 32,768 bytes"),
        ("named", definition(**{"zoe@customer.example": TEXT}), "holds a real value"),
        ("typed", definition(name={"type": "text"}), "not valid"),
        ("listed", {"arguments": {"type": "array"}}, "must have the type `object`"),
        ("linked", definition(name={"$ref": "other#/name"}), "never fetched"),
        ("marked", definition(name=TEXT | {"x-role": "\x1b[2J"}), "x-role"),
        ("a:b", definition(), "at most 64 letters"),
    ],
)
async def test_a_definition_that_cannot_be_pinned_stops_no_call_and_says_why(site, tool, given, problem):
    assert (await send(site, tool, given)).json()["status"] == "permitted"
    said = await pin(site, f"local.{tool}", expect=1)
    assert (problem in said, "\x1b" in said, pinned(site)) == (True, False, {})


async def test_only_so_many_are_kept_and_none_from_a_hook_or_without_the_permission(site, monkeypatch):
    monkeypatch.setattr(definitions, "MAX_PER_PRINCIPAL", 2)
    monkeypatch.setattr(definitions, "MAX_IN_ALL", 3)
    await send(site, "hooked", definition(), context={"hook": "codex"})
    await send(site, "barred", definition(), who="reader")
    for who, tool in [("globex", "a"), ("acme", "b"), ("acme", "c"), ("acme", "d")]:
        await send(site, tool, definition(), who=who)
    assert [each.tool for each in await stored(site)] == ["a", "c", "d"]
    await send(site, "e", definition(), who="coder")
    assert [each.tool for each in await stored(site)] == ["c", "d", "e"]


async def test_a_definition_outlasts_an_outage_of_the_store(site):
    with patch.object(definitions, "put", side_effect=Unavailable("an injected fault")) as put:
        await ask(site, "patient", definition=definition())
        await eventually(lambda: put.called)
    await eventually(lambda: stored(site))


async def test_the_pins_of_an_executor_that_was_named_local_do_not_become_local_tools(site):
    read = Operation(description="", effect="read", permission="local.read", arguments={"type": "object"}, result={})
    path = site.config.tools_file
    pins.save(path, pins.load(path) | {"local": Manifest(service="local", wraps=True, operations={"run": read})})
    changes = await pinning.pin(site.config_path, site.config)
    assert ({name: each.how for name, each in changes.items()}, pinned(site)) == ({"local_run": "removed"}, {})


@pytest.mark.full
def test_a_deployment_needs_no_executor(tmp_path):
    keys = json.loads(regogate("init", tmp_path, "--json").stdout)["keys"]
    config = {
        "agent_port": {"listen": free_port()},
        "operator_port": {"listen": free_port()},
        "principals": {"agent": {"tenant": "default", "permissions": ["local.call"]}},
    }
    YAML().dump(config, path := tmp_path / "regogate.yaml")
    (tmp_path / "tools.lock.json").unlink()
    url, body = Config.load(path).agent_port.url, {"tool": "tag", "definition": definition(name=TEXT)}

    def asked():
        headers = {"Authorization": f"Bearer {keys['agent']}"}
        return codes(httpx.post(f"{url}/v1/permits", json=body, headers=headers, trust_env=False))

    with started("up", cwd=tmp_path, ready=lambda: is_ready(url)):
        assert asked() == ["no_rule"]
        wait_for(lambda: regogate("tools", "pin", "local", cwd=tmp_path).returncode == 0)
        wait_for(lambda: asked() == ["invalid_arguments"])
    assert regogate("tools", "pin", cwd=tmp_path).stdout == "tools.lock.json is up to date.\n"
    server = {"command": sys.executable, "args": [str(REPOSITORY / "tests/importing/server.py")]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"notes": server}}))
    assert (done := regogate("import", "mcp.json", "--yes", cwd=tmp_path)).returncode == 0, done.stderr
    found = pins.load(tmp_path / "tools.lock.json")
    assert ([*found], [*found["local"].operations]) == (["local", "notes"], ["tag"])
