"""Real tunnels, made and cut through the gateway."""

import json
import logging
import os
import re
import shutil

import pytest

from regogate.protocol.execution import Outcome
from regogate_agents.wireguard import keys
from support.commands import as_operator
from support.site import codes, eventually, id_of, verdict

pytestmark = pytest.mark.root


def setting(config, name):
    return re.search(rf"^{name} = (.*)$", config, re.MULTILINE)[1]


def outcome(response):
    return response.json()["status"], codes(response)


async def test_a_client_connects_with_the_config_that_an_operator_reveals(vpn):
    await vpn.create()
    added = await vpn.do("add_client", name="ann")
    token = added.json()["result"]["config"]
    assert re.fullmatch(r"SECRET_\w{12}", token)

    story = await as_operator(vpn.site, "audit", "show", id_of(added))
    session = re.search(r"session +(\S+)", story.stdout)[1]
    config = (await as_operator(vpn.site, "sessions", "reveal", session, token)).stdout
    vpn.connect(config)
    assert await vpn.works()
    assert setting(config, "Address") == f"{vpn.net}.2/32"
    assert vpn.path.stat().st_mode & 0o777 == 0o600
    assert not any(setting(config, "PrivateKey") in file.read_text() for file in vpn.path.parent.iterdir())

    (shown,) = (await vpn.ask("status")).json()["result"]["interfaces"]
    assert [shown[each] for each in ("interface", "up", "listen_port", "peer_count")] == [vpn.name, True, vpn.port, 1]
    (peer,) = (await vpn.ask("list_peers")).json()["result"]["peers"]
    assert all(peer[each] for each in ("last_handshake", "received_bytes", "live", "saved", "has_preshared_key"))


async def test_removing_a_peer_cuts_its_tunnel_only_after_approval(vpn):
    await vpn.create()
    key = keys.public_of(setting(await vpn.client(), "PrivateKey"))
    (listed,) = (await vpn.ask("list_peers")).json()["result"]["peers"]
    assert codes(await vpn.ask("remove_peer", "helpdesk", peer="ann")) == ["unknown_tool"]
    assert outcome(await vpn.ask("remove_peer", peer="nobody")) == ("denied", ["not_found"])

    held = await vpn.ask("remove_peer", peer=listed["public_key"])
    assert (await vpn.site.held(held))["effect"] == "irreversible"
    fact = (await vpn.site.held(held))["facts"]["peer"]
    assert (fact["name"], fact["public_key"], fact["allowed_ips"]) == ("ann", key, [f"{vpn.net}.2/32"])
    assert await vpn.works()

    assert outcome(await vpn.approve(held)) == ("succeeded", [])
    assert await vpn.is_cut()
    await vpn.restart()
    assert vpn.show("peers") == ""


async def test_an_approval_is_void_once_the_name_is_another_peers(vpn):
    await vpn.create()
    await vpn.do("add_client", name="ann")
    held = await vpn.ask("remove_peer", peer="ann")
    await vpn.do("remove_peer", peer=vpn.show("peers").strip())
    await vpn.do("add_client", name="ann")
    before = vpn.everything()
    assert "approval_stale" in codes(await vpn.site.decide(held))
    assert vpn.everything() == before


async def test_a_client_brings_its_own_key_in_an_operators_request(vpn):
    await vpn.create()
    public = keys.public_of(private := keys.new_private())
    session = await vpn.site.session(f"Add ann. PublicKey = {public}", principal="netops")
    as_the_model_sees_it = session["request"].split()[-1]
    arguments = {"name": "ann", "public_key": as_the_model_sees_it, "address": f"{vpn.net}.77"}
    config = await vpn.reveal(await vpn.approved("add_client", session["key"], **arguments), "config")
    vpn.connect(re.sub("# PrivateKey.*", f"PrivateKey = {private}", config))
    assert await vpn.works()
    assert vpn.show("allowed-ips").split() == [public, f"{vpn.net}.77/32"]


async def test_a_sites_network_is_reachable_until_it_is_removed(vpn):
    await vpn.create()
    routes = vpn.routes()
    vpn.remote.run("ip", "address", "add", "10.30.0.1/24", "dev", "lo")
    vpn.server.run("ip", "address", "add", "10.40.0.1/32", "dev", "lo")
    where = {"endpoint": "198.51.100.2", "endpoint_port": 52000}
    added = await vpn.do("add_site", name="branch", networks=["10.30.0.0/24"], reaches=["10.40.0.0/24"], **where)
    await vpn.restart()
    vpn.connect(await vpn.reveal(added, "config"))
    assert await vpn.works("10.40.0.1")
    assert await vpn.works("10.30.0.1", vpn.server)

    await vpn.do("remove_peer", peer="branch")
    assert vpn.routes() == routes
    await vpn.client("again", "add_site", networks=["10.30.0.0/24"])
    assert await vpn.works("10.30.0.1", vpn.server)


async def test_each_rotation_cuts_the_tunnel_until_the_peer_has_the_new_key(vpn, caplog):
    caplog.set_level(logging.DEBUG)
    await vpn.create()
    first = config = await vpn.client()
    first += vpn.path.read_text()
    for tool, arguments, field, line in (
        ("rotate_preshared_key", {"peer": "ann"}, "preshared_key", "PresharedKey"),
        ("rotate_key", {}, "public_key", "PublicKey"),
    ):
        held = await vpn.ask(tool, **arguments)
        assert (await vpn.site.held(held))["effect"] == "irreversible"
        facts = json.dumps((await vpn.site.held(held))["facts"])
        assert "ann" in facts
        assert setting(config, "PresharedKey") not in facts
        assert setting(vpn.path.read_text(), "PrivateKey") not in facts
        rotated = await vpn.approve(held)
        assert await vpn.is_cut()
        config = config.replace(setting(config, line), await vpn.reveal(rotated, field))
        vpn.connect(config)
        assert await vpn.works()
    await vpn.restart()
    vpn.connect(config)
    assert await vpn.works()

    await vpn.ask("status")
    await vpn.ask("list_peers")
    every_key = set(re.findall(keys.PATTERN, first + config + vpn.path.read_text()))
    assert len(every_key) == 8
    let_out = "".join([*vpn.answers, json.dumps(await vpn.site.records()), caplog.text])
    assert [key for key in every_key if key in let_out] == []


async def test_an_administrators_file_is_kept_and_names_outlast_save_config(vpn):
    text = (
        f"# Ours\r\n[interface]\r\nAddress={vpn.net}.1/24\r\nAddress = fd00:8::1/64\r\nListenPort = {vpn.port}\r\n"
        f"PrivateKey = {keys.new_private()} # old\r\nPostUp = true\r\nSaveConfig = true\r\n\r\n"
        f"[Peer]\r\nPublicKey = {keys.public_of(keys.new_private())}\r\nAllowedIPs = {vpn.net}.2"
    ).encode()
    vpn.path.write_bytes(text)
    assert outcome(await vpn.approved("add_client", name="ann")) == ("failed", ["interface_down"])
    vpn.path.write_bytes(
        text + f"\r\n[Peer]\r\nPublicKey = {(stolen := keys.public_of(keys.new_private()))}\r\n".encode()
    )
    assert outcome(await vpn.approved("remove_peer", peer=stolen)) == ("succeeded", [])
    assert stolen not in vpn.path.read_text()
    vpn.server.run("wg-quick", "up", vpn.path)
    config = await vpn.client(tool="add_site", networks=["fd00:30::/64"])
    assert setting(config, "Address") == f"{vpn.net}.3/32, fd00:8::2/128"
    assert await vpn.works("fd00:8::1")
    assert vpn.path.read_bytes().startswith(text)

    await vpn.restart()
    assert "ann" not in vpn.path.read_text().split()
    await vpn.do("rotate_key")
    await vpn.do("remove_peer", peer="ann")
    assert vpn.show("allowed-ips").split()[1:] == [f"{vpn.net}.2/32"]
    assert "fd00:30::" not in vpn.server.run("ip", "-6", "route").stdout


async def test_routes_go_to_the_table_that_the_config_names(vpn):
    own = f"Address = {vpn.net}.1/24\nListenPort = {vpn.port}\nPrivateKey = {keys.new_private()}\nTable = 77\n"
    vpn.path.write_text(f"[Interface]\n{own}")
    vpn.server.run("wg-quick", "up", vpn.path)
    await vpn.do("add_site", name="branch", networks=["10.32.0.0/24"])
    ours = vpn.server.run("ip", "route", "show", "table", "77").stdout
    await vpn.restart()
    assert "10.32.0.0/24" in ours
    assert vpn.server.run("ip", "route", "show", "table", "77").stdout == ours
    await vpn.do("remove_peer", peer="branch")
    assert vpn.server.run("ip", "route", "show", "table", "77").stdout == ""


async def test_what_is_refused_changes_nothing(vpn):
    await vpn.create()
    config = await vpn.client()
    before, other = vpn.everything(), f"{vpn.name}b"
    for tool, arguments, code in (
        ("add_client", {"name": "bob", "address": f"{vpn.net}.2"}, "address_overlap"),
        ("add_client", {"name": "bob", "address": f"{vpn.net}.1"}, "address_overlap"),
        ("add_client", {"name": "bob", "public_key": setting(config, "PublicKey")}, "key_in_use"),
        ("add_client", {"name": "bob", "public_key": vpn.show("peers").strip()}, "key_in_use"),
        ("add_site", {"name": "bob", "networks": [f"{vpn.net}.2/31"]}, "address_overlap"),
        ("add_site", {"name": "bob", "networks": ["198.51.100.128/25"]}, "address_overlap"),
        ("create_interface", {"network": "10.99.0.0/24"}, "name_in_use"),
        ("create_interface", {"interface": "eth0", "network": "10.99.0.0/24"}, "name_in_use"),
        ("create_interface", {"interface": other, "network": f"{vpn.net}.128/25"}, "address_overlap"),
        ("create_interface", {"interface": other, "network": "10.99.0.0/24", "listen_port": vpn.port}, "port_in_use"),
    ):
        assert outcome(await vpn.approved(tool, **arguments)) == ("failed", [code]), arguments
    for arguments, code in (
        ({"networks": ["0.0.0.0/0"]}, "range_too_wide"),
        ({"networks": ["192.0.2.53/32"]}, "protected_network"),
        ({"name": "bob\n"}, "invalid_arguments"),
        ({"endpoint": "a\nMTU = 1"}, "invalid_arguments"),
        ({"interface": "../wg0"}, "invalid_arguments"),
        ({"interface": "eth0"}, "not_found"),
    ):
        denied = await vpn.ask("add_site", **{"name": "bob", "networks": ["10.31.0.0/24"]} | arguments)
        assert denied.json()["status"] == "denied", arguments
        assert code in codes(denied)
    assert vpn.everything() == before
    assert list(vpn.path.parent.glob("*.conf")) == [vpn.path]
    assert await vpn.works()


async def test_an_address_that_the_executor_picks_is_judged(vpn):
    vpn.path.write_text(f"[Interface]\nAddress = 192.0.2.54/30\nListenPort = 1\nPrivateKey = {keys.new_private()}\n")
    vpn.server.run("wg-quick", "up", vpn.path)
    assert verdict(await vpn.ask("add_client", name="ann")) == (403, "denied", ["protected_network"])
    assert vpn.show("peers") == ""


async def test_no_other_address_than_the_judged_one_is_given(vpn, monkeypatch):
    await vpn.create()
    run = vpn.site.gateway.executors.run

    async def after_an_administrator(permit):
        vpn.server.run("wg", "set", vpn.name, "peer", keys.public_of(keys.new_private()), "allowed-ips", f"{vpn.net}.2")
        return await run(permit)

    monkeypatch.setattr(vpn.site.gateway.executors, "run", after_an_administrator)
    assert outcome(await vpn.approved("add_client", name="ann")) == ("failed", ["address_changed"])
    assert len(vpn.show("peers").split()) == 1


@pytest.fixture
def broken(tmp_path, monkeypatch):
    """Puts a stand-in before a program. It ends with `status` on matching arguments, and else runs the real one."""
    folder, real = tmp_path / "bin", os.environ["PATH"]
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{real}")

    def breaks(program, arguments, status=1):
        script = (
            f'#!/bin/sh\ncase "$*" in {arguments}) exit {status};; esac\nexec {shutil.which(program, path=real)} "$@"\n'
        )
        (folder / program).write_text(script)
        (folder / program).chmod(0o755)

    return breaks


async def test_a_half_made_change_is_rolled_back_or_unknown(vpn, broken):
    await vpn.create()
    before, site = vpn.everything(), {"name": "branch", "networks": ["10.31.0.0/24"]}
    for status in (1, 0):  # With 0, only reading back shows that the route is missing.
        broken("ip", '"route add"*', status)
        assert outcome(await vpn.approved("add_site", **site)) == ("failed", ["backend_error"])
        assert vpn.everything() == before

    broken("wg", "*remove")
    half = await vpn.approved("add_site", **site)
    assert outcome(half) == ("unknown", ["half_made", "outcome_unknown"])
    assert codes(await vpn.ask("add_client", name="ann")) == ["resource_busy"]
    await vpn.site.operator("POST", f"/v1/calls/{id_of(half)}/settle", json={"status": "failed"})


async def test_an_interface_that_does_not_come_up_leaves_no_config(vpn, broken):
    broken("wg-quick", "up*")
    made = await vpn.approved("create_interface", network=f"{vpn.net}.0/24")
    assert outcome(made) == ("failed", ["backend_error"])
    assert not vpn.path.exists()


async def reconciled(vpn, monkeypatch, tool, *, arrives=True, **arguments):
    """Lose the executor's reply, or the order, then restart it and let the gateway ask as it would much later."""
    executors = vpn.site.gateway.executors
    run, reconcile = executors.run, executors.reconcile

    async def lose(permit):
        if arrives:
            assert (await run(permit)).status == "succeeded"
        await vpn.site.restart("wireguard")
        return Outcome.because("unknown", "executor_timeout", "Lost.")

    async def settled():
        with vpn.site.database() as database:
            database.execute("UPDATE calls SET next_check = 0 WHERE status = 'unknown'")
        response = await vpn.site.collect(lost, "netops")
        return response.json()["status"] != "unknown" and response

    with monkeypatch.context() as patch:
        patch.setattr(executors, "run", lose)
        patch.setattr(executors, "reconcile", lambda grant, action, age: reconcile(grant, action, age + 600))
        lost = await vpn.approved(tool, **arguments)
        return await eventually(settled)


async def test_a_lost_reply_is_reconciled(vpn, monkeypatch):
    async def found(tool, **arguments):
        response = await reconciled(vpn, monkeypatch, tool, **arguments)
        assert response.json()["status"] == "succeeded", response.text
        return response

    await found("create_interface", network=f"{vpn.net}.0/24", listen_port=vpn.port)
    keyless = (await found("add_client", name="ann")).json()["result"]
    assert keyless["config"] is None
    assert "remove it, and add it again" in keyless["note"]
    await found("remove_peer", peer="ann")
    assert vpn.show("peers") == ""

    assert await vpn.reveal(await found("rotate_key"), "public_key") == vpn.show("public-key").strip()
    public = keys.public_of(private := keys.new_private())
    config = await vpn.reveal(await found("add_site", name="b", networks=["10.31.0.0/24"], public_key=public), "config")
    shared = await vpn.reveal(await found("rotate_preshared_key", peer="b"), "preshared_key")
    config = config.replace(setting(config, "PresharedKey"), shared)
    vpn.connect(re.sub("# PrivateKey.*", f"PrivateKey = {private}", config))
    assert await vpn.works()

    never = await reconciled(vpn, monkeypatch, "remove_peer", arrives=False, peer="b")
    assert outcome(never) == ("failed", ["no_effect"])
    assert await vpn.works()


async def test_doctor_finds_a_config_that_cannot_be_read(vpn):
    async def finding():
        lines = (await as_operator(vpn.site, "doctor", expect=None)).stdout.splitlines()
        return next(line for line in lines if "executor wireguard" in line)

    await vpn.create()
    assert (await finding()).startswith("ok")
    vpn.path.write_text(vpn.path.read_text() + "oops\n")
    assert "ill-formed in line 5" in await finding()
    assert [each["interface"] for each in (await vpn.ask("status")).json()["result"]["unreadable"]] == [vpn.name]
