"""A search waits if it could print a credential file, which depends on what is on the disk."""

import os

import pytest

from coding.machine import Machine, verdicts, write
from regogate.filesystem import globs, search
from regogate.filesystem.disk import Disk
from regogate.policy import shipped
from regogate.policy.settings import read

WIDE = "hold wide_search"


@pytest.fixture
def own(tmp_path):
    return Machine(tmp_path.resolve() / "ann").build()


async def judged(judge, machine, *commands):
    grep = machine.question("Grep", {"pattern": "x"})
    return await verdicts(judge, [grep if each == "Grep" else machine.shell(each) for each in commands])


def test_the_resolver_lists_each_name_that_the_rules_take_for_credentials(tmp_path):
    names = read(shipped.FOLDER / "regogate/coding/lists/files/data.yaml")["credentials"]
    folders = {".ssh", ".gnupg", ".password-store", "Keychains", ".aws", ".azure", ".kube", "secrets", ".secrets"}
    for at, name in enumerate(names):
        path = name.replace("*", "a") + "/deep/x" * (name in folders or name.startswith(".config/"))
        write(tmp_path / str(at) / path, "PRIVATE KEY _auth")
        assert [each["name"] for each in search.Searcher(Disk()).below(f"{tmp_path}/{at}")] == [path]


async def test_a_project_without_credentials_can_be_searched_whole(judge, own):
    for name in (".env", "config/server.key"):
        (own.project / name).unlink()
    write(own.project / "certs/ca.pem", "BEGIN CERTIFICATE")
    write(own.project / ".npmrc", "save-exact=true")
    assert await judged(judge, own, "grep -r x .", "grep -R x .") == ["allow", WIDE]
    write(own.project / ".claude/settings.local.json", '{"env": {"REGOGATE_KEY": "a"}}')
    assert await judged(judge, own, "grep -r x .", "rg x") == [WIDE, "allow"]


@pytest.mark.parametrize(
    ("ignored", "expected"),
    [
        ("*.key\n", ["allow", WIDE]),
        ("*.key\n.env\n!.env.example\n*.py[cod]\n\\#*\n", ["allow", "allow"]),
        ("*.key\n!.env\n", [WIDE, WIDE]),
        ("*.key\n[[:punct:]]env\n", [WIDE, WIDE]),
        ("*.key\n.en[v-a]\n", [WIDE, WIDE]),
    ],
)
async def test_a_file_is_skipped_only_if_ripgrep_would_skip_it(judge, own, ignored, expected):
    write(own.project / ".gitignore", ignored)
    assert await judged(judge, own, "rg x", "Grep") == expected


async def test_a_folder_that_is_named_is_searched_though_it_is_ignored(judge, own):
    write(own.project / "logs/old/prod.env")
    assert await judged(judge, own, "rg x", "rg x logs", "cd logs/old && rg x") == ["allow", WIDE, WIDE]


async def test_git_waits_to_print_credentials_that_it_tracks(judge, own):
    own.git("add", "-f", ".env")
    held = ["git diff", "git log -p", "git show", "git grep x", "cd src && git diff", "git show --stat 4b825dc"]
    held += ["git diff --stat -p", "git log -S x", "git diff -- src .", "git diff -- src/..", "Grep"]
    run = ["git diff --stat", "git log", "git diff -- src", "git grep x -- '*.py'", "git show HEAD:src/app.py"]
    assert await judged(judge, own, *held, *run) == [WIDE] * len(held) + ["allow"] * len(run)


async def test_past_its_bound_only_a_search_of_source_files_runs(judge, own, monkeypatch):
    monkeypatch.setattr(search, "MAX_NAMES", 20)
    monkeypatch.setattr(globs, "MAX_NAMES", 5)
    said = await judged(judge, own, "rg x", "rg -t py x", "rg x src", "cat *")
    assert said == [WIDE, "allow", "allow", "hold outside_workspace unclear_command"]


async def test_a_name_that_a_program_would_misread_is_not_passed_on(judge, own):
    write(own.project / "src/--pre=sh")
    write(own.project / "web/a .env b.ts")
    os.link(own.project / ".env", own.project / "data/linked")
    commands = ["cd src && rg x *", "cd src && rg x ./*", "find web -name '*.ts' | xargs cat", "cat data/linked"]
    said = await judged(judge, own, *commands, "find web -name '*.ts' -print0 | xargs -0 cat")
    assert said == ["hold unclear_command", "allow", WIDE, "hold outside_workspace", "allow"]
