"""`regogate move`, from a SQLite store into a real PostgreSQL."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from compatibility import archives, test_releases
from compatibility.record import DUMP
from regogate.config import Config
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store, copying
from regogate.ledger.store.postgres import Postgres
from regogate.ledger.store.sqlite import Sqlite
from regogate.operations.deployment.move import move_store
from regogate.protocol.errors import RegogateError, SetupError
from support.commands import as_operator, environment, regogate
from support.replicas import joined
from support.site import eventually, id_of, verdict
from support.stores import add_migration

pytestmark = [pytest.mark.full, pytest.mark.sqlite]

RELEASES = archives.of("deployment", "sqlite")

# A stand-in for a crash: the process ends, with no clean-up, in place of the commit with this number.
CRASHING = """
import contextlib, itertools, os, sys
from regogate.edges.cli import main
from regogate.ledger.store import moving

real, commits, fatal = moving._transaction, itertools.count(1), sys.argv.pop()

@contextlib.contextmanager
def transaction(database):
    with real(database) as link:
        yield link
        if str(next(commits)) == fatal:
            os._exit(9)

moving._transaction = transaction
if fatal == "copying":
    moving.copy_tables = lambda *_: os._exit(9)
main()
"""


@pytest.fixture
def config(tmp_path):
    """A stopped deployment of the first release."""
    return Config.load(archives.unpack(RELEASES[0].values[0], tmp_path / "old") / "regogate.yaml")


@pytest.fixture
def url(postgres_server):
    return postgres_server.new_database()


@pytest.fixture(scope="module")
def empty(postgres_server):
    """One database for the moves that are refused, since each must leave it empty."""
    return postgres_server.new_database()


def move(config, url, **options):
    copied = []
    move_store(config, Postgres(url, None), copied.append, **options)
    return {each.table: each for each in copied}


def edit(config, script):
    with closing(sqlite3.connect(config.store.path)) as link:
        link.executescript(script)


def ask(url, query):
    with psycopg.connect(url) as link:
        return link.execute(query).fetchall()


def tables(url):
    return {name for (name,) in ask(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}


def assert_refused(config, url, reason):
    before = config.store.path.read_bytes(), tables(url)
    with pytest.raises(RegogateError, match=reason):
        move(config, url)
    assert (config.store.path.read_bytes(), tables(url)) == before


def crash(config, url, when):
    command = [sys.executable, "-c", CRASHING, "move", url, when]
    assert subprocess.run(command, cwd=config.secrets_folder.parent, env=environment()).returncode == 9


async def opens(location):
    try:
        async with Store(location):
            return True
    except SetupError:
        return False


async def test_a_deployment_carries_on_with_replicas_and_the_old_file_is_refused(own_site, url, tmp_path):
    stream = tmp_path / "stream.jsonl"
    site = await own_site(audit={"stream": str(stream)})
    session = await site.session("Write to ann@example.com")
    keyed = {"headers": {"Idempotency-Key": "one"}, "json": {"tool": "lab_note", "arguments": {"text": "a\0b"}}}
    done, held = await site.agent("POST", "/v1/calls", **keyed), await site.call("lab_shred")
    assert verdict(await site.refund(site.charge()))[1] == "succeeded"
    limits = (await site.operator("GET", "/v1/limits")).raise_for_status().json()

    assert "stop it first" in (await as_operator(site, "move", url, expect=1)).stderr
    assert not tables(url)
    await site.stop("gateway")
    printed = (await as_operator(site, "move", url)).stdout
    assert f'store:\n  url: "{url}"' in printed
    with pytest.raises(SetupError, match="was moved into PostgreSQL"):
        await site.start("gateway")

    site.config_path.write_text(json.dumps(json.loads(site.config_path.read_text()) | {"store": {"url": url}}))
    site.config = Config.load(site.config_path)
    await site.start("gateway")
    assert (await site.operator("GET", "/v1/limits")).json() == limits
    assert await site.reveal(session, session["request"]) == "Write to ann@example.com"
    async with joined(site) as second:
        assert id_of(await second.agent("POST", "/v1/calls", **keyed)) == id_of(done)
        assert verdict(await second.decide(held))[1] == "succeeded"
    assert len(site.lab_writes) == 2

    records = await site.records()
    await eventually(lambda: all(each["hash"] in stream.read_text() for each in records))
    await site.stop("gateway")
    streamed = [json.loads(line)["hash"] for line in stream.read_text().splitlines() if line.startswith('{"v":')]
    assert streamed == [each["hash"] for each in records]
    await as_operator(site, "audit", "verify")
    assert "in that database already" in (await as_operator(site, "move", url)).stdout


@pytest.mark.parametrize("archive", RELEASES)
def test_a_release_goes_on_where_it_stopped(archive, url, postgres_server, tmp_path, request):
    config = Config.load((folder := archives.unpack(archive, tmp_path / "release")) / "regogate.yaml")
    move(config, url)
    config.store.path.unlink()
    (folder / DUMP).write_text(postgres_server.dump(url))
    test_releases.test_the_gateway_goes_on_where_the_release_stopped(folder, archives.seen_in(folder), request)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ("DELETE FROM audit WHERE id = 5", "audit log is damaged: record 5 of chain main is missing"),
        ("UPDATE calls SET writes = 2", r"calls\.writes holds a value of the wrong type"),
        ("UPDATE sessions SET expires = 'soon'", r"sessions\.expires holds a value of the wrong type"),
        ("UPDATE freezes SET note = CAST(x'ff' AS TEXT)", "not UTF-8"),
        ("PRAGMA ignore_check_constraints = ON; UPDATE counters SET used = -1", "damaged: CHECK constraint failed"),
        ("DROP TABLE holds", "it lacks holds"),
        ("CREATE TABLE mine (x)", "did not make mine"),
        ("ALTER TABLE calls ADD COLUMN mine", "did not make mine"),
        ("PRAGMA user_version = 99", "newer Regogate"),
    ],
)
def test_a_damaged_store_is_refused(config, empty, damage, reason):
    edit(config, damage)
    assert_refused(config, empty, reason)


def test_so_is_a_file_that_was_cut_short(config, empty):
    config.store.path.write_bytes(config.store.path.read_bytes()[:-8192])
    assert_refused(config, empty, "is damaged")


def test_a_damaged_log_can_be_moved_as_it_is(config, url):
    edit(config, "DELETE FROM audit WHERE id = 5")
    move(config, url, verify_log=False)
    assert ask(url, "SELECT seq FROM audit WHERE id BETWEEN 4 AND 6 ORDER BY id") == [(4,), (6,)]


async def test_the_wrong_keyring_and_a_database_in_use_are_refused(config, url, postgres_server, tmp_path):
    Keyring.generate().save(other := tmp_path / "other")
    assert_refused(config.model_copy(update={"secrets_folder": other}), url, "not the one that the store was written")
    with psycopg.connect(url) as link:
        link.execute("CREATE TABLE orders (id INTEGER)")
    assert_refused(config, url, "not empty: it has the table orders")
    used = postgres_server.new_database()
    assert await opens((used, None))
    assert_refused(config, used, "not empty: it holds a store already")


def test_a_copy_that_differs_is_refused(config, empty, monkeypatch):
    def altering_stand_in(link, table, columns):
        link.execute("UPDATE counters SET used = 0")
        return read_back(link, table, columns)

    read_back = copying._read_back
    monkeypatch.setattr(copying, "_read_back", altering_stand_in)
    assert_refused(config, empty, "rows of counters in PostgreSQL are not")


@pytest.mark.parametrize(("when", "file_opens"), [("1", True), ("copying", True), ("2", False)])
async def test_a_crash_never_leaves_two_stores_and_a_second_run_finishes(config, url, when, file_opens):
    crash(config, url, when)
    assert await opens(config.store.path) == file_opens
    assert not tables(url) if when == "1" else not await opens((url, None))
    assert move(config, url)["holds"].rows == 1
    assert (await opens(config.store.path), await opens((url, None))) == (False, True)


def test_a_store_goes_into_one_database_only(config, url, empty, postgres_server, tmp_path):
    crash(config, abandoned := postgres_server.new_database(), "copying")
    crash(config, url, "2")
    stranger = Config.load(shutil.copytree(tmp_path / "old", tmp_path / "stranger") / "regogate.yaml")
    shutil.copy(tmp_path / "stranger/backup.db", stranger.store.path)
    Keyring.generate().save(stranger.secrets_folder)
    with pytest.raises(RegogateError, match="another keyring is being moved into it"):
        move(stranger, url)
    for _ in ("before it has arrived", "and after"):
        assert_refused(config, abandoned, "moved to another database")
        assert_refused(config, empty, "moved to another database")
        move(config, url)
    assert ask(url, "SELECT count(*) FROM holds") == [(1,)]


def test_a_later_migration_and_values_that_only_sqlite_admits_need_no_special_care(config, url, tmp_path, monkeypatch):
    script = """CREATE TABLE later (id {}, note TEXT, flag BOOLEAN, data {}, next BIGINT {});
                INSERT INTO later (note) VALUES ('seeded');"""
    for kind, parts in {
        "sqlite": ("INTEGER PRIMARY KEY AUTOINCREMENT", "BLOB", "AS (id + 1)"),
        "postgres": ("BIGINT GENERATED BY DEFAULT AS IDENTITY", "BYTEA", "GENERATED ALWAYS AS (id + 1) STORED"),
    }.items():
        add_migration(monkeypatch, tmp_path / f"{kind}.sql", script.format(*parts), [kind])
    monkeypatch.setattr(copying, "_BATCH_BYTES", 40)
    with Sqlite(config.store.path).writer() as link:
        for row in [(2, "a\0b", 1, b"\0\xff"), (3, "\\N\t😀", 0, b""), (70, "pruned", None, None)]:
            link.execute("INSERT INTO later VALUES (?, ?, ?, ?)", row)
        link.execute("DELETE FROM later WHERE id = 70")
        link.execute("INSERT INTO outbox VALUES ('notice', x'7b7d', 0.1, 1e9)")
    assert move(config, url)["later"].with_nul == 1
    assert ask(url, "SELECT * FROM later ORDER BY id") == [
        (1, "seeded", None, None, 2),
        (2, "a\ufffdb", True, b"\0\xff", 3),
        (3, "\\N\t😀", False, b"", 4),
    ]
    assert ask(url, "INSERT INTO later (note) VALUES ('new') RETURNING id") == [(71,)]
    assert ask(url, "SELECT * FROM outbox") == [("notice", b"{}", 0.1, 1e9)]


def test_the_password_comes_from_a_file_and_is_never_shown(config, url, postgres_server):
    folder, rules = config.secrets_folder.parent, postgres_server.folder / "data/pg_hba.conf"
    name = url.rpartition("/")[2]
    with psycopg.connect(url, autocommit=True) as link:
        link.execute(f"CREATE USER {name} PASSWORD 'hunter2'; ALTER DATABASE {name} OWNER TO {name}")
        rules.write_text(f"host all {name} 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
        link.execute("SELECT pg_reload_conf()")
    own = url.replace("regogate@", f"{name}@")
    (folder / "wrong").write_text("hunter22\n")
    (folder / "right").write_text("hunter2\n")
    for arguments, code, said in [
        ([own.replace("@", ":hunter2@")], 1, "put the password in a --password-file"),
        ([f"{own}?password=hunter2%"], 1, "can't read the URL"),
        ([own, "--password-file", "wrong"], 1, "password authentication failed"),
        ([own, "--password-file", "right"], 0, 'password_file: "right"'),
    ]:
        done = regogate("move", *arguments, cwd=folder)
        assert (done.returncode, said in done.stdout + done.stderr) == (code, True), done.stderr
        assert "hunter2" not in done.stdout + done.stderr
