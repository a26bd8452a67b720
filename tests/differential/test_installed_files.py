"""Reading, editing and writing back files from installed packages, all in one session, with no approval.

REGOGATE_DIFFERENTIAL_SEED and REGOGATE_DIFFERENTIAL_FILES choose other files, or more.
REGOGATE_DIFFERENTIAL_FOLDERS takes them from other folders, listed as in PATH.
"""

import os
import random
import re
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from differential import corpus
from differential.gate import TOKEN
from regogate.privacy.detection.network.constants import is_published

pytestmark = pytest.mark.full

SEED = int(os.environ.get("REGOGATE_DIFFERENTIAL_SEED", "1"))
COUNT = int(os.environ.get("REGOGATE_DIFFERENTIAL_FILES", "220"))
FOLDERS = [Path(folder) for folder in os.environ.get("REGOGATE_DIFFERENTIAL_FOLDERS", "").split(os.pathsep) if folder]
LINK = re.compile(r"https://([a-z]+\.[a-z][\w.-]*)(\S{0,24})")


def links_to_hide(text):
    return sum(not is_published(host, path) for host, path in LINK.findall(text.lower()))


def some_lines(chance, lines):
    """Choose up to three lines, from one that has a token if any has."""
    hiding = [number for number, (shown, real) in enumerate(lines) if shown != real]
    written = [number for number, (shown, _) in enumerate(lines) if shown.strip()]
    start = chance.choice(hiding or written or [0])
    return slice(start, start + chance.randint(1, 3))


def a_line_to_change(chance, lines):
    """Choose a line with a token, if any has one. Changing a line that has a secret is meant to need approval."""
    harmless = [number for number, line in enumerate(lines) if not may_hold_a_secret(*line)]
    hiding = [number for number in harmless if lines[number][0] != lines[number][1]]
    start = chance.choice(hiding or harmless or [len(lines)])
    return slice(start, start + 1)


def may_hold_a_secret(shown, real):
    kinds = set(TOKEN.findall(shown))
    return kinds & {"SECRET", "CARD", "BINARY"} or ("URL" in kinds and re.search(r"://\S*[@=]", real))


def work_on(agent, folder, name, chance):
    files = partial(agent.call, "files")
    path = files("search_files", path=folder, pattern="**/*").split("\n")[-1]

    text = files("read_text_file", path=path)
    files("write_file", path=path, content=text)
    agent.check_file(name)

    lines = text.split("\n")
    change = agent.choose_lines(lines, partial(a_line_to_change, chance))
    if lines[change]:
        lines[change] = ["  " + "\n".join(lines[change])]
    files("write_file", path=path, content="\n".join(["# Checked", *lines, "# The end\n"]))
    agent.check_file(name)

    lines = files("read_text_file", path=path).split("\n")
    copied = "\n".join(lines[agent.choose_lines(lines, partial(some_lines, chance))]).removesuffix("\r")
    files("edit_file", path=path, edits=[{"oldText": copied, "newText": f"{copied}\n# Edited"}])
    agent.check_file(name)


def test_files_from_installed_packages_are_read_edited_and_written_back(both):
    chosen = corpus.chosen(FOLDERS or corpus.installed_packages(), SEED, COUNT)
    files = {f"{number}/{name}": data for number, (_, name, data) in enumerate(chosen)}
    assert len(files) == COUNT
    assert FOLDERS or {sort for sort, _, _ in chosen} == corpus.SORTS.keys()

    def job(agent):
        root = agent.call("files", "list_allowed_directories").split("\n")[-1]
        for number, name in enumerate(files):
            agent.about = name
            work_on(agent, f"{root}/{number}", name, random.Random(f"{SEED} {name}"))

    gated = both.same(job, files)

    assert [step.about for step in gated.steps if step.seen.get("isError")] == []
    assert [name for name in files if b"# Edited" not in (both.workspace.files / name).read_bytes()] == []
    assert len(both.gate.sessions()) == 1
    links = sum(links_to_hide(data.decode(errors="replace")) for data in files.values())
    assert sum(map(links_to_hide, gated.shown)) < links / 10
    assert gated.tokens_sent.total() > COUNT
    assert gated.tokens_sent.keys() >= {"URL", "EMAIL", "HOST"}
    print(f"Seed {SEED}: {COUNT} files, {sum(map(len, files.values())):,} bytes")
    print(f"Sorts: {dict(Counter(sort for sort, _, _ in chosen))}\nTokens sent back: {dict(gated.tokens_sent)}")
