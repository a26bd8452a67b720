"""Asks the shipped `sql` package about many texts in one run of OPA."""

import json
import subprocess
from pathlib import Path

from regogate.policy import shipped
from regogate.tools.syntax import sql

SETTINGS = {"tools": ["db_query"], "denied_tables": ["secrets"]}
QUERY = f"""[codes |
    some call in input
    stops := data.regogate.policy.sql with input as call with data.regogate.settings.sql as {json.dumps(SETTINGS)}
    codes := {{each.code | some each in (stops.hold | stops.deny)}}
]"""


def everyday():
    lines = Path(__file__).with_name("everyday.sql").read_text("utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if not line.startswith("##")]


def stops(opa, texts, *, is_certain=True):
    """Return the codes of each text's holds and denials."""
    queries = [json.dumps(sql.read(text, ["query"], is_certain=is_certain)) for text in texts]
    distinct = [*dict.fromkeys(queries)]
    calls = [{"tool": {"name": "db_query"}, "sql": [*filter(None, [json.loads(each)])]} for each in distinct]
    command = [opa, "eval", "--format=raw", "--stdin-input", "--data", shipped.FOLDER / "regogate/policy/sql", QUERY]
    done = subprocess.run(command, input=json.dumps(calls), capture_output=True, text=True, check=True, env={})
    said = dict(zip(distinct, json.loads(done.stdout), strict=True))
    return {text: said[query] for text, query in zip(texts, queries, strict=True)}
