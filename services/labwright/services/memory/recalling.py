"""Answers queries. A project with no lessons from other runs loads no model, and uses no network."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from pydantic import ValidationError

from labwright.contracts import subjects
from labwright.contracts.codec import explain
from labwright.contracts.lessons import Kind, Lesson, LessonForgotten, LessonsRecalled, Query, Recalled
from labwright.infra import embeddings
from labwright.infra.errors import BadInput, Mendable
from labwright.infra.log import Log
from labwright.services.memory.catalogue import Catalogue, in_thread, is_english, vectors_of
from labwright.services.memory.merging import Kin, by_title, merged
from labwright.services.memory.shelf import Shelf

WAIT_SECONDS = 5.0  # Then the asker is told to ask again, and can see meanwhile that its run was paused.
SPARE = 100  # Hits beyond the limit, since some merge, and some are the asker's own.
MOST_KIN = 20  # Keeps a reply within one NATS message.
PREPARING = "the embedding model was still being downloaded, or the lessons indexed"


@dataclass(frozen=True)
class _Near:
    """What a search by meaning gave."""

    lessons: list[Lesson] = field(default_factory=list)
    kin: Kin | None = None
    problem: str = ""
    is_preparing: bool = False


class Memory:
    """One replica's view of every project."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._shelves: dict[str, Shelf] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._catalogues: dict[tuple[str, str], Catalogue] = {}

    async def reply(self, data: bytes) -> bytes:
        try:
            answer = await self.recall(Query.model_validate_json(data))
        except ValidationError as error:
            answer = LessonsRecalled(problem=f"the query cannot be read: {explain(error)}")
        return answer.model_dump_json().encode()

    async def recall(self, query: Query) -> LessonsRecalled:
        """Error messages come first, then meaning, then words. Only meaning needs a model."""
        shelf = await self._shelf(query.project)

        def is_wanted(lesson: Lesson) -> bool:
            is_kept = lesson.id in shelf.lessons
            return is_kept and query.kind in (None, lesson.kind) and lesson.source.run != query.run

        found, near = shelf.explaining(query.text), _Near()
        if not query.errors_only and any(map(is_wanted, shelf.lessons.values())):
            near = await self._near(shelf, query)
            found += near.lessons + shelf.holding(query.text)
        kin = near.kin or by_title(list(shelf.lessons.values()))
        best = islice(merged(filter(is_wanted, found), kin, query.run), query.limit)
        return LessonsRecalled(
            lessons=tuple(map(_bounded, best)), problem=near.problem, is_preparing=near.is_preparing
        )

    async def everything(self, project: str, kind: Kind | None) -> tuple[Iterator[Recalled], str]:
        """Newest first, and the reason if near-duplicates could not be merged."""
        lessons = [
            each for each in (await self._shelf(project)).lessons.values() if kind in (None, each.kind)
        ]

        def alike() -> Kin:
            vectors = vectors_of(choice)
            from labwright.services.memory.likeness import Likeness

            return Likeness(lessons, vectors).kin

        choice, kin, problem = embeddings.chosen()[0], by_title(lessons), ""
        if len({(each.source.run, each.source.basis) for each in lessons}) > 1:
            try:
                kin = await in_thread(alike)
            except Mendable as error:
                problem = f"only lessons in the same words were merged: {error}"
        return merged(reversed(lessons), kin), problem

    async def forget(self, project: str, names: Collection[str]) -> list[Lesson]:
        """Those lessons, and all that are listed as one with them. With a wrong name, none."""
        shelf = await self._shelf(project)
        if unknown := [name for name in names if name not in shelf.lessons and name not in shelf.forgotten]:
            raise BadInput(
                f"the project {project} has no lesson {', '.join(unknown)}; see `labwright memory list`"
            )
        groups = ((each.lesson, *each.duplicates) for each in (await self.everything(project, None))[0])
        doomed = [each for group in groups if any(one.id in names for one in group) for each in group]
        for lesson in doomed:
            await self.log.once(subjects.forgotten(project, lesson.id), LessonForgotten(id=lesson.id))
        return doomed

    async def _shelf(self, project: str) -> Shelf:
        async with self._turns[project]:
            shelf = self._shelves.setdefault(project, Shelf(project))
            await shelf.catch_up(self.log)
            return shelf

    async def _near(self, shelf: Shelf, query: Query) -> _Near:
        try:
            english, other = embeddings.chosen()
            if english == other or await in_thread(lambda: is_english(query.text)):
                return await self._search(shelf, query, english)
            try:
                return await self._search(shelf, query, other)
            except Mendable as error:  # Technical terms are often the same in both languages.
                near = await self._search(shelf, query, english)
                problem = f"a query in another language was searched with the English model: {error}"
                return replace(near, problem=near.problem or problem)
        except (Mendable, BadInput) as error:
            return _Near(problem=f"lessons were searched by their words only: {error}")

    async def _search(self, shelf: Shelf, query: Query, choice: str) -> _Near:
        catalogue = self._catalogues.setdefault((shelf.project, choice), Catalogue(shelf, choice))
        try:
            await asyncio.wait_for(catalogue.catch_up(), WAIT_SECONDS)
        except TimeoutError:
            return _Near(problem=PREPARING, is_preparing=catalogue.is_worth_waiting_for)
        return _Near(await catalogue.nearest(query.text, query.kind, query.limit + SPARE), catalogue.kin)


def _bounded(found: Recalled) -> Recalled:
    update = {"duplicates": found.duplicates[:MOST_KIN], "contradictions": found.contradictions[:MOST_KIN]}
    return found.model_copy(update=update)
