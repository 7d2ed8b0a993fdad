"""Whether a run may go on, read from the few subjects that decide it."""

from dataclasses import dataclass
from typing import Literal

from labwright.contracts import subjects
from labwright.contracts.lifecycle import RunCancelled, RunPaused, RunResumed, RunStarted
from labwright.contracts.steps.drafting import DRAFT_STEP, ProblemDrafted
from labwright.infra.log import Log

State = Literal["open", "paused", "cancelled", "finished"]


@dataclass(frozen=True)
class Gate:
    """A run's state. While it is open, `terms` has its host and its allowance."""

    state: State
    terms: RunStarted | RunResumed | None = None


def worker_name(run: str | None) -> str:
    """The name under which a run's own command, or else the lab, consumes and announces itself."""
    return f"run_{run}" if run else "lab"


async def start_of(log: Log, run: str) -> RunStarted | None:
    """The run's first event, with its problem if that has since been drafted."""
    entry = await log.last(subjects.started(run))
    if not (entry and isinstance(started := entry.event, RunStarted)):
        return None
    draft = await log.last(subjects.answer(run, "coding", DRAFT_STEP)) if started.drafts_problem else None
    if draft and isinstance(draft.event, ProblemDrafted):
        return started.with_problem(draft.event.problem)
    return started


async def gate_of(log: Log, started: RunStarted) -> Gate:
    if await log.last(subjects.finished(started.run)):
        return Gate("finished")
    entry = await log.last(subjects.control(started.run, "*"))
    match entry.event if entry else None:
        case RunPaused():
            return Gate("paused")
        case RunCancelled():
            return Gate("cancelled")
        case RunResumed() as resumed:
            return Gate("open", resumed)
    return Gate("open", started)


async def pause(log: Log, started: RunStarted, publisher: str, reason: str) -> None:
    """Pauses an open run. The first reason stands."""
    if (await gate_of(log, started)).state == "open":
        await log.append(subjects.control(started.run, publisher), RunPaused(run=started.run, reason=reason))
