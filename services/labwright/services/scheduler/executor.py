"""Carries out one problem's jobs on this machine. It needs artifacts, and no server."""

import asyncio
import errno
import platform
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Self

from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import (
    CommandFinished,
    Environment,
    JobFinished,
    ProblemSetUp,
    Program,
    RunCommand,
    RunJob,
    Split,
    cases_of,
    job_for,
)
from labwright.contracts.problem import Problem
from labwright.infra import places, snapshots
from labwright.infra.artifacts import Artifacts
from labwright.infra.errors import BadInput, Mendable, StepError
from labwright.services.scheduler import cores, environments, folders, interactive, timed
from labwright.services.scheduler.attempt import Attempt
from labwright.services.scheduler.commands import Shell, Wiring
from labwright.services.scheduler.inputs import Shelf
from labwright.services.scheduler.sandbox import why_unavailable

THROWAWAY_INDEX = -1  # No split has a seed with this index.


class Executor:
    """Its methods may be called concurrently. Its folders go with `close`, or else with the object."""

    def __init__(self, artifacts: Artifacts, problem: Problem, secret: str, sandbox: bool) -> None:
        self._artifacts = artifacts
        self._problem = problem
        self._manifest = problem.manifest
        self._secret = secret
        self._sandbox = sandbox
        self._scratch = folders.Scratch()
        self._shelf = Shelf(self._scratch)
        self._in_hand = asyncio.Semaphore(cores.jobs_in_hand())
        self._building = asyncio.Lock()
        self._built: dict[tuple[Environment, bool], tuple[Path, tuple[Path, ...]]] = {}

    def close(self) -> None:
        self._scratch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def set_up(self) -> ProblemSetUp:
        """Builds the environment, and finds a harness that breaks on held-out cases while that is cheap."""
        _refuse_gpus(self._manifest.limits.gpus)
        environment = await environments.resolve(self._manifest.requirements, self._scratch)
        await self._environment(environment)
        for case in cases_of(self._manifest.splits, "heldout"):
            job = job_for(self._problem, environment, self._problem.code, "heldout", case, THROWAWAY_INDEX)
            async with self.attempt(job) as attempt:
                if failure := attempt.failure:
                    said = attempt.ended["prepare"].output.strip()[-2000:]
                    raise StepError(f"`prepare` failed on the case {case!r} ({failure.kind}):\n{said}")
        return ProblemSetUp(environment=environment, python=platform.python_version())

    async def run_job(self, job: RunJob) -> JobFinished:
        async with self.attempt(job) as attempt:
            if self._manifest.mode == "timed":
                return await timed.measure(attempt, self._scratch, Program(code=self._problem.code))
            if attempt.failure:
                return await attempt.finished()
            if self._manifest.mode == "interactive":
                await interactive.converse(attempt)
            else:
                await attempt.run_for_measure()
                await attempt.score_output()
            await attempt.read_metrics()
            return await attempt.finished()

    async def run_command(self, request: RunCommand) -> CommandFinished:
        split: Split = "scratch"
        case = cases_of(self._manifest.splits, split)[0]
        job = job_for(self._problem, request.environment, request.workspace, split, case, 0)
        async with self.attempt(job) as attempt:
            if failure := attempt.failure:
                raise StepError(f"the command has no input, because `prepare` failed ({failure.kind})")
            ended = await attempt.run(request.command, Wiring())
            workspace, output = request.workspace, ended.output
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

    async def _environment(
        self, environment: Environment, clean: bool = False
    ) -> tuple[Path, tuple[Path, ...]]:
        """Its folder and its masked paths."""
        async with self._building:
            if (environment, clean) not in self._built:
                if self._sandbox and (reason := await asyncio.to_thread(why_unavailable)):
                    raise Mendable(reason)
                folder = await environments.build(environment, self._scratch, clean=clean)
                self._built[environment, clean] = folder, environments.masked(folder, self._manifest.mask)
        return self._built[environment, clean]

    @asynccontextmanager
    async def attempt(self, job: RunJob) -> AsyncIterator[Attempt]:
        """A job whose `prepare` is behind it."""
        _refuse_gpus(job.limits.gpus)
        # A repeat prepares again, so that an audit reruns all of the job.
        key = (job.harness, job.environment, job.limits, job.split, job.case, job.index, job.repeat)
        try:
            environment, masked = await self._environment(job.environment, job.clean)
            shell = Shell(environment, job.limits, self._sandbox, job.case)
            async with self._in_hand, self._shelf.borrow(key) as prepared:
                with self._scratch.temporary() as folder:
                    attempt = Attempt(
                        self._artifacts, self._manifest, self._secret, job, shell, masked, prepared, folder
                    )
                    async with prepared.turn:
                        if prepared.digest is None:
                            await attempt.prepare()
                    yield attempt
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise Mendable(
                f"the disk that holds {places.cache()} is full. Free some space, then resume."
            ) from error

    async def keep(self, workspace: Path) -> Snapshot:
        """Raises `BadInput` if the workspace cannot be a snapshot."""
        try:
            folders.defuse(workspace)
            for path in snapshots.walk(workspace):
                if not str(path.relative_to(workspace)).isprintable():
                    raise BadInput(f"{str(path.relative_to(workspace))!a} is not a printable UTF-8 path")
        except (RecursionError, OSError) as error:
            raise BadInput("its folders are nested too deeply") from error
        return await snapshots.capture(self._artifacts, workspace)


def _refuse_gpus(gpus: int) -> None:
    if gpus:
        raise StepError("limits.gpus: jobs cannot use a GPU yet. Set it to 0 to run on the processor.")
