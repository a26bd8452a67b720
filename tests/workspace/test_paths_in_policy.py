"""Kit tools with no mark on their paths, under a rule that uses `check.path_inside`."""

import threading
from itertools import count
from pathlib import Path

import pytest

from regogate.executor import Executor, FileSystem, looking
from regogate.filesystem.disk import Disk
from regogate.protocol.calls import Refusal
from support.site import eventually, running_site, verdict

RULE = """package regogate.policy.notes

import data.regogate.check

allow contains "notes" if input.tool.executor in {"notes", "api"}

deny contains "outside" if {
	input.tool.operation == "save"
	not _inside
}

hold contains "asked" if input.call.notes.save.arguments.text == "ask"

hold contains "asked" if input.call.notes.chat

deny contains "outside" if {
	some path, _ in input.call.notes.save_all.arguments.files
	not check.path_inside(path, "TOP/linked")
}

deny contains "outside" if {
	given := input.call.notes.add.arguments
	not check.path_inside(concat("/", [given.cwd, given.file]), "TOP/linked")
}

_inside if check.path_inside(input.call[_].save.arguments.where, "TOP/linked")
"""


def notes(name, saved):
    executor = Executor(name)

    @executor.tool(permission="lab")
    async def save(where: str, text: str) -> None:
        Path(where).write_text(text) if executor.file_system else saved.append(where)

    @executor.tool(permission="lab")
    async def say(text: str, files: list[str] | None = None) -> None:
        saved.append(text)

    @executor.tool(permission="lab")
    async def chat(prompt: str) -> None:
        saved.append(prompt)

    @executor.tool(permission="lab")
    async def save_as(name: str) -> None:
        saved.append(name)

    @executor.tool(permission="lab")
    async def save_all(files: dict[str, str]) -> None:
        saved.extend(files)

    @executor.tool(permission="lab")
    async def add(cwd: str, file: str) -> None:
        saved.append(file)

    return executor


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    top, saved = tmp_path_factory.mktemp("disk").resolve(), []
    for folder in ("real/a", "real/b", "out"):
        (top / folder).mkdir(parents=True)
    (top / "linked").symlink_to("real")
    (top / "real/away").symlink_to("../out")
    more = {name: (notes(name, saved), {}) for name in ("notes", "api")}
    more["api"][0].file_system = None
    async with running_site(tmp_path_factory.mktemp("site"), more, limits={"result_bytes": 1024}) as site:
        await site.edit_policy("notes.rego", RULE.replace("TOP", str(top)))
        site.top, site.saved = top, saved
        yield site


def point(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)


async def test_a_symlink_does_not_lead_out_of_a_folder_that_is_one_itself(site):
    assert verdict(await site.call("notes_save", where=f"{site.top}/linked/1", text="1")) == (200, "succeeded", [])
    assert (site.top / "real/1").read_text() == "1"
    out = await site.call("notes_save", where=f"{site.top}/linked/away/1", text="1")
    assert (verdict(out), [*(site.top / "out").iterdir()]) == ((403, "denied", ["outside"]), [])


@pytest.mark.parametrize(("name", "status"), [("./a/3", "succeeded"), ("./away/3", "denied"), ("away//3/", "denied")])
async def test_a_path_is_followed_as_a_key_and_when_a_rule_joins_it(site, name, status):
    whole = f"{site.top}/linked/{name}"
    calls = [await site.call("notes_save_all", files={whole: ""})]
    calls += [await site.call("notes_add", cwd=f"{site.top}/linked", file=name)]
    assert [verdict(each)[1] for each in calls] == [status] * 2
    assert [whole in site.saved, name in site.saved] == [status == "succeeded"] * 2


async def test_a_path_that_is_on_no_disk_is_judged_as_it_is_written(site):
    call = await site.call("api_save", where=(where := f"{site.top}/linked/away/1"), text="1")
    assert (verdict(call), site.saved[-1]) == ((200, "succeeded", []), where)
    assert [(each["resolved"], each["places"]) for each in (await site.question(call))["paths"]] == [(False, [])]


@pytest.mark.parametrize(("target", "status", "written"), [("a", "succeeded", ["a"]), ("b", "denied", [])])
async def test_an_approval_binds_to_where_a_link_led(site, target, status, written):
    point(site.top / "real/current", "a")
    held = await site.call("notes_save", where=f"{site.top}/linked/current/{status}", text="ask")
    assert (await site.held(held))["origins"][-1]["note"].endswith(f"leads to {site.top}/real/a/{status}")
    point(site.top / "real/current", target)
    await site.decide(held)
    assert verdict(await site.collect(held, wait=20))[1:] == (status, [] if written else ["approval_stale"])
    assert [name for name in "ab" if (site.top / "real" / name / status).exists()] == written


async def test_a_link_that_changes_after_the_verdict_stops_the_call(site, monkeypatch):
    point(site.top / "real/current", "a")
    run = site.gateway.executors.run

    async def after_a_change(*arguments):
        point(site.top / "real/current", "../out")
        return await run(*arguments)

    monkeypatch.setattr(site.gateway.executors, "run", after_a_change)
    call = await site.call("notes_save", where=f"{site.top}/linked/current/2", text="2")
    assert (verdict(call), [*(site.top / "out").iterdir()]) == ((200, "failed", ["path_changed"]), [])


async def test_only_a_call_with_a_path_needs_its_executor_before_policy(site):
    await site.stop("notes")
    without = await site.call("notes_say", text="/* A text. */")
    with_one = await site.call("notes_say", text="Hello", files=["a"])
    await site.start("notes")
    assert verdict(without)[1:] == ("failed", ["executor_unreachable"])
    assert "paths" not in await site.question(without)
    assert verdict(with_one)[1:] == ("denied", ["facts_unavailable"])


async def test_what_only_looks_like_a_path_is_judged_while_its_executor_is_down(site):
    await site.stop("notes")
    plain = await site.call("notes_chat", prompt="/help")
    linked = await site.call("notes_chat", prompt=f"{site.top}/linked/a")
    checked = await site.call("notes_save", where=f"{site.top}/linked/4", text="4")
    await site.start("notes")
    assert verdict(checked)[1:] == ("denied", ["outside"])
    for held, ending in (plain, ("succeeded", [])), (linked, ("denied", ["approval_stale"])):
        await site.decide(held)
        assert verdict(await site.collect(held, wait=20))[1:] == ending
    assert ("/help" in site.saved, f"{site.top}/linked/a" in site.saved) == (True, False)


async def test_an_approval_while_the_executor_is_down_leaves_the_call_waiting(site):
    held = await site.call("notes_save", where=f"{site.top}/linked/5", text="ask")
    await site.stop("notes")
    early = await site.decide(held)
    await site.start("notes")
    assert (verdict(early)[1:], (site.top / "real/5").exists()) == (("pending", ["facts_unavailable"]), False)
    await site.decide(held)
    assert verdict(await site.collect(held, wait=20))[1] == "succeeded"
    assert (site.top / "real/5").read_text() == "ask"


async def test_a_call_that_was_allowed_with_no_look_at_its_paths_does_not_run(site, monkeypatch):
    async def lost(*_):
        """A stand-in for an executor that is back just after it was asked."""
        raise Refusal("facts_unavailable", "Down.")

    monkeypatch.setattr(site.gateway.gate.executors, "paths", lost)
    (site.top / "loop").symlink_to("loop")  # Which a look, too, finds to lead anywhere.
    call = await site.call("notes_save_as", name=f"{site.top}/loop")
    assert (verdict(call)[1:], f"{site.top}/loop" in site.saved) == (("failed", ["path_changed"]), False)


@pytest.mark.parametrize(
    ("looks", "ending"), [(0, ("denied", "facts_unavailable")), (1, ("failed", "backend_timeout"))]
)
async def test_a_mount_that_hangs_stops_only_the_calls_that_need_it(site, monkeypatch, looks, ending):
    back, seen, text = threading.Event(), count(), f"Hung at look {looks}"

    class Hanging(Disk):
        """A stand-in for a mount whose server is gone."""

        def kind(self, path):
            if path == "/gone" and next(seen) >= looks:
                back.wait(60)
            return super().kind(path)

    monkeypatch.setattr(site.executors["notes"], "file_system", FileSystem(disk=Hanging()))
    monkeypatch.setattr(looking, "SECONDS", 0.3)
    try:
        call = await site.call("notes_say", text=text, files=["/gone"])
        monkeypatch.undo()
        other = await site.call("notes_say", text=f"Other {looks}", files=["/here"])
    finally:
        back.set()
    await eventually(lambda: all(each.name != "paths" for each in threading.enumerate()))
    assert ((verdict(call)[1], *verdict(call)[2]), verdict(other)[1]) == (ending, "succeeded")
    assert text not in site.saved


async def test_a_file_that_is_sent_in_place_of_a_path_may_be_larger_than_any_result(site):
    assert verdict(await site.call("notes_say", text="Upload", files=["/9j/4AAQ" * 10_000])) == (200, "succeeded", [])


async def test_a_retry_finds_its_call_though_its_paths_cannot_be_resolved(site):
    body = {"tool": "notes_say", "arguments": {"text": "Once", "files": ["/a"]}}
    first = await site.agent("POST", "/v1/calls", json=body, headers={"Idempotency-Key": "once"})
    await site.stop("notes")
    again = await site.agent("POST", "/v1/calls", json=body, headers={"Idempotency-Key": "once"})
    await site.start("notes")
    assert (again.json()["id"], again.json()["status"]) == (first.json()["id"], "succeeded")
    assert site.saved.count("Once") == 1


async def test_too_many_paths_are_refused(site):
    call = await site.call("notes_say", text="Many", files=["a"] * 10_001)
    assert (verdict(call)[1:], "Many" in site.saved) == (("denied", ["invalid_arguments"]), False)
