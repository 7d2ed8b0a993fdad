"""EvoScientist's three evolutions: promising directions (IDE), failed ones (IVE) and strategies (ESE)."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from labwright.contracts import subjects
from labwright.contracts.base import Frozen
from labwright.contracts.lessons import Lesson, LessonLearned, Source
from labwright.contracts.research import Research
from labwright.contracts.settings import Role
from labwright.contracts.steps.memory import DistilLessons, LessonsDistilled
from labwright.contracts.study import Dossier
from labwright.infra.errors import StepError
from labwright.infra.models import Rejected
from labwright.infra.prompts import consult
from labwright.infra.redaction import without_heldout, without_secrets
from labwright.infra.work import Work
from labwright.services.memory import grounds
from labwright.services.memory.grounds import Experiments, Ground
from labwright.services.memory.mishaps import mishaps

MOST_STRATEGIES = 5


class Draft(Frozen):
    number: int = Field(ge=1, description="The number of the evidence that it rests on.")
    title: str = Field(min_length=1, max_length=120, description="What is done, without a verdict on it.")
    setting: str = Field(min_length=1, max_length=300, description="The kind of task and data.")
    advice: str = Field(min_length=1, max_length=800)


class StrategyDraft(Draft):
    error: str = Field(max_length=300, description="For an error: its message, copied exactly. Else empty.")


class Directions(Frozen):
    lessons: tuple[Draft, ...]


class Strategies(Frozen):
    lessons: tuple[StrategyDraft, ...] = Field(max_length=MOST_STRATEGIES)


async def distil_lessons(work: Work, request: DistilLessons) -> LessonsDistilled:
    project, source = work.started.settings.project, request.source
    if not project:
        return LessonsDistilled(lessons=())
    if isinstance(source, Research):
        asked = [_distil(work, "direction_distiller", grounds.of_tournament(source, work.step), source)]
    else:
        study = await _experiments(work, source)
        strategies = [*study.strategies(), *await mishaps(work.artifacts, study.entries)]
        asked = [
            _distil(work, "direction_distiller", list(study.directions()), source.research),
            _distil(work, "strategy_distiller", strategies, source.research),
        ]
    # Both calls end before a fault is raised, and one distiller's refusal does not cost the other's lessons.
    outcomes = await asyncio.gather(*asked, return_exceptions=True)
    lessons = [lesson for outcome in outcomes if isinstance(outcome, list) for lesson in outcome]
    faults = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    for fault in sorted(faults, key=lambda fault: isinstance(fault, StepError)):
        if not (lessons and isinstance(fault, StepError)):
            raise fault
    for lesson in lessons:
        await work.log.once(subjects.learned(project, lesson.id), LessonLearned(lesson=lesson))
    return LessonsDistilled(lessons=tuple(lesson.id for lesson in lessons))


async def _experiments(work: Work, dossier: Dossier) -> Experiments:
    """The log up to the request, so that a worker that takes the step over sees the same."""
    entries = await work.log.read(subjects.everything(work.run))
    asked = await work.log.last(subjects.request(work.run, "*", work.service, work.step))
    ablations = dossier.winner.ablations if dossier.winner else ()
    evidence = [
        *(trial.full or trial.subset for trial in dossier.trials),
        *(each.variant.against_method for each in ablations),
    ]
    earlier = [entry for entry in entries if not asked or entry.sequence < asked.sequence]
    return Experiments(work.problem.manifest, dossier, await work.results(evidence), earlier)


async def _distil(work: Work, role: Role, given: Sequence[Ground], research: Research | None) -> list[Lesson]:
    if not given:
        return []

    async def rests_on_evidence(answer: Directions | Strategies) -> None:
        numbers = [draft.number for draft in answer.lessons]
        if max(numbers, default=0) > len(given):
            raise Rejected(f"Each `number` must be from 1 to {len(given)}.")
        if isinstance(answer, Directions) and len(set(numbers)) < len(numbers):
            raise Rejected("Write at most one lesson for each number.")
        for draft in answer.lessons:
            if _error_in(draft) not in given[draft.number - 1].output:
                raise Rejected(f"`error` must be empty, or copied exactly from the output of {draft.number}.")

    # A step asks one model once, so each distiller's calls go under a name of its own.
    part = replace(work, step=f"{work.step}/{role}")
    output: type[Directions | Strategies] = Directions if role == "direction_distiller" else Strategies
    answer = await consult(
        part, role, output, check=rests_on_evidence, brief="distiller.md", grounds=given, research=research
    )
    return [_lesson(part, n, draft, given[draft.number - 1]) for n, draft in enumerate(answer.lessons)]


def _error_in(draft: Draft) -> str:
    return draft.error.strip() if isinstance(draft, StrategyDraft) else ""


def _lesson(work: Work, place: int, draft: Draft, ground: Ground) -> Lesson:
    def clean(text: str) -> str:
        return without_heldout(without_secrets(text.strip(), work.started), work.started)

    return Lesson(
        id=hashlib.sha256(f"{work.run} {work.step} {place}".encode()).hexdigest()[:12],
        stance=ground.stance,
        title=clean(draft.title),
        setting=clean(draft.setting),
        advice=clean(draft.advice),
        error=clean(_error_in(draft)),
        source=Source(run=work.run, step=ground.step, basis=ground.basis, finding=ground.finding),
    )
