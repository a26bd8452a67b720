"""`decide` alone, over every combination of what policy and the store can say."""

from dataclasses import replace
from itertools import product

import pytest

from regogate.core.decision import Case, State, decide
from regogate.core.question import Decision
from regogate.identity.callers import Operator
from regogate.ledger.counters import Claim
from regogate.ledger.holds import Hold

CAP, ALLOWANCE = Claim("cap", None, "cap", 5, 10, 60, "deny"), Claim("free", None, "free", 5, 10, 60, "hold")
HOLD = Hold("call", "acme", "agent", "opener", "digest", "definition", {"approver": 1}, [], 0, 100)
RANKS = {"deny": 0, "expire": 0, "hold": 1, "allow": 2}
EITHER = (False, True)


def person(name, tenant="acme", role="approver"):
    return Operator(name, frozenset({role}), frozenset({tenant}))


def case(effect="allow", tool_effect="write", **more):
    return Case(Decision(effect=effect), [CAP, ALLOWANCE], tool_effect, **{"digest": "digest"} | more)


def approved(**changes):
    return replace(State(hold=HOLD, approvers=[person("ann")], now=50), **changes)


def summary(verdict):
    return verdict.effect, *(each.code for each in verdict.reasons)


def test_only_an_allow_with_nothing_against_it_runs_at_once():
    for effect, tool_effect, missing, frozen, busy, full, cap, free in product(
        ("allow", "hold", "deny"), ("write", "irreversible"), *[EITHER] * 4, (5, 6), (5, 6)
    ):
        asked = case(effect, tool_effect, is_missing=missing)
        verdict = decide(asked, State({"cap": cap, "free": free}, frozen, busy, full))
        is_clear = (effect, tool_effect, missing, frozen, busy, cap, free) == (
            "allow",
            "write",
            False,
            False,
            False,
            5,
            5,
        )
        assert (verdict.effect == "allow") == is_clear
        assert RANKS[verdict.effect] <= RANKS[effect]
        assert bool(verdict.reasons) != is_clear
        assert verdict.effect != "hold" or (asked.may_be_held and not full and verdict.needs == {"approver": 1})


@pytest.mark.parametrize(
    ("asked", "state", "expected"),
    [
        (case("hold"), approved(), ("allow",)),
        (case("hold"), approved(used={"free": 99}), ("allow",)),
        (case("hold"), approved(used={"cap": 6}), ("deny", "approval_stale", "limit_exceeded")),
        (case("deny"), approved(), ("deny", "approval_stale", "no_rule")),
        (case("hold", is_missing=True), approved(), ("deny", "approval_stale", "not_found")),
        (case("hold", digest="other"), approved(), ("deny", "approval_stale")),
        (case("hold"), approved(now=100), ("expire", "approval_expired")),
        (case("hold"), approved(is_frozen=True), ("hold", "frozen")),
        (case("hold"), approved(is_busy=True), ("hold", "resource_busy")),
        *(
            (case("allow"), approved(approvers=people), ("hold", "more_approvals_needed"))
            for people in ([], [person("opener")], [person("ann", "globex")], [person("ann", role="auditor")])
        ),
        (
            Case(Decision(effect="hold", approvals=[{"quorum": 2}]), digest="digest"),
            approved(),
            ("hold", "more_approvals_needed"),
        ),
        (
            Case(Decision(effect="deny", reasons=[{"code": "policy_unreachable", "message": ""}])),
            approved(),
            ("hold", "policy_unreachable"),
        ),
    ],
)
def test_an_approved_call(asked, state, expected):
    assert summary(decide(asked, state)) == expected
