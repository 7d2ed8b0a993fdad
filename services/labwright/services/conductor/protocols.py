"""Which protocol decides a run."""

from labwright.contracts.lifecycle import Ending, RunStarted
from labwright.services.conductor.auditing import audit_alone
from labwright.services.conductor.drafting import with_problem
from labwright.services.conductor.engine import Failed, Run
from labwright.services.conductor.evo_scientist.study import study_question
from labwright.services.conductor.peer_review import review_alone
from labwright.services.conductor.referee.check import check
from labwright.services.conductor.referee.race import compare
from labwright.services.conductor.scientist_two.study import study

# Raise it with any change that makes an existing log lead to other requests or notes.
PROTOCOL = 1
TASKS = {
    "study": study,
    "init": check,
    "compare": compare,
    "check": check,
    "review": review_alone,
    "audit": audit_alone,
}


async def conduct(run: Run, started: RunStarted) -> Ending:
    try:
        if started.question:
            return await study_question(run, started)
        if started.repository:
            started = await with_problem(run, started)
        return await TASKS[started.task](run, started)
    except Failed as failure:
        return Ending(outcome="failed", reason=str(failure))
