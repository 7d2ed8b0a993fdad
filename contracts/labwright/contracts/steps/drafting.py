"""From a repository with no manifest to a problem that a person has approved."""

from typing import ClassVar, Literal

from pydantic import Field

from labwright.contracts.base import Answer, Event, Frozen, Request, Service, Snapshot
from labwright.contracts.problem import Problem
from labwright.contracts.verdicts import Checkup

DRAFT_STEP = "problem"
TRIVIAL = "trivial"  # The rival that a baseline built for a question must beat.


class Agreement(Frozen):
    """The authors' script and the extracted scorer, on the same predictions."""

    case: str
    printed: float = Field(description="What the script printed.")
    scored: float


class ProblemDrafted(Answer):
    """From this event on, it is the run's problem."""

    type: Literal["ProblemDrafted"] = "ProblemDrafted"
    problem: Problem
    folder: Snapshot = Field(description="`problem.toml`, and all that it names.")
    notes: str = Field(description="The agent's account. No later role reads it.")
    agreements: tuple[Agreement, ...] = Field(description="Empty if no scorer was extracted.")
    fallback: str = Field(description="Why there is no scorer, if the metric is self-reported.")
    doubts: tuple[str, ...] = Field(description="What labwright's own checks found, and the agent let stand.")


class DraftProblem(Request[ProblemDrafted]):
    """Get the run's repository running, and write its manifest and harness."""

    service: ClassVar[Service] = "coding"
    type: Literal["DraftProblem"] = "DraftProblem"


class DraftApproved(Event):
    """Published on `labwright.runs.<run>.user.approval`, it lets the study of a drafted problem begin."""

    type: Literal["DraftApproved"] = "DraftApproved"


class ApprovalFound(Answer):
    """A person approved the draft, or the submission did so beforehand."""

    type: Literal["ApprovalFound"] = "ApprovalFound"


class AwaitApproval(Request[ApprovalFound]):
    """Nothing more is spent until the draft is approved."""

    service: ClassVar[Service] = "conductor"
    type: Literal["AwaitApproval"] = "AwaitApproval"
    checkup: Checkup


def approval_subject(run: str) -> str:
    return f"labwright.runs.{run}.user.approval"
