"""What the scheduler has carried out, here or on a node."""

from pydantic import Field

from labwright.contracts.base import Frozen
from labwright.contracts.jobs import (
    CommandFinished,
    ExtrasFetched,
    FetchExtras,
    JobFinished,
    ProblemSetUp,
    RunCommand,
    RunJob,
    SetUpProblem,
)

Done = ProblemSetUp | ExtrasFetched | JobFinished | CommandFinished


class Task(Frozen):
    step: str
    request: SetUpProblem | FetchExtras | RunJob | RunCommand = Field(discriminator="type")
    keeps_outputs: bool = False
