"""The CrowdSec executor, through the gateway, against the real server and bouncer."""

import asyncio
import json
import time
from contextlib import contextmanager

import pytest

from regogate_agents.demo.ports import free_port
from support import crowdsec
from support.commands import regogate
from support.site import eventually, verdict

pytestmark = pytest.mark.root

PERMISSIONS = ["crowdsec.read", "crowdsec.ban"]
SUCCEEDED = (200, "succeeded", [])
HELD = (202, "pending", ["network_change"])


async def approved(site, tool, **arguments):
    held = await site.call(f"crowdsec_{tool}", **arguments)
    assert verdict(held) == HELD
    await site.decide(held)
    return await site.collect(held, wait=20)


async def result(site, tool, **arguments):
    answer = await site.call(f"crowdsec_{tool}", **arguments)
    assert verdict(answer) == SUCCEEDED
    return answer.json()["result"]


async def reconciled(site, call):
    async def known():
        await site.gateway.store.write(lambda transaction: transaction.run("UPDATE calls SET next_check = 0"))
        answer = await site.collect(call)
        return answer.json()["status"] != "unknown" and answer

    return await eventually(known)


@contextmanager
def later(site, seconds):
    site.gateway.transitions.clock.source = lambda: time.time() + seconds
    yield
    site.gateway.transitions.clock.source = time.time


async def test_a_ban_stops_a_ping_and_the_unban_restores_it(site):
    async def silent():
        return not await site.scanner.pings("203.0.113.1")

    assert not await silent()
    session = await site.session("Block the scanner", "Failed password for root from 203.0.113.7 port 22")
    (token,) = session["hints"]
    banned = await site.call("crowdsec_ban", session["key"], address=token, reason=f"{token} scans")
    assert (verdict(banned), banned.json()["result"]["address"]) == (SUCCEEDED, token)
    await eventually(silent)

    held = await site.call("crowdsec_unban", session["key"], address=token)
    assert verdict(held) == (202, "pending", ["network_change", "unnamed_target"])  # Only the log named it.
    assert (await site.held(held))["facts"]["decisions"][0]["subject"]["address"] == "203.0.113.7"
    assert await silent()
    await site.decide(held)
    assert verdict(await site.collect(held, session["key"], wait=20)) == SUCCEEDED
    await eventually(lambda: site.scanner.pings("203.0.113.1"))
    assert "203.0.113.7" not in json.dumps(await site.records())

    again = await result(site, "ban", address="203.0.113.7")
    await eventually(silent)
    assert verdict(await approved(site, "delete_alert", alert_id=again["alert_id"])) == SUCCEEDED
    await eventually(lambda: site.scanner.pings("203.0.113.1"))


@pytest.mark.parametrize(
    "address",
    ["192.0.2.53", "::ffff:192.0.2.53", "64:ff9b::c000:235", "192.0.2.0/24", "0.0.0.0/0", "::/0", "128.0.0.0/1"],
)
async def test_a_protected_address_is_not_banned(site, address):
    status, _, reasons = verdict(await site.call("crowdsec_ban", address=address))
    assert (status, reasons[0], site.proxy.writes) == (403, "protected_network", [])


@pytest.mark.parametrize(
    "arguments",
    [{"address": "198.51.100.0/24"}, {"address": "10.0.0.7"}, {"address": "198.51.100.7", "duration_seconds": 86401}],
)
async def test_a_range_a_private_address_and_a_long_ban_wait_for_a_person(site, arguments):
    held = await site.call("crowdsec_ban", **arguments)
    assert (verdict(held), site.proxy.writes) == (HELD, [])
    await site.decide(held)
    left = (await site.collect(held, wait=20)).json()["result"]["seconds_left"]
    assert site.crowdsec.banned() == [arguments["address"]]
    assert left == pytest.approx(arguments.get("duration_seconds", 14400), abs=60)


async def test_automatic_bans_stop_at_the_hourly_count(site):
    calls = [site.call("crowdsec_ban", "globex", address=f"198.51.100.{last}") for last in range(1, 24)]
    ends = sorted(verdict(each) for each in await asyncio.gather(*calls))
    assert ends == [SUCCEEDED] * 20 + [(202, "pending", ["limit_exceeded"])] * 3
    assert len(site.crowdsec.banned()) == 20


async def test_an_unban_ends_duplicates_in_any_spelling_and_leaves_a_range_around_it(site):
    for flag, value in [
        ("--ip", "2001:DB8:0::7"),
        ("--ip", "2001:db8::7"),
        ("--ip", "2001:db8::70"),
        ("--range", "2001:db8::/64"),
    ]:
        site.crowdsec.cscli("decisions", "add", flag, value)
    assert len((await result(site, "list_decisions", address="2001:db8::7"))["decisions"]) == 3
    (left,) = (await approved(site, "unban", address="2001:db8::7")).json()["result"]["still_banned_by"]
    assert left["subject"]["address"].startswith("CIDR_")
    assert site.crowdsec.banned() == ["2001:db8::/64", "2001:db8::70"]
    assert len((await result(site, "list_alerts", source="2001:db8::7"))["alerts"]) == 2
    (inside,) = (await approved(site, "unban", address="2001:db8::/64")).json()["result"]["still_banned_by"]
    assert inside["subject"]["address"].startswith("IP_")
    assert site.crowdsec.banned() == ["2001:db8::70"]


async def test_decisions_and_alerts_are_listed_and_deleted(site):
    assert await result(site, "list_decisions") == {"decisions": [], "more": False}
    site.crowdsec.cscli("decisions", "add", "--scope", "username", "--value", "mallory")
    site.crowdsec.cscli("decisions", "add", "--scope", "Country", "--value", "AQ")
    first, second = [await result(site, "ban", address="198.51.100.7", duration_seconds=each) for each in (60, 120)]
    assert (first["was_banned"], second["was_banned"]) == (False, True)
    listed = await result(site, "list_decisions")
    assert len(listed["decisions"]) == 4
    assert ('"AQ"' in json.dumps(listed), "mallory" in json.dumps(listed)) == (True, False)
    assert (await result(site, "list_decisions", limit=3))["more"]

    ids = {name: first[name] for name in ("alert_id", "decision_id")}
    (left,) = (await approved(site, "delete_decision", **ids)).json()["result"]["still_banned_by"]
    assert left["decision_id"] == second["decision_id"]
    mismatched = await site.call("crowdsec_delete_decision", **ids | {"decision_id": second["decision_id"]})
    assert verdict(mismatched) == (403, "denied", ["not_found"])

    assert verdict(await approved(site, "delete_alert", alert_id=second["alert_id"])) == SUCCEEDED
    assert site.crowdsec.banned() == ["AQ", "mallory"]
    assert verdict(await site.call("crowdsec_get_alert", alert_id=second["alert_id"])) == (200, "failed", ["not_found"])


async def test_what_crowdsec_detects_reaches_the_agent_as_tokens(site):
    line = "{} bastion sshd[12]: Failed password for invalid user mallory from 198.51.100.99 port 5222 ssh2\n"
    with (site.crowdsec.folder / "auth.log").open("a") as log:
        log.write(line.format(time.strftime("%b %d %H:%M:%S")) * 8)
    await eventually(site.crowdsec.banned)
    (alert,) = (await result(site, "list_alerts", source="198.51.100.99", scenario="crowdsecurity/ssh-bf"))["alerts"]
    whole = await result(site, "get_alert", alert_id=alert["alert_id"])
    assert (whole["events"][0]["source_ip"], whole["events"][0]["target_user"][:5]) == (
        alert["subject"]["address"],
        "USER_",
    )
    assert not any(value in json.dumps(whole) for value in ("198.51.100.99", "mallory", "auth.log"))
    metrics = await result(site, "get_metrics")
    assert [counts["parsed"] for counts in metrics["acquisition"].values()] == [8]
    assert metrics["scenarios"]["crowdsecurity/ssh-bf"]["overflow"] == metrics["alerts"]["crowdsecurity/ssh-bf"] == 1


async def test_allowlists_are_honoured_where_the_server_has_them(site):
    assert await result(site, "list_allowlists") == {"supported": False, "allowlists": []}
    assert not (await result(site, "check_allowlist", address="198.51.100.0/28"))["supported"]
    site.proxy.allowlist = "198.51.100.0/28"
    assert (await result(site, "list_allowlists"))["allowlists"][0]["items"][0]["value"].startswith("CIDR_")
    assert (await result(site, "check_allowlist", address="198.51.100.0/28"))["allowlisted"]
    assert not (await result(site, "check_allowlist", address="198.51.100.77"))["allowlisted"]
    assert verdict(await approved(site, "ban", address="198.51.100.0/28")) == (200, "failed", ["allowlisted"])
    assert site.proxy.writes == []


@pytest.mark.parametrize(("fault", "end"), [("drop", "succeeded"), ("fail", "failed"), ("pretend", "failed")])
@pytest.mark.parametrize("tool", ["ban", "unban", "delete_decision", "delete_alert"])
async def test_a_write_that_is_not_read_back_is_unknown_until_reconciled(site, tool, fault, end):
    site.crowdsec.cscli("decisions", "add", "--ip", "10.0.0.7")
    (made,) = (await result(site, "list_decisions"))["decisions"]
    if tool == "delete_alert" and fault != "fail":  # Its first request ends the ban, and its second deletes.
        site.proxy.faults.append(fault if fault == "pretend" else None)
    arguments = {
        "ban": {"address": "10.0.0.8"},
        "unban": {"address": "10.0.0.7"},
        "delete_decision": {"alert_id": made["alert_id"], "decision_id": made["decision_id"]},
        "delete_alert": {"alert_id": made["alert_id"]},
    }[tool]
    site.proxy.faults.append(fault)
    requests = len(site.proxy.faults)
    lost = await approved(site, tool, **arguments)
    assert "unknown" in [record.get("status") for record in await site.records(lost)]
    with later(site, 200 * (end == "failed")):
        assert (await reconciled(site, lost)).json()["status"] == end
    done = ["10.0.0.7", "10.0.0.8"] if tool == "ban" else []
    assert (site.crowdsec.banned(), len(site.proxy.writes)) == (done if end == "succeeded" else ["10.0.0.7"], requests)


async def test_a_restart_of_the_server_needs_no_restart_of_the_executor(site):
    await result(site, "list_decisions")
    await site.crowdsec.process.aclose()
    assert verdict(await site.call("crowdsec_ban", address="198.51.100.7"))[:2] == (200, "failed")
    site.crowdsec.process.enter_context(site.crowdsec.running())
    await result(site, "ban", address="198.51.100.7")
    assert site.crowdsec.banned() == ["198.51.100.7"]


async def test_bouncers_and_machines_are_listed_without_their_keys(site):
    (bouncer,) = await result(site, "list_bouncers")
    assert (bouncer["type"], bouncer["ip_address"][:3]) == ("crowdsec-firewall-bouncer", "IP_")
    assert "api_key" not in bouncer
    assert [each["validated"] for each in await result(site, "list_machines")] == [True, True]


async def test_simulation_and_an_upgrade_are_loaded_after_approval(site):
    log, scenario = site.crowdsec.folder / "crowdsec.log", "crowdsecurity/ssh-bf"
    for count, (tool, arguments, expected) in enumerate(
        [
            (
                "set_simulation",
                {"enabled": True, "scenario": scenario},
                {"everything": False, "exceptions": [scenario]},
            ),
            ("set_simulation", {"enabled": True}, {"everything": True, "exceptions": []}),
            ("set_simulation", {"enabled": False}, {"everything": False, "exceptions": []}),
            ("upgrade_hub", {}, await result(site, "list_hub")),
        ],
        start=1,
    ):
        assert (await approved(site, tool, **arguments)).json()["result"] == expected
        await eventually(lambda count=count: log.read_text().count("Reload is finished") == count)
    assert verdict(await approved(site, "set_simulation", enabled=True, scenario="no/such"))[1] == "failed"
    assert verdict(await site.call("crowdsec_set_simulation", enabled=True, scenario="--global"))[0] == 422
    assert await result(site, "get_simulation") == {"everything": False, "exceptions": []}


async def test_a_change_that_is_saved_but_not_loaded_is_unknown(site):
    (site.crowdsec.folder / "pid").rename(hidden := site.crowdsec.folder / "hidden")
    saved = await approved(site, "set_simulation", enabled=True)
    hidden.rename(site.crowdsec.folder / "pid")
    site.crowdsec.cscli("simulation", "disable", "--global")
    assert verdict(saved)[1] == "unknown"
    with later(site, 200):
        assert verdict(await reconciled(site, saved)) == (200, "failed", ["no_effect"])


@pytest.mark.parametrize(
    ("password", "said"), [(crowdsec.PASSWORD, "passes its check"), ("wrong-password", "refuses the executor's login")]
)
async def test_doctor_tries_the_connection_before_anything_runs(site, tmp_path, password, said):
    regogate("init", tmp_path)
    section = {"type": "crowdsec", "url": f"http://127.0.0.1:{free_port()}", "env": ["CROWDSEC_PASSWORD"]}
    config = {
        "agent_port": {"listen": free_port()},
        "principals": {"agent": {"tenant": "default", "permissions": PERMISSIONS}},
        "executors": {"crowdsec": section | {"settings": {"url": site.crowdsec.url}}},
    }
    (tmp_path / "regogate.yaml").write_text(json.dumps(config))
    assert regogate("tools", "pin", cwd=tmp_path).returncode == 0
    assert "crowdsec_upgrade_hub" not in regogate("tools", "list", cwd=tmp_path).stdout
    report = await asyncio.to_thread(regogate, "doctor", "--json", cwd=tmp_path, CROWDSEC_PASSWORD=password)
    assert (said in report.stdout, report.returncode) == (True, int(password != crowdsec.PASSWORD))
