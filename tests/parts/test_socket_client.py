"""The client for an OPA on a unix socket, against a stand-in that sends replies which a sound OPA would not."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from regogate.config import PolicyConfig
from regogate.policy.client import Policy
from regogate.policy.managed import short_scratch_folder
from regogate.protocol.calls import Refusal
from regogate.runtime.metrics import Metrics

ALLOW, DENY = b'{"result": {"effect": "allow"}}', b'{"result": {"effect": "deny"}}'


def kept_alive(body, length=None):
    return b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\nConnection: keep-alive\r\n\r\n%s" % (length or len(body), body)


@asynccontextmanager
async def answering(*replies, timeout=30):
    """Yield the policy, and the connections. Each reply is sent in turn; a future holds one up, and None hangs up."""
    script, connections = list(replies), []

    async def serve(reader, writer):
        connections.append(writer)
        while script and await reader.read(2**16):
            reply = script.pop(0)
            writer.write(await reply if isinstance(reply, asyncio.Future) else reply)
            if script[:1] == [None]:
                script.pop(0)
                break
        writer.close()

    with short_scratch_folder() as folder:
        path = Path(folder) / "opa.sock"
        async with (
            await asyncio.start_unix_server(serve, path),
            Policy(f"unix://{path}", None, PolicyConfig(timeout_seconds=timeout), Metrics()) as policy,
        ):
            yield policy, connections


async def effect(policy):
    try:
        return (await policy.decide({}))[0].effect
    except Refusal as refusal:
        return refusal.reason.code


async def test_a_connection_is_used_again_unless_its_reply_ended_with_it():
    replies = (kept_alive(ALLOW), b"HTTP/1.0 200 OK\r\n\r\n" + DENY, None, kept_alive(ALLOW))
    async with answering(*replies) as (policy, connections):
        assert [await effect(policy) for _ in range(3)] == ["allow", "deny", "allow"]
        assert len(connections) == 2


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (kept_alive(ALLOW, len(ALLOW) + 1), "policy_unreachable"),
        (b"HTTP/1.0 200 OK\r\nContent-Le", "policy_unreachable"),
        (b"SSH-2.0\r\n\r\n" + ALLOW, "policy_unreachable"),
        (b"HTTP/1.0 200 OK\r\n\r\n" + ALLOW[:-1], "policy_error"),
        (b"HTTP/1.0 307 Elsewhere\r\n\r\n" + ALLOW, "policy_error"),
        (kept_alive(ALLOW, 2**20 + 1), "policy_error"),
        (b"HTTP/1.0 200 OK\r\n\r\n" + ALLOW + b" " * 2**20, "policy_error"),
    ],
    ids=["short body", "short head", "not HTTP", "cut JSON", "redirect", "long, as stated", "long"],
)
async def test_a_broken_reply_is_no_decision(reply, code):
    async with answering(reply, None) as (policy, _):
        assert await effect(policy) == code


async def test_a_late_allow_is_not_taken_for_the_next_decision():
    late = asyncio.get_running_loop().create_future()
    async with answering(late, kept_alive(DENY), timeout=0.2) as (policy, _):
        assert await effect(policy) == "policy_unreachable"
        late.set_result(kept_alive(ALLOW))
        policy._timeout = 30
        assert await effect(policy) == "deny"
