"""What Compose and Helm make of `deploy/`."""

import json
import subprocess

from ruamel.yaml import YAML

from support.commands import REPOSITORY
from support.conda import installed

DEPLOY = REPOSITORY / "deploy"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def output(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compose(folder=DEPLOY / "compose"):
    program = installed("docker-compose", "5.5.1") / "docker-compose"
    return json.loads(output(run(program, "--profile", "agent", "config", "--format", "json", cwd=folder)))


def helm(shape, changes=None):
    """Render the chart with a shape's example values, and `changes` over them."""
    values = ("--values", DEPLOY / f"helm/{shape}.yaml", "--values", "-")
    program = installed("kubernetes-helm", "4.2.0") / "helm"
    return run(program, "template", "gate", DEPLOY / "helm/regogate", *values, input=json.dumps(changes or {}))


class Release:
    def __init__(self, shape, changes=None):
        self.text = output(helm(shape, changes))
        self.objects = list(YAML(typ="safe").load_all(self.text))
        self.pods = {name: spec["template"] for name, spec in self.specs("Deployment", "StatefulSet").items()}

    def specs(self, *kinds):
        found = (each for each in self.objects if each["kind"] in kinds)
        return {each["metadata"]["name"]: each.get("spec") or each["data"] for each in found}

    def selected(self, labels):
        return [name for name, pod in self.pods.items() if labels.items() <= pod["metadata"]["labels"].items()]

    def containers(self):
        for name, pod in self.pods.items():
            for container in pod["spec"].get("initContainers", []) + pod["spec"]["containers"]:
                yield name, container

    def mounts(self, pod, container):
        """Return a container's volumes by where they are mounted. A claim is an empty one."""
        volumes = {each["name"]: each for each in self.pods[pod]["spec"]["volumes"]}
        for spec in self.specs("StatefulSet").values():
            volumes |= {claim["metadata"]["name"]: {} for claim in spec["volumeClaimTemplates"]}
        return {mount["mountPath"]: volumes[mount["name"]] for mount in container.get("volumeMounts", [])}
