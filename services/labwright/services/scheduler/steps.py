"""The scheduler's requests. Jobs and commands count towards the run's cap on compute."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import suppress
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
    shell_seconds,
)
from labwright.contracts.steps.audit import OpenHeldout
from labwright.infra import meters
from labwright.infra.artifacts import Artifacts
from labwright.infra.errors import Interrupted
from labwright.infra.ledger import JOB_SECONDS
from labwright.infra.log import TransportError
from labwright.infra.work import Steps, Work
from labwright.services.scheduler import live, nomad
from labwright.services.scheduler.executor import Executor
from labwright.services.scheduler.tasks import Done, Task

KEPT_RUNS = 32
WATCH_SECONDS = 2


class Timed(Protocol):
    @property
    def seconds(self) -> float: ...


Finished = TypeVar("Finished", bound=Timed)
DoneT = TypeVar("DoneT", bound=Done)

# Only a cache, of prepared inputs. An executor that drops out cleans up after its last job.
_executors: OrderedDict[tuple[Artifacts, str, str | None], Executor] = OrderedDict()


def executor_for(work: Work) -> Executor:
    key = work.artifacts, work.run, work.problem.model_dump_json() if work.started.drafts_problem else None
    if key not in _executors:
        started = work.started
        _executors[key] = Executor(
            work.artifacts,
            work.problem,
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
        meters.record("labwright.job.duration", seconds, request=work.request.type)
        return finished
    finally:
        await asyncio.shield(JOB_SECONDS.settle(work, work.step, seconds))


async def _placed(work: Work, task: Task, kind: type[DoneT]) -> DoneT:
    if nomad.is_chosen():
        from labwright.services.scheduler.nomad.placing import place

        done = await place(work, task)
    else:
        with live.published(work.log.streams, work.run, work.step):
            done = await _while_wanted(work, executor_for(work).carry_out(task))
    assert isinstance(done, kind)
    return done


async def _while_wanted(work: Work, execution: Awaitable[Done]) -> Done:
    """A pause lets a job finish. Cancelling the run kills it, and so does losing the step."""
    running = asyncio.ensure_future(execution)
    try:
        while not (await asyncio.wait([running], timeout=WATCH_SECONDS))[0]:
            with suppress(TransportError):
                await work.keep_lease()
                if await work.log.last(subjects.finished(work.run)):
                    raise Interrupted
        return running.result()
    finally:
        if running.cancel():
            await asyncio.wait([running])


async def set_up(work: Work, request: SetUpProblem) -> ProblemSetUp:
    await work.allowance()
    return await _placed(work, Task(step=work.step, request=request), ProblemSetUp)


async def fetch_extras(work: Work, request: FetchExtras) -> ExtrasFetched:
    await work.allowance()
    return await _placed(work, Task(step=work.step, request=request), ExtrasFetched)


async def run_job(work: Work, job: RunJob) -> JobFinished:
    manifest = work.problem.manifest
    runs = 2 * (manifest.timed.warmups + manifest.timed.repeats) if manifest.mode == "timed" else 1
    commands = bool(manifest.commands.prepare) + runs * (1 + bool(manifest.commands.score))
    worst = job.limits.seconds * commands
    task = Task(step=work.step, request=job, keeps_outputs=await _is_delivered(work, job))
    return await metered(work, worst, lambda: _placed(work, task, JobFinished))


async def _is_delivered(work: Work, job: RunJob) -> bool:
    """Whether this is the code under confirmation, as it will be delivered, on the first held-out seed."""
    if job.split != "heldout" or job.index or job.repeat or job.parameters or job.draft:
        return False
    if job.code == work.problem.code or job.beside not in (None, Program(code=work.problem.code)):
        return False
    asked = await work.log.read(subjects.request(work.run, "conductor", OpenHeldout.service, ">"))
    return any(entry.event == OpenHeldout(code=job.code) for entry in asked)


async def run_command(work: Work, request: RunCommand) -> CommandFinished:
    manifest = work.problem.manifest
    worst = shell_seconds(manifest.limits) + manifest.limits.seconds * bool(manifest.commands.prepare)
    task = Task(step=work.step, request=request)
    return await metered(work, worst, lambda: _placed(work, task, CommandFinished))


STEPS: Steps = {SetUpProblem: set_up, FetchExtras: fetch_extras, RunJob: run_job, RunCommand: run_command}
