"""The demo's folder: made on the first start, and resumed after that."""

import json
import secrets
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ruamel.yaml import YAML

from regogate.config import Config, YamlFile
from regogate.identity import api_keys
from regogate.operations.deployment import pinning, scaffold
from regogate.policy import shipped
from regogate.protocol.errors import SetupError
from regogate.runtime.files import write_atomically
from regogate_agents.demo import ports

_BACK_ENDS = ("payments", "mail", "opnsense")
_SERVERS = ("agent", "operator", "opa", "smtp", "model", *_BACK_ENDS, *(f"{name}_executor" for name in _BACK_ENDS))


@dataclass
class Saved:
    """What must stay the same from one start to the next. All of it is for sandboxes only."""

    payments_key: str = field(default_factory=lambda: f"sk_test_{secrets.token_hex(16)}")
    smtp_password: str = field(default_factory=lambda: secrets.token_hex(16))
    opnsense_key: str = field(default_factory=lambda: secrets.token_hex(16))
    opnsense_secret: str = field(default_factory=lambda: secrets.token_hex(16))
    keys: dict[str, str] = field(default_factory=dict)
    ports: dict[str, int] = field(default_factory=dict)

    def url(self, server: str) -> str:
        """Return the address of one of the demo's servers."""
        return f"http://127.0.0.1:{self.ports[server]}"


async def prepare(folder: Path) -> tuple[Config, Saved]:
    """Bring the folder up to date, and return its config."""
    config_path, saved_path = folder / "regogate.yaml", folder / "sandbox" / "saved.json"
    if saved_path.exists():
        saved = Saved(**json.loads(saved_path.read_text()))
    elif any((folder / name).exists() for name in ("regogate.yaml", "policy", "secrets", "state", "keys.yaml")):
        raise SetupError(f"{folder} holds a deployment that is not the demo's; give --dir a new folder")
    else:
        saved = Saved()
        write_atomically(saved_path, json.dumps(asdict(saved)).encode())
    if not config_path.exists():
        shutil.copyfile(Path(__file__).with_name("regogate.yaml"), config_path)
    if not (folder / "policy").exists():
        shipped.copy_to(folder / "policy")

    # Those of an earlier start come first, so that a server that must move takes no other's.
    kept = {server: port for server, port in saved.ports.items() if ports.take(port)}
    saved.ports = {server: kept.get(server) or ports.free_port() for server in _SERVERS}
    _write_addresses(config_path, saved)
    config = Config.load(config_path)
    write_atomically(config.secrets_folder / "payments.env", f"STRIPE_API_KEY={saved.payments_key}\n".encode())
    write_atomically(config.secrets_folder / "mail.env", f"SMTP_PASSWORD={saved.smtp_password}\n".encode())
    opnsense = f"OPNSENSE_API_KEY={saved.opnsense_key}\nOPNSENSE_API_SECRET={saved.opnsense_secret}\n"
    write_atomically(config.secrets_folder / "opnsense.env", opnsense.encode())
    scaffold.generate_secrets(config)
    if not config.tools_file.exists():
        await pinning.pin(config_path, config)
    for owner in (*config.principals, *config.operators):
        if owner not in saved.keys:
            saved.keys[owner] = api_keys.add(config.keys_file, owner)
    write_atomically(saved_path, json.dumps(asdict(saved)).encode())
    return config, saved


def _write_addresses(path: Path, saved: Saved) -> None:
    config = YamlFile(path).data
    addresses: dict[tuple[str, ...], object] = {
        ("agent_port", "listen"): f"127.0.0.1:{saved.ports['agent']}",
        ("operator_port", "listen"): f"127.0.0.1:{saved.ports['operator']}",
        ("policy", "url"): saved.url("opa"),
        **{("executors", name, "url"): saved.url(f"{name}_executor") for name in _BACK_ENDS},
        ("executors", "payments", "settings", "url"): saved.url("payments"),
        ("executors", "opnsense", "settings", "url"): saved.url("opnsense"),
        ("executors", "mail", "settings", "port"): saved.ports["smtp"],
    }
    for (*sections, key), value in addresses.items():
        try:
            config.mlget(sections)[key] = value
        except (TypeError, AttributeError, AssertionError):
            raise SetupError(f"{path}: the demo needs the section {'.'.join(sections)}; put it back") from None
    YAML().dump(config, path)
