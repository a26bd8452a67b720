"""Picking ports for servers that start later."""

import socket
import subprocess
import sys

from regogate_agents.demo import ports

PICK = "from regogate_agents.demo import ports; print(*(ports.free_port() for _ in range(1000)), flush=True); input()"
TAKE = "from regogate_agents.demo import ports; print(ports.take({port}))"


def another_process_can_take(port):
    done = subprocess.run([sys.executable, "-c", TAKE.format(port=port)], capture_output=True, text=True, check=True)
    return {"True\n": True, "False\n": False}[done.stdout]


def test_two_processes_never_pick_the_same_port_though_nothing_listens_yet():
    with subprocess.Popen([sys.executable, "-c", PICK], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        theirs = first.stdout.readline().split()
        second = subprocess.run([sys.executable, "-c", PICK], input=b"\n", capture_output=True, check=True)
        first.communicate(b"\n")
    assert len({*theirs, *second.stdout.split()}) == 2000


def test_a_port_stays_with_the_process_that_picked_it():
    port = ports.free_port()
    assert (another_process_can_take(port), ports.take(port)) == (False, True)


def test_a_port_in_use_is_not_taken():
    port = ports.free_port()
    with socket.create_server(("127.0.0.1", port)):
        assert not ports.take(port)
