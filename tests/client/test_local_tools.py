"""`@client.local`, against a real gateway."""

import asyncio
import inspect
import json
import random
import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import httpx
import pytest
from pydantic import BaseModel, Field, model_serializer

from regogate.client import AsyncClient, Client, ToolError
from regogate.client.local.function import LocalFunction
from regogate.executor import Kind, Role
from regogate.protocol.manifest import Manifest, Operation
from regogate.tools import pins
from support.permits import report, site_for_local_tools, start_afresh
from support.site import eventually

RULES = """
allow contains "any" if input.tool.local

vouch contains "target" if input.tool.local

deny contains {"code": "forbidden", "message": "Not this one."} if input.tool.operation == "forbidden"

hold contains "ask_first" if input.tool.operation == "held"
"""
PAY = Operation(
    description="",
    effect="write",
    permission="any",
    arguments={"type": "object", "properties": {"cents": {"type": "integer"}}},
    result={},
    moves_money=True,
)


class Item(BaseModel):
    code: str = Field(alias="sku")
    count: int = 1
    due: date | None = None


def order(
    to: Annotated[str, Kind("email"), Role("destination")],
    price: Decimal,
    items: list[Item],
    *notes: str,
    copy: Annotated[str | None, Kind("email")] = None,
    limit: int = None,  # noqa: RUF013 - as people write it
    **more: float,
):
    ORDERS.append((to, price, items, notes, copy, limit, more))


ORDERS = []
PINNED = {"pay": PAY, "order": Operation(**LocalFunction(order, {}).definition, permission="any", result={})}


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    changes = {"limits": {"body_bytes": 50_000}, "plain_keys_are_judged": False}
    async with site_for_local_tools(tmp_path_factory.mktemp("local"), RULES, **changes) as site:
        path = site.config.tools_file
        pins.save(path, pins.load(path) | {"local": Manifest(service="local", operations=PINNED)})
        site.take_pins()
        yield site


@pytest.fixture
async def site(shared):
    await start_afresh(shared)
    return shared


class Watch:
    """What the gateway has recorded since the test began."""

    def __init__(self, site, before):
        self._site, self._before = site, before

    async def calls(self):
        records = [each for each in await self._site.records() if each["seq"] > self._before and "call" in each]
        return sorted(records, key=lambda each: each["seq"])

    async def outcomes(self):
        ended = [each for each in await self.calls() if each["event"] == "outcome"]
        return [(each["status"], *[reason["code"] for reason in each["reasons"]][:1]) for each in ended]

    async def judged(self):
        question = await self._site.question((await self.calls())[-1]["call"])
        return next(iter(question["call"]["local"].values()))["arguments"]

    async def held(self):
        async def pending():
            return [each["call"] for each in await self.calls() if each.get("status") == "pending"]

        return (await eventually(pending))[-1]


@pytest.fixture
async def log(site):
    return Watch(site, max((each["seq"] for each in await site.records()), default=0))


@pytest.fixture
def call():
    """Call a function of either sort, and keep a sync one off the gateway's loop."""

    def call(function, /, *args, **kwargs):
        if inspect.iscoroutinefunction(function):
            return function(*args, **kwargs)
        return asyncio.to_thread(function, *args, **kwargs)

    return call


ZOE = "zoe@customer.example"


@pytest.fixture
async def gate(site, line):
    """The blocking client on a line that can be spoilt. Each client's own connections have a test of their own."""
    with httpx.Client(transport=line, timeout=60, trust_env=False) as http:
        yield Client(site.config.agent_port.url, site.keys["acme"], http=http, retries=1)


def token_in(text):
    return re.search(r"EMAIL_\w{12}", text)[0]


async def refusal(awaitable):
    with pytest.raises(ToolError) as caught:
        await awaitable
    return caught.value


@pytest.mark.parametrize("kind", [Client, AsyncClient])
async def test_either_client_governs_sync_and_async_functions_and_methods(kind, site, log, call):
    gate, ran = kind(site.config.agent_port.url, site.keys["acme"]), []

    class Notes:
        @gate.local
        def add(self, text: str, times: int = 2):
            ran.append(text)
            return ran

        @classmethod
        @gate.local()
        async def add_later(cls, text: str):
            ran.append(text)
            return ran

    forbidden = [gate.local(each, name="forbidden") for each in (Notes().add.__wrapped__, asyncio.sleep)]
    assert await call(Notes().add, "a") is ran
    assert await log.judged() == {"text": "a", "times": 2}
    assert await call(Notes.add_later, text="b") is ran
    for each in (await refusal(call(forbidden[0], Notes(), "c")), await refusal(call(forbidden[1], 100))):
        assert (each.ran, each.answer.status, "forbidden: Not this one." in str(each)) == (False, "denied", True)
    assert (ran, await log.outcomes()) == (["a", "b"], [("succeeded",)] * 2)
    gate.close() if kind is Client else await gate.aclose()


async def test_an_async_client_outlives_an_event_loop(site):
    @AsyncClient(site.config.agent_port.url, site.keys["acme"]).local
    async def double(number: int):
        return 2 * number

    assert [await asyncio.to_thread(asyncio.run, double(each)) for each in (1, 2)] == [2, 4]


async def test_tokens_go_out_and_real_values_come_back_in_their_types(gate, call):
    class Person(BaseModel):
        email: str
        tags: list[str]

    @dataclass(frozen=True)
    class Letter:
        to: set[str]
        body: bytes

    got, tags = [], ["new"]
    found = await call(gate.local(lambda: Person(email=ZOE, tags=tags), name="find"))
    token = token_in(found.email)
    assert (type(found), found.email) == (Person, token)

    @gate.local
    def send(person, /, letter, *copies, untouched, **more):
        got.extend([person, letter, copies, untouched, more])

    await call(send, found, Letter({token, "x"}, f"Hi {token}".encode()), token, untouched=tags, copies_to=token)
    letter = Letter({ZOE, "x"}, f"Hi {ZOE}".encode())
    assert got == [Person(email=ZOE, tags=tags), letter, (ZOE,), tags, {"copies_to": ZOE}]
    assert (got[3] is tags, got[0].tags is found.tags, found.email) == (True, True, token)


class Private(BaseModel):
    _email: str = ZOE

    def __str__(self):
        return self._email


class Serialized(BaseModel):
    _email: str = ZOE

    @model_serializer
    def shown(self):
        return {"contact": self._email}


@dataclass
class Labelled:
    email: str

    def __post_init__(self):
        self.label = f"<{self.email}>"

    def __repr__(self):
        return self.label


@dataclass
class Greeted:
    email: str

    def __str__(self):
        return f"Dear {self.email}"


async def test_what_an_object_shows_of_itself_has_tokens_too(gate, call):
    harmless = [range(3), ValueError("Sold out."), Labelled("nobody")]
    telling = [Private(), Serialized(), Labelled(ZOE), SimpleNamespace(email=ZOE), ValueError(ZOE), Greeted(ZOE)]
    same, got = await call(gate.local(lambda: (harmless, telling), name="find"))
    token = token_in(got[-1].email)
    assert same is harmless
    assert got == [
        {"__str__": token, "__repr__": "Private()"},
        {"__json__": {"contact": token}},
        {"email": token, "__str__": f"<{token}>"},
        f"namespace(email='{token}')",
        token,
        Greeted(token),
    ]


async def test_binary_data_is_hidden_whole_and_its_block_becomes_text(gate, call):
    image = {"type": "image", "image_url": "data:image/png;base64,iVBORw0KGgoAAAANSUhEUg=="}
    noise = random.Random(1).randbytes(5000) + f" {ZOE} ".encode()
    *data, block = await call(gate.local(lambda: [noise, ZOE.encode("utf-16"), image], name="read"))
    assert [bool(re.fullmatch(r"BINARY_\w{12}", each)) for each in data] == [True, True]
    assert (block["type"], json.loads(block["text"])["image_url"][:7]) == ("text", "BINARY_")


async def test_a_function_may_pass_on_what_another_gave_it(gate, call):
    find, got = gate.local(lambda: ZOE, name="find"), []
    token = await call(find)
    assert await call(gate.local(lambda: {"to": find()}, name="outer")) == {"to": token}
    await call(gate.local(lambda to: got.append(to), name="send"), token)
    assert got == [ZOE]
    assert (await call(gate.local(lambda: token, name="read"))).startswith("TEXT_")  # As from an outsider's file.


async def test_a_pinned_definition_admits_what_the_client_sends_and_no_other_type(gate, site, log, call):
    token, items, price = await call(gate.local(lambda: ZOE, name="find")), [Item(sku="a")], Decimal("1.10")
    await call(gate.local(order), token, price, items, "a note", weight=2.0)
    assert [(ZOE, price, items, ("a note",), None, None, {"weight": 2.0})] == ORDERS
    assert (ORDERS[0][1] is price, ORDERS[0][2] is items) == (True, True)
    question = await site.question((await log.calls())[-1]["call"])
    assert [(each["path"], each["role"]) for each in question["values"]] == [(["to"], "destination")]
    error = await refusal(call(gate.local(order), token, price, items, weight="heavy"))
    assert (error.answer.reasons[0].code, len(ORDERS)) == ("invalid_arguments", 1)


async def test_an_exception_is_recorded_and_keeps_its_real_values_to_itself(gate, log, call):
    @gate.local
    def send():
        raise LookupError(f"No mailbox {ZOE}")

    error = await refusal(call(send))
    assert str(error).startswith(f"LookupError: No mailbox {token_in(str(error))}\nFailed.")
    assert ZOE not in str(error)
    assert (error.ran, type(error.original), error.__cause__, error.__context__) == (True, LookupError, None, None)
    assert await log.outcomes() == [("failed", "tool_error")]


async def test_an_error_value_is_recorded_as_failed_and_still_returned(gate, log, call):
    send = gate.local(lambda works: {} if works else {"error": ZOE}, name="send", is_error=lambda got: "error" in got)
    assert await call(send, True) == {}
    assert token_in((await call(send, False))["error"])
    assert await call(gate.local(lambda: None, name="quiet", is_error=lambda got: "error" in got)) is None
    assert await log.outcomes() == [("succeeded",), ("failed", "tool_error"), ("unknown", "caller_unsure")]


@pytest.mark.parametrize("result", [[ZOE] * 5000, {ZOE: object()}, f"{ZOE} \ud800"], ids=["large", "object", "broken"])
async def test_a_result_that_cannot_be_checked_is_withheld_and_its_success_recorded(result, gate, log, call):
    error = await refusal(call(gate.local(lambda: result, name="read")))
    assert (error.ran, ZOE in str(error)) == (True, False)
    assert str(error).startswith("The tool ran and succeeded, so do not repeat it. Its result is withheld")
    assert await log.outcomes() == [("succeeded",)]


@pytest.mark.parametrize("fails", [False, True])
async def test_a_gateway_that_goes_away_withholds_what_the_function_said(fails, gate, line, call):
    @gate.local
    def read():
        line.faults = [httpx.ConnectError("down")] * 9
        if fails:
            raise ValueError(ZOE)
        return ZOE

    error = await refusal(call(read))
    assert (error.ran, "is withheld" in str(error), ZOE in str(error)) == (True, True, False)
    error = await refusal(call(read))
    assert (error.ran, str(error).startswith("Nothing ran: the gateway")) == (False, True)


async def test_a_function_that_only_starts_its_work_has_failed(gate, log, call):
    error = await refusal(call(gate.local(lambda: asyncio.sleep(0), name="later")))
    assert ("its work was not done" in str(error), await log.outcomes()) == (True, [("failed", "tool_error")])


@pytest.mark.parametrize("value", [object(), float("nan"), [iter([1])], {1: "a", "1": "b"}])
async def test_an_argument_that_is_no_json_is_refused_by_name(value, gate, log, call):
    ran = []
    error = await refusal(call(gate.local(lambda item: ran.append(item), name="keep"), value))
    assert (str(error).startswith("Nothing ran: `item` holds"), ran, await log.calls()) == (True, [], [])


async def test_a_held_call_waits_without_blocking_the_loop(gate, site, log):
    ran = []

    @gate.local
    async def held(disk: str):
        ran.append(disk)

    waiting = asyncio.create_task(held("a"))
    await site.decide(await log.held(), "reject", note="Not now.")
    assert ((await refusal(waiting)).answer.status, ran) == ("rejected", [])


async def test_a_call_that_stops_waiting_runs_when_it_is_sent_again(gate, site, log, call):
    ran = []
    held = gate.local(lambda disk: ran.append(disk), name="held", wait=0.01)
    error = await refusal(call(held, "b"))
    assert "Send the same call again later" in str(error)
    await site.decide(error.answer.id)
    assert ran == []
    await call(held, "b")
    assert (ran, {each["call"] for each in await log.calls()}) == (["b"], {error.answer.id})


@pytest.mark.parametrize("change", [None, "link", "argument"])
async def test_only_what_was_approved_runs(change, gate, site, log, call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (link := Path("link")).symlink_to("a")
    ran, lines = [], [change]
    waiting = asyncio.create_task(call(gate.local(lambda path, lines: ran.append(path), name="held"), link, lines))
    question = await site.question(held := await log.held())
    assert (question["local"]["cwd"], str(tmp_path / "a") in question["paths"][0]["places"]) == (str(tmp_path), True)
    if change == "link":
        link.unlink()
        link.symlink_to("b")
    elif change:
        lines.append("more")
    await site.decide(held)
    if change:
        assert (not (await refusal(waiting)).ran, ran, await log.outcomes()) == (True, [], [("failed", "not_run")])
    else:
        await waiting
        assert (ran, await log.outcomes()) == ([link], [("succeeded",)])


async def test_a_cancelled_write_is_unknown_and_is_not_repeated(gate, log):
    ran = []

    @gate.local
    async def slow():
        ran.append(asyncio.current_task().cancel())
        await asyncio.sleep(60)

    with pytest.raises(asyncio.CancelledError):
        await asyncio.create_task(slow())
    assert await log.outcomes() == [("unknown", "caller_unsure")]
    error = await refusal(slow())
    assert (str(error).startswith("Nothing ran now"), error.answer.status, len(ran)) == (True, "unknown", 1)


async def test_an_interrupt_is_unknown_and_goes_on(gate, log):
    @gate.local
    def stopped():
        raise KeyboardInterrupt

    await asyncio.to_thread(pytest.raises, KeyboardInterrupt, stopped)
    assert await log.outcomes() == [("unknown", "caller_unsure")]


@pytest.mark.parametrize("faults", [["lose"], [None, "lose"]], ids=["permit", "report"])
async def test_a_lost_answer_runs_the_function_once(faults, gate, line, log, call):
    ran, line.faults = [], faults.copy()
    assert token_in(await call(gate.local(lambda: ran.append(1) or ZOE, name="note")))
    assert (ran, await log.outcomes()) == ([1], [("succeeded",)])


async def test_a_permit_that_another_process_may_have_is_not_given_back(gate, site, line, log, call):
    ran, line.faults = [], [None, "lose"]  # From here, that looks the same as a permit that another has collected.
    waiting = asyncio.create_task(call(gate.local(lambda: ran.append(1), name="held")))
    await site.decide(first := await log.held())

    async def held_anew():
        return (latest := await log.held()) != first and latest

    second = await eventually(held_anew)
    assert (await report(site, first)).json()["status"] == "succeeded"
    await site.decide(second)
    await waiting
    assert (ran, await log.outcomes()) == ([1], [("succeeded",)] * 2)


async def test_a_payment_is_repeated_on_purpose_once_for_each_call_that_is_named(gate, log, call):
    ran = []
    pay = gate.local(lambda cents: ran.append(cents), name="pay", moves_money=True)
    await call(pay, 9)
    named = []
    for count in (1, 2):
        gate.allow_repeat("call_of_another")
        error = await refusal(call(pay, 9))
        assert (f'allow_repeat with {{"call_id": "{error.answer.id}"}}' in str(error), len(ran)) == (True, count)
        named.append(error.answer.id)
        gate.allow_repeat(error.answer.id)
        await call(pay, 9)
    for each in named:
        gate.allow_repeat(each)
    await refusal(call(pay, 9))
    assert (ran, await log.outcomes()) == ([9] * 3, [("succeeded",)] * 3)


@pytest.mark.parametrize("declared", [True, False])
async def test_a_payment_is_not_repeated_and_its_twin_gives_no_permit_back(declared, gate, line, log):
    ran, refused = [], []

    @gate.local(moves_money=declared)
    async def pay(cents: int):
        ran.append(cents)
        if len(ran) == 1:
            line.faults = ["lose"]
            refused.append(await refusal(pay(cents)))
        return "paid"

    assert await pay(5 + declared) == "paid"
    refused.append(await refusal(pay(5 + declared)))
    assert [(each.answer.status, str(each).startswith("Nothing ran now")) for each in refused] == [
        ("running", True),
        ("succeeded", True),
    ]
    assert (len(ran), str(refused[1]).endswith("\npaid"), await log.outcomes()) == (1, True, [("succeeded",)])


async def test_the_definition_is_sent_until_the_gateway_has_had_it(gate, line, call):
    note = gate.local(lambda text: None, name="note", effect="read")
    line.faults = [httpx.ConnectError("down")] * 2
    await refusal(call(note, "a"))
    await call(note, "b")
    await call(note, "c")
    asked = [body for body in map(json.loads, line.bodies) if "tool" in body]
    assert [body.get("definition", {}).get("effect") for body in asked] == ["read"] * 3 + [None]


async def test_the_settings_may_come_after_the_import_and_the_key_with_each_request(site, log, call, monkeypatch):
    for name in ("REGOGATE_URL", "REGOGATE_KEY"):
        monkeypatch.delenv(name, raising=False)
    with Client() as gate:
        ran = []
        note = gate.local(lambda text: ran.append(text), name="note")
        assert "set REGOGATE_" in str(await refusal(call(note, "early")))
        monkeypatch.setenv("REGOGATE_URL", site.config.agent_port.url)
        monkeypatch.setenv("REGOGATE_KEY", site.keys["acme"])

        async def as_(who):
            with gate.using(site.keys[who]):
                await call(note, who)

        await asyncio.gather(as_("globex"), as_("coder"), call(note, "acme"))
    asked = {each["principal"]: each["arguments"]["text"] for each in await log.calls() if "arguments" in each}
    assert (asked, sorted(ran)) == ({who: who for who in ran}, ["acme", "coder", "globex"])


async def test_what_the_user_typed_comes_back_with_tokens(connect, site):
    typed = await connect(site.keys["coder"]).add_message(f"Write to {ZOE}.", origin="user")
    assert typed == f"Write to {token_in(typed)}."
    assert [each["origin"] for each in await site.records() if each["event"] == "message"][-1] == "user"
