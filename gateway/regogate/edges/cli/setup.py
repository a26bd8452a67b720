"""`regogate init` and `regogate doctor`, and the options that go before a command."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import regogate
from regogate.edges.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    ConfigPath,
    load,
    print_json,
    printable,
    run_async,
    use_config,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"regogate {regogate.__version__}")
        raise typer.Exit


def options(
    config: Annotated[Path | None, typer.Option("--config", "-c", help="The config file.")] = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Take the options that go before a command."""
    if config:
        use_config(config)


def init(folder: Annotated[Path, typer.Argument(help="Where to create it.")] = Path(), as_json: AsJson = False) -> None:
    """Create a config, keys, policy and an example tool."""
    from regogate.operations.deployment import scaffold

    keys = run_async(scaffold.create(folder))
    if as_json:
        print_json({"config": (folder / DEFAULT_CONFIG).absolute(), "keys": keys})
        return
    enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    print(f"""Created in {folder.absolute()}:

  regogate.yaml    ports, agents and executors
  tools.py         an example tool; add your own here
  policy/          the rules, in Rego
  tools.lock.json  the tool definitions that the gateway accepts
  keys.yaml        hashes of the API keys
  secrets/         the gateway's own keys; back them up and keep them out of git

These API keys are shown only now. `regogate keys add NAME` makes more.

  export REGOGATE_KEY={keys["agent"]}
  export REGOGATE_OPERATOR_KEY={keys["operator"]}

To approve held calls, sign in to the console at http://127.0.0.1:8701 with:

  {keys["approver"]}

Next: {enter}regogate up
To put the MCP servers that you already use behind it: regogate import path/to/mcp.json
To govern a coding agent's own tools: regogate hook install claude-code, codex or gemini""")


def doctor(config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Check the config, keys, policy, gateway and executors.

    Exits 1 if anything is in error. A process that is not running is only a warning.
    """
    from regogate.operations.deployment.doctor import Finding, examine
    from regogate.protocol.errors import SetupError

    try:
        findings = [Finding("config", "ok", f"{config} is valid"), *run_async(examine(config, load(config)))]
    except SetupError as error:
        findings = [Finding("config", "error", str(error))]
    healthy = all(finding.level != "error" for finding in findings)
    if as_json:
        print_json({"ok": healthy, "findings": [asdict(finding) for finding in findings]})
    else:
        width = max(len(finding.part) for finding in findings)
        for finding in findings:
            colour = {"ok": "green", "warning": "yellow", "error": "red"}[finding.level]
            message = printable(finding.message, keep="\n\t").replace("\n", "\n" + " " * (width + 11))
            typer.echo(f"{typer.style(finding.level.ljust(7), fg=colour)}  {finding.part:{width}}  {message}")
    raise typer.Exit(0 if healthy else 1)
