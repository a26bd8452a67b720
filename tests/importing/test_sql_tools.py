"""What `regogate import` makes of the real SQLite server."""

import pytest
from ruamel.yaml import YAML

from regogate.config import Config
from regogate.policy import shipped
from regogate.policy.authoring.judge import judging
from regogate.policy.authoring.model import Scenario
from regogate.policy.authoring.scenarios import Trial
from regogate.policy.authoring.workspace import Workspace
from support.environments import environment_for

pytestmark = pytest.mark.full


async def test_the_reads_of_a_database_server_run_and_its_writes_wait(gate, opa):
    program = environment_for("sqlite-server") / "mcp-server-sqlite"
    database = {"command": str(program), "args": ["--db-path", "data.db"]}
    gate.list(db=database, notes=gate.server(MORE_TOOLS="run_sql"))  # Its argument is named `text`.
    assert "runs if it only reads, and otherwise waits: db_read_query, db_write_query." in gate.take().output
    settings = YAML().load(gate.folder / "policy" / shipped.SETTINGS)
    assert settings["sql"]["tools"] == ["db_read_query", "db_write_query"]
    assert "db_list_tables" in settings["provenance"]["bounded"]

    workspace = Workspace(gate.folder / "policy", Config.load(gate.config), opa)
    async with judging(workspace.bundle, opa) as judge:
        for tool, text, expected in [
            ("db_read_query", "SELECT * FROM t", "allow"),
            ("db_read_query", "SELECT load_extension('a')", "hold"),
            ("db_write_query", "DELETE FROM t", "hold"),
            ("db_create_table", "SELECT 1", "hold"),
        ]:
            session = {"standing": True, "read_untrusted": True}
            scenario = Scenario(tool=tool, arguments={"query": text}, session=session, expect=expected)
            assert (await Trial(scenario, workspace).ruling(judge)).effect == expected, text
