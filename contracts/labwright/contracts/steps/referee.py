"""The referee's steps that are no jobs. None of them calls a model."""

from typing import ClassVar, Literal

from pydantic import Field

from labwright.contracts.base import Answer, Request, Service, Snapshot
from labwright.contracts.jobs import Draft, Parameters
from labwright.contracts.lifecycle import Outcome
from labwright.contracts.problem import Space
from labwright.contracts.steps.writer import Delivered
from labwright.contracts.verdicts import Checkup, Race, Setting


class CodeInspected(Answer):
    """What the protocol needs to know of a folder's contents."""

    type: Literal["CodeInspected"] = "CodeInspected"
    space: Space = Field(description="What its `parameters.toml` declares, or else the manifest.")
    may_draw: bool = Field(
        description="Whether it, or the command that runs it, mentions seeds or randomness."
    )


class InspectCode(Request[CodeInspected]):
    """Read a candidate, or the baseline."""

    service: ClassVar[Service] = "ablation"
    type: Literal["InspectCode"] = "InspectCode"
    code: Snapshot
    draft: Draft = None


class SettingsSuggested(Answer):
    """Untried settings. Fewer than were asked for means that the space is used up."""

    type: Literal["SettingsSuggested"] = "SettingsSuggested"
    settings: tuple[Parameters, ...]


class SuggestSettings(Request[SettingsSuggested]):
    """Ask Optuna what to try next."""

    service: ClassVar[Service] = "ablation"
    type: Literal["SuggestSettings"] = "SuggestSettings"
    space: Space
    tried: tuple[Setting, ...]
    count: int
    draft: Draft = None


class DeliverVerdict(Request[Delivered]):
    """Make the files of `compare` or `check`."""

    service: ClassVar[Service] = "writer"
    type: Literal["DeliverVerdict"] = "DeliverVerdict"
    findings: Race | Checkup
    outcome: Outcome
    reason: str
