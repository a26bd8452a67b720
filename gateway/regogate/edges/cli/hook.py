"""`regogate hook`. `regogate.__main__` runs a hook itself, without loading this."""

import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from regogate.edges.cli.common import DEFAULT_CONFIG, ConfigPath, group, load
from regogate.edges.cli.remote import AgentUrl
from regogate.protocol.errors import SetupError

app = group("Govern the tools of Claude Code, Codex or Gemini CLI.")
Agent = Annotated[Literal["claude-code", "codex", "gemini"], typer.Argument(help="The agent.")]
Project = Annotated[
    Path | None, typer.Option(exists=True, file_okay=False, help="Only for this folder, not for every project.")
]


def _answer(context: typer.Context) -> None:
    from regogate.edges.hooks import process

    process.main([str(context.info_name), *context.args])


for _name, _title in {"claude-code": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI"}.items():
    app.command(
        _name,
        help=f"Answer one event of {_title} on standard input.",
        add_help_option=False,
        context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    )(_answer)


@app.command()
def install(
    agent: Agent,
    project: Project = None,
    config: ConfigPath = DEFAULT_CONFIG,
    url: AgentUrl = None,
    key_file: Annotated[Path | None, typer.Option(help="A file with the key. Without it, one is saved.")] = None,
    principal: Annotated[str, typer.Option(help="The config's principal to make a key for.")] = "coder",
    ca_file: Annotated[Path | None, typer.Option(exists=True, help="The CA of the gateway's certificate.")] = None,
    deadline: Annotated[int, typer.Option(min=1, max=86_400, help="Seconds that a call may wait for approval.")] = 300,
    only_print: Annotated[bool, typer.Option("--print", help="Print the settings, and change nothing.")] = False,
) -> None:
    """Add the hook to an agent's settings, and check its key.

    For Codex this also switches off web search and typing into running commands, which no hook sees.
    """
    from regogate.edges.hooks import Stop, keys
    from regogate.edges.hooks.connection import Connection
    from regogate.edges.hooks.hook import read_key
    from regogate.edges.hooks.settings import Installation
    from regogate.runtime.files import POLL_SECONDS, write_atomically

    local = load(config) if config.exists() or config != DEFAULT_CONFIG else None
    url = url or (local.agent_port.url if local else "http://127.0.0.1:8700")
    project = project and project.resolve()
    saved = (key_file or keys.usual_file(agent, project)).absolute()
    options = ["--url", url, "--key-file", str(saved), *(["--ca-file", str(ca_file.absolute())] if ca_file else [])]
    if local:
        own = (config, local.policy.folder, local.keys_file, local.tools_file, local.secrets_folder, local.store.path)
        logs = [Path(f"{local.store.path}-{end}") for end in ("wal", "shm") if local.store.path]
        options += [f"--protect={each.absolute()}" for each in (*own, *logs) if each]
    installation = Installation(agent, options, deadline, project, is_blank=only_print)
    if only_print:
        for path, document in installation.documents.items():
            typer.echo(f"# {path}", err=True)
            typer.echo(document.text.strip())
        typer.echo(f"# The key belongs in {saved}", err=True)
        return
    try:
        key, is_new = (read_key(str(key_file)), False) if key_file else keys.find(saved, local, principal)
        time.sleep(3 * POLL_SECONDS * is_new)  # Until a running gateway has noticed it.
        notes = keys.check(Connection(url, key, str(ca_file) if ca_file else None))
    except Stop as error:
        raise SetupError(str(error)) from None
    if not key_file:
        write_atomically(saved, f"{key}\n".encode())
    print(f"{'key in':9}  {saved}")
    for path, document in installation.documents.items():
        print(f"{'changed' if document.save() else 'unchanged':9}  {path}")
    print("", *installation.notes, *notes, f"From its next start, {agent} asks {url} before each tool.", sep="\n")


@app.command()
def uninstall(agent: Agent, project: Project = None) -> None:
    """Take the hook out of an agent's settings."""
    from regogate.edges.hooks import keys, settings

    project = project and project.resolve()
    print(*settings.uninstall(agent, project), sep="\n")
    if (saved := keys.usual_file(agent, project)).exists():
        print(f"The key in {saved} works until you revoke it, with `regogate keys revoke`.")
