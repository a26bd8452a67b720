"""Whenever nothing is unknown, all that bash, dash and zsh really do is in the structure."""

import pytest

from regogate.tools.syntax import shell
from support.shell_oracle import SHELLS, Oracle, compare


@pytest.mark.parametrize(
    ("seeds", "shells"),
    [(range(100), SHELLS), pytest.param(range(100, 1000), (*SHELLS, "zsh"), marks=pytest.mark.full)],
    ids=["quick", "with zsh"],
)
def test_generated_scripts(tmp_path, seeds, shells):
    counts, faults = compare(Oracle(tmp_path, shells), seeds)
    assert faults == []
    assert min(counts["known"], counts["programs"]) > len(seeds) / 4


@pytest.mark.parametrize("other", ["cd a && q x >o", "cd a && p y >o", "cd a && p >o", "p x >a/o", "cd a && p x >o2"])
def test_the_comparison_notices_another_program_argument_folder_or_file(tmp_path, other):
    oracle, text = Oracle(tmp_path), "cd a && p x >o"
    happened = oracle.run("bash", text)
    assert not oracle.missed(shell.read(text, []), *happened)
    assert oracle.missed(shell.read(other, []), *happened)
