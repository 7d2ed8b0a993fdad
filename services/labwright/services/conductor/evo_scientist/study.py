"""A whole study of a question. From the ablations on, it is any study."""

from dataclasses import replace

from labwright.contracts.lifecycle import Ending, RunStarted
from labwright.contracts.steps.drafting import DRAFT_STEP
from labwright.contracts.steps.research import FreezeBenchmark
from labwright.contracts.study import Dossier
from labwright.services.conductor.bench import Bench
from labwright.services.conductor.engine import Run
from labwright.services.conductor.evo_scientist import engineer, researcher
from labwright.services.conductor.learning import distil
from labwright.services.conductor.scientist_two.ideas import check_novelty
from labwright.services.conductor.scientist_two.study import conclude, measure_baseline, measure_rivals


async def study_question(run: Run, started: RunStarted) -> Ending:
    bounds = started.settings.bounds
    research = await researcher.find_ideas(run, bounds)
    await distil(run.at("directions"), started, research)
    await researcher.report(run, research, "ideas")
    research = await researcher.propose(run.at("proposal"), research)
    await researcher.report(run, research, "proposal")
    proposal = research.proposal
    assert proposal

    benchmark, built = await engineer.build_benchmark(run.at("stage.1"), bounds, research.topic, proposal)
    parameters, tuned = await engineer.tune_baseline(run.at("stage.2"), bounds, benchmark)
    frozen = await run.ask(DRAFT_STEP, FreezeBenchmark(benchmark=benchmark, parameters=parameters))
    started = started.with_problem(frozen.problem)

    bench = await Bench.open(run, started)
    baseline = await measure_baseline(run, bench)
    (trials, attempts), (rivals, novelty) = await run.both(
        engineer.search_method(run.at("stage.3"), bench, proposal.idea),
        run.both(measure_rivals(run, bench), check_novelty(run.at("novelty"), proposal.idea)),
    )
    dossier = Dossier(
        baseline=baseline,
        rivals=rivals,
        limitations=(),
        trials=tuple(trials),
        winner=None,
        novelty=novelty,
        literature=(*filter(None, [research.literature]), *(each.literature for each in novelty.values())),
        research=research.model_copy(update={"attempts": (*built, *tuned, *attempts)}),
    )
    return await conclude(run, started, replace(bench, retries_ablations=True), dossier)
