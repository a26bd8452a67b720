"""`regogate call`."""

import sys
from typing import Annotated, Any, NoReturn
from urllib.parse import quote

import typer

from regogate.edges.cli.common import DEFAULT_CONFIG, AsJson, ConfigPath, json_text, print_json, printable
from regogate.edges.cli.remote import AgentKey, AgentUrl, Port
from regogate.protocol.errors import RegogateError

_EXIT_CODES = {
    "succeeded": 0,
    "denied": 3,
    "rejected": 3,
    "expired": 3,
    "pending": 4,
    "running": 4,
    "failed": 5,
    "unknown": 6,
}
_COLOURS = {0: "green", 4: "yellow"}

Arguments = Annotated[list[str] | None, typer.Argument(help="NAME=VALUE pairs, one JSON object, or - to read one.")]


def call(
    tool: Annotated[str, typer.Argument(help="The tool's name.")],
    arguments: Arguments = None,
    wait: Annotated[float, typer.Option(min=0, max=60, help="Seconds to wait for an unfinished call.")] = 0,
    idempotency_key: Annotated[str | None, typer.Option(help="The same key gives the same call again.")] = None,
    key: AgentKey = None,
    url: AgentUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Call a tool as an agent would.

    Exits 0 if it succeeded, 3 if it was refused, 4 if it is unfinished, 5 if it failed, 6 if that is unknown.
    """
    from regogate.protocol.calls import UNFINISHED

    port = Port("agent", config, url, key)
    body = json_text({"tool": tool, "arguments": parse_arguments(arguments or [])}, ensure_ascii=True)
    headers = {b"Content-Type": b"application/json"}
    if idempotency_key is not None:
        headers[b"Idempotency-Key"] = quote(idempotency_key, errors="surrogateescape").encode()
    answer = port.request("POST", "/v1/calls", content=body, headers=headers)
    if wait and answer["status"] in UNFINISHED:
        answer = port.request("GET", f"/v1/calls/{answer['id']}", params={"wait": wait})
    report(answer, as_json)


def report(answer: dict[str, Any], as_json: bool) -> NoReturn:
    """Print an answer, and exit with the code of its status."""
    code = _EXIT_CODES[answer["status"]]
    if as_json:
        print_json(answer)
    else:
        typer.echo(f"{typer.style(answer['status'], fg=_COLOURS.get(code, 'red'), bold=True)}  {answer['id']}")
        if answer.get("replayed"):
            print("This is an earlier, identical call; nothing new ran. To run it again, give a new --idempotency-key.")
        for reason in answer["reasons"]:
            print(printable(f"{reason['code']}: {reason['message']}"))
        if answer["result"] is not None:
            print(printable(json_text(answer["result"], indent=2), keep="\n"))
        for token, hint in answer.get("hints", {}).items():
            print(f"{token} is {hint}")
    raise typer.Exit(code)


def parse_arguments(words: list[str]) -> Any:
    """Return the arguments of a call, as they were typed."""
    from regogate.protocol import wire

    if words == ["-"] or (len(words) == 1 and words[0].lstrip().startswith("{")):
        text = sys.stdin.read() if words == ["-"] else words[0]
        try:
            return wire.loads(text.removeprefix("\ufeff").encode(errors="surrogateescape"))
        except wire.BadJson as error:
            raise RegogateError(f"the arguments are {error}") from None
    # Values stay text: the gateway reads numbers and lists by the tool's schema.
    pairs = {name: value for name, equals, value in (word.partition("=") for word in words) if equals}
    if len(pairs) < len(words):
        raise RegogateError("give each argument once, as NAME=VALUE, or give one JSON object")
    return pairs
