"""The problem's data sets, mounted once they are known to be what the run started with."""

import asyncio
import time
from pathlib import Path

from labwright.contracts.problem import Problem
from labwright.infra import datasets
from labwright.infra.errors import BadInput, Mendable
from labwright.services.scheduler.folders import Scratch
from labwright.services.scheduler.sandbox import Mount

TRUSTED_SECONDS = 60.0


class Data:
    """Checked before the first job, and now and then after it."""

    def __init__(self, problem: Problem, scratch: Scratch, *, sandboxed: bool) -> None:
        self._problem = problem
        self._scratch = scratch
        self._sandboxed = sandboxed
        self._turn = asyncio.Lock()
        self._due = 0.0
        self._parts: list[Mount] = []
        self._mounts: tuple[tuple[Mount, ...], tuple[Mount, ...]] = (), ()

    async def mounts(self) -> tuple[tuple[Mount, ...], tuple[Mount, ...]]:
        """For the harness, and for `run`. Raises `Mendable` if any data is changed or missing."""
        async with self._turn:
            if self._problem.data and (started := time.monotonic()) >= self._due:
                parts = [await self._verified(name) for name in self._problem.data]
                if parts != self._parts:
                    shared = [part for part in parts if self._is_shared(part.name)]
                    self._parts, self._mounts = parts, (self._holding(parts), self._holding(shared))
                # A large tree is checked less often, so that checking takes little of the run's time.
                self._due = time.monotonic() + max(TRUSTED_SECONDS, 20 * (time.monotonic() - started))
        return self._mounts

    def _is_shared(self, name: str) -> bool:
        manifest = self._problem.manifest
        return not manifest.commands.score or (name in manifest.data and manifest.data[name].shared)

    def _holding(self, parts: list[Mount]) -> tuple[Mount, ...]:
        return (
            (Mount("data", self._scratch.new()).holding(parts, sandboxed=self._sandboxed),) if parts else ()
        )

    async def _verified(self, name: str) -> Mount:
        expected = self._problem.data[name]
        try:
            found = await datasets.survey(Path(expected.path))
        except BadInput as error:
            raise Mendable(f"the data `{name}` cannot be mounted: {error}.") from error
        if found.mounted.digest != expected.digest:
            raise Mendable(
                f"the data `{name}` at {expected.path} is not what this run started with. "
                "Put it back as it was and try again, or start a new run."
            )
        return Mount(name, Path(found.mounted.path), hidden=found.hidden)
