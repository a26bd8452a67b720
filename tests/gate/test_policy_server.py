"""OPA down, slow, undefined or wrong: nothing runs."""

import asyncio
import logging
import os
import shutil
import signal
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web

from regogate.config import PolicyConfig
from regogate.policy.managed import managed_opa
from regogate.runtime.metrics import Metrics
from regogate.runtime.serving import listening
from support.commands import own_opa, suspend
from support.site import eventually, running_site, verdict

ENTRY = "regogate/decision.rego"


async def refused(site, code):
    response = await site.call("lab_note", text="canary-value")
    assert verdict(response) == (403, "denied", [code])
    assert site.lab_writes == []
    (record,) = await site.records(response)
    assert "canary-value" not in record["detail"] + response.text
    return record["detail"]


@pytest.fixture(scope="module")
async def edited_site(tmp_path_factory):
    async with running_site(tmp_path_factory.mktemp("edited")) as site:
        yield site


@pytest.mark.full
@pytest.mark.parametrize(
    ("rules", "code", "detail"),
    [
        ("other := 1", "policy_undefined", "undefined"),
        ('decision := "deny"', "policy_error", "decision: Input should be"),
        ("decision := 1", "policy_error", "decision: Input should be"),
        ("decision := true", "policy_error", "decision: Input should be"),
        ('decision := {"effect": "Allow"}', "policy_error", "decision.effect"),
        ('decision := {"effect": "allow", "reasons": "none"}', "policy_error", "decision.reasons"),
        ('decision := {"effect": "allow", "only_if": "x"}', "policy_error", "decision.only_if"),
        ('decision := {"effect": "allow", "limits": [{"key": "k"}]}', "policy_error", "decision.limits"),
        (
            'decision := {"effect": e} if {\n\tinput.call.lab\n\tsome e in ["allow", "deny"]\n}',
            "policy_error",
            "500: eval_conflict_error at regogate/decision.rego:",
        ),
        (
            'decision := {"effect": "deny"} if to_number(input.call.lab.note.arguments.text) > 1\n'
            'else := {"effect": "allow"}',
            "policy_error",
            "500: eval_builtin_error",
        ),
    ],
)
async def test_a_wrong_answer_from_real_opa_denies(edited_site, rules, code, detail):
    await edited_site.edit_policy(ENTRY, f"package regogate\n\n{rules}\n")
    assert detail in await refused(edited_site, code)


class StandInOpa:
    """Gives the answers that a real OPA can't be made to give."""

    def __init__(self):
        self.asked = []

    async def handle(self, request):
        if '"asks_for"' in await request.text():  # The test query, which the gateway sends by itself.
            return web.json_response({"result": {"effect": "deny"}})
        self.asked.append(request.path_qs)
        return web.json_response({"result": {"effect": "allow"}}) if request.path == "/moved" else self.answer()


@pytest.fixture(scope="module")
async def stand_in(tmp_path_factory):
    opa, app = StandInOpa(), web.Application()
    app.router.add_route("*", "/{path:.*}", opa.handle)
    async with (
        listening(app, "127.0.0.1", 0) as port,
        running_site(tmp_path_factory.mktemp("stand-in"), policy={"url": f"http://127.0.0.1:{port}"}) as site,
    ):
        yield opa, site


@pytest.mark.parametrize(
    "answer",
    [
        {"status": 307, "headers": {"Location": "/moved"}},
        {"status": 302, "headers": {"Location": "/moved"}},
        {"status": 502, "text": '{"result": {"effect": "allow"}}'},
        {"status": 401},
        {"text": ""},
        {"text": "<html>Sign in</html>", "content_type": "text/html"},
        {"text": '[{"result": {"effect": "allow"}}]'},
        {"text": '{"result": {"effect": "deny", "effect": "allow"}}'},
        {"text": '{"result": {"effect": "allow"}, "warning": {"code": "api_usage_warning"}}'},
        {"text": '{"result": {"effect": "allow"}}' + " " * 2**20},
    ],
    ids=lambda answer: str(answer)[:50],
)
async def test_a_wrong_answer_from_a_stand_in_denies_and_is_not_retried(stand_in, answer):
    opa, site = stand_in
    opa.answer, opa.asked = lambda: web.Response(**answer), []
    await refused(site, "policy_error")
    assert opa.asked == ["/v1/data/regogate/decision?strict-builtin-errors=true&provenance=true"]


async def test_a_hung_opa_denies_and_a_dead_one_comes_back_with_the_last_good_policy(own_site):
    site = await own_site(policy={"timeout_seconds": 1})
    foreign, pid = site.charge(tenant="globex"), own_opa(site)
    suspend(pid)
    assert "within 1 s" in await refused(site, "policy_unreachable")
    asked = [site.refund(foreign), site.refund("ch_missing"), site.agent("GET", "/readyz")]
    *refunds, readiness = await asyncio.gather(*asked)
    assert [verdict(each) for each in refunds] == [(403, "denied", ["policy_unreachable"])] * 2
    assert (readiness.status_code, readiness.json()) == (503, {"status": "not_ready", "policy": False, "store": True})
    assert (await site.agent("GET", "/healthz")).status_code == 200
    assert (await site.samples("regogate_policy_failures_total"))["policy_unreachable",] == 3

    site.gateway.policy._timeout = 30  # From here on, OPA is meant to answer.
    (site.folder / "policy" / ENTRY).write_text("package regogate\nbroken {{")
    os.kill(pid, signal.SIGKILL)
    await eventually(site.gateway.policy.answers)
    assert own_opa(site) != pid
    assert verdict(await site.call("lab_note")) == (200, "succeeded", [])


async def test_edits_go_live_and_a_broken_one_keeps_the_last_good_bundle(own_site, caplog):
    site = await own_site()
    first = (await site.records(await site.call("lab_note")))[0]["policy_revision"]
    rule = 'package regogate.policy.team\r\n\r\ndeny contains "no_notes" if input.call.lab.note\r\n'
    await site.edit_policy("new/folder/team.rego", rule.encode("utf-8-sig"))
    response = await site.call("lab_note", text="2")
    second = (await site.records(response))[0]["policy_revision"]
    assert verdict(response) == (403, "denied", ["no_notes"])
    assert await site.samples("regogate_policy_info") == {(second,): 1}

    async def failing(value):
        return await site.samples("regogate_policy_build_failing") == {(): value}

    with caplog.at_level(logging.ERROR):
        (site.folder / "policy/new/folder/team.rego").write_text(rule[:-12] + "{")
        await eventually(lambda: failing(1))
    assert "new/folder/team.rego:3" in caplog.text
    assert verdict(await site.call("lab_note", text="2")) == (403, "denied", ["no_notes"])

    await site.edit_policy("new/folder/team.rego", None)
    assert await failing(0)
    assert await site.gateway.policy.probe() == first != second
    assert len(site.lab_writes) == 1


async def test_the_managed_opa_answers_only_our_query(site, tmp_path):
    shutil.copytree(site.folder / "policy", tmp_path / "policy")
    async with (
        managed_opa(PolicyConfig(folder=tmp_path / "policy"), Metrics()) as opa,
        aiohttp.ClientSession("http://opa", connector=aiohttp.UnixConnector(opa.url.removeprefix("unix://"))) as http,
    ):

        async def status(method, path, token=opa.token):
            return (
                await http.request(method, path, json={"input": {}}, headers={"Authorization": f"Bearer {token}"})
            ).status

        query = "/v1/data/regogate/decision?strict-builtin-errors=true&provenance=true"
        assert await status("POST", query) == 200
        assert await status("POST", query, "guess") == 401
        others = [
            ("POST", f"{query}&explain=full"),
            ("PUT", "/v1/policies/x"),
            ("PUT", "/v1/data/x"),
            ("GET", "/v1/config"),
        ]
        assert [await status(*other) for other in others] == [401] * 4


async def test_calls_that_share_a_request_to_opa_each_get_their_own_verdict(own_site, monkeypatch):
    site = await own_site()
    rules = """package regogate.policy.numbers

deny contains "odd" if to_number(input.call.lab.note.arguments.text) % 2 == 1
"""
    await site.edit_policy("numbers.rego", rules)
    await site.call("lab_note", text="0")
    question, policy = await site.question((await site.records())[-1]["call"]), site.gateway.policy
    paths, query = [], policy._client.query
    monkeypatch.setattr(policy._client, "query", lambda *each: paths.append(each[1]) or query(*each))

    async def effects(*texts):
        calls = ({"lab": {"note": {"arguments": {"text": text}, "facts": {}}}} for text in texts)
        answers = await asyncio.gather(
            *(policy.decide(question | {"call": each}) for each in calls), return_exceptions=True
        )
        return [each.reason.code if isinstance(each, Exception) else (each[0].effect, each[1]) for each in answers]

    allowed, denied = ("allow", policy.revision), ("deny", policy.revision)
    assert await effects("1", "2", "2", "3") == [denied, allowed, allowed, denied]
    assert paths == ["system.batch"]
    assert await effects("1", "no number", "2") == [denied, "policy_error", allowed]


class Timeouts:
    """Stands in for `asyncio.timeout`. None runs out until the test says so."""

    def __init__(self):
        self.running = {}

    @asynccontextmanager
    async def timeout(self, seconds):
        async with asyncio.timeout(None) as limit:
            self.running[limit] = seconds
            try:
                yield
            finally:
                del self.running[limit]

    def run_out(self, up_to):
        for limit, seconds in self.running.items():
            if seconds <= up_to:
                limit.reschedule(asyncio.get_running_loop().time())


async def test_a_question_that_takes_too_long_denies_no_other_in_its_batch(own_site, monkeypatch):
    site, timeouts = await own_site(policy={"timeout_seconds": 30}), Timeouts()
    endless = "some a in numbers.range(1, 30000)\nsome b in numbers.range(1, 30000)\na * b < 0"
    rule = f'deny contains "slow" if {{\ninput.call.lab.note.arguments.text == "slow"\n{endless}\n}}\n'
    await site.edit_policy("slow.rego", f"package regogate.policy.slow\n\n{rule}")
    question = await site.question(await site.call("lab_note"))

    calls = ({"lab": {"note": {"arguments": {"text": text}, "facts": {}}}} for text in ("a", "slow", "b"))
    monkeypatch.setattr("regogate.policy.client.asyncio", timeouts)
    asked = [asyncio.create_task(site.gateway.policy.decide(question | {"call": each})) for each in calls]
    await eventually(lambda: len(timeouts.running) == 4)  # One for each question, and one for their batch.
    timeouts.run_out(20)
    await eventually(lambda: [each.done() for each in asked] == [True, False, True])
    timeouts.run_out(30)
    first, slow, last = await asyncio.gather(*asked, return_exceptions=True)

    assert (first[0].effect, slow.reason.code, last[0].effect) == ("allow", "policy_unreachable", "allow")
