"""A whole study, from the baseline to the delivered files."""

from contextlib import suppress

from labwright.contracts.jobs import Evidence
from labwright.contracts.lifecycle import Ending, RunStarted
from labwright.contracts.notes import StageBegan
from labwright.contracts.steps.writer import RevisePaper
from labwright.contracts.study import Dossier, Finalist
from labwright.contracts.verdicts import Rival
from labwright.services.conductor.bench import Bench
from labwright.services.conductor.engine import Failed, Run
from labwright.services.conductor.learning import distil
from labwright.services.conductor.referee.heldout import confirm
from labwright.services.conductor.scientist_two.ablations import ablate_and_refine
from labwright.services.conductor.scientist_two.closing import close
from labwright.services.conductor.scientist_two.experiments import explore, select
from labwright.services.conductor.scientist_two.ideas import check_novelty, find_limitations, seed_ideas
from labwright.services.conductor.scientist_two.reviews import draft, write_and_defend


async def study(run: Run, started: RunStarted) -> Ending:
    bench = await Bench.open(run, started)
    return await conclude(run, started, bench, await _search(run, bench, await measure_baseline(run, bench)))


async def measure_baseline(run: Run, bench: Bench) -> Evidence:
    _, baseline = await run.both(bench.baseline("subset", 1), bench.baseline("full", bench.most("full")))
    return baseline


async def measure_rivals(run: Run, bench: Bench) -> tuple[Rival, ...]:
    measured = await run.all(bench.in_full(code) for code in bench.problem.rivals.values())
    return tuple(
        Rival(name=name, full=full) for name, full in zip(bench.problem.rivals, measured, strict=True)
    )


async def conclude(run: Run, started: RunStarted, bench: Bench, dossier: Dossier) -> Ending:
    """From the tried ideas to the end."""
    dossier = await _attribute(run, bench, dossier)
    if dossier.winner is None:
        report, _ = await run.both(
            draft(run.at("report"), dossier), distil(run.at("lessons"), started, dossier)
        )
        return await close(run, bench, *report)
    dossier, paper, remarks = await write_and_defend(run, bench, dossier)
    assert dossier.winner
    method = dossier.winner.method
    dossier, _ = await run.both(
        confirm(
            run.at("heldout"), bench, dossier, method.idea.name, method.code, later=bool(started.lineage)
        ),
        distil(run.at("lessons"), started, dossier),
    )
    if paper:
        with suppress(Failed):  # The writer's own statement of the outcome is added in any case.
            final = RevisePaper(dossier=dossier, paper=paper, occasion="confirmation", findings=remarks)
            paper = (await run.ask("final", final)).paper
    return await close(run, bench, dossier, paper)


async def _search(run: Run, bench: Bench, baseline: Evidence) -> Dossier:
    async def ideas() -> Dossier:
        run.note("ideating", StageBegan(stage="ideas"))
        limitations = await find_limitations(run.at("limitations"), bench.bounds, baseline)
        seeds, novelty = await seed_ideas(run.at("seeds"), bench.bounds, baseline, limitations)
        run.note("experimenting", StageBegan(stage="experiments"))
        trials = await explore(run, bench, limitations, seeds)
        evolved = [trial for trial in trials if trial.origin == "evolved"]
        for rated in await run.all(check_novelty(run.at(each.step), each.idea) for each in evolved):
            novelty |= rated
        return Dossier(
            baseline=baseline,
            limitations=limitations,
            trials=tuple(trials),
            winner=None,
            novelty=novelty,
            literature=tuple(each.literature for each in novelty.values()),
        )

    dossier, measured = await run.both(ideas(), measure_rivals(run, bench))
    return dossier.model_copy(update={"rivals": measured})


async def _attribute(run: Run, bench: Bench, dossier: Dossier) -> Dossier:
    """An idea whose gain is not credited to its mechanism yields to the next Good one."""
    good = [trial for trial in dossier.trials if trial.verdict == "good"]
    trials, novelty = list(dossier.trials), dict(dossier.novelty)
    winner = None
    passed_over: list[Finalist] = []
    while good and winner is None:
        here = run.at(f"ablation.{len(passed_over)}")
        here.note("ablating", StageBegan(stage="ablation"))
        chosen = await select(here, bench, good)
        good.remove(chosen)
        assert chosen.method
        finalist, refinements = await ablate_and_refine(here, bench, chosen.method)
        trials += refinements
        if rated := novelty.get(chosen.idea.name):  # A refinement may have a new name.
            novelty.setdefault(finalist.method.idea.name, rated)
        if finalist.attributed:
            winner = finalist
        else:
            passed_over.append(finalist)
    return dossier.model_copy(
        update={
            "trials": tuple(trials),
            "novelty": novelty,
            "winner": winner,
            "passed_over": tuple(passed_over),
        }
    )
