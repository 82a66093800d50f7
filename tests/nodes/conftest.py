import pytest

from tests.support.nodes import Site


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("n")) as site:
        yield site.start()


@pytest.fixture
def site(shared_site):
    """A test that breaks a part of it puts that back."""
    yield shared_site
    print(shared_site.daemon.output, shared_site.node.output)


@pytest.fixture
def folder(site, tmp_path):
    """A new folder that the node may read."""
    (folder := site.node.folder / tmp_path.name).mkdir()
    return folder
