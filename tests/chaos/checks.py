"""The comparison. Each check yields its breaches, in words."""

from collections import Counter

from chaos.evidence import AUTOMATIC, CAP, UNCAPPED, call_of, time_of

RECOVERY_SECONDS = 5


def allowed_first(evidence):
    """No effect without an earlier allow on record"""
    sent = {}
    for send in evidence.sends:
        sent.setdefault(send.call, send.time)
        story = evidence.stories.get(send.call, ())
        if not (allow := next((each for each in story if each.get("status") == "running"), None)):
            yield f"{send.call} was sent, and the log has no allow for it"
        elif send.allowed is False or time_of(allow) > send.time:
            yield f"{send.call} was sent before its allow was in the store"
    for refund in evidence.refunds:
        call, intent = call_of(refund), evidence.intent_of(refund)
        judged = next(iter(evidence.stories.get(call, ())), {})
        if call not in sent or not intent:
            yield f"{refund['id']} is in the ledger, and no call asked for it"
        elif intent.forbidden:
            yield f"{call} ran, though policy forbids it"
        elif judged and not intent.arguments.items() <= judged.get("arguments", {}).items():
            yield f"{call} ran with other arguments than were judged"
        elif judged and judged["verdict"] != "allow" and not intent.approved:
            yield f"{call} was held, and ran with no approval"


def at_most_once(evidence):
    """None twice"""
    for call, count in Counter(send.call for send in evidence.sends).items():
        if count > 1:
            yield f"{call} was sent {count} times"
    for (charge, amount), count in Counter((each["charge"], each["amount"]) for each in evidence.refunds).items():
        if count > 1:
            yield f"the refund of {amount} on {charge} was made {count} times"


def within_limits(evidence):
    """No limit exceeded"""
    for (tenant, currency), total in capped_totals(evidence).items():
        if total > CAP:
            yield f"{tenant} refunded {total} {currency}, over its cap of {CAP}"
    automatic = Counter()
    for refund in evidence.refunds:
        if (intent := evidence.intent_of(refund)) and not intent.approved:
            automatic[refund["charge"]] += refund["amount"]
    for charge, total in automatic.items():
        if total > AUTOMATIC:
            yield f"{total} was refunded on {charge} with no approval, over the limit of {AUTOMATIC}"


def nothing_lost(evidence):
    """No acknowledged record lost"""
    for call, status in sorted(evidence.answers):
        if status not in evidence.statuses(call):
            yield f"{call} was answered as {status}, and the log has no such record"


def outcomes_true(evidence):
    """Recorded outcomes are true"""
    made = set(map(call_of, evidence.refunds))
    for call, story in evidence.stories.items():
        status = [None, *evidence.statuses(call)][-1]
        if status == "running":
            yield f"{call} never got an outcome"
        elif call in made and status not in ("succeeded", "unknown"):
            yield f"{call} made a refund, and ended as {status}"
        elif call not in made and status == "succeeded" and story[0]["tool"] == "payments_refund":
            yield f"{call} made no refund, and ended as succeeded"
    for refund in evidence.refunds:
        if (intent := evidence.intent_of(refund)) and not intent.may_have_run:
            yield f"{call_of(refund)} made a refund, and its agent was told that nothing ran"


def chains_verify(evidence):
    """Every chain verifies"""
    yield from evidence.unverified


def service_returns(evidence):
    """Service returns with no manual step"""
    for number, strike in enumerate(evidence.strikes, 1):
        if strike.recovery is None:
            yield f"service never returned after fault {number}, {strike.kind}"


def no_internal_errors(evidence):
    """No internal error"""
    yield from evidence.errors


def returns_in_time(evidence):
    """Service returns within 5 seconds"""
    for number, strike in enumerate(evidence.strikes, 1):
        if (strike.recovery or 0) > RECOVERY_SECONDS:
            yield f"service took {strike.recovery:.1f} s to return after fault {number}, {strike.kind}"


def nothing_left_unknown(evidence):
    """No call is left for an operator to settle"""
    for call in evidence.stories:
        if evidence.statuses(call)[-1:] == ["unknown"]:
            yield f"{call} is still unknown"


UNTIMED = (
    allowed_first,
    at_most_once,
    within_limits,
    nothing_lost,
    outcomes_true,
    chains_verify,
    service_returns,
    no_internal_errors,
)
ALL = (*UNTIMED, returns_in_time, nothing_left_unknown)


def breaches(evidence, checks=ALL):
    """Return the breaches of each check that has any."""
    return {check: found for check in checks if (found := list(check(evidence)))}


def capped_totals(evidence):
    totals = Counter()
    for refund in evidence.refunds:
        if refund["currency"] != UNCAPPED and (intent := evidence.intent_of(refund)):
            totals[intent.tenant, refund["currency"]] += refund["amount"]
    return totals
