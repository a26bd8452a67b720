"""What a newer token, a revoked key or a changed config takes away."""

import json

import httpx
import pytest

from identity.stand_in import CONSOLE, OPERATORS, SECRET
from identity.test_held_calls import TWO, approve, way_back
from regogate.config import Config
from regogate.identity import api_keys, roster
from support.pacing import stopped_clock
from support.replicas import joined
from support.site import eventually, verdict

OPENER = "SELECT opened_by FROM sessions WHERE id = ?"


async def show(site, token):
    return (await site.operator("GET", "/v1/approvals", token)).status_code


async def test_each_audience_can_have_its_own_subject_claim(own_site, provider, tmp_path):
    (secret := tmp_path / "client.secret").write_text(SECRET)
    console = {"client_id": CONSOLE, "client_secret_file": str(secret), "subject_claim": "sub"}
    site = await own_site(identity=provider.config(subject_claim="uid", console=console))
    call = await site.call("lab_shred", who=provider.agent("ada@example.com", uid="00u1"))
    async with httpx.AsyncClient(base_url=site.config.operator_port.url, trust_env=False) as browser:
        await browser.get(await way_back(browser, provider, "00u1"))
        assert (await approve(browser, call, (await site.held(call))["digest"])).status_code == 403
        await site.edit_policy("regogate/policy/team.rego", TWO)
        call = await site.call("lab_note", who=provider.agent("bot", uid="00u2"), text="two")
        await site.decide(call, who=provider.operator("ada@example.com", uid="00u1"))
        await browser.get(await way_back(browser, provider, "00u1"))
        await approve(browser, call, (await site.held(call))["digest"])
    assert site.lab_writes == []
    assert (await site.decide(call, who=provider.operator("bob", uid="00u3"))).json()["status"] == "succeeded"


@pytest.mark.parametrize("claims", [{"groups": "former finance interns"}, {"orgs": "not acme"}])
async def test_a_text_is_one_group_or_tenant(site, provider, claims):
    plain = {"aud": OPERATORS, "sub": "intern", "name": "intern", "groups": "finance", "orgs": "acme"}
    assert await show(site, provider.sign(provider.claims(**plain))) == 200
    assert await show(site, provider.sign(provider.claims(**plain | claims))) == 401


@pytest.mark.parametrize("way", ["unseen", "stripped", "retitled"])
async def test_an_older_token_brings_no_role_back(site, provider, way):
    call = await site.call("lab_shred", who=provider.agent(f"bot-{way}"))
    if way == "stripped":
        await show(site, provider.operator(way))
        await show(site, provider.operator(way, groups=[]))
    old = provider.operator(way)
    await show(site, provider.operator(way, ["helpdesk"] if way == "retitled" else [], name=f"{way}-2"))
    assert ((await site.decide(call, who=old)).json()["status"], site.lab_writes) == ("pending", [])
    assert (await site.decide(call, who=provider.operator(way))).json()["status"] == "succeeded"


async def test_refusals_are_bounded_and_lock_nobody_out(own_site, provider):
    site = await own_site(identity=provider.config(max_identities=2))
    for number in range(4):
        await show(site, provider.operator(f"nobody-{number}", groups=[]))
    assert len(site.gateway.directory.known.by_id) == 2
    assert await show(site, provider.operator("lead")) == 200


@pytest.mark.parametrize(("name", "newer"), [("moved", {"tenant": "globex"}), ("removed", {"org": None})])
async def test_a_moved_or_refused_agent_loses_its_old_id(site, provider, name, newer):
    call = await site.call("lab_shred", who=(old := provider.agent(name)))
    session = await site.session(principal=f"agent/acme/{name}")
    for token in (provider.agent(name, **newer), old):
        await site.agent("GET", "/v1/tools", token)
    assert (await site.call("lab_note", who=session["key"])).status_code == 401
    assert (verdict(await site.decide(call))[2], site.lab_writes) == (["approval_stale"], [])


async def test_a_session_ends_with_its_opener_s_role_but_not_for_a_token_silent_about_groups(site, provider):
    session = await site.session(by=provider.operator("desk", ["helpdesk"]))
    call = await site.call("lab_shred", who=session["key"])
    assert await show(site, provider.sign(provider.claims(aud=OPERATORS, sub="desk", name="desk", orgs="acme"))) == 401
    assert (await site.agent("GET", "/v1/tools", session["key"])).status_code == 200
    await show(site, provider.operator("desk", ["finance"]))
    assert (await site.call("lab_note", who=session["key"])).status_code == 401
    assert (verdict(await site.decide(call))[2], site.lab_writes) == (["approval_stale"], [])


async def test_a_session_outlasts_its_opener_s_lapse_but_not_their_keys(own_site, provider):
    site = await own_site(identity=provider.config(remember_seconds=0.2))
    directory = site.gateway.directory
    with stopped_clock(roster):  # Or the opener could be forgotten before the session is stored.
        lapsed, keyed = await site.session(by=provider.operator("desk", ["helpdesk"])), await site.session()
    opener = (await site.gateway.store.read(lambda view: view.one(OPENER, keyed["id"])))[0]
    api_keys.revoke(site.config.keys_file, opener)
    await eventually(lambda: not directory.has_key(opener) and not directory.active_operator("operator/desk"))
    assert [(await site.agent("GET", "/v1/tools", each["key"])).status_code for each in (lapsed, keyed)] == [200, 401]


async def test_a_changed_subject_claim_ends_held_calls_and_frees_names(own_site, provider):
    site = await own_site(identity=provider.config())
    session = await site.session(by=provider.operator("both", ["helpdesk", "finance"]))
    call = await site.call("lab_shred", who=session["key"])
    config = json.loads(site.config_path.read_text())
    config["identity"]["subject_claim"] = "oid"
    site.config_path.write_text(json.dumps(config))
    site.config = Config.load(site.config_path)
    await site.restart("gateway")
    assert await show(site, provider.operator("both", ["helpdesk"], oid="O1")) == 200
    answer = await site.decide(call, who=provider.operator("both", name="other", oid="O2"))
    assert (verdict(answer)[2], site.lab_writes) == (["approval_stale"], [])


async def test_a_result_needs_its_tool_s_permission(site, provider):
    call = await site.call("lab_note", who=(wide := provider.agent("reader")), text="a")
    assert (await site.collect(call, provider.agent("reader", scope=""))).status_code == 403
    assert (await site.collect(call, wide)).status_code == 200


@pytest.mark.full
async def test_a_session_ends_on_every_gateway_with_its_opener_s_role(own_site, provider, postgres_server):
    site = await own_site(identity=provider.config(), store={"url": postgres_server.new_database()})
    async with joined(site) as other:
        key = (await site.session(by=provider.operator("desk", ["helpdesk"])))["key"]
        assert (await other.call("lab_note", who=key)).status_code == 200
        await show(site, provider.operator("desk", ["finance"]))
        assert (await other.call("lab_note", who=key)).status_code == 401
    assert len(site.lab_writes) == 1
