"""What the referee establishes with no model: in a study, in `compare` and in `check`."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, Field

from labwright.contracts.base import Frozen
from labwright.contracts.jobs import Evidence, Parameters

Status = Literal["winner", "beaten", "rejected", "failed"]
ORIGINAL = "original baseline"  # In a later generation, the name of that rival.


class Rival(Frozen):
    """One of the manifest's rival methods, against the baseline on the same seeds."""

    name: str
    full: Evidence
    heldout: Evidence | None = None


class Confirmation(Frozen):
    """The run's one look at the held-out split."""

    evidence: Evidence = Field(description="The winner against the baseline.")
    confirmed: bool
    held_out: Literal["cases", "seeds"]
    independent: bool = Field(description="False if held-out inputs equal those that were used to select.")
    openings: int = Field(description="How often this lab has opened the split, this time included.")
    over_original: Evidence | None = Field(
        default=None, description="In a later generation: the winner against the first one's baseline."
    )


class Setting(Frozen):
    """One trial of the tuned control."""

    parameters: Parameters
    evidence: Evidence = Field(description="Against the untuned baseline.")


class Contest(Frozen):
    """The tuned control's comparisons on one split."""

    tuning_alone: Evidence = Field(description="The tuned baseline against the baseline.")
    as_delivered: Evidence = Field(description="The winner against the tuned baseline.")
    both_tuned: Evidence = Field(description="The tuned winner against the tuned baseline.")


class Control(Frozen):
    """The baseline and the winner, each tuned on the full set with the same budget."""

    trials: int = Field(description="The budget of each side.")
    baseline: Parameters = Field(description="Empty if no setting beat the code's own.")
    winner: Parameters
    baseline_trials: tuple[Setting, ...] = ()
    winner_trials: tuple[Setting, ...] = ()
    full: Contest
    heldout: Contest | None = None


class Findings(Frozen):
    """What every kind of run measures."""

    baseline: Evidence = Field(description="The baseline against itself on the full set.")
    rivals: tuple[Rival, ...] = ()
    control: Control | None = None
    confirmation: Confirmation | None = None

    @property
    def selection(self) -> Evidence | None:
        """The chosen code against the baseline on the full set."""
        return None

    @property
    def headline(self) -> Evidence:
        """What a rerun repeats: the held-out comparison or, with none, the baseline."""
        return self.confirmation.evidence if self.confirmation else self.baseline


class Entrant(Frozen):
    """How one candidate of `compare` ended."""

    name: str
    status: Status
    reason: str = Field(description="In words that hold no figure.")
    full: Evidence = Field(description="Against the baseline, on as many seeds as it lasted.")


class Race(Findings):
    """The result of `compare`."""

    entrants: tuple[Entrant, ...]
    finalist: str | None = Field(description="The candidate that went to the held-out split.")

    @property
    def selection(self) -> Evidence | None:
        return next((each.full for each in self.entrants if each.name == self.finalist), None)


class Checkup(Findings):
    """The result of `check`."""

    again: Evidence = Field(description="The baseline's first seeds, run a second time.")


def evidence_in(value: object) -> Iterator[Evidence]:
    """Every comparison that an event or a part of one names."""
    if isinstance(value, Evidence):
        yield value
    elif isinstance(value, BaseModel | tuple):
        for part in vars(value).values() if isinstance(value, BaseModel) else value:
            yield from evidence_in(part)
