"""Runs a script in a real shell, and compares what happened with what was read from it.

For a long run: `PYTHONPATH=tests python -m support.shell_oracle FIRST_SEED COUNT [SCRIPT…]`. With files, it
runs harmless excerpts of those, not generated scripts. It needs zsh, and also uses BusyBox's `ash` if that is there.
"""

import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from regogate.tools.syntax import shell
from support.shell_scripts import Scripts

WRAPPERS = "bash dash sh env nohup nice timeout setsid stdbuf xargs find flock"
SHELLS = ("bash", "dash")
STAND_IN = """#!/bin/sh
cd -P . && printf '%s\\0' "${{0##*/}}" "$PWD" "$@" > {log}/$$
exit {status}
"""


class Oracle:
    """A scratch folder, and a PATH with only wrappers and stand-ins that record how they were started."""

    def __init__(self, folder, shells=SHELLS):
        assert all(map(shutil.which, shells)), f"Install each of {shells}."
        self.root, self.shells = folder.resolve(), shells
        self.programs, self.log = self.root / "bin", self.root / "log"
        self.work = self.root / "1/2/3/4/5/6/work"
        self.home = self.work.with_name("home")
        for each in (self.programs, self.log, self.work / "a/b", self.work / "a/a", self.work / "b", self.home / "h"):
            each.mkdir(parents=True)
        for name in ("x.txt", "y.txt", "a/z.txt"):
            (self.work / name).write_text("a\nb\n")
        (self.work / "link").symlink_to("a/b")
        for name in {*WRAPPERS.split(), *shells}:
            (self.programs / name).symlink_to(shutil.which(name))
        for name, status in (("p", 0), ("q", 1), ("s", 0)):
            (self.programs / name).write_text(STAND_IN.format(log=self.log, status=status))
            (self.programs / name).chmod(0o755)
        self.given = self.files()

    def files(self):
        return {f"{folder}/{name}" for folder, _, names in os.walk(self.root / "1") for name in names}

    def run(self, program, text):
        """Return each stand-in that ran, as its name, folder and arguments, and the files that were made."""
        ended, held = os.pipe()  # Background commands keep it open too.
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        environment = {"PATH": str(self.programs), "HOME": str(self.home)}
        with subprocess.Popen(
            [self.programs / program, "-c", "--", text],
            cwd=self.work,
            env=environment,
            pass_fds=[held],
            start_new_session=True,
            **quiet,
        ) as process:
            os.close(held)
            select.select([ended], [], [], 10)
            os.close(ended)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        ran = [os.fsdecode(each.read_bytes()).split("\0")[:-1] for each in self.log.iterdir()]
        made = self.files() - self.given
        for each in (*made, *self.log.iterdir()):
            Path(each).unlink()
        for each in self.given:
            Path(each).write_text("a\nb\n")
        return [each for each in ran if each], made

    def missed(self, script, ran, made):
        """Return what happened and is not in `script`."""
        commands = script["commands"]
        return [
            *(each for each in ran if not any(self._is_listed(command, *each) for command in commands)),
            *(each for each in made if not any(self._writes(command, each) for command in commands)),
        ]

    def _is_listed(self, command, name, folder, *arguments):
        return (
            command["name"] == name
            and any(each is None or each == folder for each in self._folders(command))
            and self._match(command["arguments"], arguments)
        )

    def _writes(self, command, file):
        return any(
            folder is None or target is None or os.path.realpath(Path(folder, target)) == file
            for folder in self._folders(command)
            for target in (self._text(each["target"]) for each in command["redirections"] if each["mode"] == "write")
        )

    def _folders(self, command):
        return [text and os.path.realpath(self.work / text) for text in map(self._text, command["directories"])]

    def _text(self, word, key="value"):
        return f"{self.home}{word[key][1:]}" if word.get("home") else word[key]

    def _match(self, words, arguments):
        if not words:
            return not arguments
        word, *rest = words
        if word["value"] is None:
            return any(self._match(rest, arguments[at:]) for at in range(len(arguments) + 1))
        if arguments and arguments[0] == self._text(word) and self._match(rest, arguments[1:]):
            return True
        return (
            bool(arguments and "glob" in word)
            and fnmatchcase(arguments[0], self._text(word, "glob"))
            and (self._match(rest, arguments[1:]) or self._match(words, arguments[1:]))
        )


def compare(oracle, seeds, lines=()):
    """Return counts of what was tried, and each script that did more than was read from it."""
    counts, faults = Counter(), []
    for seed in seeds:
        text = Scripts(seed).excerpt(lines) if lines else Scripts(seed).next()
        counts["scripts"] += 1
        script = shell.read(text, [])
        if script["unknown"]:
            continue
        counts["known"] += 1
        for program in oracle.shells:
            ran, made = oracle.run(program, text)
            counts.update({"programs": len(ran), "files": len(made)})
            if program in ("dash", "ash") and shell.read(text, [], posix=True)["unknown"]:
                # dash expands no braces, so only the names of the programs must agree.
                missed = {each[0] for each in ran} - {each["name"] for each in script["commands"]}
            else:
                missed = oracle.missed(script, ran, made)
            if missed:
                faults.append((seed, program, text, missed))
    return counts, faults


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    real = [line for file in sys.argv[3:] for line in Path(file).read_text(errors="replace").splitlines(keepends=True)]
    shells = (*SHELLS, "zsh", *filter(shutil.which, ["ash"]))
    with tempfile.TemporaryDirectory() as scratch:
        counts, faults = compare(Oracle(Path(scratch), shells), range(first, first + count), real)
    print(*faults, dict(counts), f"{len(faults)} faults", sep="\n")
    sys.exit(bool(faults))
