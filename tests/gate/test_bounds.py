"""The stated limits on size, calls in flight and rate; and metrics that a caller can't inflate."""

import asyncio

import pytest

from regogate.config import Limits
from regogate.runtime.metrics import MAX_REASON_CODES, Metrics
from regogate.sessions.admission import Admission, Overloaded
from support.site import eventually, verdict


@pytest.mark.parametrize("path", ["/v1/calls", "/mcp"])
async def test_a_body_past_the_limit_is_refused(site, path):
    async def chunks():
        for _ in range(129):
            yield b" " * 2**16

    for content in (b" " * (8 * 2**20 + 1), chunks()):
        response = await site.agent("POST", path, content=content)
        assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")
        assert "8,388,608 bytes" in response.text
    assert verdict(await site.call("lab_note", text="x " * 650_000)) == (200, "succeeded", [])


async def test_a_result_past_the_limit_is_withheld_and_the_status_stays_true(own_site):
    site = await own_site(limits={"result_bytes": 2000})
    assert verdict(await site.call("lab_read_big", size=1998)) == (200, "succeeded", [])
    assert verdict(await site.call("lab_read_big", size=1999)) == (200, "failed", ["result_too_large"])
    written = await site.call("lab_write_big", size=1999)
    assert (verdict(written), written.json()["result"]) == ((200, "succeeded", ["result_too_large"]), None)


async def test_one_principal_at_its_limit_does_not_stop_another(own_site):
    site = await own_site(limits={"in_flight_per_principal": 2})
    slow = [asyncio.create_task(site.call("lab_wait", label=label)) for label in "ab"]
    await eventually(lambda: len(site.lab_writes) == 2)
    refused = await site.call("lab_note")
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert verdict(await site.call("no_such_tool", who="globex"))[0] == 422
    site.executors["lab"].released.set()
    await asyncio.gather(*slow)
    assert site.lab_writes == ["wait", "wait"]
    assert verdict(await site.call("lab_note")) == (200, "succeeded", [])


async def test_a_principal_past_its_rate_is_refused(own_site):
    site = await own_site(limits={"requests_per_second": 1})
    answers = await asyncio.gather(*(site.call("lab_note", text=str(number)) for number in range(20)))
    assert {each.status_code for each in answers} == {200, 429}
    assert len(site.lab_writes) == sum(each.status_code == 200 for each in answers)


def test_the_rate_refills_with_time_and_saves_up_one_second():
    now = [0.0]
    admission = Admission(Limits(requests_per_second=4), lambda: now[0])

    def admitted(principal):
        for count in range(100):
            try:
                admission.count_request(principal)
            except Overloaded:
                return count
        return None

    assert [admitted("a"), admitted("b")] == [4, 4]
    now[0] = 0.5
    assert admitted("a") == 2
    now[0] = 100
    assert admitted("a") == 4


def test_the_gateway_has_a_limit_of_its_own():
    admission = Admission(Limits(in_flight=1))
    admission.enter("a")
    with pytest.raises(Overloaded):
        admission.enter("b")
    admission.leave("a")
    admission.enter("b")


def test_each_that_floods_the_gateway_leaves_as_much_room_as_it_takes():
    admission, taken = Admission(Limits()), []
    for principal in range(10):
        for count in range(1000):
            try:
                admission.enter(str(principal))
            except Overloaded:
                taken.append(count)
                break
    assert taken == [128, 128, 128, 64, 32, 16, 8, 4, 2, 1]


async def test_overload_is_refused_while_the_calls_ahead_of_it_are_stuck(own_site):
    site = await own_site(limits={"in_flight": 8})
    flood = [asyncio.create_task(site.call("lab_wait", label=str(number))) for number in range(40)]
    await eventually(lambda: sum(each.done() for each in flood) == 36 and len(site.lab_writes) == 4)
    assert {each.result().status_code for each in flood if each.done()} == {429}
    assert verdict(await site.refund(site.charge(tenant="globex"), who="globex")) == (200, "succeeded", [])
    site.executors["lab"].released.set()
    await asyncio.gather(*flood)
    assert site.lab_writes == ["wait"] * 4


async def test_metrics_count_what_happened_under_labels_that_the_caller_did_not_choose(own_site):
    site = await own_site()
    for tool in ("lab_note", "lab_wipe", "lab_shred", "lab_crash", "minted_1", "minted_2"):
        await site.call(tool)
    await site.agent("GET", "/minted")
    assert await site.samples("regogate_decisions_total") == {
        ("allow", "none", "lab_note"): 1,
        ("allow", "none", "lab_crash"): 1,
        ("deny", "no_wiping", "lab_wipe"): 1,
        ("hold", "irreversible", "lab_shred"): 1,
        ("deny", "unknown_tool", "unknown"): 2,
    }
    assert await site.samples("regogate_outcomes_total") == {("succeeded", "lab_note"): 1, ("unknown", "lab_crash"): 1}
    stages = await site.samples("regogate_stage_seconds_count")
    assert [stages[stage,] for stage in ("total", "record", "policy", "execute")] == [6, 6, 4, 2]
    assert "minted" not in (await site.operator("GET", "/metrics")).text


def test_reason_codes_that_a_policy_builds_from_arguments_are_capped():
    metrics = Metrics()
    for number in range(MAX_REASON_CODES + 50):
        metrics.decided("tool", "deny", f"code_{number}")
    labels = {"tool": "tool", "effect": "deny", "reason": "other"}
    assert metrics.registry.get_sample_value("regogate_decisions_total", labels) == 50
