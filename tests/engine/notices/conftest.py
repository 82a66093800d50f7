import pytest

from tests.support.notifying import Notifying


@pytest.fixture
async def world(tmp_path):
    async with Notifying(tmp_path) as world:
        yield world
