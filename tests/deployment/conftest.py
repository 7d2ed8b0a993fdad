import pytest

from tests.deployment.parts import Nats, Nomad


@pytest.fixture
def nats(tmp_path):
    with Nats(tmp_path / "nats").running() as running:
        yield running


@pytest.fixture
def nomad(tmp_path, nats):
    with Nomad(tmp_path / "nomad", nats).running() as running:
        yield running
