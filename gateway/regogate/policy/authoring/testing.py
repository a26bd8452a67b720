"""Runs the Rego tests and the scenarios, and measures how much of the policy they reach."""

import asyncio
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from regogate.policy import bundle, lint
from regogate.policy.authoring import scenarios
from regogate.policy.authoring.judge import judging
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.bundle import SUGGESTED_PREFIX, Bundle
from regogate.policy.opa import attempt
from regogate.policy.syntax import package_of
from regogate.protocol import utf8
from regogate.protocol.calls import Refusal
from regogate.protocol.errors import SetupError
from regogate.protocol.wire import JsonObject

# So that a line that only a scenario reaches counts as covered.
_SCENARIOS_AS_A_TEST = """\
package regogate.scenarios_test

test_all if count([said | some question in %s; said := data.regogate.decision with input as question]) >= 0
"""
_SCENARIOS_FILE = "regogate-scenarios_test.rego"
_NO_HISTORY = '; if no outsider steers this call, add `"read_untrusted": false, "refused": []` to its session'
_NO_RULES = "; if it compares a whole decision, that now has `rules` too"


@dataclass
class Results:
    """The policy passes if nothing failed."""

    tests: int = 0
    scenarios: int = 0
    failures: list[str] = field(default_factory=list)
    coverage: float | None = None
    """The percentage of the rules' lines, without those of the tests. There is none if a Rego test fails."""
    not_covered: dict[str, list[int]] = field(default_factory=dict)


async def run_all(workspace: Workspace) -> Results:
    """Run them all, with nothing observed. Raises `SetupError` if the policy or a scenario can't be read."""
    folder, policy, cases = workspace.folder, workspace.bundle.enforced, scenarios.load(workspace)
    tests = {
        path.relative_to(folder).as_posix(): utf8.read(path)
        for path in bundle.visible_files(folder)
        if path.name.endswith("_test.rego")
    }
    files, opa = {**policy.files, **tests}, workspace.opa
    questions = [case.trial.question for case in cases if not isinstance(case.trial.question, Refusal)]
    whole = files | {_SCENARIOS_FILE: _SCENARIOS_AS_A_TEST % json.dumps(questions)}
    if apart := _suggested(policy, files):
        # A suggestion refuses whatever its agent never did, and so the made-up inputs of tests about other rules.
        packages = {"regogate.scenarios_test", *(".".join(package_of(files[name])) for name in apart)}
        only = rf"--run=^data\.({'|'.join(map(re.escape, sorted(packages)))})\."
        runs = [({name: text for name, text in files.items() if name not in apart}, []), (whole, [only])]
    else:
        runs = [(whole, [])]
    reports = await asyncio.gather(
        *(asyncio.to_thread(_run, opa, replace(policy, files=each), *options) for each, options in runs)
    )
    results = Results(_count(opa, policy.modules | tests), len(cases))
    results.failures = [_worded(each, tests) for _, failed in reports for each in failed]
    if all(covered for covered, _ in reports):
        _cover(results, [covered for covered, _ in reports], policy)
    async with judging(policy, workspace.opa) as judge:
        for case in cases:
            if fault := case.fault(await case.trial.ruling(judge)):
                results.failures.append(f"{case.place}: {fault}")
    return results


def _suggested(policy: Bundle, files: Mapping[str, str]) -> set[str]:
    """Return the files of the packages that `suggest` wrote, and of their own tests."""
    keys = found if isinstance(found := policy.settings.get("suggested"), dict) else ()
    packages = [["regogate", "policy", f"{SUGGESTED_PREFIX}{key}{ending}"] for key in keys for ending in ("", "_test")]
    return {name for name, text in files.items() if name.endswith(".rego") and package_of(text) in packages}


def _run(opa: Path, with_tests: Bundle, *options: str) -> tuple[JsonObject, list[JsonObject]]:
    """Return the coverage by file, or else the tests that failed."""
    command = ("test", "--format=json", "--timeout=60s", "--exit-zero-on-skipped", *options, "--bundle", ".")
    with with_tests.on_disk() as scratch:
        folder = scratch / "policy"
        manifest = folder / bundle.MANIFEST
        manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"roots": [""]}))  # A test has any package.
        done = attempt(opa, *command, "--coverage", cwd=folder)
        if not done.returncode:
            return json.loads(done.stdout).get("files") or {}, []
        # With coverage, OPA does not say which tests failed. A scenario's failure is told by its own run.
        (folder / _SCENARIOS_FILE).unlink(missing_ok=True)
        done = attempt(opa, *command, cwd=folder)
    try:
        return {}, [each for each in json.loads(done.stdout) or [] if each.get("fail") or each.get("error")]
    except ValueError:
        raise SetupError((done.stderr + done.stdout).decode(errors="replace").strip()) from None


def _count(opa: Path, modules: Mapping[str, str]) -> int:
    described = lint.describe({name: text for name, text in modules.items() if "test_" in text}, opa)
    return sum(rule["name"].startswith("test_") for module in described.values() for rule in module["rules"])


def _worded(outcome: JsonObject, tests: dict[str, str]) -> str:
    cause = outcome["error"].get("message", "error") if outcome.get("error") else "failed"
    parts = ", ".join(_failed_parts(outcome))
    place = outcome["location"]
    text = tests.get(place["file"], "")
    is_old = "regogate.decision" in text and '"read_untrusted"' not in text
    is_whole = "decision" in text and '"approvals":' in text and '"rules"' not in text
    advice = _NO_HISTORY * is_old + _NO_RULES * is_whole
    return f"{place['file']}:{place['row']}: {outcome['name']}: {cause}{parts and f' for {parts}'}{advice}"


def _failed_parts(outcome: JsonObject) -> list[str]:
    return [
        f"{name} / {inner}" if inner else name
        for name, part in (outcome.get("sub_results") or {}).items()
        if part.get("fail")
        for inner in _failed_parts(part) or [""]
    ]


def _cover(results: Results, reports: list[JsonObject], policy: Bundle) -> None:
    def rows(name: str, key: str) -> set[int]:
        spans = [span for report in reports for span in report.get(name, {}).get(key, ())]
        return {row for span in spans for row in range(span["start"]["row"], span["end"]["row"] + 1)}

    hit = {name: rows(name, "covered") for name in policy.modules}
    results.not_covered = {name: sorted(left) for name in hit if (left := rows(name, "not_covered") - hit[name])}
    reached, missed = (sum(map(len, each.values())) for each in (hit, results.not_covered))
    results.coverage = 100 * reached / (reached + missed) if reached + missed else None
