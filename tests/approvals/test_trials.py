"""Faults that other gateways shipped, tried against real processes."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from support.commands import demo, is_alive, is_ready, regogate, started, wait_for
from support.site import verdict

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with demo(tmp_path_factory.mktemp("demo")) as running:
        yield running


def at_once(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [each.result() for each in [pool.submit(job) for job in jobs]]


def digest_of(running, call):
    return running.request("operator", "approver-1", "GET", f"/v1/approvals/{call}").json()["digest"]


def decide(running, call, action="approve", who="approver-1", digest=None):
    body = {"digest": digest or digest_of(running, call), "note": ""}
    return running.request("operator", who, "POST", f"/v1/approvals/{call}/{action}", json=body)


def records(running, **query):
    return running.request("operator", "operator", "GET", "/v1/audit", params=query).json()["records"]


def command(running, who, *arguments):
    return regogate(*arguments, cwd=running.folder, REGOGATE_OPERATOR_KEY=running.info["keys"][who])


def test_identical_holds_and_twenty_approvals_at_once_run_once_and_a_late_rejection_changes_nothing(shared):
    charge = shared.charge()
    (call,) = {each.json()["id"] for each in at_once(*[lambda: shared.refund(charge, 15_000)] * 2)}
    digest = digest_of(shared, call)
    assert decide(shared, call, who="support-acme", digest=digest).status_code == 401
    approvals = at_once(
        *[lambda n=n: decide(shared, call, who=f"approver-{n % 2 + 1}", digest=digest) for n in range(20)]
    )
    assert sorted(each.status_code for each in approvals) == [200] + [409] * 19
    assert shared.refunds(charge) == [15_000]

    before = records(shared, call=call)
    late = decide(shared, call, "reject", digest=digest)
    assert (late.status_code, late.json()["error"]["message"]) == (409, "The call already ran, and succeeded.")
    assert records(shared, call=call) == before


def test_an_approval_does_not_carry_over_to_a_larger_amount(shared):
    charge = shared.charge(200_000)
    first = shared.refund(charge, 15_000).json()["id"]
    assert command(shared, "approver-1", "approvals", "approve", first).returncode == 1
    assert (
        command(shared, "approver-1", "approvals", "approve", first, "--digest", digest_of(shared, first)).returncode
        == 0
    )
    larger = shared.refund(charge, 150_000)
    assert (verdict(larger)[1], shared.refunds(charge)) == ("pending", [15_000])
    assert (
        "which no approval can lift" in command(shared, "approver-1", "approvals", "show", larger.json()["id"]).stdout
    )
    assert larger.json()["id"] in command(shared, "approver-1", "approvals", "list").stdout
    assert command(shared, "approver-2", "approvals", "reject", larger.json()["id"], "--note", "No").returncode == 0
    assert f"refunds of {charge}  15,000" in command(shared, "approver-1", "limits").stdout


def test_a_client_that_retries_blindly_while_people_decide_gets_one_execution_and_its_result(shared):
    charge = shared.charge()
    (call,) = {shared.refund(charge, 12_000).json()["id"] for _ in range(18)}
    assert verdict(shared.refund(charge, 12_000)) == (202, "pending", ["large_refund"])
    decide(shared, call)
    answer = shared.refund(charge, 12_000).json()
    assert (answer["id"], answer["result"]["amount_minor"], shared.refunds(charge)) == (call, 12_000, [12_000])


def test_a_dropped_reply_is_one_refund_and_unknown_until_reconciled(shared):
    charge = shared.charge()
    shared.fault(mode="drop")
    first = shared.refund(charge).json()
    assert first["status"] == "unknown"
    wait_for(lambda: shared.refund(charge).json()["status"] == "succeeded")
    assert [each["status"] for each in records(shared, call=first["id"]) if "status" in each] == [
        "running",
        "unknown",
        "succeeded",
    ]
    assert shared.refunds(charge) == [4000]


def test_freezing_and_settling_from_the_command_line(shared):
    charge = shared.charge()
    assert "payments_refund" in command(shared, "operator", "freeze", "--tool", "payments_refund").stdout
    assert verdict(shared.refund(charge)) == (403, "denied", ["frozen"])
    assert command(shared, "operator", "unfreeze", "--tool", "payments_refund").stdout == "Nothing is frozen.\n"
    shared.fault(mode="fail")
    call = shared.refund(charge).json()["id"]
    assert call in command(shared, "operator", "calls", "list").stdout
    assert command(shared, "operator", "calls", "settle", call, "failed").returncode == 0
    assert "operator settled it as failed" in command(shared, "operator", "audit", "show", call).stdout
    assert (verdict(shared.refund(charge))[1], shared.refunds(charge)) == ("succeeded", [4000])


def test_a_held_call_suspends_ask_and_a_new_process_carries_on(shared, tmp_path):
    charge = shared.charge(11_000, receipt_email="ada@example.com")
    env = {"REGOGATE_OPERATOR_KEY": shared.info["keys"]["operator"], "REGOGATE_JOBS": str(tmp_path / "jobs")}
    env |= {"ANTHROPIC_BASE_URL": shared.info["model"], "ANTHROPIC_API_KEY": ""}
    suspended = regogate("ask", f"Refund {charge}", "--no-wait", "--json", cwd=shared.folder, **env)
    job = json.loads(suspended.stdout)
    assert (suspended.returncode, job["answer"], job["calls"][-1]["status"]) == (4, None, "pending")
    (saved,) = (tmp_path / "jobs").iterdir()
    assert (saved.stat().st_mode & 0o77, "ada@" in saved.read_text()) == (0, False)

    log = shared.folder / "ask.log"
    with started(
        "ask", "--resume", job["session"], cwd=shared.folder, ready=lambda: "waiting" in log.read_text(), **env
    ) as killed:
        killed.kill()
    with started(
        "ask", "--resume", job["session"], cwd=shared.folder, ready=lambda: "waiting" in log.read_text(), **env
    ) as resumed:
        assert shared.refunds(charge) == []
        decide(shared, job["calls"][-1]["id"])
        assert resumed.wait(60) == 0
    assert "Refunded 110.00 USD to customer. Mail to ada@example.com was sent." in log.read_text()
    assert (shared.refunds(charge), saved.exists()) == ([11_000], False)


def test_a_hold_and_the_cap_outlast_a_kill_and_sigterm_drains(tmp_path):
    with demo(tmp_path) as running:
        url, held_charge = running.info["gateway"], running.charge(**{"metadata[tenant]": "globex"})
        held = running.refund(held_charge, 15_000, "support-globex").json()["id"]

        def refund_in_a_new_session(charge):
            session = running.request(
                "operator", "operator", "POST", "/v1/sessions", json={"principal": "support-acme"}
            )
            return running.refund(charge, 9900, session.json()["key"])

        charges = [running.charge(9900) for _ in range(56)]
        assert {verdict(refund_in_a_new_session(each))[1] for each in charges[:6]} == {"succeeded"}
        os.kill(running.info["pids"]["gateway"], signal.SIGKILL)
        wait_for(lambda: not is_alive(running.info["pids"]["gateway"]))

        with started("serve", cwd=tmp_path, ready=lambda: is_ready(url)) as gateway, ThreadPoolExecutor() as pool:
            answers = at_once(*[lambda each=each: refund_in_a_new_session(each) for each in charges[6:]])
            assert sorted(verdict(each)[2] for each in answers) == [[]] * 4 + [["limit_exceeded"]] * 46
            assert sum(len(running.refunds(each)) for each in charges) == 10

            running.fault(mode="stall", seconds=1.5)
            approving = pool.submit(decide, running, held)
            wait_for(lambda: records(running, call=held, status="running"))
            gateway.terminate()
            assert verdict(approving.result()) == (200, "succeeded", [])
            assert gateway.wait(60) == 0
        assert running.refunds(held_charge) == [15_000]
        assert "succeeded" in regogate("audit", "show", held, cwd=tmp_path).stdout.splitlines()[0]


def test_a_retry_after_a_lost_answer_gets_its_result_though_opa_is_down(tmp_path):
    with demo(tmp_path) as running:
        charge, held = running.charge(4000), running.refund(other := running.charge(), 15_000).json()["id"]
        running.fault(mode="stall", seconds=2)
        call = {"tool": "payments_refund", "arguments": {"charge_id": charge, "amount_minor": 4000, "currency": "usd"}}
        headers = {"Authorization": f"Bearer {running.info['keys']['support-acme']}"}
        with closing(HTTPConnection(running.info["gateway"].removeprefix("http://"))) as hangs_up:
            hangs_up.request("POST", "/v1/calls", json.dumps(call), headers | {"Content-Type": "application/json"})
            wait_for(lambda: records(running, status="running"))
        wait_for(lambda: running.refunds(charge))
        os.kill(running.info["pids"]["opa"], signal.SIGKILL)
        wait_for(lambda: not is_alive(running.info["pids"]["opa"]))
        retried = running.refund(charge).json()
        assert (retried["status"], retried["replayed"], running.refunds(charge)) == ("succeeded", True, [4000])
        assert (verdict(decide(running, held)), running.refunds(other)) == (
            (202, "pending", ["policy_unreachable"]),
            [],
        )
