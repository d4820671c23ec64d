import pytest

from testkit.rig.backups import ON_A_VOLUME
from testkit.rig.healing import set_up


@pytest.fixture
async def stack(simulated):
    """On the double, with three articles and a note, and no backup yet."""
    return await set_up(simulated, llm=None, backup=ON_A_VOLUME)


@pytest.fixture
def store(simulated):
    return simulated.claim("backups")
