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
