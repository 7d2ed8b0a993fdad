"""Carries out one problem's jobs on this machine. It needs artifacts, and no server."""

import asyncio
import errno
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Self

from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import (
    CommandFinished,
    Environment,
    ExtrasFetched,
    FetchExtras,
    JobFinished,
    ProblemSetUp,
    Program,
    RunCommand,
    RunJob,
    SetUpProblem,
    Split,
    cases_of,
    job_for,
    shell_seconds,
)
from labwright.contracts.problem import Problem
from labwright.infra import places
from labwright.infra.artifacts import Artifacts
from labwright.infra.errors import BadInput, Mendable, StepError
from labwright.services.scheduler import checkpoints, cores, environments, folders, gpus, interactive, timed
from labwright.services.scheduler.attempt import Attempt
from labwright.services.scheduler.commands import Shell, Wiring
from labwright.services.scheduler.data import Data
from labwright.services.scheduler.extras import Extras
from labwright.services.scheduler.inputs import Shelf
from labwright.services.scheduler.sandbox import why_unavailable
from labwright.services.scheduler.tasks import Done, Task

THROWAWAY_INDEX = -1  # No split has a seed with this index.


class Executor:
    """Its methods may be called concurrently. Its folders go with `close`, or else with the object."""

    def __init__(
        self,
        artifacts: Artifacts,
        problem: Problem,
        secret: str,
        sandbox: bool,
        *,
        hosts: Sequence[str] = (),
        run: str | None = None,
    ) -> None:
        """`hosts` may give files to candidates. Only the jobs of a named `run` resume from checkpoints."""
        self._artifacts = artifacts
        self._problem = problem
        self._manifest = problem.manifest
        self._secret = secret
        self._sandbox = sandbox
        self._sandbox_works = False
        self._run = run
        self._scratch = folders.Scratch()
        self._data = Data(problem, self._scratch, sandboxed=sandbox)
        self._extras = Extras(artifacts, problem, hosts, self._scratch, sandbox)
        self._shelf = Shelf(self._scratch)
        self._in_hand = asyncio.Semaphore(cores.jobs_in_hand())
        self._building = asyncio.Lock()
        self._built: dict[tuple[Environment, bool], tuple[Path, tuple[Path, ...]]] = {}
        checkpoints.sweep()

    def close(self) -> None:
        self._scratch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def carry_out(self, task: Task) -> Done:
        match request := task.request:
            case SetUpProblem():
                return await self.set_up()
            case FetchExtras():
                return await self.fetch_extras(request)
            case RunCommand():
                return await self.run_command(request)
        return await self.run_job(request, keep_outputs=task.keeps_outputs)

    async def require(self, environment: Environment) -> None:
        """For one that has been built elsewhere, so that a failure here is this machine's."""
        try:
            await self._environment(environment)
        except StepError as error:
            raise Mendable(f"the environment cannot be built on this machine: {error}") from error

    async def set_up(self) -> ProblemSetUp:
        """Builds the environment, and finds a harness that breaks on held-out cases while that is cheap."""
        with _minding_the_disk():
            await self._check_sandbox()
            environment = await environments.resolve(
                self._artifacts, self._problem, self._scratch, sandboxed=self._sandbox
            )
            await self._environment(environment)
        for case in cases_of(self._manifest.splits, "heldout"):
            job = job_for(self._problem, environment, self._problem.code, "heldout", case, THROWAWAY_INDEX)
            async with self.attempt(job) as attempt:
                if failure := attempt.failure:
                    said = attempt.ended["prepare"].output.strip()[-2000:]
                    raise StepError(f"`prepare` failed on the case {case!r} ({failure.kind}):\n{said}")
        return ProblemSetUp(environment=environment, python=environments.python_of(environment))

    async def run_job(self, job: RunJob, *, keep_outputs: bool = False) -> JobFinished:
        # A timed run that resumed would not be one run, and a dialogue cannot resume on one side only.
        resumes = self._run is not None and self._manifest.mode in ("scored", "reported")
        kept = checkpoints.kept_for(self._run or "", self._secret, job.step) if resumes else nullcontext()
        with kept as checkpoint:
            async with self.attempt(job, measured=True) as attempt:
                attempt.checkpoint = checkpoint
                return await self._measure(attempt, keep_outputs)

    async def _measure(self, attempt: Attempt, keep_outputs: bool) -> JobFinished:
        if self._manifest.mode == "timed":
            return await timed.measure(attempt, self._scratch, Program(code=self._problem.code), keep_outputs)
        if attempt.failure or attempt.is_refused():
            return await attempt.finished()
        if self._manifest.mode == "interactive":
            await interactive.converse(attempt)
        else:
            await attempt.run_for_measure()
            await attempt.score_output()
        await attempt.read_metrics()
        if keep_outputs:
            await attempt.keep_outputs()
        return await attempt.finished()

    async def run_command(self, request: RunCommand) -> CommandFinished:
        split: Split = "scratch"
        case = cases_of(self._manifest.splits, split)[0]
        job = job_for(self._problem, request.environment, request.workspace, split, case, 0)
        async with self.attempt(job) as attempt:
            if failure := attempt.failure:
                raise StepError(f"the command has no input, because `prepare` failed ({failure.kind})")
            limits = job.limits.model_copy(update={"seconds": shell_seconds(job.limits)})
            attempt.shell = replace(attempt.shell, limits=limits)
            ended = await attempt.run(request.command, Wiring())
            workspace, output = request.workspace, ended.output
            if refusal := attempt.overlays[job.code].refusal:  # It still runs, since it may mend the file.
                output += f"\nlabwright: {refusal}\n"
            try:
                workspace = await self.keep(attempt.folder / "run/work")
            except BadInput as error:
                output += f"\nlabwright: this command's changes to the workspace were undone: {error}.\n"
            return CommandFinished(
                exit_code=ended.exit_code,
                failure=ended.broke,
                output=await self._artifacts.put(output),
                workspace=workspace,
                seconds=attempt.seconds,
            )

    async def fetch_extras(self, request: FetchExtras) -> ExtrasFetched:
        with _minding_the_disk():
            folder, _ = await self._environment(request.environment)
            return ExtrasFetched(code=await self._extras.pin(request.code, request.environment, folder))

    async def _check_sandbox(self) -> None:
        if self._sandbox and not self._sandbox_works:
            if reason := await asyncio.to_thread(why_unavailable):
                raise Mendable(reason)
            self._sandbox_works = True

    async def _environment(
        self, environment: Environment, clean: bool = False
    ) -> tuple[Path, tuple[Path, ...]]:
        """Its folder, and the paths in it that `run` may not see."""
        async with self._building:
            if (environment, clean) not in self._built:
                await self._check_sandbox()
                folder = await environments.build(
                    self._artifacts, environment, self._scratch, sandboxed=self._sandbox, clean=clean
                )
                private = (environments.PRIVATE,) if self._manifest.commands.score else ()
                masked = (*environments.masked(folder, self._manifest.mask), *private)
                self._built[environment, clean] = folder, masked
        return self._built[environment, clean]

    @asynccontextmanager
    async def attempt(self, job: RunJob, *, measured: bool = False) -> AsyncIterator[Attempt]:
        """A job whose `prepare` is behind it."""
        # A repeat prepares again, so that an audit reruns all of the job.
        key = (job.harness, job.environment, job.limits, job.split, job.case, job.index, job.repeat)
        with _minding_the_disk():
            data = await self._data.mounts()
            environment, masked = await self._environment(job.environment, job.clean)
            # Before the job holds a core or has a clock.
            overlays = {
                code: await self._extras.overlay(code, job.environment, environment, advise=measured)
                for code in {job.code, job.beside.code if job.beside else self._problem.code}
            }
            async with self._in_hand, gpus.borrowed(job.limits) as cards, self._shelf.borrow(key) as prepared:
                shell = Shell(environment, job.limits, self._sandbox, job.case, cards)
                with self._scratch.temporary() as folder:
                    common = self._artifacts, self._manifest, self._secret, job, shell, masked
                    attempt = Attempt(*common, prepared, folder, *data, overlays)
                    async with prepared.turn:
                        if prepared.digest is None:
                            await attempt.prepare()
                    yield attempt

    async def keep(self, workspace: Path) -> Snapshot:
        """Raises `BadInput` if the workspace cannot be a snapshot."""
        return await folders.keep(self._artifacts, workspace)


@contextmanager
def _minding_the_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise Mendable(
            f"the disk that holds {places.cache()} is full. Free some space, then resume."
        ) from error
