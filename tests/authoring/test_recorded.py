"""Replaying and explaining recorded calls, and turning them into scenarios."""

import asyncio
import shutil

import pytest

from regogate.policy.authoring import explain, stand_ins, testing
from regogate.policy.authoring.judge import judging
from regogate.policy.authoring.recorded import History, Selection
from regogate.policy.authoring.replay import Tally, following, rulings
from regogate.policy.authoring.workspace import Workspace
from regogate.runtime.programs import OPA
from support.site import id_of, running_site

SETTINGS = "regogate/settings/data.yaml"


@pytest.fixture(scope="module")
async def day(tmp_path_factory):
    """A site with a day's traffic. The twelve refunds of 9,000 pass the tenant's cap at the last."""
    async with running_site(tmp_path_factory.mktemp("day")) as site:
        site.calls = {f"9000 #{number}": await site.refund(site.charge(), 9000) for number in range(1, 13)}
        site.calls |= {
            str(amount): await site.refund(site.charge(tenant="globex"), amount, who="globex")
            for amount in (4000, 5000, 5001, 20_000)
        }
        site.calls["foreign"] = await site.refund(site.charge(tenant="globex"))
        site.calls["missing"] = await site.refund("ch_none")
        site.calls["shred"] = await site.call("lab_shred")
        await site.call("lab_note", wrong=1)
        session = await site.session(
            "Write to ann.lee@example.org and bob@corp.example.net about 10.1.2.3, password=hunter2hunter2"
        )
        to, outsider, address, secret = [
            word.rpartition("=")[2].strip(",") for word in session["request"].split() if "_" in word
        ]
        for name, recipient, body in [("mail", to, address), ("outsider", outsider, "Hi"), ("secret", to, secret)]:
            site.calls[name] = await site.call(
                "mail_send", session["key"], to=recipient, subject="Hi", body=f"See {body}"
            )
        (await site.operator("POST", "/v1/freeze", json={"tool": "lab_note"})).raise_for_status()
        await site.call("lab_note", text="frozen")
        yield site


@pytest.fixture
async def edited(day, tmp_path, known_tools):
    opa = await OPA.find()
    shutil.copytree(day.folder / "policy", tmp_path / "p", ignore=shutil.ignore_patterns("*_test.rego", "scenarios"))

    def edit(old="", new="", name=SETTINGS):
        (tmp_path / "p" / name).write_text((tmp_path / "p" / name).read_text().replace(old, new))
        workspace = Workspace(tmp_path / "p", day.config, opa)
        workspace.tools = known_tools
        return workspace

    return edit


async def replayed(site, workspace):
    history, tally = History(site.config), Tally()
    async with judging(workspace.bundle, workspace.opa) as judge:
        async for some in rulings(history, judge, Selection(), 0, history.end()):
            for call, ruling in some:
                tally.add(call, ruling)
    names = {id_of(call): name for name, call in site.calls.items()}
    return tally, {
        f"{each.was} > {each.would_be}": [names[call] for call in calls] for each, calls in tally.calls.items()
    }


async def test_the_same_revision_changes_no_verdict(day, edited):
    tally, changes = await replayed(day, edited())
    assert (changes, tally.replayed, tally.skipped) == ({}, len(day.calls), {"frozen": 1})
    assert (tally.other_reasons, tally.uncounted) == (0, 0)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "automatic: 10000",
            "automatic: 5000",
            {
                "allow > hold (large_refund)": [*(f"9000 #{number}" for number in range(1, 12)), "5001"],
                "deny (limit_exceeded) > hold (large_refund)": ["9000 #12"],
            },
        ),
        ("tenant_cap: 100000", "tenant_cap: 81000", {"allow > deny (limit_exceeded)": ["9000 #10", "9000 #11"]}),
        ("tenant_cap: 100000", "tenant_cap: 108000", {"deny (limit_exceeded) > allow": ["9000 #12"]}),
    ],
)
async def test_a_changed_threshold_flips_exactly_the_expected_calls(day, edited, old, new, expected):
    assert (await replayed(day, edited(old, new)))[1] == expected


async def test_more_approvers_and_an_error_in_a_rule_are_changes_too(day, edited):
    edited('"code": "large_refund"', '"quorum": 2, "code": "large_refund"', "regogate/policy/refunds/refunds.rego")
    workspace = edited(
        'allow contains "send" if send',
        'allow contains "send" if to_number(send.arguments.subject)',
        "regogate/policy/mail/mail.rego",
    )
    assert (await replayed(day, workspace))[1] == {
        "hold (large_refund) > hold for 2 approver (large_refund)": ["20000"],
        "allow > deny (policy_error)": ["mail"],
        "deny (recipient_not_allowed) > deny (policy_error)": ["outsider"],
        "deny (value_not_mailable) > deny (policy_error)": ["secret"],
    }


async def test_explain_uses_the_bundle_that_decided_and_reserves_nothing(day, edited):
    before, workspace = await day.records(), edited("automatic: 10000", "automatic: 30000")
    then, now = [
        await explain.recorded(id_of(day.calls["20000"]), workspace, day.config, as_it_was=each)
        for each in (True, False)
    ]
    assert (str(then.ruling), then.revision, str(now.ruling)) == ("hold (large_refund)", then.was_under, "allow")
    assert [(rule.head, rule.label) for rule in then.rules if rule.head != "limit"] == [
        ("hold", "large_refund"),
        ("allow", "refund"),
    ]
    assert "large_refund" in workspace.bundle.files[then.rules[0].file].splitlines()[then.rules[0].line - 1]
    made_up = await explain.made_up(
        {"tool": "mail_send", "arguments": {"to": "a@b.example", "subject": "", "body": ""}}, workspace
    )
    assert [rule.label for rule in made_up.rules] == ["recipient_not_allowed", "send"]
    assert await day.records() == before


async def test_a_recorded_call_becomes_a_passing_scenario_with_no_real_value(day, edited):
    workspace, names = edited(), ["9000 #12", "missing", "mail", "outsider", "secret"]
    paths = [
        await asyncio.to_thread(stand_ins.write_scenario, id_of(day.calls[name]), None, workspace, day.config)
        for name in names
    ]
    results, text = await testing.run_all(workspace), "".join(path.read_text() for path in paths)
    assert (results.scenarios, results.failures) == (len(names), [])
    assert [value for value in ("ann.lee", "bob", "corp", "10.1.2.3", "hunter2") if value in text] == []
    assert all(kept in text for kept in ("@example.org", "<ip:10.", "<secret:", "refunds in usd: 99000"))


async def test_shadow_mode_sees_only_new_calls(day, edited):
    workspace, history, stop, seen = edited("example.com", "example.net"), History(day.config), asyncio.Event(), []
    async with judging(workspace.bundle, workspace.opa) as judge:
        shadow = following(history, judge, Selection(), history.end(), stop)
        day.calls["late"] = await day.call("mail_send", to="a@example.com", subject="", body="")
        async for some in shadow:
            seen += [(call.record["call"], str(call.was), ruling.effect) for call, ruling in some]
            stop.set()
    assert seen == [(id_of(day.calls["late"]), "allow", "deny")]
