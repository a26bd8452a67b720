"""Seeded random histories of calls, retries, approvals, freezes, expiry and crashes, also of a local tool.

The gate, its operations and the SQLite store are real. OPA and the executor are stand-ins, so that
thousands of steps are quick, and so that the executor can check each invariant at the moment of the effect.
"""

import asyncio
import contextlib
import json
import random
import time
from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from regogate.config import Config
from regogate.core import permits
from regogate.core.call import Call
from regogate.core.question import Decision
from regogate.edges import server
from regogate.executor import Executor
from regogate.identity import api_keys
from regogate.operations.deployment import scaffold
from regogate.protocol.calls import CallRequest, Refusal
from regogate.protocol.errors import Conflict
from regogate.protocol.execution import Outcome
from regogate.protocol.permits import PermitRequest, Report
from regogate.tools import pins
from regogate_agents.demo.ports import free_port
from support import stores

CAP, WINDOW, AUTOMATIC, TTL = 1000, 600, 150, 200
WORTH_SEEING = {"automatic", "approved", "replayed", "unknown", "frozen", "limit_exceeded", "put_back"}

bank = Executor("bank")


@bank.tool(moves_money=True)
async def pay(invoice: int, amount: int) -> None: ...


@dataclass
class Intent:
    """Something that the agent means to have done once, however often it asks."""

    invoice: int
    amount: int
    key: str | None
    paid_at: list[float] = field(default_factory=list)


class World:
    """The agent, the people, the clock, and the stand-ins for OPA and the executor."""

    service, worth_seeing = "bank", WORTH_SEEING

    def __init__(self, folder, seed):
        self.random, self.now = random.Random(seed), time.time()
        settings = {
            "store": stores.section(),
            "agent_port": {"listen": free_port()},
            "operator_port": {"listen": free_port()},
            "principals": {"agent": {"permissions": ["bank.pay", "local.call"]}},
            "operators": {name: {"roles": ["approver", "admin"]} for name in ("one", "two")},
            "executors": {"bank": {"url": f"http://127.0.0.1:{free_port()}"}},
        }
        self.path = folder / "regogate.yaml"
        self.path.write_text(json.dumps(settings))
        self.config = Config.load(self.path)
        scaffold.generate_secrets(self.config)
        pins.save(
            self.config.tools_file,
            {"bank": (own := bank.manifest()), "local": own.model_copy(update={"service": "local"})},
        )
        self.keys = {name: api_keys.add(self.config.keys_file, name) for name in ("agent", "one", "two")}
        self.intents, self.effects, self.breaches, self.seen = [], {}, set(), Counter()
        self.held_at, self.votes, self.frozen, self.crashing = {}, {}, False, False

    # The stand-ins.

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        pass

    async def decide(self, question):
        await self.dawdle()
        if self.random.random() < 0.05:
            raise Refusal("policy_unreachable", "Down.")
        amount = question["call"][self.service]["pay"]["arguments"]["amount"]
        limits = [{"key": "paid", "amount": amount, "max": CAP, "window_seconds": WINDOW}]
        held = {"effect": "hold", "approvals": [{"quorum": 2, "ttl_seconds": TTL}]}
        return Decision.model_validate(
            {"effect": "allow", "limits": limits} | (held if amount > AUTOMATIC else {})
        ), "r"

    async def facts(self, *_, **__):
        await self.dawdle()
        return {}

    async def run(self, permit):
        call, intent = permit.grant.call, self.intents[permit.action.arguments["invoice"]]
        if self.random.random() < 0.15:
            self.seen["put_back" if intent.amount > AUTOMATIC else "unreachable"] += 1
            return Outcome.because("failed", "executor_unreachable", "Down.")
        status = self.random.choice(["succeeded"] * 5 + ["failed", "unknown"])
        if status == "succeeded" or (status == "unknown" and self.random.random() < 0.5):
            self.take_effect(call, intent)
        await asyncio.sleep(3600 if self.crashing else 0)
        return Outcome.because(status, "chance", "By chance.")

    async def reconcile(self, *_):
        return Outcome.because("unknown", "backend_error", "This tool can't find out.")

    async def dawdle(self):
        await asyncio.sleep(self.random.choice([0, 0, 0.001]))

    def take_effect(self, call, intent):
        with stores.connected(self.config) as disk:
            recorded = disk.execute("SELECT 1 FROM audit WHERE subject = ? AND status = 'running'", (call,)).fetchone()
        spent = sum(each.amount for each in self.intents for at in each.paid_at if at > self.now - WINDOW)
        approved = len(self.votes.get(call, ())) == 2 and self.now < self.held_at[call] + TTL
        checks = {
            "an effect with no earlier record": recorded,
            "a second execution": not intent.paid_at and call not in self.effects,
            "an exceeded limit": spent + intent.amount <= CAP,
            "a write while frozen": not self.frozen,
            "a held call without its approvals": intent.amount <= AUTOMATIC or approved,
        }
        self.breaches |= {breach for breach, holds in checks.items() if not holds}
        self.effects[call] = intent
        intent.paid_at.append(self.now)
        self.seen["approved" if intent.amount > AUTOMATIC else "automatic"] += 1

    # What can happen.

    async def start(self):
        self.stack = contextlib.AsyncExitStack()
        self.gateway = gateway = await self.stack.enter_async_context(server.gateway(self.config, self.path))
        gateway.transitions.clock.source = lambda: self.now
        self.session = await gateway.sessions.authenticate(self.keys["agent"])
        self.people = [gateway.directory.operator(self.keys[name]) for name in ("one", "two")]
        self.approvals, self.oversight = gateway.operations.approvals, gateway.operations.oversight

    async def submit(self, arguments, key):
        return await self.gateway.intake.submit(
            Call(self.session, CallRequest(tool="bank_pay", arguments=arguments), key)
        )

    async def send(self, intent):
        answer = await self.submit({"invoice": intent.invoice, "amount": intent.amount}, intent.key)
        if answer.status == "pending":
            self.held_at.setdefault(answer.id, self.now)
        self.seen.update([answer.status, *(each.code for each in answer.reasons), *["replayed"] * answer.replayed])

    async def new_call(self):
        key = self.random.choice([None, f"key-{len(self.intents)}"])
        self.intents.append(intent := Intent(len(self.intents), self.random.randint(1, 250), key))
        await asyncio.gather(*(self.send(intent) for _ in range(self.random.choice([1, 1, 3]))))

    async def retry(self):
        # Without a key, a success is recognised for five minutes, and after that the same request is a new one.
        live = [each for each in self.intents[-15:] if each.key or all(self.now - at < 300 for at in each.paid_at)]
        if live:
            await self.send(self.random.choice(live))

    async def vote(self):
        person = self.random.choice(self.people)
        if queue := await self.approvals.pending(person):
            held = self.random.choice(queue)
            self.held_at.setdefault(held["id"], self.now)
            with contextlib.suppress(Conflict):
                if self.random.random() < 0.1:
                    await self.approvals.reject(person, held["id"], held["digest"], "")
                else:
                    self.votes.setdefault(held["id"], set()).add(person.id)
                    await self.approvals.approve(person, held["id"], held["digest"], "")

    async def settle(self):
        for call in (await self.oversight.calls(self.people[0], "unknown"))[:2]:
            await self.oversight.settle(
                self.people[0], call["id"], "succeeded" if call["id"] in self.effects else "failed", ""
            )

    async def burst(self):
        moves = self.random.choices([self.new_call, self.retry, self.vote], [2, 2, 3], k=self.random.randint(1, 8))
        await asyncio.gather(*(move() for move in moves))

    async def pass_time(self):
        self.now += self.random.choice([1, 30, 90, 250])
        if self.random.random() < 0.5:
            await self.gateway.recovery.sweep()

    async def flip_freeze(self):
        if self.frozen:
            await self.oversight.unfreeze(self.people[0], None, None)
            self.frozen = False
        elif self.random.random() < 0.3:
            await self.oversight.freeze(self.people[0], None, None, "")
            self.frozen = True

    async def crash(self):
        self.crashing, cut_off = True, asyncio.create_task(self.burst())
        await asyncio.sleep(self.random.choice([0.002, 0.03]))
        while not cut_off.done() or self.gateway.intake._tasks:
            for task in (cut_off, *self.gateway.intake._tasks):
                task.cancel()
            await asyncio.sleep(0)
        await self.stack.aclose()
        self.crashing = False
        await self.start()


class LocalWorld(World):
    """The agent runs the tool itself, and may lose a permit or a report."""

    service, worth_seeing = "local", WORTH_SEEING - {"put_back"} | {"no_report"}

    async def submit(self, arguments, key):
        asked = PermitRequest(tool="pay", arguments=arguments)
        return await self.use(await self.gateway.permits.ask(self.session, asked, key))

    async def use(self, answer):
        if answer.status != "permitted":
            return answer
        status = self.random.choice(["succeeded"] * 5 + ["failed", "unknown", None])
        if status == "succeeded" or (status != "failed" and self.random.random() < 0.5):
            self.take_effect(answer.id, self.intents[answer.arguments["invoice"]])
        if status:
            report = Report(status=status, ran=status != "failed")
            return await self.gateway.permits.report(self.session, answer.id, report)
        return answer

    async def vote(self):
        await super().vote()
        await asyncio.gather(*map(self.collect, [*self.votes][-2:] * 2))

    async def collect(self, call):
        await self.use(await self.gateway.permits.collect(self.session, call, 0))

    async def pass_time(self):
        await super().pass_time()
        await self.gateway.recovery.recover()
        unknown = await self.oversight.calls(self.people[0], "unknown")
        self.seen.update(call["reasons"][0]["code"] for call in unknown)


async def play(tmp_path, monkeypatch, seed, until, at_least=0, kind=World):
    """Tasks draw from the seed in the order that they happen to run, so `until` can take few steps or many."""
    world = kind(tmp_path, seed)
    # A crash cuts a report off, where a hang-up does not.
    monkeypatch.setattr(permits, "asyncio", SimpleNamespace(shield=lambda work: work))
    monkeypatch.setattr(server, "connected_policy", lambda *_: world)
    monkeypatch.setattr(server, "Executors", lambda *_: world)
    await world.start()
    try:
        moves = {world.burst: 20, world.pass_time: 6, world.flip_freeze: 3, world.settle: 2, world.crash: 1}
        for step in range(1, 2001):
            await world.random.choices([*moves], [*moves.values()])[0]()
            if step >= at_least and until(world):
                break
    finally:
        await world.stack.aclose()
    return world


@pytest.mark.parametrize(
    ("kind", "seed"), [(World, 1), (World, 2), (World, 3), pytest.param(LocalWorld, 1, marks=pytest.mark.full)]
)
async def test_no_history_breaks_a_promise(tmp_path, monkeypatch, kind, seed):
    world = await play(tmp_path, monkeypatch, seed, lambda world: world.seen.keys() >= kind.worth_seeing, 300, kind)
    assert world.breaches == set()
    assert world.seen.keys() >= kind.worth_seeing
    with stores.connected(world.config) as disk:
        statuses = dict(disk.execute("SELECT id, status FROM calls"))
        ((counted, reserved),) = disk.execute("SELECT sum(used), (SELECT sum(amount) FROM reservations) FROM counters")
    assert {statuses[call] for call in world.effects} <= {"succeeded", "unknown", *["running"] * (kind is LocalWorld)}
    assert {call for call, status in statuses.items() if status == "succeeded"} <= world.effects.keys()
    assert "expired" in statuses.values()
    assert counted == reserved


@pytest.mark.parametrize(
    ("taken_out", "stand_in", "breach"),
    [
        ("core.retries.rules.Request.earlier", lambda: None, "a second execution"),
        ("ledger.counters.reserve", None, "an exceeded limit"),
        ("ledger.freezes.stops", lambda: False, "a write while frozen"),
        ("core.approvals.shortfall", None, "a held call without its approvals"),
    ],
)
async def test_it_notices_when_a_safeguard_is_taken_out(tmp_path, monkeypatch, taken_out, stand_in, breach):
    monkeypatch.setattr(f"regogate.{taken_out}", lambda *_, **__: stand_in)
    assert breach in (await play(tmp_path, monkeypatch, 1, lambda world: breach in world.breaches)).breaches
