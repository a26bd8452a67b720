"""The stream carries every committed record, whatever its reader does."""

import json
import os
import re
import signal
import subprocess
from contextlib import suppress

import httpx
import pytest

from regogate.ledger.audit import stream
from regogate.ledger.audit.outlet import Outlet
from regogate_agents.demo.ports import free_port
from support.commands import COMMAND, environment, is_ready, regogate, wait_for
from support.site import eventually


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(stream, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(stream, "LAST_SECONDS", 30)  # These tests count on a stop to send all that is left.


def streaming(log, target):
    return stream.streaming(target, log.store, log.keyring, log.metrics)


def seqs(path):
    return [int(seq) for seq in re.findall(rb'"seq":(\d+),"time"', path.read_bytes())] if path.exists() else []


def metric(log, name):
    return log.metrics.registry.get_sample_value(f"regogate_audit_stream_{name}")


async def test_only_committed_records_come_in_order_and_once_across_clean_restarts(log):
    path = log.folder / "stream.jsonl"
    for _ in range(2):
        await log.add(1)
        async with streaming(log, path):
            with pytest.raises(ZeroDivisionError):
                await log.store.write(lambda transaction: (log.audit.append(transaction, 0, {"lost": 1}), 1 / 0))
            await log.add(2)
    report = log.verify(path)
    assert (seqs(path), report.problems, report.unsigned, report.open_ended) == ([1, 2, 3, 4, 5, 6], [], 0, True)
    excerpt = log.save(path.read_bytes().splitlines()[5:])
    assert "its head is missing" in log.verify(excerpt).problems[0]
    assert (log.verify(excerpt, excerpt=True).problems, log.verify(excerpt, excerpt=True).records) == ([], 4)


@pytest.mark.parametrize("is_standard_output", [False, True])
async def test_a_line_torn_by_a_crash_is_sent_again(log, is_standard_output):
    path = log.folder / "stream.jsonl"
    await log.add(3)
    async with streaming(log, path):
        pass
    # What a crash in the middle of the write would have left.
    path.write_bytes(path.read_bytes().partition(b'"seq":3')[0])
    await log.sql("DELETE FROM meta WHERE name = 'audit_stream'")
    assert "line 5 of stream.jsonl is not a record" in log.verify(path).problems[0]
    with path.open("ab") as file:
        async with streaming(log, file.fileno() if is_standard_output else path):
            pass
    assert (seqs(path), log.verify(path).problems, log.verify(path).records) == ([1, 2, 1, 2, 3], [], 3)


@pytest.mark.parametrize("how", ["create", "nocreate", "copytruncate"])
async def test_rotation_loses_nothing_and_each_file_verifies(log, how):
    path, rotated = log.folder / "stream.jsonl", log.folder / "stream.jsonl.1"
    async with streaming(log, path):
        await log.add(2)
        await eventually(lambda: 2 in seqs(path))
        if how == "copytruncate":
            rotated.write_bytes(path.read_bytes())
            os.truncate(path, 0)
        else:
            path.rename(rotated)
            if how == "create":
                path.touch()
        await log.add(2)
    assert 4 in seqs(path)
    assert [log.verify(*files).problems for files in ([path], [rotated], [path, rotated])] == [[]] * 3
    assert log.verify(path, rotated).records == 4


async def test_a_stalled_reader_holds_up_nothing_and_what_it_never_read_comes_again(log, monkeypatch):
    reader, writer = os.pipe()
    with monkeypatch.context() as patch:
        patch.setattr(stream, "LAST_SECONDS", 0.05)
        async with streaming(log, writer):
            for _ in range(3):
                await log.add(20, text="x" * 4000)
            await eventually(lambda: metric(log, "lag_records") == 60)
    os.close(reader), os.close(writer)
    async with streaming(log, path := log.folder / "stream.jsonl"):
        await eventually(lambda: seqs(path) and metric(log, "lag_records") == 0)
    assert seqs(path) == [*range(1, 61)]


async def test_a_truncation_just_before_a_write_leaves_no_lines_without_an_opening(log, monkeypatch):
    path, write = log.folder / "stream.jsonl", Outlet.write

    def truncated_first(outlet, data):
        monkeypatch.undo()
        path.write_bytes(b"")
        write(outlet, data)

    async with streaming(log, path):
        await log.add(2)
        await eventually(lambda: seqs(path) == [1, 2])
        monkeypatch.setattr(Outlet, "write", truncated_first)
        await log.add(1)
    assert (log.verify(path).problems, seqs(path)[-1]) == ([], 3)


async def test_a_failure_is_counted_and_what_was_pruned_meanwhile_is_in_the_archive(log):
    path = log.folder / "later" / "stream.jsonl"
    async with streaming(log, path):
        await log.add(3)
        await eventually(lambda: metric(log, "failures_total"))
        await log.prune()
        failures = metric(log, "failures_total")  # A turn that is under way may have read the records already.
        await eventually(lambda: metric(log, "failures_total") > failures)
        path.parent.mkdir()
    whole = log.verify(path, log.archives)
    assert (seqs(path), whole.problems, whole.records, whole.starts_after) == ([4], [], 4, {})


async def test_archives_fill_a_gap_in_the_middle_of_a_stream(log):
    path = log.folder / "stream.jsonl"
    async with streaming(log, path):
        await log.add(2)
    await log.add(3)
    await log.prune()
    async with streaming(log, path):
        await log.add(1)
    assert log.verify(path).problems == ["records 3 to 5 of chain main are missing before stream.jsonl from line 6"]
    for files in ((path, log.archives), (log.archives, path)):
        whole = log.verify(*files)
        assert (whole.problems, whole.records, whole.unsigned) == ([], 7, 0)


@pytest.mark.full
@pytest.mark.parametrize("command", ["serve", "up"])
def test_standard_output_holds_the_stream_and_nothing_else_even_across_a_kill(tmp_path, command):
    keys = json.loads(regogate("init", tmp_path, "--json").stdout)["keys"]
    config = tmp_path / "regogate.yaml"
    text = re.sub(r":87\d\d", lambda _: f":{free_port()}", config.read_text())
    config.write_text(f"{text}\naudit: {{stream: stdout}}\n")
    url, calls, captured = "http://" + re.search(r"listen: (\S+)", text)[1], [], b""
    for stop in (signal.SIGKILL if command == "serve" else signal.SIGTERM, signal.SIGTERM):
        with (tmp_path / "log").open("ab") as errors:
            process = subprocess.Popen(
                [COMMAND, command], cwd=tmp_path, env=environment(), stdout=subprocess.PIPE, stderr=errors
            )
        try:
            wait_for(lambda: is_ready(url))
            # More than a pipe holds, and nobody is reading yet.
            for _ in range(40):
                headers = {"Authorization": f"Bearer {next(iter(keys.values()))}"}
                call = {"tool": "nothing", "arguments": {"text": "a b " * 900}}
                calls.append(httpx.post(f"{url}/v1/calls", json=call, headers=headers, trust_env=False).json()["id"])
        finally:
            process.send_signal(stop)
            if stop == signal.SIGKILL:
                process.wait()
            captured += process.communicate(timeout=60)[0]
    parsed = []
    for line in captured.splitlines():
        with suppress(ValueError):
            parsed.append(json.loads(line))
    assert len(captured.splitlines()) - len(parsed) <= (command == "serve"), "only the kill may tear a line"
    assert list(dict.fromkeys(each["call"] for each in parsed if "call" in each)) == calls
    (tmp_path / "captured").write_bytes(captured)
    verified = json.loads(regogate("audit", "verify", "--file", "captured", "--json", cwd=tmp_path).stdout)
    assert (verified["problems"], verified["unsigned"]) == ([], 0)


async def test_a_torn_checkpoint_in_a_kept_stream_is_no_alarm_but_an_empty_archive_is(log):
    path = log.folder / "stream.jsonl"
    await log.add(3)
    async with streaming(log, path):
        pass
    whole = path.read_text().splitlines()
    assert log.verify(kept=[whole[0], whole[1][:40], *whole]).problems == []
    assert log.verify(kept=[*whole, whole[1][:40]]).problems != []
    (empty := log.folder / "main-000000000004-000000000009-ab.jsonl").touch()
    assert log.verify(path, empty).problems == [f"the archive {empty.name} is empty"]
