from pydantic import Field

from labwright.contracts.base import Frozen
from labwright.contracts.steps.critic import (
    CompareResults,
    IdeaJudged,
    IdeaSelected,
    JudgeIdea,
    ResultsCompared,
    SelectIdea,
)
from labwright.contracts.steps.research import (
    AttemptDiagnosed,
    BenchmarkJudged,
    Cause,
    DiagnoseAttempt,
    JudgeBenchmark,
)
from labwright.contracts.study import Critique
from labwright.infra.models import Rejected
from labwright.infra.prompts import consult
from labwright.infra.work import Handlers, Work


class Selection(Frozen):
    reason: str
    number: int = Field(ge=1, description="The chosen contender's number.")


class Preference(Frozen):
    reason: str
    prefer_refined: bool


class Soundness(Frozen):
    feedback: str
    is_sound: bool


class Diagnosis(Frozen):
    diagnosis: str
    cause: Cause
    repairs: tuple[str, ...]


async def judge_idea(work: Work, request: JudgeIdea) -> IdeaJudged:
    return IdeaJudged(critique=await consult(work, "critic", Critique))


async def select_idea(work: Work, request: SelectIdea) -> IdeaSelected:
    async def names_a_contender(selection: Selection) -> None:
        if selection.number > len(request.contenders):
            raise Rejected(f"Choose a number from 1 to {len(request.contenders)}.")

    selection = await consult(work, "selector", Selection, check=names_a_contender)
    return IdeaSelected(choice=selection.number - 1, reason=selection.reason)


async def compare_results(work: Work, request: CompareResults) -> ResultsCompared:
    return ResultsCompared(**dict(await consult(work, "result_comparer", Preference)))


async def judge_benchmark(work: Work, request: JudgeBenchmark) -> BenchmarkJudged:
    return BenchmarkJudged(**dict(await consult(work, "benchmark_critic", Soundness, brief="referee.md")))


async def diagnose_attempt(work: Work, request: DiagnoseAttempt) -> AttemptDiagnosed:
    return AttemptDiagnosed(**dict(await consult(work, "diagnoser", Diagnosis)))


HANDLERS = Handlers(
    "critic",
    {
        JudgeIdea: judge_idea,
        SelectIdea: select_idea,
        CompareResults: compare_results,
        JudgeBenchmark: judge_benchmark,
        DiagnoseAttempt: diagnose_attempt,
    },
)
