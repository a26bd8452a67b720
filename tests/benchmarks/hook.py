"""What the installed hook adds to one tool call: its two processes, from start to exit, against a real gateway."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.targets import Target, conclude
from regogate.edges.cli.common import print_table
from regogate_agents.demo.ports import free_port
from support.commands import is_ready, regogate, started

MILLISECONDS = 150
SOURCE = "def main():\n    return 0\n" * 80


def calls(project):
    file = str(project / "main.py")
    return {
        "a command": ("Bash", {"command": "cat main.py | wc -l"}, {"stdout": "160"}),
        "a read of 2 kB": ("Read", {"file_path": file}, {"file": {"content": SOURCE}}),
        "an edit": ("Edit", {"file_path": file, "old_string": "0", "new_string": "1"}, {"filePath": file}),
    }


def milliseconds(command, event, project, env):
    began = time.perf_counter()
    subprocess.run(command, input=json.dumps(event).encode(), cwd=project, env=env, check=True)
    return 1000 * (time.perf_counter() - began)


def measure(folder, rounds):
    """Return each call's times before and after its tool, and those of an empty Python."""
    gate, project, env = folder / "gate", folder / "project", {"HOME": str(folder / "home")}
    project.mkdir()
    (project / "main.py").write_text(SOURCE)
    regogate("init", gate).check_returncode()
    config, port = gate / "regogate.yaml", free_port()
    text = config.read_text().replace(":8700", f":{port}").replace(":8701", f":{free_port()}")
    config.write_text(text.replace(":8710", f":{free_port()}"))
    times, bare = {name: [] for name in calls(project)}, []
    with started("serve", cwd=gate, ready=lambda: is_ready(f"http://127.0.0.1:{port}")):
        unmoved = {"CLAUDE_CONFIG_DIR": "", "XDG_CONFIG_HOME": ""}
        regogate("hook", "install", "claude-code", "--deadline", 10, cwd=gate, **env, **unmoved).check_returncode()
        hooks = json.loads((folder / "home/.claude/settings.json").read_text())["hooks"]
        commands = {name: ["/bin/sh", "-c", hooks[name][0]["hooks"][0]["command"]] for name in hooks}
        for number in range(rounds):
            bare.append(milliseconds([sys.executable, "-c", "pass"], {}, project, env))
            for name, (tool, arguments, result) in calls(project).items():
                call = {"session_id": "one", "cwd": str(project), "tool_use_id": f"{tool}{number}"}
                call |= {"tool_name": tool, "tool_input": arguments}
                events = {"PreToolUse": call, "PostToolUse": call | {"tool_response": result}}
                times[name].append(
                    [
                        milliseconds(commands[on], each | {"hook_event_name": on}, project, env)
                        for on, each in events.items()
                    ]
                )
    return times, bare


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    with tempfile.TemporaryDirectory() as folder:
        times, bare = measure(Path(folder).resolve(), parser.parse_known_args()[0].rounds)
    python, rows, targets = statistics.median(bare), [], []
    for name, pairs in times.items():
        before, after, both = map(statistics.median, (*zip(*pairs, strict=True), [*map(sum, pairs)]))
        rows.append((name, f"{before:.0f}", f"{after:.0f}", f"{both:.0f}", f"{both / python:.1f}"))
        targets.append(Target(f"ms added to {name}", both, most=MILLISECONDS))
    print_table(
        ("MEDIAN, MS", "BEFORE", "AFTER", "BOTH", "TIMES PYTHON"),
        [*rows, ("python -c pass", "", "", f"{python:.0f}", "1.0")],
    )
    conclude(targets)


if __name__ == "__main__":
    main()
