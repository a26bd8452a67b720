"""Makes a change to both the file and the device, or to neither, and finds out later which it was."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field

from regogate.executor import Call, Failed, NoEffect, Unknown
from regogate_agents.wireguard.config import Config
from regogate_agents.wireguard.folder import Mark
from regogate_agents.wireguard.host import Command, Host, Interface
from regogate_agents.wireguard.state import State, in_order

_MARKS_KEPT = 100


@dataclass(frozen=True)
class Change:
    """A plan. `undo` must be harmless wherever `steps` stopped."""

    before: Interface | None
    after: Interface
    steps: list[Command]
    undo: list[Command]
    peer: str | None = None
    routes: list[str] = field(default_factory=list)
    """The networks whose routes come or go."""

    @property
    def old_config(self) -> Config | None:
        """None for a new interface."""
        return self.before.config if self.before else None


async def make(call: Call[Host], change: Change) -> None:
    """Return once the file and the device both show the change. Raises `Failed` only if neither does."""
    host, name = call.client, change.after.name
    mark = Mark(
        peer=change.peer,
        routes=change.routes,
        before=_fingerprints(
            change.old_config, change.before.live if change.before else None, change.peer, change.routes
        ),
        after=_fingerprints(change.after.config, change.after.live, change.peer, change.routes),
    )
    try:
        _note(call, change, mark)
        host.folder.swap(name, change.old_config, change.after.config)
    except OSError as error:
        raise await _rolled_back(host, change, mark, f"The config can't be written: {error.strerror}.") from None
    try:
        # A step that hangs raises Unknown. It may yet land, so undoing it would prove nothing.
        for step in change.steps:
            await host.run(step)
    except Failed as error:
        raise await _rolled_back(host, change, mark, str(error)) from None
    if await _read_back(host, name, mark) != mark.after:
        raise await _rolled_back(host, change, mark, "The change did not show when it was read back.")
    with suppress(OSError, Failed):  # The change stands without this.
        _note(call, change, mark.model_copy(update={"confirmed": True}))


async def find(call: Call[Host], interface: str) -> Mark:
    """Return the call's mark if its change stands. Raises `NoEffect` if it was never made, and else `Unknown`."""
    host = call.client
    async with host.changing:
        if not (mark := host.folder.notes(interface).calls.get(call.id)):
            raise NoEffect("The executor never began this change.")
        found = await _read_back(host, interface, mark)
    if found == mark.after:
        return mark
    if mark.confirmed:
        raise Unknown("The change was made, but somebody has altered it since. An operator must settle the call.")
    # A program that outlived a crash of the executor may still be at work.
    if found == mark.before and call.age_seconds > 6 * host.settings.timeout_seconds:
        raise NoEffect("Neither the config nor the interface shows this change.")
    raise Unknown(f"The change is not whole in both the config and the device of {interface}.", code="half_made")


def _note(call: Call[Host], change: Change, mark: Mark) -> None:
    notes = call.client.folder.notes(change.after.name)
    notes.calls = dict(list((notes.calls | {call.id: mark}).items())[-_MARKS_KEPT:])
    known = change.before.peers if change.before else {}
    notes.names = {key: name for key, name in notes.names.items() if key in known}
    notes.names |= {key: peer.name for key, peer in change.after.config.state.peers.items() if peer.name}
    call.client.folder.save_notes(change.after.name, notes)


async def _rolled_back(host: Host, change: Change, mark: Mark, problem: str) -> Failed | Unknown:
    # The file comes last, since wg-quick needs it to take an interface down.
    if (await _read_back(host, change.after.name, mark))[1] != mark.before[1]:
        for step in change.undo:
            with suppress(Failed):
                await host.run(step)
    with suppress(OSError, Failed):
        host.folder.swap(change.after.name, change.after.config, change.old_config)
    if await _read_back(host, change.after.name, mark) == mark.before:
        return Failed(f"{problem} Everything is as it was before.")
    return Unknown(f"{problem} A part of the change could not be undone. Tell the user.", code="half_made")


async def _read_back(host: Host, interface: str, mark: Mark) -> tuple[str, str]:
    try:
        return _fingerprints(host.folder.config(interface), await host.live(interface), mark.peer, mark.routes)
    except Failed as error:
        raise Unknown(f"The change could not be read back. {error}") from None


def _fingerprints(config: Config | None, live: State | None, peer: str | None, routes: list[str]) -> tuple[str, str]:
    return _fingerprint(config.state if config else None, peer, routes), _fingerprint(live, peer, routes)


def _fingerprint(state: State | None, peer: str | None, routes: list[str]) -> str:
    """Hash the part that a change is about, so that other edits don't hide it."""
    if not state:
        return "absent"
    if peer:
        found = state.peers.get(peer)
        routed = sorted({str(route.network) for route in state.routes} & set(routes))
        parts: list[object] = [found and [found.preshared_key, in_order(found.networks)], routed]
    else:
        parts = [state.public_key, state.port, sorted(str(each) for each in state.addresses if not each.is_link_local)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()
