"""Follows the README's own steps, from `init` to a tool behind a rule."""

import json
import os
import re
import signal
import subprocess
from contextlib import ExitStack

import pytest

from regogate_agents.demo.ports import free_port
from support.commands import REPOSITORY, children_of, environment, is_alive, is_ready, regogate, started, wait_for


def blocks():
    section = (REPOSITORY / "README.md").read_text().split("\n## Your own tool")[1].split("\n## ")[0]
    return re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL)


def shell(script, cwd, **env):
    return subprocess.run(["sh", "-c", script], cwd=cwd, env=environment(**env), capture_output=True, text=True)


@pytest.mark.full
def test_a_new_user_gets_a_tool_of_their_own_behind_a_rule_of_their_own(tmp_path):
    (_, init), (_, tool), (_, rule), (_, up), (_, calls) = blocks()
    assert shell(init, tmp_path).returncode == 0
    folder = tmp_path / "gate"
    for name, addition in {"tools.py": tool, "policy/regogate/policy/credits/credits.rego": rule}.items():
        with (folder / name).open("a") as file:
            file.write(f"\n{addition}")

    # The one departure from the README: its ports may be taken here.
    port = free_port()
    config = (folder / "regogate.yaml").read_text().replace(":8700", f":{port}")
    (folder / "regogate.yaml").write_text(re.sub(r":87\d\d", lambda _: f":{free_port()}", config))
    *before, last = [line.partition("#")[0].split() for line in up.splitlines()]
    assert [regogate(*words[1:], cwd=folder).returncode for words in before] == [0]

    with ExitStack() as stack:
        process = stack.enter_context(
            started(*last[1:], cwd=folder, ready=lambda: is_ready(f"http://127.0.0.1:{port}"))
        )
        output = shell(calls, folder).stdout
        statuses = re.findall(r"^(\w+)  call_", output, re.MULTILINE)
        assert statuses == re.findall(r"# (succeeded|pending|denied)", calls) == ["succeeded", "pending", "denied"]
        assert json.loads((folder / "state/credits.json").read_text()) == {"ada": 500}
        assert "Verified 4 records" in output
        assert regogate("doctor", cwd=folder).stdout.count("warning") == 0

        (gateway,) = [pid for pid, command in children_of(process.pid).items() if " serve " in command]
        family = [*children_of(process.pid), *children_of(gateway)]
        os.kill(gateway, signal.SIGKILL)
        wait_for(lambda: not is_alive(gateway) and is_ready(f"http://127.0.0.1:{port}"))
    assert (process.returncode, len(family)) == (0, 3)
    assert not any(map(is_alive, family)) or os.uname().sysname != "Linux"
