import asyncio
import os

import pytest

from labwright.contracts import subjects
from labwright.contracts.jobs import Environment, RunCommand, SetUpProblem, job_for
from labwright.contracts.lifecycle import Ending
from labwright.infra import control
from labwright.infra.entries import GENESIS, sealed
from labwright.infra.errors import StepError
from labwright.infra.ledger import JOB_SECONDS
from labwright.infra.worker import Scope, Worker
from labwright.services.scheduler.handlers import HANDLERS
from tests.services.scheduler.problems import REPORT, sleepers, until
from tests.support.runs import MINIMAL, start_run, work_on

pytestmark = pytest.mark.usefixtures("cache")


async def start(log, run=REPORT, limits=None, **allowance):
    manifest = MINIMAL | {"commands": {"run": run}, "limits": limits or {"seconds": 20}}
    return await start_run(log, manifest=manifest, **allowance)


def serving(log, started):
    worker = Worker(log, Scope(started.run))
    worker.serve(HANDLERS)
    return worker.running()


def job(started, index=0):
    return job_for(started.problem, Environment(packages=()), started.problem.code, "full", "default", index)


async def submit(log, started):
    request = job(started)
    await log.once(subjects.request(started.run, "conductor", "scheduler", request.step), request)
    return subjects.answer(started.run, "scheduler", request.step)


async def balance(log, started):
    return (await JOB_SECONDS.balance(log, started.run))[0]


async def test_requests_are_answered_and_their_time_is_counted(log):
    started = await start(log)
    ask = work_on(log, started).ask
    async with serving(log, started):
        environment = (await ask("set-up", SetUpProblem())).environment
        jobs = await asyncio.gather(*(ask(job(started, n).step, job(started, n)) for n in range(8)))
        request = RunCommand(workspace=started.problem.code, environment=environment, command="echo hello")
        command = await ask("code/job.0", request)
    assert [finished.metrics["error"] for finished in jobs] == [1] * 8
    assert await log.artifacts.text(command.output) == "hello\n"
    ledger = await balance(log, started)
    assert ledger.held == {}
    assert ledger.spent == pytest.approx(sum(finished.seconds for finished in (*jobs, command)))


async def test_the_cap_on_compute_pauses_the_run(log):
    started = await start(log, max_job_hours=10 / 3600)
    async with serving(log, started):
        answer = await submit(log, started)
        paused = await log.first(subjects.control(started.run, "*"))
    assert "--max-job-hours" in paused.event.reason
    assert await log.last(answer) is None


async def test_a_job_that_finishes_during_a_pause_is_answered(log):
    duration = f"0.7{os.getpid()}"
    started = await start(log, f"sleep {duration}; {REPORT}")
    async with serving(log, started):
        answer = await submit(log, started)
        await until(lambda: sleepers(duration))
        await control.pause(log, started, subjects.USER, "asked to")
        assert (await log.first(answer)).event.failure is None


async def test_a_stopped_worker_leaves_no_job_answer_or_reservation(log):
    duration = f"31.{os.getpid()}"
    started = await start(log, f"sleep {duration}")
    async with serving(log, started):
        answer = await submit(log, started)
        await until(lambda: sleepers(duration))
        assert list((await balance(log, started)).held.values()) == [20]
    await until(lambda: not sleepers(duration), seconds=2)
    assert await log.last(answer) is None
    assert (await balance(log, started)).held == {}


async def test_a_timed_job_reserves_every_run_of_both_sides(log):
    duration = f"32.{os.getpid()}"
    timed = {"commands": {"run": f"sleep {duration}"}, "metric": {"name": "seconds", "direction": "min"}}
    timed |= {"timed": {"warmups": 1, "repeats": 3}, "limits": {"seconds": 20}}
    started = await start_run(log, manifest=MINIMAL | timed)
    async with serving(log, started):
        await submit(log, started)
        await until(lambda: sleepers(duration))
        assert list((await balance(log, started)).held.values()) == [20 * 2 * (1 + 3)]


async def test_a_failed_step_leaves_no_reservation(log):
    started = await start_run(log, manifest=MINIMAL | {"mask": ["absent"]})
    async with serving(log, started):
        with pytest.raises(StepError, match="matches nothing"):
            await work_on(log, started).ask("job", job(started))
    assert (await balance(log, started)).held == {}


async def test_a_jobs_output_is_published_as_it_runs_and_cancelling_kills_it(log):
    started, printed = await start(log, run="echo begun; sleep 15"), asyncio.Queue()
    async with log.listening(subjects.output(started.run, ">"), printed.put), serving(log, started):
        answer = await submit(log, started)
        assert (await asyncio.wait_for(printed.get(), 30)).data == b"begun\n"
        cancelled = sealed(started.run, Ending(outcome="cancelled", reason=""), 0, GENESIS)
        await log.once(subjects.finished(started.run), cancelled)
        while (await balance(log, started)).held:
            await asyncio.sleep(0.1)
    assert await log.last(answer) is None
