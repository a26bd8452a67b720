"""The real model, through the real gateway."""

import asyncio
import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import psutil
import pytest

from regogate.config.tokens import NamesConfig
from regogate.privacy.names import NameFinder, process
from regogate.privacy.vault.scanner import splice
from regogate.protocol.errors import SetupError
from support import commands
from support.names import MODEL, python_with_names
from support.site import eventually, running_site, verdict

pytestmark = pytest.mark.full

# Names are in «». The last lines have none.
SENTENCES = """\
The parcel was signed for by «Ngozi Okonjo-Iweala» at noon.
Yesterday «J. R. van der Berg» met «Maria dos Santos» in Paris.
«Siobhán O'Connor»'s laptop was stolen.
It was «Nguyễn Thị Minh» who noticed the leak.
I spoke to «Дмитрий Иванов» about the lease.
Can «Hajnalka Fehér» review the contract today?
Who gave «서준 이» access to the payroll folder?
Tell «Priscila Santos» the car is ready.
Has anyone heard from «Priya» since Friday?
can you ask «maria gonzalez» about the refund
PLEASE CALL «PETER KOWALSKI» TODAY
Dr. «Yamamoto» will see you now.
We have every confidence in «Okonkwo».
The hire was in «Wanjiru»'s budget.
They sent in «Kwabena Ofori» instead.
Payee «Tomasz Adeyemi» Bank: Monzo
Dr «Dyson» will call back.
The Jenkins build failed after the Kafka upgrade.
Mark the invoice as paid.
Diagnosed with Crohn's disease in 2019.
i tried paypal but it did not work
Our office in Santa Clara closes at five.
Hugo Boss charged me twice.
Card declined at Kroger.
I was born in Zielona Góra.
We signed the contract with Schwab Böck GmbH yesterday.
Hurricane Milton delayed the van.
Tues works for me.
It went to user_maria yesterday.
""".splitlines()


@pytest.fixture(scope="module", autouse=True)
def python():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(process, "COMMAND", [str(python_with_names()), *process.COMMAND[1:]])
        yield python_with_names()


@pytest.fixture(scope="module")
async def site(python, tmp_path_factory):
    async with running_site(tmp_path_factory.mktemp("names"), tokens={"names": {"model": MODEL}}) as site:
        yield site


@pytest.fixture(scope="module")
def cached(site, python):
    """The model's folder in the cache."""
    ask = f"import huggingface_hub as hub; print(hub.try_to_load_from_cache({MODEL!r}, 'config.json'))"
    return Path(subprocess.check_output([python, "-c", ask], text=True).strip()).parent


def relabelled(cached, folder, change):
    for file in cached.iterdir():
        (folder / file.name).symlink_to(file)
    config = json.loads((cached / "config.json").read_text())
    labels = {index: change(label) for index, label in config["id2label"].items()}
    config |= {"id2label": labels, "label2id": {label: int(index) for index, label in labels.items()}}
    (folder / "config.json").unlink()
    (folder / "config.json").write_text(json.dumps(config))
    return NamesConfig(model=str(folder))


async def returned(site, value):
    site.executors["lab"].stock = value
    answer = await site.call("lab_read")
    assert verdict(answer) == (200, "succeeded", [])
    return answer.json()["result"]


@pytest.mark.parametrize("marked", SENTENCES)
async def test_names_are_hidden_whole_and_restored_exactly(site, marked):
    text = re.sub("[«»]", "", marked)
    hidden = await returned(site, text)
    assert re.sub(r"PERSON_\w+", "*", hidden) == re.sub(r"«.*?»", "*", marked)
    assert verdict(await site.call("lab_note", text=hidden)) == (200, "succeeded", [])
    assert site.lab_writes[-1]["note"] == text


async def test_a_token_is_no_name(site):
    text = "Yesterday PERSON_7k2m9xq4tbwd called about the lease."
    assert await returned(site, text) == text


async def test_every_name_in_one_long_sentence_is_hidden(site):
    text = "and then the parcel was handed over to Tomasz Adeyemi at the front desk " * 30
    assert not re.search("Tomasz|Adeyemi", await returned(site, text))


async def test_source_code_and_logs_stay_readable(site):
    source = Path(httpx.__file__).with_name("_auth.py").read_text()
    log = "".join(f"Mar 14 09:26:53 gw systemd[{n}]: Started Session {n} of Apache Tomcat.\n" for n in range(15_000))
    assert "PERSON_" not in await returned(site, source)
    assert "PERSON_" not in await returned(site, log)


async def test_a_cached_model_starts_with_no_network(cached, monkeypatch):
    asked = []
    async with await asyncio.start_server(lambda _, peer: asked.append(peer.close()), "127.0.0.1", 0) as hub:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.sockets[0].getsockname()[1]}")
        async with NameFinder(NamesConfig(model=MODEL)) as finder:
            assert finder.kinds == {"person"}
    assert asked == []


async def test_a_model_that_is_nowhere_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(SetupError, match="not in the cache, and could not be downloaded"):
        await NameFinder(NamesConfig(model=MODEL)).__aenter__()


async def test_a_folder_with_other_labels_finds_both_kinds(cached, tmp_path):
    config = relabelled(cached, tmp_path, lambda label: label.replace("PER", "SURNAME").replace("LOC", "STREET"))
    text = "Maria Silva moved to Baker Street last year."
    async with NameFinder(config) as finder:
        found = (await finder.find([text]))[text]
    assert splice(text, ((each, each.kind) for each in found)) == "person moved to street_address last year."


async def test_a_model_with_none_of_our_labels_is_refused(cached, tmp_path):
    with pytest.raises(SetupError, match=r"none of its labels .* is a person or a street"):
        await NameFinder(relabelled(cached, tmp_path, lambda label: label.replace("PER", "GENE"))).__aenter__()


async def test_pickled_weights_are_refused(cached, tmp_path):
    shutil.copy(cached / "config.json", tmp_path)
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(SetupError, match="no safetensors weights"):
        await NameFinder(NamesConfig(model=str(tmp_path))).__aenter__()


async def test_under_up_the_model_is_restarted_and_dies_with_the_gateway(site, python):
    def child_of(pid, word):
        return next((child for child, command in commands.children_of(pid).items() if word in command), None)

    await site.stop("gateway")
    command = [python, "-m", "regogate", "up", "--config", site.config_path]
    up = subprocess.Popen(command, env=commands.environment())
    try:
        await eventually(lambda: up.poll() is not None or commands.is_ready(site.config.agent_port.url), 180)
        gateway = child_of(up.pid, "serve")
        first = child_of(gateway, "names.worker")
        psutil.Process(first).kill()
        second = await eventually(lambda: (pid := child_of(gateway, "names.worker")) != first and pid)
        assert "Lindqvist" not in (await site.session("Find the order that Astrid Lindqvist placed."))["request"]
        psutil.Process(gateway).kill()
        await eventually(lambda: not commands.is_alive(second))
    finally:
        up.terminate()
        up.wait(60)
        await site.start("gateway")
