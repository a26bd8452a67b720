"""`regogate keys`."""

import sys
import time
from typing import Annotated

import typer

from regogate.edges.cli.common import DEFAULT_CONFIG, AsJson, ConfigPath, group, load, print_json, print_table
from regogate.protocol.errors import RegogateError

app = group("Make and revoke API keys.")


def _let_gateway_notice() -> None:
    """So that the very next command in a script already meets the change."""
    from regogate.runtime.files import POLL_SECONDS

    time.sleep(3 * POLL_SECONDS)


@app.command()
def add(
    owner: Annotated[str, typer.Argument(help="A principal or operator in the config.")],
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Make an API key, and print it this once."""
    from regogate.identity import api_keys

    settings = load(config)
    if owner not in (known := [*settings.principals, *settings.operators]):
        raise RegogateError(f"add `{owner}` to principals or operators in {config} first; it has: {', '.join(known)}")
    key = api_keys.add(settings.keys_file, owner)
    _let_gateway_notice()
    if as_json:
        print_json({"owner": owner, "key": key})
    else:
        print(key)
        print(f"This key of {owner} is not shown again; only its hash is kept.", file=sys.stderr)


@app.command("list")
def list_keys(config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """List the API keys by id."""
    from regogate.identity import api_keys

    settings = load(config)
    ports = dict.fromkeys(settings.principals, "agent") | dict.fromkeys(settings.operators, "operator")
    keys = [
        {"id": key.id, "owner": key.owner, "port": ports.get(key.owner, "none"), "created": key.created}
        for key in api_keys.load(settings.keys_file)
    ]
    if as_json:
        print_json({"keys": keys})
    else:
        print_table(("ID", "OWNER", "PORT", "CREATED"), [list(key.values()) for key in keys])


@app.command()
def revoke(
    key: Annotated[str, typer.Argument(help="A key's id, or an owner to revoke all of its keys.")],
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Revoke an API key. A running gateway follows within a second."""
    from regogate.identity import api_keys

    revoked = api_keys.revoke(load(config).keys_file, key)
    _let_gateway_notice()
    if as_json:
        print_json({"revoked": [each.id for each in revoked]})
    else:
        print_table((), [("revoked", each.id, each.owner) for each in revoked])


@app.command()
def generate(config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Make the keyring and grant keys that are missing from the secrets folder."""
    from regogate.operations.deployment.scaffold import generate_secrets

    made = generate_secrets(load(config))
    if as_json:
        print_json({"created": made})
    else:
        print("\n".join(f"created {path}" for path in made) or "Nothing is missing.")
