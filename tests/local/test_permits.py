"""Permits: one path for a tool that its caller runs."""

import asyncio
from unittest.mock import patch

import pytest

from local.operating import give_up_on_reports
from regogate.core.arrivals import Arrival
from regogate.ledger.store import Unavailable
from support.permits import ask, collect, report, site_for_local_tools, start_afresh
from support.site import codes, eventually, verdict

RULES = """
allow contains "any" if input.tool.operation in {"note", "pay", "wipe", "remove"}

vouch contains "target" if input.tool.local

deny contains "too_much" if input.call.local.pay.arguments.amount > 1000

hold contains "ask_first" if input.tool.operation in {"wipe", "remove"}

limit contains {"key": ["paid", pay.to], "amount": pay.amount, "max": 100, "window_seconds": 3600} if {
	pay := input.call.local.pay.arguments
}
"""
HOOK = {"hook": "codex", "cwd": "/work"}


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    async with site_for_local_tools(tmp_path_factory.mktemp("local"), RULES, ["note"]) as site:
        yield site


@pytest.fixture
async def site(shared):
    await start_afresh(shared)
    return shared


async def story(site, response):
    return [(each["event"], each.get("status")) for each in await site.records(response)]


async def test_a_permit_has_the_arguments_as_they_were_sent_and_is_recorded_first(site):
    arguments = {"text": "a", "tags": [1, {"deep": None}], "share": 0.10, "none": None}
    permit = await ask(site, "note", arguments)
    assert (*verdict(permit), permit.json()["arguments"]) == (200, "permitted", [], arguments)
    assert await story(site, permit) == [("decision", "running")]
    assert (await site.question(permit))["call"] == {"local": {"note": {"arguments": arguments, "facts": {}}}}

    assert (await report(site, permit, result={"saved": True})).json()["result"] == {"saved": True}
    assert [(each["tool"], each["local"], each["status"]) for each in await site.records(permit)] == [
        ("local.note", True, "running"),
        ("local.note", True, "succeeded"),
    ]


async def test_an_executors_call_is_not_recorded_as_local(site):
    assert not any("local" in each for each in await site.records(await site.refund(site.charge())))


@pytest.mark.parametrize(
    ("tool", "arguments", "who", "status", "code"),
    [
        ("other", {}, "acme", 403, "no_rule"),
        ("pay", {"to": "a", "amount": 1001}, "acme", 403, "too_much"),
        ("note", {}, "reader", 403, "missing_permission"),
        ("note", [1], "acme", 422, "invalid_arguments"),
        ("note", {"to": "EMAIL_7k2m9xq4tbwd"}, "acme", 422, "unknown_token"),
    ],
)
async def test_a_refusal_has_no_arguments_and_takes_no_outcome(site, tool, arguments, who, status, code):
    refused = await ask(site, tool, arguments, who=who)
    assert (*verdict(refused), refused.json()["arguments"]) == (status, "denied", [code], None)
    assert (await report(site, refused, who=who)).status_code == (403 if who == "reader" else 409)
    assert await story(site, refused) == [("decision", "denied")]


async def test_a_local_tool_can_be_neither_listed_nor_called_like_an_executors(site):
    await ask(site, "note")
    assert verdict(await site.call("local.note")) == (422, "denied", ["unknown_tool"])
    assert "local" not in (await site.agent("GET", "/v1/tools")).text
    assert (await report(site, await site.refund(site.charge()), "failed")).status_code == 404


async def test_a_trace_names_a_local_tool(site):
    with patch("regogate.core.intake.Stage") as stage:
        stage.return_value.__enter__.return_value = about = {}
        await ask(site, "note")
    assert about["regogate.tool"] == "local.note"


async def test_a_name_that_holds_a_value_reaches_no_record(site):
    card = "4242424242424242"
    for value, name, recorded in [
        ("203.0.113.77", "{}", "local.[ip]"),
        ("2a00:1450:4001::2003", "{}", "local.[ip]"),
        (card, "x_{}", "local.[card]"),
        (card, "a.{}.example.com", "local.[card]"),
    ]:
        refused = await ask(site, name.format(value), definition={"arguments": {}})
        assert verdict(refused)[1:] == ("denied", ["unknown_tool"])
        assert [each["tool"] for each in await site.records(refused)] == [recorded]
        assert value not in str(await site.records()) + (await site.operator("GET", "/metrics")).text


@pytest.mark.parametrize(
    "name", ["calendar.info", "mcp__example.com__fetch", "token:refresh_v2", "get_user_v2", "set_password_hash"]
)
async def test_an_honest_name_is_judged(site, name):
    assert codes(await ask(site, name)) == ["no_rule"]


async def test_an_error_keeps_its_share_of_a_limit_and_a_call_that_never_ran_gives_it_back(site):
    first = await ask(site, "pay", {"to": "b", "amount": 60})
    assert codes(await ask(site, "pay", {"to": "b", "amount": 50})) == ["limit_exceeded"]
    assert verdict(await report(site, first, "failed", ran=False)) == (200, "failed", ["not_run"])

    second = await ask(site, "pay", {"to": "b", "amount": 70})
    failed = await report(site, second, "failed", "no such mailbox: zoe@customer.example")
    assert verdict(failed) == (200, "failed", ["tool_error", "may_have_changed"])
    assert failed.json()["result"].startswith("no such mailbox: EMAIL_")
    assert codes(await ask(site, "pay", {"to": "b", "amount": 50})) == ["limit_exceeded"]


async def test_a_write_that_pauses_keeps_its_share_of_a_limit(site):
    await report(site, await ask(site, "pay", {"to": "paused", "amount": 60}), "failed", paused=True)
    assert codes(await ask(site, "pay", {"to": "paused", "amount": 60})) == ["limit_exceeded"]


async def test_a_limit_stops_exactly_among_parallel_requests(site):
    asked = await asyncio.gather(*(ask(site, "pay", {"to": "c", "amount": 30, "n": n}) for n in range(12)))
    assert sorted(each.json()["status"] for each in asked) == ["denied"] * 9 + ["permitted"] * 3


async def test_an_approved_permit_is_handed_out_once(site):
    held = await ask(site, "wipe", {"disk": "a"})
    assert (*verdict(held), held.json()["arguments"]) == (202, "pending", ["ask_first"], None)
    assert (await report(site, held)).status_code == 409
    waiting = [asyncio.create_task(collect(site, held, wait=30)) for _ in range(5)]

    assert codes(await site.decide(held)) == ["approved"]
    answers = [each.json() for each in await asyncio.gather(*waiting)]
    assert sorted((each["status"], each["arguments"]) for each in answers) == [
        ("permitted", {"disk": "a"}),
        *[("running", None)] * 4,
    ]
    assert (await ask(site, "wipe", {"disk": "a"})).json()["status"] == "running"
    assert verdict(await report(site, held)) == (200, "succeeded", [])


@pytest.mark.parametrize("key", [None, "new"])
async def test_the_same_request_collects_an_approved_permit_which_has_left_the_queue(site, key):
    held = await ask(site, "wipe", {"disk": "b"}, key="first")
    await site.decide(held)
    assert held.json()["id"] not in (await site.operator("GET", "/v1/approvals", "approver")).text
    again = (await ask(site, "wipe", {"disk": "b"}, key=key)).json()
    assert (again["id"], again["status"]) == (held.json()["id"], "permitted")


@pytest.mark.parametrize("folder", ["cwd", "home", "project"])
async def test_an_approval_holds_for_one_folder(site, folder):
    held = await ask(site, "remove", {"name": "build"}, context={folder: "/a"})
    await site.decide(held)
    elsewhere = (await ask(site, "remove", {"name": "build"}, context={folder: "/b"})).json()
    assert (elsewhere["status"], elsewhere["id"] == held.json()["id"]) == ("pending", False)


async def test_a_rejection_reaches_whoever_waits(site):
    held = await ask(site, "wipe", {"disk": "c"})
    waiting = asyncio.create_task(collect(site, held, wait=30))
    await site.decide(held, "reject", note="Not that one.")
    assert verdict(await waiting) == (403, "rejected", ["approval_rejected"])


async def test_a_freeze_stops_new_permits_and_approved_ones(site):
    held = await ask(site, "wipe", {"disk": "d"})
    await site.decide(held)
    (await site.operator("POST", "/v1/freeze", json={"tool": "local.wipe"})).raise_for_status()
    try:
        assert verdict(await ask(site, "wipe", {"disk": "e"})) == (403, "denied", ["frozen"])
        assert verdict(await collect(site, held)) == (202, "pending", ["frozen"])
    finally:
        await site.operator("POST", "/v1/unfreeze", json={"tool": "local.wipe"})
    assert (await collect(site, held)).json()["status"] == "permitted"


async def test_no_other_session_collects_or_reports(site):
    held, permit = await ask(site, "wipe", {"disk": "f"}), await ask(site, "note")
    await site.decide(held)
    for who in ("globex", "coder", (await site.session())["key"]):
        assert (await collect(site, held, who=who)).status_code == 404
        assert (await report(site, permit, who=who)).status_code == 404
    assert (await collect(site, held)).json()["status"] == "permitted"


async def test_a_retry_gets_no_second_permit(site):
    first, retry = await ask(site, "note", key="k"), await ask(site, "note", key="k")
    assert (retry.json()["id"], retry.json()["status"], retry.json()["replayed"]) == (
        first.json()["id"],
        "running",
        True,
    )
    assert (await ask(site, "note", key="other")).json()["status"] == "permitted"


async def test_a_permit_whose_caller_has_hung_up_is_taken_back_with_its_share_of_a_limit(site):
    with patch.object(Arrival, "has_hung_up", True):
        lost = await ask(site, "pay", {"to": "d", "amount": 100}, key="k")
    assert (*verdict(lost), lost.json()["arguments"]) == (200, "failed", ["permit_not_delivered"], None)
    assert (await ask(site, "pay", {"to": "d", "amount": 100}, key="k")).json()["status"] == "permitted"


@pytest.mark.parametrize(("has_landed", "then"), [(False, "permitted"), (True, "running")])
async def test_a_release_that_the_store_does_not_confirm_hands_out_nothing(site, has_landed, then):
    held, record = await ask(site, "wipe", {"disk": "g"}), site.gateway.gate.verdicts.record
    await site.decide(held)

    async def failing(*call):
        if has_landed:
            await record(*call)
        raise Unavailable("The disk is gone.")

    with patch.object(site.gateway.gate.verdicts, "record", failing):
        assert (await collect(site, held)).status_code == 503
    assert (await collect(site, held)).json()["status"] == then


@pytest.mark.parametrize("status", ["succeeded", "failed"])
async def test_the_same_call_after_a_reported_one_is_a_new_call(site, status):
    await report(site, await ask(site, "note"), status)
    assert (await ask(site, "note")).json()["status"] == "permitted"


async def test_a_report_can_be_repeated_and_not_changed(site):
    permit = await ask(site, "note")
    first, again = [await report(site, permit, result="to zoe@customer.example") for _ in range(2)]
    assert again.json()["result"] == first.json()["result"] != "to zoe@customer.example"
    assert (await report(site, permit, "failed")).status_code == 409
    assert await story(site, permit) == [("decision", "running"), ("outcome", "succeeded")]


async def test_a_write_with_no_report_is_unknown_and_not_repeated_until_one_comes(site):
    permit = await ask(site, "note", {"text": "lost"})
    await give_up_on_reports(site)
    again = await ask(site, "note", {"text": "lost"}, key="new")
    assert verdict(again) == (200, "unknown", ["no_report", "outcome_unknown"])
    assert verdict(await report(site, permit)) == (200, "succeeded", [])


async def test_a_coding_agent_may_run_again_what_its_user_stopped(site):
    for _ in range(2):
        assert (await ask(site, "note", context=HOOK)).json()["status"] == "permitted"
    await give_up_on_reports(site)
    assert (await ask(site, "note", context=HOOK)).json()["status"] == "permitted"


async def test_the_caller_is_told_which_paths_to_look_at_before_anything_is_judged(site):
    before = len(await site.records())
    asked = await ask(site, "note", {"path": "/a/link"}, paths=[])
    (given,) = asked.json()["query"]["paths"]
    assert (asked.status_code, given["value"], len(await site.records())) == (428, "/a/link", before)
    assert (await ask(site, "note", {"path": "/a/other"}, paths=[given])).status_code == 428

    permit = await ask(site, "note", {"path": "/a/link"}, paths=[given | {"resolved": True, "places": ["/b"]}])
    assert [each["places"] for each in (await site.question(permit))["paths"]] == [["/b"]]


async def test_a_restart_loses_neither_a_permit_nor_an_approval(tmp_path):
    async with site_for_local_tools(tmp_path, RULES) as site:
        permit, held = await ask(site, "note"), await ask(site, "wipe")
        await site.decide(held)
        await site.restart("gateway")
        await eventually(site.gateway.policy.answers)
        assert (await site.collect(permit)).json()["status"] == "running"
        assert verdict(await report(site, permit)) == (200, "succeeded", [])

        await site.edit_policy("regogate/policy/own/own.rego", None)
        assert verdict(await collect(site, held)) == (403, "denied", ["approval_stale", "no_rule"])
