"""The executor works on every 26.x, refuses other releases, and follows an upgrade with no restart."""

import asyncio
import json

import pytest

from opnsense.rig import BLOCKING_ONLY, KEY, LAN, SCANNER, SECRET, SSH, outcome, running_rig
from regogate.executor import Failed
from regogate.operations.deployment.doctor import _executor
from regogate_agents.demo.ports import free_port
from support.commands import regogate

UNSUPPORTED = ("failed", ["release_unsupported"])
PASS_ALL = {"type": "pass", "floating": "yes", "quick": "1", "interface": "wan", "ipprotocol": "inet46"}


@pytest.fixture(scope="module")
async def shared_rig(tmp_path_factory):
    """A gateway of its own, since these tests use up much of an hour's automatic blocks."""
    async with running_rig(tmp_path_factory.mktemp("releases")) as rig:
        yield rig


@pytest.mark.parametrize("release", ["26.1", "26.1.7_2", "26.10"])
async def test_every_26_x_works(rig, release):
    rig.box.install(release)
    assert await rig.doctor() == f"OPNsense {release}"
    await rig.result("move_filter_rule", uuid=LAN, before_uuid=SSH)
    await rig.result("update_bogons")
    assert (await rig.result("block_ip", address=SCANNER))["read_back"] == "live"
    rig.box.classic.append(PASS_ALL)
    assert (await rig.result("list_filter_rules"))["total"] == 6
    assert outcome(await rig.ask("block_ip", address="203.0.113.8")) == ("failed", ["block_not_set_up"])


@pytest.mark.parametrize(("release", "upgrade"), [("25.7.11", "the firewall"), ("27.1", "Regogate")])
async def test_another_release_is_refused_from_the_moment_that_it_runs(rig, release, upgrade):
    await rig.result("list_aliases")
    rig.box.install(release)
    assert outcome(await rig.ask("list_aliases")) == UNSUPPORTED
    assert outcome(await rig.ask("block_ip", address=SCANNER)) == UNSUPPORTED
    assert outcome(await rig.ask("del_filter_rule", uuid=SSH)) == ("denied", ["facts_unavailable"])
    assert rig.box.writes == []
    with pytest.raises(Failed, match=f"runs OPNsense {release}.*upgrade {upgrade}"):
        await rig.doctor()
    assert await rig.doctor(unsafe_allow_release=release[:4]) == f"OPNsense {release}"
    rig.box.install("26.7.2")
    await rig.result("block_ip", address=SCANNER)


async def test_a_key_that_may_not_ask_goes_by_how_the_rules_are_listed(rig):
    rig.box.privileges = [*BLOCKING_ONLY, "/api/core/system/status"]
    rig.box.install("25.7.11")
    assert (outcome(await rig.ask("block_ip", address=SCANNER)), rig.box.writes) == (UNSUPPORTED, [])
    with pytest.raises(Failed, match=r"before 26\.1"):
        await rig.doctor(groups=["read"])
    rig.box.install("26.1.3")
    assert "page-system-login-logout" in await rig.doctor()
    assert (await rig.result("block_ip", address=SCANNER))["read_back"] == "live"
    rig.box.classic.append(PASS_ALL)
    assert outcome(await rig.ask("block_ip", address="203.0.113.8")) == ("failed", ["block_not_set_up"])


async def test_doctor_names_the_release_through_a_running_executor(rig, tmp_path):
    assert ("ok", "OPNsense 26.7.2") in await _executor(rig.site.config, tmp_path, "opnsense")


@pytest.mark.full
async def test_doctor_names_the_release_before_anything_runs(rig, tmp_path):
    folder = tmp_path / "gate"
    regogate("init", folder)
    (folder / "secrets/opnsense.env").write_text(f"OPNSENSE_API_KEY={KEY}\nOPNSENSE_API_SECRET={SECRET}\n")
    section = {"type": "opnsense", "url": f"http://127.0.0.1:{free_port()}", "env_file": "secrets/opnsense.env"}
    config = {
        "agent_port": {"listen": free_port()},
        "principals": {"netops": {"tenant": "default", "permissions": ["opnsense.block"]}},
        "executors": {
            "opnsense": section | {"settings": {"url": rig.site.config.executors["opnsense"].settings["url"]}}
        },
    }
    (folder / "regogate.yaml").write_text(json.dumps(config))
    assert regogate("tools", "pin", cwd=folder).returncode == 0
    done = await asyncio.to_thread(regogate, "doctor", "--json", cwd=folder)
    assert {"part": "executor opnsense", "level": "ok", "message": "OPNsense 26.7.2"} in json.loads(done.stdout)[
        "findings"
    ]
