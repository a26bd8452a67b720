"""What import-linter can't see of the layout."""

import ast
import re
from pathlib import Path

import regogate

ROOT = Path(regogate.__file__).parent
SQL = re.compile(
    r"\b(SELECT\s|INSERT\s+INTO\s|UPDATE\s+\S+\s+SET\s|DELETE\s+(FROM\s|\{)|FROM\s+\w+\s+(WHERE|JOIN)\s"
    r"|(CREATE|ALTER|DROP)\s+(TABLE|INDEX)\s|PRAGMA\s|VACUUM\b)"
)


def files_with_sql():
    for path in ROOT.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [node for node in nodes if isinstance(node, ast.Constant | ast.JoinedStr) and node not in docstrings]
        if any(SQL.search(str(each.value) if isinstance(each, ast.Constant) else ast.unparse(each)) for each in texts):
            yield path.relative_to(ROOT).as_posix()


def test_all_sql_is_in_the_ledger():
    found = sorted(files_with_sql())
    assert "ledger/outbox.py" in found, "the search must know SQL when it sees it"
    reads_tools_sql = "tools/syntax/sql/"
    assert [name for name in found if not name.startswith(("ledger/", reads_tools_sql))] == []
