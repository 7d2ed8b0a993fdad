"""What a scheduler and a node tell each other. It passes through NATS, so Nomad never holds any of it."""

from typing import Annotated

from pydantic import Field

from labwright.contracts import subjects
from labwright.contracts.base import Frozen, StepFailed
from labwright.contracts.problem import Problem
from labwright.infra.shared import Shared
from labwright.infra.streams import Streams
from labwright.services.scheduler.tasks import Done, Task


class Order(Frozen):
    """One batch."""

    problem: Problem
    secret: str
    sandbox: bool
    hosts: tuple[str, ...]
    tasks: tuple[Task, ...]


class Claim(Frozen):
    """Where a step was placed. Whoever takes the step over adopts that."""

    batch: str | None = None
    place: int = 0
    losses: int = 0


class Outcome(Frozen):
    answer: Annotated[Done | StepFailed, Field(discriminator="type")] | None = None
    trouble: str = Field(default="", description="The node's own fault, if there is no answer.")


def order(streams: Streams, run: str, batch: str) -> Shared[Order]:
    return Shared(streams, subjects.shared("order", run, batch), Order)


def claim(streams: Streams, run: str, step: str) -> Shared[Claim]:
    return Shared(streams, subjects.shared("claim", run, step), Claim)


def outcome(streams: Streams, run: str, batch: str, place: int) -> Shared[Outcome]:
    return Shared(streams, subjects.shared("outcome", run, batch, str(place)), Outcome)
