"""Running the `regogate` command as a user would."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

REPOSITORY = Path(__file__).parents[2]
COMMAND = str(Path(sys.executable).with_name("regogate"))


def environment(**extra):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("REGOGATE_")}
    kept = {name: os.environ[name] for name in ("REGOGATE_TOOLS", "REGOGATE_JOBS") if name in os.environ}
    return inherited | kept | {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"} | extra


def regogate(*arguments, cwd=None, stdin=None, **env):
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=environment(**env), input=stdin, capture_output=True, text=True, timeout=120
    )


async def as_operator(site, *arguments, expect=0, **options):
    """Run a command in the site's folder, off the loop that serves it. With `expect=None` any exit code will do."""
    options |= {"REGOGATE_OPERATOR_KEY": site.keys["operator"], "REGOGATE_CONFIG": str(site.config_path)}
    done = await asyncio.to_thread(regogate, *arguments, cwd=site.folder, **options)
    assert expect in (None, done.returncode), done.stdout + done.stderr
    return done


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return found


def is_ready(url, **options):
    try:
        return httpx.get(f"{url}/readyz", trust_env=False, **options).status_code == 200
    except httpx.TransportError:
        return False


@contextmanager
def started(*arguments, cwd, ready, **env):
    log = Path(cwd, f"{arguments[0]}.log")
    with log.open("w") as output:
        process = subprocess.Popen(
            [COMMAND, *map(str, arguments)], cwd=cwd, env=environment(**env), stdout=output, stderr=output
        )
    try:
        wait_for(lambda: process.poll() is not None or ready())
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.terminate()
        process.wait(60)


def children_of(pid):
    found = {}
    for child in psutil.Process(pid).children():
        with suppress(psutil.Error):
            found[child.pid] = " ".join(child.cmdline())
    return found


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Demo:
    """`regogate demo --serve`, known only through its demo.json."""

    def __init__(self, folder, process):
        self.folder, self.process = folder, process
        self.info = json.loads((folder / "demo.json").read_text())

    def request(self, server, who, method, path, headers=None, **options):
        key = self.info["payments_key"] if server == "payments" else self.info["keys"].get(who, who)
        headers = {"Authorization": f"Bearer {key}"} | (headers or {})
        return httpx.request(method, self.info[server] + path, headers=headers, trust_env=False, timeout=60, **options)

    def charge(self, amount=50_000, **form):
        form = {"amount": amount, "currency": "usd", "metadata[tenant]": "acme"} | form
        return self.request("payments", None, "POST", "/v1/charges", data=form).json()["id"]

    def refunds(self, charge):
        page = self.request("payments", None, "GET", "/v1/refunds", params={"charge": charge, "limit": 100}).json()
        return [refund["amount"] for refund in page["data"]]

    def fault(self, **fault):
        self.request("payments", None, "POST", "/_faults", json=fault).raise_for_status()

    def refund(self, charge, amount=4000, who="support-acme", headers=None):
        call = {
            "tool": "payments_refund",
            "arguments": {"charge_id": charge, "amount_minor": amount, "currency": "usd"},
        }
        return self.request("gateway", who, "POST", "/v1/calls", headers, json=call)


@contextmanager
def demo(folder):
    with started("demo", "--serve", "--dir", folder, cwd=folder, ready=(folder / "demo.json").exists) as process:
        yield Demo(folder, process)


def suspend(child):
    """Stop a child process. Until one of its threads has taken the signal, the others go on answering."""
    os.kill(child, signal.SIGSTOP)
    os.waitid(os.P_PID, child, os.WSTOPPED | os.WNOWAIT)


def own_opa(site):
    socket = site.gateway.policy._client.path
    (pid,) = [pid for pid, command in children_of(os.getpid()).items() if socket in command]
    return pid
