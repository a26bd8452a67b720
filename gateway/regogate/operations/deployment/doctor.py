"""Checks each part of a deployment, and says what to do about any that is unfit."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import httpx
from prometheus_client.parser import text_string_to_metric_families

from regogate.config import Config
from regogate.core.executors.dispatch import Executors
from regogate.identity import api_keys
from regogate.identity.directory import Directory
from regogate.identity.issuer import Issuer
from regogate.identity.jwks import KeySet
from regogate.identity.oidc import CALLBACK
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import NoStore, snapshot
from regogate.operations.deployment import doctor_identity
from regogate.operations.deployment.local import client_for
from regogate.operations.deployment.pinning import declared, published
from regogate.policy import features, observing, shipped, standing
from regogate.policy.client import Policy
from regogate.policy.source import Source
from regogate.privacy.names.process import NOT_CACHED, ModelProcess
from regogate.privacy.vault import word_lists
from regogate.protocol.calls import Refusal
from regogate.protocol.errors import RegogateError, SetupError
from regogate.protocol.manifest import Manifest
from regogate.protocol.permits import LOCAL
from regogate.runtime.metrics import Metrics
from regogate.runtime.programs import OPA
from regogate.tools import differences, pins
from regogate.tools.catalog import Catalog

Level = Literal["ok", "warning", "error"]
Notes = list[tuple[Level, str]]
_CODING = "regogate/policy/coding/"


@dataclass(frozen=True)
class Finding:
    """One thing that was checked."""

    part: str
    level: Level
    message: str


async def examine(config_path: Path, config: Config) -> list[Finding]:
    """Run every check. Nothing is changed."""
    checks: dict[str, Callable[[Config], Awaitable[Notes]]] = {
        "keys": _keys,
        "identity": _identity,
        "secrets": _secrets,
        "tools": _tools,
        "tokens": _tokens,
        "names": _names,
        "policy": _remote_policy if config.policy.url else _own_policy,
        "retention": _retention,
        "gateway": _gateway,
        **{f"executor {name}": partial(_executor, config_path=config_path, name=name) for name in config.executors},
    }
    findings = []
    for part, check in checks.items():
        try:
            findings += [Finding(part, *note) for note in await check(config)]
        except (RegogateError, OSError) as error:
            findings.append(Finding(part, "error", str(error)))
    return findings


async def _keys(config: Config) -> Notes:
    Directory(config)
    keys = api_keys.load(config.keys_file)
    owners, named = {key.owner for key in keys}, config.principals.keys() | config.operators.keys()
    notes: Notes = [("ok", f"{len(keys)} on file")]
    notes += [("warning", f"{name} has no key; run `regogate keys add {name}`") for name in sorted(named - owners)]
    notes += [("warning", f"{name} has a key but is not in the config") for name in sorted(owners - named)]
    return [*notes, *doctor_identity.role_typos(config)]


async def _identity(config: Config) -> Notes:
    if not (identity := config.identity):
        return []
    async with Issuer(identity) as issuer:
        if not (count := await KeySet(identity, issuer).fetch()):
            return [("error", f"{identity.issuer} publishes no asymmetric signing key that can be used")]
        notes: Notes = [("ok", f"{identity.issuer} answers; signing keys: {count}")]
        if identity.console:
            identity.console.secret()
            await issuer.endpoint("authorization_endpoint")
            await issuer.endpoint("token_endpoint")
            console = config.operator_port.public_url or config.operator_port.url
            notes.append(("ok", f"the console can sign in, if {console}{CALLBACK} is registered as its redirect URI"))
    if identity.agents and not config.agent_port.public_url and not config.agent_port.listen.is_loopback:
        notes.append(("warning", f"MCP clients are told of {config.agent_port.url}; set agent_port.public_url"))
    return [*notes, *doctor_identity.open_ports(identity)]


async def _secrets(config: Config) -> Notes:
    keyring = Keyring.load(config.secrets_folder)
    notes: Notes = [("ok", "the keyring is readable")]
    try:
        with snapshot(config.store.location) as view:
            keyring.check(view)
        notes = [("ok", "the keyring opens the store")]
    except NoStore as error:
        notes.append(("ok", str(error)))
    if config.secrets_folder.stat().st_mode & 0o007:
        notes.append(("warning", f"other users can enter {config.secrets_folder}; run `chmod 700` on it"))
    return notes


async def _tools(config: Config) -> Notes:
    catalog = Catalog(config)
    notes: Notes = [("ok", f"{len(catalog.tools) + len(catalog.local_tools)} pinned")]
    if catalog.is_local_taken and (callers := doctor_identity.local_callers(config)):
        taken = f"an executor or its service is named `{LOCAL}`"
        notes.append(("error", f"{taken}, so every local tool of {', '.join(callers)} is denied; rename it"))
    return [*notes, *doctor_identity.useless_permissions(config, catalog)]


async def _tokens(config: Config) -> Notes:
    words = sum(map(len, word_lists.read(config.tokens).values()))
    notes: Notes = [("ok", f"the built-in kinds, {words:,} listed words and {len(config.tokens.patterns)} patterns")]
    if shown := config.tokens.unsafe_show:
        notes.append(("warning", f"tokens.unsafe_show lets {', '.join(sorted(shown))} reach the model and the log"))
    catalog = Catalog(config)
    strangers = [name for name in config.tokens.tools if not catalog.get(name)]
    return notes + [("warning", f"tokens.tools.{name} is not a pinned tool") for name in sorted(strangers)]


async def _names(config: Config) -> Notes:
    if not (names := config.tokens.names):
        return []
    try:
        async with ModelProcess(names, may_download=False) as model:
            return [("ok", f"{names.model} loads, and finds {' and '.join(sorted(model.kinds))}")]
    except SetupError as error:
        return [("warning" if str(error).endswith(NOT_CACHED) else "error", str(error))]


async def _own_policy(config: Config) -> Notes:
    source = Source(config.policy, opa := await OPA.find(), Metrics())
    built = await asyncio.to_thread(source.read)
    what = "the signed bundle verifies" if config.policy.bundle else "the folder builds"
    notes: Notes = [("ok", f"{what} as revision {built.revision[:12]}, with {opa}")]
    left_out = await asyncio.to_thread(standing.warnings, built, config, opa)
    if doctor_identity.local_callers(config) and not any(name.startswith(_CODING) for name in built.files):
        lack = "so a coding agent's hook is denied every tool that no rule of yours allows"
        advice = f"{features.UPGRADE}, or copy it from {shipped.FOLDER}"
        notes.append(("warning", f"there is no package `coding`, {lack}; {advice}"))
    return notes + [("warning", warning) for warning in (*built.warnings, *left_out)]


async def _remote_policy(config: Config) -> Notes:
    async with Policy.at_url(config.policy, Metrics()) as policy:
        try:
            revision = await policy.probe()
        except Refusal as refusal:
            return [("error", f"{config.policy.url}: {refusal.detail}")]
    notes: Notes = [
        ("ok", f"OPA answers with revision {revision[:12]}")
        if revision
        else ("warning", "OPA answers, but its bundle has no revision for the audit log to record")
    ]
    strangers = standing.strangers("observe.principals", {*policy.last_observed.principals} - {"*"}, config)
    return notes + [("warning", warning) for warning in (*observing.warnings(policy.last_observed), *strangers)]


async def _retention(config: Config) -> Notes:
    periods = {"records": config.retention.audit_days, "real values": config.retention.data_days}
    kept = [f"{what} {f'for {days:g} days' if days else 'for ever'}" for what, days in periods.items()]
    return [
        ("ok", f"the store keeps {' and '.join(kept)}" + "; see `retention` in the manual" * (None in periods.values()))
    ]


async def _gateway(config: Config) -> Notes:
    notes: Notes = []
    for name, port in (("agent_port", config.agent_port), ("operator_port", config.operator_port)):
        if port.tls:
            port.tls.context()
        elif not port.listen.is_loopback:
            notes.append(("warning", f"{name} is open to the network without TLS; add {name}.tls"))
    try:
        with client_for(config.agent_port) as client:
            parts = client.get("/readyz").json()
        with client_for(config.operator_port) as client:
            notes += _in_metrics(client.get("/metrics").text)
    except (httpx.HTTPError, ValueError):
        return [*notes, ("warning", f"not running at {config.agent_port.url}; start it with `regogate up`")]
    if down := [part for part in ("policy", "store") if not parts.get(part)]:
        return [*notes, ("error", f"running, but the test query to its {' and '.join(down)} fails, so no call can run")]
    return [*notes, ("ok", f"ready at {config.agent_port.url}")]


def _in_metrics(text: str) -> Notes:
    """Return what the running gateway says of itself. After a refused edit, the files on disk say something else."""
    raised = [each for family in text_string_to_metric_families(text) for each in family.samples if each.value]
    notes: Notes = []
    if any(each.name == "regogate_config_stale" for each in raised):
        notes.append(("warning", "some of the config is not in force; its log says which, and whether to restart it"))
    if observed := [_counted(each.value, each.labels["kind"]) for each in raised if each.name == "regogate_observed"]:
        notes.append(("warning", f"running with a policy that only observes {' and '.join(observed)}; see the console"))
    return notes


def _counted(count: float, noun: str) -> str:
    return f"every {noun}" if math.isinf(count) else f"{count:.0f} {noun}{'s' * (count > 1)}"


async def _executor(config: Config, config_path: Path, name: str) -> Notes:
    async with Executors(config) as executors:
        try:
            manifest = await published(executors, name)
        except Refusal as refusal:
            if refusal.reason.code != "executor_unreachable":
                raise
            where = f" at {url}" if (url := config.executors[name].url) else ""
            stopped: Notes = [("warning", f"no answer{where}: {refusal.reason.message}")]
            if not config.executors[name].type:
                return stopped
            manifest, found = await declared(config_path, config, name, "--check")
            _require_pinned(config, name, manifest)
            return [("ok", "matches its pins, and passes its checks when tried here"), *_found(found), *stopped]
        _require_pinned(config, name, manifest)
        check = await executors.inspect(name, "check")
    passed = "matches its pins" + (", and passes its check of the back end" if check["checked"] else "")
    return [("ok", passed), *_found(check.get("found"))]


def _found(text: str | None) -> Notes:
    return [("ok", text)] if text else []


def _require_pinned(config: Config, name: str, manifest: Manifest) -> None:
    if drift := differences.between(name, pins.load(config.tools_file).get(name), manifest):
        listed = ", ".join(f"{tool} {change.how}" for tool, change in drift.items())
        raise RegogateError(f"differs from its pins ({listed}); run `regogate tools pin`, or restart it")
