import pytest

from opnsense.rig import GROUPS, KEY, SECRET, Rig
from regogate_agents.demo.ports import free_port
from regogate_agents.opnsense import executor_type
from support.site import running_site


@pytest.fixture(scope="session")
async def shared_rig(tmp_path_factory):
    port = free_port()
    settings = {"url": f"http://127.0.0.1:{port}", "groups": GROUPS, "wait_seconds": 0}
    executor = executor_type.make("opnsense", executor_type.settings.model_validate(settings))
    async with running_site(
        tmp_path_factory.mktemp("opnsense"),
        more={"opnsense": (executor, settings)},
        credentials={"OPNSENSE_API_KEY": KEY, "OPNSENSE_API_SECRET": SECRET},
        principals={"netops": {"tenant": "acme", "permissions": [f"opnsense.{group}" for group in GROUPS]}},
    ) as site:
        rig = Rig(site, port)
        yield rig
        await rig.unplug()


@pytest.fixture
async def rig(shared_rig, tmp_path):
    await shared_rig.renew(tmp_path / "journal")
    yield shared_rig
    assert shared_rig.box.rejected == []
