"""The coding agent's folder, with the tools that run things in it.

Commands are recorded jobs, so a worker that takes a step over reaches the same workspace by going through
the recorded replies again.
"""

import asyncio
from collections.abc import Sequence

from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import (
    EXTRAS,
    Environment,
    Evidence,
    FetchExtras,
    Pair,
    Program,
    RunCommand,
    job_for,
)
from labwright.contracts.problem import Problem
from labwright.infra import snapshots
from labwright.infra.errors import StepError
from labwright.infra.models import Rejected
from labwright.infra.models.toolbox import Tool
from labwright.infra.prompts.views import Views
from labwright.infra.text import clipped
from labwright.infra.work import Work
from labwright.services.coding.files import RESULT_CHARACTERS, Files

TRIAL_SEEDS = 3


class Terminal(Files):
    """A folder in which commands can run."""

    _commands = 0

    async def _run(self, command: str, environment: Environment, draft: Problem | None = None) -> str:
        request = RunCommand(workspace=self.code, environment=environment, command=command, draft=draft)
        step = f"{self.work.step}/job.{self._commands}"
        self._commands += 1
        finished = await self.work.ask(step, request)
        self.code = finished.workspace
        output = clipped(await self.work.artifacts.text(finished.output), RESULT_CHARACTERS)
        limit = f" ({finished.failure})" if finished.failure in ("timeout", "memory") else ""
        return f"Exit status {finished.exit_code}{limit}.\n{output}"


class Workspace(Terminal):
    """One task's copy of the code."""

    def __init__(self, work: Work, environment: Environment, code: Snapshot, cases: Sequence[str]) -> None:
        super().__init__(work, code)
        self.environment = environment
        self.cases = cases
        self._start = code
        self._pinned: set[snapshots.File | None] = {None}

    @property
    def tools(self) -> list[Tool]:
        return [*self.file_tools, self.run_command, self.try_it]

    async def run_command(self, command: str) -> str:
        """Run a shell command in the code folder, in the method's sandbox, with a sample $LABWRIGHT_INPUT.

        Changes to the folder are kept and become part of the method, so put scratch files in /tmp.
        It may take two minutes, or the method's limit if that is more. /tmp starts empty each time.
        You see only the end of a long output: filter it with grep, head or tail.
        """
        await self._fetch_extras()
        return await self._run(command, self.environment)

    async def try_it(self) -> str:
        """Have the harness score the code as it stands, beside the baseline, on a few practice seeds."""
        return await Views(self.work).measured(await self.trial())

    async def trial(self) -> Evidence:
        """Jobs are shared by content, so trying the same code again costs nothing."""
        await self._fetch_extras()
        problem = self.work.problem
        beside = Program(code=problem.code) if problem.manifest.mode == "timed" else None
        seeds = problem.manifest.seeds_within(TRIAL_SEEDS)

        async def job(code: Snapshot, case: str, index: int) -> str:
            request = job_for(problem, self.environment, code, "scratch", case, index, beside=beside)
            await self.work.ask(request.step, request)
            return request.step

        async def pair(case: str, index: int) -> Pair:
            sides = [self.code] if beside else [problem.code, self.code]
            jobs = await asyncio.gather(*(job(code, case, index) for code in sides))
            return Pair(case=case, index=index, reference=jobs[0], candidate=jobs[-1])

        pairs = await asyncio.gather(*(pair(case, index) for index in range(seeds) for case in self.cases))
        return Evidence(split="scratch", pairs=tuple(pairs))

    async def _fetch_extras(self) -> None:
        """Once for each change to the file, before anything runs with it."""
        self._pinned.add((await snapshots.listing(self.work.artifacts, self._start)).get(EXTRAS))
        if (await self._files()).get(EXTRAS) in self._pinned:
            return
        request = FetchExtras(code=self.code, environment=self.environment)
        try:
            self.code = (
                await self.work.ask(f"{self.work.step}/extras.{self.code.snapshot[:12]}", request)
            ).code
        except StepError as error:
            raise Rejected(f"Nothing was run. Mend {EXTRAS}, or empty it: {error}") from error
        self._pinned.add((await self._files()).get(EXTRAS))
