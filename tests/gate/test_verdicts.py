"""What the gate allows, refuses and holds."""

import pytest

from support.site import verdict


async def test_a_small_refund_is_paid_once_under_the_calls_id(site):
    charge = site.charge()
    response = await site.refund(charge)
    assert verdict(response) == (200, "succeeded", [])
    refund = site.payments.refunds[-1]
    assert response.json()["result"] == {
        "id": refund["id"],
        "charge_id": charge,
        "amount_minor": 4000,
        "currency": "usd",
    }
    assert refund["metadata"] == {"regogate_call": response.json()["id"]}
    assert site.refunds(charge) == [4000]


@pytest.mark.parametrize(
    ("form", "arguments", "expected"),
    [
        ({"amount": 3999}, {}, (403, "denied", ["over_refund"])),
        ({"source": "tok_createDispute"}, {}, (403, "denied", ["charge_not_eligible"])),
        ({"capture": "false"}, {}, (403, "denied", ["charge_not_eligible", "over_refund"])),
        ({}, {"currency": "eur"}, (403, "denied", ["currency_mismatch"])),
        ({}, {"amount_minor": 0}, (422, "denied", ["invalid_arguments"])),
        ({}, {"reason": "fraudulent"}, (422, "denied", ["invalid_arguments"])),
        ({}, {"charge_id": "ch_1/../../refunds"}, (422, "denied", ["invalid_arguments"])),
        ({}, {"amount_minor": 10_001}, (202, "pending", ["large_refund"])),
    ],
)
async def test_a_refund_that_must_not_run(site, form, arguments, expected):
    charge = site.charge(**form)
    assert verdict(await site.refund(charge, **arguments)) == expected
    assert site.refunds(charge) == []


async def test_another_tenants_charge_looks_exactly_like_a_missing_one(site):
    foreign = site.charge(100, tenant="globex", source="tok_createDispute")
    answers = [
        await call
        for charge in (foreign, "ch_missing")
        for call in (site.refund(charge, 99_999, currency="eur"), site.call("payments_get_charge", charge_id=charge))
    ]
    assert verdict(answers[0]) == (403, "denied", ["not_found"])
    assert all(each.json() | {"id": ""} == answers[0].json() | {"id": ""} for each in answers)
    assert site.refunds(foreign) == []


async def test_the_tenant_comes_from_the_key(site):
    charge = site.charge(tenant="globex")
    assert verdict(await site.refund(charge, who="globex")) == (200, "succeeded", [])
    result = (await site.call("lab_note")).json()
    assert result["result"] == {"call": result["id"], "tenant": "acme", "principal": "acme"}


@pytest.mark.parametrize(
    ("to", "expected"),
    [
        ("Jane@EXAMPLE.com.", (200, "succeeded", [])),
        ("jane@example.net", (403, "denied", ["recipient_not_allowed"])),
        ("jane@example.com.example.net", (403, "denied", ["recipient_not_allowed"])),
        ("jane@exаmple.com", (403, "denied", ["recipient_not_allowed"])),
        ("jane@example.net, jane@example.com", (422, "denied", ["invalid_arguments"])),
        ("jane@example.com <jane@example.net>", (422, "denied", ["invalid_arguments"])),
        ("jane%example.net@example.com", (422, "denied", ["invalid_arguments"])),
        ("jane@example.com\r\nBcc: jane@example.net", (422, "denied", ["invalid_arguments"])),
    ],
)
async def test_mail_is_judged_by_its_recipient(site, to, expected):
    assert verdict(await site.call("mail_send", to=to, subject="Hello", body="Hello")) == expected
    assert [each["to"] for each in site.mail.messages] == (
        [[f"{to.partition('@')[0]}@example.com"]] if expected[0] == 200 else []
    )


async def test_opa_is_asked_about_a_tool_with_no_arguments(site):
    for body in ({"tool": "lab_wipe"}, {"tool": "lab_wipe", "arguments": {}}, {"tool": "lab_wipe", "arguments": None}):
        assert verdict(await site.agent("POST", "/v1/calls", json=body)) == (403, "denied", ["no_wiping"])
    assert site.lab_writes == []


async def test_a_tool_that_no_rule_mentions_is_denied(site):
    assert verdict(await site.call("lab_orphan")) == (403, "denied", ["no_rule"])
    assert site.lab_writes == []


@pytest.mark.parametrize("arguments", [{}, {"everything": None}])
async def test_policy_sees_a_dangerous_default(site, arguments):
    assert verdict(await site.call("lab_prune", **arguments)) == (403, "denied", ["not_everything"])
    assert verdict(await site.call("lab_prune", everything=False)) == (200, "succeeded", [])
    assert site.lab_writes == [{"everything": False}]


async def test_an_irreversible_tool_is_held_though_policy_allows_it(site):
    assert verdict(await site.call("lab_shred")) == (202, "pending", ["irreversible"])
    assert site.lab_writes == []


@pytest.mark.parametrize(
    "address",
    ["192.0.2.53", "::ffff:192.0.2.53", "64:ff9b::c000:235", "2002:c000:235::1", "192.0.2.0/24", "0.0.0.0/0", "::/0"],
)
async def test_a_protected_address_is_denied_in_any_dress(site, address):
    assert verdict(await site.call("lab_block", address=address)) == (403, "denied", ["protected"])
    assert site.lab_writes == []


async def test_the_executor_gets_the_canonical_value(site):
    assert verdict(await site.call("lab_block", address=" ::FFFF:192.0.2.54")) == (200, "succeeded", [])
    assert site.lab_writes == [{"block": "192.0.2.54"}]


async def test_a_fault_in_the_gateway_denies_and_is_recorded(site, monkeypatch):
    monkeypatch.setattr("regogate.core.preparation.policy_input", lambda *_: 1 / 0)
    response = await site.call("lab_note")
    assert verdict(response) == (403, "denied", ["internal_error"])
    assert [record["status"] for record in await site.records(response)] == ["denied"]
    assert site.lab_writes == []
