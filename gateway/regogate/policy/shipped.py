"""The shipped policy files, and a folder's record of them as they were when it got its copy.

The record is the common ancestor in an upgrade's merge, so a release needs to keep no earlier rules. It is
compressed so that a search and replace over the folder can't change it, which would hide that edit.
"""

import gzip
import json
import re
import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

import regogate
from regogate.protocol.errors import SetupError

FOLDER = Path(regogate.__file__).parent / "rego"
RECORD = ".shipped.json.gz"
SETTINGS = "regogate/settings/data.yaml"

_UNRECORDED = Path(__file__).with_name("shipped-0.1.0.json.gz")
"""The record for a folder that has none, since 0.1.0 wrote none."""


class _Record(BaseModel):
    version: str
    files: dict[str, str]


def files() -> dict[str, str]:
    """Return the text of each file that this release ships, by its name."""
    found = FOLDER.rglob("*")
    paths = [path for path in found if path.suffix in (".rego", ".yaml") or path.name in (".manifest", "data.json")]
    return {path.relative_to(FOLDER).as_posix(): path.read_text("utf-8") for path in sorted(paths)}


def unchanged(texts: Mapping[str, str]) -> dict[str, str]:
    """Return those of these files that this release ships just as they are."""
    ours = files()
    return {name: text for name, text in texts.items() if text == ours.get(name)}


def first_files() -> dict[str, str]:
    """Return the same for 0.1.0."""
    return _read(_UNRECORDED).files


def copy_to(folder: Path) -> None:
    """Make a new policy folder."""
    shutil.copytree(FOLDER, folder, copy_function=shutil.copyfile)
    (folder / RECORD).write_bytes(record(files()))


def record(originals: Mapping[str, str]) -> bytes:
    """Return the content of a `RECORD`."""
    content = {"version": regogate.__version__, "files": dict(sorted(originals.items()))}
    return gzip.compress(json.dumps(content).encode(), mtime=0)


def recorded(folder: Path) -> dict[str, str]:
    """Return the shipped files from which a folder's own descend, or raise `SetupError`."""
    path = folder / RECORD if (folder / RECORD).exists() else _UNRECORDED
    found = _read(path)
    if _numbers(found.version) > _numbers(regogate.__version__):
        raise SetupError(f"{folder} has the rules of Regogate {found.version}, and this is {regogate.__version__}")
    if any(Path(name).is_absolute() or ".." in Path(name).parts for name in found.files):
        raise SetupError(f"{path} names a file outside its folder; restore it, or delete it")
    return found.files


def _read(path: Path) -> _Record:
    try:
        return _Record.model_validate_json(gzip.decompress(path.read_bytes()))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValidationError):
        raise SetupError(f"{path} is damaged; restore it, or delete it to compare the folder with 0.1.0") from None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"[0-9]{1,9}", version)[:3]]
