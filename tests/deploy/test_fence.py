"""The sidecar's rules in a real kernel. One network namespace stands in for the pod, and one for the cluster."""

import sys
from contextlib import ExitStack

import pytest

from support.commands import wait_for
from support.manifests import Release
from support.namespaces import two_hosts

pytestmark = pytest.mark.root

POD, CLUSTER = "10.87.0.1", "10.87.0.2"
AGENT_PORT, OPERATOR_PORT, BUNDLE_PORT, EXECUTOR_PORT = 8700, 8701, 40123, 8710

CONNECT = """
import encodings.idna, os, socket, sys
os.setuid(int(sys.argv[1]))
for target in sys.argv[2:]:
    host, port = target.split(":")
    with socket.socket() as link:
        link.settimeout(3)
        if not link.connect_ex((host, int(port))):
            print(target)
"""
LISTEN = """
import os, signal, socket, sys
os.setuid(int(sys.argv[1]))
servers = [socket.create_server(("", int(port))) for port in sys.argv[2:]]
print("listening", flush=True)
signal.pause()
"""


@pytest.fixture
def hosts():
    with two_hosts(f"{POD}/24", f"{CLUSTER}/24") as made:
        yield made


@pytest.fixture
def listen(hosts, tmp_path):
    """Opens bare sockets, which stand in for the servers."""
    with ExitStack() as stack:

        def start(host, user, *ports):
            log = tmp_path / f"{host.name}.log"
            stack.enter_context(host.running(sys.executable, "-c", LISTEN, *map(str, (user, *ports)), log=log))
            assert wait_for(log.read_text).startswith("listening")

        yield start


@pytest.fixture(scope="module")
def pod():
    """The fence's command, the gateway's user and the agent's."""
    containers = {each["name"]: each for name, each in Release("sidecar").containers() if name == "gate"}
    assert list(containers) == ["fence", "gateway", "agent"]
    users = (containers[name]["securityContext"]["runAsUser"] for name in ("gateway", "agent"))
    return [*containers["fence"]["command"], *containers["fence"]["args"]], *users


def reached(host, user, targets):
    return host.run(sys.executable, "-c", CONNECT, user, *targets).stdout.split()


def test_the_agent_reaches_only_the_agent_port_and_its_model(hosts, listen, pod):
    (inside, outside), (fence, gateway, agent) = hosts, pod
    listen(inside, gateway, AGENT_PORT, OPERATOR_PORT, BUNDLE_PORT)
    listen(outside, 0, 443, EXECUTOR_PORT, OPERATOR_PORT)
    allowed = [f"127.0.0.1:{AGENT_PORT}", f"{CLUSTER}:443"]
    everything = [
        *allowed,
        *(f"{host}:{OPERATOR_PORT}" for host in ("127.0.0.1", POD, CLUSTER)),
        f"127.0.0.1:{BUNDLE_PORT}",
        f"{CLUSTER}:{EXECUTOR_PORT}",
    ]
    assert reached(inside, agent, everything) == everything

    for _ in range(2):  # An init container may be run again.
        inside.run("setpriv", "--bounding-set=-all,+net_admin", *fence)
    assert reached(inside, agent, everything) == allowed
    assert reached(inside, gateway, everything) == everything
    assert reached(outside, 0, [f"{POD}:{OPERATOR_PORT}"]) == [f"{POD}:{OPERATOR_PORT}"]


def test_the_agent_can_serve_but_not_on_the_gateways_port(hosts, listen, pod):
    (inside, outside), (fence, _, agent) = hosts, pod
    inside.run(*fence)
    listen(inside, agent, OPERATOR_PORT, 8080)
    assert reached(outside, 0, [f"{POD}:{OPERATOR_PORT}", f"{POD}:8080"]) == [f"{POD}:8080"]
