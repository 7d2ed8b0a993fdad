"""What a study finds, in the papers' words. Models write the text; no number in it decides anything."""

from typing import Literal

from pydantic import Field

from labwright.contracts.base import Frozen, Snapshot
from labwright.contracts.ideas import Idea as Idea
from labwright.contracts.jobs import Evidence
from labwright.contracts.papers import Defence, Literature, RebuttalTask, Review
from labwright.contracts.research import Research
from labwright.contracts.verdicts import Findings

Verdict = Literal["good", "engineer", "bad"]


class Limitation(Frozen):
    """A weakness of the baseline that an idea could remove."""

    title: str
    evidence: str = Field(description="Where the paper, the code or the baseline's results show it.")
    consequence: str = Field(description="How it costs performance on this problem's metric.")


class Novelty(Frozen):
    """How an idea differs from earlier work, as a model judged it."""

    score: int = Field(ge=1, le=10)
    difference: str
    compared_with: tuple[str, ...] = Field(description="Keys of the references that were read.")
    literature: Literature
    checked: bool = Field(
        description="False if there was nothing to read, or every service was out of reach."
    )


class Critique(Frozen):
    """A critic's view of an experiment."""

    feedback: str = Field(description="What the results show and, for `engineer`, the change to make.")
    verdict: Verdict


class Method(Frozen):
    """An idea with the code that implements it."""

    idea: Idea
    code: Snapshot
    notes: str = Field(description="The coder's account of what the code does.")


class Trial(Frozen):
    """The trace of one idea."""

    step: str
    origin: Literal["seed", "evolved", "refined"]
    idea: Idea
    method: Method | None = Field(description="Its last code; none if it was never coded.")
    subset: Evidence | None = Field(default=None, description="Its last screen, against the baseline.")
    full: Evidence | None = Field(
        default=None, description="Its last full-set comparison, against the baseline."
    )
    verdict: Literal["good", "bad"]
    reason: str = Field(description="Why, by the numbers, the rules or the critic.")


class AblationPlan(Frozen):
    """One component to take out of a method."""

    name: str = Field(min_length=1, max_length=40, description="A table label, such as 'No shrinkage'.")
    change: str = Field(description="The exact change to the method's code.")
    question: str = Field(description="What the result will tell.")
    removes_mechanism: bool = Field(description="Whether this takes out the idea's claimed mechanism.")


class Variant(Frozen):
    """The outcome of coding and measuring one ablation or rebuttal experiment on the full set."""

    code: Snapshot | None = None
    notes: str = Field(default="", description="The coder's account of what the code does.")
    against_method: Evidence | None = Field(default=None, description="The variant is the candidate.")
    against_baseline: Evidence | None = None
    problem: str | None = Field(default=None, description="Why it has no usable result.")


class Ablation(Frozen):
    """An ablation and its result."""

    plan: AblationPlan
    variant: Variant
    failed: tuple[str, ...] = Field(default=(), description="Why each earlier attempt had no result.")


class Finalist(Frozen):
    """A Good method with its ablations."""

    method: Method
    full: Evidence = Field(description="Against the baseline, on all of the full set's seeds.")
    ablations: tuple[Ablation, ...]
    attributed: bool = Field(description="Whether the gain is credited to the idea's mechanism.")
    analysis: str = Field(description="The ablation critic's reading, or why there is none.")


class Rebuttal(Frozen):
    """A supplementary experiment and its result. It never decides the outcome."""

    task: RebuttalTask
    variant: Variant


class Dossier(Findings):
    """All that a study has established so far."""

    limitations: tuple[Limitation, ...]
    trials: tuple[Trial, ...]
    winner: Finalist | None = Field(description="None if no idea survived.")
    novelty: dict[str, Novelty] = Field(default={}, description="By the name of the idea.")
    passed_over: tuple[Finalist, ...] = Field(
        default=(), description="Good ideas whose gain was not attributed."
    )
    rebuttals: tuple[Rebuttal, ...] = ()
    reviews: tuple[Review, ...] = ()
    defences: tuple[Defence, ...] = ()
    literature: tuple[Literature, ...] = ()
    guidance: tuple[str, ...] = ()
    research: Research | None = Field(default=None, description="If the study began with a question.")

    @property
    def selection(self) -> Evidence | None:
        return self.winner.full if self.winner else None
