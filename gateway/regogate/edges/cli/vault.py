"""`regogate vault`."""

from pathlib import Path
from typing import Annotated

import typer

from regogate.edges.cli.common import DEFAULT_CONFIG, AsJson, ConfigPath, group, print_json, read_text
from regogate.edges.cli.remote import OperatorKey, OperatorUrl, Port

app = group("Erase a real value, or rotate the encryption key.")


@app.command()
def forget(
    value: Annotated[str, typer.Argument(help="The real value, or - to read it and keep it out of shell history.")],
    key: OperatorKey = None,
    url: OperatorUrl = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Erase a value from the vault and from every stored payload."""
    body = {"value": read_text(Path("-")) if value == "-" else value}
    erased = Port("operator", config, url, key).request("POST", "/v1/vault/forget", json=body, timeout=None)
    if as_json:
        print_json(erased)
    elif erased["values"] or erased["payloads"]:
        print(f"Erased. Vault entries removed: {erased['values']}. Stored payloads changed: {erased['payloads']}.")
    else:
        print("The store holds no such value for your tenants.")


@app.command()
def rotate(
    key: OperatorKey = None, url: OperatorUrl = None, config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Encrypt everything under a new key. Tokens and values stay as they are."""
    rotated = Port("operator", config, url, key).request("POST", "/v1/vault/rotate", timeout=None)
    if as_json:
        print_json(rotated)
    else:
        print(f"{rotated['rows']:,} rows are now under the key {rotated['key']}. Back up the new keyring.json.")
