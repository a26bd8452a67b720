"""Builds a policy folder into a checked bundle whose revision is the digest of its contents."""

import hashlib
import io
import json
import os
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from regogate.policy import settings
from regogate.protocol import wire
from regogate.protocol.errors import SetupError

_DATA_FILES = ("data.json", "data.yaml", "data.yml")
_SOURCES = (".rego", ".json", ".yaml", ".yml")
_LINT = Path(__file__).with_name("lint.rego")
_OPA_SECONDS = 60
_MISWRITTEN = (
    """[sprintf("in the settings, %v", [each]) | some name; some each in data.regogate.policy[name].miswritten]"""
)


@dataclass(frozen=True)
class Bundle:
    """A gzipped tar file that OPA can load."""

    revision: str
    archive: bytes
    warnings: tuple[str, ...] = ()


def sources(folder: Path) -> list[Path]:
    """Return the files that a bundle may be made of. Tests and hidden files, such as an editor's, are left out."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if name.endswith(_SOURCES) and not name.startswith(".")]
    return sorted(path for path in found if not path.name.endswith("_test.rego"))


def _pack(files: dict[str, str]) -> Bundle:
    revision = hashlib.sha256(wire.canonical(files)).hexdigest()
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, text in {**files, ".manifest": json.dumps({"revision": revision, "roots": ["regogate"]})}.items():
            member, data = tarfile.TarInfo(name), text.encode()
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return Bundle(revision, archive.getvalue())


def build(folder: Path, opa: Path) -> Bundle:
    """Return the folder's bundle, or raise `SetupError` with the file and line of each error."""
    if not folder.is_dir():
        raise SetupError(f"the policy folder {folder} does not exist; create it, or change policy.folder")
    files, warnings = {}, []
    for path in sources(folder):
        name = path.relative_to(folder).as_posix()
        if path.suffix == ".rego":
            files[name] = _read(path)
        elif path.name in _DATA_FILES:
            data = settings.read(path)
            files[name] = json.dumps(data, ensure_ascii=False, default=str)
            warnings += [f"{name}: {slip}" for slip in settings.slips(data)]
        else:
            warnings.append(f"{name}: ignored, because OPA reads data only from files named data.yaml or data.json")
    # The files were read once, so what is checked here is what OPA will get.
    bundle = _pack(files)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "policy.tar.gz").write_bytes(bundle.archive)
        Path(scratch, "capabilities.json").write_bytes(_deterministic_capabilities(opa))
        _run(opa, "check", "--capabilities", "capabilities.json", "--bundle", "policy.tar.gz", cwd=scratch)
        mistakes = json.loads(_run(opa, "eval", "--format=raw", "--bundle", "policy.tar.gz", _MISWRITTEN, cwd=scratch))
    modules = wire.dumps({name: text for name, text in files.items() if name.endswith(".rego")})
    query = '{"errors": data.lint.errors, "warnings": data.lint.warnings}'
    found = json.loads(_run(opa, "eval", "--format=raw", "--stdin-input", "--data", str(_LINT), query, stdin=modules))
    if errors := found["errors"] + mistakes:
        raise SetupError("\n".join(errors))
    return Bundle(bundle.revision, bundle.archive, (*warnings, *found["warnings"]))


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8; save it with that encoding") from None
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from None


@cache
def _deterministic_capabilities(opa: Path) -> bytes:
    capabilities = json.loads(_run(opa, "capabilities", "--current"))
    capabilities["builtins"] = [each for each in capabilities["builtins"] if not each.get("nondeterministic")]
    return wire.dumps(capabilities)


def _run(opa: Path, *arguments: str, cwd: str | None = None, stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run(
            [opa, *arguments], input=stdin, capture_output=True, cwd=cwd, env={}, timeout=_OPA_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"can't run {opa}: {error}") from None
    if done.returncode:
        said = (done.stderr + done.stdout).decode(errors="replace").replace("policy.tar.gz/", "").strip()
        if "undefined function" in said:
            said += "\nBuilt-ins that give a different answer each time are off; for the time, use input.now."
        raise SetupError(said)
    return done.stdout
