"""An executor takes a grant once, for one request, for a short while."""

import jwt
import pytest

from regogate.protocol.grant import Grant, GrantRefused, GrantTaker

KEY, GRANT = b"k" * 32, Grant("call_1", "acme", "support")


@pytest.fixture
def clocks():
    return {"wall": 1000.5, "monotonic": 0}


@pytest.fixture
def taker(clocks):
    return GrantTaker(KEY, "payments", lambda: clocks["wall"], lambda: clocks["monotonic"])


def signed(taker, key=KEY, **changes):
    claims = {"executor": "payments", "scope": "run", "body": b"{}", "challenge": taker.challenge(), "now": 1000.6}
    return GRANT.sign(key, **claims | changes)


def take(taker, token):
    return taker.take(token, scope="run", body=b"{}")


def test_a_grant_works_once(taker):
    token = signed(taker)
    assert take(taker, token) == GRANT
    for _ in range(2):
        with pytest.raises(GrantRefused, match="already used"):
            take(taker, token)
        taker.challenge()


@pytest.mark.parametrize(
    "change",
    [
        {"key": b"x" * 32},
        {"executor": "mail"},
        {"scope": "facts"},
        {"body": b"{ }"},
        {"challenge": "0" * 32},
        {"now": 970},
        {"now": 1010},
    ],
    ids=["key", "executor", "read-only", "body", "challenge", "past", "future"],
)
def test_any_other_grant_is_refused(taker, change):
    with pytest.raises(GrantRefused):
        take(taker, signed(taker, **change))


def test_what_is_not_signed_is_refused(taker):
    claims = jwt.decode(signed(taker), options={"verify_signature": False})
    for token in (jwt.encode(claims, None, algorithm="none"), "", "\udcff"):
        with pytest.raises(GrantRefused, match="not signed"):
            take(taker, token)


def test_a_spent_grant_stays_dead_after_a_restart_with_the_clock_set_back(taker):
    take(taker, token := signed(taker))
    restarted = GrantTaker(KEY, "payments", lambda: 1000.5, lambda: 0)
    restarted.challenge()
    with pytest.raises(GrantRefused, match="already used"):
        take(restarted, token)
    assert take(restarted, signed(restarted)) == GRANT


def test_a_clock_that_is_set_back_does_not_lengthen_a_grant(taker, clocks):
    token = signed(taker)
    clocks["monotonic"] += 29
    assert take(taker, token) == GRANT
    token = signed(taker)
    clocks["monotonic"] += 30
    with pytest.raises(GrantRefused, match="too late"):
        take(taker, token)
