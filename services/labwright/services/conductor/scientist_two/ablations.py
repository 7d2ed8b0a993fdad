"""Section 3.4: ablations attribute the gain, and may prompt a refinement."""

from typing import NamedTuple

from labwright.contracts.jobs import Evidence
from labwright.contracts.notes import Decided
from labwright.contracts.steps.ablation import JudgeAblations, PlanAblations
from labwright.contracts.steps.coding import CodeAblation, CodeRebuttal, EngineerIdea
from labwright.contracts.steps.critic import CompareResults
from labwright.contracts.study import Ablation, AblationPlan, Finalist, Method, Trial, Variant
from labwright.infra import statistics
from labwright.services.conductor.auditing import broken_rules
from labwright.services.conductor.bench import Bench
from labwright.services.conductor.engine import Failed, Run


class Advice(NamedTuple):
    """An instruction to the engineer. A change that `simplifies` need only be no worse."""

    text: str
    simplifies: bool = False


async def ablate_and_refine(run: Run, bench: Bench, method: Method) -> tuple[Finalist, list[Trial]]:
    """The method as it ends up, and the trace of each refinement that was tried."""
    rounds = bench.bounds.ablation_refinements
    finalist, advice = await _ablate(run, bench, method, may_refine=rounds > 0)
    trials = []
    for n in range(rounds):
        if advice is None:
            break
        trial, finalist, advice = await refine(
            run.at(f"refine.{n}"), bench, finalist, advice, may_refine=n + 1 < rounds
        )
        trials.append(trial)
    return finalist, trials


async def refine(
    run: Run, bench: Bench, current: Finalist, advice: Advice, *, may_refine: bool = False
) -> tuple[Trial, Finalist, Advice | None]:
    """A refinement replaces the method only if it measures better or is simpler and no worse, and
    its own ablations credit it."""
    idea = current.method.idea
    method = full = duel = further = None
    kept = current
    try:
        request = EngineerIdea(
            environment=bench.environment,
            method=current.method,
            evidence=current.full,
            advice=advice.text,
            may_rename=True,
        )
        method = (await run.ask("engineer", request)).method
        full = await bench.in_full(method.code)
        duel = await bench.in_full(method.code, against=current.method.code)
        gain = bench.compare(duel).gain
        if not bench.allows_good(full):
            reason = f"Against the baseline, {bench.objection(full)}."
        elif advice.simplifies and not _no_worse(bench, duel):
            reason = "It may be worse than the method that it simplifies."
        elif not advice.simplifies and (gain is None or gain.low <= 0):
            reason = "It was not measurably better than the method that it refines."
        elif violations := await broken_rules(run, method.code):
            reason = f"It broke the rules: {' '.join(violations)}"
        else:
            compared = await run.ask(
                "compare", CompareResults(current=current.method, refined=method, evidence=duel)
            )
            reason = compared.reason
            if compared.prefer_refined:
                refined, next_advice = await _ablate(run.at("again"), bench, method, may_refine=may_refine)
                if refined.attributed:
                    kept, further = refined, next_advice
                else:
                    reason = f"Its ablations did not credit its mechanism. {refined.analysis}"
    except Failed as failure:
        reason = f"A step failed, which says nothing about the refinement: {failure}"
    decision = "refinement discarded" if kept is current else "refinement kept"
    run.note("verdict", Decided(subject=idea.name, decision=decision, evidence=duel))
    trial = Trial(
        step=run.path,
        origin="refined",
        idea=method.idea if method else idea,
        method=method,
        full=full,
        verdict="bad" if kept is current else "good",
        reason=reason,
    )
    return trial, kept, further


async def _ablate(
    run: Run, bench: Bench, method: Method, *, may_refine: bool
) -> tuple[Finalist, Advice | None]:
    full = await bench.in_full(method.code)
    ablations: tuple[Ablation, ...] = ()
    try:
        plans = (await run.ask("plan", PlanAblations(method=method, evidence=full))).plans
        ablations = await _try_plans(run, bench, method, plans)
        allowed = any(
            ablation.plan.removes_mechanism and _hurts(bench, ablation.variant) for ablation in ablations
        )
        request = JudgeAblations(
            method=method, evidence=full, ablations=ablations, may_credit=allowed, may_refine=may_refine
        )
        judged = await run.ask("judge", request)
        attributed, analysis = allowed and judged.credits_mechanism, judged.analysis
        useless = any(_no_worse(bench, each.variant.against_method) for each in ablations)
        advice = Advice(judged.refinement, judged.simplifies and useless) if judged.refinement else None
    except Failed as failure:
        attributed, analysis, advice = False, f"The ablation could not be completed: {failure}", None
    decision = "gain credited to its mechanism" if attributed else "gain not credited to its mechanism"
    run.note("verdict", Decided(subject=method.idea.name, decision=decision))
    finalist = Finalist(
        method=method, full=full, ablations=ablations, attributed=attributed, analysis=analysis
    )
    return finalist, advice if may_refine else None


async def _try_plans(
    run: Run, bench: Bench, method: Method, plans: tuple[AblationPlan, ...]
) -> tuple[Ablation, ...]:
    """In a study of a question, one with no result is tried again, and is told what went wrong."""
    bounds, made = bench.bounds, dict[int, Ablation]()
    left = max(bounds.ablation_attempts, len(plans)) if bench.retries_ablations else len(plans)
    width = bounds.attempts_at_once if bench.retries_ablations else len(plans)

    async def attempt(n: int) -> tuple[int, Ablation]:
        plan, failed = plans[n], (*made[n].failed, made[n].variant.problem or "") if n in made else ()
        request = CodeAblation(environment=bench.environment, method=method, plan=plan, failed=failed)
        here = run.at(f"variant.{n}" + f".{len(failed)}" * bool(failed))
        return n, Ablation(
            plan=plan, variant=await try_variant(here, bench, plan.name, request), failed=failed
        )

    waiting = list(range(len(plans)))
    while batch := waiting[: min(width, left)]:
        made |= await run.all(map(attempt, batch))
        waiting, left = (
            waiting[len(batch) :] + [n for n in batch if made[n].variant.problem],
            left - len(batch),
        )
    return tuple(made[n] for n in range(len(plans)))


def _no_worse(bench: Bench, evidence: Evidence | None) -> bool:
    """Whether the evidence rules out a loss that would be worth claiming as a gain."""
    gain = bench.compare(evidence).gain if evidence else None
    return gain is not None and gain.low >= -bench.min_gain


def _hurts(bench: Bench, variant: Variant) -> bool:
    evidence = variant.against_method
    return evidence is not None and statistics.is_worse(bench.compare(evidence), bench.min_gain)


async def try_variant(run: Run, bench: Bench, name: str, request: CodeAblation | CodeRebuttal) -> Variant:
    """Codes an ablation or a rebuttal experiment, and measures it beside the method."""
    try:
        written = await run.ask("code", request)
        variant = Variant(code=written.code, notes=written.notes)
        # One seed first, so that code which times out does not do so on every seed.
        against_method = await bench.measure(written.code, "full", 1, against=request.method.code)
        if bench.compare(against_method).gain:
            against_method = await bench.in_full(written.code, against=request.method.code)
        if bench.compare(against_method).gain is None:
            update: dict[str, object] = {"problem": f"It has no result: {bench.objection(against_method)}."}
        elif violations := await broken_rules(run, written.code):
            update = {"problem": f"It broke the rules: {' '.join(violations)}"}
        else:
            against_baseline = await bench.in_full(written.code)
            update = {"against_method": against_method, "against_baseline": against_baseline}
        variant = variant.model_copy(update=update)
    except Failed as failure:
        variant = Variant(problem=f"It could not be completed: {failure}")
    decision = "no result" if variant.problem else "against the method"
    run.note("measured", Decided(subject=name, decision=decision, evidence=variant.against_method))
    return variant
