import pytest

from wakeful.channels.registry import Channels


@pytest.fixture
async def channels():
    made = Channels()
    yield made
    await made.close()
