import os

import pytest
from hypothesis import settings

from labwright.infra.log import open_log
from labwright.infra.server import local_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

PROVIDER_PREFIXES = ("ANTHROPIC_", "GOOGLE_", "GEMINI_", "OPENAI_", "LABWRIGHT_")
BASE_URLS = ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OPENAI_BASE_URL")


@pytest.fixture(scope="session", autouse=True)
def no_real_provider(tmp_path_factory):
    """No test can reach a paid model or the developer's own lab."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(PROVIDER_PREFIXES)]:
            patch.delenv(name)
        for name in BASE_URLS:
            patch.setenv(name, "http://127.0.0.1:9")
        patch.setenv("LABWRIGHT_LITERATURE", "off")
        patch.setenv("LABWRIGHT_EMBEDDINGS", "off")
        patch.setenv("LABWRIGHT_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def nats_url(tmp_path_factory):
    with local_server(tmp_path_factory.mktemp("lab")) as url:
        yield url


@pytest.fixture
async def log(nats_url):
    async with open_log(nats_url) as opened:
        yield opened
