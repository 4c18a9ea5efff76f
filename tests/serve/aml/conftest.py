import secrets

import pytest

from runbook.bench.aml_client import AmlClient, own_service
from tests.support.aml import KEY


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """The real command, with a key: its address, its store and its log."""
    folder = tmp_path_factory.mktemp("service")
    with (
        (folder / "log").open("w") as log,
        own_service(folder / "store", key=KEY, stderr=log) as (url, _),
    ):
        yield url, folder / "store", folder / "log"


@pytest.fixture
def client(service):
    with AmlClient(service[0], KEY, attempts=1) as client:
        yield client


@pytest.fixture
def user():
    return secrets.token_hex(8)
