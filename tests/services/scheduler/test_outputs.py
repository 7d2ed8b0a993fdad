import asyncio
import json
import shutil

import pytest

from labwright.contracts import subjects
from labwright.contracts.jobs import Environment, Evidence, Pair, Program, job_for
from labwright.contracts.steps.audit import OpenHeldout
from labwright.contracts.verdicts import Confirmation, Findings
from labwright.infra import snapshots
from labwright.services.writer import delivery
from tests.services.scheduler.problems import REPORT
from tests.services.scheduler.test_handlers import serving, start
from tests.support.commands import TINY, Terminal
from tests.support.runs import work_on

WRITE = f'echo "$LABWRIGHT_CASE" > $LABWRIGHT_OUTPUT/answer; ln -s /input $LABWRIGHT_OUTPUT/link; {REPORT}'


async def test_only_the_first_held_out_seed_of_the_winner_is_kept_and_delivered(log, cache):
    started = await start(log, WRITE)
    work, problem = work_on(log, started), started.problem
    winner, rival = [await snapshots.from_files(log.artifacts, {name: b""}) for name in ("winner", "rival")]
    await log.once(
        subjects.request(started.run, "conductor", "audit", "heldout/open"), OpenHeldout(code=winner)
    )

    def job(code=winner, split="heldout", case="wine", index=0, **options):
        return job_for(problem, Environment(packages=()), code, split, case, index, **options)

    kept = [job(), job(case="../up")]
    dropped = [job(problem.code), job(rival), job(split="full"), job(index=1), job(repeat=1)]
    dropped.append(job(parameters=(("rate", "1"),)))
    async with serving(log, started):
        results = await asyncio.gather(*(work.ask(each.step, each) for each in kept + dropped))
    assert [bool(each.outputs) for each in results] == [True] * 2 + [False] * 6
    pairs = (Pair(case=each.case, index=0, reference=dropped[0].step, candidate=each.step) for each in kept)
    evidence = Evidence(split="heldout", pairs=tuple(pairs))
    seen = Confirmation(evidence=evidence, confirmed=True, held_out="seeds", independent=True, openings=1)
    listing = await delivery.outputs(work, Findings(baseline=evidence, confirmation=seen))
    assert [path.partition("@")[0] for path in listing] == ["outputs/wine/answer", "outputs/_up"]
    assert await log.artifacts.load(listing["outputs/wine/answer"].digest) == b"wine\n"


def test_cases_get_distinct_plain_folders():
    cases = ["a", "A", "a/b", "a_b", "..", ".", "-rf", "é" * 300, "eps=0.1"]
    names = delivery.folder_names(cases)
    assert len({name.lower() for name in names.values()}) == len(cases)
    assert all(
        snapshots.checked_path(name) and "/" not in name and len(name) < 100 for name in names.values()
    )
    assert names["eps=0.1"] == "eps=0.1"


@pytest.mark.parametrize("metric", ["error", "seconds"])
async def test_outputs_past_the_limits_are_dropped_and_the_job_stands(bench, metric, monkeypatch):
    problem = await bench(WRITE, metric={"name": metric, "direction": "min"})
    code, beside = problem.problem.code, Program(code=problem.problem.code) if metric == "seconds" else None
    job = job_for(problem.problem, problem.environment, code, "heldout", "wine", 0, beside=beside)
    finished = await problem.executor.run_job(job, keep_outputs=True)
    assert list(await snapshots.listing(problem.artifacts, finished.outputs)) == ["answer"]
    assert not (finished.beside and finished.beside.outputs)
    monkeypatch.setattr(snapshots, "MAX_BYTES", 2)
    finished = await problem.executor.run_job(job, keep_outputs=True)
    assert (finished.failure, finished.outputs) == (None, None)
    assert "past the limit" in finished.outputs_dropped


@pytest.mark.long
def test_a_winner_with_extras_is_delivered_with_its_outputs_and_reproduces_elsewhere(tmp_path, index, cache):
    shutil.copytree(TINY, tmp_path / "problem")
    manifest = tmp_path / "problem/problem.toml"
    manifest.write_text(manifest.read_text().replace("python -S estimate", "python estimate"))
    code = "import tables\n" + (TINY / "method/estimate.py").read_text().replace("USED = 2", "USED = 16")
    for name, package in (("pinned", "tables==1.0"), ("loose", "tables")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "estimate.py").write_text(code)
        (tmp_path / name / "extras.toml").write_text(f'packages = ["{package}"]')
    terminal = Terminal(tmp_path)
    few = ("--bound", "heldout_seeds=8", "--seed", "1")
    out, progress = terminal.run("compare", "problem", "pinned", "loose", "--out", "out", "--json", *few)
    assert [each["status"] for each in json.loads(out)["candidates"]] == ["winner", "failed"]
    assert '"tables==1.0"' in progress
    assert list((tmp_path / "out/outputs").glob("*/*"))
    shutil.rmtree(cache / "extras")
    assert terminal.json("reproduce", "out")["ok"]
