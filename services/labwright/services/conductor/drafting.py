"""What comes before the task of a run that starts from a bare repository."""

from labwright.contracts.lifecycle import RunStarted
from labwright.contracts.notes import StageBegan
from labwright.contracts.steps.drafting import DRAFT_STEP, AwaitApproval, DraftProblem
from labwright.services.conductor.engine import Run
from labwright.services.conductor.referee.check import examine


async def with_problem(run: Run, started: RunStarted) -> RunStarted:
    """A study waits for a person, who sees the baseline's noise and cost first. It reuses those jobs."""
    run.note("drafting", StageBegan(stage="drafting"))
    started = started.with_problem((await run.ask(DRAFT_STEP, DraftProblem())).problem)
    if started.task == "study":
        checkup = await examine(run, started)
        run.note("approving", StageBegan(stage="approval"))
        await run.ask("approval", AwaitApproval(checkup=checkup))
    return started
