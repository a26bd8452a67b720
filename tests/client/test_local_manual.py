"""Follows docs/local-tools.md as a new user would, on other ports."""

import json
import re
import subprocess

import httpx
import pytest

from regogate_agents.demo.ports import free_port
from support.commands import REPOSITORY, environment, is_ready, regogate, started, wait_for

pytestmark = pytest.mark.full


def test_from_init_to_a_pinned_function(tmp_path):
    ports = {port: free_port() for port in (":8700", ":8701", ":8710")}

    def moved(text):
        return re.sub("|".join(ports), lambda found: f":{ports[found[0]]}", text)

    def shell(script, cwd):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(["sh", "-c", script], cwd=cwd, env=environment(), **options)

    page = moved((REPOSITORY / "docs/local-tools.md").read_text())
    init, permission, rule, module, calls, pinning, message = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    rule_path, module_path = re.findall(r"Save this as `(.*?)`", page)
    approver = {
        "Authorization": "Bearer " + re.findall(r"rgk_\w+", shell(init, tmp_path).communicate(timeout=60)[0])[-1]
    }
    config = (folder := tmp_path / "gate") / "regogate.yaml"
    permission = permission.replace("]", ", sessions.user]")
    config.write_text(re.sub(r" +permissions: .*\n", permission, moved(config.read_text()), count=1))
    (folder / rule_path).parent.mkdir()
    (folder / rule_path).write_text(rule)
    (folder / module_path).write_text(module)
    (folder / "typed.py").write_text(f"from shop import gate\n{message}print(prompt)\n")
    approvals = f"http://127.0.0.1:{ports[':8701']}/v1/approvals"

    with (
        started("up", cwd=folder, ready=lambda: is_ready(f"http://127.0.0.1:{ports[':8700']}")),
        httpx.Client(headers=approver, trust_env=False) as console,
        shell(f"{calls}{pinning}python typed.py", folder) as terminal,
    ):
        (held,) = wait_for(lambda: console.get(approvals).json()["approvals"])
        assert (held["tool"], held["arguments"]) == ("local.refund", {"number": 7, "cents": 500})
        console.post(f"{approvals}/{held['id']}/approve", json={"digest": held["digest"]}).raise_for_status()
        shown = terminal.communicate(timeout=60)[0]

    promised = [each.split("then: ")[-1] for each in re.findall(r"^python .*# (.*)", calls + pinning, re.MULTILINE)]
    promised.append("Refund order #7, and tell EMAIL_….")
    assert re.search(".*".join(re.escape(each).replace("…", r"\w{12}") for each in promised), shown, re.DOTALL), shown
    assert "ada@example.com" not in shown
    pinned = json.loads(regogate("tools", "list", "--json", cwd=folder).stdout)["tools"]
    assert {each["name"]: each["effect"] for each in pinned if each["executor"] == "local"} == {
        "local.find_order": "read",
        "local.refund": "write",
    }
