import pytest

TWO_PEOPLE = """package regogate.policy.two

hold contains {"code": "two_people", "message": "Two must agree.", "quorum": 2} if input.call.payments.refund
"""


async def test_the_queue_shows_what_an_approver_needs(site, visit, hold):
    session = await site.session("Refund ada@example.com for the broken kettle")
    charge, _ = await hold(who=session["key"], description="Kettle, blue")
    page = (await (await visit("approver")).get("/")).text
    for expected in (
        "Request from operator",
        "Refund ada@example.com for the broken kettle",
        f'<span class="string">{charge}</span>',
        '<span class="literal">10001</span>',
        "100.01 USD",
        "refundable_minor",
        "large_refund",
        "Over by 1.",
        "59 min left",
    ):
        assert expected in page


async def test_approving_pays_once(site, visit, hold):
    charge, call = await hold()
    visitor = await visit("approver")
    digest = await visitor.hidden(f"/calls/{call}", "digest")
    page = await visitor.decide(call, "approve", note="Checked with the shop")
    assert "Approved. It ran, and succeeded." in page.text
    assert "Checked with the shop" in page.text
    again = await visitor.post(f"/calls/{call}/approve", digest=digest)
    assert again.status_code == 409
    assert "It ran, and succeeded." in again.text
    assert site.refunds(charge) == [10_001]


async def test_rejecting_tells_the_agent_why(site, visit, hold):
    charge, call = await hold()
    page = await (await visit("approver")).decide(call, "reject", note="Offer half")
    assert "Rejected. Nothing ran." in page.text
    assert "Offer half" in (await site.agent("GET", f"/v1/calls/{call}")).text
    assert site.refunds(charge) == []


@pytest.mark.parametrize(
    ("form", "status"), [({"digest": "0" * 64}, 409), ({"digest": ""}, 409), ({"note": "Keep me" * 300}, 400)]
)
async def test_a_bad_form_pays_nothing_and_keeps_the_note(site, visit, hold, form, status):
    charge, call = await hold()
    page = await (await visit("approver")).decide(call, "approve", **{"note": "Keep me"} | form)
    assert page.status_code == status
    assert "Keep me</textarea>" in page.text
    assert site.refunds(charge) == []


@pytest.mark.parametrize(("who", "sees", "refusal"), [("operator", 200, 403), ("globex-approver", 404, 404)])
async def test_another_role_or_tenant_neither_sees_values_nor_approves(site, visit, hold, who, sees, refusal):
    session = await site.session("For grace@example.com")
    charge, call = await hold(who=session["key"])
    digest = await (await visit("approver")).hidden(f"/calls/{call}", "digest")
    visitor = await visit(who)
    page = await visitor.get(f"/calls/{call}")
    assert page.status_code == sees
    assert "grace@example.com" not in page.text + (await visitor.get(f"/queue/{call}")).text
    assert call not in (await visitor.get("/")).text
    assert (await visitor.post(f"/calls/{call}/approve", digest=digest)).status_code == refusal
    assert site.refunds(charge) == []


async def test_whoever_opened_the_session_can_only_reject(site, visit, hold):
    charge, call = await hold(who=(await site.session("Refund it", by="second-approver"))["key"])
    visitor = await visit("second-approver")
    assert " disabled>Approve" in (await visitor.get(f"/calls/{call}")).text
    assert (await visitor.decide(call, "approve")).status_code == 403
    assert "Rejected." in (await visitor.decide(call, "reject")).text
    assert site.refunds(charge) == []


async def test_a_stale_approval_says_that_nothing_ran(site, visit, hold):
    charge, call = await hold(amount=10_001)
    await site.refund(charge, 1)
    page = await (await visit("approver")).decide(call, "approve")
    assert "denied when it was checked again. Nothing ran." in page.text
    assert site.refunds(charge) == [1]


async def test_a_quorum_and_an_outage_are_told_apart(own_site, visit, hold):
    site = await own_site(operators={"second": {"roles": ["approver"], "tenants": ["acme"]}})
    await site.edit_policy("regogate/policy/two/two.rego", TWO_PEOPLE)
    charge, call = await hold(site)
    first, second = await visit("approver", site), await visit("second", site)
    page = (await first.decide(call, "approve")).text
    assert "Your approval is recorded. It has not run" in page
    assert "1 of 2" in page

    await site.stop("payments")
    assert "Approved, but it could not run yet" in (await second.decide(call, "approve")).text
    assert site.refunds(charge) == []
    await site.start("payments")
    assert "It ran, and succeeded." in (await second.decide(call, "approve")).text
    assert site.refunds(charge) == [10_001]
