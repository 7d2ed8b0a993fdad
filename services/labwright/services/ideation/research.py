"""EvoScientist's researcher: from a goal to a proposal."""

import re
from typing import Any, Literal

from pydantic import Field

from labwright.contracts.base import Frozen
from labwright.contracts.ideas import Idea
from labwright.contracts.research import IdeaReview, Proposal, Topic
from labwright.contracts.steps.ideation import IdeaProposed
from labwright.contracts.steps.research import (
    Background,
    GoalRead,
    IdeaReviewed,
    JudgePair,
    PairJudged,
    ProposalWritten,
    ProposeIdea,
    ReadGoal,
    ReviewIdea,
    WriteProposal,
)
from labwright.infra import literature
from labwright.infra.models import Rejected
from labwright.infra.prompts import consult
from labwright.infra.work import Steps, Work

BRIEF = "question.md"
CITED = re.compile(r"(?<=[\[ ;])@([\w:./-]*\w)")


class Reading(Frozen):
    question_back: str = Field(description="What the researcher must say first. Empty if nothing.")
    topic: Topic | None


class Choice(Frozen):
    reason: str
    better: Literal["A", "B"]


async def read_goal(work: Work, _: ReadGoal) -> GoalRead:
    async def decides(reading: Reading) -> None:
        if bool(reading.topic) == bool(reading.question_back.strip()):
            raise Rejected("Give a `topic` or a `question_back`, and not both.")

    reading = await consult(work, "goal_reader", Reading, check=decides, brief=BRIEF, background=None)
    return GoalRead(**dict(reading))


async def propose_idea(work: Work, request: ProposeIdea) -> IdeaProposed:
    briefed = await _briefed(work, request.background)
    return IdeaProposed(idea=await consult(work, "idea_proposer", Idea, **briefed))


async def review_idea(work: Work, request: ReviewIdea) -> IdeaReviewed:
    async def names_a_listed_idea(review: IdeaReview) -> None:
        if review.same_as not in ("", *(other.name for other in request.others)):
            raise Rejected("`same_as` must be empty, or exactly the name of a listed idea.")

    briefed = await _briefed(work, request.background)
    return IdeaReviewed(
        review=await consult(work, "idea_reviewer", IdeaReview, check=names_a_listed_idea, **briefed)
    )


async def judge_pair(work: Work, request: JudgePair) -> PairJudged:
    choice = await consult(work, "idea_judge", Choice, **await _briefed(work, request.background))
    return PairJudged(reason=choice.reason, prefers_first=choice.better == "A")


async def write_proposal(work: Work, request: WriteProposal) -> ProposalWritten:
    briefed = await _briefed(work, request.background)

    async def is_fit(proposal: Proposal) -> None:
        if unknown := set(CITED.findall(proposal.motivation)) - {paper.key for paper in briefed["papers"]}:
            raise Rejected(f"These keys are not in our literature: {', '.join(sorted(unknown))}.")
        if proposal.idea.name != request.best.idea.name:
            raise Rejected(f"Keep the idea's name: {request.best.idea.name}")

    return ProposalWritten(proposal=await consult(work, "proposal_writer", Proposal, check=is_fit, **briefed))


async def _briefed(work: Work, background: Background) -> dict[str, Any]:
    found = await literature.records(work, background.literature.records) if background.literature else {}
    return {"brief": BRIEF, "background": background, "papers": list(found.values())}


STEPS: Steps = {
    ReadGoal: read_goal,
    ProposeIdea: propose_idea,
    ReviewIdea: review_idea,
    JudgePair: judge_pair,
    WriteProposal: write_proposal,
}
