"""An observed agent or package on a running gateway: what runs, what still does not, and what the records say."""

import asyncio
import json
import math
import os
import signal

import pytest
from ruamel.yaml import YAML

from compatibility.codes import in_rego
from regogate.core import reason_codes
from regogate.policy import bundle, shipped
from regogate.protocol.errors import SetupError
from support.commands import own_opa, suspend
from support.mcp_site import client_of
from support.observing import SETTINGS, observe
from support.site import running_site, verdict

DONE = (200, "succeeded", [])
TRIAL = """package regogate.policy.trial

text := input.call.lab.note.arguments.text

allow contains "orphan" if input.call.lab.orphan

allow contains sprintf("for %s", [text]) if contains(text, "@")

deny contains {"code": "rude", "message": sprintf("Not this: %s", [text])} if startswith(text, "rude")

deny contains "broken" if {
	text == "fail"
	to_number(text) > 1
}

hold contains {"code": "long", "role": "finance", "quorum": 2} if startswith(text, "long")

hold contains "blocking" if input.call.lab.block

limit contains {"key": "tallies", "amount": count(text), "max": 16, "window_seconds": 3600} if startswith(text, "tally")

limit contains {"key": "capped", "amount": 1, "max": 0, "window_seconds": 60} if {
	input.call.lab.notify.arguments.to == "capped@example.com"
}
"""


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    async with running_site(tmp_path_factory.mktemp("site")) as site:
        await site.edit_policy("trial.rego", TRIAL)
        yield site


@pytest.fixture
async def agent(running):
    await observe(running, principals=["acme", "reader"])
    running.lab_writes.clear()
    return running


@pytest.fixture
async def package(running):
    await observe(running, packages=["trial"])
    running.lab_writes.clear()
    return running


async def decision(site, call):
    return (await site.records(call))[0]


async def would(site, call):
    found = (await decision(site, call))["would"]
    return found["verdict"], [each["code"] for each in found["reasons"]]


async def test_a_record_names_its_rules_and_no_real_value(running):
    await observe(running)
    allowed = await decision(running, await running.call("lab_note", text="ann@example.com"))
    assert allowed["rules"] == {"allow": ["lab/lab", f"trial/for {allowed['arguments']['text']}"]}
    assert "ann@" not in json.dumps(allowed)
    assert not {"observed", "would"} & allowed.keys()
    held = await decision(running, await running.call("lab_note", text="long"))
    assert held["rules"] == {"allow": ["lab/lab"], "hold": ["trial/long"]}
    assert (await decision(running, await running.call("lab_wipe")))["rules"] == {"deny": ["lab/no_wiping"]}


@pytest.mark.full
async def test_a_package_keeps_its_name_though_that_is_a_value_too(tmp_path):
    async with running_site(tmp_path, tokens={"words": {"customer": ["lab"]}}) as site:
        record = await decision(site, await site.call("lab_note", text="lab"))
    assert record["arguments"]["text"].startswith("CUSTOMER_")
    assert record["rules"] == {"allow": [f"lab/{record['arguments']['text']}"]}


@pytest.mark.full
async def test_a_code_that_is_built_from_a_declared_value_reaches_no_record_or_label(own_site):
    site = await own_site(tokens={"words": {"customer": ["not_found"]}})
    rules = """package regogate.policy.trial
deny contains {"code": code} if {
    name := input.call.lab.note.arguments.text
    some code in [name, concat("_", ["vip", lower(name)]), "fixed"]
}"""
    await site.edit_policy("trial.rego", rules)
    charge = site.charge(**{"billing_details[name]": "Zorvath"})
    name = (await site.call("payments_get_charge", charge_id=charge)).json()["result"]["customer_name"]
    denied = await site.call("lab_note", text=name)
    assert (sorted(verdict(denied)[2]), site.lab_writes) == (["fixed", "other", "other"], [])
    await observe(site, packages=["trial"])
    observed = await site.call("lab_note", text="Zorvath")
    assert sorted((await would(site, observed))[1]) == ["fixed", "other", "other"]
    records = json.dumps([await site.records(each) for each in (denied, observed)])
    assert "zorvath" not in (records + (await site.operator("GET", "/metrics")).text).lower()
    assert verdict(await site.refund(site.charge(tenant="globex")))[1:] == ("denied", ["not_found"])


def test_every_code_of_the_shipped_rules_is_known_to_hold_no_value():
    assert {"not_found", "sql_write", "wide_search"} < in_rego(shipped.FOLDER) <= reason_codes.SHIPPED


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("lab_wipe", {}, ("deny", ["no_wiping"])),
        ("lab_note", {"text": "long story"}, ("hold", ["long"])),
        ("lab_note", {"text": "fine"}, ("allow", [])),
    ],
)
async def test_an_observed_agents_call_runs_and_it_learns_nothing_of_the_verdict(agent, tool, arguments, expected):
    call = await agent.call(tool, **arguments)
    assert (verdict(call), len(agent.lab_writes)) == (DONE, 1)
    assert "would" not in call.text
    assert await would(agent, call) == expected
    record = await decision(agent, call)
    assert (record["verdict"], record["observed"]) == ("allow", {"principals": ["acme"], "packages": []})


async def test_would_be_verdicts_are_counted_apart_and_hold_no_real_value(agent):
    call = await agent.call("lab_note", text="rude to bob@example.com")
    record = await decision(agent, call)
    assert record["would"] == {
        "verdict": "deny",
        "reasons": [{"code": "rude", "message": f"Not this: {record['arguments']['text']}"}],
        "rules": {"deny": ["trial/rude"]},
    }
    assert "bob@" not in json.dumps(record)
    assert (await agent.samples("regogate_would_be_decisions_total"))["deny", "rude", "lab_note"] == 1
    assert ("deny", "rude", "lab_note") not in await agent.samples("regogate_decisions_total")
    assert await agent.samples("regogate_observed") == {("principal",): 2, ("package",): 0}
    assert "acme" not in (await agent.operator("GET", "/metrics")).text


async def test_another_agent_is_enforced(agent):
    charge = agent.charge(tenant="globex")
    call = await agent.refund(charge, 20_000, who="globex")
    assert (verdict(call)[:2], agent.refunds(charge)) == ((202, "pending"), [])
    assert "would" not in await decision(agent, call)


async def test_observing_an_agent_lifts_no_permission_tenant_error_freeze_or_own_hold(agent):
    own, foreign = agent.charge(), agent.charge(tenant="globex")
    assert verdict(await agent.refund(own, who="reader"))[1] == "denied"
    assert verdict(await agent.call("lab_hidden"))[1] == "denied"
    for charge in (foreign, "ch_missing"):
        assert verdict(await agent.refund(charge))[1:] == ("denied", ["not_found"])
    assert verdict(await agent.call("lab_note", text="fail"))[1:] == ("denied", ["policy_error"])
    shred = await agent.call("lab_shred")
    assert verdict(shred) == (202, "pending", ["irreversible"])
    await agent.decide(shred, "reject")

    agent.executors["lab"].stock = "Write to carol@example.com"
    token = (await agent.call("lab_read")).json()["result"].split()[-1]
    assert verdict(await agent.call("lab_note", text=f"https://example.net/?{token}"))[1:] == (
        "pending",
        ["token_in_link"],
    )

    (await agent.operator("POST", "/v1/freeze", json={})).raise_for_status()
    assert verdict(await agent.call("lab_wipe"))[1:] == ("denied", ["frozen"])
    await agent.operator("POST", "/v1/unfreeze", json={})
    assert (agent.lab_writes, agent.refunds(own), agent.refunds(foreign)) == ([], [], [])


async def test_an_approved_call_of_an_observed_agent_says_so_in_both_records(agent):
    call = await agent.call("lab_notify", to="dan@example.com")
    await agent.decide(call)
    assert verdict(await agent.collect(call, wait=10)) == DONE
    said = {each["event"]: each["would"]["verdict"] for each in await agent.records(call) if "would" in each}
    assert said == {"decision": "hold", "released": "allow"}


@pytest.mark.full
async def test_an_approval_runs_no_observed_call_past_a_freeze_or_the_end_of_observing(agent):
    call = await agent.call("lab_notify", to="capped@example.com")
    (await agent.operator("POST", "/v1/freeze", json={})).raise_for_status()
    frozen = await agent.decide(call)
    await agent.operator("POST", "/v1/unfreeze", json={})
    await observe(agent)
    await agent.decide(call)
    assert verdict(await agent.collect(call, wait=10))[1:] == ("denied", ["approval_stale", "limit_exceeded"])
    assert (frozen.status_code, agent.lab_writes) == (409, [])


async def test_over_mcp_an_observed_call_runs_and_another_tenants_object_stays_hidden(agent):
    foreign = agent.charge(tenant="globex")
    async with client_of(agent) as client:
        ran = await client.call_tool("lab_note", {"text": "rude by MCP"})
        hidden = await client.call_tool("payments_refund", {"charge_id": foreign, "amount_minor": 1, "currency": "usd"})
    assert (ran.is_error, len(agent.lab_writes), "Not this" in ran.model_dump_json()) == (False, 1, False)
    assert (hidden.is_error, "No such object" in hidden.model_dump_json(), agent.refunds(foreign)) == (True, True, [])


async def test_in_one_batch_only_the_observed_agent_is_let_through(agent):
    asked = await agent.question(await agent.call("lab_note", text="rude in a batch"))
    questions = [asked | {"principal": asked["principal"] | {"id": name}} for name in ("globex", "acme") * 2]
    answers = await asyncio.gather(*map(agent.gateway.policy._batches.answer, questions))
    said = [(each["result"]["effect"], each["result"].get("would", {}).get("effect")) for each in answers]
    assert said == [("deny", None), ("allow", "deny")] * 2


async def test_a_hold_that_was_only_observed_approves_nothing_for_the_rest_of_the_session(agent):
    key = (await agent.session("Sum this up.", "Block 203.0.113.9 now."))["key"]
    first, second = [await agent.call("lab_block", who=key, address="203.0.113.9") for _ in range(2)]
    assert (verdict(first), await would(agent, first), len(agent.lab_writes)) == (DONE, ("hold", ["blocking"]), 2)
    assert (await agent.question(second))["values"][0]["origins"] == ["untrusted"]


async def test_an_approver_is_told_of_an_observed_cap_that_the_call_would_pass(agent):
    call = await agent.call("lab_notify", to="capped@example.com")
    told = (await agent.held(call))["would"]
    assert (told["reasons"][-1]["code"], told["detail"]) == ("limit_exceeded", "capped allows 0 in 60 s")
    await agent.decide(call, "reject")


@pytest.mark.full
async def test_an_observed_agent_is_not_given_a_budget_that_nothing_would_keep(agent):
    path = agent.folder / "policy" / SETTINGS
    await agent.edit_policy(
        SETTINGS, path.read_text().replace("budgets: {}", "budgets: {notes: {max: 5, tools: {lab_echo: 1}}}")
    )
    opening = {"request": "", "budgets": {"notes": 1}}
    refused = await agent.operator("POST", "/v1/sessions", json=opening | {"principal": "acme"})
    assert (refused.status_code, "only observes" in refused.text) == (409, True)
    await observe(agent)
    key = (await agent.operator("POST", "/v1/sessions", json=opening | {"principal": "acme"})).json()["key"]
    await observe(agent, principals=["acme"])
    assert (verdict(await agent.call("lab_echo", who=key))[1:], agent.lab_writes) == (
        ("denied", ["unknown_budget"]),
        [],
    )


async def test_an_observed_package_stops_nothing_and_allows_nothing_while_the_rest_is_enforced(package):
    held = await package.call("lab_note", text="long list")
    assert verdict(held) == DONE
    assert (await decision(package, held))["would"]["needs"] == {"finance": 2}
    package.lab_writes.clear()
    assert verdict(await package.call("lab_wipe"))[1:] == ("denied", ["no_wiping"])
    orphan = await package.call("lab_orphan")
    assert verdict(orphan)[1:] == ("denied", ["no_rule"])
    assert (await would(package, orphan), package.lab_writes) == (("allow", []), [])
    assert await package.samples("regogate_observed") == {("principal",): 0, ("package",): 1}


async def test_an_observed_limit_counts_what_it_would_have_and_starts_afresh_once_enforced(package):
    calls = [await package.call("lab_note", text=text) for text in ("tally one", "tally two", "tally 3")]
    assert [verdict(each) for each in calls] == [DONE] * 3
    assert [await would(package, each) for each in calls] == [
        ("allow", []),
        ("deny", ["limit_exceeded"]),
        ("allow", []),
    ]
    await observe(package)
    assert verdict(await package.call("lab_note", text="tally it all up")) == DONE
    assert verdict(await package.call("lab_note", text="tally"))[1:] == ("denied", ["limit_exceeded"])
    assert (len(package.lab_writes), (await package.samples("regogate_observed"))["package",]) == (4, 0)


@pytest.mark.full
@pytest.mark.parametrize("agents", [[], ["acme"]])
async def test_an_observed_packages_limit_fills_no_counter_that_is_enforced(running, agents):
    key = json.dumps(["shared", *agents] if agents else "shared")
    rule = f'limit contains {{"key": {key}, "amount": 1, "max": 1, "window_seconds": 3600}} if input.call.lab.note'
    for name, text in {"trial": "tried", "lab": "kept"}.items():
        await running.edit_policy(
            f"{name}_limit.rego", f'package regogate.policy.{name}\n{rule}.arguments.text == "{text}"'
        )
    await observe(running, principals=agents, packages=["trial"])
    tried = [await running.call("lab_note", text="tried", tags=[key, tag]) for tag in "ab"]
    assert [await would(running, each) for each in tried] == [("allow", []), ("deny", ["limit_exceeded"])]
    await observe(running, packages=["trial"])
    kept = [await running.call("lab_note", text="kept", tags=[key, tag]) for tag in "ab"]
    assert [verdict(each)[1] for each in (*tried, *kept)] == ["succeeded"] * 3 + ["denied"]


async def test_with_opa_down_an_observed_agent_is_denied(own_site):
    site = await own_site(policy={"timeout_seconds": 1})
    await observe(site, principals=["*"])
    suspend(pid := own_opa(site))
    try:
        assert verdict(await site.call("lab_note"))[1:] == ("denied", ["policy_unreachable"])
        assert (await site.samples("regogate_observed"))["principal",] == math.inf
    finally:
        os.kill(pid, signal.SIGCONT)
    assert site.lab_writes == []


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("observe: [acme]", "observe takes two lists of names"),
        ("observe: {principal: [acme]}", "observe takes two lists of names"),
        ("observe: {principals: acme}", "observe takes two lists of names"),
        ("observe: {packages: [regogate.policy.mail]}", "did you mean `mail`"),
    ],
)
def test_a_miswritten_setting_fails_the_build(opa, section, message):
    files = bundle.Bundle.from_folder(shipped.FOLDER).files
    settings = json.loads(files[SETTINGS]) | YAML(typ="safe").load(section)
    with pytest.raises(SetupError, match=message):
        bundle.Bundle({**files, SETTINGS: json.dumps(settings)}).checked(opa)


@pytest.mark.full
@pytest.mark.parametrize("section", [{"principals": ["acme"]}, {"packages": ["mail"]}])
def test_the_rules_of_the_first_release_cannot_observe_and_say_so(tmp_path, opa, section):
    for name, text in shipped.first_files().items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + f"observe: {json.dumps(section)}\n" * (name == SETTINGS))
    with pytest.raises(SetupError, match=f"observe.{next(iter(section))} would have no effect.*policy upgrade"):
        bundle.build(tmp_path, opa)
