"""What a draft must pass. A certain fault is a rejection; a likely one is a doubt for the user."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import PurePosixPath

from pydantic import Field

from labwright.contracts.base import Frozen
from labwright.contracts.jobs import JobFinished, cases_of
from labwright.contracts.problem import MEASURED_METRICS
from labwright.infra import snapshots
from labwright.infra.models import Rejected
from labwright.infra.repositories import METHOD
from labwright.services.coding.drafting.agreement import NUMBER, is_precise, rounds_to
from labwright.services.coding.drafting.draft import Draft
from labwright.services.coding.files import Files

SAME = 1e-6  # The relative difference that a rerun may show.
SMALLEST_DATA = 1000  # Bytes.
SOURCE_SUFFIXES = (
    ".py",
    ".r",
    ".jl",
    ".c",
    ".h",
    ".cpp",
    ".rs",
    ".go",
    ".java",
    ".js",
    ".sh",
    ".md",
    ".toml",
    "",
)
SMALL_OUTPUTS = 'find "$LABWRIGHT_OUTPUT" -type f -size -300c -exec awk 1 {} +'


class Sabotage(Frozen):
    path: str = Field(description="A file under method/.")
    old: str = Field(description="Text that occurs there exactly once.")
    new: str


@dataclass(frozen=True)
class Trial:
    report: str
    doubts: tuple[str, ...]


async def try_out(draft: Draft) -> Trial:
    """One case goes first, so that a draft that does not run costs one job."""
    manifest, splits = draft.manifest, draft.manifest.splits
    first = await draft.working("The baseline")
    await _refuse_shared_data(draft)
    if manifest.mode == "scored":
        await _refuse_idle_scorer(draft, first)
    selecting = dict.fromkeys((*cases_of(splits, "subset"), *cases_of(splits, "full")))
    cases = [*selecting, *splits.heldout]
    again, other, *jobs = await asyncio.gather(
        draft.working("The baseline", repeat=1),
        draft.working("The baseline", index=1),
        *(draft.working("The baseline", case) for case in cases),
        *(draft.working(f"The rival {name}", code=code) for name, code in draft.problem.rivals.items()),
    )
    shown = dict(zip(selecting, jobs, strict=False))
    rivals = zip(draft.problem.rivals, jobs[len(cases) :], strict=True)
    lines = [
        f"It runs on all {len(cases)} cases, in {manifest.mode} mode. On one seed, where not held out:",
        *(f"- {case}: {_figures(job)}" for case, job in shown.items()),
        f"- {draft.first_case}, on another seed: {_figures(other)}",
        *(f"- the rival {name}, on {draft.first_case}: {_figures(job)}" for name, job in rivals),
        f"A job takes {sum(job.seconds for job in jobs) / len(jobs):.2g} s on average, its harness included.",
    ]
    doubts = [*_on_seeds(draft, first, again, other), *_on_guards(draft, shown)]
    doubts += (
        f"Every method can read all of the data `{name}`, so it must hold no answers."
        for name, each in manifest.data.items()
        if each.shared and manifest.commands.score
    )
    return Trial("\n".join(lines), (*doubts, *[each async for each in _on_published(draft)]))


async def require_response(draft: Draft, sabotage: Sabotage | None) -> None:
    """This finds a stale output that is read back, and an installed copy that hides the method's code."""
    name = draft.manifest.metric.name
    if name in MEASURED_METRICS:
        return
    if sabotage is None:
        raise Rejected("Give a `sabotage`.")
    spoiled = Files(draft.work, draft.problem.code)
    await spoiled.edit_file(sabotage.path.removeprefix(f"{METHOD}/"), sabotage.old, sabotage.new)
    sound, worse = await asyncio.gather(
        draft.working("The baseline"),
        draft.working("The sabotaged method, which must still run,", code=spoiled.code),
    )
    if math.isclose(sound.metrics[name], worse.metrics[name], rel_tol=SAME):
        raise Rejected(
            f"Your sabotage left `{name}` at {sound.metrics[name]:.6g}, so no idea could move it either. "
            "Does `run` read a stored result, or import an installed copy of the code?"
        )


async def _refuse_shared_data(draft: Draft) -> None:
    artifacts, problem = draft.work.artifacts, draft.problem
    if draft.manifest.mode != "scored" or not problem.harness:
        return
    private = {file.digest for file in (await snapshots.listing(artifacts, problem.harness)).values()}
    shared = [
        path
        for path, file in (await snapshots.listing(artifacts, problem.code)).items()
        if file.digest in private and PurePosixPath(path).suffix.lower() not in SOURCE_SUFFIXES
        if len(await artifacts.load(file.digest)) >= SMALLEST_DATA
    ]
    if shared:
        raise Rejected(
            f"The harness's data is also in {METHOD}/, where a method could read its answers: "
            f"{', '.join(shared[:10])}. Remove it there, and pass what a method may see through `prepare`."
        )


async def _refuse_idle_scorer(draft: Draft, first: JobFinished) -> None:
    run, value = draft.manifest.commands.run, first.metrics[draft.manifest.metric.name]
    idle, written = await asyncio.gather(
        draft.changed(run="true").job(), draft.printed_by(f"({run}\n) > /dev/null 2>&1; {SMALL_OUTPUTS}")
    )
    if not idle.failure:
        raise Rejected("`score` gives a result for a method that writes nothing. It must fail then.")
    if any(is_precise(number) and rounds_to(value, number) for number in NUMBER.findall(written)):
        raise Rejected(
            "`run` writes the metric itself, so a method could write any value. Have it write predictions "
            "only, or else use reported mode, which says that the number is the method's own."
        )


def _on_seeds(draft: Draft, first: JobFinished, again: JobFinished, other: JobFinished) -> Iterator[str]:
    name = draft.manifest.metric.name
    if name in MEASURED_METRICS:
        return
    one, same, another = (job.metrics[name] for job in (first, again, other))
    varies = not math.isclose(one, another, rel_tol=SAME)
    if draft.manifest.deterministic and varies:
        raise Rejected(f"`deterministic` is not true: two seeds gave {one:.8g} and {another:.8g}.")
    if not math.isclose(one, same, rel_tol=SAME):
        yield f"One seed gave {one:.6g} and then {same:.6g}, so some randomness is not seeded."
    elif not varies and not draft.manifest.deterministic:
        yield f"Two seeds both gave {one:.6g}. The seed may not reach the experiment."


def _on_guards(draft: Draft, jobs: Mapping[str, JobFinished]) -> Iterator[str]:
    for guard in draft.manifest.all_guards:
        low, high = (
            -math.inf if guard.min is None else guard.min,
            math.inf if guard.max is None else guard.max,
        )
        if broken := [case for case, job in jobs.items() if not low <= job.metrics[guard.name] <= high]:
            yield f"The baseline itself broke the guard `{guard.name}`, on {broken[0]}."


async def _on_published(draft: Draft) -> AsyncIterator[str]:
    artifacts, repository = draft.work.artifacts, draft.work.started.repository
    if not (draft.manifest.published and repository):
        return
    files = await snapshots.listing(artifacts, repository.folder)
    texts = [
        (await artifacts.load(file.digest)).decode(errors="replace")
        for path, file in files.items()
        if "/" not in path or "readme" in path.lower()
    ]
    # Only the digits count, since a paper may give a share as a percentage.
    known = {_digits(number) for text in texts for number in NUMBER.findall(text)}
    for published in draft.manifest.published:
        if _digits(repr(published.value)) not in known:
            yield f"The published value {published.value:g} is in neither the paper's text nor a README."


def _digits(number: str) -> tuple[int, ...]:
    return Decimal(number).normalize().as_tuple().digits


def _figures(job: JobFinished) -> str:
    return ", ".join(f"{name} {value:.5g}" for name, value in job.metrics.items())
