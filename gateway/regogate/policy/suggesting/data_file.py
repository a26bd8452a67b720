"""Writes an agent's thresholds as YAML, each with its evidence in a comment."""

import json
import re
import textwrap
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal

from regogate.policy.suggesting.bounds import Bound, calls
from regogate.policy.suggesting.plan import Plan, ToolPlan
from regogate.policy.suggesting.report import Apart, advice_for
from regogate.policy.suggesting.tallies import FEW
from regogate.protocol.wire import Json

_BARE = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[A-Za-z/][A-Za-z0-9_./-]*")
_LEGEND = """\
# A tool or an argument that is not listed here is refused, and so is an argument that is `never`.
# To lift a bound, write `any` in its place. A new bound needs a `_fits` rule in the agent's package.
# To lift a limit, delete it. Limits count for each tenant.
"""


def data_file(plan: Plan, set_apart: list[Apart]) -> str:
    """Return the file's text."""
    first, last = (f"{datetime.fromtimestamp(each, UTC):%Y-%m-%d %H:%M}" for each in (plan.use.first, plan.use.last))
    learned = calls(sum(each.use.calls for each in plan.tools.values()))
    lines = [f"# What {_quoted(plan.shown)} may do. Learned from {learned}, {first} to {last} UTC.", _LEGEND, "tools:"]
    for name, tool in plan.tools.items():
        lines += [f"  {line}" for line in _tool(name, tool)] + [""]
    if set_apart:
        lines.append("# Untrusted text could have steered these calls, so they widened nothing. Look at one with")
        lines.append(
            "# `regogate audit show ID`. To learn from them, run `suggest` with `--adopt TOOL` or `--adopt ID`."
        )
        lines += [line for each in set_apart for line in _comment(str(each), "#   ")]
    return "\n".join(lines).rstrip() + "\n"


def _tool(name: str, tool: ToolPlan) -> Iterator[str]:
    yield f"{_scalar(name)}: # {calls(tool.use.calls)}{'. That is few, so read this closely.' * (tool.use.calls < FEW)}"
    if tool.use.left_to:
        yield f"  allow: false # `true` would let ANYTHING through; {advice_for(tool.use.left_to)}."
    elif tool.allowed_by:
        yield f"  allow: false # It is left to {', '.join(map(_scalar, tool.allowed_by))}, which allowed these calls."
    else:
        yield "  allow: true # No other package allowed all these calls."
    most = ", ".join(f"{period}: {number}" for period, number in tool.limits.items())
    busiest = ", ".join(f"busiest {period} {tool.use.busiest(period):,}" for period in tool.limits)
    yield f"  calls_per: {{{most}}} # {busiest}"
    if not tool.root.condition:
        yield "  other_arguments: true" + " # Their names keep changing." * (not tool.use.left_to)
    yield "  arguments:" + " {}" * (not tool.bounds and not tool.unseen)
    for label, bound in tool.bounds.items():
        yield from (f"    {line}" for line in _bound(label, bound))
    for argument, is_harmless in tool.unseen.items():
        bound_text = "any # never seen, but it only pages a read" if is_harmless else "never"
        yield f"    {_scalar(argument)}: {bound_text}"
    yield from (f"    {line}" for line in _left_out(tool.root))


def _bound(label: str, bound: Bound) -> Iterator[str]:
    if not bound.condition:
        yield f"{_scalar(label)}: any # {bound.evidence}"
    elif len(bound.counts) <= 1 and not bound.from_results:
        yield f"{_scalar(label)}: {_flow(bound.limits)} # {bound.evidence}"
    else:
        yield f"{_scalar(label)}: # {bound.evidence}"
        for key, value in bound.limits.items():
            if key in ("forms", "public", "vouched"):
                yield f"  {key}: {_flow(value)}"
                continue
            yield f"  {key}:"
            for each in value:
                seen = bound.counts[json.dumps(each)]
                doubt = ", approved" if seen.is_approved else " only" * (seen.count == 1)
                if each in bound.from_results:
                    doubt += ", UNTRUSTED TEXT MAY HAVE CHOSEN IT"
                elif not seen.is_confirmed:
                    doubt += ", always after untrusted text"
                yield f"    - {_scalar(each)} # {calls(seen.count)}{doubt}"
    yield from (f"  {line}" for line in _left_out(bound))


def _left_out(bound: Bound) -> list[str]:
    return _comment(f"Left out: {'; '.join(bound.left_out)}.", "# ") if bound.left_out else []


def _comment(text: str, start: str) -> list[str]:
    safe = "".join(map(_escaped, text))
    return textwrap.wrap(
        safe, 110, initial_indent=start, subsequent_indent=f"{start}  ", break_long_words=False, break_on_hyphens=False
    )


def _flow(value: Json) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_scalar(key)}: {_flow(member)}' for key, member in value.items())}}}"
    return f"[{', '.join(map(_flow, value))}]" if isinstance(value, list) else _scalar(value)


def _scalar(value: Json) -> str:
    if isinstance(value, str):
        return value if _BARE.fullmatch(value) else _quoted(value)
    return format(Decimal(repr(value)), "f") if isinstance(value, float) else json.dumps(value)


def _quoted(text: str) -> str:
    return "".join(map(_escaped, json.dumps(text, ensure_ascii=False)))


def _escaped(character: str) -> str:
    return character if character.isprintable() else f"\\U{ord(character):08x}"
