"""The same governed functions under each real framework, with a real gateway and a scripted stand-in for the model."""

import asyncio
import json
import re
import subprocess
from pathlib import Path

import pytest

from support.commands import REPOSITORY
from support.environments import environment_for
from support.permits import site_for_local_tools, start_afresh
from support.site import eventually

pytestmark = pytest.mark.full

RULES = """
allow contains "any" if input.tool.local

amount := input.call.local[_].arguments.amount

deny contains {"code": "too_much", "message": "That is over $1,000."} if amount > 1000

hold contains "large" if {
	amount > 100
	amount <= 1000
}
"""
ZOE, TOKEN = "zoe@customer.example", r"EMAIL_\w{12}"
# Allowed; denied twice, since some frameworks put up with only one error; failing; approved; and with a token.
AMOUNTS = [5, 2000, 2001, 13, 500, 7]
STORY = ["running", "succeeded", "denied", "denied", "running", "failed", "pending", *["running", "succeeded"] * 2]
FIND = [("local.find", "running"), ("local.find", "succeeded")]
DENIED = [("local.refund", "denied"), ("local.refund_later", "denied")]


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    async with site_for_local_tools(tmp_path_factory.mktemp("local"), RULES, plain_keys_are_judged=False) as site:
        yield site


async def approve(site):
    async def waiting():
        return (await site.operator("GET", "/v1/approvals", "approver")).json()["approvals"]

    (held,) = await eventually(waiting)
    await site.decide(held["id"])


async def run_agent(framework, jobs, site, model_url, home):
    # Nothing is inherited, so no real key, proxy or tracing setting can reach the agent.
    environment = {
        "HOME": str(home),
        "PYTHONPATH": str(REPOSITORY / "gateway"),
        "REGOGATE_URL": site.config.agent_port.url,
        "REGOGATE_KEY": site.keys["acme"],
        "ANTHROPIC_BASE_URL": model_url,
        "ANTHROPIC_API_KEY": "stand-in",
        "OPENAI_BASE_URL": f"{model_url}/v1",
        "OPENAI_API_KEY": "stand-in",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "OTEL_SDK_DISABLED": "true",
    }
    command = [environment_for("frameworks") / "python", Path(__file__).with_name("local_agent.py"), framework, *jobs]
    done = await asyncio.to_thread(
        subprocess.run, command, cwd=home, env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize(
    ("framework", "jobs", "special_did", "special_story", "last_story"),
    [
        (
            "langgraph",
            ["blocking", "async"],
            ["resumed", True],
            ["running", "failed", "running", "succeeded"],
            FIND * 5,
        ),
        ("openai", ["both"], ["context"], ["running", "succeeded"], DENIED),
        ("pydantic", ["both"], ["context"], ["running", "failed"], FIND),
    ],
)
async def test_allowed_denied_failing_and_approved_calls(
    framework, jobs, special_did, special_story, last_story, site, stand_in, tmp_path, monkeypatch
):
    await start_afresh(site)
    before, bodies, approvals, last_read = len(await site.records()), [], [], {}
    steps = {
        "plain": [],
        "blocking": [*(("refund", each) for each in AMOUNTS), ("special", None), ("relay", None)],
        "async": [(tool, each) for tool in ("refund", "refund_later") for each in AMOUNTS],
    }
    steps["both"] = [*steps["async"], *steps["blocking"][-2:]]

    async def step(body, results, real=stand_in._step):
        bodies.append(body)
        return await real(body, results)

    async def script(read):
        job = next(
            job for job in steps if f'"{job}"' in json.dumps((bodies[-1].get("messages") or bodies[-1]["input"])[0])
        )
        last_read[job] = read, bodies[-1]
        if len(read) == len(steps[job]):
            return "The script is over."
        tool, amount = steps[job][len(read)]
        if amount == 500:
            approvals.append(asyncio.create_task(approve(site)))
        if amount == 7:
            return tool, {"amount": amount, "order": {"email": re.search(TOKEN, read[0])[0], "due": "2027-03-01"}}
        return tool, {"amount": amount} if amount else {"note": "hello"} if tool == "special" else {}

    monkeypatch.setattr(stand_in, "_step", step)
    stand_in.script = script
    done = await run_agent(framework, jobs, site, stand_in.url, tmp_path)
    await asyncio.gather(*approvals)

    # The model is offered the very same tools, and never sees the address.
    assert len(bodies[0]["tools"]) == 5
    assert all(body["tools"] == bodies[0]["tools"] for body in bodies)
    assert ZOE not in json.dumps(bodies)

    expected_done, expected_story = [], []
    for job in jobs:
        read, body = last_read[job]
        assert len(read) == len(steps[job])
        for (tool, amount), text in zip(steps[job], read, strict=True):
            pattern = {
                **{each: rf"paid\W+{each}\W.*{TOKEN}" for each in (5, 500, 7)},
                13: rf"LookupError: No account for {TOKEN}\nFailed",
                None: rf"Ask {TOKEN}" if tool == "special" else "It raised",
            }.get(amount, r"^Denied. Nothing ran.\n- too_much: That is over \$1,000.")
            assert re.search(pattern, text), (tool, amount, text)
            if amount == 500:
                expected_done += [["5", None, None], ["500", None, None], ["7", ZOE, 2027]]
                expected_story += [(f"local.{tool}", status) for status in STORY]
            elif tool == "special":
                expected_done.append(special_did)
                expected_story += [*(("local.special", each) for each in special_story), ("local.refund", "denied")]
        if framework != "openai":  # Its API has no mark for an error.
            blocks = [each for message in body["messages"][1:] for each in message["content"] if "tool_use_id" in each]
            assert [bool(each.get("is_error")) for each in blocks[:5]] == [False, True, True, True, False]
    assert done == expected_done

    records = sorted(await site.records(), key=lambda each: each["seq"])[before:]
    decided = [each for each in records if "status" in each and each["event"] != "approval"]
    story = [(each["tool"], each["status"]) for each in decided]
    assert story[: len(expected_story)] == expected_story
    assert sorted(story[len(expected_story) :]) == sorted(last_story)  # Some of these calls are parallel.
    assert "not_run" not in json.dumps(records)  # What comes before `interrupt()` has run.
    special = [each["arguments"] for each in decided if each["tool"] == "local.special" and "arguments" in each]
    assert special[0] == {"note": "hello"}
    assert ZOE not in json.dumps(records)
