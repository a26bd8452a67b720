"""The emergency stop, and telling people that they are needed."""

import base64
import hmac
import json

from aiohttp import web

from regogate.runtime.serving import listening
from regogate_agents.demo.ports import free_port
from support.site import eventually, verdict


async def test_a_freeze_stops_writes_and_held_calls_across_a_restart_but_not_reads(own_site):
    site = await own_site()
    held = await site.call("lab_shred")
    assert (await site.operator("POST", "/v1/freeze", "approver", json={})).status_code == 403
    await site.operator("POST", "/v1/freeze", json={"note": "seen from 203.0.113.9"})
    await site.restart("gateway")
    assert verdict(await site.call("lab_note")) == (403, "denied", ["frozen"])
    assert verdict(await site.call("lab_notify", to="a@example.com")) == (403, "denied", ["frozen"])
    assert (await site.decide(held)).status_code == 409
    assert verdict(await site.call("lab_read"))[1] == "succeeded"
    assert (await site.operator("POST", "/v1/unfreeze", "globex-admin", json={})).status_code == 409
    assert site.lab_writes == []
    assert (await site.operator("POST", "/v1/unfreeze", json={})).json() == {"freezes": []}
    assert verdict(await site.decide(held))[1] == "succeeded"
    acts = [(each["event"], each.get("note")) for each in await site.records() if "frozen" in each["event"]]
    assert acts == [("frozen", "seen from [ip]"), ("unfrozen", None)]


async def test_a_freeze_covers_what_it_names_and_a_typo_is_no_freeze(own_site):
    site = await own_site()

    async def frozen(who, scope):
        await site.operator("POST", "/v1/freeze", who, json=scope)
        mail = {"to": "a@example.com", "subject": json.dumps(scope), "body": ""}
        calls = [
            site.call("mail_send", **mail),
            site.call("mail_send", who="globex", **mail),
            site.call("lab_note", text=str(scope)),
        ]
        found = [verdict(await call)[2] == ["frozen"] for call in calls]
        await site.operator("POST", "/v1/unfreeze", who, json=scope)
        return found

    assert await frozen("operator", {"principal": "acme"}) == [True, False, True]
    assert await frozen("operator", {"tool": "mail_send"}) == [True, True, False]
    assert await frozen("globex-admin", {}) == [False, True, False]
    assert (len(site.mail.messages), len(site.lab_writes)) == (2, 2)
    for who, scope in [("operator", {"tool": "mail_sned"}), ("globex-admin", {"principal": "acme"})]:
        assert (await site.operator("POST", "/v1/freeze", who, json=scope)).status_code == 404


async def test_a_notice_is_signed_holds_only_tokens_and_outlasts_a_failing_receiver_and_a_restart(own_site):
    port, received = free_port(), []
    site = await own_site(
        webhook={"url": f"http://127.0.0.1:{port}/hook"}, operator_port={"public_url": "https://gate.example"}
    )
    held = await site.call("lab_notify", to="ada@example.com")
    assert verdict(held)[1] == "pending"
    await site.restart("gateway")

    async def receive(request):
        received.append((request.headers, await request.read()))
        return web.Response(status=500 if len(received) == 1 else 200)

    def drained():
        with site.database() as database:
            return received and not database.execute("SELECT 1 FROM outbox").fetchone()

    app = web.Application()
    app.router.add_post("/hook", receive)
    async with listening(app, "127.0.0.1", port):
        await eventually(drained)
        await site.call("lab_crash", text="at 203.0.113.9")
        await eventually(lambda: len(received) == 3)

    (first, _), (headers, body), (_, about_the_crash) = received
    key = base64.b64decode((site.folder / "secrets/webhook.key").read_text().removeprefix("whsec_"))
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    assert first["webhook-id"] == headers["webhook-id"]
    notice, link = json.loads(body), f"https://gate.example/calls/{held.json()['id']}"
    assert (notice["type"], notice["link"], notice["arguments"]["to"][:6]) == ("call.held", link, "EMAIL_")
    assert notice["text"] == f"lab_notify by acme (acme) waits for approval: irreversible\n{link}"
    assert (json.loads(about_the_crash)["type"], b"203.0" in about_the_crash) == ("call.unknown", False)
