"""`regogate policy`: the commands that check, test and sign a policy's files."""

import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regogate.edges.cli import unused_report, writes_report
from regogate.edges.cli.common import (
    DEFAULT_CONFIG,
    WHEN,
    AsJson,
    ConfigPath,
    counted,
    group,
    load,
    moment,
    print_json,
    printable,
    run_async,
)
from regogate.protocol.errors import RegogateError

if TYPE_CHECKING:
    from regogate.policy.authoring.check import Findings
    from regogate.policy.authoring.testing import Results
    from regogate.policy.authoring.workspace import Workspace

app = group("Check, test, explain, replay, sign and upgrade policy.")

Source = Annotated[
    Path | None,
    typer.Option("--bundle", "-b", help="A policy folder or a built bundle, in place of the config's folder."),
]
OtherBundles = Annotated[
    list[Path] | None,
    typer.Option(
        "--other-bundle",
        help="A folder or .tar.gz with data or Rego that rules use, in place of policy.other_bundles. Repeatable.",
    ),
]


def workspace_of(config: Path, source: Path | None, others: list[Path] | None = None) -> "Workspace":
    """Return what a command works on. A policy that is named needs no deployment around it."""
    from regogate.policy.authoring.workspace import Workspace
    from regogate.runtime.programs import OPA

    if source and not source.exists():
        raise RegogateError(f"{source}: no such folder or file")
    opa = run_async(OPA.find())
    if source and config == DEFAULT_CONFIG and not config.exists():
        return Workspace(source, None, opa, others or ())
    settings = load(config)
    if not source and (live := settings.policy.bundle):
        _warn_if_behind(settings.policy.folder, live)
    folder, here = settings.policy.folder, Path.cwd()
    source = source or (folder.relative_to(here) if folder.is_relative_to(here) else folder)
    return Workspace(source, settings, opa, others or ())


def _warn_if_behind(folder: Path, live: Path) -> None:
    from regogate.policy.bundle import Bundle

    with suppress(RegogateError):
        if Bundle.from_folder(folder).revision != (revision := Bundle.from_archive(live).revision):
            note = f"This is about {folder.name}/. The gateway runs {live.name}, which differs ({revision[:12]})."
            typer.secho(printable(note), fg="yellow", err=True)


def say(text: str, colour: str | None = None) -> None:
    """Print text that may quote a file."""
    typer.secho(printable(text, keep="\n\t"), fg=colour)


@app.command()
def scaffold(
    tools: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TOOL]...", help="Only these. A local one needs no pin, as in local.send_mail."),
    ] = None,
    source: Source = None,
    others: OtherBundles = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Write starting rules and scenarios for the tools that no rule can allow.

    Reads are allowed, and writes are held. No file is changed.
    """
    from regogate.policy.authoring.scaffold import scaffold as write

    written = run_async(write(workspace_of(config, source, others), tools or ()))
    if as_json:
        print_json({"written": written})
    elif written:
        say("\n".join([*(f"Wrote {path}" for path in written), "A gateway that watches this folder loads them now."]))
    elif tools:
        print("Each of these has a rule that can allow it.")
    else:
        print("Every pinned tool has a rule that can allow it. After adding a tool, run `regogate tools pin` first.")


@app.command()
def check(
    source: Source = None, others: OtherBundles = None, config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Compile strictly, and find misspelt tools, arguments, facts, settings and rule heads. Exits 1 at an error.

    It also lists the writes that, after untrusted text, can run unjudged, wait for want of a role, or are bounded.
    """
    from regogate.policy.authoring.check import check as examine

    findings = run_async(examine(workspace_of(config, source, others)))
    if as_json:
        print_json({"ok": not findings.errors, **asdict(findings)})
    else:
        _show_findings(findings)
    raise typer.Exit(1 if findings.errors else 0)


@app.command("test")
def run_tests(
    threshold: Annotated[float, typer.Option(min=0, max=100, help="Fail below this percentage of coverage.")] = 0,
    from_call: Annotated[
        str | None, typer.Option(metavar="ID", help="First add this recorded call as a scenario.")
    ] = None,
    expect: Annotated[
        str | None, typer.Option(help="With --from-call: allow, deny or hold, if not as recorded.")
    ] = None,
    source: Source = None,
    others: OtherBundles = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Run the Rego tests and the YAML scenarios, with coverage. Exits 1 if one fails."""
    from regogate.policy.authoring import stand_ins, testing

    workspace, written = workspace_of(config, source, others), None
    if expect and not from_call:
        raise RegogateError("--expect goes with --from-call")
    if from_call:
        written = stand_ins.write_scenario(from_call, expect, workspace, workspace.config or load(config))
        if not as_json:
            say(f"Wrote {written}. Read it before you commit it: a name in free text may have gone unnoticed.")
    results = run_async(testing.run_all(workspace))
    if not results.tests and not results.scenarios:
        results.failures.append(f"{workspace.folder} has no *_test.rego, and no scenario in scenarios/")
    if results.coverage is not None and results.coverage < threshold:
        results.failures.append(f"coverage is below the threshold of {threshold:g}%")
    if as_json:
        print_json({"ok": not results.failures, "written": written, **asdict(results)})
    else:
        _show_results(results)
    raise typer.Exit(1 if results.failures else 0)


@app.command()
def probe(
    source: Source = None, others: OtherBundles = None, config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Drop, null and retype each field of each scenario. Exits 1 if that lets more through, or loses a limit.

    It also exits 1 if a rule allows a local tool whatever its name.
    """
    from regogate.policy.authoring.probe import probe as spoil

    results = run_async(spoil(workspace_of(config, source, others)))
    fails = bool(results.openings or results.allow_any_local_tool)
    if not results.scenarios and not fails:
        raise RegogateError("no scenario is denied, held or limited by policy, so there is nothing to probe; add one")
    if as_json:
        print_json({"ok": not fails, **asdict(results)})
        raise typer.Exit(1 if fails else 0)
    for package, tools in results.allow_any_local_tool.items():
        say(
            f"regogate.policy.{package} allows a local tool whatever its name, and an agent can add one unasked.", "red"
        )
        say(f"  Name the tools in its `allow`. If it is meant, let a scenario expect `allow` for {', '.join(tools)}.")
    for place in dict.fromkeys(each.scenario for each in results.openings):
        say(place, "red")
        for each in (each for each in results.openings if each.scenario == place):
            say(f"  {each.effect} when {each.field} is {' or '.join(each.changes)}")
    tried = f"{counted(results.inputs, 'spoiled input')} of {counted(results.scenarios, 'scenario')}"
    if results.openings:
        say(
            f"{counted(len(results.openings), 'opening')} among {tried}. Name the safe condition, and negate the name.",
            "red",
        )
    if fails:
        raise typer.Exit(1)
    say(f"No opening among {tried}.", "green")


@app.command()
def unused(
    since: Annotated[str | None, typer.Option(help=WHEN)] = None,
    until: Annotated[str | None, typer.Option(help=WHEN)] = None,
    tenant: Annotated[str | None, typer.Option(help="Only this tenant's calls and agents.")] = None,
    source: Source = None,
    others: OtherBundles = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """List the rules, settings and permissions that no recorded call needed.

    The calls are judged again with the present rules. All that is listed can go together. Nothing is changed.
    """
    from rich.console import Console
    from rich.progress import Progress

    from regogate.ledger.audit.decisions import Selection
    from regogate.policy.authoring.unused.survey import Survey

    workspace = workspace_of(config, source, others)
    selection = Selection(since=moment(since), until=moment(until), tenant=tenant or None)
    survey = Survey(workspace, workspace.config or load(config), selection)
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        bar = progress.add_task(f"Judging {counted(survey.total, 'call')}", total=survey.total)
        survey.progress = lambda calls: progress.advance(bar, calls)
        found = run_async(survey.run())
    if as_json:
        print_json(asdict(found))
        return
    for text, colour in unused_report.paragraphs(found, tenant):
        say(text, colour)


@app.command()
def keygen(
    name: Annotated[Path, typer.Argument(help="The files become NAME.key and NAME.pub.")], as_json: AsJson = False
) -> None:
    """Make a key pair for signing bundles."""
    from regogate.policy.signing import new_key_pair
    from regogate.runtime.files import write_atomically

    private, public = (Path(f"{name}.{suffix}") for suffix in ("key", "pub"))
    if taken := [path for path in (private, public) if path.exists()]:
        raise RegogateError(f"{taken[0]} already exists; choose another name")
    for path, key, mode in zip((private, public), new_key_pair(), (0o600, 0o644), strict=True):
        write_atomically(path, key, mode=mode)
    if as_json:
        print_json({"private_key_file": str(private), "public_key_file": str(public)})
        return
    say(f"{private} signs: keep it away from the gateway, and out of git.\n{public} is for policy.public_key_file.")


@app.command()
def build(
    private_key: Annotated[Path, typer.Option(envvar="REGOGATE_POLICY_KEY_FILE", help="A file from `policy keygen`.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="It is replaced in one step.")] = Path("policy.tar.gz"),
    source: Source = None,
    others: OtherBundles = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Make a signed bundle, whose revision is its digest. The policy must pass `check` and `test`.

    Nothing of the other bundles goes into it.
    """
    from regogate.policy import observing
    from regogate.policy.authoring import testing
    from regogate.policy.authoring.check import check as examine
    from regogate.policy.combined import own_part
    from regogate.policy.signing import signed
    from regogate.runtime.files import write_atomically

    workspace = workspace_of(config, source, others)
    if problems := run_async(examine(workspace)).errors or run_async(testing.run_all(workspace)).failures:
        raise RegogateError("\n".join(["nothing was built, because the policy does not pass:", *problems]))
    bundle = signed(own_part(workspace.bundle), private_key, workspace.opa)
    write_atomically(output, bundle.archive, mode=0o644)
    if as_json:
        print_json({"bundle": output, "revision": bundle.revision, "observed": workspace.bundle.observed.model_dump()})
    else:
        for warning in observing.warnings(workspace.bundle.observed):
            say(f"warning: {warning}", "yellow")
        say(f"Wrote {output}, revision {bundle.revision}")


def _show_findings(findings: "Findings") -> None:
    for error in findings.errors:
        say(f"error: {error}", "red")
    for warning in findings.warnings:
        say(f"warning: {warning}", "yellow")
    if findings.never_allowed:
        say(
            f"No rule can allow {', '.join(findings.never_allowed)}. `regogate policy scaffold` writes a start.",
            "yellow",
        )
    for text, colour in writes_report.paragraphs(findings.writes):
        say(text, colour)
    if findings.revision and not findings.errors:
        say(f"Revision {findings.revision[:12]} is well-formed.", "green")


def _show_results(results: "Results") -> None:
    for failure in results.failures:
        say(f"FAIL {failure}", "red")
    for file, lines in results.not_covered.items():
        say(f"not covered: {file}:{','.join(map(str, lines))}")
    coverage = "" if results.coverage is None else f", {int(results.coverage * 10) / 10:g}% coverage"
    summary = f"{counted(results.tests, 'Rego test')} and {counted(results.scenarios, 'scenario')}"
    say(f"{summary}, {len(results.failures)} failed{coverage}.", "red" if results.failures else "green")
