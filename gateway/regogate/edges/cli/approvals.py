"""`regogate approvals`."""

import sys
from typing import Annotated, Any
from urllib.parse import quote

import typer

from regogate.edges.cli.calls import report
from regogate.edges.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    ConfigPath,
    group,
    json_text,
    period,
    print_json,
    print_listing,
    printable,
)
from regogate.edges.cli.remote import Note, OperatorKey, OperatorUrl, Port
from regogate.protocol.errors import RegogateError

app = group("Look at held calls, and approve or reject them.")

CallId = Annotated[str, typer.Argument(help="The call's id.")]


def _path(call: str) -> str:
    return f"/v1/approvals/{quote(call, safe='')}"


def _standing(limit: dict[str, Any]) -> str:
    text = f"{limit['key']}: {limit['used']:,} + {limit['amount']:,} of {limit['max']:,}"
    is_barrier = limit["on_exceed"] == "deny" and limit["used"] + limit["amount"] > limit["max"]
    return f"{text} in {period(limit['window_seconds'])}" + (", which no approval can lift" if is_barrier else "")


def _origin(origin: dict[str, Any]) -> str:
    value = "" if origin["value"] is None else f" {json_text(origin['value'])}"
    return f"{'  ' if origin['trusted'] else '! '}{origin['argument']}{value}: {origin['note']}"


def _describe(held: dict[str, Any]) -> None:
    asker = f"{held['principal']}, of tenant {held['tenant']}" + (f", for {by}" if (by := held["opened_by"]) else "")
    sections = {
        "call": [held["id"]],
        "asked by": [asker],
        "request": [json_text(held["request"])] if held["request"] else [],
        "tool": [f"{held['tool']} ({held['effect']})"],
        "arguments": [f"{name} = {json_text(value)}" for name, value in held["arguments"].items()],
        "defaults": [", ".join(held["defaults"])] if held["defaults"] else [],
        "facts": [f"{name} = {json_text(value)}" for name, value in held["facts"].items()],
        "held for": [f"{each['code']}: {each['message']}" for each in held["reasons"]],
        "origins": [_origin(each) for each in held["origins"]],
        "limits": [_standing(each) for each in held["limits"]],
        "needs": [
            f"{each['quorum']} with the role {each['role']}; so far {', '.join(each['approved_by']) or 'nobody'}"
            for each in held["needs"]
        ],
        "expires": [held["expires"]],
        "digest": [held["digest"]],
        "but": [text for text in (held["barred"], held["frozen"] and "This action is frozen.") if text],
    }
    for label, lines in sections.items():
        for number, line in enumerate(lines):
            print(f"{'' if number else label:10} {printable(line)}")


@app.command("list")
def list_approvals(
    key: OperatorKey = None, url: OperatorUrl = None, config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """List the held calls that your roles can decide, with real values."""
    listed = Port("operator", config, url, key).request("GET", "/v1/approvals")
    rows = [
        (each["id"], each["principal"], each["tool"], each["expires"][11:19], _glimpse(json_text(each["arguments"])))
        for each in listed["approvals"]
    ]
    print_listing(
        listed,
        as_json,
        ("CALL", "PRINCIPAL", "TOOL", "EXPIRES (UTC)", "ARGUMENTS"),
        rows,
        "Nothing is waiting for your roles.",
    )


def _glimpse(text: str) -> str:
    return text if len(text) <= 100 else f"{text[:100]}… (cut; see `approvals show`)"


@app.command()
def show(
    call: CallId,
    key: OperatorKey = None,
    url: OperatorUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Show one held call in full."""
    (print_json if as_json else _describe)(Port("operator", config, url, key).request("GET", _path(call)))


@app.command()
def approve(
    call: CallId,
    digest: Annotated[str | None, typer.Option(help="The digest that you reviewed. With it, nothing is asked.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Show the call, but don't ask.")] = False,
    note: Note = "",
    key: OperatorKey = None,
    url: OperatorUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Show a held call, ask, and approve it. The last approval runs it.

    Exits as `regogate call` does.
    """
    port = Port("operator", config, url, key)
    if not digest:
        if not yes and (as_json or not sys.stdin.isatty()):
            raise RegogateError("nobody can be asked here; give the --digest that you reviewed, or --yes")
        held = port.request("GET", _path(call))
        if not as_json:
            _describe(held)
        if not yes:
            typer.confirm("\nApprove exactly this?", abort=True)
        digest = held["digest"]
    report(port.request("POST", f"{_path(call)}/approve", json={"digest": digest, "note": note}), as_json)


@app.command()
def reject(
    call: CallId,
    note: Annotated[str, typer.Option(help="Why, or what would do instead. The agent reads it, tokenized.")] = "",
    digest: Annotated[str | None, typer.Option(help="The digest that you reviewed.")] = None,
    key: OperatorKey = None,
    url: OperatorUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Reject a held call."""
    port = Port("operator", config, url, key)
    body = {"digest": digest or port.request("GET", _path(call))["digest"], "note": note}
    answer = port.request("POST", f"{_path(call)}/reject", json=body)
    print_json(answer) if as_json else print(f"rejected {answer['id']}")
