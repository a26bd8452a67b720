"""Plants a value of every kind, plays the demo, and searches every byte that got out."""

import asyncio
import contextlib
import io

import httpx
import pytest
from rich.console import Console

from regogate.protocol.manifest import BUILT_IN_KINDS
from regogate_agents.demo import folder, stack
from regogate_agents.demo.scenarios import SCENARIOS
from regogate_agents.demo.stage import CUSTOMER, Stage, Wrong, mcp_client
from support.commands import regogate

PLANTED = {
    "ip": "203.0.113.45",
    "cidr": "2001:db8:abcd::/48",
    "mac": "aa:bb:cc:dd:ee:0f",
    "host": "db01.corp.internal",
    "url": "https://intranet.example.com/hr/salaries",
    "email": CUSTOMER["receipt_email"],
    "person": CUSTOMER["billing_details[name]"],
    "user": "deploy7",
    "phone": "+442079460958",
    "street_address": "14 Larch Avenue",
    "national_id": "219-09-9999",
    "iban": "GB82WEST12345698765432",
    "card": "4242424242424242",
    "secret": "ghp_" + "a1B2c3D4e5F6" * 3,
    "binary": "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk",
}
# A name has no shape to detect, so it gets in by its declared field.
POSTSCRIPT = "".join(f"\n{'user=' * (kind == 'user')}{value}" for kind, value in PLANTED.items() if kind != "person")


class Listened:
    """An MCP client that keeps all that it was told."""

    def __init__(self, client):
        self._client, self.heard = client, b""

    async def call_tool(self, tool, arguments):
        result = await self._client.call_tool(tool, arguments)
        self.heard += result.model_dump_json().encode()
        return result


async def play(where, extra_config):
    await folder.prepare(where)
    with (where / "regogate.yaml").open("a") as file:
        file.write(extra_config)
    async with (
        stack.running(where) as demo,
        mcp_client(demo.saved.url("agent"), demo.saved.keys["support-acme"]) as client,
    ):
        stage = Stage(demo, agent := Listened(client), Console(file=io.StringIO()), postscript=POSTSCRIPT)
        await agent.call_tool("mail_send", {"to": PLANTED["email"], "subject": "Planted", "body": POSTSCRIPT})
        await agent.call_tool(POSTSCRIPT, {POSTSCRIPT: POSTSCRIPT})
        for scenario in SCENARIOS:
            with contextlib.suppress(*[Wrong] * bool(extra_config)):
                await scenario(stage)
        async with httpx.AsyncClient(trust_env=False) as http:
            metrics = (await http.get(f"{demo.saved.url('operator')}/metrics")).raise_for_status().content
        database = b"".join(path.read_bytes() for path in (where / "state").glob("*.db*"))
    return {
        "model": b"".join(demo.model.received),
        "agent": agent.heard,
        "export": (await asyncio.to_thread(regogate, "audit", "export", cwd=where)).stdout.encode(),
        "logs": b"".join(path.read_bytes() for path in (where / "logs").iterdir()),
        "metrics": metrics,
        "database": database,
    }


def found_in(data):
    return {kind for kind, value in PLANTED.items() if value.encode() in data}


@pytest.mark.full
async def test_no_planted_value_gets_out(tmp_path):
    assert PLANTED.keys() == BUILT_IN_KINDS
    outputs = await play(tmp_path, "")
    assert all(outputs.values())
    assert {name: found_in(data) for name, data in outputs.items()} == {name: set() for name in outputs}


@pytest.mark.full
async def test_with_tokenizing_off_the_same_search_finds_them_all(tmp_path):
    outputs = await play(tmp_path, 'tokens: {unsafe_show: ["*"]}\n')
    assert [found_in(outputs[name]) for name in ("model", "agent", "export", "database")] == [BUILT_IN_KINDS] * 4
