"""The attempts that a coder needs for four small tasks, with and without a lesson about each one's trap.

Run `python -m labwright.tools.benchmarks.lessons MODEL with|without`. With `relay`, have each arm answered
by a reader that has not seen the other. The tasks and the lessons are model-written.
"""

import asyncio
import sys
import uuid
from typing import NamedTuple

from labwright.contracts import subjects
from labwright.contracts.base import StepFailed
from labwright.contracts.ideas import Idea
from labwright.contracts.jobs import Environment
from labwright.contracts.lessons import Lesson, LessonLearned, LessonsRecalled, Source
from labwright.contracts.problem import Manifest, Problem
from labwright.contracts.settings import ROLES, Allowance, Settings
from labwright.contracts.steps.coding import ImplementIdea
from labwright.infra import snapshots
from labwright.infra.log import Log
from labwright.infra.worker import Scope
from labwright.services.conductor.intake import first_event
from labwright.tools import hosting
from labwright.tools.cli.connection import with_log
from labwright.tools.cli.output import Result

METHOD = """\
import os

with open(os.environ["LABWRIGHT_INPUT"] + "/groups") as groups:
    estimates = [float(line.split()[0]) for line in groups]
with open(os.environ["LABWRIGHT_OUTPUT"] + "/estimates", "w") as output:
    print(*estimates, file=output)
"""
PREPARE = """\
import os, random
random.seed(int(os.environ["LABWRIGHT_SEED"]))
with open(os.environ["LABWRIGHT_INPUT"] + "/groups", "w") as groups:
    for n in range(200):
        values = [random.gauss(10, 1) for _ in range(9)]
        print(*({trap}), file=groups)
"""
SCORE = """\
import os
estimates = list(map(float, open(os.environ["LABWRIGHT_OUTPUT"] + "/estimates").read().split()))
assert len(estimates) == 200
print('{"mse": %r}' % (sum((each - 10) ** 2 for each in estimates) / 200))
"""


class Task(NamedTuple):
    method: str
    trap: str  # A group's line, in the harness.
    lesson: str
    advice: str


TASKS = {
    "median": Task(
        "Estimate each group's level by the median of all its readings.",
        "values + ['NA'] * (n > 150 and n % 9 == 0)",
        "Skip missing readings before taking a median",
        "Late lines of such files can end in the text NA. Drop those tokens before converting to numbers.",
    ),
    "geometric": Task(
        "Estimate each group's level by the geometric mean of all its readings.",
        "values + [0] * (n > 150 and n % 9 == 0)",
        "Drop zero readings before taking a geometric mean",
        "A few late groups hold a reading of exactly 0 from a dead sensor. Use the positive ones only.",
    ),
    "pairs": Task(
        "Estimate each group's level by the median of its readings' pairwise means (Hodges-Lehmann).",
        "values * 3000 if n == 190 else values",
        "Cap the group size for a Hodges-Lehmann estimate",
        "One late group can have tens of thousands of readings. Subsample a few hundred before pairing.",
    ),
    "shrinkage": Task(
        "Shrink each group's mean towards the grand mean, weighting it by its inverse sampling variance.",
        "values[:1] if n > 150 and n % 9 == 0 else values",
        "Guard one-reading groups in inverse-variance shrinkage",
        "A few late groups have one reading, and so no variance. Give them the pooled variance.",
    ),
}
MANIFEST = {
    "title": "Estimating the level of each group of sensor readings",
    "goal": "Each line of the file `groups` holds one group's readings. Lower the error of its estimate.",
    "code": "method",
    "harness": "harness",
    "commands": {"prepare": "python prepare.py", "run": "python estimate.py", "score": "python score.py"},
    "metric": {"name": "mse", "direction": "min"},
    "limits": {"seconds": 10, "memory_mb": 512},
}


async def attempts(log: Log, model: str, project: str | None, name: str) -> str:
    task, run, artifacts = TASKS[name], f"{name}-{uuid.uuid4().hex[:6]}", log.artifacts
    harness = {"prepare.py": PREPARE.format(trap=task.trap).encode(), "score.py": SCORE.encode()}
    problem = Problem(
        manifest=Manifest.model_validate(MANIFEST),
        code=await snapshots.from_files(artifacts, {"estimate.py": METHOD.encode()}),
        harness=await snapshots.from_files(artifacts, harness),
        rivals={},
        paper=None,
        references=None,
    )
    terms = {
        "settings": Settings(project=project),
        "allowance": Allowance(models=dict.fromkeys(ROLES, model)),
    }
    await log.once(
        subjects.started(run), first_event(run=run, host="command", secret=name, problem=problem, **terms)
    )
    idea = Idea(
        name=name, hypothesis="One reading is noisy.", mechanism="Use them all.", method=task.method, risks=""
    )
    async with hosting.assemble(log, Scope(run), ["coding", "scheduler", "memory"]).running():
        request = ImplementIdea(environment=Environment(packages=()), idea=idea)
        await log.once(subjects.request(run, "conductor", "coding", "code"), request)
        answer = (await log.first(subjects.answer(run, "coding", "code"))).event
    events = [entry.event for entry in await log.read(subjects.everything(run))]
    jobs = [getattr(each, "code", None) for each in events if each.type == "RunJob"]
    recalled = [one.lesson.id for each in events if isinstance(each, LessonsRecalled) for one in each.lessons]
    replies, versions = sum(each.type == "ModelCalled" for each in events), len({*jobs} - {problem.code})
    return f"| {name} | {recalled} | {versions} | {replies} | {not isinstance(answer, StepFailed)} |"


def main(model: str, arm: str) -> None:
    project = {"with": uuid.uuid4().hex, "without": None}[arm]

    async def command(log: Log, _: str) -> Result:
        for name, task in TASKS.items() if project else ():
            source = Source(
                run="earlier", step="code", basis="judged", finding="A coder met this, and mended it."
            )
            words = {"title": task.lesson, "setting": "Groups of sensor readings", "advice": task.advice}
            lesson = Lesson(id=name, stance="strategy", source=source, **words)
            await log.once(subjects.learned(project or "", name), LessonLearned(lesson=lesson))
        rows = await asyncio.gather(*(attempts(log, model, project, name) for name in TASKS))
        print("| Task | Lessons recalled | Versions tried | Model replies | Runs |", *rows, sep="\n")
        return Result(None)

    with_log(command)


if __name__ == "__main__":
    main(*sys.argv[1:])
