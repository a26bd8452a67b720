import pytest

from support.permits import site_for_local_tools


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    async with site_for_local_tools(tmp_path_factory.mktemp("site"), limits={"body_bytes": 200_000}) as site:
        yield site
