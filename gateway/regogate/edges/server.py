"""Starts a gateway from its config, runs its chores, and stops it."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from regogate.config import Config
from regogate.core.executors.dispatch import Executors
from regogate.core.reconciler import Reconciler
from regogate.edges.assembly import Gateway
from regogate.edges.console import mount
from regogate.edges.reloading import Reloader
from regogate.identity.directory import Directory
from regogate.ledger import tallies
from regogate.ledger.audit import stream
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.keyring import Keyring
from regogate.ledger.replicas import Replicas
from regogate.ledger.store import Store, Unavailable
from regogate.policy.connection import connected_policy
from regogate.privacy.names import NameFinder
from regogate.privacy.vault.service import Vault
from regogate.protocol.errors import SetupError
from regogate.runtime import grant_keys
from regogate.runtime.files import Watcher
from regogate.runtime.metrics import Metrics
from regogate.runtime.serving import DRAIN_SECONDS, background, listening
from regogate.runtime.spans import Spans
from regogate.runtime.workers.group import ALONE, Group
from regogate.tools.catalog import Catalog

log = logging.getLogger(__name__)

_CHORE_SECONDS = 0.5


@asynccontextmanager
async def gateway(config: Config, config_path: Path, group: Group = ALONE) -> AsyncIterator[Gateway]:
    """Serve both ports while inside the block. Raises `SetupError` before listening if anything is amiss."""
    key_edits = Watcher(lambda: [config.keys_file])
    config_edits = Watcher(lambda: [config_path, config.tools_file, *grant_keys.paths_in(config.secrets_folder)])
    directory, catalog, metrics = Directory(config), Catalog(config), Metrics()
    keyring = Keyring.load(config.secrets_folder)

    # Parts stop in the reverse order: ports close, calls drain, the log is signed and sent, OPA and the store go.
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        stream_target = stack.enter_context(stream.reserved(config.audit.stream))  # Before any child inherits it.
        names = await enter(NameFinder(config.tokens.names)) if config.tokens.names else None
        spans = Spans()
        stack.push_async_callback(asyncio.to_thread, spans.close)
        executors = await enter(Executors(config))
        store = await enter(Store(config.store.location))
        await store.write(keyring.claim)
        await enter(directory.with_provider(store))
        policy = await enter(connected_policy(config, metrics))

        replicas = Replicas(store)
        audit = AuditLog(config.instance, store, keyring, config.audit, replicas)
        stack.push_async_callback(replicas.leave)
        await audit.start()
        if stream_target is not None:
            await enter(stream.streaming(stream_target, store, keyring, metrics, lambda: replicas.leads))
        stack.push_async_callback(group.drained)
        stack.push_async_callback(audit.sign_if_grown)
        vault = Vault(config.tokens, store, keyring, names)
        parts = Gateway(
            config, store, keyring, audit, replicas, directory, catalog, vault, policy, executors, metrics, spans
        )
        (reloader := Reloader(config_path, config, directory, catalog, executors, metrics)).catch_up()
        await parts.recovery.start()
        stack.push_async_callback(_if_possible, parts.deliveries.store)
        stack.push_async_callback(_if_possible, parts.definitions.save)
        stack.push_async_callback(parts.intake.drain, DRAIN_SECONDS)
        await enter(
            background(
                audit.sign_regularly(),
                parts.retention.run_regularly(replicas),
                parts.arrivals.watch(),
                *map(_regularly, (parts.recovery.recover, parts.recovery.sweep, parts.deliveries.store)),
                _regularly(parts.definitions.save),
                _reconcile(parts.reconciler, catalog),
                _regularly(parts.webhook.send_due, lambda: replicas.leads),
                _regularly(partial(tallies.catch_up, store), lambda: replicas.leads, tallies.EVERY_SECONDS),
                _follow_keys(key_edits, config.keys_file, directory),
                _follow_config(config_edits, reloader),
            )
        )

        mount(operator_app := parts.operator_api(group).application(), parts.operations, config)
        ports = {
            "operator": (config.operator_port, operator_app),
            "agent": (config.agent_port, parts.agent_api(group).application()),
        }
        for name, (port, app) in ports.items():
            # An agent that has hung up has read no outcome. Its call is a task apart, and goes on.
            tls = port.tls.context() if port.tls else None
            at, sockets = port.listen, await group.sockets(name)
            await enter(listening(app, at.host, at.port, tls, cancel_on_hang_up=name == "agent", sockets=sockets))
            log.info("%s port on %s", name, port.url)
            if not port.tls and not port.listen.is_loopback:
                log.warning("the %s port is open to the network without TLS, so keys travel in clear", name)
        # A full collection stops every call, and most of what it would walk is code that was just loaded.
        gc.collect()
        gc.freeze()
        gc.set_threshold(20_000, 20, 20)
        yield parts


async def _if_possible(chore: Callable[[], Awaitable[None]]) -> None:
    with suppress(Unavailable):
        await chore()


async def _regularly(
    chore: Callable[[], Awaitable[None]], is_ours: Callable[[], bool] = lambda: True, seconds: float = _CHORE_SECONDS
) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            if is_ours():
                await chore()
        except Unavailable:
            continue  # Calls and /readyz report this, and the work keeps until the next turn.
        except SetupError as error:
            log.critical("%s", error)
            raise
        except Exception:
            log.exception("a regular chore failed, and will be tried again")


async def _reconcile(reconciler: Reconciler, catalog: Catalog) -> None:
    """Each executor has a chore, also one that is added later, so that one that hangs delays no other."""
    started: set[str] = set()
    async with AsyncExitStack() as chores:
        while True:
            for name in {tool.executor for tool in catalog.tools.values()} - started:
                started.add(name)
                await chores.enter_async_context(background(_regularly(partial(reconciler.check_due, name))))
            await asyncio.sleep(_CHORE_SECONDS)


async def _follow_config(watcher: Watcher, reloader: Reloader) -> None:
    async for _ in watcher.changes():
        reloader.reload()


async def _follow_keys(watcher: Watcher, path: Path, directory: Directory) -> None:
    async for _ in watcher.changes():
        try:
            directory.reload()
        except (SetupError, OSError) as error:
            log.error("%s can't be used, and no key works until it is corrected: %s", path.name, error)
        else:
            log.info("%s reloaded", path.name)
