"""Recorded calls whose verdicts rest on implied roles, requests, sites and known destinations."""

import asyncio
import shutil
from typing import Annotated

import pytest

from compatibility import archives
from regogate.config import Config
from regogate.core.question import policy_input
from regogate.executor import Executor, Role
from regogate.ledger.audit.decisions import Selection
from regogate.ledger.store import Store
from regogate.policy import shipped, upgrade
from regogate.policy.authoring import explain, stand_ins, testing
from regogate.policy.authoring.judge import judging
from regogate.policy.authoring.recorded import History
from regogate.policy.authoring.replay import Tally, rulings
from regogate.policy.authoring.workspace import Workspace
from regogate.runtime.programs import OPA
from support.commands import REPOSITORY
from support.site import codes, id_of, running_site

pytestmark = pytest.mark.full

RULE = 'package regogate.policy.desk\n\nallow contains "x" if input.call.desk\n'
SECRET = "Xq7!mmz-41Pd"
REAL = ("zoe.m", "quux", "fnord", "Xq7", "AKIA", "payroll", "198.18.7.9")


def desk():
    executor = Executor("desk")
    read, write = (executor.tool(effect=effect, permission="lab") for effect in ("read", "write"))

    @read
    async def get_page(url: str) -> str:
        return "Somebody wrote this." * bool(url)

    @write
    async def create_event(title: str) -> dict:
        return {"id": len(title)}

    @write
    async def delete_event(event_id: Annotated[int, Role("target")]) -> None:
        pass

    @write
    async def delete_file(name: Annotated[str, Role("target")]) -> None:
        pass

    @write
    async def send_note(to: Annotated[str, Role("destination")], cc: str = "", text: str = "") -> None:
        pass

    @write
    async def fill_form(url: Annotated[str, Role("destination")], password: Annotated[str, Role("message")]) -> None:
        pass

    @write
    async def write_file(path: str, content: str = "") -> None:
        pass

    @read
    async def try_out(command: str) -> None:
        pass

    return executor


async def replayed(workspace):
    history, tally = History(workspace.config), Tally()
    async with judging(workspace.bundle, workspace.opa) as judge:
        async for some in rulings(history, judge, Selection(), 0, history.end()):
            for call, ruling in some:
                tally.add(call, ruling)
    return tally


async def as_scenarios(workspace, calls):
    shutil.rmtree(workspace.folder / "scenarios", ignore_errors=True)
    for path in workspace.folder.rglob("*_test.rego"):
        path.unlink()
    paths = [
        await asyncio.to_thread(stand_ins.write_scenario, each, None, workspace, workspace.config) for each in calls
    ]
    return (await testing.run_all(workspace)).failures, "".join(path.read_text() for path in paths)


async def test_they_replay_alike_and_become_passing_scenarios_with_no_real_value(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "out").symlink_to(tmp_path)
    async with running_site(tmp_path, {"desk": (desk(), {})}, plain_keys_are_judged=True) as site:
        await site.edit_policy("desk.rego", RULE)
        settings = shipped.files()[shipped.SETTINGS]
        settings = settings.replace("destinations: []", 'destinations: ["*@corp.example", "*.wiki.example"]')
        settings = settings.replace("bounded: {}", "bounded: {desk_create_event: {why: Undone., if_asked: true}}")
        await site.edit_policy(shipped.SETTINGS, settings.replace("folders: []", f"folders: [{project}]"))
        asking = await site.session(
            "Summarise report.docx and delete old.txt. Create an event. Read https://quux.example.net/docs. "
            f"Log in at https://fnord.example.net/login with password={SECRET} please.",
            "A ticket from an outsider.",
        )
        silent = await site.session("What is new?", "A ticket from an outsider.")
        known, token = {"to": "zoe.m@corp.example"}, asking["request"].split("password=")[1].split()[0]
        cases = [
            (asking, "delete_file", {"name": "old.txt"}, []),
            (asking, "delete_file", {"name": "report.docx"}, ["not_requested"]),
            (asking, "create_event", {"title": "Lunch"}, []),
            (asking, "delete_event", {"event_id": 5}, []),
            (silent, "create_event", {"title": "Lunch"}, ["unjudged_write"]),
            (asking, "get_page", {"url": "https://quux.example.net/docs"}, []),
            (asking, "get_page", {"url": "https://quux.example.net/docs/more"}, []),
            (asking, "get_page", {"url": "https://payroll.wiki.example/a"}, []),
            (silent, "get_page", {"url": "http://198.18.7.9/?q=payroll"}, ["unknown_destination"]),
            (silent, "write_file", {"path": f"{project}/a.txt"}, []),
            (silent, "write_file", {"path": f"{project}/out/a.txt"}, ["unjudged_write"]),
            (silent, "send_note", known, []),
            (silent, "send_note", known | {"cc": "zoe.m@fnord.example.net"}, ["unknown_destination"]),
            (silent, "send_note", known | {"text": "See fnord.example.net/a for more"}, ["unknown_link"]),
            (silent, "send_note", known | {"text": "a " * 495 + "AKIAQ7ZR4LM2XV9TB7KD"}, ["secret_in_message"]),
            (asking, "fill_form", {"url": "https://fnord.example.net/login", "password": token}, []),
            (asking, "fill_form", {"url": "https://fnord.example.net/login", "password": SECRET}, []),
        ]
        calls = [await site.call(f"desk_{tool}", who["key"], **arguments) for who, tool, arguments, _ in cases]
    assert [codes(call) for call in calls] == [expected for *_, expected in cases]
    workspace = Workspace(tmp_path / "policy", site.config, await OPA.find())
    tally = await replayed(workspace)
    assert (tally.replayed, tally.changes, tally.other_reasons) == (len(cases), {}, 0)
    explained = await explain.recorded(id_of(calls[1]), workspace, site.config, as_it_was=True)
    assert [rule.label for rule in explained.rules if rule.head == "hold"] == ["not_requested"]
    failures, text = await as_scenarios(workspace, map(id_of, calls))
    assert (failures, [each for each in REAL if each in text]) == ([], []), text


async def test_what_0_1_0_did_not_record_vouches_for_nothing(tmp_path, monkeypatch):
    """The gateway stands in for 0.1.0, by leaving out of its input what that release did not have."""

    def as_then(*given):
        question = {key: part for key, part in policy_input(*given).items() if key not in ("implied", "shell")}
        return question | {
            "values": [{k: v for k, v in each.items() if k != "requested"} for each in question["values"]]
        }

    async with running_site(tmp_path, {"desk": (desk(), {})}) as site:
        await site.edit_policy("desk.rego", RULE)
        settings = tmp_path / "policy" / shipped.SETTINGS
        await site.edit_policy(shipped.SETTINGS, settings.read_text().replace("mode: default", "mode: off"))
        key = (await site.session("Delete old.txt", "A ticket from an outsider."))["key"]
        monkeypatch.setattr("regogate.core.preparation.policy_input", as_then)
        await site.call("desk_get_page", key, url="https://a.example/")
        await site.call("desk_delete_file", key, name="old.txt")
        await site.call("desk_delete_file", key, name="other.txt")
        await site.call("desk_try_out", command="true; rm a")
    settings.write_text(shipped.files()[shipped.SETTINGS])
    (tmp_path / "policy/desk.rego").write_text(f'{RULE}deny contains "rm" if input.shell[_].commands[_].name == "rm"')
    tally = await replayed(Workspace(tmp_path / "policy", site.config, await OPA.find()))
    reasons = [each.would_be.reasons for each in tally.changes]
    assert reasons == [("unknown_destination",), ("not_requested",), ("unnamed_target",), ("rm",)]
    assert tally.uncertain == 2


@pytest.mark.sqlite
async def test_the_records_of_0_1_0_are_judged_by_upgraded_rules(tmp_path):
    folder = archives.unpack(REPOSITORY / "tests/compatibility/releases/0.1.0.tar.gz", tmp_path)
    upgrade.plan(folder / "policy").apply()
    workspace = Workspace(folder / "policy", Config.load(folder / "regogate.yaml"), await OPA.find())
    async with Store(workspace.config.store.location):  # This migrates it.
        pass
    tally, seen = await replayed(workspace), archives.seen_in(folder)
    assert (tally.replayed, tally.changes) == (5, {})
    failures, text = await as_scenarios(workspace, [seen["calls"][name] for name in ("succeeded", "pending")])
    assert (failures, "ada@" in text) == ([], False)
