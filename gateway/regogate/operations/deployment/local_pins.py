"""Makes pins of the definitions that agents have sent for their local tools.

A pin names the definition that it was made from, and is made anew only from another. So a person's edits stay.
"""

import hashlib
import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from pydantic import ValidationError

from regogate.config import Config
from regogate.executor import marking, suggesting
from regogate.ledger import definitions
from regogate.ledger.audit.chain import timestamp
from regogate.ledger.definitions import Sent
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import NoStore, Unavailable, snapshot
from regogate.operations.deployment.doctor_identity import local_callers
from regogate.protocol import wire
from regogate.protocol.errors import SetupError, did_you_mean
from regogate.protocol.manifest import LEFT_OUT, Manifest, Operation
from regogate.protocol.permits import CALL, LOCAL, Definition
from regogate.protocol.wire import JsonObject
from regogate.tools import local, pins
from regogate.tools.shape import keywords_in

log = logging.getLogger(__name__)


def is_meant_by(config: Config, name: str) -> bool:
    """Whether an argument of `tools pin` names local tools. An executor may have the name `local` instead."""
    return LOCAL not in config.executors and name.partition(".")[0] == LOCAL


def entry_in(config: Config, manifests: Mapping[str, Manifest]) -> Manifest | None:
    """Return the local tools' entry of the pins, and not that of an executor which has or had this name."""
    entry = None if LOCAL in config.executors else manifests.get(LOCAL)
    return entry if entry and entry.service == LOCAL and not (entry.wraps or entry.credentials) else None


def unpinned(config: Config) -> list[Sent]:
    """Return the definitions that no pin was made from. The pins are of use without a store, so none is needed."""
    if not (local_callers(config) or (config.identity and config.identity.agents)):
        return []
    entry = entry_in(config, pins.load(config.tools_file))
    try:
        return [each for each in _sent(config) if not _is_pinned(each, entry)]
    except (SetupError, Unavailable, OSError):
        return []


def described(sent: Sent) -> JsonObject:
    """Return what a list shows of a definition."""
    about = {"name": f"{LOCAL}.{sent.tool}", "definition": _digest(sent), "principal": sent.principal}
    return about | {"seen": timestamp(sent.seen), "problem": sent.definition.get("problem")}


def updated(config: Config, entry: Manifest | None, names: Sequence[str], *, suggest: bool) -> Manifest | None:
    """Return the entry with the tools that `names` stand for. Raises `SetupError` if one that is named can't be."""
    sent, operations = _sent(config), dict(entry.operations) if entry else {}
    if not sent:
        raise SetupError("no agent has sent the definition of a local tool yet; call one, even if it is denied")
    for name in names:
        tool, _, digest = name.partition(".")[2].partition("@")
        for each in [tool] if tool else dict.fromkeys(one.tool for one in sent):
            try:
                if not _is_pinned(chosen := _chosen(sent, each, digest), entry):
                    operations[each] = _operation(chosen, suggest=suggest)
            except SetupError as error:
                # A schema's error quotes what an agent wrote.
                problem = f"{LOCAL}.{each} can't be pinned: {error}".encode("unicode_escape").decode()
                if tool:
                    raise SetupError(problem) from None
                log.warning("%s%s", LEFT_OUT, problem)
    return Manifest(service=LOCAL, operations=dict(sorted(operations.items()))) if operations else None


def _sent(config: Config) -> list[Sent]:
    with suppress(NoStore), snapshot(config.store.location) as view:
        (keyring := Keyring.load(config.secrets_folder)).check(view)
        return definitions.every(view, keyring)
    return []


def _digest(sent: Sent) -> str:
    return hashlib.sha256(wire.canonical(sent.definition)).hexdigest()[:16]


def _origin(sent: Sent) -> JsonObject:
    """Return a pin's `result`, of which a definition says nothing."""
    return {"$comment": f"From the definition {_digest(sent)}."}


def _is_pinned(sent: Sent, entry: Manifest | None) -> bool:
    operation = entry.operations.get(sent.tool) if entry else None
    return operation is not None and _origin(sent).items() <= operation.result.items()


def _chosen(sent: list[Sent], tool: str, digest: str) -> Sent:
    if not (found := [each for each in sent if each.tool == tool]):
        raise SetupError(f"no agent has sent its definition{did_you_mean(tool, [each.tool for each in sent])}")
    wanted = {own: each for each in found if digest in ("", own := _digest(each))}
    if len(wanted) == 1:
        return next(iter(wanted.values()))
    choices = ", ".join(f"{LOCAL}.{tool}@{_digest(each)} (from {each.principal})" for each in found)
    raise SetupError(f"{'that is not its latest definition' if digest else 'agents disagree'}; name one of {choices}")


def _operation(sent: Sent, *, suggest: bool) -> Operation:
    if problem := sent.definition.get("problem"):
        raise SetupError(problem)
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", sent.tool):
        raise SetupError("a pinned name has at most 64 letters, digits, `_` and `-`")
    try:
        given = Definition.model_validate(wire.with_floats(sent.definition))
        effect, arguments = given.effect, {"type": "object", **given.arguments}
        plain, arguments = marking.usable(arguments), marking.in_a_valid_draft(arguments)
    except ValidationError:
        raise SetupError("a part of it was erased") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise SetupError(str(error)) from None
    if suggest:
        if effect == "write":  # With no hints, the only other suggestion is `irreversible`.
            effect = suggesting.effect(sent.tool, {}, plain)
        arguments = _with_marks(arguments, suggesting.argument_marks(sent.tool, plain, writes=effect != "read"))
    operation = Operation(
        description=given.description,
        effect=effect,
        permission=CALL,
        arguments=arguments,
        result=_origin(sent),
        moves_money=given.moves_money,
    )
    local.pinned({LOCAL: Manifest(service=LOCAL, operations={sent.tool: operation})})
    return operation


def _with_marks(schema: JsonObject, marks: Mapping[str, JsonObject]) -> JsonObject:
    """Add suggested kinds, and roles, unless the tool's author has given any."""
    has = {name for name in ("kind", "role", "tokens") if keywords_in(schema, f"x-{name}")}
    has |= {"kind"} if "tokens" in has else set()
    for path, mark in marks.items():
        added = {f"x-{name}": value for name, value in mark.items() if name not in has}
        if added:
            with suppress(ValueError):  # Such as a mark that a call could avoid.
                schema = marking.marked(schema, {path: added | {"x-suggested": True} if "x-kind" in added else added})
    return schema
