"""Starts the demo's processes. None is restarted, so that people can try outages."""

import fcntl
import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from regogate.config import Config
from regogate.operations.deployment import processes
from regogate.policy.managed import managed_opa
from regogate.policy.source import history_of
from regogate.protocol.errors import SetupError
from regogate.runtime.children import Child
from regogate.runtime.files import write_atomically
from regogate.runtime.metrics import Metrics
from regogate.runtime.serving import listening
from regogate_agents.demo.folder import Saved, prepare
from regogate_agents.demo.scripted_model import ScriptedModel
from regogate_agents.mail.sandbox import MailSandbox
from regogate_agents.opnsense.sandbox import OpnsenseSandbox
from regogate_agents.payments.sandbox import PaymentsSandbox


@dataclass(frozen=True)
class Stack:
    """The running demo."""

    folder: Path
    config: Config
    saved: Saved
    payments: PaymentsSandbox
    mail: MailSandbox
    firewall: OpnsenseSandbox
    model: ScriptedModel
    processes: dict[str, Child]


@asynccontextmanager
async def running(folder: Path) -> AsyncIterator[Stack]:
    """Run the demo in `folder`. `demo.json` exists exactly while it is ready."""
    folder = folder.absolute()
    logs, ready_file = folder / "logs", folder / "demo.json"
    logs.mkdir(parents=True, exist_ok=True)
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        opa_log = stack.enter_context((logs / "opa.log").open("ab"))
        try:
            fcntl.flock(opa_log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(f"a demo is already running in {folder}") from None
        ready_file.unlink(missing_ok=True)
        config, saved = await prepare(folder)

        payments = PaymentsSandbox(saved.payments_key, folder / "sandbox" / "payments.jsonl")
        mail = MailSandbox(saved.smtp_password, folder / "sandbox" / "mail.jsonl")
        firewall = OpnsenseSandbox(saved.opnsense_key, saved.opnsense_secret, folder / "sandbox" / "opnsense.jsonl")
        model = ScriptedModel()
        sandboxes = {
            "payments": payments.application(),
            "mail": mail.application(),
            "opnsense": firewall.application(),
            "model": model.application(),
        }
        for server, application in sandboxes.items():
            await enter(listening(application, "127.0.0.1", saved.ports[server], drain=0.1))
        await enter(mail.listening(saved.ports["smtp"]))

        opa = await enter(
            managed_opa(
                config.policy,
                Metrics(),
                port=saved.ports["opa"],
                history=history_of(config),
                restart=False,
                output=opa_log,
            )
        )
        write_atomically(config.secrets_folder / "opa.token", opa.token.encode())
        children = await enter(processes.running(folder / "regogate.yaml", config, restart=False, logs=logs))
        started = {"opa": opa.process} | {name.replace(" ", "_"): child for name, child in children.items()}

        description = {
            "gateway": saved.url("agent"),
            **{server: saved.url(server) for server in ("operator", *sandboxes)},
            "payments_key": saved.payments_key,
            "opnsense_key": saved.opnsense_key,
            "opnsense_secret": saved.opnsense_secret,
            "keys": saved.keys,
            "pids": {name: child.pid for name, child in started.items()},
        }
        write_atomically(ready_file, json.dumps(description, indent=2).encode() + b"\n")
        stack.callback(ready_file.unlink, missing_ok=True)
        yield Stack(folder, config, saved, payments, mail, firewall, model, started)
