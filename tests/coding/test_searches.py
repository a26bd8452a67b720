"""A search waits if it could print a credential file, which depends on what is on the disk."""

import os

import pytest

from coding.machine import Machine, verdicts, write
from regogate.filesystem import disk, globs, search
from regogate.filesystem.disk import Disk
from regogate.policy import shipped
from regogate.policy.settings import read

WIDE, SECRET = "hold wide_search", "deny credential_file"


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


def commit(machine):
    machine.git("-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "a", "--allow-empty")


async def test_git_waits_to_print_credentials_from_its_history(judge, own):
    own.git("add", "-f", "config/server.key")
    commit(own)
    own.git("tag", "old")
    own.git("rm", "-q", "--cached", "config/server.key")
    assert await judged(judge, own, "git diff --cached", "cd src && git diff HEAD") == [WIDE, WIDE]
    for _ in range(3):
        commit(own)
    own.git("tag", "blob", "old:config/server.key")
    held = ["git log -p", "git show old", "git show HEAD~2", "git show -4", "git show old..", "git diff old...HEAD"]
    held += ["git grep x old", "git show blob", "git grep x old:config", "git -C src log -p -- ../config"]
    run = ["git diff", "git show", "git grep x", "git log --stat", "git log -p -- src", "git show old:src/app.py"]
    assert await judged(judge, own, *held, *run) == [WIDE] * len(held) + ["allow"] * len(run)


async def test_if_git_takes_too_long_only_named_files_are_shown(judge, own, monkeypatch):
    monkeypatch.setattr(disk, "_GIT_SECONDS", 0)
    said = await judged(judge, own, "git log -p", "git log -p -- gone", "git log -p -- src", "git log -p -- src/app.py")
    assert said == [WIDE, WIDE, WIDE, "allow"]


async def test_a_token_in_a_remotes_url_is_not_shown(judge, own):
    commands = ["git remote -v", "git config remote.origin.url", "cat .git/config", "cat .git/c*", "rg --hidden x"]
    commands += ["grep -r x .git", "git config user.name"]
    own.git("remote", "add", "origin", "ssh://git@example.com/a")
    assert {*await judged(judge, own, *commands)} == {"allow"}
    own.git("remote", "set-url", "origin", "https://dummy@example.com/a")
    assert await judged(judge, own, *commands) == [
        *["hold possible_credentials"] * 2,
        SECRET,
        SECRET,
        WIDE,
        WIDE,
        "allow",
    ]
    assert await verdicts(judge, [own.question("Read", {"file_path": ".git/config"})]) == [SECRET]


async def test_a_program_waits_if_a_file_that_came_with_the_project_chooses_what_it_runs(judge, own):
    write(own.project / "data/HEAD", "ref: refs/heads/main\n")
    write(own.project / "data/refs/a")
    write(own.project / "rust-toolchain.toml", '[toolchain]\nchannel = "stable"\n')
    write(own.project / "src/rust-toolchain.toml", '[toolchain]\npath = "/proc/self/cwd"\n')
    held = ["git -C data status", "cd data/refs && git log", "cd src/utils && cargo --version"]
    said = await judged(judge, own, *held, "git -C src status", "cargo --version")
    assert said == ["hold unclear_command"] * 3 + ["allow"] * 2


async def test_a_file_with_a_credentials_name_is_not_denied_if_it_is_seen_to_hold_none(judge, own):
    commands = ["cat ca.pem", "cat .npmrc", "git add src/secrets"]
    write(own.project / "ca.pem", "BEGIN CERTIFICATE")
    write(own.project / ".npmrc", "save-exact=true")
    write(own.project / "src/secrets/vault.py")
    assert await judged(judge, own, *commands) == ["allow", "allow", "hold unlisted_command"]
    write(own.project / "ca.pem", "BEGIN CERTIFICATE, BEGIN PRIVATE KEY")
    write(own.project / ".npmrc", "registry=https://a:dummy@example.com")
    write(own.project / "src/secrets/db.txt")
    assert await judged(judge, own, *commands) == [SECRET] * 3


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


@pytest.mark.parametrize("name", ["a .env", "--files0-from=.env", ".en?", "config/prod.key", "vendor/notes.txt"])
async def test_names_from_git_wait_if_one_could_lead_to_credentials(judge, own, name):
    if not (own.project / name).exists():
        write(own.project / name)
    own.git("--literal-pathspecs", "add", "-f", "--", name)
    assert await judged(judge, own, "wc $(git ls-files)", "wc $(git ls-files '*.py')") == [
        WIDE,
        WIDE if "?" in name else "allow",
    ]


async def test_a_name_from_find_that_the_shell_would_expand_waits(judge, own):
    write(own.project / "src/.*/.e*")
    assert await judged(judge, own, "cat $(find src)", "find src | xargs cat") == [WIDE, "allow"]


async def test_the_top_of_the_repository_is_known_only_from_there(judge, own):
    question = own.shell('cd "$(git rev-parse --show-toplevel)" && cat vendor/notes.txt', cwd=own.project / "src")
    assert await verdicts(judge, [question]) == ["hold unclear_command"]


async def test_a_path_outside_the_workspace_is_named(judge, machine):
    [said] = await judge.decide_all([machine.shell("cat README.md ~/notes.txt")])
    assert "`~/notes.txt` may lead outside" in said.reasons[0].message
