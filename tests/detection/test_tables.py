"""Tables are read by their headers. «kind:text» marks each finding, and nothing else may be found."""

import csv
import io
import json
import re

import pytest
from rich import box
from rich.console import Console
from rich.table import Table

from regogate.privacy.detection import Detector
from regogate.privacy.detection.detector import WINDOW

find = Detector().find
PASSWORD = "vR7k" + "q2Lm9xTz"
U, P = "«user:alee7»", f"«secret:{PASSWORD}»"

TABLES = {
    "csv": f"id,username,password\n1,{U},{P}\n2,«user:bo»,«secret:open sesame»\n",
    "csv with empty cells": f"id,username,password,,\n1,,{P},,\n2,{U},NULL\n",
    "csv with spaces": f"id, username, password\n1, {U}, {P}",
    "csv with quotes": f'"id","note","password"\n"1","a, ""b""\nc","{P}"\n2,,"«secret:x,y""z9»"',
    "csv, untidy": f"Export\n\n\ufeffUser Name;Password (temporary)\n\n{U};{P}\n\n«user:bo»;{P}",
    "a separator in a cell": "id,password,age\n1,«secret:ab,cd9x»,44\n2,«secret:k3j4h5g6»,45",
    "a backslash in a cell": "id,password\n1,«secret:ab\\ncd9x»\n",
    "two tables": f"id,password\n1,{P}\n\nusername,team,floor\n{U},red,2\n",
    "prose after it": f"id,password,age\n1,{P},4\n\nThanks, all\n",
    "tabs": f"id\tusername\tpassword\n1\t{U}\t{P}",
    "in a program": f'DATA = """id,username,password\n1,{U},{P}\n"""',
    "numbered lines": f"     1\tusername,password\n     2\t{U},{P}",
    "grep": f"a/users.csv:1:username,password\na/users.csv:2:{U},{P}",
    "a diff": f"@@ -1,2 +1,2 @@\n username,password\n-{U},{P}\n+«user:bo»,{P}",
    "quoted mail": f"> username,password\n> {U},{P}",
    "markdown": f"| **User** | Role | Password |\n|:--|---|--:|\n| {U} | a \\| b | `{P}` |\n| «user:bo» | | - |",
    "markdown with no fence": f"User | Password\n--- | ---\n{U} | {P}",
    "markdown, sideways": f"| Field | Value |\n|---|---|\n| Username | {U} |\n| Password | {P} |\n| Port | 5432 |",
    "markdown with no header": f"| Username | {U} |\n| Password | {P} |",
    "settings": f"name,value\nsmtp_port,587\nsmtp_password,{P}",
    "psql": f" id | username |   password\n----+----------+--------------\n  1 | {U}    | {P}\n(1 row)",
    "psql, one column": f"   password\n--------------\n {P}\n(1 row)",
    "psql, expanded": f"-[ RECORD 1 ]----------\nid       | 1\nusername | {U}\npassword | {P}\n",
    "pg_dump": f"COPY public.users (id, username, password) FROM stdin;\n1\t{U}\t{P}\n2\t«user:bo»\t\\N\n\\.",
    "mysql": f"+--+--+\n| id | password |\n+--+--+\n|  1 | {P} |\n+--+--+",
    "sqlite": f"id|username|password\n1|{U}|{P}",
    "underlined": f"id  username  password\n--  --------  ------------\n1   {U}     {P}\n2             {P}",
    "sqlcmd": f"id          username password\n----------- -------- ------------\n          1 {U}    {P}\n(1 rows)",
    "duckdb": f"│  id   │ password │\n│ int32 │ varchar  │\n├───────┼──────────┤\n│     1 │ {P} │",
    "a command": f"USERNAME   LAST SEEN   PASSWORD\n{U}      2 days ago  {P}",
    "pandas": f"   id  username      password\n0   1     {U}  {P}",
    "insert": f"INSERT t (id, `user`, password) VALUES (1, '{U}', '{P}'),\n(f(2), NULL, crypt('{P}', salt('bf')));",
    "lists": f"[['id', 'username', 'password'], [1, '{U}', '{P}']]",
    "columns and rows": f'{{"columns": ["id", "password"], "rows": [[1, "{P}"], [2, null]]}}',
    "a dump": (
        "CREATE TABLE `t` (\n  `id` decimal(9, 2),\n  `password` text DEFAULT ',',\n  PRIMARY KEY (`id`)\n);\n"
        f"INSERT INTO `t` VALUES\n(1,'{P}');\nINSERT INTO other VALUES(1,'red');"
    ),
    "a data frame as lists": f'{{"columns":["id","password"],"index":[0],"data":[[1,"{P}"]]}}',
    "remarks in the header": f"Team [Required],Password [Required]\nred,{P}",
    "a question in the header": f"Which of all the teams above are you in now?,Password\nred,{P}",
    "anything in a ruled header": f"| ✅ a + b | Password |\n|-|-|\n| y | {P} |",
    "markdown with some fences": f"| User | Password |\n|---|---|\n{U} | {P}\n| «user:bo» | {P}",
    "a comment among the rows": f"id,password\n1,{P}\n# more\n3 records,«secret:plumtree»",
    "a line break in a bare cell": f"id|note|password\n1|first\nsecond|{P}",
    "a wrapped row": f"id  note  password\n--  ----  --------\n1   ab    {P}\n    cd\n\n2   ef    «secret:plumtree»",
    "wide characters": (
        "note        pwd   team\n----------  ----  ----\n"
        "東京都本部  «secret:plum»  red\n東京都本部       «secret:pear»  red"
    ),
    "right-aligned": "id     password    team\n 1      «secret:sesame7»     red\n22 «secret:a b c d e f7» sea fog",
    "one underlined column": "password\n--------\n«secret:plumtree»\n«secret:pear tree»",
    "duckdb, one column": f"│ password │\n│ varchar  │\n├──────────┤\n│ {P} │",
    "pandas, one column": f"       password\n0  {P}",
    "psql, expanded in a box": f"┌─[ RECORD 1 ]──┐\n│ password │ {P} │\n│ team     │ red │\n│ floor    │ top │",
    "psql, expanded with no border": "* Record 1\npassword «secret:open sesame»\nteam     red",
    "mysql, vertical": "***** 1. row *****\n      id: 1\npassword: «secret:open sesame now»\n    team: red",
    "html": f"<table><tr><th>User</th><th>Password</th></tr>\n<tr><td><b>{U}</b></td><td class=a>{P}</td></tr></table>",
    "html, sideways": f"<table><tr><td>Username</td><td>{U}</td></tr><tr><td>Password</td><td>{P}</td></tr></table>",
}
NO_TABLES = [
    "def connect(\n    host, user, password,\n    port, name, timeout,\n):",
    "type Login struct {\n\tUser     string\n\tPassword string\n}",
    "Send the name, user, and password\nto the desk before noon",
    "Password\n--------\nChoose a long one.",
    "| User | Password |\n|---|---|\n",
    "password\n--------\nThe one to sign in with.",
    "password\nusername\nemail",
    "Fields:\n\nusername\nemail\nrole",
    "host  string\nport  number",
    "  `range`, `authorization`, `referer`,`tk`\n  `accept`, `upgrade-insecure-requests`, `via`, `vary`",
    "INSERT INTO users (username, password) VALUES (?, %s), (:name, '%s')",
    "<tr><th>User</th><th>Role</th></tr><tr><td>{{ row.login }}</td><td>admin</td></tr>",
    "id,username\n1,USER_q3v9c1x7m2ka",
    'FIELDS = [("user", "User"), ("admin", "Admin")]',
]


def plain(sample):
    return re.sub("«[a-z_]+:|»", "", sample)


def marked(text):
    for start, end, kind, _ in reversed(find(text)):
        text = f"{text[:start]}«{kind}:{text[start:end]}»{text[end:]}"
    return text


@pytest.mark.parametrize("name", TABLES)
def test_the_cells_under_a_sensitive_header_are_found(name):
    for sample in (TABLES[name], f"Here it is\n\n{TABLES[name]}\n\nDone.".replace("\n", "\r\n")):
        assert marked(plain(sample)) == sample
    escaped = json.dumps(plain(TABLES[name]), ensure_ascii=False)[1:-1]
    assert PASSWORD not in re.sub("«.*?»", "", marked(escaped))


@pytest.mark.parametrize("text", NO_TABLES)
def test_a_list_of_names_is_no_table(text):
    assert find(text) == []


@pytest.mark.parametrize(
    "sample",
    [
        "password\n«secret:plumtree»\n«secret:pear»\n",
        "id|1\npassword|«secret:plum»\nteam|red\n\nid|2\n",
        "$ cat old.csv\npassword\n«secret:plum»\n«secret:pear»\n",
        "id  password\n1   «secret:plum»\n",
        " team password\n  red     «secret:plum»\n",
        "         password team\nusername              \n«user:kvoss»        «secret:plum»  red\n",
        "||User||Password||\n|«user:kvoss»|«secret:plum»|\n",
        "      id = 1\npassword = «secret:my dog, rex»\n\n      id = 2\npassword = «secret:the door 7 x»\n",
        "id|1\npassword|«secret:plum»\n",
        "id,1\npassword,«secret:plum»\nid,2\npassword,«secret:pear»\n",
    ],
)
def test_a_table_with_few_marks_is_read_where_it_is_the_whole_text(sample):
    assert marked(plain(sample)) == sample


def test_a_header_speaks_for_rows_far_below_it():
    rows = [(number, f"word{number}x, and more") for number in range(WINDOW // 8)]
    csv.writer(text := io.StringIO()).writerows([("id", "password"), *rows])
    assert [finding.value for finding in find(text.getvalue())] == [password for _, password in rows]


@pytest.mark.parametrize("style", [box.HEAVY_HEAD, box.ASCII, box.MARKDOWN, box.DOUBLE, box.SIMPLE_HEAD, None])
def test_what_rich_prints_in_colour(style):
    table = Table("ID", "Password", "Team", box=style)
    table.add_row("1", f"[red]{PASSWORD}", "red")
    Console(file=(text := io.StringIO()), force_terminal=True).print(table)
    assert [finding.value for finding in find(text.getvalue())] == [PASSWORD]


def test_a_wrong_kind_is_not_reported():
    assert [each.kind for each in find(plain(TABLES["csv"]), frozenset({"user"}))] == ["user", "user"]
