"""Each example, unchanged, with its real library, the demo's gateway and a scripted stand-in for the model."""

import asyncio
import re
import subprocess
import sys

import pytest

from support.commands import REPOSITORY, demo, wait_for
from support.environments import environment_for

ENVIRONMENTS = {
    "anthropic_sdk": None,
    "openai_agents": "frameworks",
    "langchain_agent": "frameworks",
    "pydantic_ai_agent": "frameworks",
    "mcp_sdk_1": "mcp1",
    "mcp_sdk_2": "frameworks",
}
# All the examples' refunds together must stay under the tenant's daily cap of 100,000.
SMALL, LARGE = 500, 10_500


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with demo(tmp_path_factory.mktemp("demo")) as running:
        yield running


def refund(charge, amount):
    return "payments_refund", {"charge_id": charge, "amount_minor": amount, "currency": "usd"}


def approve(served, charge):
    def held():
        approvals = served.request("operator", "approver-1", "GET", "/v1/approvals").json()["approvals"]
        return [each for each in approvals if each["arguments"].get("charge_id") == charge]

    (call,) = wait_for(held, 30)
    assert served.refunds(charge) == []
    path = f"/v1/approvals/{call['id']}/approve"
    served.request("operator", "approver-1", "POST", path, json={"digest": call["digest"]}).raise_for_status()


def run_example(python, example, job, served, model_url, home, timeout=120):
    # Nothing is inherited, so no real key, proxy or tracing setting can reach the example.
    environment = {
        "HOME": str(home),
        "REGOGATE_URL": served.info["gateway"],
        "REGOGATE_KEY": served.info["keys"]["support-acme"],
        "ANTHROPIC_BASE_URL": model_url,
        "ANTHROPIC_API_KEY": "stand-in",
        "OPENAI_BASE_URL": f"{model_url}/v1",
        "OPENAI_API_KEY": "stand-in",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "OTEL_SDK_DISABLED": "true",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
    }
    command = [python, REPOSITORY / "examples" / f"{example}.py", job]
    return subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True, timeout=timeout)


def test_every_example_is_run():
    assert {path.stem for path in (REPOSITORY / "examples").glob("*.py")} == ENVIRONMENTS.keys()


@pytest.mark.full
@pytest.mark.parametrize("example", ["anthropic_sdk", "mcp_sdk_2"])
def test_the_demos_own_script_can_take_the_models_place(example, served, tmp_path):
    charge = served.charge(SMALL)
    done = run_example(sys.executable, example, f"Refund {charge}", served, served.info["model"], tmp_path, timeout=60)
    assert done.stdout.startswith("Refunded 5.00 USD"), done.stderr
    assert served.refunds(charge) == [SMALL]


@pytest.mark.full
@pytest.mark.parametrize("example", ENVIRONMENTS)
async def test_an_allowed_a_denied_and_an_approved_call(example, served, stand_in, tmp_path):
    python = environment_for(name) / "python" if (name := ENVIRONMENTS[example]) else sys.executable
    over_mcp = example != "anthropic_sdk"
    allowed, held, foreign = served.charge(), served.charge(), served.charge(**{"metadata[tenant]": "globex"})
    # Two refusals in a row, since some frameworks put up with only one.
    steps = [refund(allowed, SMALL), refund(foreign, SMALL), refund(foreign, SMALL + 1), refund(held, LARGE)]
    approvals = []

    async def script(read):
        # Over MCP, approval comes only once the model has read `pending`. The client waits without telling it.
        if len(read) == (len(steps) if over_mcp else len(steps) - 1):
            approvals.append(asyncio.create_task(asyncio.to_thread(approve, served, held)))
        if len(read) < len(steps):
            return steps[len(read)]
        if "amount_minor" not in read[-1] and (call := re.search(r"\bcall_[0-9a-f]{20,}", read[-1])):
            return "regogate_wait", {"call_id": call[0], "seconds": 30}
        return "The script is over."

    stand_in.script = script
    done = await asyncio.to_thread(
        run_example, python, example, "Refund these charges.", served, stand_in.url, tmp_path
    )
    assert done.returncode == 0, done.stderr
    await asyncio.gather(*approvals)

    assert done.stdout.strip().endswith("The script is over.")
    assert [served.refunds(charge) for charge in (allowed, foreign, held)] == [[SMALL], [], [LARGE]]
    assert "payments_refund" in stand_in.offered
    assert ("regogate_wait" in stand_in.offered) == over_mcp
    paid, denied, denied_again, *waiting, approved = stand_in.read
    (reason,) = served.refund(foreign).json()["reasons"]
    assert re.search(rf'"amount_minor": ?{SMALL}\b', paid)
    assert all(reason["code"] in text and reason["message"] in text for text in (denied, denied_again))
    assert bool(waiting) == over_mcp
    assert all("approv" in text for text in waiting)
    assert re.search(rf'"amount_minor": ?{LARGE}\b', approved)
