"""`regogate approvals`."""

import re
import sys
from typing import Annotated, Any
from urllib.parse import quote

import typer
from typer.core import TyperCommand

from regogate.edges.cli.allowlist import value_text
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

_FROM_NOW_ON, _USUAL_DURATION, _MOST_DAYS = "--from-now-on", "30d", 365
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class _WithOptionalDuration(TyperCommand):
    """Typer has no option whose value may be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Give a bare `--from-now-on` its default."""
        is_bare = [word.startswith(("-", "call_")) for word in [*args[1:], "-"]]
        words = zip(args, is_bare, strict=False)
        filled = [f"{word}={_USUAL_DURATION}" if word == _FROM_NOW_ON and bare else word for word, bare in words]
        return super().parse_args(ctx, filled)


def _seconds(duration: str) -> int:
    found = re.fullmatch(r"([0-9]{1,9}) ?([smhd])", duration.strip())
    if not found or not 0 < (seconds := int(found[1]) * _UNITS[found[2]]) <= _MOST_DAYS * 86400:
        raise RegogateError(f"{_FROM_NOW_ON} takes a duration such as 90m, 12h or 30d, of at most {_MOST_DAYS}d")
    return seconds


def _path(call: str) -> str:
    return f"/v1/approvals/{quote(call, safe='')}"


def _standing(limit: dict[str, Any]) -> str:
    text = f"{limit['key']}: {limit['used']:,} + {limit['amount']:,} of {limit['max']:,}"
    is_barrier = limit["on_exceed"] == "deny" and limit["used"] + limit["amount"] > limit["max"]
    return f"{text} in {period(limit['window_seconds'])}" + (", which no approval can lift" if is_barrier else "")


def _origin(origin: dict[str, Any]) -> str:
    value = "" if origin["value"] is None else f" {json_text(origin['value'])}"
    return f"{'  ' if origin['trusted'] else '! '}{origin['argument']}{value}: {origin['note']}"


def _keepable(offer: dict[str, Any]) -> list[str]:
    values = [f"the {each['role']} {value_text(each)}" for each in offer["values"]] or [f"nothing. {offer['barred']}"]
    return values + [f"asked for by {name}, for {period(seconds)}" for name, seconds in offer["asked_by"].items()]


def _if_enforced(would: dict[str, Any]) -> str:
    people = " and ".join(f"{quorum} with the role {role}" for role, quorum in would["needs"].items())
    return {"deny": "DENIED", "hold": f"held for {people}", "allow": "allowed"}[would["verdict"]]


def _would(would: dict[str, Any]) -> list[str]:
    return [
        f"! If policy were enforced, this call would have been {_if_enforced(would)}.",
        *(f"  {each['code']}: {each['message']}" for each in would["reasons"]),
        *([f"  {would['detail']}"] if would["detail"] else []),
    ]


def _where(local: dict[str, Any]) -> list[str]:
    return [
        "in the agent's own process" + (f" ({local['hook']})" if local["hook"] else ""),
        *([f"in the folder {json_text(local['cwd'])}"] if local["cwd"] else []),
        *(["It is approved, and runs when the agent collects its permit."] if local["approved"] else []),
    ]


def _argument(name: str, value: Any, *, verbatim: bool) -> list[str]:
    """JSON's escapes would hide what a command says. A bar starts each line, so that none passes for another field."""
    if verbatim and isinstance(value, str) and re.search(r'["\\\n]', value):
        return [f"{name} =", *(f"  | {line}" for line in value.split("\n"))]
    return [f"{name} = {json_text(value)}"]


def _describe(held: dict[str, Any]) -> None:
    asker = f"{held['principal']}, of tenant {held['tenant']}" + (f", for {by}" if (by := held["opened_by"]) else "")
    local = held.get("local")
    sections = {
        "call": [held["id"]],
        "asked by": [asker],
        "request": [json_text(held["request"])] if held["request"] else [],
        "tool": [f"{held['tool']} ({held['effect']})"],
        "runs": _where(local) if local else [],
        "arguments": [line for each in held["arguments"].items() for line in _argument(*each, verbatim=bool(local))],
        "defaults": [", ".join(held["defaults"])] if held["defaults"] else [],
        "facts": [f"{name} = {json_text(value)}" for name, value in held["facts"].items()],
        "held for": [f"{each['code']}: {each['message']}" for each in held["reasons"]],
        "observed": _would(would) if (would := held.get("would")) else [],
        "origins": [_origin(each) for each in held["origins"]],
        "limits": [_standing(each) for each in held["limits"]],
        "needs": [
            f"{each['quorum']} with the role {each['role']}; so far {', '.join(each['approved_by']) or 'nobody'}"
            for each in held["needs"]
        ],
        "can keep": _keepable(offer) if (offer := held.get("from_now_on")) else [],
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
    any_observed = any(each.get("would") for each in listed["approvals"])
    rows = [
        (
            *(each["id"], each["principal"], each["tool"], each["expires"][11:19]),
            *[_if_enforced(each["would"]) if each.get("would") else "the same"] * any_observed,
            _glimpse(json_text(each["arguments"])),
        )
        for each in listed["approvals"]
    ]
    print_listing(
        listed,
        as_json,
        ("CALL", "PRINCIPAL", "TOOL", "EXPIRES (UTC)", *["IF ENFORCED"] * any_observed, "ARGUMENTS"),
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


@app.command(cls=_WithOptionalDuration)
def approve(
    call: CallId,
    digest: Annotated[str | None, typer.Option(help="The digest that you reviewed. With it, nothing is asked.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Show the call, but don't ask.")] = False,
    from_now_on: Annotated[
        str | None,
        typer.Option(
            metavar="[DURATION]",
            help=f"Also approve its destinations and targets for this agent and tool, for {_USUAL_DURATION} or as long "
            "as given, such as 12h. Needs the role allowlister.",
        ),
    ] = None,
    note: Note = "",
    key: OperatorKey = None,
    url: OperatorUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Show a held call, ask, and approve it. The last approval runs it.

    Exits as `regogate call` does, or with 0 once a local tool may be run by its agent.
    """
    seconds = None if from_now_on is None else _seconds(from_now_on)
    port = Port("operator", config, url, key)
    if not digest:
        if not yes and (as_json or not sys.stdin.isatty()):
            raise RegogateError("nobody can be asked here; give the --digest that you reviewed, or --yes")
        held = port.request("GET", _path(call))
        if not as_json:
            _describe(held)
        offer = held.get("from_now_on") or {"barred": f"{_FROM_NOW_ON} needs the role `allowlister`."}
        if seconds and offer["barred"]:
            raise RegogateError(f"{offer['barred']} Nothing was approved.")
        if not yes:
            keeping = f", and keep those values for {period(seconds)}" if seconds else ""
            typer.confirm(f"\nApprove exactly this{keeping}?", abort=True)
        digest = held["digest"]
    body = {"digest": digest, "note": note} | ({"from_now_on_seconds": seconds} if seconds else {})
    answer = port.request("POST", f"{_path(call)}/approve", json=body)
    try:
        if not any(each["code"] == "approved" for each in answer["reasons"]) or answer["status"] != "pending":
            report(answer, as_json)
        elif as_json:
            print_json(answer)
        else:
            typer.echo(f"{typer.style('approved', fg='green', bold=True)}  {answer['id']}")
            print(answer["reasons"][0]["message"])
    finally:
        if not as_json and (kept := answer.get("from_now_on")):
            print(printable(" ".join([kept["message"], *kept["entries"]])))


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
