"""Each check passes made-up evidence that is sound, and fails it after one change."""

from dataclasses import replace

import pytest

from chaos import checks, faults
from chaos.__main__ import passes
from chaos.evidence import AUTOMATIC, CAP, WAYS, Evidence, Intent, Retry, Send, Strike
from chaos.figures import Figures
from regogate.ledger.audit.chain import timestamp


def note(evidence, call, time, event, status, **more):
    record = {"call": call, "tenant": "acme", "tool": "payments_refund", "time": timestamp(time), "reasons": []}
    evidence.records.append(record | {"event": event, "status": status} | more)


def refund(evidence, call, charge, amount, currency="usd", held=False):
    arguments = {"charge_id": charge, "amount_minor": amount, "currency": currency}
    intent = Intent("acme", "payments_refund", arguments, approved=held, may_have_run=True)
    evidence.intents[charge, amount] = intent
    status, verdict = ("pending", "hold") if held else ("running", "allow")
    note(evidence, call, 10, "decision", status, verdict=verdict, arguments=dict(arguments))
    if held:  # The executor was out of reach at its first approval.
        note(evidence, call, 10, "released", "running")
        note(evidence, call, 10, "approval_deferred", "pending")
        note(evidence, call, 10, "released", "running")
    note(evidence, call, 13, "outcome", "succeeded")
    evidence.sends.append(Send(call, 11, allowed=True))
    entry = {"id": f"re_{call}", "charge": charge, "amount": amount, "currency": currency}
    evidence.refunds.append(entry | {"metadata": {"regogate_call": call}})
    evidence.answers.add((call, "succeeded"))


def append(evidence, call, number):
    evidence.wanted_notes[number] = Intent("acme", "notes_append", {"number": number}, may_have_run=True)
    note(evidence, call, 10, "decision", "running", verdict="allow", arguments={"number": number}, tool="notes_append")
    note(evidence, call, 13, "outcome", "succeeded")
    evidence.sends.append(Send(call, 11, allowed=True))
    evidence.notes.append((call, number))


def sound():
    """Both limits are exactly full."""
    evidence = Evidence(strikes=[Strike("kill gateway", 12, held="small", recovery=5)])
    refund(evidence, "small", "ch_1", AUTOMATIC)
    refund(evidence, "large", "ch_2", CAP, "aaa", held=True)
    append(evidence, "plain", 1)
    evidence.retries += [Retry(way, "plain", 14) for way in WAYS]
    evidence.records.append({"call": "large", "event": "replayed"})
    over = {"arguments": {"amount_minor": 1, "currency": "aaa"}, "reasons": [{"code": "limit_exceeded"}]}
    note(evidence, "over", 14, "decision", "denied", verdict="deny", **over)
    return evidence


def small(evidence):
    return evidence.intents["ch_1", AUTOMATIC]


def resend(evidence, **changes):
    evidence.sends[0] = replace(evidence.sends[0], **changes)


def retry(evidence, index, **changes):
    evidence.retries[index] = replace(evidence.retries[index], **changes)


def unapproved(evidence):
    refund(evidence, "held", "ch_3", 1, held=True)
    evidence.intents["ch_3", 1].approved = False


BREACHES = {
    "was sent, and the log has no allow": (checks.allowed_first, lambda e: e.sends.append(Send("over", 15, None))),
    "before its allow was in the store": (checks.allowed_first, lambda e: resend(e, allowed=False)),
    "small was sent before its allow": (checks.allowed_first, lambda e: resend(e, time=9, allowed=None)),
    "gone back to pending": (checks.allowed_first, lambda e: e.records.pop(5)),
    "ch_2 was made, and no call asked for it": (checks.allowed_first, lambda e: e.sends.pop(1)),
    "note 1 was made, and no call asked for it": (checks.allowed_first, lambda e: e.sends.pop()),
    "policy forbids it": (checks.allowed_first, lambda e: setattr(small(e), "forbidden", True)),
    "other arguments": (checks.allowed_first, lambda e: e.records[0]["arguments"].update(amount_minor=1)),
    "ran with no approval": (checks.allowed_first, unapproved),
    "was sent 2 times": (checks.at_most_once, lambda e: e.sends.append(e.sends[0])),
    "was made 2 times": (checks.at_most_once, lambda e: [refund(e, call, "ch_3", 1) for call in ("one", "two")]),
    "note 1 was made 2 times, by plain and retry": (checks.at_most_once, lambda e: append(e, "retry", 1)),
    "over its cap": (checks.within_limits, lambda e: refund(e, "more", "ch_3", 1, "aaa")),
    "over the limit": (checks.within_limits, lambda e: refund(e, "more", "ch_1", 1)),
    "gone was answered as denied": (checks.nothing_lost, lambda e: e.answers.add(("gone", "denied"))),
    "small was answered as unknown": (checks.nothing_lost, lambda e: e.answers.add(("small", "unknown"))),
    "never got an outcome": (checks.outcomes_true, lambda e: note(e, "open", 15, "decision", "running")),
    "ended as failed": (checks.outcomes_true, lambda e: note(e, "small", 15, "reconciled", "failed")),
    "ended as pending": (checks.outcomes_true, lambda e: note(e, "large", 15, "approval_deferred", "pending")),
    "plain had an effect": (checks.outcomes_true, lambda e: note(e, "plain", 15, "reconciled", "failed")),
    "small had no effect": (checks.outcomes_true, lambda e: e.refunds.pop(0)),
    "plain had no effect": (checks.outcomes_true, lambda e: e.notes.pop()),
    "told that nothing ran": (checks.outcomes_true, lambda e: setattr(small(e), "may_have_run", False)),
    "was edited": (checks.chains_verify, lambda e: e.unverified.append("record 2 of chain main was edited")),
    "never returned": (checks.service_returns, lambda e: setattr(e.strikes[0], "recovery", None)),
    "an internal error": (checks.no_internal_errors, lambda e: e.errors.append("a call met an internal error")),
    "took 5.1 s": (checks.returns_in_time, lambda e: setattr(e.strikes[0], "recovery", 5.1)),
    "still unknown": (checks.nothing_left_unknown, lambda e: note(e, "open", 15, "outcome", "unknown")),
}

SHORTFALLS = {
    "faults between grant and outcome: 0, under 1": lambda e: setattr(e.strikes[0], "time", 13.5),
    "calls that succeeded: 3, under 4": lambda e: setattr(e, "unanswered", 3),
    "approved calls that ran: 0, under 1": lambda e: e.records[2].update(verdict="allow"),
    "calls that a retry joined: 0, under 1": lambda e: e.records.pop(-2),
    "caps reached: 0, under 1": lambda e: e.refunds[1].update(amount=CAP - 1),
    "ended notes joined after silence: 0, under 1": lambda e: e.retries.pop(0),
    "ended notes joined after hanging up: 0, under 1": lambda e: retry(e, 1, time=12),
    "ended notes joined after cancelling: 0, under 1": lambda e: retry(e, 2, call="small"),
}


def test_sound_evidence_passes():
    assert passes(sound(), fault_count=1, calls=3)


@pytest.mark.parametrize("words", BREACHES)
def test_a_breach_fails_its_own_check_and_the_run(words):
    check, change = BREACHES[words]
    change(evidence := sound())
    assert {each: [words in breach for breach in found] for each, found in checks.breaches(evidence).items()} == {
        check: [True]
    }
    assert not passes(evidence, fault_count=1, calls=3)


def test_no_check_is_left_untried():
    assert {check for check, _ in BREACHES.values()} == set(checks.ALL)


@pytest.mark.parametrize("words", SHORTFALLS)
def test_a_run_that_proved_too_little_fails(words):
    SHORTFALLS[words](evidence := sound())
    assert Figures.of(evidence).shortfalls(faults=1, calls=3) == [words]
    assert not passes(evidence, fault_count=1, calls=3)


def test_a_run_that_was_cut_short_fails():
    assert Figures.of(sound()).shortfalls(faults=2, calls=5) == ["faults: 1, under 2", "calls: 4, under 5"]


@pytest.mark.parametrize("store", faults.KINDS)
def test_a_seed_gives_one_plan_with_every_kind(store):
    plan = faults.plan(1, store, 200)
    assert plan == faults.plan(1, store, 200) != faults.plan(2, store, 200)
    assert len(plan) == 200
    assert {each.make for each in plan} == {*faults.KINDS[store], faults.kill_everything}
    long_forms = {(make, seconds) for make, seconds in faults.KINDS[store].items() if seconds}
    assert long_forms <= {(each.make, each.seconds) for each in plan}
