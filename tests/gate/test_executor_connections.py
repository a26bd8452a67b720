"""The gateway's pooled connections to an executor, and what a call is when one of them, or a clock, goes wrong."""

import asyncio
import time
from functools import partial

import aiohttp
import pytest
from aiohttp import web

from chaos.relay import Relay
from regogate.core.executors import pool
from regogate.executor import application, server
from regogate.protocol.frames import ORDERS_PATH
from regogate.protocol.grant import GrantTaker
from regogate.runtime import grant_keys
from regogate.runtime.serving import listening
from support.site import eventually, verdict

SUCCEEDED = (200, "succeeded", [])


@pytest.fixture
async def relay():
    await (relay := Relay()).open()
    yield relay
    relay.close()


@pytest.fixture
async def relayed(own_site, relay):
    return await own_site(executors={"lab": {"url": relay.url, "listen": relay.target}})


def notes(site):
    return [each["note"] for each in site.lab_writes if each != "wait"]


@pytest.mark.full
async def test_calls_share_a_connection_and_one_that_breaks_loses_one_call(relayed, relay, monkeypatch):
    monkeypatch.setattr(pool, "_PROBE_SECONDS", 30)
    for text in "abc":
        assert verdict(await relayed.call("lab_note", text=text)) == SUCCEEDED
    (first,) = relay.clients

    calls = []
    for label in "ab":
        calls.append(asyncio.create_task(relayed.call("lab_wait", label=label)))
        await eventually(lambda: relayed.lab_writes.count("wait") == len(calls))
    first.transport.abort()
    assert verdict(await calls[0]) == (200, "unknown", ["executor_lost", "outcome_unknown"])
    relayed.executors["lab"].released.set()
    assert verdict(await calls[1]) == SUCCEEDED
    assert relayed.lab_writes.count("wait") == 2


async def test_a_connection_that_died_while_idle_costs_no_call(relayed, relay, monkeypatch):
    monkeypatch.setattr(pool, "_FRESH_SECONDS", 60)
    assert verdict(await relayed.call("lab_note", text="first")) == SUCCEEDED
    await relayed.restart("lab")
    assert verdict(await relayed.call("lab_note", text="restarted")) == SUCCEEDED
    relay.clients[-1].transport.abort()
    assert verdict(await relayed.call("lab_note", text="cut")) == SUCCEEDED

    monkeypatch.setattr(pool, "_FRESH_SECONDS", 0)
    monkeypatch.setattr(pool, "_PROBE_SECONDS", 0.05)
    relay.clients[-1].withheld = []  # As a firewall that has forgotten it: neither end is told.
    assert verdict(await relayed.call("lab_note", text="forgotten")) == SUCCEEDED
    assert notes(relayed) == ["first", "restarted", "cut", "forgotten"]


@pytest.mark.full
async def test_a_stopping_executor_reports_its_calls_and_fails_an_order_on_its_way(relayed, relay, monkeypatch):
    monkeypatch.setattr(pool, "_FRESH_SECONDS", 60)
    await relayed.stop("lab")
    lab, key = relayed.executors["lab"], grant_keys.load(relayed.config.secrets_folder, "lab")
    app = application(lab, name="lab", grant_key=key, settings=lab.settings(), environment={})

    async def release(_):
        lab.released.set()

    app.on_shutdown.append(release)
    async with listening(app, "127.0.0.1", relay.target):
        running = asyncio.create_task(relayed.call("lab_wait"))
        await eventually(lambda: relayed.lab_writes)
        await relayed.call("lab_note", text="first")
        relay.clients[-1].withheld = held_up = []
        on_its_way = asyncio.create_task(relayed.call("lab_note", text="late"))
        await eventually(lambda: held_up)
    assert verdict(await running) == SUCCEEDED
    assert verdict(await on_its_way) == (200, "failed", ["executor_unreachable"])
    assert notes(relayed) == ["first"]


@pytest.mark.full
async def test_no_order_follows_a_redirect(relayed, relay):
    async def stand_in_proxy(_):
        raise web.HTTPTemporaryRedirect(f"http://127.0.0.1:{relay.target}{ORDERS_PATH}")

    relay.close()
    (app := web.Application()).router.add_get(ORDERS_PATH, stand_in_proxy)
    async with listening(app, "127.0.0.1", relay.port):
        response = await relayed.call("lab_note")
    assert verdict(response) == (200, "failed", ["executor_unreachable"])
    assert "refused a WebSocket (HTTP 307)" in response.json()["reasons"][0]["message"]
    assert relayed.lab_writes == []


@pytest.mark.full
async def test_an_executor_of_another_release_fails_a_write_and_says_why(relayed, relay):
    relay.close()
    async with listening(web.Application(), "127.0.0.1", relay.port):  # Stands in for 0.1.0, which lacks the route.
        response = await relayed.call("lab_note")
    assert verdict(response) == (200, "failed", ["executor_unreachable"])
    assert "same release" in response.json()["reasons"][0]["message"]


async def test_an_order_posted_by_a_gateway_of_another_release_is_refused_as_not_run(site):
    async with aiohttp.request("POST", f"{site.config.executors['lab'].url}/v1/run", data=b"{}") as response:
        assert response.status == 401
        error = (await response.json())["error"]
    assert (error["code"], "same release" in error["message"]) == ("grant_refused", True)


async def test_calls_run_whenever_the_two_clocks_agree(own_site, monkeypatch):
    real, off_by = time.time, {"gateway": 0, "executor": 0}
    monkeypatch.setattr(server, "GrantTaker", partial(GrantTaker, clock=lambda: real() + off_by["executor"]))
    monkeypatch.setattr(time, "time", lambda: real() + off_by["gateway"])
    site, ran = await own_site(), []
    site.gateway.transitions.clock.source = time.time
    steps = [(3600, 3600), (0, 0), (0, 3600), (0, 0), (3600, 0), (0, 0), (-3600, -3600), (-3600, 0), (0, 0)]
    for number, (gateway, executor) in enumerate(steps):
        off_by.update(gateway=gateway, executor=executor)
        response = await site.call("lab_note", text=str(number))
        assert verdict(response) == (SUCCEEDED if gateway == executor else (200, "failed", ["grant_refused"]))
        ran += [str(number)] if gateway == executor else []
    assert notes(site) == ran
