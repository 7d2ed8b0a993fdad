"""A project's lessons, as a fold over its log, and the searches that need no model."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from labwright.contracts import subjects
from labwright.contracts.lessons import Lesson, LessonForgotten, LessonLearned
from labwright.infra.log import Log

FEWEST_WORDS = 2  # One word, such as `ValueError`, would match unrelated failures.


def words_in(text: str) -> list[str]:
    """Numbers are left out, since the sizes and line numbers in an error differ each time."""
    return re.findall(r"\b[^\W\d]\w*", text.lower())


def phrase(text: str) -> str:
    return f" {' '.join(words_in(text))} "


def gist(lesson: Lesson) -> str:
    return f"{lesson.title}. {lesson.advice} {lesson.error}".strip()


@dataclass
class Shelf:
    """Losing it loses nothing."""

    project: str
    lessons: dict[str, Lesson] = field(default_factory=dict)  # Oldest first.
    forgotten: set[str] = field(default_factory=set)
    sequence: int = 0
    origin: str = ""  # Tells this project from one of the same name in another lab.
    _errors: dict[str, str] = field(default_factory=dict)
    _holders: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    async def catch_up(self, log: Log) -> None:
        for entry in await log.read(subjects.memory(self.project), self.sequence):
            self.sequence, self.origin = entry.sequence, self.origin or entry.link("")
            match entry.event:
                case LessonLearned(lesson=lesson):
                    self.lessons[lesson.id] = lesson
                    if len(words_in(lesson.error)) >= FEWEST_WORDS:
                        self._errors[lesson.id] = phrase(lesson.error)
                    for word in words_in(f"{gist(lesson)} {lesson.setting}"):
                        self._holders[word].add(lesson.id)
                case LessonForgotten(id=forgotten):
                    self.forgotten.add(forgotten)
                    self.lessons.pop(forgotten, None)
                    self._errors.pop(forgotten, None)

    def explaining(self, text: str) -> list[Lesson]:
        """Those whose error message is in the text: the most specific first, and then the newest."""
        said = phrase(text)
        found = [name for name, error in reversed(self._errors.items()) if error in said]
        return [self.lessons[name] for name in sorted(found, key=lambda name: -len(self._errors[name]))]

    def holding(self, text: str) -> list[Lesson]:
        """Those that have every word of the text, such as a function's name or a part of a message."""
        holders = sorted((self._holders.get(word, set()) for word in words_in(text)), key=len)
        found = set.intersection(*holders) if holders else ()
        return [self.lessons[name] for name in sorted(found) if name in self.lessons]
