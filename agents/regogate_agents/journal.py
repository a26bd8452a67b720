"""A sandbox's memory across restarts: a file of JSON lines."""

import json
from pathlib import Path
from typing import Any


def read(path: Path) -> list[dict[str, Any]]:
    """Return the entries, oldest first."""
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def append(path: Path, entry: dict[str, Any]) -> None:
    """Add an entry."""
    with path.open("a") as file:
        print(json.dumps(entry), file=file)
