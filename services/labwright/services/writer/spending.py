"""What a study has cost so far."""

from dataclasses import dataclass
from typing import get_args

from labwright.contracts import subjects
from labwright.contracts.settings import Role
from labwright.contracts.spending import ModelCalled
from labwright.infra import ledger
from labwright.infra.work import Work

STAND_INS = {
    "relay": "relayed model-written replies",
    "record": "relayed model-written replies",
    "recording": "recorded model-written replies",
}
# By the start or the end of a role's name. The first stage that matches has the role.
STAGES = {
    "Setting up": ("baseline_coder", "benchmark_"),
    "Ideas and literature": ("limitation_", "idea_", "novelty_", "web_", "goal_", "proposal_"),
    "Ablation": ("ablation_",),
    "Rebuttal": ("rebuttal_",),
    "Coding": ("_coder", "engineer"),
    "Judging ideas": ("critic", "selector", "result_", "diagnoser"),
    "Writing": ("outliner", "drafter", "enhancer", "page_"),
    "Review": ("reviewer", "summariser", "historian", "baseline_scout", "questioner"),
    "Audit and rules": ("_auditor", "rule_"),
    "Lessons": ("_distiller",),
}


@dataclass(frozen=True)
class StageCost:
    name: str
    calls: int
    input_tokens: int
    output_tokens: int
    dollars: float


@dataclass(frozen=True)
class Spending:
    dollars: float = 0
    job_seconds: float = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    models: tuple[str, ...] = ()
    stages: tuple[StageCost, ...] = ()


async def spending(work: Work) -> Spending:
    entries = await work.log.read(subjects.call(work.run, "*", ">"))
    calls = [entry.event for entry in entries if isinstance(entry.event, ModelCalled)]
    dollars, _ = await ledger.DOLLARS.balance(work.log, work.run)
    seconds, _ = await ledger.JOB_SECONDS.balance(work.log, work.run)
    return Spending(
        dollars=dollars.spent + dollars.lost,
        job_seconds=seconds.spent,
        calls=len(calls),
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
        # A recording's name would give away a folder on the user's machine.
        models=tuple(sorted({STAND_INS.get(call.model.partition(":")[0], call.model) for call in calls})),
        stages=tuple(
            StageCost(
                stage,
                len(made),
                sum(call.input_tokens for call in made),
                sum(call.output_tokens for call in made),
                sum(call.cost for call in made),
            )
            for stage in dict.fromkeys(_stage(role) for role in get_args(Role))
            if (made := [call for call in calls if _stage(call.role) == stage])
        ),
    )


def _stage(role: str) -> str:
    return next(
        (name for name, parts in STAGES.items() if role.startswith(parts) or role.endswith(parts)), "Other"
    )
