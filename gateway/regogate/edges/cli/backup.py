"""`regogate backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from regogate.edges.cli.common import DEFAULT_CONFIG, ConfigPath, load, run_async


def backup(file: Annotated[Path, typer.Argument(help="A new file.")], config: ConfigPath = DEFAULT_CONFIG) -> None:
    """Copy the SQLite store, also while the gateway runs."""
    from regogate.operations.deployment.backup import back_up

    back_up(settings := load(config), file)
    print(f"Wrote {file}. It opens only with today's {settings.secrets_folder / 'keyring.json'}; keep a copy of that.")


def restore(
    file: Annotated[Path | None, typer.Argument(help="A backup. Leave it out after restoring by other means.")] = None,
    config: ConfigPath = DEFAULT_CONFIG,
) -> None:
    """Put a backup in place, while no gateway runs. The next one starts frozen."""
    from regogate.operations.deployment import backup

    if file:
        backup.restore(load(config), file)
    else:
        run_async(backup.mark_restored(load(config)))
    print("The next gateway starts frozen. Settle what `regogate calls list` shows, then run `regogate unfreeze`.")
