"""`regogate --help` is quick because of what it leaves unloaded."""

import json
import subprocess
import sys

# Counted from after typer, so that what the interpreter and typer load for themselves is left out.
HELP = """
import atexit, json, sys, typer
before = set(sys.modules)
atexit.register(lambda: print(json.dumps(sorted(set(sys.modules) - before)), file=sys.stderr))
from regogate.edges.cli import main
main()
"""


def test_help_loads_no_other_library_and_no_part_of_the_gateway():
    done = subprocess.run([sys.executable, "-c", HELP, "--help"], capture_output=True, text=True, check=True)
    assert "Commands:" in done.stdout
    loaded = json.loads(done.stderr)
    packages = {name.partition(".")[0] for name in loaded}
    assert packages - sys.stdlib_module_names - {"typer"} == {"regogate", "regogate_agents"}
    assert not packages & {"asyncio", "sqlite3", "ssl"}
    assert {name.split(".")[1] for name in loaded if name.startswith("regogate.")} == {"edges", "protocol"}
    assert {name.split(".")[2] for name in loaded if name.startswith("regogate.edges.")} == {"cli"}
