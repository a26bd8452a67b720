"""The gateway, OPA and the executors, started with the commands, config and secrets that Compose and Helm give them."""

import re
import shutil
from pathlib import Path

import httpx
import psycopg
import pytest

from regogate.identity import api_keys
from regogate.runtime.programs import OPA
from regogate.runtime.serving import listening
from regogate_agents.payments.sandbox import PaymentsSandbox
from support.commands import COMMAND, REPOSITORY, environment
from support.containers import Containers
from support.manifests import Release, compose, output, run
from support.site import STRIPE_KEY

pytestmark = pytest.mark.full


class Deployment:
    """A copy of deploy/compose after the manual's steps, and the payments sandbox."""

    def __init__(self, root):
        self.folder = root / "deploy/compose"
        made_by_setup = shutil.ignore_patterns("secrets", "signing.key", "policy", "policy.*", "keys.yaml")
        shutil.copytree(REPOSITORY / "deploy", root / "deploy", ignore=made_by_setup)
        shutil.copytree(REPOSITORY / "rego", root / "rego")
        output(run(self.folder / "setup.sh", env=environment()))
        (self.folder / "secrets/payments.env").write_text(f"STRIPE_API_KEY={STRIPE_KEY}\n")
        (self.folder / "secrets/mail.env").write_text("SMTP_PASSWORD=unused\n")
        self.keys = {name: api_keys.add(self.folder / "config/keys.yaml", name) for name in ("support", "approver")}
        self.payments = PaymentsSandbox(STRIPE_KEY, root / "payments.jsonl")

    async def serves_refunds(self, agent_url, operator_url):
        """One is allowed, and one runs only after its approval."""
        charge = self.payments.create_charge({"amount": "50000", "currency": "usd", "metadata[tenant]": "acme"})["id"]

        def refunds():
            return [refund["amount"] for refund in self.payments.refunds if refund["charge"] == charge]

        async def request(who, url, body=None):
            async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
                headers = {"Authorization": f"Bearer {self.keys[who]}"}
                return (await http.request("POST" if body else "GET", url, json=body, headers=headers)).json()

        for amount, status in ((4000, "succeeded"), (20_000, "pending")):
            arguments = {"charge_id": charge, "amount_minor": amount, "currency": "usd"}
            call = await request(
                "support", f"{agent_url}/v1/calls", {"tool": "payments_refund", "arguments": arguments}
            )
            assert (call["status"], refunds()) == (status, [4000]), call
        held = f"{operator_url}/v1/approvals/{call['id']}"
        await request("approver", f"{held}/approve", {"digest": (await request("approver", held))["digest"]})
        call = await request("support", f"{agent_url}/v1/calls/{call['id']}?wait=50")
        assert (call["status"], refunds()) == ("succeeded", [4000, 20_000])


@pytest.fixture(scope="module")
async def deployment(tmp_path_factory):
    made = Deployment(tmp_path_factory.mktemp("deployment"))
    async with listening(made.payments.application(), "127.0.0.1", 0, drain=0.05) as port:
        made.stripe = f"http://127.0.0.1:{port}"
        yield made


@pytest.fixture
def database(postgres_server):
    """The URL of an empty database with the name that both deployments use."""
    with psycopg.connect(postgres_server.url(), autocommit=True) as link:
        link.execute("CREATE DATABASE regogate")
        yield postgres_server.url("regogate")
        link.execute("DROP DATABASE regogate WITH (FORCE)")


@pytest.fixture
def containers(tmp_path, database, postgres_server):
    with Containers(tmp_path) as made:
        made.ports["postgres", 5432] = postgres_server.port
        yield made


def calls_in(database):
    with psycopg.connect(database) as link:
        return link.execute("SELECT count(*) FROM calls").fetchone()[0]


async def test_compose(deployment, containers, database):
    config = deployment.folder / "config/regogate.yaml"
    sandboxed = f"type: payments\n    settings: {{url: '{deployment.stripe}'}}"
    config.write_text(config.read_text().replace("type: payments", sandboxed))
    project = compose(deployment.folder)
    services = project["services"]
    own_address = services["gateway"]["networks"]["operators"]["ipv4_address"]
    for name in ("opa", "payments", "mail", "gateway"):
        service = services[name]
        for volume in service["volumes"]:
            containers.mount(name, volume["target"], Path(volume["source"]))
        for secret in service.get("secrets", []):
            containers.mount(name, secret["target"], Path(project["secrets"][secret["source"]]["file"]))
        program = await OPA.find() if service["entrypoint"] == ["opa"] else Path(COMMAND)
        containers.start(name, [program, *service["command"]], {each: each for each in services} | {own_address: name})

    check = re.search(r"127.0.0.1:(\d+)(/\w+)", services["gateway"]["healthcheck"]["test"][-1])
    containers.probe("gateway", int(check[1]), check[2])
    containers.probe("payments", 8711, "/healthz")
    containers.probe("mail", 8712, "/healthz")
    await deployment.serves_refunds(containers.url("gateway", 8700), containers.url("gateway", 8701))
    assert calls_in(database) == 2
    rule = httpx.put(f"{containers.url('opa', 8181)}/v1/policies/new", content="package new", trust_env=False)
    assert rule.status_code == 401


@pytest.mark.parametrize("shape", ["shared", "sidecar"])
async def test_helm(shape, deployment, containers, database):
    release = Release(shape, {"executors": {"payments": {"config": {"settings": {"url": deployment.stripe}}}}})
    files = ("keys.yaml", "tools.lock.json", "policy.tar.gz", "policy.pub")
    maps = release.specs("ConfigMap") | {
        "regogate-files": {name: deployment.folder / "config" / name for name in files}
    }
    secrets = deployment.folder / "secrets"
    hosts = {"postgres.databases": "postgres"}
    for name, service in release.specs("Service").items():
        (hosts[name],) = release.selected(service["selector"])

    ours = [(pod, each) for pod, each in release.containers() if each["name"] in ("gateway", "executor")]
    for pod, container in ours:
        for target, volume in release.mounts(pod, container).items():
            for source in volume.get("projected", {}).get("sources", []):
                for name, content in maps[source["configMap"]["name"]].items():
                    containers.mount(pod, f"{target}/{name}", content)
            if secret := volume.get("secret"):
                whole = f"{secret['secretName'].removeprefix('regogate-')}.env"
                for item in secret.get("items", [{"key": whole, "path": whole}]):
                    containers.mount(pod, f"{target}/{item['path']}", secrets / item["key"])
        containers.start(pod, [Path(COMMAND), *container["args"]], hosts)
    for pod, container in ours:
        probes = [value["httpGet"] for key, value in container.items() if key.endswith("Probe")]
        assert len(probes) == (3 if container["name"] == "gateway" else 2)
        for probe in probes:
            containers.probe(pod, probe["port"], probe["path"])

    gateway = hosts["gate-operator"]
    await deployment.serves_refunds(containers.url(gateway, 8700), containers.url(gateway, 8701))
    if shape == "shared":
        assert (hosts["gate-agent"], calls_in(database)) == (gateway, 2)
    else:
        assert (containers.folder / gateway / "run/state/regogate.db").exists()
