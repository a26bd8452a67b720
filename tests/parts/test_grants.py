"""An executor takes a grant once, for one request, for a short while."""

import jwt
import pytest

from regogate.protocol.grant import Grant, GrantRefused, GrantSpent, GrantTaker

KEY, GRANT = b"k" * 32, Grant("call_1", "acme", "support")


@pytest.fixture
def now():
    return [1000.5]


@pytest.fixture
def taker(now):
    return GrantTaker(KEY, "payments", lambda: now[0])


def signed(key=KEY, **changes):
    return GRANT.sign(key, **{"executor": "payments", "scope": "run", "body": b"{}", "now": 1000.6} | changes)


def test_a_grant_works_once(taker):
    token = signed()
    assert taker.take(token, scope="run", body=b"{}") == GRANT
    with pytest.raises(GrantSpent):
        taker.take(token, scope="run", body=b"{}")


@pytest.mark.parametrize(
    "token",
    [
        "",
        "\udcff",
        signed(b"x" * 32),
        signed(executor="mail"),
        signed(scope="facts"),
        signed(body=b"{ }"),
        signed(now=1000.4),
        signed(now=1010),
        jwt.encode(jwt.decode(signed(), options={"verify_signature": False}), None, algorithm="none"),
    ],
    ids=["none", "junk", "key", "executor", "read-only", "body", "before start", "future", "unsigned"],
)
def test_any_other_grant_is_refused(taker, token):
    with pytest.raises(GrantRefused):
        taker.take(token, scope="run", body=b"{}")


def test_a_spent_grant_stays_dead_after_it_is_forgotten_and_the_clock_is_set_back(taker, now):
    token = signed()
    now[0] = 1030.5
    taker.take(token, scope="run", body=b"{}")
    now[0] = 1030.7
    taker.take(signed(now=1030.7), scope="run", body=b"{}")
    assert len(taker._spent) == 1
    now[0] = 1001
    with pytest.raises(GrantRefused, match="out of date"):
        taker.take(token, scope="run", body=b"{}")
