"""Exports verify with only the public key, and each way of tampering with one is named."""

import asyncio
import gzip
import json

import pytest

from regogate.ledger.audit import chain, checkpoints
from regogate.ledger.keyring import Keyring
from regogate.protocol.errors import RegogateError
from support.commands import regogate


@pytest.fixture
async def export(log):
    """The opening, a checkpoint, records 1 to 3, a checkpoint, records 4 to 6, and a checkpoint."""
    await log.add(3, text="é\u2028")
    await log.add(3)
    return log.export()


def following(line, **fields):
    record = json.loads(line)
    return chain.link("main", chain.Head(record["seq"], record["hash"]), 0, fields)[0].encode()


async def test_each_way_of_tampering_is_named(log, export):
    each = export
    for lines, problem in [
        ([*each[:3], each[3].replace(b"denied", b"failed"), *each[4:]], "record 2 of chain main was edited"),
        (each[:3] + each[4:], "record 2 of chain main is missing"),
        ([*each[:3], each[4], each[3], *each[5:]], "record 2 of chain main is out of order"),
        ([*each[:4], *each[3:]], "record 2 of chain main is out of order"),
        (each[:6], "records 4 to 6 of chain main are missing from the end of saved.jsonl"),
        ([*each[:8], each[8][:50]], "line 9 of saved.jsonl is not a record: it is cut short or damaged, and follows"),
        (each[:-1], "saved.jsonl has 2 checkpoints, and was written with 3"),
        (each[1:], "saved.jsonl does not begin with a signed opening"),
        (each[6:], "records 1 to 3 of chain main are missing"),
        ([*each[:8], following(each[7], event="forged")], "record 6 of chain main is not the one that a file's"),
        ([*each, following(each[8], event="forged")], "record 7 of chain main is past the signed end"),
        ([*each[:5], each[6], each[5], *each[7:]], "line 7 of saved.jsonl is out of order"),
    ]:
        assert any(found.startswith(problem) for found in log.verify(log.save(lines)).problems), problem
    assert log.verify(log.save(export)).problems == []


async def test_no_cut_and_no_removed_line_goes_unnoticed(log, export):
    data, path = b"\n".join(export), log.folder / "cut"
    for size in range(1, len(data), 41):
        path.write_bytes(data[:size])
        assert log.verify(path).problems, size
    for index in range(len(export)):
        assert log.verify(log.save(export[:index] + export[index + 1 :])).problems, index


async def test_files_verify_as_people_move_them(log, export):
    data, path = b"\n".join(export) + b"\n", log.folder / "moved"
    windows = data.replace(b"\n", b"\r\n")
    for moved in (b"\xef\xbb\xbf" + windows, gzip.compress(windows), data * 2):
        path.write_bytes(moved)
        report = log.verify(path)
        assert (report.problems, report.records, report.unsigned) == ([], 6, 0)
    path.write_bytes(windows.decode().encode("utf-16"))
    with pytest.raises(RegogateError, match="moved is not UTF-8"):
        log.verify(path)
    path.write_bytes(gzip.compress(data)[:-300])
    assert "missing from the end of moved" in " ".join(log.verify(path).problems)


async def test_exporting_does_not_vouch_for_what_the_gateway_never_signed(log, export):
    await log.sql("INSERT INTO audit (line) VALUES (?)", following(export[8], event="forged").decode())
    assert log.verify(log.save(log.export())).unsigned == 1


async def test_an_export_passed_off_as_a_stream_is_called_open_ended_and_a_kept_checkpoint_catches_it(log, export):
    opening = checkpoints.sign_opening(log.keyring, checkpoints.Opening("stream", {}), 0).encode()
    path = log.save([opening, *export[1:6]])
    assert (log.verify(path).problems, log.verify(path).open_ended) == ([], True)
    assert log.verify(path, kept=[export[-1].decode()]).problems == [
        "records 4 to 6 of chain main are missing from the end, though signed for"
    ]


async def test_two_files_that_tell_different_histories_do_not_verify_together(log, export):
    first = log.save(export, "first.jsonl")
    await log.sql("DELETE FROM audit WHERE seq > 3")
    await log.sql("DELETE FROM checkpoints WHERE id = 3")
    await log.add(4, type(log.audit)("main", log.store, log.keyring, log.config.audit), "other")
    second = log.save(log.export(), "second.jsonl")
    assert log.verify(second).problems == []
    for files in ((first, second), (second, first)):
        assert log.verify(*files).problems[0].startswith("record 6 of chain main is not the one")


async def test_the_command_needs_only_the_public_key(log, export, tmp_path_factory):
    async def run(*arguments, cwd, **options):
        return await asyncio.to_thread(regogate, "audit", *arguments, cwd=cwd, **options)

    await log.prune()
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    key, exported = await asyncio.gather(run("public-key", cwd=log.folder), run("export", cwd=log.folder))
    (elsewhere / "key.pem").write_text(key.stdout.replace("\n", "\r\n"), "utf-8-sig")
    stranger = checkpoints.as_pem(checkpoints.public_keys(Keyring.generate()))
    verify, piped = ("verify", "--from-start", "--file", "/dev/stdin"), {"cwd": elsewhere, "stdin": exported.stdout}
    whole, headless, wrong = await asyncio.gather(
        run(*verify, log.archives, "--public-key", "key.pem", **piped),
        run(*verify, "--public-key", "key.pem", **piped),
        run(*verify, log.archives, f"--public-key={stranger}", **piped),
    )
    assert (whole.returncode, whole.stdout) == (0, "Verified 7 records against 5 signed checkpoints.\n")
    assert (headless.returncode, "records 1 to 6 of chain main are missing from the start" in headless.stdout) == (
        1,
        True,
    )
    assert (wrong.returncode, "not signed with this gateway's key" in wrong.stdout) == (1, True)
