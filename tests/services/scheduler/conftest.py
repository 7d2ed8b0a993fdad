import os

import pytest

from labwright.infra import programs
from tests.services.scheduler.hosts import Host, publish
from tests.services.scheduler.problems import Bench

TABLES = {
    "tables/__init__.py": "NAME = 'tables'\n",
    "tables/answers.py": "ANSWER = 42\n",
    "tables/data/labels.csv": "1,2,3\n",
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, with bubblewrap still at hand."""
    monkeypatch.setenv("PATH", f"{programs.require('bwrap').parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/labwright"


@pytest.fixture
def index(tmp_path, cache, monkeypatch):
    """A package index in a folder. It has one package, `tables`, which bundles data."""
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    folder = tmp_path / "index"
    publish(folder, "tables", TABLES)
    monkeypatch.setenv("UV_DEFAULT_INDEX", folder.as_uri())
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    return folder


@pytest.fixture
def bench(tmp_path, cache):
    made = []

    async def make(*arguments, **options):
        made.append(await Bench.of(tmp_path / "artifacts", *arguments, **options))
        return made[-1]

    yield make
    for each in made:
        each.executor.close()


@pytest.fixture(params=[True, False], ids=["sandbox", "no-sandbox"])
def sandbox(request):
    return request.param


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A web server on loopback, which no proxy of the developer's stands before."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Host(tmp_path) as server:
        yield server
