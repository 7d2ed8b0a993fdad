"""A built baseline keeps its constants in a file, into which the lab writes their tuned values."""

import asyncio
import json
import math
from typing import Any

from pydantic import TypeAdapter, ValidationError

from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import Parameters, parameter_text
from labwright.contracts.problem import MEASURED_METRICS, Parameter, Problem
from labwright.infra import snapshots
from labwright.infra.models import Rejected
from labwright.infra.work import Work
from labwright.services.coding.drafting.checks import SAME
from labwright.services.coding.drafting.draft import Draft

SETTINGS = "settings.json"


async def with_values(work: Work, problem: Problem, parameters: Parameters) -> Snapshot:
    files, space = await snapshots.listing(work.artifacts, problem.code), problem.manifest.parameters
    try:
        stored = await work.artifacts.load(files[SETTINGS].digest)
        settings = TypeAdapter(dict[str, Any]).validate_json(stored)
    except (KeyError, ValidationError):
        settings = {}
    if missing := sorted(space.keys() - settings.keys()):
        raise Rejected(f"method/{SETTINGS} must be a JSON object with a value for `{missing[0]}`.")
    settings |= {name: _value(space[name], text) for name, text in parameters}
    text = json.dumps(settings, indent=2) + "\n"
    return await snapshots.with_files(work.artifacts, files, {SETTINGS: text.encode()})


async def require_both_ways(draft: Draft) -> None:
    """Tuning sets variables, and its result goes into the file, so both must do the same."""
    space, metric = draft.manifest.parameters, draft.manifest.metric.name
    if not space:
        return
    parameters = tuple((name, parameter_text(_sample(space[name]))) for name in sorted(space))
    code = await with_values(draft.work, draft.problem, parameters)
    what = f"The baseline with {', '.join(f'{name} = {value}' for name, value in parameters)}"
    jobs = await asyncio.gather(draft.working(what, parameters=parameters), draft.working(what, code=code))
    by_variable, by_file = (job.metrics[metric] for job in jobs)
    if metric not in MEASURED_METRICS and not math.isclose(by_variable, by_file, rel_tol=SAME):
        raise Rejected(
            f"{what} gives {by_variable:.6g} when those come as $LABWRIGHT_PARAM_<NAME>, and {by_file:.6g} "
            f"when they are in {SETTINGS}. Read each from its variable if set, and else from the file."
        )


def _sample(parameter: Parameter) -> object:
    """Unlikely to be the default, and not at an end of the range."""
    if parameter.choices:
        return parameter.choices[-1]
    low, high = parameter.low or 0, parameter.high or 0
    value = low * (high / low) ** 0.37 if parameter.log else low + 0.37 * (high - low)
    return round(value) if parameter.integer else value


def _value(parameter: Parameter, text: str) -> object:
    if parameter.choices:
        return next(choice for choice in parameter.choices if parameter_text(choice) == text)
    return int(text) if parameter.integer else float(text)
