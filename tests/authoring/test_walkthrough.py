"""Follows docs/changing-policy.md."""

import json
import re
import subprocess

import pytest

from support.commands import REPOSITORY, environment, regogate, started

pytestmark = pytest.mark.full


def test_from_a_blocked_partner_to_a_signed_release(tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (REPOSITORY / "docs/changing-policy.md").read_text(), re.DOTALL)
    (_, start), *steps, (_, lines), (_, last) = blocks
    folder = tmp_path / "night"

    def with_demo(script, *options):
        with started(*start.split()[1:], cwd=tmp_path, ready=(folder / "demo.json").exists):
            return subprocess.run(
                ["sh", *options, "-c", script], cwd=tmp_path, env=environment(), capture_output=True, text=True
            )

    first = with_demo("".join(text for _, text in steps), "-e")
    assert first.returncode == 0, first.stdout + first.stderr
    assert "No rule can allow" not in first.stdout
    for said in (
        r"who +netops",
        r"opnsense_block_ip: allow under",
        r"opnsense_block_ip: deny \(protected_network\) under",
        r"address: 198\.51\.100\.(?!23\n)\d+\n",
        r"0 failed",
        r"opnsense_block_ip +allow +deny \(protected_network\) +stricter +1 ",
        r"changes 1 of 2 verdicts",
    ):
        assert re.search(said, first.stdout), said
    replay = regogate("policy", "replay", "--bundle", "release.tar.gz", "--json", cwd=folder)
    assert (replay.returncode, json.loads(replay.stdout)["changed"]) == (3, 1)

    config = folder / "regogate.yaml"
    config.write_text(config.read_text().replace("\npolicy:\n", f"\npolicy:\n{lines}"))
    second = with_demo("".join(line for line in steps[0][1].splitlines(True) if "call" not in line) + last)
    assert re.findall(r"^(succeeded|denied)  call_", second.stdout, re.MULTILINE) == ["succeeded", "denied"], (
        second.stderr
    )
    (record,) = json.loads(regogate("audit", "list", "--status", "denied", "--json", cwd=folder).stdout)["records"]
    assert f"revision {record['policy_revision']}" in first.stdout
