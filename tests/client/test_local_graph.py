"""A graph's state keeps real values, and its model reads none, through a whole run of the real LangGraph."""

import asyncio
import json
import re
import subprocess
from pathlib import Path

import pytest

from support.commands import REPOSITORY
from support.environments import environment_for
from support.permits import site_for_local_tools

pytestmark = pytest.mark.full


async def test_state_keeps_its_values_and_the_model_gets_tokens(tmp_path):
    rules = 'allow contains "any" if input.tool.local\n'
    async with site_for_local_tools(tmp_path, rules, plain_keys_are_judged=False) as site:
        environment = {"HOME": str(tmp_path), "PYTHONPATH": str(REPOSITORY / "gateway"), "LANGSMITH_TRACING": "false"}
        environment |= {"REGOGATE_URL": site.config.agent_port.url, "REGOGATE_KEY": site.keys["acme"]}
        command = [environment_for("frameworks") / "python", Path(__file__).with_name("graph_agent.py")]
        done = await asyncio.to_thread(
            subprocess.run, command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )
    assert done.returncode == 0, done.stderr
    run = json.loads(done.stdout)
    read = [re.sub(r"EMAIL_\w{12}", "TOKEN", each) for each in run["read"][-1] if each]
    assert read == ["Go.", "Found TOKEN.", "Mailed TOKEN.", "Opened.", "I am TOKEN.", "Ask TOKEN."]
    assert run["state"] == {
        "customer": "zoe@customer.example",
        "manager": "bob@customer.example",
        "inbox": [{"role": "user", "content": "I am ann@customer.example."}],
    }
    assert run["mailed"] == ["zoe@customer.example"]
    assert "@" not in json.dumps(run["read"])
