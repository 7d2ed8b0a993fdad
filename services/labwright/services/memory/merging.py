"""Folds each lesson's near-duplicates into it."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from labwright.contracts.lessons import Lesson, Recalled
from labwright.services.memory.shelf import phrase

Kin = Callable[[Lesson], tuple[list[Lesson], list[Lesson]]]


def merged(lessons: Iterable[Lesson], kin: Kin, run: str | None = None) -> Iterator[Recalled]:
    """In the order given, each once, and with nothing from `run`. A measured one speaks for its group."""
    seen: set[str] = set()
    for lesson in lessons:
        if lesson.id not in seen and lesson.source.run != run:
            same, opposed = ([each for each in some if each.source.run != run] for some in kin(lesson))
            group = [lesson, *(each for each in same if each.id not in seen and _may_merge(lesson, each))]
            seen.update(each.id for each in group)
            lead, *others = group if lesson.error else _measured_first(group)
            yield Recalled(lesson=lead, duplicates=tuple(others), contradictions=_measured_first(opposed))


def by_title(lessons: Sequence[Lesson]) -> Kin:
    """With no model, only the very same words count."""

    def kin(lesson: Lesson) -> tuple[list[Lesson], list[Lesson]]:
        named = [each for each in lessons if each.title == lesson.title and each.kind == lesson.kind]
        same = [each for each in named if (each.stance, each.advice) == (lesson.stance, lesson.advice)]
        return same, [each for each in named if each.stance != lesson.stance]

    return kin


def _may_merge(one: Lesson, other: Lesson) -> bool:
    """A study's own lessons are distinct, unless it first judged a direction and then measured it."""
    is_sibling = (one.source.run, one.source.basis) == (other.source.run, other.source.basis)
    return not is_sibling and (not one.error or not other.error or phrase(one.error) == phrase(other.error))


def _measured_first(lessons: Iterable[Lesson]) -> tuple[Lesson, ...]:
    return tuple(sorted(lessons, key=lambda each: each.source.basis != "measured"))
