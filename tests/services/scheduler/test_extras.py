import hashlib
import shutil

import pytest

from labwright.contracts.jobs import Environment, Failure, Program
from labwright.infra import snapshots
from labwright.infra.errors import Mendable, StepError
from labwright.services.scheduler import downloads, folders, sources
from tests.services.scheduler.hosts import publish, publish_source
from tests.services.scheduler.problems import REPORT

USE = "python -c 'import charts, colours, tables' && grep -q weights $LABWRIGHT_EXTRAS/model/weights.bin"
DIGEST = hashlib.sha256(b"weights").hexdigest()


@pytest.fixture
def make(bench, index, host, tmp_path, monkeypatch):
    monkeypatch.setenv(sources.PRIVATE_HOSTS, host.place)
    (tmp_path / "weights").write_text("weights")
    publish(index, "tables", version="2.0")
    publish(index, "charts", needs=["tables", "colours"])
    publish(index, "colours", {"colours.py": "", "tables/data/labels.csv": "1,2,3"})

    async def made(*arguments, **options):
        problem = await bench(*arguments, **{"hosts": ["127.0.0.1"]} | options)
        problem.environment = Environment(packages=("tables==1.0",))
        return problem

    return made


def file(url, more=""):
    return f'[[files]]\nurl = "{url}"\nname = "model/weights.bin"\n{more}'


async def text_of(problem, code):
    listed = await snapshots.listing(problem.artifacts, code)
    return (await problem.artifacts.load(listed["extras.toml"].digest)).decode()


async def test_extras_are_pinned_and_reach_that_candidates_run_alone(make, host, cache, sandbox):
    host.answers["/moved"] = 302, {"Location": "/weights"}
    score = f"! python -c 'import charts' && test -z $LABWRIGHT_EXTRAS && {REPORT}"
    problem = await make(USE, score=score, sandbox=sandbox, mask=["tables/data"])
    code = await problem.fetched({"extras.toml": 'packages = ["charts"]\n' + file(f"{host.url}/moved")})
    text = await text_of(problem, code)
    assert '"charts==1.0",\n    "colours==1.0",\n]' in text and DIGEST in text
    pinned, asked = {"extras.toml": text}, len(host.asked)
    assert (await problem.fetched(pinned), len(host.asked)) == (code, asked)
    assert (await problem.job(pinned)).failure is None
    assert (await problem.job({"other": ""})).failure == Failure(stage="run", kind="crash")
    assert (await problem.command(USE, code)).exit_code == 0
    if sandbox:
        assert (await problem.command("cat /packages/tables/data/*", code)).exit_code
        for kind in ("extras", "files"):  # As on another worker.
            folders.remove(cache / kind)
        assert (await (await make(USE, score=score)).job(pinned)).failure is None
        stricter = await make(USE, score=score, hosts=["files.example"])
        assert "not allowed" in await stricter.said(await stricter.job(pinned))


async def test_an_unpinned_file_fails_its_job_and_shows_the_pins(make, host):
    problem = await make()
    for text in ('packages = ["charts"]', 'packages = ["charts==1.0"]'):
        finished = await problem.job({"extras.toml": text})
        assert finished.failure == Failure(stage="run", kind="crash")
        assert '"colours==1.0"' in await problem.said(finished)
    code = await problem.snapshot({"extras.toml": "[broken"})
    mending = await problem.command("rm extras.toml", code)
    assert mending.exit_code == 0 and "not TOML" in await problem.said(mending)


async def test_in_a_timed_job_only_the_side_with_bad_extras_fails(make):
    problem = await make("true", metric={"name": "seconds", "direction": "min"})
    finished = await problem.job({"extras.toml": "[broken"}, beside=Program(code=problem.problem.code))
    assert finished.failure and not finished.beside.failure


async def test_the_baselines_own_file_of_that_name_is_ignored(bench):
    problem = await bench(code={"extras.toml": "[its own]"})
    code = {"extras.toml": "[its own]", "idea.py": ""}
    assert await problem.fetched(code) == await problem.snapshot(code)
    assert (await problem.job(code)).failure is None


async def test_a_refusal_says_what_to_change(make, index, host, monkeypatch):
    publish_source(index, "old")
    elsewhere = f"http://localhost:{host.server_port}/weights"
    host.answers = {"/away": (302, {"Location": elsewhere}), "/loop": (302, {"Location": "/loop"})}
    host.answers["/huge"] = 200, {"Content-Length": str(2**40)}
    reasons = {
        'packages = ["tables>=2"]': "cannot change",
        'packages = ["absent"]': "absent",
        'packages = ["old"]': "needs a wheel",
        f'packages = ["a @ {host.url}/a.whl"]': "no address",
        'packages = ["a.whl"]': "no address",
        'package = ["a"]': "did you mean `packages`",
        file(elsewhere): "localhost is not allowed.*127.0.0.1",
        file(f"{host.url}/away"): "localhost is not allowed",
        file(f"{host.url}/loop"): "redirected",
        file(f"{host.url}/absent"): "404",
        file(f"{host.url}/huge"): "limit of 20 GB",
        file(f"{host.url}/weights", f'sha256 = "{"0" * 64}"'): DIGEST,
        file(f"{host.url}/weights").replace("model/", "../"): "inside the folder",
        file(f"{host.url}/weights") * 2: "clashes",
    }
    problem = await make()
    for text, reason in reasons.items():
        with pytest.raises(StepError, match=f"(?s)extras.toml: .*{reason}"):
            await problem.fetched({"extras.toml": text})


def test_a_host_is_allowed_with_its_subdomains():
    downloads.checked("https://cdn.files.example/a", ["files.example"])
    for url in ("https://myfiles.example/", "https://files.example.other/", "https://files.example@other/"):
        with pytest.raises(StepError, match="not allowed"):
            downloads.checked(url, ["files.example"])
    with pytest.raises(StepError, match="https"):
        downloads.checked("http://files.example/a", ["files.example"])


async def test_an_outage_is_not_held_against_a_pinned_candidate(make, host):
    host.answers["/weights"] = 503, {}
    with pytest.raises(Mendable, match="503"):
        await (await make()).job({"extras.toml": file(f"{host.url}/weights", f'sha256 = "{DIGEST}"')})


@pytest.mark.long
async def test_an_extra_may_need_a_package_that_has_no_wheel(bench, index):
    publish_source(index, "old")
    publish(index, "new", needs=["old"])
    problem = await bench(requirements=["old"])
    await problem.set_up()
    code = await problem.fetched({"extras.toml": 'packages = ["new"]'})
    shutil.rmtree(index)
    assert (await problem.command("python -c 'import new, old'", code)).exit_code == 0
