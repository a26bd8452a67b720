"""A real Prometheus behind the openapi executor, with the config that the manual shows."""

import json
import re
import shutil
import subprocess

import httpx
import pytest

from regogate_agents.demo.ports import free_port
from support.commands import REPOSITORY, is_ready, regogate, started, wait_for
from support.conda import installed

pytestmark = pytest.mark.full

RULE = 'package regogate.policy.prometheus\n\nallow contains "any" if input.call.prometheus\n'


@pytest.fixture
def prometheus(tmp_path):
    programs = installed("prometheus", "2.34.0")
    address = f"127.0.0.1:{free_port()}"
    scrape = {"job_name": "self", "scrape_interval": "1s", "static_configs": [{"targets": [address]}]}
    (tmp_path / "scrape.json").write_text(json.dumps({"scrape_configs": [scrape]}))
    flags = [
        "--config.file=scrape.json",
        f"--web.listen-address={address}",
        "--web.enable-admin-api",
        "--log.level=error",
    ]
    with subprocess.Popen([programs / "prometheus", *flags], cwd=tmp_path) as process:
        try:
            yield f"http://{address}"
        finally:
            process.terminate()


def test_it_is_queried_at_once_and_deleted_from_only_after_approval(prometheus, tmp_path):
    folder = tmp_path / "gate"
    keys = json.loads(regogate("init", folder, "--json").stdout)["keys"]
    shown = re.search(r"```yaml\nexecutors:\n(.*?)```", (REPOSITORY / "docs/openapi.md").read_text(), re.DOTALL)[1]
    config = (folder / "regogate.yaml").read_text().replace(
        "credits.grant", "prometheus.read, prometheus.write"
    ) + shown
    config = config.replace("http://127.0.0.1:9090", prometheus).replace(":8700", f":{(port := free_port())}")
    (folder / "regogate.yaml").write_text(re.sub(r":87\d\d\b", lambda _: f":{free_port()}", config))
    (folder / "secrets/prometheus.env").write_text("PROMETHEUS_TOKEN=not-asked-for-here\n")
    (folder / "policy/prometheus.rego").write_text(RULE)
    shutil.copy(REPOSITORY / "examples/prometheus.yaml", folder)
    assert "+ description: Evaluate a PromQL expression now." in regogate("tools", "pin", cwd=folder).stdout

    def call(*arguments):
        return json.loads(regogate("call", *arguments, "--json", cwd=folder, REGOGATE_KEY=keys["agent"]).stdout)

    def deletions():
        found = re.search(
            r'^prometheus_http_requests_total\{code="204".*\} (\d+)',
            httpx.get(f"{prometheus}/metrics", trust_env=False).text,
            re.MULTILINE,
        )
        return int(found[1]) if found else 0

    with started("up", cwd=folder, ready=lambda: is_ready(f"http://127.0.0.1:{port}")):
        (series,) = wait_for(
            lambda: (call("prometheus_query", "query=up")["result"] or {}).get("data", {}).get("result")
        )
        assert (series["value"][1], series["metric"]["instance"].partition(":")[0]) == ("1", "127.0.0.1")
        assert call("prometheus_label_values", "name=job")["result"]["data"] == ["self"]
        assert "parse error" in call("prometheus_query", "query=up{")["reasons"][0]["message"]
        assert call("prometheus_label_values", "name=../../admin/tsdb/snapshot")["status"] == "failed"

        held = call("prometheus_delete_series", 'match[]=["up"]')
        assert (held["status"], deletions()) == ("pending", 0)
        assert (
            regogate(
                "approvals", "approve", held["id"], "--yes", cwd=folder, REGOGATE_OPERATOR_KEY=keys["approver"]
            ).returncode
            == 0
        )
        assert deletions() == 1
