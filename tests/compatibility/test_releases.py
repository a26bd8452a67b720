"""What each release stored opens whole, under the config, policy and executor that were written for that release."""

import dataclasses
import json

import pytest

from compatibility import archives
from compatibility.archives import cut_to, verdict
from compatibility.record import DEPLOYMENTS, DUMP, STORES, archive_of, migrations
from compatibility.running import running
from regogate.config import Config
from regogate.config.model import StoreConfig
from regogate.identity.known import Identity
from regogate.ledger import freezes
from regogate.ledger.store import Store
from regogate.operations.deployment import backup
from regogate.policy import signing
from regogate.runtime.programs import OPA

pytestmark = pytest.mark.sqlite  # Each archive brings its own store, so `--store postgres` would add nothing.


@pytest.fixture(scope="module", params=archives.of("deployment"))
def folder(request, tmp_path_factory):
    return archives.unpack(request.param, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def seen(folder):
    return archives.seen_in(folder)


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("deployment", DEPLOYMENTS)
def test_this_version_is_recorded(deployment, store):
    assert archive_of(deployment, store).exists(), "see docs/compatibility.md"


def test_no_migration_of_the_release_was_edited(seen):
    assert cut_to(seen["migrations"], migrations()) == seen["migrations"], "add a new one; see docs/compatibility.md"


def test_a_config_with_every_key_is_read(folder):
    config = Config.load(folder / "every-key.yaml")
    assert (config.agent_port.url, config.identity.agents.tenant_claim) == ("https://127.0.0.1:8700", ("org", "id"))


async def test_its_signed_bundle_is_accepted(folder, seen):
    key = signing.public_key(folder / "test-only.pub")
    assert signing.verified(folder / "policy.tar.gz", key, await OPA.find()).revision == seen["bundle"]


def test_the_claims_that_it_remembered_can_be_read(seen):
    stored = {name: name for name in seen["sighting"]}
    assert cut_to(stored, dataclasses.asdict(Identity(**stored))) == stored


@pytest.mark.parametrize("archive", archives.of("deployment", "sqlite"))
async def test_its_backup_is_restored_frozen(archive, tmp_path):
    folder = archives.unpack(archive, tmp_path / "release")
    seen = archives.seen_in(folder)
    config = Config.load(folder / "regogate.yaml")
    config = config.model_copy(update={"store": StoreConfig(path=tmp_path / "restored.db")})
    backup.restore(config, folder / "backup.db")
    async with Store(config.store.location) as store:
        assert await store.read(lambda view: freezes.stops(view, "any", "any", "any")())
        calls = await store.read(lambda view: dict(view.rows("SELECT id, status FROM calls")))
    assert {calls[call]: call for call in seen["calls"].values()} == seen["calls"]


def test_the_gateway_goes_on_where_the_release_stopped(folder, seen, request):
    ada, eve, calls = seen["tokens"]["ada"], seen["tokens"]["eve"], seen["calls"]
    earlier_effects, policy = (folder / "effects.txt").read_text(), archives.files(folder / "policy")
    with running(folder, seen["test_only_keys"], seen["time"] + 600, archives.database(folder, request)) as gateway:
        # Calls, the hold, limits, freezes, sessions and the log read as they did.
        for who, path, reply in seen["reads"]:
            assert cut_to(reply, gateway.request(who, "GET", path)) == reply, path

        # Recorded inputs are judged as they were.
        replay = json.loads(gateway.command("policy", "replay", "--json"))
        assert (replay["replayed"], replay["changed"], replay["other_reasons"], replay["uncounted"]) == (5, 0, 0, 0)

        # Retries are recognised.
        keyed = gateway.call("session", "shop_credit", key="first", customer=ada, cents=500)
        assert (keyed["id"], keyed["replayed"]) == (calls["succeeded"], True)
        assert gateway.call("support", "shop_notify", customer="ada@example.com")["id"] == calls["unknown"]

        # Tokens are revealed and made as before, and the session knows where each came from.
        revealed = gateway.request("operator", "POST", f"/v1/sessions/{seen['session']}/reveal", json={"text": eve})
        assert revealed["text"] == "eve@example.org"
        assert gateway.call("session", "shop_credit", customer=ada, cents=1)["result"] == {"customer": ada, "cents": 1}
        steered = gateway.call("session", "shop_credit", customer=eve, cents=1)
        assert verdict(steered) == ("pending", ["unknown_destination"])

        # The first approval still counts, and so does the first credit's reservation.
        vote = {"digest": seen["digest"]}
        approved = gateway.request("approver-2", "POST", f"/v1/approvals/{calls['pending']}/approve", json=vote)
        assert verdict(approved) == ("succeeded", [])
        too_much = gateway.call("session", "shop_credit", customer=ada, cents=999)
        assert verdict(too_much) == ("denied", ["limit_exceeded"])

        # The freeze holds, and the unknown call can be settled.
        assert verdict(gateway.call("support", "shop_notify", customer="bob@example.com")) == ("denied", ["frozen"])
        settled = gateway.request("operator", "POST", f"/v1/calls/{calls['unknown']}/settle", json={"status": "failed"})
        assert verdict(settled) == ("failed", ["settled"])

        # The new records continue the old chain, and the old archive and export verify with the public key alone.
        events = {record["event"] for record in gateway.request("operator", "GET", "/v1/audit")["records"]}
        assert "unsigned_records_adopted" not in events
        files = ("--from-start", "--public-key", "audit.pub", "--file", "state/archive", "export.jsonl")
        for what in (("--checkpoint", "kept.jsonl"), files):
            assert json.loads(gateway.command("audit", "verify", "--json", *what))["ok"]

    new_effects = "credit ada@example.com 1\ncredit ada@example.com 5000\n"
    assert (folder / "effects.txt").read_text() == earlier_effects + new_effects
    assert archives.files(folder / "policy") == policy
    assert (folder / "state/regogate.db").exists() != (folder / DUMP).exists(), "it ran on the other store"
