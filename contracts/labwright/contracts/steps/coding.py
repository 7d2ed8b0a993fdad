"""Tasks for the coding agent."""

from typing import ClassVar, Literal

from pydantic import Field

from labwright.contracts.base import Answer, Request, Service, Snapshot
from labwright.contracts.jobs import Environment, Evidence
from labwright.contracts.papers import RebuttalTask
from labwright.contracts.study import AblationPlan, Idea, Method


class CodeWritten(Answer):
    """The code, with the idea as it now stands."""

    type: Literal["CodeWritten"] = "CodeWritten"
    method: Method


class ImplementIdea(Request[CodeWritten]):
    """Code an idea, starting from the baseline."""

    service: ClassVar[Service] = "coding"
    type: Literal["ImplementIdea"] = "ImplementIdea"
    environment: Environment
    idea: Idea


class ScaleUp(Request[CodeWritten]):
    """Make code that passed the subset run on every case of the full set."""

    service: ClassVar[Service] = "coding"
    type: Literal["ScaleUp"] = "ScaleUp"
    environment: Environment
    method: Method
    evidence: Evidence = Field(description="The full-set jobs, some of which failed.")


class EngineerIdea(Request[CodeWritten]):
    """Revise a method on a critic's advice."""

    service: ClassVar[Service] = "coding"
    type: Literal["EngineerIdea"] = "EngineerIdea"
    environment: Environment
    method: Method
    evidence: Evidence
    advice: str
    may_rename: bool = Field(default=False, description="True where the result is a trial of its own.")


class VariantWritten(Answer):
    """The code of an ablation or a rebuttal experiment."""

    type: Literal["VariantWritten"] = "VariantWritten"
    code: Snapshot
    notes: str


class CodeAblation(Request[VariantWritten]):
    """Take one component out of a method."""

    service: ClassVar[Service] = "coding"
    type: Literal["CodeAblation"] = "CodeAblation"
    environment: Environment
    method: Method
    plan: AblationPlan
    failed: tuple[str, ...] = Field(default=(), description="Why each earlier attempt had no result.")


class CodeRebuttal(Request[VariantWritten]):
    """Code one supplementary experiment."""

    service: ClassVar[Service] = "coding"
    type: Literal["CodeRebuttal"] = "CodeRebuttal"
    environment: Environment
    method: Method
    task: RebuttalTask
