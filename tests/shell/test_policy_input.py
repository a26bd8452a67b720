"""`input.shell` in a real gateway. The tools are stand-ins that only note their arguments."""

import re
from typing import Annotated

import pytest

from regogate.executor import Executor, Foreign, Syntax, WrapperSettings, adopt
from support.permits import ask, say, site_for_local_tools
from support.site import PERMISSIONS, codes

RULES = """
allow contains "any" if input.tool.service in {"kit", "wrapped", "local"}

vouch contains "target" if input.tool.service in {"kit", "wrapped", "local"}

deny contains "removes" if {
	some script in input.shell
	some command in script.commands
	command.name == "rm"
}
"""
TOOLS = [("kit_run", "command"), ("kit_job", "line"), ("wrapped_run", "command"), ("wrapped_job", "line")]


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    kit, wrapped, received = Executor("kit"), Executor("wrapped"), []

    @kit.tool()
    async def run(command: str) -> None:
        """Run a command."""
        received.append({"command": command})

    @kit.tool()
    async def job(line: Annotated[str, Syntax("shell")], command: Annotated[str, Syntax("none")] = "rm") -> None:
        """Run a line."""
        received.append({"line": line})

    async def note(arguments, _):
        received.append(arguments)

    offered = [
        Foreign(tool, "A tool.", {"type": "object", "properties": {name: {"type": "string"}}}, {}, note)
        for tool, name in (("run", "command"), ("job", "line"))
    ]
    settings = WrapperSettings(tools={"run": {}, "job": {"arguments": {"line": {"syntax": "shell"}}}})
    assert adopt(wrapped, settings, offered) == []
    permissions = [*PERMISSIONS, "kit.run", "kit.job", "wrapped.write", "local.call", "sessions.user"]
    async with site_for_local_tools(
        tmp_path_factory.mktemp("shell"),
        RULES,
        more={"kit": (kit, {}), "wrapped": (wrapped, {})},
        principals={"acme": {"permissions": permissions}},
    ) as site:
        site.received = received
        yield site


async def scripts(site, response):
    return [
        (
            script["path"],
            [[word["value"] for word in (each["program"], *each["arguments"])] for each in script["commands"]],
            script["unknown"],
        )
        for script in (await site.question(response)).get("shell", ())
    ]


@pytest.mark.parametrize(("tool", "name"), TOOLS)
async def test_an_executors_command_is_judged_and_arrives_unchanged(site, tool, name):
    site.received.clear()
    assert codes(await site.call(tool, **{name: "ls; nice r''m x"})) == ["removes"]
    assert site.received == []

    text = " echo  'rm' \\\n x\n"
    allowed = await site.call(tool, **{name: text})
    assert (allowed.json()["status"], site.received) == ("succeeded", [{name: text}])
    assert await scripts(site, allowed) == [([name], [["echo", "rm", "x"]], [])]
    service, operation = tool.split("_")
    assert (await site.question(allowed))["call"][service][operation]["arguments"][name] == text


async def test_a_local_tools_command_is_judged_with_its_tokens_restored(site):
    refused = await ask(site, "run", {"command": "nice rm x"})
    assert (codes(refused), refused.json()["arguments"]) == (["removes"], None)

    token = re.search(r"EMAIL_\w{12}", (await say(site, "Look for zoe@customer.example", who="acme")).text)[0]
    permit = await ask(site, "run", {"command": f"grep {token} f"})
    assert permit.json()["arguments"] == {"command": "grep zoe@customer.example f"}
    assert await scripts(site, permit) == [(["command"], [["grep", "zoe@customer.example", "f"]], [])]


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("run", {"command": ["sh", "-c", "a; b"]}, [(["command"], [["sh", "-c", "a; b"], ["a"], ["b"]], [])]),
        ("run", {"cmd": "a", "args": ["b; c", 1]}, [(["cmd"], [["a", "b; c", None]], [])]),
        ("run", {"cmd": "a b", "args": ["c"]}, [(["cmd"], [["a", "b"]], ["dynamic_command"])]),
        ("run", {"command": "a", "command_args": ["b"]}, [(["command"], [["a", "b"]], [])]),
        ("run", {"cmd": "a", "args": ["b"], "arguments": ["c"]}, [(["cmd"], [["a", None]], [])]),
        ("run", {"commands": ["a", "b"]}, [(["commands", 0], [["a"]], []), (["commands", 1], [["b"]], [])]),
        ("run", {"steps": [{"command_line": "a"}]}, [(["steps", 0, "command_line"], [["a"]], [])]),
        ("run", {"script": "a"}, []),
        ("run_shell", {"script": "a"}, [(["script"], [["a"]], [])]),
        ("run", {"command": "a {b,c}"}, [(["command"], [["a", "b", "c"]], ["shell_dependent"])]),
        ("bash", {"command": "a {b,c}"}, [(["command"], [["a", "b", "c"]], [])]),
    ],
)
async def test_which_arguments_are_read(site, tool, arguments, expected):
    assert await scripts(site, await ask(site, tool, arguments)) == expected


async def test_a_calls_scripts_share_the_bounds(site):
    found = await scripts(site, await ask(site, "run", {"commands": ["a;" * 300] * 3}))
    assert [(len(commands), unknown) for _, commands, unknown in found] == [
        (300, []),
        (200, ["too_large"]),
        (0, ["too_large"]),
    ]
