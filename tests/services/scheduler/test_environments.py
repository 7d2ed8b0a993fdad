import asyncio
import shutil
import socket

import pytest
import uv

from labwright.contracts.jobs import Environment
from labwright.infra.errors import Mendable, StepError
from tests.services.scheduler.hosts import publish
from tests.services.scheduler.problems import REPORT

READ_DATA = "cat $VIRTUAL_ENV/lib/*/site-packages/tables/data/labels.csv"
READ_MODULE = "python -c 'import tables.answers'"


async def test_set_up_pins_copies_and_compiles(bench, index, cache):
    problem = await bench(f"python -c 'import tables' && {REPORT}", requirements=["tables>=1"])
    assert (await problem.set_up()).packages == ("tables==1.0",)
    assert (await problem.job()).failure is None
    [package] = cache.glob("environments/*/lib/*/site-packages/tables")
    assert list(package.glob("__pycache__/answers.*.pyc"))
    assert (package / "answers.py").stat().st_nlink == 1


async def test_a_package_can_come_without_its_dependencies(bench, index):
    publish(index, "charts", needs=["tables"])

    async def packages(*requirements):
        return (await (await bench(requirements=requirements)).set_up()).packages

    assert await packages("charts>=1 --no-deps") == ("charts==1.0",)
    assert await packages("charts --no-deps", "tables") == ("charts==1.0", "tables==1.0")
    assert await packages("charts", "tables --no-deps") == ("charts==1.0", "tables==1.0")


async def test_a_warm_start_needs_neither_uv_nor_the_index(bench, index, monkeypatch):
    first = await (await bench(requirements=["tables"])).set_up()
    shutil.rmtree(index)
    monkeypatch.setattr(uv, "find_uv_bin", lambda: "/bin/false")
    assert await (await bench(requirements=["tables"])).set_up() == first


async def test_workers_build_a_missing_environment_from_its_pins_side_by_side(bench, index, cache):
    workers = [await bench(f"python -c 'import tables' && {REPORT}") for _ in range(2)]
    for worker in workers:
        worker.environment = Environment(packages=("tables==1.0",))
    assert [job.failure for job in await asyncio.gather(*(worker.job() for worker in workers))] == [None] * 2
    assert len(list(cache.glob("environments/*/bin"))) == 1


async def test_masked_paths_are_for_the_harness_alone(bench, index):
    problem = await bench(
        prepare=f"{READ_DATA} && {READ_MODULE}",
        run="python -c 'import tables'",
        score=f"{READ_DATA} && {REPORT}",
        requirements=["tables"],
        mask=["tables/data", "tables/data/*.csv", "tables/answers.py"],
    )
    await problem.set_up()
    assert (await problem.job()).failure is None
    compiled = "grep -q ANSWER /env/lib/*/site-packages/tables/__pycache__/*"
    for command in (READ_DATA, READ_MODULE, compiled):
        assert (await problem.command(command)).exit_code != 0


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"requirements": ["tables"], "mask": ["tables/dta"]}, "mask: 'tables/dta' matches nothing"),
        ({"requirements": ["tables>=2"]}, r"(?s)requirements: .*tables>=2"),
        ({"requirements": ["tables=!1"]}, r"(?s)requirements: .*tables=!1"),
        (
            {
                "prepare": "test $LABWRIGHT_CASE != c || { echo no such table; exit 1; }",
                "splits": {"full": ["a"], "heldout": ["b", "c"]},
            },
            r"`prepare` failed on the case 'c' \(crash\):\nno such table",
        ),
    ],
    ids=["mask", "unsatisfiable", "malformed", "harness"],
)
async def test_set_up_finds_a_broken_problem(bench, index, fields, reason):
    with pytest.raises(StepError, match=reason):
        await (await bench(**fields)).set_up()


@pytest.mark.parametrize("offline", ["0", "1"])
async def test_an_index_out_of_reach_can_be_mended(bench, index, monkeypatch, offline):
    problem = await bench(requirements=["tables"])
    with socket.socket() as deaf, monkeypatch.context() as patch:
        deaf.bind(("127.0.0.1", 0))
        patch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{deaf.getsockname()[1]}/simple")
        for name, value in {"UV_HTTP_RETRIES": "0", "UV_OFFLINE": offline, "NO_PROXY": "127.0.0.1"}.items():
            patch.setenv(name, value)
        with pytest.raises(Mendable, match="Check the network"):
            await problem.set_up()
    assert (await problem.set_up()).packages == ("tables==1.0",)
