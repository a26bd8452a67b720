"""What people see while an agent or a package is only observed."""

import html
import os
import re
import signal
from functools import partial

import pytest

from regogate.edges.console import trends
from regogate.ledger import tallies
from support.commands import as_operator, own_opa, suspend
from support.observing import SETTINGS, observe, with_observed
from support.site import eventually, id_of, running_site, verdict

TRIAL = """package regogate.policy.trial

text := input.call.lab.note.arguments.text

allow contains "orphan" if input.call.lab.orphan

deny contains {"code": "rude", "message": text} if startswith(text, "rude")

deny contains "no_shredding" if input.call.lab.shred

hold contains {"code": "long", "role": "finance", "quorum": 2} if text == "long"

hold contains {"code": "two_people", "quorum": 2} if input.call.lab.notify.arguments.to == "two@example.com"
"""
BREAKS_THE_TEST_QUERY = """package regogate.policy.odd

deny contains "odd" if {
	not input.call.lab
	to_number(input.principal.id) > 1
}
"""


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    async with running_site(tmp_path_factory.mktemp("observed")) as site:
        await site.edit_policy("trial.rego", TRIAL)
        yield site


def words(page, part="<main>.*</main>"):
    found = re.search(part, page.text, re.DOTALL)
    return found and " ".join(html.unescape(re.sub("<[^>]*>", "", re.sub("</t[dh]>", " ", found[0]))).split())


def banner(page):
    return words(page, "<aside.*</aside>")


@pytest.mark.full
async def test_every_page_names_what_is_observed_within_the_tenant_until_that_ends(site, visit):
    everyone, acme, globex = [await visit(who, site) for who in ("operator", "approver", "globex-auditor")]
    await observe(site, principals=["acme", "<b>gone"])
    call = id_of(await site.call("lab_read"))
    for path in ("/", "/history", "/allowlist", "/overview", f"/calls/{call}", "/calls/call_none"):
        assert "The agents <b>gone, acme can run calls that policy denies or holds" in banner(await everyone.get(path))
    assert "The agent acme can run" in banner(await acme.get("/"))
    assert banner(await globex.get("/overview")) is banner(await (await visit(at=site)).get("/login")) is None

    drawn = re.search(r'data-observed="(\w+)"', (await acme.get("/")).text)[1]
    assert (await acme.get("/queue")).headers["Regogate-Observed"] == drawn
    await observe(site, principals=["acme", "*"], packages=["trial"])
    assert (await acme.get("/queue")).headers["Regogate-Observed"] != drawn
    assert re.search("Every agent can run.*The rules of trial stop no call", banner(page := await globex.get("/")))
    assert "acme" not in page.text
    await observe(site)
    assert banner(await everyone.get("/")) is None


@pytest.mark.full
async def test_a_hung_opa_stalls_no_page_and_takes_no_banner_away(site, visit):
    await observe(site, principals=["acme"])
    visitor = await visit("operator", site)
    suspend(pid := own_opa(site))
    try:
        for path in ("/", "/overview"):
            assert "The agent acme" in banner(await visitor.get(path))
        assert not site.gateway.policy._asking.done()
    finally:
        os.kill(pid, signal.SIGCONT)
    await eventually(site.gateway.policy._asking.done)


@pytest.mark.full
async def test_a_rule_that_errs_on_the_test_query_does_not_hide_an_observed_agent(site, visit):
    await observe(site)
    visitor, path = await visit("operator", site), site.folder / "policy/odd.rego"
    path.write_text(BREAKS_THE_TEST_QUERY)

    async def banner_after_a_call(is_shown):
        await site.call("lab_read")
        return bool(banner(await visitor.get("/"))) == is_shown

    async def is_failing():
        return await site.samples("regogate_policy_answering") == {(): 0}

    await eventually(is_failing)
    settings = site.folder / "policy" / SETTINGS
    for principals in (["acme"], []):
        settings.write_text(with_observed(settings.read_text(), principals))
        await eventually(partial(banner_after_a_call, bool(principals)))
        assert (await site.samples("regogate_observed"))["principal",] == len(principals)
    await site.edit_policy("odd.rego", None)


async def test_would_be_verdicts_are_counted_found_and_told_apart_from_real_ones(site, visit):
    await observe(site, packages=["trial"])
    rude, long, fine = [id_of(await site.call("lab_note", text=text)) for text in ("rude <i>", "long", "fine")]
    orphan, wipe = id_of(await site.call("lab_orphan")), id_of(await site.call("lab_wipe"))
    visitor = await visit("operator", site)

    page = await visitor.get("/overview")
    panel = words(page, '<section class="panel" id="would-be">.*?</section>')
    assert re.findall(r"Would be (\w+) (\d+)", panel) == [("denied", "1"), ("held", "1"), ("allowed", "1")]
    assert "lab_note 1 1 Reason Would deny Would hold rude 1 0 long 0 1" in panel
    real = words(page).replace(panel, "")
    assert re.search(r"lab_note 3 0% ", real)
    assert "rude" not in real
    assert "Would be" not in words(await (await visit("globex-auditor", site)).get("/overview"))

    async def found(path):
        return set(re.findall(r'href="/calls/(\w+)"', (await visitor.get(html.unescape(path))).text))

    links = re.findall(r'href="(/history\?[^"]*would=[^"]*)"', page.text)
    assert [await found(link) for link in links] == [{rude}, {long}, {orphan}, *[{rude}, {long}] * 2]
    assert await found("/history?rule=lab/no_wiping") == {wipe}
    history = words(await visitor.get("/history?tool=lab_note"))
    assert re.findall(r"would have been \w+", history) == ["would have been held", "would have been denied"]

    told = {call: words(await visitor.get(f"/calls/{call}")) for call in (rude, long, fine, wipe)}
    assert "this call would have been denied. rude <i> rude Would be denied by trial/rude" in told[rude]
    assert "Allowed by lab/lab Only observed: trial." in told[rude]
    assert "would have been held for 2 with the role finance" in told[long]
    assert "If policy were enforced" not in told[fine] + told[wipe]
    assert "Denied by lab/no_wiping" in told[wipe]


async def test_an_approver_sees_that_policy_would_have_denied_the_call_or_asked_for_more_people(site, visit):
    await observe(site, packages=["trial"])
    calls = [await site.call("lab_notify", to=f"{name}@example.com") for name in ("one", "two")]
    usual, quorum, denied = calls = [*calls, await site.call("lab_shred")]
    assert [verdict(each) for each in calls] == [(202, "pending", ["irreversible"])] * 3

    assert (await site.held(usual))["would"] is None
    assert (await site.held(quorum))["would"]["needs"] == {"approver": 2}
    assert (await site.held(denied))["would"] == {
        "verdict": "deny",
        "reasons": [{"code": "no_shredding", "message": "Policy does not let this call run as it is."}],
        "rules": {"deny": ["trial/no_shredding"]},
        "needs": {},
        "detail": None,
    }
    queue = words(await (await visit("approver", site)).get("/"))
    assert re.findall(r"this call would have been (.*?)\.", queue) == ["held for 2 with the role approver", "denied"]
    for call in calls:
        await site.decide(call, "reject")
        await site.collect(call)


@pytest.mark.full
async def test_the_command_line_tells_an_approver_too(site):
    await observe(site, principals=["acme"])
    call, key = await site.call("lab_shred"), ("--key", site.keys["approver"])
    listed, shown = [await as_operator(site, "approvals", *each, *key) for each in (["list"], ["show", id_of(call)])]
    assert re.search(r"IF ENFORCED.*\n.*lab_shred.* DENIED ", listed.stdout)
    assert re.search(r"would have been DENIED\.\n +no_shredding: ", shown.stdout)
    await site.decide(call, "reject")


def test_a_would_be_verdict_is_in_no_real_count():
    rows = [("allow", 3), ("deny", 1), (f"{tallies.WOULD}deny", 2), (f"{tallies.WOULD}hold", 1)]
    verdicts = [{"start": 0, "tool": "t", "effect": effect, "reason": effect, "count": n} for effect, n in rows]
    real, would = (trends.gather(verdicts, range(0, 300, 300), would_be=each) for each in (False, True))
    assert (real.overall.count(), real.overall.deny_rate, [*real.by_reason]) == (4, 0.25, ["deny"])
    assert would.overall.steps == [{"deny": 2, "hold": 1}]
