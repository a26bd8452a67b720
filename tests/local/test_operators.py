"""What approvers, auditors and on-call people see of local calls, and can do about them."""

import asyncio
import json
import re

import pytest
from aiohttp import web

from identity.stand_in import StandInProvider
from local.operating import browser, command, give_up_on_reports, later, words_of
from regogate.ledger import calls, payloads
from regogate.operations.deployment import backup, doctor
from regogate.protocol.manifest import Manifest, Operation
from regogate.runtime.serving import listening
from regogate.tools import pins
from regogate_agents.demo.ports import free_port
from support import replicas, stores
from support.permits import ask, collect, report, say, site_for_local_tools, start_afresh
from support.site import codes, eventually, id_of, verdict

RULES = """
allow contains "any" if input.tool.local

vouch contains "target" if input.tool.local

hold contains "ask_first" if input.tool.operation in {"wipe", "invite"}
"""
HOOK = {"hook": "codex", "cwd": "/work/shop"}
ZOE = "zoe@customer.example"
OPERATORS = {"keeper": {"roles": ["approver", "allowlister"], "tenants": ["acme"]}}


def operation(effect, **arguments):
    schema = {"type": "object", "properties": arguments}
    return Operation(description="", effect=effect, permission="local.call", arguments=schema, result={})


PINNED = {
    "invite": operation("write", to={"type": "string", "x-kind": "email", "x-role": "destination"}),
    "look_up": operation("read"),
    "shred": operation("irreversible", name={"type": "string"}),
}


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    notices = []

    async def take(request):
        notices.append(await request.json())
        return web.Response()

    (receiver := web.Application()).router.add_post("/", take)
    async with listening(receiver, "127.0.0.1", port := free_port(), drain=0.05):
        changes = {"webhook": {"url": f"http://127.0.0.1:{port}/"}, "limits": {"pending_per_principal": 3}}
        changes |= {"operators": OPERATORS, "retention": {"data_days": 1}}
        async with site_for_local_tools(tmp_path_factory.mktemp("local"), RULES, ["note"], **changes) as site:
            path, site.notices = site.config.tools_file, notices
            pins.save(path, pins.load(path) | {"local": Manifest(service="local", operations=PINNED)})
            site.take_pins()
            yield site


@pytest.fixture
async def site(shared):
    with later(shared, 7200):
        await shared.gateway.recovery.sweep()
    await give_up_on_reports(shared)
    await start_afresh(shared)
    return shared


async def gauge(site, name):
    return (await site.samples(f"regogate_{name}"))[()]


async def test_the_command_line_shows_where_a_command_runs_and_an_approval_is_a_success(site):
    held = await ask(site, "wipe", {"command": 'rm -r "old build"\necho \x1b[2Jdone'}, context=HOOK)
    said = await command(site, "approvals", "approve", id_of(held), "--yes", who="approver")
    assert (
        "runs       in the agent's own process (codex)\n"
        '           in the folder "/work/shop"\n'
        "arguments  command =\n"
        '             | rm -r "old build"\n'
        "             | echo \\x1b[2Jdone\n"
    ) in said
    assert f"approved  {id_of(held)}\nIt is approved." in said
    assert "It is approved, and runs when" in await command(site, "approvals", "show", id_of(held), who="approver")

    await report(site, await collect(site, held))
    story = await command(site, "audit", "show", id_of(held))
    assert "codex.wipe, which runs in the agent's own process" in story
    assert "approver approved it; the agent may collect its permit" in story
    assert "succeeded, as the agent reports" in story


async def test_the_console_follows_a_call_from_its_card_to_its_report(site):
    held = await ask(site, "wipe", {"command": "make clean"}, context=HOOK | {"cwd": "/work/<b>"})
    async with browser(site, "approver") as approver, browser(site, "operator") as auditor:
        assert "It runs in the agent's own process (codex), in the folder /work/<b>." in words_of(
            await approver.get("/")
        )
        page = await approver.decide(id_of(held), "approve")
        assert page.headers["Refresh"]
        for each in (words_of(page), words_of(await auditor.get(page.url.path))):
            assert "Call approved" in each
            assert "once the agent collects its permit" in each
            assert "waiting" not in each
        assert (await approver.get("/queue")).json() == []

        await collect(site, held)
        assert "The agent has its permit." in words_of(await approver.get(page.url.path))
        await report(site, held, "failed", "No such target")
        assert "failed. It may have changed something." in words_of(await approver.get(page.url.path))


async def test_an_approval_can_be_taken_back_until_it_is_collected(site):
    await site.decide(held := await ask(site, "wipe"))
    async with browser(site, "approver") as approver:
        assert "Rejected. Nothing ran." in words_of(await approver.decide(id_of(held), "reject"))
    assert verdict(await collect(site, held)) == (403, "rejected", ["approval_rejected"])


async def test_an_approved_call_counts_in_no_queue_and_says_why_it_expired(site):
    held = [await ask(site, "wipe", {"n": n}) for n in range(3)]
    assert codes(await ask(site, "wipe", {"n": 3})) == ["too_many_pending"]
    for each in held:
        await site.decide(each)
    assert (await gauge(site, "approvals_pending"), await gauge(site, "approvals_oldest_seconds")) == (0, 0)
    assert codes(undecided := await ask(site, "wipe", {"n": 4})) == ["ask_first"]
    assert await gauge(site, "approvals_pending") == 1

    with later(site, 7200):
        await site.gateway.recovery.sweep()
    assert "did not collect its permit in time" in (await collect(site, held[0])).text
    assert "Nobody decided in time" in (await collect(site, undecided)).text


async def test_values_that_are_approved_from_now_on_are_kept_on_collection(site):
    held = await ask(site, "invite", {"to": ZOE})
    said = await command(site, "approvals", "approve", id_of(held), "--yes", "--from-now-on", who="keeper")
    assert said.endswith("Its values will be kept when the agent collects its permit.\n")
    assert (await site.operator("GET", "/v1/allowlist", "keeper")).json()["entries"] == []
    await collect(site, held)
    (entry,) = (await site.operator("GET", "/v1/allowlist", "keeper")).json()["entries"]
    assert (entry["tool"], entry["value"], entry["paused"]) == ("local.invite", ZOE, None)


async def test_an_irreversible_tool_is_approved_for_one_folder(site):
    await site.decide(held := await ask(site, "shred", {"name": "build"}, context={"cwd": "/a"}))
    elsewhere = (await ask(site, "shred", {"name": "build"}, context={"cwd": "/b"})).json()
    assert (elsewhere["status"], elsewhere["id"] == id_of(held)) == ("pending", False)


async def test_a_reveal_and_a_message_are_told_everywhere(site):
    answer = await site.call("payments_get_charge", "revealing", charge_id=site.charge(receipt_email=ZOE))
    token = re.search(r"EMAIL_\w{12}", answer.text)[0]
    if (permit := await ask(site, "note", {"text": token}, who="revealing")).json()["status"] == "pending":
        await site.decide(permit)
        await collect(site, permit, who="revealing")
    await say(site, f"Write to {ZOE}")

    told = f"the agent was given the real values of {token}"
    assert told in await command(site, "audit", "show", id_of(permit))
    assert {"revealed", "message"} <= {*(await command(site, "audit", "list", "--value", ZOE)).split()}
    async with browser(site, "operator") as auditor:
        assert told in words_of(await auditor.get(f"/calls/{id_of(permit)}"))
        history = words_of(await auditor.get("/history"))
    assert told in history
    assert "added a message of the origin `user`" in history


async def test_a_notice_has_tokens_and_no_folder(site):
    context = {"hook": "codex", "cwd": "/home/annlee/shop", "home": "/home/annlee", "project": "/home/annlee/shop"}
    held = await ask(site, "wipe", {"command": f"mail {ZOE} < notes.txt"}, context=context)
    (notice,) = await eventually(lambda: [each for each in site.notices if each["call"] == id_of(held)])
    assert notice["arguments"]["command"].startswith("mail EMAIL_")
    assert (ZOE in str(notice), "annlee" in str(notice)) == (False, False)


async def test_a_hooks_unknown_call_pages_nobody_and_a_functions_does(site):
    site.notices.clear()
    stopped, lost = await ask(site, "note", context=HOOK), await ask(site, "note")
    await give_up_on_reports(site)
    assert [(await site.records(each))[-1]["status"] for each in (stopped, lost)] == ["unknown"] * 2

    assert [each["id"] for each in (await site.operator("GET", "/v1/calls")).json()["calls"]] == [id_of(lost)]
    assert await gauge(site, "calls_unknown") == 1
    (notice,) = await eventually(lambda: [each for each in site.notices if each["call"] == id_of(lost)])
    assert notice["text"].startswith("A local tool by acme")
    assert id_of(stopped) not in str(site.notices)
    names = ["codex.note", "local.note"]
    assert not await site.gateway.store.read(lambda view: calls.due_for_a_check(view, names, 4e9, 10))

    async with browser(site, "operator") as admin:
        assert "may have declined or stopped it" in words_of(await admin.get(f"/calls/{id_of(stopped)}"))
    assert await command(site, "calls", "settle", id_of(lost), "failed") == f"settled {id_of(lost)} as failed\n"
    assert verdict(await report(site, stopped)) == (200, "succeeded", [])


@pytest.mark.parametrize(("tool", "closed_as"), [("look_up", "failed"), ("note", "succeeded")])
async def test_a_report_on_a_call_that_others_closed_still_gets_tokens_and_is_learned_from(site, tool, closed_as):
    permit = await ask(site, tool)
    await give_up_on_reports(site)
    if tool == "note":
        await site.operator("POST", f"/v1/calls/{id_of(permit)}/settle", json={"status": closed_as})
    late = await report(site, permit, result=f"Please write to {ZOE}")
    assert verdict(late) == (200, "succeeded", [])
    assert re.fullmatch(r"Please write to EMAIL_\w{12}", late.json()["result"])
    assert (await site.collect(permit)).json()["status"] == closed_as
    assert "reported `succeeded` after the call was closed" in await command(site, "audit", "show", id_of(permit))

    following = await ask(site, "note", {"text": late.json()["result"]})
    assert following.json()["arguments"] == {"text": f"Please write to {ZOE}"}
    assert (await site.question(following))["session"]["read_untrusted"]


async def test_one_local_tool_is_frozen_by_a_name_that_was_called(site):
    await ask(site, "note", context=HOOK)
    assert "did you mean `codex.note`?" in await command(site, "freeze", "--tool", "codex.Note", expect=1)
    async with browser(site, "operator") as admin:
        choices = re.findall(r"<option>(.*?)<", (await admin.get("/overview")).text)
        assert {"codex.note", "local.shred"} <= {*choices} - {"local.look_up"} == {*choices}
        await admin.post("/freeze", tool="codex.note")
        try:
            assert codes(await ask(site, "note", context=HOOK)) == ["frozen"]
            assert (await ask(site, "note")).json()["status"] == "permitted"
        finally:
            await admin.post("/unfreeze", tool="codex.note")


async def test_a_session_is_narrowed_to_local_tools_by_their_full_names(site):
    key = (await site.session(tools=["local.note"]))["key"]
    assert (await ask(site, "note", who=key)).json()["status"] == "permitted"
    assert codes(await ask(site, "note", who=key, context=HOOK)) == ["unknown_tool"]
    for wrong, advice in [("invite", "did you mean `local.invite`?"), ("local.a b", "has no tool")]:
        body = {"principal": "acme", "request": "", "tools": ["local.note", wrong]}
        refused = await site.operator("POST", "/v1/sessions", json=body)
        assert (refused.status_code, advice in refused.text) == (404, True), refused.text


async def test_an_erased_value_leaves_commands_folders_and_messages_and_the_rest_survives_a_new_key(site):
    who, address = {"who": "coder"}, "erin@customer.example"
    await say(site, f"Write to {address}")
    arguments = {"command": f"mail {address}", "sql": f"SELECT 1 FROM t WHERE a = '{address}'"}
    doomed = await ask(site, "wipe", arguments, context={"cwd": f"/home/{address}"}, **who)
    await site.decide(other := await ask(site, "wipe", **who))
    await site.operator("POST", "/v1/vault/forget", json={"value": address})
    (await site.operator("POST", "/v1/vault/rotate")).raise_for_status()

    question, keyring = await site.question(doomed), site.gateway.keyring
    said = await site.gateway.store.read(
        lambda view: payloads.get(view, keyring, question["session"]["id"], "messages")
    )
    assert (said, address in json.dumps(question)) == (["Write to [erased]"], False)
    assert "erased" in (await site.held(doomed))["barred"]
    assert (await collect(site, other, **who)).json()["status"] == "permitted"


async def test_an_erased_name_does_not_stay_as_the_words_of_a_command(site):
    permit = await ask(site, "note", {"command": "greet Adalind Lovegrove"})
    await site.operator("POST", "/v1/vault/forget", json={"value": "Adalind Lovegrove"})
    assert "Lovegrove" not in json.dumps(await site.question(permit))


async def test_retention_keeps_only_the_unknown_call_that_someone_must_settle(site):
    stopped, lost = await ask(site, "note", context=HOOK), await ask(site, "note", definition={"arguments": {}})
    await site.gateway.definitions.save()
    await give_up_on_reports(site)
    with later(site, 3 * 86_400):
        removed = (await site.gateway.retention.run())["removed"]
    assert (await site.question(stopped), bool(await site.question(lost)), removed["definitions"]) == (None, True, 1)


async def test_doctor_knows_the_permissions_and_the_name(site):
    async def findings(config, check):
        return [(level, message) for level, message in await check(config) if level != "ok"]

    assert not [
        each for each in await findings(site.config, doctor._tools) if re.search(r"local\.|sessions\.", each[1])
    ]
    manifests = pins.load(site.config.tools_file)
    manifests["lab"] = manifests["lab"].model_copy(update={"service": "local"})
    pins.save(path := site.folder / "taken.json", manifests)
    (level, message), *_ = await findings(site.config.model_copy(update={"tools_file": path}), doctor._tools)
    assert (level, "is named `local`" in message) == ("error", True)


@pytest.mark.full
async def test_a_hooks_unknown_call_holds_no_record_back(tmp_path):
    async with site_for_local_tools(tmp_path, RULES, ["note"], retention={"audit_days": 1, "data_days": 1}) as site:
        assert (await ask(site, "note", context=HOOK)).json()["status"] == "permitted"
        lost = await ask(site, "note")
        await give_up_on_reports(site)
        with later(site, 3 * 86_400):
            assert (await site.gateway.retention.run())["held_back_by"] == id_of(lost)


@pytest.mark.full
async def test_doctor_says_that_the_rules_for_coding_agents_are_missing(tmp_path):
    async with site_for_local_tools(tmp_path) as site:
        for path in site.folder.glob("policy/regogate/policy/coding/*.rego"):
            path.unlink()
        assert "no package `coding`" in str(await doctor._own_policy(site.config))


@pytest.mark.full
@pytest.mark.sqlite
async def test_a_restored_backup_hands_out_no_permit_twice_and_takes_the_reports(tmp_path):
    async with site_for_local_tools(tmp_path, RULES) as site:
        running, held = await ask(site, "note", definition={"arguments": {}}), await ask(site, "wipe")
        await site.decide(held)
        await site.gateway.definitions.save()
        await asyncio.to_thread(backup.back_up, site.config, copy := tmp_path / "copy.db")
        assert (await collect(site, held)).json()["status"] == "permitted"
        await site.stop("gateway")
        for path in site.config.store.path.parent.glob("*.db*"):
            path.rename(tmp_path / f"old-{path.name}")
        backup.restore(site.config, copy)
        await site.start("gateway")

        assert verdict(await collect(site, held)) == (200, "unknown", ["store_restored", "outcome_unknown"])
        assert [verdict(await report(site, each)) for each in (running, held)] == [(200, "succeeded", [])] * 2
        assert "local.note" in await command(site, "tools", "list")


@pytest.mark.full
async def test_the_providers_people_and_agents_may_each_use_another_replica(tmp_path, postgres_server, monkeypatch):
    monkeypatch.setattr(stores, "server", postgres_server)
    provider = StandInProvider()
    async with (
        listening(provider.application(), "127.0.0.1", provider.port, drain=0.05),
        site_for_local_tools(tmp_path, RULES, identity=provider.config()) as site,
        replicas.joined(site) as twin,
    ):
        bot = {"who": provider.agent(scope="local.call")}
        held = await ask(site, "wipe", definition={"arguments": {}}, **bot)
        waiting = asyncio.create_task(collect(twin, held, wait=30, **bot))
        assert codes(await site.decide(held, who=provider.operator("ada"))) == ["approved"]
        assert await gauge(twin, "approvals_pending") == 0
        assert (await waiting).json()["status"] == "permitted"
        assert (await collect(site, held, **bot)).json()["status"] == "running"

        await twin.stop("gateway")
        await site.gateway.recovery.recover()
        assert (await report(site, held, who=provider.agent(scope="lab"))).status_code == 403
        assert (await report(site, held, result=ZOE, **bot)).json()["result"].startswith("EMAIL_")
        await site.gateway.definitions.save()
        assert "added  local.wipe" in await command(site, "tools", "pin", "local")
