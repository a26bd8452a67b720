"""`regogate limits`, `freeze`, `unfreeze` and `calls`."""

from enum import StrEnum
from typing import Annotated, Any
from urllib.parse import quote

import typer

from regogate.edges.cli.common import DEFAULT_CONFIG, AsJson, ConfigPath, group, period, print_json, print_listing
from regogate.edges.cli.remote import Note, OperatorKey, OperatorUrl, Port

calls_app = group("List calls whose outcome is unknown, and settle them.")

OnePrincipal = Annotated[str | None, typer.Option(help="Only this agent's writes.")]
OneTool = Annotated[str | None, typer.Option(help="Only this tool.")]


class Finding(StrEnum):
    """What a person found out."""

    succeeded = "succeeded"
    failed = "failed"


def limits(
    key: OperatorKey = None, url: OperatorUrl = None, config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Show what is used and left of each limit, fullest first."""
    listed = Port("operator", config, url, key).request("GET", "/v1/limits")
    rows = [
        (
            each["tenant"] or "(global)",
            each["key"],
            *(f"{each[name]:,}" for name in ("used", "left", "max")),
            period(each["window_seconds"]),
            each["on_exceed"],
        )
        for each in listed["limits"]
    ]
    print_listing(
        listed,
        as_json,
        ("TENANT", "KEY", "USED", "LEFT", "MAX", "WINDOW", "THEN"),
        rows,
        "No limit has anything in its window.",
    )


def _print_freezes(listed: dict[str, Any], as_json: bool) -> None:
    rows = [
        (
            *(each[name] or "(all)" for name in ("tenant", "principal", "tool")),
            each["operator"],
            each["created"],
            each["note"],
        )
        for each in listed["freezes"]
    ]
    print_listing(
        listed, as_json, ("FROZEN TENANT", "PRINCIPAL", "TOOL", "BY", "SINCE", "NOTE"), rows, "Nothing is frozen."
    )


def freeze(
    principal: OnePrincipal = None,
    tool: OneTool = None,
    note: Note = "",
    only_list: Annotated[bool, typer.Option("--list", help="Only show the freezes in force.")] = False,
    key: OperatorKey = None,
    url: OperatorUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Stop writes at once, held calls included, until `unfreeze`."""
    port, body = Port("operator", config, url, key), {"principal": principal, "tool": tool, "note": note}
    _print_freezes(
        port.request("GET", "/v1/freezes") if only_list else port.request("POST", "/v1/freeze", json=body), as_json
    )


def unfreeze(
    principal: OnePrincipal = None,
    tool: OneTool = None,
    key: OperatorKey = None,
    url: OperatorUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Lift the freeze that was made with the same options."""
    body = {"principal": principal, "tool": tool}
    _print_freezes(Port("operator", config, url, key).request("POST", "/v1/unfreeze", json=body), as_json)


@calls_app.command("list")
def list_calls(
    status: Annotated[str, typer.Option(help="unknown or running.")] = "unknown",
    key: OperatorKey = None,
    url: OperatorUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """List the calls whose outcome is unknown."""
    listed = Port("operator", config, url, key).request("GET", "/v1/calls", params={"status": status})
    rows = [
        (
            each["id"],
            each["created"],
            each["principal"],
            each["tool"],
            "".join(why["message"] for why in each["reasons"][:1]),
        )
        for each in listed["calls"]
    ]
    print_listing(listed, as_json, ("CALL", "MADE", "PRINCIPAL", "TOOL", "WHY"), rows, f"No call is {status}.")


@calls_app.command()
def settle(
    call: Annotated[str, typer.Argument(help="The call's id.")],
    status: Annotated[Finding, typer.Argument(help="What the back end shows. `failed` lets a retry run.")],
    note: Note = "",
    key: OperatorKey = None,
    url: OperatorUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Record what became of a call whose outcome was unknown."""
    path, body = f"/v1/calls/{quote(call, safe='')}/settle", {"status": status.value, "note": note}
    answer = Port("operator", config, url, key).request("POST", path, json=body)
    print_json(answer) if as_json else print(f"settled {answer['id']} as {answer['status']}")
