"""`regogate sessions`."""

import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from regogate.edges.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    ConfigPath,
    group,
    print_json,
    print_listing,
    print_table,
    printable,
    read_text,
)
from regogate.edges.cli.remote import OperatorKey, OperatorUrl, Port

app = group("Open sessions for agents, and reveal their tokens.")

SessionId = Annotated[str, typer.Argument(help="The session's id.")]
Attachments = Annotated[list[Path] | None, typer.Option("--attach", help="A ticket or log as text, or - for stdin.")]


@app.command("open")
def open_session(
    principal: Annotated[str, typer.Argument(help="The agent that will do the job.")],
    request: Annotated[str, typer.Argument(help="The job, in plain words.")] = "",
    attach: Attachments = None,
    key: OperatorKey = None,
    url: OperatorUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Open a session, and print its key and the tokenized text for the model."""
    body = {"principal": principal, "request": request, "attachments": [read_text(path) for path in attach or ()]}
    opened = Port("operator", config, url, key).request("POST", "/v1/sessions", json=body)
    if as_json:
        print_json(opened)
        return
    print_table((), [(name, opened[name]) for name in ("id", "key", "expires")])
    for text in filter(None, (opened["request"], *opened["attachments"])):
        print("\n" + printable(text, keep="\n\t"))


@app.command("list")
def list_sessions(
    key: OperatorKey = None, url: OperatorUrl = None, config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """List the sessions that have not ended."""
    listed = Port("operator", config, url, key).request("GET", "/v1/sessions")
    rows = [
        (each["id"], each["principal"], each["opened_by"] or "(standing)", each["expires"])
        for each in listed["sessions"]
    ]
    print_listing(listed, as_json, ("SESSION", "PRINCIPAL", "OPENED BY", "EXPIRES"), rows, "No session is open.")


@app.command()
def close(
    session: SessionId,
    key: OperatorKey = None,
    url: OperatorUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """End a session. Closing a standing one resets it."""
    closed = Port("operator", config, url, key).request("DELETE", f"/v1/sessions/{quote(session, safe='')}")
    print_json(closed) if as_json else print(f"closed {session}")


@app.command()
def reveal(
    session: SessionId,
    text: Annotated[str, typer.Argument(help="Text with tokens, or - to read it.")] = "-",
    key: OperatorKey = None,
    url: OperatorUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Print text with the session's real values. This is recorded."""
    revealed = Port("operator", config, url, key).reveal(session, read_text(Path("-")) if text == "-" else text)
    if as_json:
        print_json({"text": revealed})
        return
    shown = printable(revealed, keep="\n\t") if sys.stdout.isatty() else revealed
    print(shown, end="" if text == "-" else "\n")
