"""`regogate tools`."""

import textwrap
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from regogate.edges.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    ConfigPath,
    counted,
    group,
    load,
    print_json,
    print_table,
    printable,
    run_async,
)
from regogate.protocol.errors import RegogateError

if TYPE_CHECKING:
    from regogate.config import Config

app = group("List the tools, and pin their definitions.")

_TO_PIN = "The executors to pin; all by default. Or `local`, `local.NAME` or `local.NAME@DEFINITION` for local tools."


@app.command("list")
def list_tools(
    principal: Annotated[str | None, typer.Option(help="Only the tools that this agent can call.")] = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """List the pinned tools, and the local ones whose definitions are not pinned."""
    from regogate.identity.callers import principals
    from regogate.operations.deployment import local_pins
    from regogate.tools.catalog import Catalog

    settings = load(config)
    catalog, known = Catalog(settings), principals(settings)
    if principal and principal not in known:
        raise RegogateError(f"the config has no principal `{principal}`; it has: {', '.join(known)}")
    tools = catalog.open_to(known[principal]) if principal else list(catalog.tools.values())
    tools += [each for each in catalog.local_tools.values() if not principal or each.open_to(known[principal])]
    unpinned = [each for each in local_pins.unpinned(settings) if principal in (None, each.principal)]
    if as_json:
        print_json(
            {
                "tools": [
                    {"name": tool.name, "executor": tool.executor, **tool.definition.model_dump()} for tool in tools
                ],
                **({"unpinned": [*map(local_pins.described, unpinned)]} if unpinned else {}),
            }
        )
        return
    rows = [
        (
            tool.name,
            tool.definition.effect,
            tool.definition.permission,
            f"input.call.{tool.service}.{tool.operation}",
            ", ".join(tool.definition.arguments.get("properties", ())),  # Last, since it can be very long.
        )
        for tool in tools
    ]
    print_table(("TOOL", "EFFECT", "PERMISSION", "IN POLICY", "ARGUMENTS"), rows)
    if unpinned:
        print("\nAgents have sent these definitions, which count for nothing until `regogate tools pin local`:")
        sent = [local_pins.described(each).values() for each in unpinned]
        print_table(
            ("TOOL", "DEFINITION", "SENT BY", "LAST SEEN", "PROBLEM"), [[each or "-" for each in row] for row in sent]
        )


@app.command()
def pin(
    executors: Annotated[list[str] | None, typer.Argument(help=_TO_PIN)] = None,
    check: Annotated[bool, typer.Option("--check", help="Change nothing, and exit 1 if a tool differs.")] = False,
    suggest: Annotated[bool, typer.Option(help="Add suggested effects, kinds and roles to local tools.")] = True,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Record the present definitions of executors' tools, or of local ones, as the accepted ones."""
    from regogate.operations.deployment import local_pins, pinning
    from regogate.protocol.permits import is_local

    settings = load(config)
    changes = run_async(pinning.pin(config, settings, executors or (), write=not check, suggest=suggest))
    if as_json:
        print_json(
            {
                "changes": {tool: each.how for tool, each in changes.items()},
                "diffs": {tool: each.lines for tool, each in changes.items()},
            }
        )
    elif not changes:
        print(f"{settings.tools_file.name} is up to date.")
    else:
        for tool, change in changes.items():
            typer.secho(f"{change.how}  {tool}", bold=True)
            for line in change.lines:
                typer.secho(f"  {line[0]} {printable(line[1:])}", fg="green" if line[0] == "+" else "red")
        if not check:
            _print_effects(settings, {tool for tool, change in changes.items() if change.how == "added"})
            restart = " An executor that is running needs a restart to load new code."
            print(f"Pinned in {settings.tools_file.name}." + restart * (not all(map(is_local, changes))))
    if not (as_json or executors) and (left := {each.tool for each in local_pins.unpinned(settings)}):
        print(f"Not pinned: {counted(len(left), 'local tool')}. Review with `regogate tools pin local --check`.")
    raise typer.Exit(1 if check and changes else 0)


def _print_effects(settings: "Config", added: set[str]) -> None:
    """Say what policy will take each new tool for, which is easy to miss among the descriptions."""
    from regogate.protocol.manifest import Effect
    from regogate.tools import pins

    for executor, manifest in pins.load(settings.tools_file).items():
        section = settings.executors.get(executor)
        start = f"{executor}{'_' if section else '.'}"
        new = {tool: each for name, each in manifest.operations.items() if (tool := start + name) in added}
        if not new:
            continue
        given = section.settings if section else {}
        typer.secho(f"New in {executor}{', with suggested effects' if given.get('suggest') else ''}:", bold=True)
        for effect in get_args(Effect):
            if tools := [tool for tool, each in new.items() if each.effect == effect]:
                print(textwrap.fill(", ".join(tools), 120, initial_indent=f"  {effect:14}", subsequent_indent=" " * 16))
        if manifest.wraps and "suggest" not in given and any(each.effect == "write" for each in new.values()):
            print(
                "  A tool is a write unless its `effect` is set. To have effects, kinds and roles suggested,\n"
                f"  set `executors.{executor}.settings.suggest: true` and pin again."
            )
