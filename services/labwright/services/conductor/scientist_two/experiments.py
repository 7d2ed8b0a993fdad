"""Sections 3.2 and 3.3: each idea from the subset to the full set, evolution, and selection."""

from contextlib import suppress
from typing import Literal

from labwright.contracts.jobs import Evidence
from labwright.contracts.notes import Decided
from labwright.contracts.steps.coding import EngineerIdea, ImplementIdea, ScaleUp
from labwright.contracts.steps.critic import JudgeIdea, SelectIdea
from labwright.contracts.steps.ideation import EvolveIdea
from labwright.contracts.study import Idea, Limitation, Method, Trial
from labwright.infra import statistics
from labwright.services.conductor.auditing import broken_rules
from labwright.services.conductor.bench import Bench
from labwright.services.conductor.engine import Failed, Run

SPLIT_NAMES = {"subset": "the subset", "full": "the full set"}


async def explore(
    run: Run, bench: Bench, limitations: tuple[Limitation, ...], seeds: list[Idea]
) -> list[Trial]:
    """Rounds of experiments: evolved ideas exploit the traces, and untried seeds explore."""
    bounds = bench.bounds
    trials: list[Trial] = []
    for k in range(bounds.idea_rounds):
        here = run.at(f"round.{k}")
        count = bounds.seeds_per_round if k else bounds.first_ideas
        fresh, seeds = seeds[:count], seeds[count:]
        branches = [_try_all(here, bench, fresh, "seed")]
        if k:
            branches.append(_evolve(here, bench, limitations, trials, fresh))
        trials = trials + [trial for group in await run.all(branches) for trial in group]
        if sum(trial.verdict == "good" for trial in trials) >= bounds.good_ideas:
            break
    return trials


async def _evolve(
    run: Run, bench: Bench, limitations: tuple[Limitation, ...], trials: list[Trial], beside: list[Idea]
) -> list[Trial]:
    guidance = await run.inbox()
    ideas: list[Idea] = []
    for n in range(bench.bounds.evolved_per_round):
        request = EvolveIdea(
            limitations=limitations, trials=tuple(trials), pool=(*beside, *ideas), guidance=guidance
        )
        with suppress(Failed):
            ideas.append((await run.ask(f"evolve.{n}", request)).idea)
            run.note(f"evolve.{n}/proposed", Decided(subject=ideas[-1].name, decision="evolved idea"))
    return await _try_all(run, bench, ideas, "evolved")


async def _try_all(
    run: Run, bench: Bench, ideas: list[Idea], origin: Literal["seed", "evolved"]
) -> list[Trial]:
    return await run.all(
        try_idea(run.at(f"{origin}.{n}"), bench, idea, origin) for n, idea in enumerate(ideas)
    )


async def try_idea(run: Run, bench: Bench, idea: Idea, origin: Literal["seed", "evolved"]) -> Trial:
    return await try_method(run, bench, idea, origin, ImplementIdea(environment=bench.environment, idea=idea))


async def try_method(
    run: Run,
    bench: Bench,
    idea: Idea,
    origin: Literal["seed", "evolved"],
    coding: ImplementIdea | EngineerIdea,
) -> Trial:
    trial = Trial(step=run.path, origin=origin, idea=idea, method=None, verdict="bad", reason="")
    try:
        method = (await run.ask("code", coding)).method
    except Failed as failure:
        run.note("verdict", Decided(subject=idea.name, decision="could not be coded"))
        return trial.model_copy(update={"reason": f"It could not be coded: {failure}"})
    trial = await _stage(run.at("subset"), bench, trial, method, "subset")
    if trial.verdict == "good" and trial.method:
        trial = await _stage(run.at("full"), bench, trial, trial.method, "full")
    return trial


async def _stage(
    run: Run, bench: Bench, trial: Trial, method: Method, split: Literal["subset", "full"]
) -> Trial:
    """Measure, check, judge and engineer, until the verdict is Good or Bad."""
    evidence: Evidence | None = None
    good, where, rounds = False, SPLIT_NAMES[split], bench.bounds.engineering_rounds
    try:
        if split == "full":
            method = await _scale_up(run, bench, method)
        for n in range(rounds + 1):
            evidence = await bench.race(method.code, split)
            if bench.allows_good(evidence) and split == "full":
                evidence = await bench.in_full(method.code)
            if bench.compare(evidence).gain and (violations := await broken_rules(run, method.code)):
                reason = f"It broke the rules: {' '.join(violations)}"
                break
            allowed = bench.allows_good(evidence)
            request = JudgeIdea(method=method, evidence=evidence, may_accept=allowed, may_engineer=n < rounds)
            critique = (await run.ask(f"judge.{n}", request)).critique
            good = allowed and critique.verdict == "good"
            finding = (
                "it passed" if good else "the critic vetoed it" if allowed else bench.objection(evidence)
            )
            reason = f"On {where}, {finding}. The critic: {critique.feedback}"
            if critique.verdict != "engineer" or n == rounds:
                break
            run.note(
                f"revise.{n}",
                Decided(subject=method.idea.name, decision=f"{split}: engineer", evidence=evidence),
            )
            revision = EngineerIdea(
                environment=bench.environment, method=method, evidence=evidence, advice=critique.feedback
            )
            method, evidence = (await run.ask(f"engineer.{n}", revision)).method, None
    except Failed as failure:
        reason = f"On {where}, a step failed, which says nothing about the idea: {failure}"
    verdict = "good" if good else "bad"
    run.note("verdict", Decided(subject=method.idea.name, decision=f"{split}: {verdict}", evidence=evidence))
    return trial.model_copy(
        update={"idea": method.idea, "method": method, split: evidence, "verdict": verdict, "reason": reason}
    )


async def _scale_up(run: Run, bench: Bench, method: Method) -> Method:
    """The harness runs any code on any case, so the full-set coder is paid only if that fails."""
    probe = await bench.measure(method.code, "full", 1)
    if not any(side == "candidate" for _, side, _ in bench.compare(probe).failures):
        return method
    return (
        await run.ask("code", ScaleUp(environment=bench.environment, method=method, evidence=probe))
    ).method


async def select(run: Run, bench: Bench, good: list[Trial]) -> Trial:
    """The numbers choose. The selector only breaks what they leave as a tie."""
    leader, *others = sorted(good, key=lambda trial: bench.estimate(trial.full), reverse=True)
    contenders = [leader]
    for trial in others:
        assert trial.method and leader.method
        duel = await bench.in_full(trial.method.code, against=leader.method.code)
        if not statistics.is_worse(bench.compare(duel), 0):
            contenders.append(trial)
    chosen = leader
    if len(contenders) > 1:
        with suppress(Failed):
            chosen = contenders[(await run.ask("select", SelectIdea(contenders=tuple(contenders)))).choice]
    run.note("selected", Decided(subject=chosen.idea.name, decision="selected", evidence=chosen.full))
    return chosen
