"""What every event is built from."""

from typing import Annotated, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$", description="SHA-256, in hexadecimal.")]
Service = Literal[
    "conductor",
    "ideation",
    "coding",
    "critic",
    "ablation",
    "review",
    "writer",
    "audit",
    "memory",
    "scheduler",
]


class Frozen(BaseModel):
    """An immutable value that refuses unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Artifact(Frozen):
    """Bytes in the object store."""

    artifact: Digest


class Snapshot(Frozen):
    """A folder in the object store: an artifact that lists each file's path and digest."""

    snapshot: Digest


class Event(Frozen):
    """One entry of the log. Its subject names its run, its publisher and its step."""

    type: str


class Answer(Event):
    """The one answer to a step's request."""


AnswerT = TypeVar("AnswerT", bound=Answer)


class Request(Event, Generic[AnswerT]):
    """The one request of a step, addressed to the service that answers it."""

    service: ClassVar[Service]


class StepFailed(Answer):
    """Stands in for the answer of a step that could not be done."""

    type: Literal["StepFailed"] = "StepFailed"
    reason: str
