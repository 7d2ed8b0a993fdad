"""labwright's events and manifest. This package needs pydantic only."""

from labwright.contracts.base import Event
from labwright.contracts.lifecycle import (
    GuidanceGiven,
    ProblemRejected,
    ProblemSubmitted,
    RunCancelled,
    RunFinished,
    RunPaused,
    RunResumed,
    RunStarted,
)
from labwright.contracts.problem import Manifest
from labwright.contracts.steps.drafting import DraftApproved

__all__ = [
    "DraftApproved",
    "Event",
    "GuidanceGiven",
    "Manifest",
    "ProblemRejected",
    "ProblemSubmitted",
    "RunCancelled",
    "RunFinished",
    "RunPaused",
    "RunResumed",
    "RunStarted",
]
