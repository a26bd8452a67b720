"""A Python that has this checkout of Regogate and the `names` extra, and the model that tests and benchmarks use."""

import hashlib
import json
import subprocess
import sys
import sysconfig
import tomllib

from regogate.privacy.detection import Finding
from support.commands import REPOSITORY
from support.environments import made_once

MODEL = "dslim/bert-base-NER"
_PINS = REPOSITORY / "tests/environments/names.txt"
_FIND = """
import json, sys
from regogate.privacy.names import find_names
texts, settings = json.load(sys.stdin)
json.dump(find_names(texts, **settings), sys.stdout)
"""


def python_with_names():
    """Return the path of that Python. The extra is installed once, and every checkout shares it."""
    extra = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["optional-dependencies"]["names"]

    def install(folder):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "--no-compile", "-r", _PINS, *extra], check=True)

    installed = made_once(f"names-{_digest(_PINS.read_text(), extra, sys.version)}", install)
    folders = [sysconfig.get_path("purelib"), str(_packages_in(installed))]

    def join(folder):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        lines = [f"import site; site.addsitedir({each!r})\n" for each in folders]
        (_packages_in(folder) / "joined.pth").write_text("".join(lines))

    return made_once(f"names-python-{_digest(folders)}", join) / "bin/python"


def names_in(texts, model=MODEL, **settings):
    """Return the real model's findings in each text. It is loaded anew, so give all the texts at once."""
    question = json.dumps([list(texts), settings | {"model": str(model)}])
    command = [python_with_names(), "-c", _FIND]
    answer = subprocess.run(command, input=question, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [[Finding(*each) for each in found] for found in json.loads(answer)]


def _packages_in(environment):
    return next(environment.glob("lib/python*/site-packages"))


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
