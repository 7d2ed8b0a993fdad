"""The steps of a study that starts from a question."""

from typing import ClassVar, Literal

from pydantic import Field

from labwright.contracts.base import Answer, Frozen, Request, Service, Snapshot
from labwright.contracts.ideas import Idea
from labwright.contracts.jobs import Environment, Evidence, Parameters
from labwright.contracts.papers import Literature
from labwright.contracts.problem import Problem
from labwright.contracts.research import IdeaNode, IdeaReview, Proposal, Research, Topic
from labwright.contracts.settings import Stop
from labwright.contracts.steps.drafting import ProblemDrafted
from labwright.contracts.steps.ideation import IdeaProposed
from labwright.contracts.study import Trial

Cause = Literal["bug", "setting", "idea", "noise"]


class Background(Frozen):
    """What every role of the idea search reads first."""

    topic: Topic
    literature: Literature | None
    guidance: tuple[str, ...]


class GoalRead(Answer):
    """A topic, or else what the user must say first."""

    type: Literal["GoalRead"] = "GoalRead"
    topic: Topic | None
    question_back: str


class ReadGoal(Request[GoalRead]):
    """Decide whether the goal can be studied here."""

    service: ClassVar[Service] = "ideation"
    type: Literal["ReadGoal"] = "ReadGoal"


class ProposeIdea(Request[IdeaProposed]):
    """A root of the tree or, with a parent, a refinement that answers its review."""

    service: ClassVar[Service] = "ideation"
    type: Literal["ProposeIdea"] = "ProposeIdea"
    background: Background
    parent: IdeaNode | None
    others: tuple[Idea, ...]
    place: int = Field(description="Among those that are proposed at the same time.")


class IdeaReviewed(Answer):
    """An idea's scores."""

    type: Literal["IdeaReviewed"] = "IdeaReviewed"
    review: IdeaReview


class ReviewIdea(Request[IdeaReviewed]):
    """Score an idea, and find its near-duplicate."""

    service: ClassVar[Service] = "ideation"
    type: Literal["ReviewIdea"] = "ReviewIdea"
    background: Background
    idea: Idea
    others: tuple[Idea, ...]


class PairJudged(Answer):
    """Which of two ideas is better."""

    type: Literal["PairJudged"] = "PairJudged"
    reason: str
    prefers_first: bool


class JudgePair(Request[PairJudged]):
    """Each pair is judged in both orders."""

    service: ClassVar[Service] = "ideation"
    type: Literal["JudgePair"] = "JudgePair"
    background: Background
    first: Idea
    second: Idea


class ProposalWritten(Answer):
    """The plan of the experiments."""

    type: Literal["ProposalWritten"] = "ProposalWritten"
    proposal: Proposal


class WriteProposal(Request[ProposalWritten]):
    """Extend the best idea."""

    service: ClassVar[Service] = "ideation"
    type: Literal["WriteProposal"] = "WriteProposal"
    background: Background
    best: IdeaNode


class ResearchReported(Answer):
    """`ideas.md` and, once there is one, `proposal.md`."""

    type: Literal["ResearchReported"] = "ResearchReported"
    files: Snapshot


class ReportResearch(Request[ResearchReported]):
    """Write down the search so far, for a person."""

    service: ClassVar[Service] = "writer"
    type: Literal["ReportResearch"] = "ReportResearch"
    research: Research


class StopPassed(Answer):
    """The user did not ask to stop here, or has resumed the run."""

    type: Literal["StopPassed"] = "StopPassed"


class PassStop(Request[StopPassed]):
    """Pauses the run if `until` names this stop."""

    service: ClassVar[Service] = "conductor"
    type: Literal["PassStop"] = "PassStop"
    stop: Stop


class Benchmark(Frozen):
    """A baseline and a harness that run, and are not frozen yet."""

    drafted: ProblemDrafted
    environment: Environment


class BenchmarkBuilt(Answer):
    """A benchmark, or else what the user must supply."""

    type: Literal["BenchmarkBuilt"] = "BenchmarkBuilt"
    benchmark: Benchmark | None
    needs: str = ""


class BuildBenchmark(Request[BenchmarkBuilt]):
    """Write the proposal's baseline and harness, or mend an earlier attempt."""

    service: ClassVar[Service] = "coding"
    type: Literal["BuildBenchmark"] = "BuildBenchmark"
    topic: Topic
    proposal: Proposal
    start: Snapshot | None
    advice: str
    place: int


class BenchmarkJudged(Answer):
    """A critic can send a benchmark back, and never pass one that the numbers refuse."""

    type: Literal["BenchmarkJudged"] = "BenchmarkJudged"
    feedback: str
    is_sound: bool


class JudgeBenchmark(Request[BenchmarkJudged]):
    """Look for a weak baseline or an unfair harness. This role sees the harness."""

    service: ClassVar[Service] = "critic"
    type: Literal["JudgeBenchmark"] = "JudgeBenchmark"
    topic: Topic
    proposal: Proposal
    draft: Problem
    rivals: dict[str, Evidence]


class FreezeBenchmark(Request[ProblemDrafted]):
    """Give the baseline its tuned constants, and make it the run's problem."""

    service: ClassVar[Service] = "coding"
    type: Literal["FreezeBenchmark"] = "FreezeBenchmark"
    benchmark: Benchmark
    parameters: Parameters


class AttemptDiagnosed(Answer):
    """Why an attempt failed, and what to try."""

    type: Literal["AttemptDiagnosed"] = "AttemptDiagnosed"
    cause: Cause
    diagnosis: str
    repairs: tuple[str, ...] = Field(description="Each starts an attempt. Empty if none is worth one.")


class DiagnoseAttempt(Request[AttemptDiagnosed]):
    """Read the best attempt at the proposed method that has not been followed up."""

    service: ClassVar[Service] = "critic"
    type: Literal["DiagnoseAttempt"] = "DiagnoseAttempt"
    trial: Trial
    others: tuple[Trial, ...]
    most: int
