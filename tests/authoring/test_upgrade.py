"""Upgrading a policy folder that 0.1.0 made, and one that a later release will find."""

import gzip
import json
import os
import pty
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from regogate.config import PolicyConfig
from regogate.policy import merge, merge_settings, shipped
from regogate.policy.authoring import testing
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.bundle import Bundle, build
from regogate.policy.source import Source
from regogate.policy.upgrade import pending, plan
from regogate.protocol.errors import SetupError
from regogate.runtime.metrics import Metrics
from support.commands import COMMAND, REPOSITORY, environment, regogate

DECISION, SETTINGS = "regogate/decision.rego", "regogate/settings/data.yaml"
TOKENS, MAIL = "regogate/policy/tokens/tokens.rego", "regogate/policy/mail/mail.rego"
RECEIVERS = "tokens:\n  receivers: {git: [files]} # Ours.\n"
TEAM = "package regogate.policy.team\n\n"
ALLOWED = '"reasons": [], "limits": _limit_list, "approvals": []} if {'


@pytest.fixture
def folder(tmp_path):
    """As `regogate init` left it at 0.1.0."""
    for name, text in shipped.recorded(tmp_path).items():
        write(tmp_path / "policy" / name, text)
    return tmp_path / "policy"


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Returns a folder from this release, and the shipped files of the next, for the test to change."""
    shipped.copy_to(tmp_path / "mine")
    monkeypatch.setattr(shipped, "FOLDER", Path(shutil.copytree(shipped.FOLDER, tmp_path / "next")))
    return tmp_path / "mine", shipped.FOLDER


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def upgraded(folder, keep=()):
    planned = plan(folder, keep)
    planned.apply()
    return {each.name: each.how for each in planned.changes}


def command(folder, *options):
    return regogate("policy", "upgrade", "--bundle", folder.name, *options, cwd=folder.parent, stdin="")


def test_the_record_of_0_1_0_has_the_rules_that_it_released(tmp_path):
    with tarfile.open(REPOSITORY / "tests/compatibility/releases/0.1.0.tar.gz") as tar:
        released = {os.path.normpath(each.name): tar.extractfile(each).read() for each in tar if each.isfile()}
    known = {f"policy/{name}": text.encode() for name, text in shipped.recorded(tmp_path).items()}
    shared = known.keys() & released.keys()
    assert (len(shared), [name for name in shared if known[name] != released[name]]) == (12, [])


def test_an_untouched_folder_becomes_a_new_one_and_stays_so(folder, tmp_path):
    shipped.copy_to(tmp_path / "new")
    changes = upgraded(folder)
    assert (changes[DECISION], changes[TOKENS]) == ("replaced", "added")
    assert contents(folder) == contents(tmp_path / "new")
    times = [path.stat().st_ctime_ns for path in folder.rglob("*")]
    assert (upgraded(folder), [path.stat().st_ctime_ns for path in folder.rglob("*")]) == ({}, times)


def test_edits_deletions_line_ends_and_modes_are_kept(folder, opa):
    edit(folder / SETTINGS, "    - example.org\n", "    - acme.example # Köln\n")
    edit(folder / SETTINGS, "[regogate_blocked]\n", "[regogate_blocked]\n  # Ask Ann.\n\nteam: {cap: 5}")
    edit(folder / DECISION, '"ttl_seconds": 3600', '"ttl_seconds": 600')
    mine = (folder / SETTINGS).read_text().replace("\n", "\r\n").encode("utf-8-sig")
    (folder / SETTINGS).write_bytes(mine)
    (folder / SETTINGS).chmod(0o640)
    shutil.rmtree(folder / "regogate/policy/mail")
    write(folder / "team.rego", TEAM + 'allow contains "x" if input.call.x\n')

    changes = upgraded(folder)
    assert (changes[SETTINGS], changes[DECISION]) == ("merged", "merged")
    after = (folder / SETTINGS).read_bytes()
    assert after.startswith(mine.partition(b"  kinds:")[0])
    assert b"[regogate_blocked]\r\n  # Ask Ann.\r\n\r\nteam: {cap: 5}\r\n\r\n# " in after
    assert (after.count(b"\n"), (folder / SETTINGS).stat().st_mode & 0o777) == (after.count(b"\r\n"), 0o640)
    assert (folder / DECISION).read_text() == shipped.files()[DECISION].replace(": 3600", ": 600")
    assert not (folder / "regogate/policy/mail").exists()
    built = build(folder, opa)
    settings = built.data["regogate"]["settings"]
    assert (settings["team"], settings["tokens"], built.warnings) == ({"cap": 5}, {"receivers": {}}, ())
    assert "team.rego" in built.files


def test_what_is_deleted_after_an_upgrade_stays_away(folder):
    settings = (folder / SETTINGS).read_text()
    upgraded(folder)
    shutil.rmtree(folder / "regogate/policy/tokens")
    write(folder / SETTINGS, settings)
    assert upgraded(folder) == {}


def test_a_linked_file_is_written_through(folder, tmp_path):
    (folder / SETTINGS).symlink_to((folder / SETTINGS).rename(tmp_path / "shared.yaml"))
    upgraded(folder)
    assert ((folder / SETTINGS).is_symlink(), (tmp_path / "shared.yaml").read_text()) == (
        True,
        shipped.files()[SETTINGS],
    )


def test_a_comment_on_any_line_is_kept_with_that_line_or_is_a_conflict(tmp_path):
    was, now = shipped.recorded(tmp_path)[DECISION], shipped.files()[DECISION]
    lines, clean = merge.split(was), 0
    for number, line in enumerate(lines):
        marked = line.replace("\n", " # Mine.\n")
        merged = merge.by_line(was, "".join([*lines[:number], marked, *lines[number + 1 :]]), now)
        assert merged.text.count(marked) == 1
        if merged.conflicts:
            assert [each.line <= number + 1 and marked in each.yours for each in merged.conflicts] == [True]
        else:
            clean += 1
            assert merged.text.replace(" # Mine.", "") == now
    assert clean > 0.8 * len(lines)


@pytest.mark.parametrize(
    ("yours", "new", "expected"),
    [
        ("b: 2\n\na: 1\n", "a: 9\nb: 2\n", "b: 2\n\na: 9\n"),
        ("a: 1\n", "a: 1\nb: 9\n", "a: 1\n"),
        ("# Mine.\n\na: 5\nb: 2\n", "a: 1\n", "# Mine.\n\na: 5\n"),
        ("c: 7\na: 1\nb: 2\n", "a: 1\nb: 2\nc: 3\n", "c: 7\na: 1\nb: 2\n"),
        ("---\na: 1\nb: 2\n# End.\n", "a: 1\n# New.\nc: 3\nb: 2\n", "---\na: 1\nb: 2\n# End.\n\n# New.\nc: 3\n"),
        ("a: 5\nb: 2\n", "a: 9\nb: 2\n", None),
        ('{"a": 1, "b": 2}\n', "a: 1\nb: 2\nc: 3\n", None),
        ("a: 1\nb: 2\n...\n", "a: 1\nb: 2\nc: 3\n", None),
    ],
)
def test_yaml_is_merged_under_each_key(yours, new, expected):
    merged = merge.by_section("a: 1\nb: 2\n", yours, new)
    assert (merged.text, bool(merged.conflicts)) == (expected or yours, expected is None)


def test_a_later_release_merges_from_the_folders_own_record(next_release):
    mine, new = next_release
    edit(new / SETTINGS, "  receivers: {}\n", "  receivers: {}\n  later: true\n")
    edit(mine / SETTINGS, "receivers: {}", "receivers: {git: [files]}")
    edit(new / TOKENS, "needs no person", "needs nobody")
    write(new / "regogate/policy/refunds/more.rego", "package regogate.policy.refunds\n")
    shutil.rmtree(mine / "regogate/policy/refunds")
    for name in ("scenarios/mail.yaml", "scenarios/network.yaml"):
        (new / name).unlink()
    edit(mine / "scenarios/network.yaml", "expect: hold", "expect: held")
    edit(new / MAIL, "Leave it out.", "Remove it.")
    edit(new / MAIL, "If a ticket", "If any ticket")
    edit(mine / MAIL, "Leave it out.", "Ask Ann.")
    mail = (mine / MAIL).read_text()

    conflicts = {MAIL: "conflict", "scenarios/network.yaml": "conflict"}
    assert upgraded(mine) == {TOKENS: "replaced", SETTINGS: "merged", "scenarios/mail.yaml": "removed", **conflicts}
    assert (mine / SETTINGS).read_text() == (new / SETTINGS).read_text().replace(
        "receivers: {}", "receivers: {git: [files]}"
    )
    assert ((mine / MAIL).read_text(), (mine / "scenarios/mail.yaml").exists()) == (mail, False)
    assert upgraded(mine) == conflicts
    assert upgraded(mine, keep=conflicts) == {MAIL: "merged"}
    assert (mine / MAIL).read_text() == mail.replace("If a ticket", "If any ticket")
    assert (upgraded(mine), pending(mine), (mine / "scenarios/network.yaml").exists()) == ({}, [], True)


def test_a_file_of_the_users_with_a_shipped_name_is_left_alone(folder):
    write(folder / TOKENS, "package regogate.policy.tokens\n")
    assert (upgraded(folder)[TOKENS], (folder / TOKENS).read_text()) == ("conflict", "package regogate.policy.tokens\n")


def test_a_failed_write_puts_every_file_back(folder, monkeypatch):
    before, replace = contents(folder), Path.replace

    def failing(draft, path):
        if path.name == shipped.RECORD:
            raise OSError("no space left")
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(OSError, match="no space left"):
        upgraded(folder)
    assert contents(folder) == before


def test_an_edit_made_while_the_question_is_open_is_not_overwritten(folder):
    planned = plan(folder)
    edit(folder / SETTINGS, "example.org", "acme.example")
    before = contents(folder)
    with pytest.raises(SetupError, match="has just changed"):
        planned.apply()
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (b"<<<<<<<", "is damaged"),
        (gzip.compress(b'{"version": "99.0.0", "files": {}}'), "has the rules of Regogate 99.0.0"),
        (gzip.compress(b'{"version": "0.1.0", "files": {"../a": ""}}'), "outside its folder"),
    ],
    ids=["damaged", "newer", "outside"],
)
def test_a_record_that_can_not_be_used_stops_the_upgrade_and_not_the_gateway(folder, record, message):
    (folder / shipped.RECORD).write_bytes(record)
    with pytest.raises(SetupError, match=message):
        plan(folder)
    assert [message in each for each in pending(folder)] == [True]


def test_an_old_folder_loads_and_is_told_what_it_lacks(folder, opa):
    write(folder / "team.rego", TEAM + 'release := input.call.deploy.release\n\nallow contains "x" if release\n')
    *lacks, behind = Source(PolicyConfig(folder=folder), opa, Metrics()).read().warnings
    topics = ("no `release`", "own key is exempt", "runs unjudged", "symlinks", "no `rules`", "coding agents")
    assert [topic in each and "policy upgrade" in each for topic, each in zip(topics, lacks, strict=True)] == [True] * 6
    assert [each for each in lacks if "your edits" in each] == []
    assert re.fullmatch(r"the folder lacks this release's changes to \d+ files; run `regogate policy upgrade`", behind)


def test_a_few_files_that_are_behind_are_named(next_release):
    mine, new = next_release
    for name in (MAIL, MAIL.replace(".rego", "_test.rego")):
        write(new / name, (new / name).read_text() + "# Later.\n")
    assert pending(mine) == [f"the folder lacks this release's changes to {MAIL}; run `regogate policy upgrade`"]


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "text"),
    [(SETTINGS, RECEIVERS), ("team.rego", TEAM + "release contains v.token if some v in input.call.ci.release.x\n")],
    ids=["setting", "rule"],
)
def test_what_an_old_folder_would_ignore_fails_the_build_until_it_is_upgraded(folder, opa, name, text):
    with (folder / name).open("a") as file:
        file.write(text)
    with pytest.raises(SetupError, match="run `regogate policy upgrade`"):
        build(folder, opa)
    upgraded(folder)
    assert (build(folder, opa).warnings, text in (folder / name).read_text()) == ((), True)


@pytest.mark.full
def test_each_new_setting_fails_the_build_of_an_old_folder_and_of_one_without_its_package(folder, opa):
    given = "  bounded: {a_b: Why.}\n  known_destinations: [a.example]\n"
    edit(folder / SETTINGS, "  own_domains: []\n", f"  own_domains: []\n{given}")
    with (folder / SETTINGS).open("a") as file:
        file.write(RECEIVERS + "workspace: {folders: [/srv/a]}\nbudgets: {a: {max: 1, tools: {a_b: 1}}}\n")
    names = ["tokens.receivers", "provenance.known_destinations", "provenance.bounded", "workspace.folders", "budgets"]

    def refused():
        with pytest.raises(SetupError) as error:
            build(folder, opa)
        return re.findall(r"in the settings, (\S+) would have no effect.*?(copy it back|$)", str(error.value), re.M)

    assert [name for name, _ in refused()] == names
    upgraded(folder)
    assert build(folder, opa).warnings == ()
    for package in ("tokens", "provenance", "workspace", "budgets"):
        shutil.rmtree(folder / "regogate/policy" / package)
    assert refused() == [(name, "copy it back") for name in names]


def test_an_old_folder_keeps_a_setting_of_its_own_whose_name_a_release_took(folder, opa):
    write(folder / "team.rego", TEAM + 'allow contains "x" if input.now < data.regogate.settings.budgets.until\n')
    edit(folder / SETTINGS, "\nmail:", "\nbudgets: {until: 5}\n\nmail:")
    assert build(folder, opa).settings["budgets"] == {"until": 5}


@pytest.mark.full
@pytest.mark.parametrize(
    ("setting", "name", "text", "message"),
    [
        (
            "{principals: [bot]}",
            "team.rego",
            TEAM + "x := data.regogate.settings.observe\n",
            "team.rego:3: the setting",
        ),
        ("null", "team.rego", TEAM + 'x := object.get(data.regogate.settings, "observe", 1)\n', "team.rego:3: the set"),
        ("[a.example]", "team.rego", TEAM, "`observe` now names what is not enforced"),
        ("null", "team.rego", "package regogate.observe\n\nagent := true\n", "has a package regogate.observe"),
        ("null", "regogate/observe/observe.rego", "package regogate.observe\n", "has a package regogate.observe"),
        ("null", DECISION, '\n_holds contains {"quorum": 2} if input.now\n', r"decision.rego:\d+: .*\[package, entry"),
    ],
)
def test_what_would_mean_something_else_stops_the_upgrade(folder, opa, setting, name, text, message):
    edit(folder / SETTINGS, "\nmail:", f"\nobserve: {setting}\n\nmail:")
    write(folder / name, shipped.first_files().get(name, "") + text)
    with pytest.raises(SetupError, match=message):
        plan(folder).check(opa)


@pytest.mark.full
async def test_an_edited_folder_can_observe_once_it_is_upgraded_and_a_test_is_told_of_the_new_key(folder, opa):
    edit(folder / DECISION, '"ttl_seconds": 3600', '"ttl_seconds": 600')
    edit(folder / SETTINGS, "\nmail:", "\nobserve: {principals: [bot]}\n\nmail:")
    whole = '{"effect": "allow", "reasons": [], "limits": [], "approvals": []}'
    given = 'with data.regogate.policy as {"a": {"allow": {"b"}}}'
    write(folder / "mine_test.rego", f"package mine_test\n\ntest_it if data.regogate.decision == {whole} {given}\n")
    built = plan(folder).check(opa)
    assert (built.lacks, built.observed.principals) == ((), ["bot"])
    upgraded(folder)
    failures = (await testing.run_all(Workspace(folder, None, opa))).failures
    assert [each.endswith("that now has `rules` too") for each in failures if "mine_test" in each] == [True]


def _indented_by_four(text):
    return re.sub(r"(?m)^ +", lambda spaces: spaces[0] * 2, text)


def _replacing(old, new):
    return lambda text: text.replace(old, new)


@pytest.mark.parametrize(
    ("change", "own"),
    [
        (_replacing("mode: default", "mode: strict"), {"mode": "strict"}),
        (_replacing("standing: []", "standing: []  # Later."), {}),
        (_replacing("standing: []", "standing: [bot]"), {"standing": ["bot"]}),
        (_replacing("standing: []", "standing:\n  - bot"), {"standing": ["bot"]}),
        (_replacing("standing: []", "standing: ['*']"), {}),
        (_replacing("own_domains: []", "own_domains:\n    - a.example # Köln"), {"own_domains": ["a.example"]}),
        (_replacing("kinds: [email, ", "kinds: ["), {}),
        (lambda text: re.sub(r"(?m)^ *#.*\n| #.*", "", text), {}),
        (_indented_by_four, {}),
        (lambda text: re.sub(r"(?s)provenance:.*?own_domains: ..", "provenance: {standing: [ ]}", text), None),
        (lambda text: json.dumps(YAML().load(text), indent=2) + "\n", {}),
    ],
)
def test_plain_keys_come_under_the_rules_however_the_settings_were_edited(tmp_path, change, own):
    was, now = shipped.recorded(tmp_path)[SETTINGS], shipped.files()[SETTINGS]
    merged = merge_settings.by_setting(was, yours := change(was), now)
    before, after, new = (YAML(typ="safe").load(text) for text in (yours, merged.text, now))
    assert (yours != was, merged.conflicts, after.keys()) == (True, [], new.keys())
    only_new = {"standing": ["*"], "known_destinations": [], "bounded": {}}
    assert after["provenance"] == (only_new if own is None else new["provenance"] | own)
    assert ("provenance.standing" in merged.kept) == ("standing" in (own or ()))
    assert (after["mail"] == before["mail"]) == ("mail.kinds" in merged.kept)
    assert [each for each in ("# Later.", "# Köln") if (each in yours) != (each in merged.text)] == []


@pytest.mark.full
@pytest.mark.parametrize("mode", ["default", "strict"])
async def test_an_upgraded_folder_passes_its_tests_and_an_old_rego_test_is_told_what_to_add(folder, opa, mode):
    edit(folder / SETTINGS, "mode: default", f"mode: {mode}")
    edit(folder / SETTINGS, "kinds: [email, ", "kinds: [email, order, ")
    write(folder / "scenarios/mine.yaml", (folder / "scenarios/provenance.yaml").read_text())
    old = (folder / "regogate/policy/mail/mail_test.rego").read_text().replace("policy.mail_test", "mine_test")
    assert "conflict" not in upgraded(folder).values()
    assert (await testing.run_all(Workspace(folder, None, opa))).failures == []
    if mode == "default":
        write(folder / "mine_test.rego", old)
        history = '"read_untrusted": false, "refused": []'
        failures = (await testing.run_all(Workspace(folder, None, opa))).failures
        assert {f"`{history}`" in each for each in failures} == {True}
        edit(folder / "mine_test.rego", '"opened_by": null', f'"opened_by": null, {history}')
        assert (await testing.run_all(Workspace(folder, None, opa))).failures == []


def test_a_decision_that_was_kept_without_its_release_can_not_have_receivers(folder, opa):
    edit(folder / DECISION, ALLOWED, f"{ALLOWED} # Mine.")
    upgraded(folder, [DECISION])
    assert [(each.partition(",")[0], f"your edits of {DECISION}" in each) for each in build(folder, opa).warnings] == [
        ("the decision has no `release`", True),
        ("the decision has no `rules`", True),
    ]
    edit(folder / SETTINGS, "receivers: {}", "receivers: {git: [files]}")
    with pytest.raises(SetupError, match="receivers would have no effect"):
        build(folder, opa)


@pytest.mark.full
def test_the_command_changes_nothing_until_it_is_told_to(folder):
    before = contents(folder)
    shown = command(folder)
    assert (shown.returncode, "give --yes" in shown.stderr, contents(folder)) == (1, True, before)
    assert f"replaced  policy/{SETTINGS}\n" in shown.stdout
    assert "\n+  receivers: {}\n" in shown.stdout
    last_lines = "".join(shown.stdout.splitlines()[-5:])
    assert ("an agent's own key" in last_lines, "a write with no role" in last_lines) == (True, True)
    done = command(folder, "--yes", "--json")
    answer = json.loads(done.stdout)
    assert [step in shown.stdout for step in answer["to_do"]] == [True, True]
    assert (done.returncode, answer["ok"], answer["changes"][TOKENS]) == (0, True, "added")
    assert Bundle.from_folder(folder).revision == Bundle.from_folder(shipped.FOLDER).revision


@pytest.mark.full
def test_the_command_asks_at_a_terminal(folder):
    def answered(reply):
        ours, theirs = pty.openpty()
        os.write(ours, reply)
        arguments = [COMMAND, "policy", "upgrade", "--bundle", folder]
        done = subprocess.run(arguments, stdin=theirs, capture_output=True, env=environment(), cwd=folder, timeout=60)
        os.close(ours)
        os.close(theirs)
        return done.returncode, (folder / TOKENS).exists()

    assert (command(folder, "--check", "--yes").returncode, answered(b"n\n")) == (1, (1, False))
    assert (answered(b"y\n"), command(folder, "--check").stdout) == ((0, True), "policy is up to date.\n")


@pytest.mark.full
def test_the_command_ends_with_the_agents_that_a_list_of_ones_own_still_exempts(folder):
    edit(folder / SETTINGS, "standing: []", "standing: [ann]")
    write(folder.parent / "regogate.yaml", "principals: {ann: {}, bob: {}}\n")
    shown = command(folder, "--check")
    assert "Your provenance.standing stays as it is" in "".join(shown.stdout.splitlines()[-7:])
    assert "leave out the own keys of bob;" in shown.stderr


def test_the_command_writes_nothing_that_would_not_build(folder):
    write(folder / "team.rego", TEAM + 'release := input.call.deploy.release\n\nallow contains "x" if release\n')
    before, stopped = contents(folder), command(folder, "--yes")
    assert (stopped.returncode, contents(folder)) == (1, before)
    assert "would not build:\nteam.rego:3: the decision reads `release` as a set of tokens" in stopped.stderr


@pytest.mark.full
def test_the_command_leads_through_a_conflict(folder):
    edit(folder / DECISION, ALLOWED, f"{ALLOWED} # Mine.")
    before, stopped = contents(folder), command(folder, "--yes")
    assert (stopped.returncode, contents(folder)[DECISION], (folder / TOKENS).exists()) == (1, before[DECISION], True)
    assert f"conflict  policy/{DECISION}:" in stopped.stdout
    assert f"--keep policy/{DECISION}" in stopped.stdout
    (conflict,) = json.loads(command(folder, "--check", "--json").stdout)["conflicts"][DECISION]
    edit(folder / DECISION, conflict["yours"], conflict["shipped"].replace("\n", " # Mine.\n"))
    assert command(folder, "--yes", "--keep", f"policy/{DECISION}").returncode == 0
    assert (folder / DECISION).read_text().replace(" # Mine.", "") == shipped.files()[DECISION]
