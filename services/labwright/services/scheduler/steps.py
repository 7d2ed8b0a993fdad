"""The scheduler's requests. Jobs and commands count towards the run's cap on compute."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from labwright.contracts import subjects
from labwright.contracts.jobs import (
    CommandFinished,
    ExtrasFetched,
    FetchExtras,
    JobFinished,
    ProblemSetUp,
    Program,
    RunCommand,
    RunJob,
    SetUpProblem,
)
from labwright.contracts.problem import Problem
from labwright.contracts.steps.audit import OpenHeldout
from labwright.infra.artifacts import Artifacts
from labwright.infra.ledger import JOB_SECONDS
from labwright.infra.work import Steps, Work
from labwright.services.scheduler.executor import Executor

KEPT_RUNS = 8


class Timed(Protocol):
    @property
    def seconds(self) -> float: ...


Finished = TypeVar("Finished", bound=Timed)

# Only a cache, of prepared inputs. An executor that drops out cleans up after its last job.
_executors: OrderedDict[tuple[Artifacts, str, str | None], Executor] = OrderedDict()


def executor_for(work: Work, draft: Problem | None = None) -> Executor:
    key = work.artifacts, work.run, draft.model_dump_json() if draft else None
    if key not in _executors:
        started = work.started
        _executors[key] = Executor(
            work.artifacts,
            draft or started.given,
            started.secret,
            started.settings.sandbox,
            hosts=started.settings.hosts,
            run=work.run,
        )
    _executors.move_to_end(key)
    if len(_executors) > KEPT_RUNS:
        _executors.popitem(last=False)
    return _executors[key]


async def metered(work: Work, worst: float, execute: Callable[[], Awaitable[Finished]]) -> Finished:
    seconds = 0.0  # Work that was cut off is done again, and is counted then.
    try:
        await JOB_SECONDS.reserve(work, work.step, worst)
        finished = await execute()
        seconds = finished.seconds
        return finished
    finally:
        await asyncio.shield(JOB_SECONDS.settle(work, work.step, seconds))


async def set_up(work: Work, request: SetUpProblem) -> ProblemSetUp:
    await work.allowance()
    return await executor_for(work, request.draft).set_up()


async def fetch_extras(work: Work, request: FetchExtras) -> ExtrasFetched:
    await work.allowance()
    return await executor_for(work).fetch_extras(request)


async def run_job(work: Work, job: RunJob) -> JobFinished:
    manifest = (job.draft or work.problem).manifest
    runs = 2 * (manifest.timed.warmups + manifest.timed.repeats) if manifest.mode == "timed" else 1
    commands = bool(manifest.commands.prepare) + runs * (1 + bool(manifest.commands.score))
    worst = job.limits.seconds * commands
    keep = await _is_delivered(work, job)
    return await metered(work, worst, lambda: executor_for(work, job.draft).run_job(job, keep_outputs=keep))


async def _is_delivered(work: Work, job: RunJob) -> bool:
    """Whether this is the code under confirmation, as it will be delivered, on the first held-out seed."""
    if job.split != "heldout" or job.index or job.repeat or job.parameters or job.draft:
        return False
    if job.code == work.problem.code or job.beside not in (None, Program(code=work.problem.code)):
        return False
    asked = await work.log.read(subjects.request(work.run, "conductor", OpenHeldout.service, ">"))
    return any(entry.event == OpenHeldout(code=job.code) for entry in asked)


async def run_command(work: Work, request: RunCommand) -> CommandFinished:
    manifest = (request.draft or work.problem).manifest
    worst = manifest.limits.seconds * (1 + bool(manifest.commands.prepare))
    return await metered(work, worst, lambda: executor_for(work, request.draft).run_command(request))


STEPS: Steps = {SetUpProblem: set_up, FetchExtras: fetch_extras, RunJob: run_job, RunCommand: run_command}
