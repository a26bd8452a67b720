"""A bundle: a policy's files, under a revision that is their digest. Only a checked one goes live."""

import hashlib
import io
import json
import os
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Self

from regogate.core.question import Observed
from regogate.policy import features, lint, observing, settings
from regogate.policy.opa import deterministic_capabilities, run
from regogate.protocol import utf8, wire
from regogate.protocol.errors import SetupError
from regogate.protocol.wire import Json, JsonObject

SCENARIOS = "scenarios"
"""The folder of the YAML scenarios, which are no part of the bundle."""
SUGGESTED_PREFIX = "suggested_"
"""Starts the name of each package that `regogate policy suggest` writes."""
MANIFEST, SIGNATURES = ".manifest", ".signatures.json"
MAX_BYTES = 64 * 2**20

_DATA_FILES = ("data.json", "data.yaml", "data.yml")
_SOURCES = (".rego", ".json", ".yaml", ".yml")
_OPTIONS = ("--capabilities", "capabilities.json", "--bundle", "policy.tar.gz")
_MISWRITTEN = '[sprintf("in the settings, %v", [each]) | some name; some each in data.regogate.policy[name].miswritten]'
_MOST_TRIALS = 64

_Trial = tuple[list[str], tuple[features.Feature, ...]]
_trials: dict[tuple[str, Path], _Trial] = {}
"""By revision and OPA, since a bundle is often checked again unchanged."""


@dataclass(frozen=True)
class Bundle:
    """The text of each file by its name. Data files are JSON."""

    files: Mapping[str, str]
    warnings: tuple[str, ...] = ()
    signatures: str | None = None
    lacks: tuple[features.Feature, ...] = ()
    """What its rules can't do, once it is `checked`."""

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        """Read a policy folder once, so that what is checked is what OPA will get. Raises `SetupError`."""
        if not folder.is_dir():
            raise SetupError(f"the policy folder {folder} does not exist; create it, or change policy.folder")
        files, warnings = {}, []
        for path in sorted(map(Path, sources(folder))):
            name = path.relative_to(folder).as_posix()
            if path.suffix == ".rego":
                files[name] = utf8.read(path)
            elif path.name in _DATA_FILES:
                data = settings.read_unless_shipped(path, name)
                files[name] = json.dumps(data, ensure_ascii=False)
                warnings += [f"{name}: {slip}" for slip in settings.slips(data)]
            else:
                warnings.append(f"{name}: ignored, because OPA reads data only from files named data.yaml or data.json")
        for path in visible_files(folder):
            if path.name.endswith("_test.rego") and (line := lint.line_of_a_real_rule(utf8.read(path))):
                name = path.relative_to(folder).as_posix()
                raise SetupError(f"{name}:{line}: this rule would never go live, since its file is a test; rename that")
        return cls(files, tuple(warnings))

    @classmethod
    def from_archive(cls, path: Path) -> Self:
        """Read a built bundle, without a look at its signature. Raises `SetupError`."""
        files, room = {}, MAX_BYTES
        try:
            with tarfile.open(path, "r:gz") as tar:
                for member in tar:
                    if (room := room - member.size - tarfile.BLOCKSIZE) < 0:
                        raise SetupError(f"{path} unpacks to more than the limit of {MAX_BYTES:,} bytes")
                    name = PurePosixPath(member.name.lstrip("/"))
                    if member.isfile() and ".." not in name.parts and (content := tar.extractfile(member)):
                        files[str(name)] = content.read().decode()
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise SetupError(f"{path}: {error.strerror}") from None
        except (tarfile.TarError, OSError, EOFError, zlib.error, UnicodeDecodeError):
            raise SetupError(f"{path} is damaged, or is not a bundle from `regogate policy build`") from None
        files.pop(MANIFEST, None)
        signatures = files.pop(SIGNATURES, None)
        return cls(files, (), signatures)

    @cached_property
    def revision(self) -> str:
        """The digest of the rules and data."""
        return hashlib.sha256(wire.canonical(self.files)).hexdigest()

    @property
    def modules(self) -> dict[str, str]:
        """The Rego files."""
        return {name: text for name, text in self.files.items() if name.endswith(".rego")}

    @cached_property
    def archive(self) -> bytes:
        """A gzipped tar file that OPA can load. Its manifest is made here, so it can't claim another revision."""
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            for name, text in self._members().items():
                member, data = tarfile.TarInfo(name), text.encode()
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
        return archive.getvalue()

    @cached_property
    def data(self) -> JsonObject:
        """The data files, as the one document that Rego sees."""
        root: JsonObject = {}
        for name in sorted(name for name in self.files if PurePosixPath(name).name in _DATA_FILES):
            *parents, last = ("data", *PurePosixPath(name).parent.parts)
            node = root
            for part in parents:
                node = node.setdefault(part, {})
            content = json.loads(self.files[name])
            node[last] = node.get(last, {}) | content if isinstance(content, dict) else content
        return dict(root.get("data", {}))

    @property
    def settings(self) -> JsonObject:
        """`data.regogate.settings`."""
        found = self.data.get("regogate", {}).get("settings")
        return found if isinstance(found, dict) else {}

    @property
    def can_observe(self) -> bool:
        """Whether its rules, once `checked`, read the setting `observe`. Under older ones it may be the user's own."""
        return features.OBSERVED_AGENTS not in self.lacks

    @property
    def observed(self) -> Observed:
        """What a `checked` bundle does not enforce."""
        return (self.can_observe and observing.observed_in(self.settings)) or Observed()

    @property
    def enforced(self) -> Self:
        """A `checked` bundle with nothing observed. It is for judging: nobody is shown its revision."""
        if not self.observed:
            return self
        data_files = {name: text for name, text in self.files.items() if PurePosixPath(name).name in _DATA_FILES}
        return replace(self, files={**self.files, **observing.switched_off(data_files)}, signatures=None)

    @contextmanager
    def on_disk(self, *, unpacked: bool = True) -> Iterator[Path]:
        """Yield a private folder with the archive as `policy.tar.gz`, and if `unpacked`, the files under `policy/`."""
        with tempfile.TemporaryDirectory(prefix="regogate-") as name:
            scratch = Path(name)
            (scratch / "policy.tar.gz").write_bytes(self.archive)
            for member, text in self._members().items() if unpacked else ():
                (scratch / "policy" / member).parent.mkdir(parents=True, exist_ok=True)
                (scratch / "policy" / member).write_bytes(text.encode())
            yield scratch

    def checked(self, opa: Path) -> Self:
        """Return the bundle with its warnings, or raise `SetupError` with the file and line of each error."""
        miswritten, lacks = _tried(self, opa)
        described = lint.describe_edited(self.modules, opa)  # Not meanwhile: each OPA takes some 50 MB.
        errors, warnings = lint.findings(self.modules, described, releases=features.RELEASE not in lacks)
        mistakes = [*miswritten, *features.unread_settings(lacks, self.modules, self.settings)]
        if (tried := replace(self, lacks=lacks)).can_observe:
            mistakes += observing.mistakes(self.settings, self.modules) + observing.rules_in_the_way(described)
        if errors or mistakes:
            raise SetupError("\n".join(errors + mistakes))
        warnings = [*observing.warnings(tried.observed), *warnings, *features.warnings(lacks, self.modules)]
        return replace(tried, warnings=(*self.warnings, *warnings))

    def missing_features(self, opa: Path) -> tuple[features.Feature, ...]:
        """Return what `checked` gives as `lacks`, also if the rules would not pass it."""
        with self.on_disk(unpacked=False) as scratch:
            return features.missing(self.modules, features.answer(_evaluator(opa, scratch)))

    def value_of(self, query: str, opa: Path) -> Json:
        """Return what a Rego expression comes to under this bundle, or raise `SetupError`."""
        with replace(self, signatures=None).on_disk(unpacked=False) as scratch:
            return json.loads(_evaluator(opa, scratch)(query))

    def _members(self) -> dict[str, str]:
        manifest = {MANIFEST: json.dumps({"revision": self.revision, "roots": ["regogate"]})}
        return {**self.files, **manifest, **({SIGNATURES: self.signatures} if self.signatures else {})}


def _tried(bundle: Bundle, opa: Path) -> _Trial:
    """Compile a bundle, and return the mistakes in its settings and the features that it lacks."""
    if found := _trials.get(key := (bundle.revision, opa)):
        return found
    with bundle.on_disk(unpacked=False) as scratch:
        evaluate = _evaluator(opa, scratch)
        try:
            miswritten, answered = json.loads(evaluate(f"[{_MISWRITTEN}, {features.query()}]"))
        except (SetupError, ValueError):
            run(opa, "check", *_OPTIONS, cwd=scratch)  # It words the compiler's errors better.
            miswritten, answered = json.loads(evaluate(_MISWRITTEN)), features.answer(evaluate)
    found = miswritten, features.missing(bundle.modules, answered)
    if len(_trials) >= _MOST_TRIALS:
        _trials.clear()
    return _trials.setdefault(key, found)


def _evaluator(opa: Path, scratch: Path) -> Callable[[str], bytes]:
    # The rules may not be checked yet, so whatever evaluates them must lack `http.send` too.
    (scratch / "capabilities.json").write_bytes(deterministic_capabilities(opa))
    return partial(run, opa, "eval", "--format=raw", *_OPTIONS, cwd=scratch)


def build(folder: Path, opa: Path) -> Bundle:
    """Return the folder's checked bundle, or raise `SetupError`."""
    return Bundle.from_folder(folder).checked(opa)


def sources(folder: Path) -> list[str]:
    """Return the files that a bundle may be made of: all but the tests and the scenarios. It is asked for often."""
    return sorted(
        f"{parent}/{name}"
        for parent, names in _walk(folder)
        for name in names
        if is_source([*parent.removeprefix(str(folder)).split("/")[1:], name])
    )


def is_source(parts: Sequence[str]) -> bool:
    """Whether the file with this path in a policy folder may go into the bundle."""
    return not (parts[-1].endswith("_test.rego") or parts[0] == SCENARIOS or parts[0].startswith("."))


def visible_files(folder: Path) -> list[Path]:
    """Return the Rego, JSON and YAML files. Hidden ones, such as an editor's, are left out."""
    return sorted(Path(parent, name) for parent, names in _walk(folder) for name in names)


def _walk(folder: Path) -> Iterator[tuple[str, list[str]]]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield parent, [name for name in names if name.endswith(_SOURCES) and not name.startswith(".")]
