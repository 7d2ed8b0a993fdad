"""What a study leaves to later ones."""

from typing import ClassVar, Literal

from pydantic import Field

from labwright.contracts.base import Answer, Request, Service
from labwright.contracts.research import Research
from labwright.contracts.study import Dossier


class LessonsDistilled(Answer):
    """The lessons are in the project's memory."""

    type: Literal["LessonsDistilled"] = "LessonsDistilled"
    lessons: tuple[str, ...] = Field(description="Their ids.")


class DistilLessons(Request[LessonsDistilled]):
    """From the tournament's best ideas, or from the experiments. The held-out split is still closed."""

    service: ClassVar[Service] = "memory"
    type: Literal["DistilLessons"] = "DistilLessons"
    source: Research | Dossier
