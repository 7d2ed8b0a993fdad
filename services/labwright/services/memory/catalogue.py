"""One project under one embedding model. Blocking work is done in threads, and libraries load on demand."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from labwright.contracts.lessons import Kind, Lesson
from labwright.infra import embeddings
from labwright.infra.errors import Mendable
from labwright.infra.models.providers import without_keys
from labwright.infra.recall import PATIENCE_SECONDS
from labwright.services.memory.merging import Kin
from labwright.services.memory.shelf import Shelf

if TYPE_CHECKING:
    from labwright.services.memory.index import Index
    from labwright.services.memory.vectors import Vectors

T = TypeVar("T")
RETRY_SECONDS = 60.0
_loading = threading.Lock()  # Threads that import one package at once can each see it half made.
_detecting = threading.Lock()  # Its own, so that no download holds it up.


async def in_thread(work: Callable[[], T]) -> T:
    """Unlike `asyncio.to_thread`, a download that hangs cannot keep the process from ending."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:  # noqa: BLE001 - A fault of any library becomes the recorded problem.
            cause = str(error) if isinstance(error, Mendable) else f"{type(error).__name__}: {error}"
            future.set_exception(Mendable(without_keys(" ".join(cause.split()))[:300]))

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


@cache
def _model(choice: str) -> embeddings.Model:
    return embeddings.load(choice)


def vectors_of(choice: str) -> "Vectors":
    with _loading:
        model = _model(choice)
        from labwright.services.memory.vectors import Vectors

        return Vectors(model)


def is_english(text: str) -> bool:
    with _detecting:
        return embeddings.is_english(text)


class Catalogue:
    """It is built from the shelf at the first search, and built again after a fault."""

    kin: Kin

    def __init__(self, shelf: Shelf, choice: str) -> None:
        self.shelf, self.choice = shelf, choice
        self._began = 0.0
        self._sequence = 0
        self._index: Index | None = None
        self._update: asyncio.Task[str] | None = None
        self._fault, self._retry_at = "", 0.0
        self._turn = threading.Lock()

    @property
    def is_worth_waiting_for(self) -> bool:
        """An update that takes very long, or has failed before, must not hold up every step of a study."""
        return not self._fault and time.monotonic() - self._began < PATIENCE_SECONDS

    async def catch_up(self) -> None:
        """Raises `Mendable`. The update goes on if the caller stops waiting."""
        while self._index is None or self._sequence < self.shelf.sequence:
            if time.monotonic() < self._retry_at:
                raise Mendable(self._fault)
            if self._update is None or self._update.done():
                self._began, self._update = time.monotonic(), asyncio.create_task(self._bring_up())
            if fault := await asyncio.shield(self._update):
                raise Mendable(fault)

    async def nearest(self, text: str, kind: Kind | None, limit: int) -> list[Lesson]:
        def search() -> list[Lesson]:
            with self._turn:
                return self._index.nearest(text, kind, limit) if self._index else []

        try:
            return await in_thread(search)
        except Mendable:  # The server may have lost its collections.
            self._index = None
            raise

    async def _bring_up(self) -> str:
        shelf = self.shelf
        sequence, lessons, forgotten = shelf.sequence, dict(shelf.lessons), frozenset(shelf.forgotten)

        def update() -> None:
            vectors = self._index.vectors if self._index else vectors_of(self.choice)
            with _loading:
                from labwright.services.memory.index import Index
                from labwright.services.memory.likeness import Likeness
            self.kin = Likeness(list(lessons.values()), vectors).kin
            with self._turn:
                index = self._index or Index(shelf.project, shelf.origin, vectors)
                index.update(lessons, forgotten)
                self._index = index

        try:
            await in_thread(update)
        except Mendable as error:
            self._index, self._fault, self._retry_at = None, str(error), time.monotonic() + RETRY_SECONDS
            return self._fault
        self._sequence, self._fault = sequence, ""
        return ""
