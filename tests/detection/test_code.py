"""A program's own words are left alone, and the values beside them are not."""

import json

import pytest

from regogate.privacy.detection import Detector

find = Detector().find


def found_in_a_program(line):
    return [each.value for each in find(f"import os\n\n{line}\n")]


@pytest.mark.parametrize(
    "line",
    [
        "def f(secret: bytes) -> bytes:",
        "    token: Required[str]",
        "    password_hash: Mapped[str] = mapped_column()",
        "    credentials: GoogleCredentials | None = None,",
        "    password: bytes",
        '_RFC9110_TOKEN = re.compile(r"[a-z]+")',
        "    connect(password=db_password, timeout=3)",
        "    self.thread_token = thread_token",
        "const user = await loadUser(id);",
        "    client_secret: clientSecret,",
        '    headers["Authorization"] = f"Bearer {token}"',
    ],
)
def test_code_is_left_alone(line):
    assert found_in_a_program(line) == []


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ('    password: str = "vR7kq2Lm9xTz"', "vR7kq2Lm9xTz"),
        ('    api_key: Optional[str] | None = "hunter"', "hunter"),
        ('    connect(password="db_password")', "db_password"),
        ('    dsn = "host=localhost password=my_secret, sslmode=off"', "my_secret"),
        ("    # password: my_secret, as before", "my_secret"),
        ("password=Blue[Sky]", "Blue[Sky]"),
        ("export DB_PASSWORD=Blue[Sky]", "Blue[Sky]"),
        ("password = my_secret", "my_secret"),
        ("  POSTGRES_PASSWORD: postgres_password", "postgres_password"),
        ("  password: vR7kq2Lm(xTz)", "vR7kq2Lm(xTz)"),
        ("  password: Summer(2024)", "Summer(2024)"),
    ],
)
def test_a_value_beside_code_is_found(line, value):
    assert found_in_a_program(line) == [value]


def test_with_no_sign_of_a_program_it_is_a_value():
    assert [each.value for each in find("User(id=7, password=my_secret)")] == ["my_secret"]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("ValueError: Config(user=admin_user, password=my_secret)", ["admin_user", "my_secret"]),
        ("INFO | user=jsmith | password=sunflower | ok", ["jsmith", "sunflower"]),
        ("Jan 1 sshd: user=jsmith[staff]", ["jsmith"]),
        ('user: jsmith | action = "login"', ["jsmith"]),
        ("| user: jsmith | password: sunflower |", ["jsmith", "sunflower"]),
        ("mysqldump --password=sunflower | gzip", ["sunflower"]),
        ("  --password=sunflower || exit 1", ["sunflower"]),
        ("Server=dbhost; User Id=app_user; Password=my_secret; Encrypt=true", ["dbhost", "app_user", "my_secret"]),
        ("db: {user: app_user, password: my_secret, port: 5}", ["app_user", "my_secret"]),
        ("spring.datasource.password = my_secret", ["my_secret"]),
        ("+password = new_secret", ["new_secret"]),
        ("[db]\n    password = my_secret", ["my_secret"]),
        ("password = Blue[Sky]", ["Blue[Sky]"]),
        ("  POSTGRES_PASSWORD: blue[sky]", ["blue[sky]"]),
        ("  password: Dragon<Fire", ["Dragon<Fire"]),
        ("  password: MegaBytes", ["MegaBytes"]),
        ("  password: string!Bean9", ["string!Bean9"]),
        ("password=f'sun'flower9", ["f'sun'flower9"]),
        ('    print("password=my_secret, as before")', ["my_secret"]),
        ('    x = "' + "a " * 120 + 'password=my_secret, b"', ["my_secret"]),
        ('def f():\n    """Log in with\n\n    password: my_secret, as before\n    """', ["my_secret"]),
        ("/*\n  password: my_secret, as before\n*/", ["my_secret"]),
        ("```\n\n```text\n  password: my_secret, as before\n```", ["my_secret"]),
        ("cat <<EOF\n  password: my_secret, as before\nEOF", ["my_secret"]),
    ],
)
def test_text_that_is_only_near_code_keeps_its_values(text, values):
    assert found_in_a_program(text) == values


@pytest.mark.parametrize("call", ['hashpw(b"hunter2", salt)', 'md5("hunter2")', 'SecretStr(value="hunter2")'])
def test_a_literal_in_a_call_stays_hidden(call):
    assert "hunter2" in "".join(found_in_a_program(f"    password = {call}"))


PROGRAM = """\
def sign_in(request, form):
    user = authenticate(username=name, password=raw)
    if not user:
        token = fallback
    connect(
        host=address,
        password="hunter2",
    )
"""


@pytest.mark.parametrize("margin", ["", "+", "-", "{:6}\t", "{}:", "app/views.py:{}:", "app/views.py-{}-", "{:4} | "])
def test_a_margin_changes_nothing(margin):
    text = "".join(margin.format(number) + line for number, line in enumerate(PROGRAM.splitlines(keepends=True), 10))
    assert [each.value for each in find(text)] == ["hunter2"]


def test_a_program_in_a_json_string_is_still_a_program():
    assert [each.value for each in find(json.dumps({"content": "\n" + PROGRAM}))] == ["hunter2"]


# Each is code that stays as it is, the nearest text that holds a real value, and that value.
LOOK_ALIKES = [
    ("CREATE TABLE t(password text,dept text)", "CREATE USER t WITH PASSWORD 'hunter2'", "hunter2"),
    ("  {isNew ? t`Password` : method.label}", "Lost it ? `password` : blue.sky7", "blue.sky7"),
    ("  isNew ? <Trans>API Key</Trans> : entity?.name,", "Perdu ? <b>Password</b> : sunflower", "sunflower"),
    ("// First pass: collect all changes", "// First pass: hunter2", "hunter2"),
    ("// Second pass: identify the rest", "// admin pass: sunflower", "sunflower"),
    ("api_key: Object|null", "api_key: Object|n9x7", "Object|n9x7"),
    ('"Bad authorization: client_id is required"', '"Bad authorization: client_id7 is required"', "client_id7"),
    ('{ token: "session_id" }', '{ password: "session_id" }', "session_id"),
    ('join(user="created_by")', 'join(user="minh_to")', "minh_to"),
    ("{ User: 'users' }", "{ User: 'ulysses' }", "ulysses"),
    ("    token: /%%\\{name\\}%%/g,", "    token: /9x\\q7Lm/gT4", "/9x\\q7Lm/gT4"),
    ("const { token: token$1 } = await renew();", "db:\n  password: password$1", "password$1"),
    ("  ...fresh ? { refresh_token: nextOne } : {},", "... sent { refresh_token: nextOne }", "nextOne"),
    ('password = "a" * 32', 'password = "hunter" * 2', "hunter"),
    ("`data:image/png;base64,${encoded}`", "(data:text/plain,{pin:4711})", "data:text/plain,{pin:4711}"),
    ('"<int:pk>/users/add/"', "<td>/Users/addison/</td>", "addison"),
    ("# proto://host[:port] or http://hostname:8080/", "# smb://host/payroll", "smb://host/payroll"),
    ("# scheme://domain:port", "# http://host7:8080", "http://host7:8080"),
    (" * @property {Object} [stats.local] - Settings", " * @param {string} host - Such as stats.local", "stats.local"),
    ("get(function () { return mod_1.INTERNAL; })", "get(function () { return 'db_1.internal'; })", "db_1.internal"),
    ("if (!frame.options.context.internal) {", "if (!db.eu.acme.internal) {", "db.eu.acme.internal"),
    ("return job.options.context.internal;", "ping job.options.context.internal", "job.options.context.internal"),
    ("function f(grant) {\n  return {\n    on: grant.app,", "function f(grant) {\n  go('grant.app');", "grant.app"),
    ("const hues = f[1];\ncn(\n  hues.bg,\n)", "const hues = f[1];\ncn(\n  acme.bg,\n)", "acme.bg"),
    ("select('order.net_total')", "open('acme.net_access')", "acme.net"),
    ("def f(a_guest):\n    # logged in as a_guest", "def f(a_guest):\n    # logged in as jo_roe", "jo_roe"),
    ("def f(jo_roe):\n    # logged in as jo_roe", "def f(jo_roe):\n    say('logged in as jo_roe')", "jo_roe"),
    ("sort: { lastName: 'ASC' }", "sort: { lastName: 'ASCH' }", "ASCH"),
]


@pytest.mark.parametrize(("code", "look_alike", "value"), LOOK_ALIKES)
def test_code_stays_and_its_look_alike_is_hidden(code, look_alike, value):
    assert find(code) == []
    assert value in [each.value for each in find(look_alike)]


@pytest.mark.parametrize("code", ["def get(db, api):\n    pass", "const db = pool, n = f(1);", "db = connect(url)"])
@pytest.mark.parametrize("line", ["hosts: [{}, b]", "The primary ({}) is down.", "Error: connect({}) failed"])
@pytest.mark.parametrize("host", ["db.acme.io", "db.prod.acme.internal"])
def test_a_variable_does_not_uncover_a_host_that_starts_with_its_name(code, line, host):
    assert host in [each.value for each in find(f"{code}\n{line.format(host)}\n")]


@pytest.mark.parametrize("user", ["an_to", "will_to", "kelly_to", "ahmed_to"])
def test_a_user_is_not_taken_for_a_column_such_as_assigned_to(user):
    assert [each.value for each in find(f"user={user} action=login")] == [user]
    assert find('join(user="assigned_to")') == []


@pytest.mark.parametrize("line", ["DB_PASSWORD={}", "password: {}", "password = {}"])
@pytest.mark.parametrize("password", ["{O9[U/<T^w", "[Azm4fINCa[<mn", "[$dX6D:al|w9&I"])
def test_a_password_may_start_with_a_bracket_that_is_never_closed(line, password):
    assert [each.value for each in find(line.format(password) + "\n")] == [password]
    assert find("password = (prefix\n    + suffix)") == []


@pytest.mark.parametrize("line", ["DB_PASSWORD={}", "password={} ok", "password: {}", "password = {}"])
@pytest.mark.parametrize("password", ["z85gv6(lJ~", "dTZ![,YSb", "jPD[2]j}~(W", "(dHg?hWE[W]@G", "{k],%l]yiZ%QL"])
def test_a_password_that_no_language_could_parse_is_no_code(line, password):
    assert [each.value for each in find(line.format(password) + "\n")] == [password]


@pytest.mark.parametrize("code", ["rows[0][1]", "[]byte(raw)", "md5(raw)", "b64encode(raw[:8])", "f(x)[0]"])
def test_brackets_as_programs_have_them_are_still_code(code):
    assert find(f"    password = {code}\n    return check(password)\n") == []
