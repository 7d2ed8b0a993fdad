"""A run's status, as a fold over its log."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from labwright.contracts import subjects
from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import Evidence, JobFinished
from labwright.contracts.lessons import LessonsRecalled
from labwright.contracts.lifecycle import RUN_NAME, RunFinished, RunPaused, RunResumed, RunStarted
from labwright.contracts.notes import Audited, Decided, StageBegan
from labwright.contracts.papers import Check, Review
from labwright.contracts.problem import Timed
from labwright.contracts.spending import LedgerUpdated, ModelCalled
from labwright.contracts.steps.drafting import (
    DRAFT_STEP,
    ApprovalFound,
    AwaitApproval,
    DraftApproved,
    ProblemDrafted,
    approval_subject,
)
from labwright.contracts.steps.referee import DeliverVerdict
from labwright.contracts.steps.research import ResearchReported
from labwright.contracts.steps.review import PaperReviewed
from labwright.contracts.steps.writer import Deliver
from labwright.contracts.verdicts import Checkup, Findings
from labwright.infra import statistics
from labwright.infra.entries import Entry
from labwright.infra.errors import BadInput
from labwright.infra.findings import Account, Json, gain_json
from labwright.infra.log import Log
from labwright.infra.verdicts import verdict_json
from labwright.tools import verdict_text


async def entries_of(log: Log, run: str) -> list[Entry]:
    """A run's log, from `RunStarted` on."""
    first = await log.last(subjects.started(run)) if re.fullmatch(RUN_NAME, run) else None
    if first is None:
        raise BadInput(f"there is no run named {run!r}; `labwright runs` lists them")
    return await log.read(subjects.everything(run), first.sequence - 1)


@dataclass
class Summary:
    """What a person wants to know of a run."""

    started: RunStarted
    terms: RunStarted | RunResumed
    sequence: int = 0
    stage: str = ""
    paused: RunPaused | None = None
    finished: RunFinished | None = None
    delivery: Deliver | None = None
    verdict: DeliverVerdict | None = None
    drafted: ProblemDrafted | None = None
    reports: Snapshot | None = None  # Of a question's ideas and proposal.
    memory_problem: str = ""
    is_approved: bool = False
    checks: tuple[Check, ...] = ()
    review: Review | None = None
    decisions: list[Decided] = field(default_factory=list)
    results: dict[str, JobFinished] = field(default_factory=dict)
    calls: dict[str, ModelCalled] = field(default_factory=dict)
    ledgers: dict[str, LedgerUpdated] = field(default_factory=dict)
    open_steps: dict[str, int] = field(default_factory=dict)  # The sequence of each unanswered request.

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Self:
        first, *rest = entries
        if not isinstance(first.event, RunStarted):
            raise BadInput(f"this release cannot read the run's first event: {first.event}")
        summary = cls(first.event, first.event, first.sequence, is_approved=first.event.approved)
        for entry in rest:
            summary.add(entry)
        return summary

    def add(self, entry: Entry) -> None:
        self.sequence = entry.sequence
        if entry.kind == "ask":
            self.open_steps[entry.step] = entry.sequence
        elif entry.kind == "answer":
            self.open_steps.pop(entry.step, None)
        match event := entry.event:
            case StageBegan():
                self.stage = event.stage
            case Decided():
                self.decisions.append(event)
            case JobFinished():
                self.results[entry.step] = event
            case ModelCalled():
                self.calls[entry.step] = event
            case LedgerUpdated():
                self.ledgers[entry.kind] = event
            case Deliver():
                self.delivery = event
            case DeliverVerdict():
                self.verdict = event
            case ProblemDrafted() if self.started.drafts_problem and entry.step == DRAFT_STEP:
                self.drafted, self.started = event, self.started.with_problem(event.problem)
            case LessonsRecalled() if event.problem:
                self.memory_problem = event.problem
            case ResearchReported():
                self.reports = event.files
            case DraftApproved() if entry.subject == approval_subject(self.run):
                self.is_approved = True
            case AwaitApproval():
                self.verdict = DeliverVerdict(findings=event.checkup, outcome="no_improvement", reason="")
            case ApprovalFound():
                self.verdict = None
            case Audited():
                self.checks = event.checks
            case PaperReviewed() if self.started.task == "review":
                self.review = event.review
            case RunPaused():
                self.paused = self.paused or event
            case RunResumed():
                self.terms, self.paused = event, None
            case RunFinished():
                self.finished = event

    @property
    def run(self) -> str:
        return self.started.run

    @property
    def awaits_approval(self) -> bool:
        return self.started.task == "study" and bool(self.verdict) and not (self.is_approved or self.finished)

    @property
    def is_still(self) -> bool:
        """Whether nothing more will happen unless a person acts."""
        return bool(self.finished or self.paused or self.awaits_approval)

    @property
    def spent(self) -> float:
        return sum(call.cost for call in self.calls.values())

    @property
    def account(self) -> Account:
        """Until the run has delivered, it holds no findings."""
        delivered = self.delivery.dossier if self.delivery else self.verdict and self.verdict.findings
        nothing = Findings(baseline=Evidence(split="full", pairs=()))
        return Account(self.started, delivered or nothing, self.results)

    @property
    def commands_run(self) -> int:
        """How often `run` was executed."""
        timed = self.started.given.manifest.timed if self.started.problem else Timed()
        each_timed = 2 * (timed.warmups + timed.repeats)
        ran = (job for job in self.results.values() if not job.failure or job.failure.stage != "prepare")
        return sum(each_timed if job.beside else 1 for job in ran)

    def gain(self, evidence: Evidence) -> statistics.Gain | None:
        return statistics.compare(self.started.given.manifest, evidence, self.results).gain

    def describe(self, decision: Decided) -> str:
        gain = self.gain(decision.evidence) if decision.evidence else None
        figures = f", {gain} on {gain.seeds} seed{'s' * (gain.seeds > 1)}" if gain else ""
        return f"{decision.subject}: {decision.decision}{figures}"

    def cost_by_role(self) -> dict[str, float]:
        costs: dict[str, float] = defaultdict(float)
        for call in self.calls.values():
            costs[call.role] += call.cost
        return dict(costs)

    def findings(self) -> dict[str, str]:
        """Labelled lines on what the run found."""
        if self.review:
            return dict(verdict_text.review(self.review))
        if self.started.task == "audit":
            return dict(verdict_text.checks(self.checks))
        if not (self.delivery or self.verdict):
            return {}
        account, rows = self.account, {}
        if self.verdict:
            verdict = verdict_json(account, self.verdict)
            is_check = isinstance(self.verdict.findings, Checkup)
            if self.drafted and self.started.repository:
                rows = dict(verdict_text.draft(self.drafted, self.started.repository.remarks))
            rows |= dict(
                verdict_text.checkup(account, verdict) if is_check else verdict_text.candidates(verdict)
            )
        if self.delivery and (independent := self.delivery.independent):
            scores = [str(each.score) for each in self.delivery.dossier.reviews] or ["none"]
            rows["Reviews"] = (
                f"drafts: {', '.join(scores)}; independent: {independent.score} (of 10, by models)"
            )
        rows |= dict(verdict_text.evidence(account), Note="\n".join(account.caveats()))
        return {label: text for label, text in rows.items() if text}

    def as_json(self, state: str) -> dict[str, Any]:
        account, finished = self.account, self.finished
        dollars, seconds = (self.ledgers.get(name, LedgerUpdated()) for name in ("dollars", "job_seconds"))
        particular: dict[str, Json] = {
            "compare": {"winner": None, "candidates": []},
            "check": {"ok": self.verdict is not None},
            "init": {"ok": self.verdict is not None, "problem": None},
            "review": self.review.model_dump() if self.review else {"score": None},
            "audit": {"ok": bool(finished and finished.audit != "failed" and self.checks)},
        }
        delivered = verdict_json(account, self.verdict) if self.verdict else {}
        return (
            particular.get(self.started.task, {})
            | delivered
            | {
                "checks": [check.model_dump() for check in self.checks],
                "draft": self.drafted and self.drafted.model_dump(exclude={"type", "problem", "folder"}),
                "run": self.run,
                "task": self.started.task,
                "state": state,
                "stage": self.stage,
                "outcome": finished and finished.outcome,
                "audit": finished and finished.audit,
                "reason": finished.reason if finished else self.paused and self.paused.reason,
                "gain": gain_json(account.compare(account.heldout).gain),
                "caveats": account.caveats() if self.started.problem else [],
                "memory_problem": self.memory_problem or None,
                "seal": finished and finished.seal,
                "spent": self.spent,
                "possibly_billed": dollars.lost,
                "budget": self.terms.allowance.budget,
                "model_calls": len(self.calls),
                "jobs": self.commands_run,
                "job_hours": seconds.spent / 3600,
                "max_job_hours": self.terms.allowance.max_job_hours,
            }
        )
