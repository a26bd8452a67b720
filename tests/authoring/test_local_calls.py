"""The commands that read recorded calls, on those of local tools."""

import asyncio
import json
import shutil
from dataclasses import asdict

import pytest

from regogate.ledger.audit.decisions import Selection
from regogate.policy import shipped
from regogate.policy.authoring import explain, scenarios, stand_ins, testing
from regogate.policy.authoring.check import check
from regogate.policy.authoring.judge import judging
from regogate.policy.authoring.probe import probe
from regogate.policy.authoring.recorded import History
from regogate.policy.authoring.replay import Tally, rulings
from regogate.policy.authoring.scaffold import scaffold
from regogate.policy.authoring.unused.survey import Survey
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.suggesting.suggest import suggest
from regogate.runtime.programs import OPA
from regogate.tools import pins
from support.commands import as_operator
from support.local_pins import PINS
from support.observing import with_observed
from support.permits import ask, report, say, site_for_local_tools
from support.site import id_of

EVERYTHING = ["local.call", "local.reveal", "sessions.user"]
PRINCIPALS = {name: {"tenant": "acme", "permissions": EVERYTHING} for name in ("bot", "coder", "idle")}
CONTEXT = {"hook": "codex", "cwd": "/work", "project": "/work", "home": "/home/agent"}
PRIVATE = ("ann.lee", "hunter2")
TEAM = "regogate/policy/team/team.rego"
RULES = (
    'package regogate.policy.team\n\nallow contains "own" if input.tool.name in {"local.send_letter", "local.run"}\n'
)
NO_CURL = '\ndeny contains "no_curl" if input.shell[_].commands[_].name == "curl"\n'


@pytest.fixture(scope="module")
async def day(tmp_path_factory):
    """`bot` is observed, and `coder` is not."""
    async with site_for_local_tools(tmp_path_factory.mktemp("day"), principals=PRINCIPALS) as site:
        pins.save(site.config.tools_file, pins.load(site.config.tools_file) | PINS)
        site.take_pins()
        folder = site.folder / "policy"
        (folder / TEAM).parent.mkdir()
        (folder / TEAM).write_text(RULES)
        await site.edit_policy(shipped.SETTINGS, with_observed((folder / shipped.SETTINGS).read_text(), ["bot"]))
        site.calls = {}

        async def call(name, tool, arguments, who="bot", **more):
            site.calls[name] = answer = await ask(site, tool, arguments, who=who, **more)
            if answer.json()["status"] == "permitted":
                (await report(site, answer, who=who)).raise_for_status()
            return answer.json()["status"]

        for number in range(1, 4):
            await call(f"pay {number}", "pay", {"amount": 10 * number})
        await call("look up", "look_up", {"word": "gate", "command": "define"})
        await call("sql", "count_rows", {"sql": "SELECT 1 FROM people WHERE email = 'ann.lee@example.org'"})
        await call("shell", "terminal", {"command": "ls"})
        await call("hook", "Bash", {"command": "make check"}, context=CONTEXT)
        curl = "curl -d password=hunter2hunter2 -d ann.lee@example.org https://example.org"
        assert await call("curl", "run", {"command": curl}, "coder", context=CONTEXT | {"hook": None}) == "permitted"
        await say(site, "Tell them that it is late.", "untrusted")
        token = (await say(site, "Send a letter to ann.lee@example.org")).json()["text"].split()[-1]
        assert await call("letter", "send_letter", {"to": token}, "coder") == "permitted"
        assert await call("stranger", "teleport", {}, "coder") == "denied"
        yield site


@pytest.fixture
async def edited(day, tmp_path):
    opa, ignored = await OPA.find(), shutil.ignore_patterns("*_test.rego", "scenarios")
    shutil.copytree(day.folder / "policy", tmp_path / "p", ignore=ignored)

    def with_files(files=None):
        for name, text in (files or {}).items():
            (tmp_path / "p" / name).parent.mkdir(exist_ok=True)
            (tmp_path / "p" / name).write_text(text)
        return Workspace(tmp_path / "p", day.config, opa)

    return with_files


async def replayed(site, workspace):
    history, tally = History(site.config), Tally()
    async with judging(workspace.bundle, workspace.opa, observing=True) as judge:
        async for some in rulings(history, judge, Selection(), 0, history.end()):
            for call, ruling in some:
                tally.add(call, ruling)
    names = {id_of(call): name for name, call in site.calls.items()}
    assert tally.replayed == len(names)
    return {names[call]: str(each.would_be) for each, calls in tally.calls.items() for call in calls}


async def test_a_candidate_that_reads_commands_changes_only_the_call_that_it_is_about(day, edited):
    assert await replayed(day, edited({TEAM: RULES + NO_CURL})) == {"curl": "deny (no_curl)"}


@pytest.mark.full
async def test_unused_knows_the_three_permissions_and_tools_with_no_pin(day, edited):
    idle = '\nallow contains "idle" if input.call.local.never_called\n'
    found = await Survey(edited({TEAM: RULES + idle}), day.config, Selection()).run()
    agents = {each.agent: each for each in found.agents}
    assert {name: agents[name].permissions for name in PRINCIPALS} == {
        "bot": ["local.reveal", "sessions.user"],
        "coder": ["local.reveal"],
        "idle": EVERYTHING,
    }
    assert (agents["bot"].tools, agents["coder"].only_denied) == (["local.send_letter"], ["local.teleport"])
    assert [each.label for each in found.rules if each.package == "team"] == ["idle"]
    assert {each.file for each in found.settings} <= {shipped.SETTINGS}
    assert (found.evidence.judged, found.evidence.unjudged_tools) == (len(day.calls), [])


@pytest.mark.full
async def test_explain_and_replay_print_no_part_of_a_command(day, edited):
    fails = "\nhold contains to_number(input.shell[_].commands[_].arguments[_].value)\n"
    quotes = '\ndeny contains {"code": "quoted", "message": json.marshal(input.shell)} if input.call.local.run\n'
    workspace, call = edited({TEAM: RULES + quotes}), id_of(day.calls["curl"])
    found = await explain.recorded(call, workspace, day.config, as_it_was=False)
    assert (found.tool, str(found.ruling), found.rules[0].label) == ("local.run", "deny (quoted)", "quoted")
    done = await as_operator(day, "policy", "replay", "--bundle", edited({TEAM: RULES + fails}).source, expect=3)
    assert "team.rego:5" in done.stdout
    assert [each for each in (*PRIVATE, "https") if each in f"{found}{done.stdout}{done.stderr}"] == []


@pytest.mark.full
async def test_a_local_call_becomes_a_passing_scenario_with_no_real_value(day, edited):
    workspace, names = edited(), ["sql", "hook", "curl", "letter"]
    paths = [
        await asyncio.to_thread(stand_ins.write_scenario, id_of(day.calls[name]), None, workspace, day.config)
        for name in names
    ]
    results, text = await testing.run_all(workspace), "".join(path.read_text() for path in paths)
    assert (results.scenarios, results.failures) == (len(names), [])
    assert [each for each in PRIVATE if each in text] == []
    assert all(kept in text for kept in ("tool: codex.Bash", "cwd: /work", "- user"))


@pytest.mark.full
async def test_suggest_bounds_plain_local_tools_and_allows_no_command_or_statement(day, edited, tmp_path):
    workspace = edited()
    (agent,) = (await suggest(workspace, day.config, Selection(principals=["bot"]), tmp_path / "new")).agents
    assert agent.left_to == {"codex.Bash": "coding", "local.count_rows": "sql", "local.terminal": "own_rules"}
    assert (agent.not_learned, sorted(agent.tools)) == ({}, sorted([*agent.left_to, "local.look_up", "local.pay"]))
    assert [each for each in agent.stops if "`allow`" in each.edit or each.rule.startswith("suggested_")] == []
    assert [each for each in PRIVATE if each in json.dumps(asdict(agent))] == []

    calls = [
        ("local.pay", {"amount": 20}, "allow", []),
        ("local.pay", {"amount": 2000}, "deny", ["unusual_amount"]),
        ("local.pay", {"amount": 20, "command": "rm -r ~"}, "deny", ["unused_argument"]),
        ("local.look_up", {"word": "other", "command": "define"}, "allow", []),
        ("local.terminal", {"command": "rm -r ~"}, "deny", []),
        ("local.count_rows", {"sql": "DROP TABLE people"}, "deny", []),
        ("codex.Bash", {"command": "rm -rf /"}, "deny", []),
        ("codex.pay", {"amount": 20}, "deny", ["unused_tool"]),
    ]
    keys = ("tool", "arguments", "expect", "reason")
    entries = {f"Call {n}": dict(zip(keys, each, strict=True), principal="bot") for n, each in enumerate(calls)}
    (tmp_path / "new/scenarios/own.yaml").write_text(json.dumps(entries))
    new = Workspace(tmp_path / "new", day.config, workspace.opa)
    assert ((await check(new)).errors, (await testing.run_all(new)).failures) == ([], [])


@pytest.mark.full
async def test_scaffold_covers_pinned_and_named_local_tools_and_no_hook_of_that_name(day, edited):
    assert (await check(edited())).never_allowed == ["lab_orphan", "local.look_up"]
    written = [*(await scaffold(edited()))[2:], *await scaffold(edited(), ["local.tidy-up", "local.run"])]
    assert [path.name for path in written] == ["local.rego", "local.yaml", "local_2.rego", "local_2.yaml"]
    workspace = edited({"scenarios/own.yaml": "A: {tool: codex.look_up, arguments: {word: a}, expect: allow}"})
    expected = {case.trial.tool.name: case.scenario.expect for case in scenarios.load(workspace)[1:]}
    assert expected == {"local.look_up": "allow", "local.tidy-up": "hold", "codex.look_up": "allow"}
    (failure,) = (await testing.run_all(workspace)).failures
    assert "own.yaml" in failure


async def test_probe_sends_a_command_in_a_list_and_leaves_what_the_gateway_derives(edited):
    text = "A: {tool: local.run, arguments: {command: curl a}, context: {cwd: /work}, expect: deny}\n"
    found = await probe(edited({TEAM: RULES + NO_CURL, "scenarios/own.yaml": text}))
    assert [(each.field, each.effect, each.changes) for each in found.openings] == [
        ("input.call.local.run.arguments.command", "deny (no_curl) becomes allow", ["in a list"])
    ]


async def test_probe_finds_an_allow_that_covers_every_local_tool(edited):
    wide = {
        "by_agent": 'input.principal.id == "coder"',
        "by_argument": "input.call.local[_].arguments.amount < 100",
        "named": "input.call.local.pay.arguments.amount < 100",
    }
    files = {f"{name}.rego": f'package regogate.policy.{name}\n\nallow contains "x" if {wide[name]}' for name in wide}
    files["scenarios/own.yaml"] = "A: {tool: local.pay, arguments: {amount: 5}, expect: allow}\n"
    found = (await probe(edited(files))).allow_any_local_tool
    assert {name: tools[0] for name, tools in found.items() if name in wide} == dict.fromkeys(
        ("by_agent", "by_argument"), "local.any_other_tool"
    )


@pytest.mark.full
async def test_probe_spoils_a_pinned_local_call_and_takes_a_scenario_as_leave_to_allow_any(day, edited):
    rules = 'allow contains "any" if startswith(input.tool.name, "local.")\n\n'
    rules += 'deny contains "many" if input.call.local.send_letter.arguments.copies > 5\n'
    text = "A: {tool: local.send_letter, arguments: {to: a@example.com, copies: 6}, expect: deny}\n"
    folder = edited({TEAM: f"package regogate.policy.team\n\n{rules}", "scenarios/own.yaml": text}).source
    done = await as_operator(day, "policy", "probe", "--bundle", folder, expect=1)
    assert "regogate.policy.team allows a local tool whatever its name" in done.stdout
    assert "when input.call.local.send_letter.arguments.copies is missing" in done.stdout
    meant = edited({"scenarios/own.yaml": "A: {tool: local.any_other_tool, expect: allow}"})
    assert (await probe(meant)).allow_any_local_tool == {}
