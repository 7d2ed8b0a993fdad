"""What the conductor decided. Nothing depends on a note; people read them, and replay derives them again."""

from typing import Literal

from labwright.contracts.base import Event
from labwright.contracts.jobs import Evidence
from labwright.contracts.papers import Check

Stage = Literal[
    "drafting",
    "approval",
    "question",
    "tournament",
    "proposal",
    "benchmark",
    "baseline",
    "race",
    "ideas",
    "experiments",
    "ablation",
    "tuning",
    "draft",
    "review",
    "meta-review",
    "confirmation",
    "audit",
]


class StageBegan(Event):
    """The study reached a stage."""

    type: Literal["StageBegan"] = "StageBegan"
    stage: Stage


class Decided(Event):
    """A decision about an idea or a variant, with the comparison behind it."""

    type: Literal["Decided"] = "Decided"
    subject: str
    decision: str
    evidence: Evidence | None = None


class Audited(Event):
    """The audit's four checks, as they finally stand."""

    type: Literal["Audited"] = "Audited"
    checks: tuple[Check, ...]
