"""Forgetting a value, and rotating the key."""

import asyncio
import json
import re

import pytest

from regogate.config.tokens import TokensConfig
from regogate.ledger.keyring import Keyring
from regogate.privacy.detection import fields
from regogate.privacy.detection.people import vocabulary
from regogate.privacy.vault.eraser import Eraser
from regogate.privacy.vault.lexicon import Lexicon
from regogate.privacy.vault.scanner import Scanner
from regogate.protocol.errors import SetupError
from support import stores
from support.commands import as_operator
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


async def test_a_forgotten_value_is_nowhere_and_the_log_still_verifies(own_site):
    site = await own_site()
    session = await site.session(f"Write to {ADDRESS} and keep.me@example.com", f"https://example.com/?to={ADDRESS}")
    token, _, kept = session["request"].split()[2:]
    sent = await site.call("mail_send", who=session["key"], to=token, subject="", body="cc erase.me%40example.com")
    site.executors["lab"].stock = {"notes": "only policy saw ERASE.ME@example.com", "name": "x"}
    await site.call("lab_customer", quote=True)
    story = (await as_operator(site, "audit", "show", sent.json()["id"], "--reveal")).stdout
    assert f'"to": "{ADDRESS}"' in story
    holders = [sealed for sealed, text in decrypted(site).items() if "erase.me" in text.lower()]

    erased = json.loads(
        (await as_operator(site, "vault", "forget", "-", "--json", stdin="Erase.Me@example.com\n")).stdout
    )
    assert erased == {"values": 2, "payloads": 3}
    assert "erase.me" not in "".join(decrypted(site).values()).lower()
    assert not any(sealed[16:48] in stores.contents(site.config) for sealed in holders)
    assert await site.reveal(session, f"{token} {kept}") == f"{token} keep.me@example.com"
    assert verdict(await site.call("mail_send", who=session["key"], to=token, subject="x", body=""))[2] == [
        "unknown_token"
    ]
    assert "Verified" in (await as_operator(site, "audit", "verify")).stdout
    assert "value_forgotten" in (await as_operator(site, "audit", "list", "--value", ADDRESS)).stdout


async def test_forgetting_empties_the_caches_of_words_and_keys(own_site):
    site = await own_site()
    await site.session("Dear Zofia Wojciechowska, thank you.")
    caches = [vocabulary.classify, fields.record_reader]
    site.gateway.vault.tokenizer("acme", Lexicon()).hide({ADDRESS: "owner"})
    assert all(each.cache_info().currsize for each in caches)
    await site.operator("POST", "/v1/vault/forget", json={"value": ADDRESS})
    assert [each.cache_info().currsize for each in caches] == [0, 0]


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


@pytest.mark.parametrize(
    ("value", "erased", "kept"),
    [
        (
            "ann@example.com",
            [
                "<ANN@example.com>.",
                "https://example.net/?to=<ann%40example.com>&a=1",
                "Cookie: a=1; b=<ann@example.com>",
            ],
            ["joann@example.com", "mary.ann@example.com", "ann@example.com.au", "x+ann@example.com", "ann example com"],
        ),
        (
            "martin",
            ["user=<martin>", "Ask <Martin>.", "https://example.org/<martin>/a", r"CORP\<martin>", "a%20<martin>"],
            ["martinez", "https://example.org/martingale", "martin.roe", "st-martin", "martin_2", "martin@example.org"],
        ),
        (
            "10.0.0[.]0",
            ["http://<10.0.0.0>:80/", "<::ffff:10.0.0.0>", "<10.0.0.0>-10.0.0.9"],
            ["db-10-0-0-0", "110.0.0.0", "10.0.0.0/8", "10 0 0 0"],
        ),
        ("2001:db8::1", ["<2001:DB8:0::1>"], ["2001:db8::1:5", "2001:db8::12"]),
        ("example.com", ["https://<Example.com>/a"], ["www.example.com", "example.com.au", "ann@example.com"]),
        (
            "https://example.com/a",
            ["<HTTPS://example.com:443/a>.", "https://example.net/?next=<https%3A%2F%2Fexample.com%2Fa>"],
            ["https://example.com/a/b", "https://example.com/a?b", "https://example.com/A"],
        ),
        ("14 Larch Avenue", ["Ship it to <14 Larch Avenue>, Springfield, IL 62704"], ["114 Larch Avenue"]),
        ("Ann Lee", ["Dear Dr. <Ann Lee> Smith,"], ["Dear Ann Leeson,"]),
        ("Jürgen Müller", [r"<J\u00fcrgen M\u00fcller>", "<JURGEN  MULLER>'s"], ["Jürgen Müller-Roe", "Jürgen"]),
        ("Tr0ub4dor3", ["mysql -u root -p<Tr0ub4dor3>"], ["password=Tr0ub4dor3!x"]),
        ("田中太郎", ["今日<田中太郎>さんが"], ["田中"]),
        ("020 7946 0958", ["<+442079460958>", "<020-7946-0958>"], ["+442079460959"]),
    ],
)
def test_a_value_is_erased_in_any_spelling_but_only_where_it_stands_whole(value, erased, kept):
    eraser = Eraser(Scanner(TokensConfig(phone_regions=["GB"])), value)
    assert eraser.erase([re.sub("[<>]", "", each) for each in erased]) == [
        re.sub("<.*>", "[erased]", each) for each in erased
    ]
    assert eraser.erase(kept) == kept


async def test_a_value_is_found_and_forgotten_as_a_person_would_type_it(own_site):
    site = await own_site(tokens={"phone_regions": ["GB"]})
    session = await site.session("Ada Quill: 020 7946 0958, 203.0.113.78, http://203.0.113.77/admin")
    await site.session("https://bob:pw@Shop.example.com/a", principal="globex")
    for value in ("020 7946 0958", "203.0.113[.]78", "203.0.113.77", "shop.example.com"):
        assert [each["event"] for each in await site.records(value=value)] == ["session_opened"]
    assert "203.0.113.77" not in decrypted(site).values()
    for value in ("020 7946 0958", "Ada Quill"):
        await site.operator("POST", "/v1/vault/forget", json={"value": value})
    kept = "".join(decrypted(site).values()) + json.dumps(await site.records())
    assert not re.search(r"\b7946\b|7946\W?0958|Quill", kept)  # Any four digits turn up inside hashes.
    assert (await site.records(value="+442079460958"))[-1]["event"] == "value_forgotten"
    await site.reveal(session, session["request"])
    assert (await site.records(value="203.0.113.77"))[-1]["event"] == "revealed"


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
    stored = stores.contents(site.config)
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
        patch.setattr("regogate.ledger.sealed.PAYLOADS", None)
        assert (await site.operator("POST", "/v1/vault/rotate")).status_code == 500
    await site.restart("gateway")
    assert set(decrypted(site).values()) == {"a@example.com", '"a@example.com"'}
    assert "2 rows are now under" in (await as_operator(site, "vault", "rotate")).stdout
    assert (
        await as_operator(site, "sessions", "reveal", session["id"], session["request"])
    ).stdout == "a@example.com\n"


async def test_a_tables_name_is_followed_through_a_rotation_and_forgotten_with_its_parts(own_site):
    site = await own_site()
    session, notes = await site.session(), "+Will Okafor, +WILL OKAFOR, Okafor rang. Will you?"
    await site.call(
        "lab_echo", who=session["key"], kept="name,email\nWill Okafor,w@example.com\nMark Voss,m@example.com"
    )
    assert (await site.operator("POST", "/v1/vault/rotate")).status_code == 200
    await site.restart("gateway")
    site.executors["lab"].stock = {"notes": notes}
    hidden = (await site.call("lab_customer", who=session["key"])).json()["result"]["notes"]
    assert re.sub(r"_\w+", "", hidden) == "+PERSON, +PERSON, PERSON rang. Will you?"
    assert await site.reveal(session, hidden) == notes
    await site.operator("POST", "/v1/vault/forget", json={"value": "Mark Voss"})
    assert "Voss" not in "".join(decrypted(site).values())
