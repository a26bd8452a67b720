"""Held calls are checked again against the latest claims of those who asked and those who approved."""

import re

import httpx
import pytest
from yarl import URL

from support.site import id_of, verdict

TWO = """package regogate.policy.team

hold contains {"code": "two", "role": "approver", "quorum": 2} if input.call.lab.note.arguments.text == "two"
"""


@pytest.fixture
async def browser(site):
    async with httpx.AsyncClient(base_url=site.config.operator_port.url, trust_env=False) as browser:
        yield browser


async def way_back(browser, provider, sub="lead-1", onward="/", **claims):
    """Start a sign-in, and return the URL that the provider sends the browser back to."""
    provider.person = {"sub": sub, "name": sub, "groups": ["finance"], "orgs": ["acme"]} | claims
    there = (await browser.get("/login/provider", params={"next": onward})).headers["Location"]
    return (await browser.get(there)).headers["Location"]


async def approve(browser, call, digest):
    csrf = re.search('name="csrf" value="([^"]*)"', (await browser.get("/history")).text)[1]
    return await browser.post(f"/calls/{id_of(call)}/approve", data={"csrf": csrf, "digest": digest})


async def logged_in(browser):
    return (await browser.get("/")).status_code == 200


async def test_a_webhook_s_link_leads_through_sign_in_to_an_approval_across_a_restart(site, provider, browser):
    token = provider.agent("asker")
    call = await site.call("lab_shred", who=token)
    provider.person = {"sub": "s-1", "name": "lead-2", "groups": ["finance"], "orgs": ["acme"]}
    login = await browser.get(f"/calls/{id_of(call)}", follow_redirects=True)
    page = await browser.get(re.search(r'href="([^"]*/login/provider[^"]*)"', login.text)[1], follow_redirects=True)
    assert (page.status_code, page.url.path) == (200, f"/calls/{id_of(call)}")
    await site.restart("gateway")
    await approve(browser, call, re.search('name="digest" value="([^"]*)"', page.text)[1])
    assert (verdict(await site.collect(call, token))[1], len(site.lab_writes)) == ("succeeded", 1)
    assert [each["operator"] for each in await site.records(call) if each["event"] == "approved"] == ["operator/lead-2"]


async def test_nobody_approves_a_call_made_under_their_own_subject(site, provider, browser):
    call = await site.call("lab_shred", who=provider.agent("both"))
    assert (await site.decide(call, who=provider.operator("both", name="other-name"))).status_code == 403
    await browser.get(await way_back(browser, provider, "both"))
    assert (await approve(browser, call, (await site.held(call))["digest"])).status_code == 403
    assert site.lab_writes == []
    assert (await site.decide(call, who=provider.operator("lead-1"))).json()["status"] == "succeeded"


async def test_a_lost_permission_ends_a_held_call_and_an_older_token_does_not_bring_it_back(site, provider):
    old = provider.agent("demoted")
    call = await site.call("lab_shred", who=old)
    await site.agent("GET", "/v1/tools", provider.agent("demoted", scope=""))
    await site.agent("GET", "/v1/tools", old)
    assert ((await site.decide(call)).json()["status"], site.lab_writes) == ("denied", [])


async def test_a_quorum_counts_each_subject_once_and_only_while_it_has_the_role(site, provider):
    await site.edit_policy("regogate/policy/team.rego", TWO)
    call = await site.call("lab_note", who=provider.agent("pair"), text="two")

    async def vote(sub, **claims):
        return (await site.decide(call, who=provider.operator(sub, **claims))).json()["status"]

    assert [await vote("lead-3"), await vote("lead-3", name="renamed")] == ["pending", "pending"]
    await site.operator("GET", "/v1/approvals", provider.operator("lead-3", groups=[]))
    assert (await vote("lead-4"), site.lab_writes) == ("pending", [])
    assert (await vote("lead-5"), len(site.lab_writes)) == ("succeeded", 1)


async def test_another_browser_s_state_or_code_logs_nobody_in(provider, browser):
    foreign = URL(await way_back(browser, provider))
    browser.cookies.clear()
    assert (await browser.get(str(foreign))).status_code == 403
    own = URL(await way_back(browser, provider))
    assert (await browser.get(str(foreign))).status_code == 403
    assert (await browser.get(str(own.update_query(code=foreign.query["code"])))).status_code == 502
    assert not await logged_in(browser)


async def test_a_state_works_once_even_with_its_cookie_and_a_new_code(provider, browser):
    await way_back(browser, provider)
    there = (await browser.get("/login/provider")).headers["Location"]
    before = dict(browser.cookies)
    assert (await browser.get(there, follow_redirects=True)).status_code == 200
    browser.cookies = before
    assert "used already" in (await browser.get((await browser.get(there)).headers["Location"])).text
    assert not await logged_in(browser)


@pytest.mark.parametrize(
    "claims", [{"nonce": "other"}, {"nonce": None}, {"azp": "other"}, {"aud": "x"}, {"groups": []}]
)
async def test_an_id_token_for_something_else_logs_nobody_in(provider, browser, claims):
    assert (await browser.get(await way_back(browser, provider, **claims))).status_code == 403
    assert not await logged_in(browser)


@pytest.mark.parametrize("onward", ["//elsewhere.example", "https://elsewhere.example", "/calls/../x"])
async def test_sign_in_leads_only_to_our_own_pages(provider, browser, onward):
    assert (await browser.get(await way_back(browser, provider, onward=onward))).headers["Location"] == "/"
