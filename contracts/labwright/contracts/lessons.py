"""What a project has learned, and how a study asks for it. Lessons outlive their run."""

from typing import Literal

from pydantic import Field

from labwright.contracts.base import Event, Frozen
from labwright.contracts.settings import Project

Kind = Literal["ideation", "experiment"]
Stance = Literal["promising", "failed", "strategy"]
Basis = Literal["measured", "judged"]


class Source(Frozen):
    """Where a lesson comes from. Code writes all of it."""

    run: str
    step: str = Field(description="The step of that run whose events hold the evidence.")
    basis: Basis = Field(description="`measured` only if a comparison by the harness was clear.")
    finding: str = Field(description="The evidence in a sentence. Never of the held-out split.")


class Lesson(Frozen):
    """A model's words about one piece of evidence."""

    id: str
    stance: Stance
    title: str
    setting: str = Field(description="The kind of task and data in which it was learned.")
    advice: str
    error: str = Field(default="", description="The error message that it explains, as it was printed.")
    source: Source

    @property
    def kind(self) -> Kind:
        return "experiment" if self.stance == "strategy" else "ideation"


class Recalled(Frozen):
    """A lesson with its near-duplicates merged into it."""

    lesson: Lesson
    duplicates: tuple[Lesson, ...] = ()
    contradictions: tuple[Lesson, ...] = Field(
        default=(), description="The same direction, ending otherwise."
    )


class LessonLearned(Event):
    """A lesson enters the project's memory."""

    type: Literal["LessonLearned"] = "LessonLearned"
    lesson: Lesson


class LessonForgotten(Event):
    """A person took a lesson out of it."""

    type: Literal["LessonForgotten"] = "LessonForgotten"
    id: str


class Query(Frozen):
    """What the memory service is asked. It is sent as a NATS request, and not stored."""

    project: Project
    text: str
    kind: Kind | None = None
    limit: int = Field(ge=1)
    run: str | None = Field(default=None, description="The run that asks, whose own lessons are left out.")
    errors_only: bool = Field(default=False, description="Only lessons whose error message is in the text.")


class LessonsRecalled(Event):
    """The answer to a query. A step records it in its run, and builds its prompt from that record."""

    type: Literal["LessonsRecalled"] = "LessonsRecalled"
    lessons: tuple[Recalled, ...] = ()
    problem: str = Field(default="", description="Why memory could not be searched, or only in part.")
    is_preparing: bool = Field(default=False, description="Whether that will pass, as a download does.")
