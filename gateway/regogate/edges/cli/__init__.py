"""The `regogate` command. Each command imports what it needs when it runs, so that `--help` stays quick."""

import sys
from collections.abc import Callable
from importlib.metadata import entry_points

import typer

from regogate.edges.cli import (
    allowlist,
    approvals,
    audit,
    backup,
    bridge,
    calls,
    hook,
    importing,
    keys,
    move,
    oversight,
    policy,
    replay,
    running,
    sessions,
    setup,
    suggest,
    tools,
    upgrade,
    vault,
)
from regogate.edges.cli.common import group, printable
from regogate.protocol.errors import RegogateError

ENTRY_POINTS = "regogate.commands"


def application() -> typer.Typer:
    """Return every command, with those that other packages add."""
    app = group("A gateway that judges an AI agent's tool calls with Open Policy Agent before they run.")
    app.callback()(setup.options)
    commands: list[Callable[..., None]] = [setup.init, running.up, running.serve, running.executor, calls.call]
    commands += [bridge.mcp, setup.doctor, oversight.limits, oversight.freeze, oversight.unfreeze]
    commands += [backup.backup, backup.restore, move.move]
    for command in commands:
        app.command()(command)
    app.command("import")(importing.import_servers)
    for entry in entry_points(group=ENTRY_POINTS):
        app.command(entry.name)(entry.load())
    for command in (replay.explain, replay.replay, suggest.suggest, upgrade.upgrade):
        policy.app.command()(command)
    for name, subcommands in {
        "tools": tools.app,
        "policy": policy.app,
        "hook": hook.app,
        "keys": keys.app,
        "approvals": approvals.app,
        "allowlist": allowlist.app,
        "calls": oversight.calls_app,
        "sessions": sessions.app,
        "vault": vault.app,
        "audit": audit.app,
    }.items():
        app.add_typer(subcommands, name=name)
    return app


def main() -> None:
    """Run the command line."""
    try:
        application()(prog_name="regogate")
    except RegogateError as error:
        sys.exit(f"error: {printable(str(error), keep=chr(10) + chr(9))}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
