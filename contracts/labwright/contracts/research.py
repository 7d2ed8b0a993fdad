"""What a study that starts from a question finds, before and beside its experiments."""

from typing import Annotated, Literal

from pydantic import Field

from labwright.contracts.base import Frozen
from labwright.contracts.ideas import Idea
from labwright.contracts.jobs import Evidence
from labwright.contracts.papers import Literature

Score = Annotated[int, Field(ge=1, le=10)]
ExperimentStage = Literal["implementation", "tuning", "method", "ablation"]


class Topic(Frozen):
    """The goal, as the lab works on it."""

    title: str = Field(max_length=120)
    question: str = Field(description="In English, complete, and with each of the user's constraints.")
    queries: tuple[str, ...] = Field(description="Literature searches of a few English keywords each.")


class IdeaReview(Frozen):
    """A model's view of an untested idea."""

    feedback: str = Field(description="Its worst flaws, and what would mend them, in under 150 words.")
    same_as: str = Field(description="The name of a listed idea that is in substance the same. Else empty.")
    novelty: Score
    feasibility: Score
    relevance: Score
    clarity: Score

    @property
    def merit(self) -> tuple[int, int]:
        """The weakest score counts first: an idea that cannot be tested is not saved by being new."""
        scores = (self.novelty, self.feasibility, self.relevance, self.clarity)
        return sum(scores) + min(scores), sum(scores)


class IdeaNode(Frozen):
    """One idea of the tree."""

    idea: Idea
    parent: str | None = Field(description="The name of the idea that it refines.")
    review: IdeaReview
    merged_into: str | None = Field(default=None, description="The near-duplicate that stands for it.")


class Standing(Frozen):
    """An idea's place after the tournament. Models judged it; nothing was measured."""

    idea: Idea
    rating: int
    won: int
    drawn: int
    lost: int


class Proposal(Frozen):
    """The best idea as a plan. Whoever builds the benchmark reads neither `motivation` nor `idea`."""

    motivation: str = Field(
        description="The gap in earlier work, citing by key, and why the idea may close it."
    )
    idea: Idea
    task: str = Field(description="Exactly what any method is given, and what it must return.")
    data: str = Field(description="The cases, where their data comes from, and which kind is held out.")
    metric: str = Field(description="The deciding metric, and what must not get worse meanwhile.")
    baseline: str = Field(
        description="The strongest established method, its constants, and up to two rivals."
    )
    refutation: str = Field(description="Which results would show that the idea is wrong.")


class Attempt(Frozen):
    """One node of a stage's search."""

    stage: ExperimentStage
    name: str
    parent: str | None = None
    ran: bool = Field(description="Whether it gave valid metrics.")
    is_best: bool = Field(default=False, description="Whether it was carried forward.")
    evidence: Evidence | None = None
    finding: str = Field(default="", description="Of the first stage, no later role may read it.")


class Research(Frozen):
    """The path from the question to the method."""

    topic: Topic
    literature: Literature | None
    tree: tuple[IdeaNode, ...]
    ranking: tuple[Standing, ...]
    proposal: Proposal | None = None
    attempts: tuple[Attempt, ...] = ()
