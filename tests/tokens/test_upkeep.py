"""Forgetting a value, and rotating the key."""

import asyncio
import json

import pytest

from regogate.protocol.errors import SetupError
from regogate.vault.keyring import Keyring
from support.commands import regogate
from support.site import verdict

ADDRESS = "erase.me@example.com"


def sealed_rows(site):
    with site.database() as database:
        return database.execute(
            "SELECT name, sealed FROM vault UNION ALL SELECT subject || '/' || part, sealed FROM payloads"
        ).fetchall()


def decrypted(site):
    keyring = Keyring.load(site.config.secrets_folder)
    return {sealed: keyring.unseal(sealed, place).decode() for place, sealed in sealed_rows(site)}


def files(site):
    return b"".join(path.read_bytes() for path in site.config.store.path.parent.iterdir())


async def command(site, *arguments, **options):
    done = await asyncio.to_thread(
        regogate, *arguments, cwd=site.folder, REGOGATE_OPERATOR_KEY=site.keys["operator"], **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


async def test_a_forgotten_value_is_nowhere_and_the_log_still_verifies(own_site):
    site = await own_site()
    session = await site.session(f"Write to {ADDRESS} and keep.me@example.com", f"https://example.com/?to={ADDRESS}")
    token, _, kept = session["request"].split()[2:]
    sent = await site.call("mail_send", who=session["key"], to=token, subject="", body="cc erase.me%40example.com")
    site.executors["lab"].stock = {"notes": "only policy saw ERASE.ME@example.com", "name": "x"}
    await site.call("lab_customer", quote=True)
    story = await command(site, "audit", "show", sent.json()["id"], "--reveal")
    assert f'"to": "{ADDRESS}"' in story
    holders = [sealed for sealed, text in decrypted(site).items() if "erase.me" in text.lower()]

    erased = json.loads(await command(site, "vault", "forget", "-", "--json", stdin="Erase.Me@example.com\n"))
    assert erased == {"values": 2, "payloads": 3}
    assert "erase.me" not in "".join(decrypted(site).values()).lower()
    assert not any(sealed[16:48] in files(site) for sealed in holders)
    assert await site.reveal(session, f"{token} {kept}") == f"{token} keep.me@example.com"
    assert verdict(await site.call("mail_send", who=session["key"], to=token, subject="x", body=""))[2] == [
        "unknown_token"
    ]
    assert "Verified" in await command(site, "audit", "verify")
    assert "value_forgotten" in await command(site, "audit", "list", "--value", ADDRESS)


async def test_forgetting_stays_within_the_operators_tenants_and_the_exact_value(own_site):
    site = await own_site()
    text = "203.0.113.15 203.0.113.156 http://203.0.113.15/x"
    acme, globex = await site.session(text), await site.session(text, principal="globex")
    assert (
        await site.operator("POST", "/v1/vault/forget", "requester", json={"value": "203.0.113.15"})
    ).status_code == 403
    await site.operator("POST", "/v1/vault/forget", "globex-admin", json={"value": "203.0.113.15"})
    assert await site.reveal(acme, acme["request"]) == text
    first, _, link = globex["request"].split()
    assert await site.reveal(globex, globex["request"]) == f"{first} 203.0.113.156 {link}"
    assert '"[erased] 203.0.113.156 http://[erased]/x"' in decrypted(site).values()


async def test_rotation_under_load_keeps_every_token_and_value_and_retires_the_old_key(own_site):
    site = await own_site()
    text = " ".join(f"10.0.{number // 200}.{number % 200}" for number in range(600))
    session, old = await site.session(text), Keyring.load(site.config.secrets_folder)
    tokens, before = session["request"].split(), sealed_rows(site)
    assert (await site.operator("POST", "/v1/vault/rotate", "globex-admin")).status_code == 403
    rotated, *calls = await asyncio.gather(
        site.operator("POST", "/v1/vault/rotate"),
        *(site.call("lab_block", who=session["key"], address=each) for each in tokens[:20]),
    )
    assert [each.status_code for each in (rotated, *calls)] == [200] * 21
    (new,) = Keyring.load(site.config.secrets_folder).encryption
    assert {sealed[:4] for _, sealed in sealed_rows(site)} == {new.id} != {old.encryption[0].id}
    stored = files(site)
    assert not any(sealed[4:] in stored for _, sealed in before)

    await site.restart("gateway")
    assert await site.reveal(session, session["request"]) == text
    assert (await site.session(text))["request"] == session["request"]
    await site.stop("gateway")
    old.save(site.config.secrets_folder)
    with pytest.raises(SetupError, match="not the one that the store was written with"):
        await site.start("gateway")


async def test_a_rotation_that_was_cut_short_loses_nothing(own_site, monkeypatch):
    site = await own_site()
    session = await site.session("a@example.com")
    with monkeypatch.context() as patch:
        patch.setattr("regogate.vault.upkeep._PAYLOADS", None)
        assert (await site.operator("POST", "/v1/vault/rotate")).status_code == 500
    await site.restart("gateway")
    assert set(decrypted(site).values()) == {"a@example.com", '"a@example.com"'}
    assert "2 rows are now under" in await command(site, "vault", "rotate")
    assert await command(site, "sessions", "reveal", session["id"], session["request"]) == "a@example.com\n"
