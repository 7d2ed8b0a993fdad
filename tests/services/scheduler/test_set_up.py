import shutil
import socket

import pytest

from labwright.contracts.jobs import Environment
from labwright.infra import datasets
from labwright.infra.errors import Mendable, StepError
from labwright.services.scheduler import workshop
from tests.services.scheduler.hosts import publish_source
from tests.services.scheduler.problems import REPORT

GET = "python -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read())'"
needs_micromamba = pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is missing")


async def test_setup_gets_its_files_and_the_index_and_nothing_else(bench, index, host, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://me:made-up-key@{host.place}/index")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    problem = await bench(
        setup="pip install tables && cd $LABWRIGHT_ENV && echo labels > private/labels && "
        f"(env; cat $UV_CONFIG_FILE; find /work /data {tmp_path} -type f; true) > saw 2>/dev/null",
        run="python -c 'import tables' && cat /env/saw && ls /env/private",
        score=f"grep labels /env/private/labels && {REPORT}",
        code={"build/make.sh": "", "method.py": ""},
        setup_files=["build"],
        mounted={"table": await datasets.mounted(index)},
    )
    await problem.set_up()
    finished = await problem.job()
    said = await problem.said(finished)
    assert finished.failure is None
    assert "made-up-key" not in said and "labels" not in said.split()
    assert [line for line in said.splitlines() if line.startswith("/")] == ["/work/build/make.sh"]


async def test_only_its_own_files_make_setup_run_again(bench, index, sandbox):
    async def built(**code):
        setup = "cp a $LABWRIGHT_ENV/a; date +%N >> $LABWRIGHT_ENV/a"
        problem = await bench(setup=setup, setup_files=["a"], code=code, sandbox=sandbox)
        await problem.set_up()
        return await problem.said(await problem.command("cat $LABWRIGHT_ENV/a"))

    assert await built(a="1", b="1") == await built(a="1", b="2") != await built(a="2", b="2")


async def test_a_failed_setup_shows_its_output_and_what_was_refused(bench, index, host, cache):
    with pytest.raises(StepError, match=r"(?s)`setup` failed.*compiling.*not a public host"):
        await (await bench(setup=f"echo compiling; {GET} {host.url}")).set_up()
    assert not host.asked and not list(cache.glob("environments/*/bin"))
    with pytest.raises(StepError, match=r"setup_files: .* no file or folder absent"):
        await (await bench(setup="true", setup_files=["absent"])).set_up()


@pytest.mark.parametrize("pip", ["uv pip", "python -m pip"])
async def test_setup_during_an_outage_can_be_mended(bench, index, host, monkeypatch, pip):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{deaf.getsockname()[1]}/simple")
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        with pytest.raises(Mendable, match="Check the network"):
            await (await bench(setup=f"{pip} install tables")).set_up()


async def test_setup_has_its_own_time_limit(bench, index, monkeypatch):
    await (await bench(setup="sleep 0.1", limits={"seconds": 0.05})).set_up()
    monkeypatch.setattr(workshop, "SECONDS", 0.2)
    with pytest.raises(StepError, match=r"limit of 0.2 seconds"):
        await (await bench(setup="sleep 5")).set_up()


async def test_a_link_that_setup_leaves_is_not_followed(bench, index):
    with pytest.raises(StepError, match=r"private .* link"):
        await (await bench(setup="rmdir /env/private; ln -s /usr /env/private")).set_up()


async def test_a_source_package_is_built_in_the_sandbox(bench, index, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    (tmp_path / "notes.txt").touch()
    publish_source(
        index, "old", f"os.path.exists('{tmp_path}/notes.txt'), os.environ.get('ANTHROPIC_API_KEY')"
    )
    problem = await bench(requirements=["old", "tables"])
    assert await problem.set_up() == Environment(packages=("old==1.0", "tables==1.0"))
    finished = await problem.command("python -c 'import old, tables; print(old.SAW)'")
    assert await problem.said(finished) == "(False, None)\n"


async def test_conda_needs_micromamba_and_takes_no_other_channel(bench, tmp_path, monkeypatch):
    with pytest.raises(StepError, match="must name a package of conda-forge"):
        await (await bench(conda=["other::samtools"])).set_up()
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **how: None if "mamba" in name else which(name, **how))
    with pytest.raises(Mendable, match="micromamba is missing"):
        await (await bench(conda=["python=3.9"])).set_up()


@pytest.mark.long
async def test_a_method_in_c_with_real_pip(bench, sandbox):
    program = '#include <stdio.h>\nint main() { puts("{\\"error\\": 3}"); }'
    problem = await bench(
        "python -c 'import six' && method",
        setup="python -m pip install six && cc main.c -o $LABWRIGHT_ENV/bin/method",
        setup_files=["main.c"],
        code={"main.c": program},
        sandbox=sandbox,
    )
    await problem.set_up()
    assert (await problem.job()).metrics["error"] == 3


@pytest.mark.long
@needs_micromamba
async def test_conda_gives_another_python_to_requirements_setup_and_extras(bench, sandbox):
    check = "import sys, six, idna, markupsafe._speedups; assert sys.version_info[:2] == (3, 9)"
    problem = await bench(
        f"python -c '{check}' && {REPORT}",
        conda=["python=3.9", "six"],
        requirements=["markupsafe", "six"],
        setup="pip install idna",
        sandbox=sandbox,
    )
    assert (await problem.executor.set_up()).python.startswith("3.9.")
    assert any(pin.startswith("python=3.9.") for pin in (await problem.set_up()).conda)
    assert (await problem.job()).failure is None
    code = await problem.fetched({"extras.toml": 'packages = ["ujson"]'})
    assert (await problem.command("python -c 'import ujson'", code)).exit_code == 0


@pytest.mark.long
@needs_micromamba
async def test_conda_gives_another_language_beside_our_python(bench):
    problem = await bench(
        """python -c 'import six' && Rscript -e 'cat(sprintf("{\\"error\\": %d}\\n", sum(1:3)))'""",
        conda=["r-base"],
        requirements=["six"],
    )
    await problem.set_up()
    finished = await problem.job()
    assert finished.metrics.get("error") == 6, await problem.said(finished)
    with pytest.raises(StepError, match=r"(?s)conda: .*does not exist"):
        await (await bench(conda=["python=1.9"])).set_up()
