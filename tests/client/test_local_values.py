"""How a function and its values are shown to the gateway. Nothing here needs one."""

import inspect
import pickle
from collections import OrderedDict, namedtuple
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from functools import cached_property, partial
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, get_type_hints
from uuid import UUID

import httpx
import pytest
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, RootModel, SecretStr, computed_field

from regogate.client import AsyncClient, Client, ClientError, ToolError
from regogate.client.local.function import LocalFunction
from regogate.client.local.values import ARGUMENTS, RESULTS, Unfit
from regogate.executor import Kind, Role
from regogate.protocol.wire import loads, spaced

Pair = namedtuple("Pair", "left right")


class Colour(Enum):
    RED = "old"


class Account(BaseModel):
    model_config = ConfigDict(extra="allow")
    owner: str = Field(alias="from")
    note: str = Field("hidden", exclude=True)


@dataclass(frozen=True, slots=True)
class Phone:
    number: object


class Cached(BaseModel):
    email: str

    @computed_field
    @cached_property
    def label(self) -> str:
        return self.email


def changed(value):
    return loads(spaced(value).replace("old", "new").encode())


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (Decimal("12345678901234567890.10"), "12345678901234567890.10"),
        ([Colour.RED, date(2027, 1, 2), timedelta(hours=1)], '["old", "2027-01-02", "PT1H"]'),
        ({UUID(int=1): ip_network("10.0.0.0/30")}, '{"00000000-0000-0000-0000-000000000001": "10.0.0.0/30"}'),
        ({3: {"b", "c", "a"}}, '{"3": ["a", "b", "c"]}'),
        ((b"text", b"\xfftext", Path("a/b"), SecretStr("s")), '["text", "\\u00fftext", "a/b", "s"]'),
        (Account(**{"from": "a"}, more=1), '{"from": "a", "note": "hidden", "more": 1}'),
    ],
)
def test_policy_sees_what_the_function_will_use(value, text):
    sent = ARGUMENTS.encode(value)
    assert spaced(sent) == text
    assert ARGUMENTS.rebuild(value, sent, loads(text.encode())) is value


@pytest.mark.parametrize("codec", [ARGUMENTS, RESULTS])
@pytest.mark.parametrize(
    "make",
    [
        lambda text: Pair(Path(text), frozenset({text, "odd"})),
        lambda text: OrderedDict([(text, 1), ("b", (text.encode(), b"\xff" + text.encode()))]),
        lambda text: Account(**{"from": text}, note=text, more=[text]),
        lambda text: Phone(RootModel[list[str]]([text])),
        lambda text: HttpUrl(f"https://example.com/{text}"),
    ],
)
def test_a_changed_value_keeps_its_types_and_the_original_is_untouched(codec, make):
    value = make("old")
    rebuilt = codec.rebuild(value, sent := codec.encode(value), changed(sent))
    assert (rebuilt, type(rebuilt), value) == (make("new"), type(value), make("old"))


@pytest.mark.parametrize(
    ("value", "new"),
    [
        (Phone(4155550123), {"number": "PHONE_x"}),
        (Cached(email="old"), {"label": "new", "email": "new"}),
        (Pair("a", "b"), "xy"),
        ([ip_network("10.0.0.0/30")], ["CIDR_x"]),
        (HttpUrl("https://old.example/"), "https://HOST_x/"),
    ],
)
def test_a_result_that_cannot_hold_a_token_becomes_plain_json(value, new):
    assert RESULTS.rebuild(value, RESULTS.encode(value), new) == new


def test_a_secret_in_a_result_stays_masked_and_in_its_type():
    value = Phone(SecretStr("real"))
    assert RESULTS.encode(value) == {"number": "**********"}
    assert RESULTS.rebuild(value, RESULTS.encode(value), {"number": "SECRET_x"}) == value


def test_an_argument_that_cannot_hold_its_real_value_is_refused():
    with pytest.raises(Unfit, match="Colour"):
        ARGUMENTS.rebuild(Colour.RED, "old", "new")
    (endless := []).append(endless)
    with pytest.raises(Unfit, match="holds itself"):
        ARGUMENTS.encode(endless)


UNSET = object()


def send(
    to: "Annotated[list[Annotated[str, Kind('email')]], Role('destination')]",
    price: Decimal,
    /,
    database: "NotImported",  # noqa: F821
    *files: Path,
    schema: Annotated[httpx.Client, Role("target")] = UNSET,
    key: str = "a default",
    **headers: int,
) -> "Account":
    """Send it.

    Twice."""


def test_the_definition_has_the_kits_marks_and_no_default():
    assert LocalFunction(send, {"effect": "irreversible", "unsafe_skip": ["database"]}).definition == {
        "description": "Send it.\n\nTwice.",
        "effect": "irreversible",
        "moves_money": False,
        "arguments": {
            "type": "object",
            "properties": {
                "to": {"type": "array", "items": {"type": "string", "x-kind": "email"}, "x-role": "destination"},
                "price": {"type": "number"},
                "files": {"type": "array", "items": {"type": "string", "format": "path"}},
                "schema": {"x-role": "target"},
                "key": {"type": "string"},
            },
            "required": ["to", "price"],
            "additionalProperties": {"type": "integer"},
        },
    }


def test_every_sort_of_parameter_is_judged_and_none_can_pass_for_another():
    tool = LocalFunction(send, {"unsafe_skip": ["database"]})
    judged = tool.judged(tool.signature.bind(["a"], Decimal(2), object(), Path("f"), size=1))
    assert judged == {"to": ["a"], "price": 2, "files": ["f"], "key": "a default", "size": 1}
    with pytest.raises(Unfit, match="`price` is there twice"):
        tool.judged(tool.signature.bind(["a"], Decimal(2000), None, price=1))


def test_the_function_looks_the_same():
    async def look_up(account: "Annotated[Account, 'whose']", /, *, page: int = 1) -> "list[Phone]":
        """Look it up."""

    governed = Client().local(look_up)
    for read in (inspect.signature, inspect.getdoc, inspect.iscoroutinefunction, lambda each: each.__name__):
        assert read(governed) == read(look_up)
    assert get_type_hints(governed, include_extras=True) == get_type_hints(look_up, include_extras=True)


@pytest.mark.parametrize(
    ("function", "options", "named"),
    [
        (lambda: (yield), {"name": "a"}, "is a generator"),
        (lambda: None, {}, "can't be a tool's name"),
        (staticmethod(send), {}, "right above"),
        (partial(send), {}, "right above"),
        ("send", {}, "options by name"),
        (send, {"effect": "reads"}, "read, write or irreversible"),
        (send, {"timeout": 1}, "has no `timeout`"),
        (send, {"unsafe_skip": ["db"]}, "lists `db`"),
    ],
)
def test_a_mistake_shows_at_the_decoration(function, options, named):
    with pytest.raises(ClientError, match=named):
        Client().local(function, **options)


def test_a_sync_function_cannot_use_an_async_connection():
    with pytest.raises(ClientError, match="with a `Client`"):
        AsyncClient(http=httpx.AsyncClient(transport=httpx.AsyncBaseTransport())).local(send)


def test_an_error_crosses_to_another_process_without_its_real_values():
    copy = pickle.loads(pickle.dumps(ToolError("Failed.", None, True, ValueError("real"))))
    assert (str(copy), copy.ran, copy.original) == ("Failed.", True, None)
