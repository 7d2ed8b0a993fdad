"""A problem that is not yet the run's own, and the jobs that try it."""

import asyncio
import tempfile
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import Environment, JobFinished, RunCommand, SetUpProblem, cases_of, job_for
from labwright.contracts.problem import Manifest, Mounted, Problem
from labwright.infra import problems, snapshots
from labwright.infra.artifacts import digest_of
from labwright.infra.errors import BadInput, StepError
from labwright.infra.models import Rejected
from labwright.infra.repositories import HARNESS, METHOD, ORIGINAL
from labwright.infra.text import clipped, quoted
from labwright.infra.work import Work

ENVIRONMENT_KEYS = ("requirements", "conda", "setup_files", "limits")
SHELL_LIMITS = {"seconds": 600, "memory_mb": 4096}
OUTPUT_CHARACTERS = 4_000


@dataclass(frozen=True)
class Draft:
    work: Work
    problem: Problem
    environment: Environment

    @classmethod
    async def whole(cls, work: Work, folder: Snapshot) -> Self:
        """Frozen as a user's folder would be, so that `check` on the delivered one runs the same."""
        data = work.started.origin.data
        with tempfile.TemporaryDirectory(prefix="labwright-draft-") as scratch:
            await snapshots.restore(work.artifacts, folder, Path(scratch))
            path = Path(scratch, problems.MANIFEST)
            try:
                manifest = problems.read_manifest(path)
                _require_layout(manifest, data)
                problem = await problems.freeze(work.artifacts, path, manifest, data=data)
            except BadInput as error:
                raise Rejected(str(error).replace(scratch, "your folder")) from error
        return await cls._set_up(work, problem)

    @classmethod
    async def for_shell(cls, work: Work, files: snapshots.Listing) -> Self:
        """Only the manifest's environment, so that commands can run before the rest is written."""
        data = work.started.origin.data
        try:
            file = files.get(problems.MANIFEST)
            keys = tomllib.loads((await work.artifacts.load(file.digest)).decode() if file else "")
            manifest = problems.manifest_from(
                {key: keys[key] for key in ENVIRONMENT_KEYS if key in keys}
                | {
                    "commands": {"run": "true", "setup": dict(keys.get("commands", {})).get("setup")},
                    "metric": {"name": "none", "direction": "min"},
                    "data": {name: {"path": each.path} for name, each in data.items()},
                }
            )
        except (BadInput, ValueError, TypeError) as error:
            raise Rejected(f"{problems.MANIFEST}: {error}") from error
        limits = {name: max(value, getattr(manifest.limits, name)) for name, value in SHELL_LIMITS.items()}
        needed = {
            path.removeprefix(f"{METHOD}/"): file
            for path, file in files.items()
            if any(Path(path).is_relative_to(Path(METHOD, each)) for each in manifest.setup_files)
        }
        problem = Problem(
            manifest=manifest.model_copy(update={"limits": manifest.limits.model_copy(update=limits)}),
            code=await snapshots.from_listing(work.artifacts, needed),
            harness=None,
            rivals={},
            paper=None,
            references=None,
            data=data,
        )
        return await cls._set_up(work, problem)

    @classmethod
    async def _set_up(cls, work: Work, problem: Problem) -> Self:
        try:
            built = await work.ask(_step(work, "setup", problem), SetUpProblem(draft=problem))
        except StepError as error:
            raise Rejected(clipped(str(error), OUTPUT_CHARACTERS)) from error
        return cls(work, problem, built.environment)

    @property
    def manifest(self) -> Manifest:
        return self.problem.manifest

    @property
    def first_case(self) -> str:
        return cases_of(self.manifest.splits, "subset")[0]

    def changed(self, *, harness: Snapshot | None = None, **commands: str) -> Self:
        manifest = self.manifest.model_copy(
            update={"commands": self.manifest.commands.model_copy(update=commands)}
        )
        parts = {"manifest": manifest, "harness": harness or self.problem.harness}
        return replace(self, problem=self.problem.model_copy(update=parts))

    async def job(
        self, case: str | None = None, index: int = 0, *, code: Snapshot | None = None, **options: Any
    ) -> JobFinished:
        """On practice seeds, which no decision uses."""
        problem = self.problem
        job = job_for(
            problem,
            self.environment,
            code or problem.code,
            "scratch",
            case or self.first_case,
            index,
            **options,
        ).model_copy(update={"draft": problem})
        try:
            return await self.work.ask(job.step, job)
        except StepError as error:
            raise Rejected(str(error)) from error

    async def working(
        self, what: str, case: str | None = None, index: int = 0, **options: Any
    ) -> JobFinished:
        """Raises `Rejected`, with what was printed, unless the job gives its metrics."""
        job = await self.job(case, index, **options)
        if job.failure:
            printed = await asyncio.gather(
                *(self.work.artifacts.text(each) for each in (job.output, job.harness_output) if each)
            )
            shown = (quoted(clipped(text, OUTPUT_CHARACTERS)) for text in printed if text.strip())
            raise Rejected("\n".join((f"{what} failed on {case or self.first_case}: {job.failure}.", *shown)))
        return job

    async def printed_by(self, command: str) -> str:
        """In the place of `run`, on the input and seed of the first case's first job."""
        request = RunCommand(
            workspace=self.problem.code, environment=self.environment, command=command, draft=self.problem
        )
        finished = await self.work.ask(_step(self.work, "look", request), request)
        return await self.work.artifacts.text(finished.output)


def _step(work: Work, kind: str, content: Problem | RunCommand) -> str:
    return f"{work.step}/{kind}.{digest_of(content.model_dump_json().encode())[:12]}"


def _require_layout(manifest: Manifest, data: Mapping[str, Mounted]) -> None:
    if manifest.code != METHOD or manifest.harness not in (None, HARNESS):
        raise BadInput(f'keep `code = "{METHOD}"`, and name the harness, if there is one, `{HARNESS}`')
    if {name: each.path for name, each in manifest.data.items()} != {
        name: each.path for name, each in data.items()
    }:
        raise BadInput("data: only the user can mount data. Keep its names and paths as they were")
    if manifest.interactive:
        raise BadInput("interactive: such a scorer cannot be checked, so it is not drafted")
    if not (manifest.title.strip() and manifest.goal.strip() and manifest.rules):
        raise BadInput(f"{problems.MANIFEST} needs a `title`, a `goal` and `rules`")
    if any(Path(path).is_relative_to(ORIGINAL) for path in manifest.baselines.values()):
        raise BadInput(f"baselines: {ORIGINAL}/ is not delivered; put each rival under rivals/")
