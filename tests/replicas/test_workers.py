"""`regogate serve --workers`, as real processes on PostgreSQL."""

import asyncio
import json
import re
import signal
import subprocess
from contextlib import AsyncExitStack, asynccontextmanager

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from regogate.runtime.metrics import Metrics, Totals
from regogate.runtime.workers.supervisor import HUNG_SECONDS
from support.commands import COMMAND, as_operator, environment, is_alive, is_ready, regogate
from support.site import eventually, running_site

full = pytest.mark.full


class Served:
    def __init__(self, site, process, stack):
        self.site, self.process, self._stack = site, process, stack
        self.family = psutil.Process(process.pid).children(recursive=True)
        self.workers = [each for each in self.family if "regogate.edges.cli.worker" in each.cmdline()]

    @property
    def log(self):
        return (self.site.folder / "stderr").read_text()

    async def client(self, worker, port):
        """Return a client whose one connection that worker accepted."""
        headers = {"Authorization": f"Bearer {self.site.keys['acme']}"}
        limits = httpx.Limits(max_connections=1, keepalive_expiry=None)
        client = httpx.AsyncClient(base_url=port.url, headers=headers, limits=limits, trust_env=False, timeout=60)
        await self._stack.enter_async_context(client)
        others = [each for each in self.workers if each != worker]
        for each in others:
            each.suspend()
        try:
            await eventually(lambda: all(each.status() == psutil.STATUS_STOPPED for each in others))
            await client.get("/healthz")
        finally:
            for each in others:
                each.resume()
        return client

    async def clients(self, port):
        return [await self.client(worker, port) for worker in self.workers]

    async def ended(self, seconds=60):
        """Return the exit status, once no process is left."""
        status = await asyncio.to_thread(self.process.wait, seconds)
        await eventually(lambda: not any(is_alive(each.pid) for each in self.family))
        return status


@asynccontextmanager
async def with_workers(site, command="serve"):
    with (site.folder / "stdout").open("wb") as stdout, (site.folder / "stderr").open("wb") as stderr:
        process = await asyncio.to_thread(
            subprocess.Popen,
            [COMMAND, command, "--workers", "2"],
            cwd=site.folder,
            env=environment(),
            stdout=stdout,
            stderr=stderr,
        )
    try:
        url = site.config.agent_port.url
        await eventually(lambda: process.poll() is not None or asyncio.to_thread(is_ready, url), 120)
        assert process.poll() is None, (site.folder / "stderr").read_text()
        async with AsyncExitStack() as stack:
            served = Served(site, process, stack)
            assert len(served.workers) == 2
            yield served
    finally:
        process.terminate()
        await asyncio.to_thread(process.wait, 60)


@asynccontextmanager
async def without_gateway(folder, postgres_server):
    changes = {"store": {"url": postgres_server.new_database()}, "limits": {"answer_seconds": 50, "late_seconds": 50}}
    async with running_site(folder, audit={"stream": "stdout"}, **changes) as site:
        await site.stop("gateway")
        yield site


@pytest.fixture
async def idle(tmp_path, postgres_server):
    async with without_gateway(tmp_path, postgres_server) as site:
        yield site


@pytest.fixture(scope="module")
async def served(tmp_path_factory, postgres_server):
    async with without_gateway(tmp_path_factory.mktemp("workers"), postgres_server) as site, with_workers(site) as it:
        yield it


def call(client, tool, **arguments):
    return client.post("/v1/calls", json={"tool": tool, "arguments": arguments})


async def total(client, name):
    families = text_string_to_metric_families((await client.get("/metrics")).raise_for_status().text)
    return sum(sample.value for family in families for sample in family.samples if sample.name == name)


async def refusal(site, *arguments):
    done = await asyncio.to_thread(regogate, *arguments, cwd=site.folder)
    assert (done.returncode, len(re.findall("(?m)^error: ", done.stderr)), "Traceback" in done.stderr) == (
        1,
        1,
        False,
    ), done.stderr
    return done.stderr


@pytest.mark.parametrize("command", ["serve", "up"])
def test_sqlite_is_refused(tmp_path, command):
    (tmp_path / "regogate.yaml").write_text("principals: {agent: {}}")
    done = regogate(command, cwd=tmp_path, REGOGATE_WORKERS="2")
    assert (done.returncode, "--workers 2 needs PostgreSQL" in done.stderr) == (1, True)
    assert not (tmp_path / "state").exists()


def test_counts_add_up_and_states_do_not():
    workers = Metrics(), Metrics()
    for number, metrics in enumerate(workers, 1):
        metrics.decided("tool", "allow", "none")
        metrics.stage["total"].observe(number)
        metrics.in_flight.set(number)
        metrics.saw_backlog(5, None, 0)
    workers[1].config_stale.set(1)
    totals = Totals(json.loads(json.dumps([each.snapshot() for each in workers])))
    found = {each.name: each.value for metric in totals.collect() for each in metric.samples if each.value}
    names = ("decisions_total", "stage_seconds_sum", "calls_in_flight", "approvals_pending", "config_stale")
    assert [found[f"regogate_{name}"] for name in names] == [2, 3, 3, 5, 1]


@full
async def test_every_worker_serves_both_ports_and_reports_the_metrics_of_all(served):
    agents = await served.clients(served.site.config.agent_port)
    scrapers = await served.clients(served.site.config.operator_port)
    before = await total(scrapers[0], "regogate_decisions_total")
    for number, client in enumerate([agents[0], *agents]):
        assert (await call(client, "lab_note", text=f"number {number}")).json()["status"] == "succeeded"
    assert (await call(agents[0], "lab_shred")).json()["status"] == "pending"
    for scraper in scrapers:
        assert await total(scraper, "regogate_decisions_total") == before + 4
        assert await total(scraper, "regogate_approvals_pending") == 1
        assert await total(scraper, "regogate_policy_info") == 1

    served.workers[0].suspend()
    try:
        assert await total(scrapers[1], "regogate_decisions_total") == before + 4
    finally:
        served.workers[0].resume()


@full
async def test_a_cancellation_reaches_the_worker_that_has_the_request(served):
    site, (first, second) = served.site, await served.clients(served.site.config.agent_port)
    site.lab_writes.clear()

    async def wait(request_id):
        params = {"name": "lab_wait", "arguments": {}}
        body = {"jsonrpc": "2.0", "id": request_id, "method": "tools/call", "params": params}
        return (await first.post("/mcp", json=body)).json()["result"]["structuredContent"]["id"]

    cancelled = asyncio.create_task(wait("a"))
    await eventually(lambda: site.lab_writes)
    notice = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "a"}}
    assert (await second.post("/mcp", json=notice)).status_code == 202
    site.executors["lab"].released.set()
    assert (await cancelled, site.lab_writes) == (await wait("b"), ["wait"])
    assert (await cancelled != await wait("c"), site.lab_writes) == (True, ["wait", "wait"])


@full
async def test_a_console_login_at_one_worker_holds_at_another(served):
    first, second = await served.clients(served.site.config.operator_port)
    second.cookies.jar = first.cookies.jar
    assert (await second.get("/")).is_redirect
    form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', (await first.get("/login")).text))
    await first.post("/login", data=form | {"key": served.site.keys["approver"]})
    assert (await second.get("/")).status_code == 200


@full
@pytest.mark.parametrize("workers", [1, 2])
async def test_another_gateway_can_not_join_the_ports(served, workers):
    assert "can't listen on 127.0.0.1" in await refusal(served.site, "serve", "--workers", workers)


@full
async def test_the_key_is_not_rotated_under_workers(served):
    assert "without --workers" in (await as_operator(served.site, "vault", "rotate", expect=1)).stderr


@full
@pytest.mark.parametrize("command", ["serve", "up"])
async def test_a_signal_drains_every_worker_and_the_stream_has_each_record_once(idle, command):
    async with with_workers(idle, command) as served:
        first, second = await served.clients(idle.config.agent_port)
        # The first worker writes the stream, and has nothing left to do long before the second.
        calls = [asyncio.create_task(each) for each in (call(first, "lab_slow", seconds=1), call(second, "lab_wait"))]
        await eventually(lambda: len(idle.lab_writes) == 2)
        served.process.send_signal(signal.SIGTERM)
        await calls[0]
        with pytest.raises(httpx.ConnectError):
            await eventually(lambda: never(idle.agent("GET", "/healthz", headers={"Connection": "close"})))
        await asyncio.sleep(2)
        idle.executors["lab"].released.set()
        answers = [(await each).json() for each in calls]
        assert ([each["status"] for each in answers], await served.ended()) == (["succeeded"] * 2, 0)
    records = [json.loads(line) for line in (idle.folder / "stdout").read_text().splitlines()]
    assert sorted(each["call"] for each in records if "call" in each) == sorted(2 * [each["id"] for each in answers])
    assert "ERROR" not in served.log
    await as_operator(idle, "audit", "verify")


async def never(request):
    try:
        await request
    except (httpx.ReadError, httpx.RemoteProtocolError):  # The port closed on it.
        return


@full
async def test_a_worker_that_dies_ends_the_gateway_once_the_others_have_drained(idle):
    async with with_workers(idle) as served:
        client = await served.client(served.workers[0], idle.config.agent_port)
        running = asyncio.create_task(call(client, "lab_slow", seconds=2))
        await eventually(lambda: idle.lab_writes)
        served.workers[1].kill()
        assert ((await running).json()["status"], await served.ended()) == ("succeeded", 1)
    assert "error: worker 2 exited with status -9" in served.log


@full
async def test_a_worker_that_hangs_ends_the_gateway(idle):
    async with with_workers(idle) as served:
        served.workers[0].suspend()
        assert await served.ended(HUNG_SECONDS + 60) == 1
    assert "worker 1 has not answered" in served.log


@full
async def test_nothing_outlives_a_supervisor_that_is_killed(idle):
    async with with_workers(idle) as served:
        served.process.kill()
        assert await served.ended() == -signal.SIGKILL
    assert "Traceback" not in served.log


@full
@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("policy/broken.rego", lambda _: "package broken\nallow if {", "broken.rego"),
        ("regogate.yaml", lambda text: text.replace("/test_", "/missing_"), "can't use the database"),
        (
            "regogate.yaml",
            lambda text: text.replace('port": {', 'port": {"tls": {"cert_file": "no", "key_file": "no"}, ', 1),
            "can't load",
        ),
    ],
    ids=["policy", "store", "tls"],
)
async def test_a_mistake_in_the_setup_is_printed_once(idle, name, change, message):
    (path := idle.folder / name).touch()
    path.write_text(change(path.read_text()))
    assert (await refusal(idle, "serve", "--workers", 3)).count(message) == 1
