"""A timed job: the reference and the code run in turns, with nothing else running."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from labwright.contracts.jobs import JobFinished, Program
from labwright.contracts.problem import OUTPUT_DIFFERS, Guard
from labwright.services.scheduler import cores, folders
from labwright.services.scheduler.attempt import Attempt


@dataclass
class _Side:
    """One program's runs. It has no more after a failure."""

    program: Program
    keeps_outputs: bool = False
    runs: list[Attempt] = field(default_factory=list)
    files: set[str] = field(default_factory=set)  # The digests of what its runs wrote,
    printed: set[str] = field(default_factory=set)  # and of their standard output.

    async def run(self, job: Attempt, scratch: folders.Scratch) -> None:
        if self.runs and self.runs[-1].failure:
            return
        request = job.job.model_copy(
            update={"code": self.program.code, "parameters": self.program.parameters}
        )
        # The folder's name is random, so a run cannot tell whether it is timed.
        with scratch.temporary() as folder:
            run = replace(job, job=request, shell=replace(job.shell, has_core=True), folder=folder)
            self.runs.append(run)
            await run.run_for_measure()
            if run.failure:
                return
            files = await asyncio.to_thread(folders.digest, run.output)
            # Every different output is scored, so no run can be quick by being wrong.
            if files not in self.files or not job.manifest.commands.score:
                await run.score_output()
                await run.read_metrics()
            if self.keeps_outputs and len(self.runs) == 1:
                await run.keep_outputs()
            self.files.add(files)
            self.printed.add(await asyncio.to_thread(_digest, run.log("run") / "stdout"))

    def differs(self, reference: "_Side") -> bool:
        if reference.files == {folders.NO_FILES}:
            return len(self.printed | reference.printed) > 1
        return not reference.files or len(self.files | reference.files) > 1

    async def finished(self, reference: "_Side") -> JobFinished:
        last = self.runs[-1]
        result = await last.finished()
        update: dict[str, object] = {"seconds": sum(run.seconds for run in self.runs)}
        if not result.failure:
            update |= {"outputs": self.runs[0].outputs, "outputs_dropped": self.runs[0].outputs_dropped}
            timed = [run.ended["run"] for run in self.runs[last.manifest.timed.warmups :]]
            update["metrics"] = _worst([run.values for run in self.runs], last.manifest.guards) | {
                "seconds": round(median(end.seconds for end in timed), 6),
                "peak_memory_mb": round(max(end.peak_memory_mb for end in timed), 2),
                OUTPUT_DIFFERS: float(self.differs(reference)),
            }
        return result.model_copy(update=update)


async def measure(
    attempt: Attempt, scratch: folders.Scratch, baseline: Program, keep_outputs: bool
) -> JobFinished:
    """A job that names no reference runs beside the baseline, so that its output is still checked."""
    job, plan = attempt.job, attempt.manifest.timed
    if attempt.failure:
        failed = await attempt.finished()
        return failed.model_copy(update={"beside": failed if job.beside else None})
    code = _Side(Program(code=job.code, parameters=job.parameters), keep_outputs)
    sides = (
        [code] if job.beside is None and code.program == baseline else [_Side(job.beside or baseline), code]
    )
    async with cores.core(alone=True):
        for turn in range(plan.warmups + plan.repeats):
            for side in reversed(sides) if (job.index + turn) % 2 else sides:
                await side.run(attempt, scratch)
    results = [await side.finished(sides[0]) for side in sides]
    seconds = attempt.seconds + sum(result.seconds for result in results)
    return results[-1].model_copy(update={"seconds": seconds, "beside": results[0] if job.beside else None})


def _worst(runs: Sequence[dict[str, float]], guards: Sequence[Guard]) -> dict[str, float]:
    """The first run's metrics, with each guard's worst value over all the runs."""
    values = dict(runs[0])
    for name in values.keys() & {guard.name for guard in guards}:
        own = [guard for guard in guards if guard.name == name]
        values[name] = max((run[name] for run in runs if name in run), key=lambda value: _harm(value, own))
    return values


def _harm(value: float, guards: Sequence[Guard]) -> tuple[float, float, float]:
    """Orders values by how far they are out of bounds, then by direction, then by nearness to a bound."""
    past = [guard.min - value for guard in guards if guard.min is not None]
    past += [value - guard.max for guard in guards if guard.max is not None]
    worse = [value if guard.direction == "min" else -value for guard in guards if guard.direction]
    return max([0, *past]), max(worse, default=0), max(past, default=0)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
