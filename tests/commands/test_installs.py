"""An installed package runs the demo with no checkout, and fetches OPA for itself."""

import os
import shutil
import subprocess
import sys

import pytest

from support.commands import REPOSITORY
from support.environments import install_with_uv

pytestmark = pytest.mark.full


def run(*command, cwd, **env):
    inherited = {name: value for name, value in os.environ.items() if name not in ("OPA_BIN", "PYTHONPATH")}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=inherited | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel_by_way_of_the_sdist(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=REPOSITORY)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", *folder.glob("*.tar.gz"), cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    copy = folder / "repository"
    shutil.copytree(
        REPOSITORY, copy, symlinks=True, ignore=shutil.ignore_patterns(".git", ".venv", ".tools", ".*_cache")
    )
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "."],
    ):
        run("git", *step, cwd=copy)
    return f"git+{copy.as_uri()}"


def install_with_pip(environment, what):
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        environment / "bin/python",
        "install",
        "--no-compile",
        what,
        cwd=environment,
    )


@pytest.mark.parametrize(
    ("source", "install"), [(wheel_by_way_of_the_sdist, install_with_pip), (git_url, install_with_uv)]
)
def test_the_demo_and_init_run_outside_the_checkout(tmp_path, source, install):
    (tmp_path / "source").mkdir()
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    install(tmp_path / "env", source(tmp_path / "source"))
    shutil.rmtree(tmp_path / "source")
    bare = {"REGOGATE_TOOLS": str(tmp_path / "tools"), "PATH": str(tmp_path / "env/bin")}
    assert "WRONG" not in run(tmp_path / "env/bin/regogate", "demo", cwd=tmp_path, **bare)
    assert list((tmp_path / "tools").glob("opa-*/opa"))
    run(tmp_path / "env/bin/regogate", "init", "gate", cwd=tmp_path, **bare)
    assert "the folder builds" in run(tmp_path / "env/bin/regogate", "doctor", "--json", cwd=tmp_path / "gate", **bare)
