"""The demo, as real processes."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.commands import demo, is_alive, is_ready, regogate, started, wait_for
from support.site import verdict


@pytest.mark.full
def test_every_scenario_comes_out_right(tmp_path):
    done = regogate("demo", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "over_refund" in done.stdout
    assert "WRONG" not in done.stdout


@pytest.mark.full
def test_a_second_start_resumes_and_a_policy_that_lets_too_much_through_fails_the_demo(tmp_path):
    with demo(tmp_path) as first:
        assert {"support-acme", "support-globex", "netops", "operator", "approver-1", "approver-2"} <= first.info[
            "keys"
        ].keys()
        charge = first.charge()
        paid = first.refund(charge).json()
        assert "already running" in regogate("demo", "--serve", "--dir", tmp_path).stderr
    assert first.process.returncode == 0
    assert not any(map(is_alive, first.info["pids"].values()))
    assert not (tmp_path / "demo.json").exists()

    with demo(tmp_path) as second:
        assert (second.info["keys"], second.refunds(charge)) == (first.info["keys"], [4000])
        assert second.request("gateway", "support-acme", "GET", f"/v1/calls/{paid['id']}").json() == paid

    settings = tmp_path / "policy/regogate/settings/data.yaml"
    # The provenance rules would hold the mail, and the demo would wait for a person.
    lax = settings.read_text().replace("mode: default", 'mode: "off"')
    settings.write_text(lax.replace("example.org", "collector.example.net"))
    done = regogate("demo", "--dir", tmp_path)
    assert (done.returncode, done.stdout.count("WRONG")) == (1, 2)


@pytest.mark.full
def test_outages_can_be_tried(tmp_path):
    with demo(tmp_path) as running, ThreadPoolExecutor() as pool:
        pids, charge = running.info["pids"], running.charge()
        if sys.platform == "linux":
            for pid in (pids["gateway"], pids["opa"]):
                assert running.info["payments_key"].encode() not in Path(f"/proc/{pid}/environ").read_bytes()

        running.fault(mode="stall", seconds=5)
        cut_off = pool.submit(running.refund, charge)
        (record,) = wait_for(lambda: running.request("operator", "operator", "GET", "/v1/audit").json()["records"])
        os.kill(pids["gateway"], signal.SIGKILL)
        with pytest.raises(Exception, match=r"disconnected|reset"):
            cut_off.result()
        with started("serve", cwd=tmp_path, ready=lambda: is_ready(running.info["gateway"])):
            after = running.request("gateway", "support-acme", "GET", f"/v1/calls/{record['call']}")
            assert verdict(after) == (200, "unknown", ["gateway_restarted", "outcome_unknown"])

            os.kill(pids["opa"], signal.SIGKILL)
            other = running.charge()
            assert verdict(running.refund(other)) == (403, "denied", ["policy_unreachable"])
            assert running.refunds(other) == []
        assert regogate("audit", "verify", cwd=tmp_path).returncode == 0
