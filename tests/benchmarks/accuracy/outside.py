"""Call the parts of the benchmark that run in its own environment."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.accuracy.scoring import Span
from support import packages
from support.commands import REPOSITORY
from support.environments import environment_for

SPACY_MODEL = (
    "spacy-model-en_core_web_lg",
    "3.8.0",
    "7f327ddbca8c1a72d9e2540dfdb11c1a6a0d2303b56d0f0f9420a8c8565850c5",
)


def valid_numbers(seed: int, slots: list[tuple[str, str]]) -> list[str]:
    return _run("valid_numbers", [seed, slots])


def presidio(texts: list[str]) -> list[list[Span]]:
    found = _run("presidio_worker", texts, packages.from_conda(*SPACY_MODEL) / "site-packages")
    return [[Span(*hit) for hit in hits] for hits in found]


def _run(module: str, request: object, *importable: Path) -> Any:
    command = [environment_for("presidio") / "python", "-m", f"benchmarks.accuracy.{module}"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [REPOSITORY / "tests", *importable]))}
    return json.loads(subprocess.check_output(command, input=json.dumps(request), env=env, text=True))
