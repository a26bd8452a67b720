"""Tokens on the way out of a call, and on the way into one."""

import asyncio
import json
import re
import threading

import jsonschema_rs
import pytest

from regogate.privacy.vault.service import Vault
from regogate.privacy.vault.tokenizer import Tokenizer
from regogate.tools import formats
from regogate_agents.demo.stage import mcp_client
from support.site import eventually, verdict

PASSWORD = "Tr0ub4dor&3 x"


@pytest.fixture
async def job(site):
    """A fresh session, and a way to be issued a token in it."""
    session = await site.session("Answer ada@example.com")

    async def call(tool, stock=None, **arguments):
        site.executors["lab"].stock = stock
        return await site.call(tool, who=session["key"], **arguments)

    async def token(stock):
        return re.search(r"[A-Z]+_[0-9a-z]{12}\w*", (await call("lab_read", stock)).text)[0]

    call.token, call.session = token, session
    return call


async def test_exactly_the_address_behind_the_token_is_blocked(site, job):
    known = await job.token("203.0.113.15")
    answer = (await job("lab_read", "203.0.113.15 and 203.0.113.156 in 10.0.0.0/8")).json()
    first, _, second, _, network = answer["result"].split()
    assert first == known
    assert answer["hints"] == {first: "public IPv4", second: "public IPv4", network: "private IPv4 /8"}
    assert (await site.agent("GET", f"/v1/calls/{answer['id']}", job.session["key"])).json() == answer
    assert verdict(await job("lab_block", address=second)) == (200, "succeeded", [])
    assert site.lab_writes == [{"block": "203.0.113.156"}]


async def test_policy_judges_the_real_value(site, job):
    assert verdict(await job("lab_block", address=await job.token("192.0.2.53"))) == (403, "denied", ["protected"])
    assert site.lab_writes == []


async def test_a_token_of_another_session_is_as_unknown_as_an_invented_one(site, job):
    foreign, own = (await site.session("203.0.113.77"))["request"], await job.token("203.0.113.78")
    await job("lab_read", f"token-shaped text that comes in issues nothing: {foreign}")
    answers = [await job("lab_block", address=each) for each in (foreign, "IP_000000000000", own[:-1], own.upper())]
    assert {json.dumps([each.status_code, each.json()["reasons"]]) for each in answers} == {
        json.dumps([422, answers[0].json()["reasons"]])
    }
    assert verdict(answers[0])[2] == ["unknown_token"]
    assert verdict(await job("lab_echo", restored=f"see {foreign}"))[2] == ["unknown_token"]
    assert site.lab_writes == []


async def test_a_token_goes_only_where_the_schema_admits_it(site, job):
    address, secret = await job.token("203.0.113.45"), await job.token({"password": PASSWORD})
    assert verdict(await job("lab_slow", seconds=address)) == (422, "denied", ["invalid_arguments"])
    for tool, arguments in [
        ("lab_echo", {"plain": f"about {address}"}),
        ("lab_block", {"address": secret}),
        ("lab_echo", {"password": f"x {secret}"}),
        ("mail_send", {"to": f"{secret}@example.com", "subject": "", "body": ""}),
    ]:
        assert verdict(await job(tool, **arguments)) == (422, "denied", ["token_not_allowed"])
    assert verdict(await job("lab_echo", password=secret[:-2])) == (422, "denied", ["unknown_token"])
    assert (site.lab_writes, site.mail.messages) == ([], [])
    assert (
        verdict(await job("lab_note", text="IP_1, DB_HOST_1 and USER_permissions, USER_notification"))[1] == "succeeded"
    )


async def test_tokens_are_kept_or_restored_as_declared(site, job):
    address, card = await job.token("203.0.113.45"), await job.token(4242424242424242)
    await job("lab_echo", kept=f"a {address}", restored=f"b {address}.", card=card)
    assert site.lab_writes == [
        {"kept": f"a {address}", "restored": "b 203.0.113.45.", "password": None, "card": 4242424242424242}
    ]


@pytest.mark.parametrize("fail", [False, True])
async def test_a_restored_value_is_hidden_in_that_calls_output_even_inside_a_word(site, job, fail):
    secret = await job.token({"password": PASSWORD})
    response = await job("lab_echo", password=secret, fail=fail)
    assert site.lab_writes[0]["password"] == PASSWORD
    assert f"x{secret}y" in response.text
    assert "Tr0ub4dor" not in response.text + json.dumps(await site.records(response))


async def test_policy_sees_which_tokens_a_mail_would_expand(site, job):
    secret, name = (
        await job.token({"password": PASSWORD}),
        (await job("lab_customer", {"name": "Ada Quill"})).json()["result"]["name"],
    )

    async def mail(to, body):
        return verdict(await job("mail_send", to=to, subject="Hello", body=body))

    assert await mail("a@example.net", f"Dear {name}") == (403, "denied", ["recipient_not_allowed"])
    assert await mail("a@example.com", f"It is {secret}") == (403, "denied", ["value_not_mailable"])
    assert site.mail.messages == []
    assert await mail(await job.token("Ada@example.com"), f"Dear {name},") == (200, "succeeded", [])
    assert [(each["to"], each["body"]) for each in site.mail.messages] == [(["Ada@example.com"], "Dear Ada Quill,")]


async def test_a_name_of_ordinary_words_is_hidden_only_as_a_whole_also_after_a_restart(own_site):
    site = await own_site()
    await site.call("lab_echo", kept="name,email\nMark Price,m@example.com")
    await site.restart("gateway")
    site.executors["lab"].stock = {"notes": "+Mark Price,1. Mark the Price."}
    notes = (await site.call("lab_customer")).json()["result"]["notes"]
    assert re.sub(r"_\w+", "", notes) == "+PERSON,1. Mark the Price."


async def test_a_learned_name_is_hidden_for_the_rest_of_its_session_also_after_a_restart(own_site):
    site = await own_site()
    lab, session = site.executors["lab"], await site.session()
    lab.stock = {"name": "Ada Quill", "account": 77120034, "photo": "aGk=", "notes": ""}
    customer = (await site.call("lab_customer", who=session["key"])).json()["result"]
    assert [customer[field].partition("_")[0] for field in ("name", "account", "photo")] == [
        "PERSON",
        "ACCOUNT",
        "BINARY",
    ]
    await site.restart("gateway")
    lab.stock = "Ada Quill has account 77120034"
    later = (await site.call("lab_read", who=session["key"])).json()["result"]
    assert later == f"{customer['name']} has account {customer['account']}"
    assert (await site.call("lab_read")).json()["result"] == lab.stock


async def test_a_name_stays_learned_when_the_cache_is_read_again_before_its_call_commits(site, job, monkeypatch):
    deposit = Vault.deposit

    async def after_a_reload(vault, session, *others, **options):
        site.gateway.states.clear()
        await site.gateway.states.load(session)
        return await deposit(vault, session, *others, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Vault, "deposit", after_a_reload)
        name = (await job("lab_customer", {"name": "Ada Quill"})).json()["result"]["name"]
    assert (await job("lab_read", "Ada Quill")).json()["result"] == name


async def test_reasons_and_validation_messages_are_ways_out_too(site, job):
    responses = [
        await job("lab_customer", {"name": "Bo Larkspur", "notes": "from 203.0.113.45"}, quote=True),
        await job("lab_crash", text="no route to 203.0.113.45"),
        await job("lab_note", **{"203.0.113.45": "203.0.113.45"}),
        await job("lab_note", **{"x" * 55 + " 203.0.113.45": 1}),
        await job("x" * 55 + " 203.0.113.45"),
    ]
    assert re.fullmatch(r"Not for PERSON_\w+: from IP_\w+", responses[0].json()["reasons"][0]["message"])
    recorded = [json.dumps(await site.records(each)) for each in responses]
    for path in ("/v1/calls", "/mcp"):
        responses.append(await site.agent("POST", path, content='{"203.0.113.45": 1, "203.0.113.45": 2}'))
    assert not re.search(r"203\.0|Larkspur", "".join([*recorded, *(each.text for each in responses)]))


async def test_one_address_is_one_token_in_every_part_of_an_mcp_result(site, job):
    site.executors["lab"].stock = "write to jane@example.com"
    async with mcp_client(site.config.agent_port.url, job.session["key"]) as client:
        read = await client.call_tool("lab_read", {})
        failed = await client.call_tool("lab_crash", {"text": "JANE@example.com bounced"})
    parts = (read.content[0].text, read.structured_content["result"], failed.content[0].text)
    assert len({re.search(r"EMAIL_[0-9a-z]{12}", part)[0] for part in parts}) == 1


async def test_a_large_result_is_stored_whole_and_other_calls_are_answered_meanwhile(site, job, monkeypatch):
    hide, scanning, may_go_on = Tokenizer.hide, threading.Event(), threading.Event()

    def slow_on_the_large_one(tokenizer, value, *others):
        if "Failed password" in str(value):
            scanning.set()
            may_go_on.wait(30)
            may_go_on.set()
        return hide(tokenizer, value, *others)

    monkeypatch.setattr(Tokenizer, "hide", slow_on_the_large_one)
    addresses = [f"10.{number // 250}.{number % 250}.1" for number in range(10_000)]
    large = asyncio.create_task(
        job("lab_read", "\n".join(f"Failed password from {each} port 22" + " ." * 30 for each in addresses))
    )
    await eventually(scanning.is_set)
    assert verdict(await site.call("lab_note", text="meanwhile"))[1] == "succeeded"
    assert not may_go_on.is_set()
    may_go_on.set()
    answer = (await large).json()
    assert re.findall(r"from (\S+)", await site.reveal(job.session, answer["result"])) == addresses


async def test_a_collision_withholds_the_result_and_never_names_the_wrong_value(site, job, monkeypatch):
    monkeypatch.setattr("regogate.tools.token_syntax.name_for", lambda _: "c0111510n000")
    token = await job.token("198.51.100.1")
    second = await job("lab_read", "198.51.100.2")
    assert (verdict(second), second.json()["result"]) == ((200, "succeeded", ["tokenizing_failed"]), None)
    assert verdict(await job("lab_block", address="198.51.100.2")) == (403, "denied", ["tokenizing_failed"])
    assert site.lab_writes == []
    assert await site.reveal(job.session, token) == "198.51.100.1"


async def test_config_chooses_what_one_tool_shows_but_not_what_is_recorded(own_site, tmp_path):
    (tmp_path / "hosts.txt").write_bytes("gandalf\r\n\r\nfrodo\r\n".encode("utf-8-sig"))
    shown = {"unsafe_show": ["ip", "binary"]}
    site = await own_site(
        tokens={"word_files": {"host": "hosts.txt"}, "tools": dict.fromkeys(["lab_customer", "lab_echo"], shown)}
    )
    site.executors["lab"].stock = {"notes": "Gandalf at 203.0.113.45", "photo": "aGk="}
    result = (await site.call("lab_customer")).json()["result"]
    assert (result["photo"], re.sub(r"_\w+", "", result["notes"])) == ("aGk=", "HOST at 203.0.113.45")
    token = re.search(r"IP_\w+", (await site.call("lab_read")).text)[0]
    assert (await site.call("lab_echo", restored=f" {token} ")).json()["result"] == f"x {token} y"
    await site.call("lab_echo", kept=" 203.0.113.45 ", fail=True)
    assert "203.0.113.45" not in json.dumps(await site.records())


def test_the_schema_shown_to_a_model_admits_tokens():
    pinned = {
        "properties": {
            "to": {"type": "array", "x-kind": "email", "items": {"type": "string", "format": "email"}},
            "address": {"anyOf": [{"type": "string", "pattern": "^[0-9.]+$", "x-kind": "ip"}, {"type": "null"}]},
            "card": {"type": "integer", "minimum": 1, "x-kind": "card"},
            "pattern": {"type": "string", "pattern": "^a$"},
        }
    }
    shown = jsonschema_rs.validator_for(formats._admitting_tokens(pinned), validate_formats=True)
    assert shown.is_valid({"to": ["EMAIL_7k2m9xq4tbwd"], "address": "IP_7k2m9xq4tbwd", "card": "CARD_7k2m9xq4tbwd"})
    assert not shown.is_valid({"pattern": "b"})
