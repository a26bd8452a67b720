"""Scenarios, `check` and `probe` for the tokens that go from one executor to another."""

import asyncio
import json

import pytest

from regogate.policy import shipped
from regogate.policy.authoring import scenarios, stand_ins, testing
from regogate.policy.authoring.check import check
from regogate.policy.authoring.probe import probe
from regogate.protocol.errors import SetupError
from support.site import id_of

SETTINGS = "regogate/settings/data.yaml"
TEAM = "package regogate.policy.team\n\n"
ADDRESS, SECRET = "<email:Ann@example.com>", "<secret:hunter2>"


def receivers(text):
    return {SETTINGS: shipped.files()[SETTINGS].replace("receivers: {}", f"receivers: {text}")}


def notes(*rows):
    """Returns a scenario for each text, session and reason for a hold."""
    made = {
        f"Row {number}": {"tool": "lab_note", "arguments": {"text": text}, "session": session}
        | ({"expect": "hold", "reason": reason} if reason else {"expect": "allow"})
        for number, (text, session, reason) in enumerate(rows)
    }
    return {"scenarios/notes.yaml": json.dumps(made)}


def came_from(executor, **more):
    return {"returned_by": {"ann@example.com": executor, "hunter2": executor}, **more}


async def test_receivers_lift_only_the_hold_on_other_executors(candidate):
    rows = notes(
        (ADDRESS, {}, None),
        (ADDRESS, came_from("payments"), None),
        (ADDRESS, came_from("mail"), "token_from_elsewhere"),
        (ADDRESS, came_from("mail", origins={"ann@example.com": "operator"}), None),
        (f"https://example.net/?to={ADDRESS}", came_from("payments"), "token_in_link"),
        (f"key = {SECRET}", came_from("payments"), "secret_moved"),
        (f"key = {SECRET}", {"as_read": True}, None),
    )
    workspace = candidate(receivers("{lab: [payments]}") | rows)
    results = await testing.run_all(workspace)
    assert (results.scenarios, results.failures, (await probe(workspace)).openings) == (7, [], [])


async def test_probe_finds_a_release_that_a_missing_field_lets_through(candidate):
    rule = 'release contains v.token if {\n\tsome v in input.values\n\tnot v.kind == "email"\n}\n'
    workspace = candidate({"team.rego": TEAM + rule} | notes((ADDRESS, came_from("mail"), "token_from_elsewhere")))
    assert [(each.field, each.effect) for each in (await probe(workspace)).openings] == [
        ("input.values[0].kind", "hold (token_from_elsewhere) becomes allow")
    ]


async def test_check_knows_the_fields_of_a_token_and_the_executors(candidate):
    conditions = [
        'some v in input.values; "mail" in v.returned_by; v.in_request; v.written != v.hold',
        '["tags"] in input.defaults; input.as_sent[_].path == ["to"]',
        "some v in input.values; v.retuned_by",
    ]
    rules = "".join(f'release contains "x" if {{ {each} }}\n' for each in conditions)
    findings = await check(candidate({"team.rego": TEAM + rules} | receivers('{lab: [paymnts], "*": [mail]}')))
    assert findings.errors == ["team.rego:5: there is no `retuned_by` there; did you mean `returned_by`?"]
    assert findings.warnings == ["tokens.receivers: the config has no executor `paymnts`; did you mean `payments`?"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (receivers("{lab: payments}"), "tokens.receivers.lab must be a list of executors"),
        ({"team.rego": TEAM + 'relase contains "x"'}, "team.rego:3: `relase` .* write `release contains`"),
        ({"team.rego": 'package regogate.team\n\nrelease contains "x"'}, "team.rego:3: `release` .* name the package"),
    ],
)
def test_a_release_that_would_do_nothing_fails_the_build(candidate, files, message):
    with pytest.raises(SetupError, match=message):
        _ = candidate(files).bundle


async def test_a_scenario_from_a_recorded_call_keeps_where_its_tokens_came_from(site, candidate):
    site.executors["lab"].stock = "Reach 10.1.2.3 with password=hunter2hunter2"
    _, address, _, secret = (await site.call("lab_read")).json()["result"].split()
    workspace, made = candidate(), []
    for text in (f"Saw {address}", secret):
        call = id_of(await site.call("lab_note", text=text))
        path = await asyncio.to_thread(stand_ins.write_scenario, call, None, workspace, site.config)
        made += [case.scenario for case in scenarios.read(path, workspace)]
    assert [(each.expect, each.reason, each.session.returned_by) for each in made] == [
        ("allow", [], {"10.77.0.10": ["lab"]}),
        ("hold", ["secret_moved"], {"secret-1": ["lab"]}),
    ]
    assert (await testing.run_all(workspace)).failures == []
