"""What the gateway does around the model, and when that fails. The model here is `stand_in.py`."""

import asyncio
import json
import re
import sys
from itertools import islice, product
from pathlib import Path

import pytest

from regogate.config.tokens import NamesConfig
from regogate.executor import Executor, Unknown
from regogate.operations.deployment import doctor
from regogate.privacy.names import NameFinder, Unscanned, process
from regogate.protocol.errors import SetupError
from regogate.protocol.execution import Outcome
from support.site import eventually, running_site, verdict

NAME = "Ngozi Okafor"
TOKEN = r"PERSON_\w{12}"
REAL_COMMAND = process.COMMAND


@pytest.fixture(scope="module", autouse=True)
def stand_in():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(process, "COMMAND", [sys.executable, str(Path(__file__).with_name("stand_in.py"))])
        patch.setenv("HF_TOKEN", "not for the model")
        patch.setenv("HF_HUB_ETAG_TIMEOUT", "30")
        yield


@pytest.fixture(scope="module")
async def site(stand_in, tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    (folder / "model").mkdir()
    tokens = {"names": {"model": "model", "max_characters": 20_000}, "tools": {"lab_echo": {"unsafe_show": ["person"]}}}
    async with running_site(folder, tokens=tokens) as site:
        yield site


def batches(folder):
    path = folder / "batches"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def prose(lines, word="Parcel"):
    labels = islice(product("abcdefghij", repeat=5), lines)
    return "\n".join(f"{word} {''.join(label)} was left with a neighbour." for label in labels)


async def returned(site, value, **who):
    site.executors["lab"].stock = value
    return await site.call("lab_read", **who)


async def test_a_name_is_hidden_on_every_path(site):
    text = f"It was signed for by {NAME} on Monday."
    session = await site.session(text, f"See {NAME}.")
    result = await returned(site, {"note": text, f"Left with {NAME}": [text]})
    arguments = await site.call("lab_note", text=text)
    unknown_tool = await site.call(f"ask {NAME}")
    site.executors["lab"].stock = {"name": "Someone Else", "notes": text}
    reason = await site.call("lab_customer", quote=True)
    rejected = await site.decide(await site.call("lab_shred"), "reject", note=text)
    frozen = await site.operator("POST", "/v1/freeze", json={"tool": "lab_wipe", "note": text})

    for said in (session["request"], *session["attachments"], result.text, reason.text, rejected.text):
        assert re.search(TOKEN, said)
        assert NAME not in said
    assert "signed for by [person] on" in frozen.text
    assert (verdict(arguments)[1], verdict(unknown_tool)[1]) == ("succeeded", "denied")
    assert site.lab_writes[-1]["note"] == text
    assert NAME not in json.dumps(await site.records())


@pytest.mark.parametrize("text", [f"Left with {NAME}.", json.dumps({"note": f"Left with {NAME}."}, indent=1)])
async def test_a_name_is_hidden_in_content_blocks(site, monkeypatch, text):
    async def run(_):
        blocks = [{"type": "text", "text": text}, {"type": "resource_link", "uri": "x", "title": f"Ask {NAME}"}]
        return Outcome(status="succeeded", result=text, content=blocks)

    monkeypatch.setattr(site.gateway.executors, "run", run)
    answer = await site.call("lab_read")
    assert verdict(answer) == (200, "succeeded", [])
    assert re.search(TOKEN, answer.text)
    assert NAME not in answer.text


async def test_escaped_names_are_restored_byte_for_byte(site):
    text = "Left with Zo\\u00eb M\\u00fcller, or Zoë Müller, or \x1b[1mNgozi Okafor\x1b[0m <n@example.com>."
    hidden = (await returned(site, text)).json()["result"]
    assert len(re.findall(TOKEN, hidden)) == 3
    await site.call("lab_note", text=hidden)
    assert site.lab_writes[-1]["note"] == text


async def test_when_the_model_dies_the_result_is_withheld_and_the_outcome_is_true(site):
    answer = await returned(site, f"Crashes on {NAME}.")
    assert verdict(answer) == (200, "succeeded", ["tokenizing_failed"])
    assert "The model that finds names stopped" in answer.text
    assert NAME not in answer.text
    assert (await site.records(answer))[-1]["status"] == "succeeded"
    assert re.fullmatch(f"Back with {TOKEN}.", (await returned(site, f"Back with {NAME}.")).json()["result"])


async def test_when_the_model_dies_no_call_runs_and_no_session_opens_but_a_freeze_holds(site):
    text, writes = f"Crashes on {NAME}.", len(site.lab_writes)
    assert verdict(await site.call("lab_note", text=text))[1:] == ("denied", ["tokenizing_failed"])
    assert len(site.lab_writes) == writes
    opened = await site.operator("POST", "/v1/sessions", json={"principal": "acme", "request": text})
    assert (opened.status_code, opened.json()["error"]["code"]) == (503, "tokenizing_failed")
    frozen = await site.operator("POST", "/v1/freeze", json={"tool": "lab_orphan", "note": text})
    assert frozen.is_success
    assert "[withheld" in frozen.text
    assert NAME not in json.dumps(await site.records())


async def test_too_much_prose_is_refused_unread(site):
    before = batches(site.folder / "model")
    answer = await returned(site, prose(1000))
    assert verdict(answer) == (200, "succeeded", ["tokenizing_failed"])
    assert "more than 20,000 characters" in answer.text
    opened = await site.operator("POST", "/v1/sessions", json={"principal": "acme", "request": prose(1000)})
    assert (opened.status_code, opened.json()["error"]["code"]) == (413, "too_large")
    assert batches(site.folder / "model") == before


async def test_a_write_with_too_much_prose_runs_and_its_record_leaves_the_arguments_out(site):
    text = f"Left with {NAME}.\n{prose(1000)}"
    answer = await site.call("lab_note", text=text)
    assert verdict(answer) == (200, "succeeded", [])
    assert site.lab_writes[-1]["note"] == text
    records = await site.records(answer)
    assert records[0]["arguments"] == "[withheld: too much prose to check for names]"
    assert NAME not in json.dumps(records)


async def test_a_name_that_the_model_found_once_is_hidden_in_the_rest_of_the_result(site):
    hidden = (await returned(site, ["Okafor left.", f"Seen near {NAME}.", "Was it NGOZI OKAFOR?"])).json()["result"]
    assert [re.sub(r"PERSON_\w+", "*", each) for each in hidden] == ["* left.", "Seen near *.", "Was it *?"]


@pytest.mark.full
@pytest.mark.parametrize(("word", "reasons"), [("Left", []), ("Crashes", ["tokenizing_failed"])])
async def test_a_reconciled_result_is_read_too(tmp_path, word, reasons):
    executor = Executor("post")

    async def find() -> str:
        return f"{word} near {NAME}."

    @executor.tool(permission="lab", reconcile=find)
    async def send() -> str:
        """Never learns how it went."""
        raise Unknown("The reply was lost.")

    async with running_site(tmp_path, more={"post": (executor, {})}, tokens={"names": {"model": "."}}) as site:
        await site.edit_policy("post.rego", "package regogate.policy.post\n\nallow contains true if input.call.post\n")
        call = await site.call("post_send")

        async def reconciled():
            await site.gateway.store.write(lambda transaction: transaction.run("UPDATE calls SET next_check = 0"))
            return (answer := await site.collect(call)).json()["status"] != "unknown" and answer

        answer = await eventually(reconciled)
        assert verdict(answer) == (200, "succeeded", reasons)
        assert bool(re.search(TOKEN, answer.text)) == (not reasons)
        assert NAME not in answer.text + json.dumps(await site.records())


async def test_a_text_is_read_once_until_the_vault_forgets(site):
    def times_read():
        return sum(batch.count(f"Once for {NAME}.") for batch in batches(site.folder / "model"))

    await returned(site, [f"Once for {NAME}."] * 2)
    await site.call("lab_note", text=f"Once for {NAME}.")
    assert times_read() == 1
    (await site.operator("POST", "/v1/vault/forget", json={"value": NAME})).raise_for_status()
    await returned(site, f"Once for {NAME}.")
    assert times_read() == 2


async def test_a_result_whose_names_are_shown_is_not_read(site):
    answer = await site.call("lab_echo", kept=f" Shown {NAME} ")
    assert answer.json()["result"] == f"x Shown {NAME} y"
    assert not any(answer.json()["result"] in batch for batch in batches(site.folder / "model"))
    assert NAME not in json.dumps(await site.records(answer))


async def test_the_model_gets_no_credentials(site):
    given = json.loads((site.folder / "model/environment").read_text())
    assert "HF_TOKEN" not in given
    assert (given["HF_HUB_ETAG_TIMEOUT"], given["HF_HUB_DISABLE_TELEMETRY"]) == ("30", "1")


async def test_a_stalled_model_holds_up_no_call_that_does_not_need_it(site):
    site.executors["lab"].stock = prose(200, "Stalls")
    stalled = [asyncio.create_task(site.call("lab_read")) for _ in range(3)]
    await eventually(lambda: "Stalls" in (site.folder / "model/batches").read_text())
    assert verdict(await site.call("lab_read_big", size=10_000)) == (200, "succeeded", [])
    (site.folder / "model/released").touch()
    assert [verdict(each) for each in await asyncio.gather(*stalled)] == [(200, "succeeded", [])] * 3


async def test_a_short_text_goes_ahead_of_long_ones(tmp_path):
    async with NameFinder(NamesConfig(model=str(tmp_path))) as finder:
        long = [asyncio.create_task(finder.find([prose(90, word)])) for word in ("Stalls", "Crate", "Pallet")]
        await eventually(lambda: batches(tmp_path))
        short = asyncio.create_task(finder.find([f"Ask {NAME}."]))
        await asyncio.sleep(0.05)
        (tmp_path / "released").touch()
        await asyncio.gather(short, *long)
    assert batches(tmp_path).index([f"Ask {NAME}."]) <= 3 < len(batches(tmp_path)) - 6


async def test_a_model_that_hangs_is_replaced(tmp_path):
    async with NameFinder(NamesConfig(model=str(tmp_path), timeout_seconds=0.3)) as finder:
        with pytest.raises(Unscanned, match=r"no answer in 0\.3 seconds"):
            await finder.find(["Stalls here."])

        async def answers():
            return not isinstance((await asyncio.gather(finder.find([NAME]), return_exceptions=True))[0], Unscanned)

        await eventually(answers)


async def test_an_abandoned_question_does_not_answer_the_next(tmp_path):
    async with NameFinder(NamesConfig(model=str(tmp_path))) as finder:
        abandoned = asyncio.create_task(finder.find(["Stalls here."]))
        await eventually(lambda: batches(tmp_path))
        abandoned.cancel()
        (tmp_path / "released").touch()
        assert await finder.find([NAME]) == {NAME: [(0, len(NAME), "person", NAME)]}


@pytest.mark.full
@pytest.mark.parametrize(
    ("model", "message"), [("./missing", "there is no such folder"), (".", "its process ended while loading it")]
)
async def test_the_gateway_does_not_start_without_its_model(tmp_path, model, message):
    (tmp_path / "broken").touch()
    with pytest.raises(SetupError, match=f"tokens.names: can't load .*{message}"):
        async with running_site(tmp_path, tokens={"names": {"model": model}}):
            pass


@pytest.mark.full
async def test_doctor_says_that_the_extra_is_missing(site, monkeypatch):
    run = f"runpy.run_module({REAL_COMMAND[-1]!r}, run_name='__main__')"
    without_torch = f"import runpy, sys; sys.modules['torch'] = None; {run}"
    monkeypatch.setattr(process, "COMMAND", [sys.executable, "-c", without_torch])
    findings = await asyncio.to_thread(asyncio.run, doctor.examine(site.config_path, site.config))
    [finding] = [each for each in findings if each.part == "names"]
    assert finding.level == "error"
    assert 'pip install ".[names]"' in finding.message


async def test_a_reason_that_quotes_arguments_with_too_much_prose_is_still_read(site):
    policy = """package regogate.policy.quoting

deny contains {"code": "quoted", "message": tags[0]} if {
	tags := input.call.lab.note.arguments.tags
	tags[1] == "quote"
}
"""
    await site.edit_policy("quoting.rego", policy)
    answer = await site.call("lab_note", text=prose(1000), tags=[f"Left with {NAME}.", "quote"])
    assert re.search(f"Left with {TOKEN}", answer.text)
    assert NAME not in answer.text + json.dumps(await site.records(answer))
