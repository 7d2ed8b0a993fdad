import secrets

import pytest

from tests.support.lessons import FakeEmbeddings


@pytest.fixture
def project():
    return "project-" + secrets.token_hex(4)


@pytest.fixture
def embedder(monkeypatch):
    with FakeEmbeddings() as fake:
        for name, value in fake.env.items():
            monkeypatch.setenv(name, value)
        yield fake
