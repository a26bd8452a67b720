"""The command line of `regogate demo`."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer


def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Play nothing, and stay up until stopped.")] = False,
    folder: Annotated[
        Path | None, typer.Option("--dir", help="Keep the state here; a second start resumes it.")
    ] = None,
    live: Annotated[bool, typer.Option("--live", help="Use Claude, with ANTHROPIC_API_KEY, not the script.")] = False,
) -> None:
    """Show the gate at work, on sandboxes.

    Exits 0 only if every scenario came out right.
    """
    from regogate.runtime import serving
    from regogate_agents.demo import show

    with ExitStack() as stack:
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="regogate-demo-")))
        if serve:
            serving.run(show.serve(folder), name="demo")
        elif not serving.run(show.play(folder, live=live), name="demo"):
            raise typer.Exit(1)
