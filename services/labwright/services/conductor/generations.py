"""Frontier expansion (ScientistTwo's section 4.3): a confirmed method is the next study's baseline."""

from collections.abc import Sequence

from labwright.contracts import subjects
from labwright.contracts.jobs import JobFinished
from labwright.contracts.lifecycle import Generation, RunResumed, RunStarted
from labwright.contracts.problem import Problem
from labwright.contracts.steps.writer import Deliver
from labwright.contracts.study import Method
from labwright.contracts.verdicts import ORIGINAL
from labwright.infra import control, problems, statistics
from labwright.infra.artifacts import Artifacts, digest_of
from labwright.infra.ledger import DOLLARS, JOB_SECONDS
from labwright.infra.log import Log
from labwright.services.conductor.engine import History
from labwright.services.conductor.intake import first_event

SINCE = """

# Since then: {idea.name}

The baseline is no longer the method above as it was. This change has been made to it, and is in its code.

{idea.hypothesis}

{idea.mechanism}

{idea.method}
"""


def left_after(earlier: Sequence[Generation], **caps: float | None) -> dict[str, float]:
    used = {
        "budget": sum(each.dollars for each in earlier),
        "max_job_hours": sum(each.job_hours for each in earlier),
    }
    return {name: max(cap - used[name], 0) for name, cap in caps.items() if cap is not None}


async def succeed(log: Log, run: str, terms: RunStarted | RunResumed, history: History) -> None:
    """Starts the next generation, once. It gets what is left of both caps, and no held-out score."""
    started, delivery = await control.start_of(log, run), history.said["deliver"]
    assert started and isinstance(delivery, Deliver)
    winner, confirmation = delivery.dossier.winner, delivery.dossier.confirmation
    assert winner and confirmation
    results = {step: job for step, job in history.answers.items() if isinstance(job, JobFinished)}
    gain = statistics.compare(started.given.manifest, confirmation.evidence, results).gain
    assert gain
    dollars, seconds = [(await account.balance(log, run))[0] for account in (DOLLARS, JOB_SECONDS)]
    this = Generation(
        run=run,
        method=winner.method.idea.name,
        gain=(gain.estimate, gain.low, gain.high),
        dollars=dollars.spent + dollars.lost,
        job_hours=seconds.spent / 3600,
    )
    left = left_after([this], budget=terms.allowance.budget, max_job_hours=terms.allowance.max_job_hours)
    following = first_event(
        run=started.successor,
        host=terms.host,
        secret=digest_of(f"{started.secret} next".encode())[:32],
        problem=await _next_problem(log.artifacts, started, winner.method),
        settings=started.settings,
        allowance=terms.allowance.model_copy(update=left),
        generations=started.generations,
        lineage=(*started.lineage, this),
    )
    await log.once(subjects.started(following.run), following)


async def _next_problem(artifacts: Artifacts, started: RunStarted, method: Method) -> Problem:
    """It reads the method's description, since the finished paper states held-out results."""
    problem = started.given
    rivals = problem.rivals if started.lineage else {**problem.rivals, ORIGINAL: problem.code}
    changes = {
        "parameters": await problems.space_of(artifacts, problem, method.code),
        "published": (),
        "baselines": dict.fromkeys(rivals, problem.manifest.code) | problem.manifest.baselines,
    }
    paper = await artifacts.text(problem.paper) if problem.paper else ""
    return problem.model_copy(
        update={
            "manifest": problem.manifest.model_copy(update=changes),
            "code": method.code,
            "rivals": rivals,
            "paper": await artifacts.put(paper + SINCE.format(idea=method.idea)),
        }
    )
