import pytest

from coding.machine import Machine
from regogate.policy import bundle, shipped
from regogate.policy.authoring.judge import judging


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("coding").resolve() / "ann").build()


@pytest.fixture(scope="session")
async def judge(opa):
    async with judging(bundle.build(shipped.FOLDER, opa), opa) as judge:
        yield judge
