"""Section 3.3: the baseline and its tuning, and then the proposed method. Ablation is ScientistTwo's."""

from dataclasses import dataclass, replace
from itertools import count

from labwright.contracts.ideas import Idea
from labwright.contracts.jobs import Evidence, Parameters
from labwright.contracts.notes import Decided, StageBegan
from labwright.contracts.research import Attempt, Proposal, Topic
from labwright.contracts.settings import Bounds
from labwright.contracts.steps.coding import EngineerIdea
from labwright.contracts.steps.drafting import TRIVIAL
from labwright.contracts.steps.research import Benchmark, BuildBenchmark, DiagnoseAttempt, JudgeBenchmark
from labwright.contracts.study import Trial
from labwright.infra import statistics
from labwright.services.conductor.bench import Bench
from labwright.services.conductor.engine import Failed, Run
from labwright.services.conductor.referee.tuning import tune
from labwright.services.conductor.scientist_two.experiments import try_idea, try_method

SEEDS = 4
BLIND_ATTEMPTS = 2  # With no code to diagnose, a third would only repeat them.


@dataclass(frozen=True)
class _Built:
    attempt: Attempt
    benchmark: Benchmark | None = None
    is_sound: bool = False
    needs: str = ""


def draft_bench(run: Run, bounds: Bounds, benchmark: Benchmark) -> Bench:
    return Bench(run, benchmark.drafted.problem, bounds, benchmark.environment, is_draft=True)


async def build_benchmark(
    run: Run, bounds: Bounds, topic: Topic, proposal: Proposal
) -> tuple[Benchmark, list[Attempt]]:
    """One attempt comes first, since most succeed. After a failure, several mend the furthest one."""
    run.note("building", StageBegan(stage="benchmark"))

    async def attempt(number: int, parent: _Built | None, place: int) -> _Built:
        here = run.at(f"attempt.{number}")
        node = Attempt(
            stage="implementation",
            name=f"Benchmark {number + 1}",
            parent=parent.attempt.name if parent else None,
            ran=False,
        )
        request = BuildBenchmark(
            topic=topic,
            proposal=proposal,
            start=parent.benchmark.drafted.folder if parent and parent.benchmark else None,
            advice=parent.attempt.finding if parent else "",
            place=place,
        )
        benchmark, is_sound, needs = None, False, ""
        try:
            built = await here.ask("build", request)
            benchmark, needs, finding = built.benchmark, built.needs, built.needs
            if benchmark:
                is_sound, finding = await _judge(draft_bench(here, bounds, benchmark), topic, proposal)
        except Failed as failure:
            finding = str(failure)
        here.note("verdict", Decided(subject=node.name, decision="sound" if is_sound else "sent back"))
        return _Built(
            node.model_copy(update={"ran": bool(benchmark), "finding": finding}), benchmark, is_sound, needs
        )

    tried = [await attempt(0, None, 0)]
    while not (best := next((each for each in tried if each.is_sound), None)):
        if needs := next((each.needs for each in tried if each.needs), None):
            raise Failed(f"The proposal cannot be tested here. It needs: {needs}")
        parent = max(reversed(tried), key=lambda each: each.attempt.ran)
        width = min(bounds.attempts_at_once, bounds.implementation_attempts - len(tried))
        if not width:
            raise Failed(f"No sound baseline was built in {len(tried)} attempts. {parent.attempt.finding}")
        tried += await run.all(attempt(len(tried) + place, parent, place) for place in range(width))
    assert best.benchmark
    return best.benchmark, [each.attempt.model_copy(update={"is_best": each is best}) for each in tried]


async def _judge(bench: Bench, topic: Topic, proposal: Proposal) -> tuple[bool, str]:
    """Beating a weak baseline would prove nothing, so the numbers go first."""
    await bench.baseline("full", SEEDS)
    names = list(bench.problem.rivals)
    measured = await bench.run.all(bench.measure(bench.problem.rivals[name], "full", SEEDS) for name in names)
    rivals = dict(zip(names, measured, strict=True))
    for name, evidence in rivals.items():
        if bench.compare(evidence).failures:
            return False, f"The rival {name} does not run on every case: {bench.objection(evidence)}."
        if bench.allows_good(evidence):
            return (
                False,
                f"The baseline is weak: the rival {name} clearly beats it. Start from the strongest.",
            )
    if not statistics.is_worse(bench.compare(rivals[TRIVIAL]), bench.min_gain):
        return False, "The baseline does not clearly beat the trivial rival, so it or the task is trivial."
    request = JudgeBenchmark(topic=topic, proposal=proposal, draft=bench.problem, rivals=rivals)
    judged = await bench.run.ask("judge", request)
    return judged.is_sound, judged.feedback


async def tune_baseline(run: Run, bounds: Bounds, benchmark: Benchmark) -> tuple[Parameters, list[Attempt]]:
    run.note("tuning", StageBegan(stage="tuning"))
    bench = draft_bench(run, bounds, benchmark)
    best, settings = await tune(bench, bench.problem.code, bounds.tuning_attempts, bounds.attempts_at_once)
    attempts = [
        Attempt(
            stage="tuning",
            name=", ".join(f"{name} = {value}" for name, value in each.parameters),
            ran=not bench.compare(each.evidence).failures,
            is_best=each.parameters == best,
            evidence=each.evidence,
        )
        for each in settings
    ]
    chosen = next((each.name for each in attempts if each.is_best), "its own constants stay")
    run.note("tuned", Decided(subject="baseline", decision=chosen))
    return best, attempts


async def search_method(run: Run, bench: Bench, idea: Idea) -> tuple[list[Trial], list[Attempt]]:
    """Until one is Good, the best attempt that has not been diagnosed is, and each repair is a child."""
    run.note("experimenting", StageBegan(stage="experiments"))
    most = bench.bounds.method_attempts
    bench = replace(bench, bounds=bench.bounds.model_copy(update={"engineering_rounds": 0}))
    trials: list[Trial] = []
    parents: dict[str, str] = {}
    diagnoses: dict[str, str] = {}

    async def repair(number: int, parent: Trial, advice: str) -> Trial:
        here = run.at(f"attempt.{number}")
        parents[here.path] = parent.step
        assert parent.method
        evidence = _furthest(parent)
        assert evidence
        request = EngineerIdea(
            environment=bench.environment, method=parent.method, evidence=evidence, advice=advice
        )
        return await try_method(here, bench, parent.idea, "evolved", request)

    def promise(trial: Trial) -> tuple[bool, bool, float]:
        evidence = _furthest(trial)
        return _ran(bench, evidence), trial.full is not None, bench.estimate(evidence)

    for wave in count():
        if len(trials) == most or any(trial.verdict == "good" for trial in trials):
            break
        measured = [trial for trial in trials if trial.method and _furthest(trial)]
        if not measured and len(trials) == BLIND_ATTEMPTS:
            break
        if not measured:
            trials.append(await try_idea(run.at(f"attempt.{len(trials)}"), bench, idea, "seed"))
            continue
        if not (fresh := [trial for trial in measured if trial.step not in diagnoses]):
            break
        parent = max(fresh, key=promise)
        request = DiagnoseAttempt(
            trial=parent,
            others=tuple(trial for trial in trials if trial is not parent),
            most=min(bench.bounds.attempts_at_once, most - len(trials)),
        )
        try:
            found = await run.ask(f"diagnose.{wave}", request)
        except Failed as failure:
            diagnoses[parent.step] = f"It could not be diagnosed: {failure}"
            continue
        diagnoses[parent.step] = f"Diagnosis ({found.cause}): {found.diagnosis}"
        if not found.repairs:  # The best attempt is past help, and the others are worse.
            break
        repairs = enumerate(found.repairs[: request.most], len(trials))
        trials += await run.all(repair(number, parent, advice) for number, advice in repairs)
    names = {trial.step: f"Method {number}" for number, trial in enumerate(trials, 1)}
    best = max(trials, key=lambda trial: (trial.verdict == "good", *promise(trial)))
    attempts = [
        Attempt(
            stage="method",
            name=names[trial.step],
            parent=names.get(parents.get(trial.step, "")),
            ran=_ran(bench, _furthest(trial)),
            is_best=trial is best and trial.verdict == "good",
            evidence=_furthest(trial),
            finding=f"{trial.reason} {diagnoses.get(trial.step, '')}".strip(),
        )
        for trial in trials
    ]
    return trials, attempts


def _furthest(trial: Trial) -> Evidence | None:
    return trial.full or trial.subset


def _ran(bench: Bench, evidence: Evidence | None) -> bool:
    return evidence is not None and bench.compare(evidence).gain is not None
