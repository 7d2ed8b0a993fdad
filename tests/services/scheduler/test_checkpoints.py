import asyncio
import os
import time

from labwright.contracts.jobs import Failure
from labwright.services.scheduler import checkpoints
from tests.services.scheduler.problems import REPORT, sleepers, start_scheduler, until

SAVED = "$LABWRIGHT_CHECKPOINT/saved"


def resuming(duration, then=REPORT):
    return f"if test -e {SAVED}; then echo resumed; {then}; else touch {SAVED}; sleep {duration}; fi"


async def cut_off(problem, duration, after=0):
    trying = asyncio.create_task(problem.job())
    await until(lambda: sleepers(duration))
    await asyncio.sleep(after)
    trying.cancel()
    await asyncio.wait([trying])


async def test_a_job_resumes_after_its_scheduler_is_killed_and_owes_the_time(bench, cache, tmp_path):
    duration = f"41.{os.getpid()}"
    with start_scheduler(tmp_path / "artifacts", resuming(duration), True) as scheduler:
        await until(lambda: sleepers(duration))
        await asyncio.sleep(0.4)
        scheduler.kill()
    await until(lambda: not sleepers(duration))
    problem = await bench(resuming(duration), prepare="true")
    finished = await problem.job()
    assert "resumed" in await problem.said(finished)
    assert finished.seconds >= finished.metrics["seconds"] >= 0.4
    assert not list(cache.glob("checkpoints/*"))


async def test_earlier_tries_count_towards_the_limit(bench):
    duration = f"42.{os.getpid()}"
    problem = await bench(resuming(duration, f"sleep 1.2; {REPORT}"), limits={"seconds": 1.5})
    await cut_off(problem, duration, after=0.4)
    assert (await problem.job()).failure == Failure(stage="run", kind="timeout")


async def test_no_other_job_finds_a_checkpoint_and_an_abandoned_one_is_swept(bench, cache, monkeypatch):
    duration = f"43.{os.getpid()}"
    await cut_off(await bench(resuming(duration)), duration)
    problem = await bench(f"ls $LABWRIGHT_CHECKPOINT; touch {SAVED}")
    others = [
        problem.job(index=1),
        problem.job(repeat=1),
        problem.job({"a": ""}),
        problem.command(f"ls {SAVED}*"),
    ]
    assert not any([(await problem.said(await other)).startswith(("saved", "/")) for other in others])
    assert len(list(cache.glob("checkpoints/*"))) == 1
    later = time.time() + checkpoints.KEPT_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    checkpoints.sweep()
    assert not list(cache.glob("checkpoints/*"))


async def test_a_job_that_saved_nothing_starts_its_clock_again(bench):
    duration = f"44.{os.getpid()}"
    await cut_off(await bench(f"sleep {duration}"), duration, after=0.7)
    assert (await (await bench()).job()).metrics["seconds"] < 0.7
