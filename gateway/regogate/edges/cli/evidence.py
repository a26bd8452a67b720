"""The `regogate audit` commands that make and check evidence."""

import sys
import time
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regogate.edges.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    ConfigPath,
    counted,
    load,
    print_json,
    printable,
    read_text,
)
from regogate.protocol.errors import RegogateError

if TYPE_CHECKING:
    from regogate.ledger.audit.checkpoints import PublicKeys
    from regogate.ledger.audit.verify import Report


def verify(
    more: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", help="More files, as for --file.")] = None,
    file: Annotated[
        list[Path] | None, typer.Option(help="An export, archive, stream or folder to verify in place of the store.")
    ] = None,
    public_key: Annotated[
        str | None, typer.Option(help="What `audit public-key` printed, or a file of it. Files then need no config.")
    ] = None,
    checkpoint: Annotated[
        list[Path] | None, typer.Option(help="A file of checkpoints that was kept elsewhere.")
    ] = None,
    from_start: Annotated[bool, typer.Option("--from-start", help="Require every record since the first.")] = False,
    excerpt: Annotated[bool, typer.Option("--excerpt", help="Accept part of a stream, with no opening.")] = False,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Check that no record was edited, removed, reordered or cut off. Exits 1 if one was."""
    from regogate.ledger.audit import sources
    from regogate.ledger.audit.marks import Marks
    from regogate.ledger.audit.verify import Verifier, span
    from regogate.ledger.store import snapshot

    with closing(Marks()) as marks:
        verifier = Verifier(_own_keys(config) if public_key is None else _given_keys(public_key), marks)
        # Read before the store is, so that a live gateway can't add one that is ahead of our view.
        for path in checkpoint or ():
            sources.keep(verifier, path)
        if files := [*(file or ()), *(more or ())]:
            sources.from_files(verifier, files, excerpt=excerpt)
        else:
            with snapshot(load(config).store.location) as view:
                sources.from_store(verifier, view)
        report = verifier.finish()
    for chain, seq in report.starts_after.items() if from_start else ():
        report.add(f"{span(1, seq, chain)} missing from the start")
    if as_json:
        found = asdict(report).items()
        caveats = ("starts_after", "open_ended")
        print_json({"ok": not report.problems} | {name: value for name, value in found if value or name not in caveats})
    else:
        _tell(report)
    raise typer.Exit(1 if report.problems else 0)


def export(
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A file in place of standard output.")] = None,
    config: ConfigPath = DEFAULT_CONFIG,
) -> None:
    """Write the log as JSON Lines that verify with only the public key."""
    from regogate.ledger.audit import stored
    from regogate.ledger.keyring import Keyring
    from regogate.ledger.store import snapshot

    settings = load(config)
    keyring = Keyring.load(settings.secrets_folder)
    with snapshot(settings.store.location) as view, ExitStack() as stack:
        keyring.check(view)
        stream = stack.enter_context(output.open("xb")) if output else sys.stdout.buffer
        stream.writelines(line + b"\n" for line in stored.export(view, keyring, time.time()))


def latest_checkpoint(config: ConfigPath = DEFAULT_CONFIG) -> None:
    """Print the latest signed checkpoint, to keep elsewhere."""
    from regogate.ledger.audit import stored
    from regogate.ledger.store import snapshot

    with snapshot(load(config).store.location) as view:
        if not (line := stored.latest_checkpoint(view)):
            raise RegogateError("the store holds no checkpoint; run `regogate audit verify`")
    print(line)


def public_key(config: ConfigPath = DEFAULT_CONFIG) -> None:
    """Print the key that verifies exports, archives and streams. It is no secret."""
    from regogate.ledger.audit import checkpoints

    print(checkpoints.as_pem(_own_keys(config)), end="")


def _own_keys(config: Path) -> "PublicKeys":
    from regogate.ledger.audit import checkpoints
    from regogate.ledger.keyring import Keyring

    if not config.exists():
        raise RegogateError(f"{config}: no such file. Name the config with --config; `verify` can take --public-key")
    return checkpoints.public_keys(Keyring.load(load(config).secrets_folder))


def _given_keys(given: str) -> "PublicKeys":
    from regogate.ledger.audit import checkpoints

    text = given if "-----" in given else read_text(Path(given))
    if not (keys := checkpoints.from_pem(text.encode())):
        raise RegogateError("--public-key holds no Ed25519 public key; `regogate audit public-key` prints it")
    return keys


def _tell(report: "Report") -> None:
    if report.problems:
        print("\n".join(["The audit log does NOT verify:", *(f"  {printable(each)}" for each in report.problems)]))
        return
    print(f"Verified {counted(report.records, 'record')} against {counted(report.checkpoints, 'signed checkpoint')}.")
    for chain, seq in report.starts_after.items():
        print(f"Chain {printable(chain)} begins after record {seq}. Earlier records and checkpoints were not compared.")
    for span in report.adopted:
        print(
            f"A gateway found {printable(span)} unsigned at its start: from a crash or another replica, or rewritten."
        )
    if report.unsigned:
        print(f"Chained but not yet signed, being newer than any checkpoint: {counted(report.unsigned, 'record')}.")
    if report.open_ended:
        print("This is a stream, which has no signed end. Only a later --checkpoint can show that it was cut off.")
