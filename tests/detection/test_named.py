"""Values that follow a key, in the forms that people write, and what only looks like one.

The files in `named/` hold one model-labelled form a line. § stands for the password and ⏎ for a line break.
"""

import base64
import json
import random
import string
import uuid
from pathlib import Path

import pytest

from regogate.privacy.detection import Detector
from regogate.privacy.detection.named import RULES, field_reader, kind_of_key
from regogate.privacy.detection.page import Page

find = Detector().find
chance = random.Random(0)
HEX = chance.randbytes(16).hex()
KEYS = [
    HEX,
    base64.b64encode(chance.randbytes(24)).decode(),
    str(uuid.UUID(bytes=chance.randbytes(16))),
    "".join(chance.choices(string.ascii_letters + string.digits, k=20)),
]


def forms(name):
    lines = (Path(__file__).parent / "named" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines]


def named(text):
    page = Page(text)
    return [value for rule in RULES for *_, value in rule.find(page)]


def secrets(text):
    return [finding.value for finding in find(text) if finding.kind == "secret"]


@pytest.mark.parametrize(
    ("name", "password"),
    [
        ("any_password", "sunflower"),
        ("any_password", "vR7kq2Lm9xTz"),
        ("any_password", "Summer2024!"),
        ("mixed_password", "vR7kq2Lm9xTz"),
        ("mixed_password", "Summer2024!"),
    ],
)
def test_a_password_is_found_in_each_form(name, password):
    assert [form for form in forms(name) if password not in secrets(form.replace("§", password))] == []


def test_code_placeholders_and_labels_hold_no_value():
    assert {form: values for form in forms("harmless") if (values := named(form + "\n"))} == {}


@pytest.mark.parametrize(
    "password",
    ["Blue(Sky)", "password123", "Passw0rd", "{noop}hunter2", "$uperS3cret", "#Summer24", "my_secret", "солнышко"],
)
@pytest.mark.parametrize("form", ["password={}", "  password: {}", "INFO login password={} ok=1", '"password": "{}"'])
def test_a_password_that_is_spelt_like_code_is_found(form, password):
    assert secrets(form.format(password)) == [password]


SETTINGS = [
    "DB_PASSWORD={}",
    'DB_PASSWORD="{}"',
    "    environment:\n      POSTGRES_PASSWORD: {}\n",
    "db:\n  password: {}\n",
    "[client]\npassword = {}\n",
    "    port = 25\n    password = {}\n",
    "spring.datasource.password={}",
]


@pytest.mark.parametrize("form", SETTINGS)
def test_a_weak_or_odd_password_in_a_config_is_still_the_password(form):
    passwords = """
        password secret Secret hello login my_secret db_password @Monkey1 $User1 Login<3 Summer(1) Summer2024. Token?
        Солнышко Καλημέρα ひみつ 我爱你1314 사랑해요 4>->PWr>s.Avn+bT lSOWNZBi[N
        $ecurePass top.secret secret.key ROOT_PASSWORD KqiZ9,feS( h,[r;aOx\\k
    """
    assert [each for each in passwords.split() if secrets(form.format(each)) != [each]] == []


@pytest.mark.parametrize("form", ['{"password": "§"}', "<password>§</password>", "Password: §"])
def test_the_password_may_be_password(form):
    assert secrets(form.replace("§", "password")) == ["password"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("  password: correct horse battery staple", "correct horse battery staple"),
        ("password: open sesame now", "open sesame now"),
        ("password = Password", "Password"),
        ("DB_PASSWORD==sunflower", "=sunflower"),
        ('{"password":482913,"dept":"ops"}', "482913"),
        ("password = purple monkey", "purple monkey"),
        ("PGPASSWORD=sunflower psql shop", "sunflower"),
        ("Password: sunflower please", "sunflower"),
        ("password=hunter2&x=1", "hunter2"),
        ("{{ unclosed password=sunflower", "sunflower"),
    ],
)
def test_a_secret_without_quotes_ends_where_its_line_shows(text, value):
    assert secrets(text) == [value]


def test_a_generated_password_is_found_whatever_symbols_it_holds():
    symbols = string.ascii_letters + string.digits + "!@#$%^*(-_+)"
    passwords = ["".join(random.Random(seed).choices(symbols, k=32)) + "z" for seed in range(200)]
    for form in ("DB_PASSWORD={}", "password = {}", 'SECRET_KEY = "{}"'):
        assert [password for password in passwords if secrets(form.format(password)) != [password]] == []


@pytest.mark.parametrize("form", ["{}={}", "{}: {}", '"{}": "{}"'])
def test_a_key_of_no_shape_is_found_under_a_usual_name(form):
    names = """
        AZURE_OPENAI_KEY DB_PW APP_KEY SENTRY_DSN x-functions-key salt pin SECRET_KEY_PROD API_KEY_2 GH_PAT TOKEN_GITHUB
        COSMOS_PRIMARY_KEY jwt.key
    """
    assert [(name, key) for name in names.split() for key in KEYS if secrets(form.format(name, key)) != [key]] == []


def test_ids_and_digests_stay_under_names_that_look_things_up():
    names = "primary_key cache_key sort_key key public_key idempotency_key next_page_token token_id secret_name"
    assert [name for name in names.split() if named(f"{name}={HEX}")] == []


def test_a_dotted_key_names_a_user():
    assert named("Server environment:user.name=alee7") == ["alee7"]


def test_a_translation_file_is_known_by_its_other_entries():
    wording = ["Anna teada", "Salvesta muudatused", "Tagasi", "Proovi uuesti", "Sulge aken", "Otsi", "Lisa uus"]
    entries = {f"entry{letter}": each for letter, each in zip("abcdefg", wording, strict=True)}
    assert named(json.dumps(entries | {"password": "Salasõna", "login": "Sisene"}, indent=1, ensure_ascii=False)) == []


def test_records_of_people_are_no_translation_file():
    record = {"name": "Ann Lee", "city": "Paris", "role": "Admin", "username": "Annlee", "password": "Sunflower"}
    assert named(json.dumps([record] * 4, indent=1)) == ["Annlee", "Sunflower"] * 4


@pytest.mark.parametrize(
    ("key", "neighbours", "value", "kind"),
    [
        ("password", (), "sunflower", "secret"),
        ("password", (), "I love my dog", "secret"),
        ("password", (), "${DB_PASSWORD:-sunflower}", "secret"),
        ("password", (), "${DB_PASSWORD}", None),
        ("password", (), "Enter your password", None),
        ("password", ("submit", "cancel"), "Salasõna", None),
        ("Authorization", (), "Bearer abc.def-123", "secret"),
        ("Authorization", (), "Bearer <token>", None),
        ("cookie", (), "^0.7.1", None),
        ("credentials", (), "include", None),
        ("pass", (), "fail", None),
        ("pass", ("user",), "fail", "secret"),
        ("pin", (), "4821", "secret"),
        ("pin", (), "top", None),
        ("Stripe Key", (), HEX, "secret"),
        ("username", (), "Jane Doe", "user"),
        ("username", (), "string", None),
        ("host", (), "db01", "host"),
        ("phone", (), "020 7946 0958", "phone"),
        ("phone", (), "Phone number", None),
    ],
)
def test_a_field_is_judged_whole(key, neighbours, value, kind):
    assert field_reader(key, neighbours)(value) == kind


def test_a_key_that_says_nothing_has_no_reader():
    assert [field_reader(key, ("value",)) for key in ("title", "key", "password_file", "", "…")] == [None] * 5


def test_a_weak_name_alone_implies_no_kind():
    assert [kind_of_key(key) for key in ("APP_KEY", "salt", "DB_PW")] == [None, None, "secret"]
