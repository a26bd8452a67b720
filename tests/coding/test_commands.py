"""The verdict on each kind of shell command."""

import subprocess
from pathlib import Path

from coding.machine import verdicts
from regogate.policy import shipped


async def test_each_command_gets_the_verdict_that_it_is_listed_under(machine, judge):
    expected = {}
    for section in Path(__file__).with_name("commands.txt").read_text().split("\n## ")[1:]:
        verdict, *commands = section.strip().splitlines()
        expected |= dict.fromkeys(commands, verdict.split())
    said = await verdicts(judge, [*map(machine.shell, expected)])
    wrong = {
        command: verdict
        for (command, wanted), verdict in zip(expected.items(), said, strict=True)
        if not {*wanted} <= {*verdict.split()}
    }
    assert not wrong, "\n".join(map(str, wrong.items()))


def test_opa_itself_can_read_the_lists(opa):
    subprocess.run([opa, "check", "--bundle", shipped.FOLDER / "regogate/coding/lists"], env={}, check=True)
