import pytest

from identity.stand_in import CONSOLE, SECRET, StandInProvider
from regogate.runtime.serving import listening
from support.site import running_site


@pytest.fixture(scope="session")
async def provider():
    provider = StandInProvider()
    async with listening(provider.application(), "127.0.0.1", provider.port, drain=0.05):
        yield provider


@pytest.fixture(scope="session")
async def site_with_provider(provider, tmp_path_factory):
    folder = tmp_path_factory.mktemp("identity")
    (folder / "client.secret").write_text(SECRET)
    identity = provider.config(console={"client_id": CONSOLE, "client_secret_file": "client.secret"})
    async with running_site(folder, identity=identity) as site:
        yield site


@pytest.fixture
def site(site_with_provider):
    site_with_provider.lab_writes.clear()
    return site_with_provider
