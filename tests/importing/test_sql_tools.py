"""What `regogate import` makes of the real SQLite server."""

import json

import pytest
from ruamel.yaml import YAML

from regogate.policy import shipped
from support.environments import environment_for

pytestmark = pytest.mark.full


def test_the_reads_of_a_database_server_run_and_its_writes_wait(gate):
    program = environment_for("sqlite-server") / "mcp-server-sqlite"
    database = {"command": str(program), "args": ["--db-path", "data.db"]}
    gate.list(db=database, notes=gate.server(MORE_TOOLS="run_sql"))  # Its argument is named `text`.
    gate.take()
    settings = YAML().load(gate.folder / "policy" / shipped.SETTINGS)
    assert settings["sql"]["tools"] == ["db_read_query", "db_write_query"]
    assert "db_list_tables" in settings["provenance"]["bounded"]

    session = {"standing": True, "read_untrusted": True}
    scenarios = {
        f"{tool}: {text}": {"tool": tool, "arguments": {"query": text}, "session": session, "expect": expected}
        for tool, text, expected in [
            ("db_read_query", "SELECT * FROM t", "allow"),
            ("db_read_query", "SELECT load_extension('a')", "hold"),
            ("db_write_query", "DELETE FROM t", "hold"),
            ("db_create_table", "SELECT 1", "hold"),
        ]
    }
    (gate.folder / "policy/scenarios/own.yaml").write_text(json.dumps(scenarios))
    gate.run("policy", "test")
