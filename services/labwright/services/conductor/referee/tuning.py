"""The tuned control: would tuning the baseline have earned the same gain?"""

from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import Evidence, Parameters, Program, Split
from labwright.contracts.notes import Decided, StageBegan
from labwright.contracts.steps.referee import InspectCode, SuggestSettings
from labwright.contracts.verdicts import Confirmation, Contest, Control, Setting
from labwright.services.conductor.bench import Bench
from labwright.services.conductor.engine import Run

BATCH = 4
SHORTLIST = 2


async def tuned_control(run: Run, bench: Bench, name: str, code: Snapshot) -> Control | None:
    trials = bench.bounds.tuning_trials
    if not bench.manifest.parameters or not trials:
        return None
    run.note("tuning", StageBegan(stage="tuning"))
    (baseline, theirs), (winner, ours) = await run.both(
        tune(bench, bench.problem.code, trials), tune(bench, code, trials)
    )
    full = await _contest(bench, code, baseline, winner, "full", bench.most("full"))
    run.note(
        "tuned", Decided(subject="tuning alone", decision="against the baseline", evidence=full.tuning_alone)
    )
    run.note(
        "faced", Decided(subject=name, decision="against the tuned baseline", evidence=full.as_delivered)
    )
    return Control(
        trials=trials, baseline=baseline, winner=winner, baseline_trials=theirs, winner_trials=ours, full=full
    )


async def on_held_out(
    bench: Bench, code: Snapshot, control: Control | None, confirmation: Confirmation
) -> Control | None:
    """Only a confirmed gain is worth the runs."""
    if control is None or not confirmation.confirmed:
        return control
    seen = await _contest(
        bench, code, control.baseline, control.winner, "heldout", confirmation.evidence.seeds
    )
    return control.model_copy(update={"heldout": seen})


async def _contest(
    bench: Bench, code: Snapshot, baseline: Parameters, winner: Parameters, split: Split, seeds: int
) -> Contest:
    tuned = Program(code=bench.problem.code, parameters=baseline)
    alone, delivered, both = await bench.run.all(
        [
            bench.up_to(tuned, split, seeds),
            bench.up_to(code, split, seeds, against=tuned),
            bench.up_to(Program(code=code, parameters=winner), split, seeds, against=tuned),
        ]
    )
    return Contest(tuning_alone=alone, as_delivered=delivered, both_tuned=both)


async def tune(
    bench: Bench, code: Snapshot, budget: int, batch: int = BATCH
) -> tuple[Parameters, tuple[Setting, ...]]:
    """Its steps are named for the code, so the baseline is tuned once however often the winner changes."""
    run = bench.run.at(f"tuning.{code.snapshot[:12]}")
    space = (await run.ask("inspect", InspectCode(code=code, draft=bench.draft))).space

    async def attempt(parameters: Parameters, seeds: int) -> Setting:
        evidence = await bench.up_to(Program(code=code, parameters=parameters), "full", seeds)
        return Setting(parameters=parameters, evidence=evidence)

    tried: list[Setting] = []
    for done in range(0, budget if space else 0, batch):
        request = SuggestSettings(
            space=space, tried=tuple(tried), count=min(batch, budget - done), draft=bench.draft
        )
        settings = (await run.ask(f"suggest.{done // batch}", request)).settings
        tried += await run.all(attempt(each, bench.bounds.tuning_seeds) for each in settings)
        if len(settings) < request.count:
            break
    # The best on a few seeds may be luck, and a badly tuned baseline would flatter the winner.
    shortlist = sorted(tried, key=lambda each: _merit(bench, each.evidence), reverse=True)[:SHORTLIST]
    finals = await run.all(
        attempt(parameters, bench.most("full"))
        for parameters in ((), *(each.parameters for each in shortlist))
    )
    return max(finals, key=lambda each: _merit(bench, each.evidence)).parameters, tuple(tried)


def _merit(bench: Bench, evidence: Evidence) -> tuple[bool, float]:
    comparison = bench.compare(evidence)
    return comparison.gain is not None and not comparison.broken_guards, bench.estimate(evidence)
