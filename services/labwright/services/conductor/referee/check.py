"""`check`: does the problem run, how noisy is it, and what will it cost?"""

from labwright.contracts.lifecycle import Ending, RunStarted
from labwright.contracts.steps.referee import DeliverVerdict
from labwright.contracts.verdicts import Checkup, Rival
from labwright.services.conductor.bench import Bench
from labwright.services.conductor.engine import Run

SEEDS = 5
REPEATED_SEEDS = 2
REASON = "The baseline runs. A check compares no candidate."


async def check(run: Run, started: RunStarted) -> Ending:
    verdict = DeliverVerdict(findings=await examine(run, started), outcome="no_improvement", reason=REASON)
    return Ending(outcome="no_improvement", reason=REASON, files=(await run.ask("deliver", verdict)).files)


async def examine(run: Run, started: RunStarted) -> Checkup:
    bench = await Bench.open(run, started)
    seeds = min(SEEDS, bench.most("full"))
    baseline, again, *rivals = await run.all(
        [
            bench.baseline("full", seeds),
            bench.baseline("full", REPEATED_SEEDS, repeat=1),
            *(bench.up_to(code, "full", seeds) for code in bench.problem.rivals.values()),
        ]
    )
    await bench.baseline("subset", 1)
    return Checkup(
        baseline=baseline,
        again=again,
        rivals=tuple(
            Rival(name=name, full=full) for name, full in zip(bench.problem.rivals, rivals, strict=True)
        ),
    )
