"""What the tuned control tries. Optuna holds no state here: each request carries all trials so far."""

import asyncio
import math
import re
from collections.abc import Sequence

from labwright.contracts.jobs import Parameters, parameter_text, seed_for
from labwright.contracts.problem import Parameter, Space
from labwright.contracts.steps.referee import CodeInspected, InspectCode, SettingsSuggested, SuggestSettings
from labwright.infra import problems, snapshots, statistics
from labwright.infra.work import Work

RANDOM_TRIALS = 6
DRAWS = 60  # How many suggestions may be repeats before the space counts as used up.
_DRAWS = re.compile(rb"(?i)rand|seed|shuffl|sampl|permut|uuid")


async def inspect_code(work: Work, request: InspectCode) -> CodeInspected:
    problem = work.problem
    may_draw = bool(_DRAWS.search(problem.manifest.commands.run.encode()))
    for file in (await snapshots.listing(work.artifacts, request.code)).values():
        may_draw = may_draw or bool(_DRAWS.search(await work.artifacts.load(file.digest)))
    return CodeInspected(
        space=await problems.space_of(work.artifacts, problem, request.code), may_draw=may_draw
    )


async def suggest_settings(work: Work, request: SuggestSettings) -> SettingsSuggested:
    results = await work.results(each.evidence for each in request.tried)
    tried = {}
    for each in request.tried:
        comparison = statistics.compare(work.problem.manifest, each.evidence, results)
        valid = None if comparison.broken_guards else comparison.gain
        tried[each.parameters] = valid.estimate if valid else -math.inf
    seed = seed_for(work.started.secret, "harness", "scratch", "tuning", len(tried))
    return SettingsSuggested(
        settings=await asyncio.to_thread(suggest, request.space, tried, request.count, seed)
    )


def suggest(space: Space, tried: dict[Parameters, float], count: int, seed: int) -> tuple[Parameters, ...]:
    """New settings that promise a high gain."""
    import optuna  # Slow to import, and most problems declare no parameters.
    from optuna import distributions, samplers

    def distribution(parameter: Parameter) -> distributions.BaseDistribution:
        low, high = parameter.low or 0, parameter.high or 0
        if parameter.choices:
            return distributions.CategoricalDistribution(
                [parameter_text(choice) for choice in parameter.choices]
            )
        if parameter.integer:
            return distributions.IntDistribution(int(low), int(high), log=parameter.log)
        return distributions.FloatDistribution(low, high, log=parameter.log)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    ranges = {name: distribution(space[name]) for name in sorted(space)}
    study = optuna.create_study(direction="maximize")
    for parameters, gain in tried.items():
        values = {name: _value(space[name], text) for name, text in parameters}
        study.add_trial(optuna.trial.create_trial(params=values, distributions=ranges, value=gain))
    found: list[Parameters] = []
    # TPE keeps returning to its favourite in a discrete space, so random draws find what it leaves.
    order: Sequence[tuple[samplers.BaseSampler, int]] = (
        (samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed), 2 * count),
        (samplers.RandomSampler(seed), DRAWS),
    )
    for study.sampler, draws in order:
        for _ in range(draws):
            if len(found) < count:
                setting = tuple(
                    (name, parameter_text(value)) for name, value in study.ask(ranges).params.items()
                )
                if setting not in tried and setting not in found:
                    found.append(setting)
    return tuple(found)


def _value(parameter: Parameter, text: str) -> str | int | float:
    if parameter.choices:
        return text
    # Rounding to six digits can step just outside the range.
    return int(text) if parameter.integer else min(max(float(text), parameter.low or 0), parameter.high or 0)
