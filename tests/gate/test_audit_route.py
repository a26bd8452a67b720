"""What is recorded, and reading it on the operator port."""

import pytest

from regogate.ledger import payloads
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import snapshot
from support import stores


async def test_every_refusal_leaves_one_record(own_site):
    site = await own_site()
    await site.call("lab_wipe")
    await site.call("no_such_tool")
    await site.call("lab_note", text=5)
    await site.edit_policy("regogate/decision.rego", None)
    await site.call("lab_note")
    assert [(each["tool"], each["status"], each["reasons"][0]["code"]) for each in await site.records()] == [
        ("lab_wipe", "denied", "no_wiping"),
        ("no_such_tool", "denied", "unknown_tool"),
        ("lab_note", "denied", "invalid_arguments"),
        ("lab_note", "denied", "policy_undefined"),
    ]


async def test_real_values_are_stored_only_encrypted(site):
    charge = site.charge(receipt_email="result-canary@example.com")
    await site.call("payments_get_charge", charge_id=charge)
    await site.call("mail_send", to="refused-canary@example.com", subject=5, body="")
    sent = await site.call("mail_send", to="sent-canary@example.com", subject="", body="")
    stored = stores.contents(site.config)
    assert sent.json()["id"].encode() in stored
    assert b"-canary@" not in stored
    with snapshot(site.config.store.location) as view:
        kept = payloads.get(view, Keyring.load(site.config.secrets_folder), sent.json()["id"], "input")
    assert kept["call"]["mail"]["send"]["arguments"]["to"] == "sent-canary@example.com"


async def test_an_auditor_sees_only_its_tenants(site):
    mine, theirs = await site.call("x", who="globex"), await site.call("x", who="acme")
    for response, count in ((mine, 1), (theirs, 0)):
        page = await site.operator("GET", "/v1/audit", "globex-auditor", params={"call": response.json()["id"]})
        assert len(page.json()["records"]) == count


@pytest.mark.parametrize("order", ["asc", "desc"])
async def test_pages_cover_every_record_once(site, order):
    tool = f"paged_{order}"
    made = [(await site.call(tool)).json()["id"] for _ in range(4)]
    seen, query = [], {"tool": tool, "limit": 2, "order": order}
    for _ in range(2):
        page = (await site.operator("GET", "/v1/audit", params=query)).json()
        seen += [record["call"] for record in page["records"]]
        query["after"] = page["next"]
    assert (seen, page["next"]) == (made if order == "asc" else made[::-1], None)


async def test_filters_are_values_and_never_sql(site):
    response = await site.call("x' OR '1'='1")
    assert [each["call"] for each in await site.records(tool="x' OR '1'='1")] == [response.json()["id"]]
    assert await site.records(response, since="2999-01-01T00:00:00Z") == []
    assert len(await site.records(response, until="2999-01-01T00:00:00+02:00")) == 1


@pytest.mark.parametrize("query", ["limit=1001", "limit=0", "cal=x", "order=id", "since=yesterday", "call=a&call=b"])
async def test_a_bad_query_is_named(site, query):
    assert (await site.operator("GET", f"/v1/audit?{query}")).status_code == 400
