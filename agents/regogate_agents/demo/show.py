"""Plays the scenarios, or just stays up."""

import logging
import time
from pathlib import Path

from rich.console import Console

from regogate.runtime.serving import stop_signal
from regogate_agents.demo import stack


async def play(folder: Path, *, live: bool) -> bool:
    """Play every scenario, and return whether all came out right."""
    from regogate_agents.demo.scenarios import SCENARIOS  # Brings in the MCP SDK, which `serve` has no use for.
    from regogate_agents.demo.stage import Stage, Wrong, mcp_client

    logging.getLogger("regogate").setLevel(logging.CRITICAL)
    console, started, wrong = Console(highlight=False, markup=False), time.monotonic(), 0
    async with (
        stack.running(folder) as demo,
        mcp_client(demo.saved.url("agent"), demo.saved.keys["support-acme"]) as agent,
    ):
        console.print("Running as separate processes: " + ", ".join(demo.processes).replace("_", " ") + ".")
        console.print(
            "Stripe, the mail server and the firewall are sandboxes. The agent is a script on the MCP client."
        )
        stage = Stage(demo, agent, console, live)
        for number, scenario in enumerate(SCENARIOS, start=1):
            console.print(f"\n{number}. {scenario.__doc__}", style="bold")
            try:
                await scenario(stage)
            except Wrong as error:
                wrong += 1
                stage.say("WRONG", str(error), "bold red")
    summary = f"{len(SCENARIOS) - wrong} of {len(SCENARIOS)} scenarios came out right"
    console.print(f"\n{summary}, in {time.monotonic() - started:.1f} s.", style="bold red" if wrong else "bold green")
    return not wrong


async def serve(folder: Path) -> None:
    """Stay up until SIGTERM or Ctrl-C."""
    stop = stop_signal()
    async with stack.running(folder) as demo:
        print(
            f"The demo is up. Its addresses, keys and process ids are in {demo.folder / 'demo.json'}\n"
            f"  MCP       {demo.saved.url('agent')}/mcp\n"
            f"  console   {demo.saved.url('operator')} (sign in with the key of approver-1 or operator)\n"
            f"  policy    {demo.config.policy.bundle or demo.config.policy.folder} (edits are live)\n"
            f"  model     {demo.saved.url('model')} (a script, for `regogate ask --base-url`)",
            flush=True,
        )
        await stop.wait()
