import re

import pytest

from regogate.edges.console import trends


async def test_only_an_admin_freezes_and_unfreezes(site, visit, hold):
    charge, call = await hold()
    admin, approver = await visit("operator"), await visit("approver")
    assert 'action="/freeze"' not in (await approver.get("/overview")).text
    assert (await approver.post("/freeze")).status_code == 403

    await admin.post("/freeze", principal="", tool="payments_refund", note="Odd refunds")
    assert "Frozen: payments_refund" in (await approver.get("/overview")).text
    assert (await approver.post("/unfreeze", tool="payments_refund")).status_code == 403
    assert (await approver.decide(call, "approve")).status_code == 409
    assert site.refunds(charge) == []

    await admin.post("/unfreeze", principal="", tool="payments_refund")
    await approver.decide(call, "approve")
    assert site.refunds(charge) == [10_001]
    assert "operator lifted a freeze" in (await admin.get("/history")).text


async def test_only_an_admin_settles(site, visit):
    call = (await site.call("lab_crash")).json()["id"]
    admin, approver = await visit("operator"), await visit("approver")
    assert f'action="/calls/{call}/settle"' in (await admin.get("/overview")).text
    assert (await approver.post(f"/calls/{call}/settle", status="failed")).status_code == 403
    assert (await admin.post(f"/calls/{call}/settle")).status_code == 400
    await admin.post(f"/calls/{call}/settle", status="failed", note="Not in the ledger")
    assert "operator settled it as failed" in (await admin.get(f"/calls/{call}")).text
    assert call not in (await admin.get("/overview")).text


async def test_the_overview_counts_denials_and_limits_within_the_tenant(site, visit):
    charge = site.charge(tenant="globex")
    await site.refund(charge, 2500, who="globex")
    await site.refund(charge, 60_000, who="globex")
    await site.call("lab_wipe")
    page = (await (await visit("globex-auditor")).get("/overview")).text
    for expected in ("over_<wbr>refund", "<td>50%</td>", "2,500 of 10,000", "97,500 left"):
        assert expected in page
    assert "wipe" not in page


def test_buckets_are_gathered_into_steps():
    rows = [(3300, "deny", 9), (3600, "deny", 1), (5100, "allow", 3), (5400, "deny", 2)]
    verdicts = [{"start": start, "tool": "t", "effect": effect, "reason": "r", "count": n} for start, effect, n in rows]
    found = trends.gather(verdicts, trends.Period("", 1800, 3).starts(7300))
    assert found.overall.deny_rates == [0.25, 1, 0]
    assert (found.by_tool["t"].count(), found.by_reason["r"].count()) == (6, 3)


async def test_a_real_value_is_searched_without_entering_a_url(site, visit):
    wanted, other = [(await site.call("lab_block", address=f"198.51.100.{n}")).json()["id"] for n in (7, 8)]
    visitor = await visit("operator")
    page = await visitor.post("/history", value="198.51.100.7")
    assert (page.status_code, wanted in page.text, other in page.text) == (200, True, False)
    assert page.text.count("198.51.100.7") == 1  # Only in the search box.
    assert (await visitor.post("/history", tool="lab_block", value="")).headers["Location"] == "/history?tool=lab_block"


async def test_the_history_pages_through_everything(site, visit):
    calls = {(await site.call("lab_orphan")).json()["id"] for _ in range(55)}
    visitor, filters = await visit("operator"), "/history?tool=lab_orphan&since=2020-01-01T00:00"
    pages = [await visitor.get(path) for path in (filters, f"{filters}&after={await visitor.hidden(filters, 'after')}")]
    assert set(re.findall(r'href="/calls/(\w+)"', pages[0].text + pages[1].text)) == calls
    assert "Older records" not in pages[1].text


async def test_an_approvers_history_has_only_calls_that_it_was_shown(site, visit, hold):
    _, held = await hold()
    automatic = (await site.refund(site.charge(), 100)).json()["id"]
    visitor = await visit("approver")
    await visitor.get("/")
    assert held in (await visitor.get(f"/history?call={held}")).text.partition("</form>\n<ol")[2]
    assert "Nothing matches" in (await visitor.get(f"/history?call={automatic}")).text
    assert (await visitor.get(f"/calls/{automatic}")).status_code == 404


@pytest.mark.parametrize("query", ["since=yesterday", "status=fine", "after=-1"])
async def test_a_bad_filter_is_explained(visit, query):
    page = await (await visit("operator")).get(f"/history?{query}")
    assert page.status_code == 400
    assert f"The filter `{query.partition('=')[0]}`" in page.text
