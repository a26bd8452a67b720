"""The Compose file and the image's recipe, as far as they can be checked with no Docker engine."""

import shutil
import sys
import zipfile

import pytest

from regogate.config import Config
from support.commands import REPOSITORY
from support.manifests import DEPLOY, compose, output, run

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def project():
    return compose()


def members(project, network):
    return {name for name, service in project["services"].items() if network in service["networks"]}


def test_an_agent_shares_a_network_only_with_the_gateway(project):
    assert {name: members(project, name) for name in project["networks"]} == {
        "agents": {"agent", "gateway"},
        "executors": {"gateway", "payments", "mail"},
        "policy": {"gateway", "opa"},
        "store": {"gateway", "postgres"},
        "outside": {"payments", "mail"},
        "operators": {"gateway", "prometheus", "grafana"},
    }
    assert {name for name, each in project["networks"].items() if not each.get("internal")} == {"outside", "operators"}


def test_the_operator_port_is_not_on_the_agents_interface(project):
    listen = Config.load(DEPLOY / "compose/config/regogate.yaml").operator_port.listen
    assert listen.host == project["services"]["gateway"]["networks"]["operators"]["ipv4_address"]
    published = {
        (name, port["host_ip"], port["target"])
        for name, service in project["services"].items()
        for port in service.get("ports", [])
    }
    assert published == {("gateway", "127.0.0.1", listen.port), ("grafana", "127.0.0.1", 3000)}


def test_each_service_has_only_its_own_secrets_and_no_capability(project):
    services = project["services"]
    assert {name: {each["source"] for each in service.get("secrets", [])} for name, service in services.items()} == {
        "gateway": {"keyring.json", "webhook.key", "grant-payments.key", "grant-mail.key", "postgres.password"},
        "payments": {"grant-payments.key", "payments.env"},
        "mail": {"grant-mail.key", "mail.env"},
        "postgres": {"postgres.password"},
        "grafana": {"grafana.password"},
    } | {name: set() for name in ("opa", "prometheus", "agent")}
    for service in services.values():
        assert (service["cap_drop"], service.get("cap_add")) == (["ALL"], None)
        for volume in service.get("volumes", []):
            if volume["type"] == "bind":
                assert volume["read_only"]
                assert (DEPLOY / volume["source"]).exists()
                assert not (DEPLOY / "compose/secrets").is_relative_to(volume["source"])


def test_what_the_dockerfile_copies_makes_a_wheel_with_the_policy(tmp_path):
    lines = (DEPLOY / "Dockerfile").read_text().splitlines()
    copied = {name for line in lines if line.startswith("COPY") and "--from" not in line for name in line.split()[1:-1]}
    ignore = (REPOSITORY / ".dockerignore").read_text().splitlines()
    assert "*" in ignore
    assert copied == {line[1:] for line in ignore if line.startswith("!")}
    for name in copied:
        if (source := REPOSITORY / name).is_dir():
            shutil.copytree(source, tmp_path / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(source, tmp_path)
    output(run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=tmp_path))
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {"regogate/rego/.manifest", "regogate_agents/payments/tools.py"} <= set(wheel.namelist())
