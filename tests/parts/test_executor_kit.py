"""From a typed function to a manifest and a truthful outcome."""

from decimal import Decimal
from typing import Annotated

import httpx
import pytest
from pydantic import BaseModel, Field

from regogate.executor import Call, Executor, Failed, Kind, SetupError, application
from regogate.executor.blanking import Blanker
from regogate.protocol import wire
from regogate.protocol.execution import Order, Outcome
from regogate.protocol.frames import Request
from support.orders import grant_for, pool_for

KEY, SECRET = b"k" * 32, 'hunter2-"quoted"'
executor, writes = Executor("kit", credentials=["TOKEN"]), []


class Public(BaseModel):
    name: str


@executor.tool
async def save(
    call: Call, schema: Annotated[str, Kind("host")], tags: Annotated[list[str], Field(default_factory=lambda: ["all"])]
) -> Public:
    """Save it."""
    writes.append(schema)
    if schema == "raise":
        raise RuntimeError(f"{SECRET} {httpx.QueryParams(key=SECRET)} {httpx.BasicAuth('me', SECRET)._auth_header}")
    if schema == "exit":
        raise SystemExit(2)
    if schema == "refuse":
        raise Failed("No.", code="out of stock")
    return {"name": call.tenant, "private_key": "x"} if schema == "good" else {}


@pytest.fixture
async def send():
    writes.clear()
    app = application(executor, name="kit", grant_key=KEY, settings=executor.settings(), environment={"TOKEN": SECRET})
    async with pool_for(app) as pool:

        async def exchange(arguments, scope="run", used_for="run", times=1):
            digest = executor.manifest().operations["save"].digest
            order = Order(service="kit", operation="save", definition=digest, arguments=arguments, max_result_bytes=999)
            body, connection = wire.dumps(order), await pool.take()
            frame = Request(used_for, grant_for(connection, KEY, "kit", scope, body), "", body).encode()
            reports = [await connection.exchange(frame) for _ in range(times)]
            pool.give_back(connection)
            return wire.loads(reports[-1])

        yield exchange


def test_the_manifest_comes_from_the_signature():
    operation = executor.manifest().operations["save"]
    assert (operation.description, operation.effect, operation.permission) == ("Save it.", "write", "kit.save")
    assert operation.arguments == {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "schema": {"type": "string", "x-kind": "host"},
            "tags": {"type": "array", "items": {"type": "string"}, "default": ["all"]},
        },
        "required": ["schema"],
    }


async def test_a_result_is_cut_down_to_its_declared_fields(send):
    assert (await send({"schema": "good"})) == {"status": "succeeded", "reasons": [], "result": {"name": "acme"}}


async def test_a_write_with_a_bad_result_still_happened(send):
    outcome = await send({"schema": "bad"})
    assert (outcome["status"], outcome["reasons"][0]["code"], outcome["result"]) == (
        "succeeded",
        "result_invalid",
        None,
    )


async def test_the_executor_coerces_nothing(send):
    assert (await send({"schema": 5}))["status"] == "failed"
    assert writes == []


async def test_a_credential_leaves_in_no_reply_or_log(send, caplog):
    outcome = await send({"schema": "raise"})
    assert outcome["reasons"][0]["message"] == "RuntimeError: [credential] key=[credential] Basic bWU6[credential]Ig=="
    assert "in save" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    ("how", "status", "code"), [("exit", "unknown", "executor_error"), ("refuse", "failed", "out_of_stock")]
)
async def test_a_tool_that_ends_oddly_is_still_reported_truthfully(send, how, status, code):
    outcome = await send({"schema": how})
    assert (outcome["status"], outcome["reasons"][0]["code"]) == (status, code)


def test_blanking_a_credential_leaves_numbers_and_the_status_alone():
    outcome = Outcome(status="succeeded", result={"n": 9123456789, "pin": "12345678"})
    cleaned = Blanker(["12345678", "succeeded"]).clean(outcome)
    assert cleaned == Outcome(status="succeeded", result={"n": 9123456789, "pin": "[credential]"})


def test_a_decimal_reaches_policy_as_a_number():
    async def pay(amount: Decimal) -> None: ...

    (money := Executor("money")).tool(pay)
    assert money.manifest().operations["pay"].arguments["properties"] == {"amount": {"type": "number"}}


async def test_a_replayed_or_read_only_grant_writes_nothing(send):
    assert (await send({"schema": "good"}, scope="facts"))["reasons"][0]["code"] == "grant_refused"
    assert (await send({"schema": "good"}, scope="facts", used_for="facts"))["result"] == {}
    assert writes == []
    assert (await send({"schema": "good"}, times=2))["reasons"][0]["code"] == "grant_refused"
    assert writes == ["good"]


async def test_no_order_runs_on_another_connection_or_after_a_question_about_it():
    writes.clear()
    app = application(executor, name="kit", grant_key=KEY, settings=executor.settings(), environment={"TOKEN": SECRET})
    digest, arguments = executor.tools["save"].operation.digest, {"schema": "good"}
    body = wire.dumps(
        Order(service="kit", operation="save", definition=digest, arguments=arguments, max_result_bytes=99)
    )

    async def status(connection, scope, signed_for=None):
        frame = Request(scope, grant_for(signed_for or connection, KEY, "kit", scope, body), "", body).encode()
        return wire.loads(await connection.exchange(frame))["status"]

    async with pool_for(app) as pool:
        delayed, other = await pool.take(), await pool.take()
        assert await status(await pool.take(), "run", signed_for=other) == "failed"
        assert await status(other, "reconcile") == "unknown"
        assert (await status(delayed, "run"), writes) == ("failed", [])
        assert (await status(other, "run"), writes) == ("succeeded", ["good"])


@pytest.mark.parametrize("environment", [{}, {"TOKEN": " "}])
def test_no_credential_means_no_start(environment):
    with pytest.raises(SetupError, match="can't start without TOKEN"):
        application(executor, name="kit", grant_key=KEY, settings=executor.settings(), environment=environment)


def test_a_function_that_cannot_be_a_tool_says_why():
    def blocking() -> None: ...
    async def untyped(amount) -> None: ...
    async def fact(other: str) -> None: ...
    async def plain() -> None: ...

    for register, message in [
        (lambda: Executor("x").tool(blocking), "must be an `async def`"),
        (lambda: Executor("x").tool(untyped), "`amount` must be a named parameter with a type annotation"),
        (lambda: Executor("x").tool(facts=[fact])(plain), "`fact` takes `other`"),
        (lambda: executor.tool(save), "two tools named `save`"),
    ]:
        with pytest.raises(SetupError, match=message):
            register()


async def test_a_blanked_credential_is_not_written_back(send):
    outcome = await send({"schema": "TOKEN=[credential]"})
    assert (outcome["status"], outcome["reasons"][0]["code"], writes) == ("failed", "invalid_arguments", [])
