"""One replica at a time works on a step, so that a duplicate delivery or a thawed process pays for nothing.

Clocks only decide when a lease may be taken. Compare-and-set decides who has it.
"""

import asyncio
import os
import time
import uuid

from labwright.contracts import subjects
from labwright.contracts.base import Frozen
from labwright.infra.errors import BadInput, Interrupted
from labwright.infra.shared import Shared
from labwright.infra.streams import Streams


def takeover_seconds() -> float:
    """How long a silent replica keeps its steps."""
    given = os.environ.get("LABWRIGHT_TAKEOVER_SECONDS") or "30"
    if not given.isdecimal() or not int(given):
        raise BadInput(f"LABWRIGHT_TAKEOVER_SECONDS: {given!r} is not a whole number above 0")
    return int(given)


class _Terms(Frozen):
    holder: str
    until: float
    deaths: int  # How many holders in a row fell silent.


class Taken(Interrupted):
    """Another replica has the step."""


class Lease:
    def __init__(self, streams: Streams, service: str, run: str, step: str) -> None:
        self._shared = Shared(streams, subjects.shared("lease", service, run, step), _Terms)
        self._holder = uuid.uuid4().hex
        self._seconds = takeover_seconds()
        self._revision: int | None = 0
        self._renewed = 0.0
        self._turn = asyncio.Lock()
        self.deaths = 0

    async def take(self) -> None:
        if await self._write(self._seconds):
            return
        terms, self._revision = await self._shared.read()
        if terms and terms.until > time.time():
            raise Taken
        self.deaths = terms.deaths + 1 if terms and terms.until else 0
        if not await self._write(self._seconds):
            raise Taken

    async def keep(self) -> None:
        """Raises `Taken` if it has been lost. It costs a round trip only now and then."""
        async with self._turn:
            if time.monotonic() - self._renewed > self._seconds / 4:
                await self._write(self._seconds)
            if self._revision is None:
                raise Taken

    async def release(self) -> None:
        async with self._turn:
            await self._write(None)

    async def _write(self, seconds: float | None) -> bool:
        began = time.monotonic()
        terms = _Terms(holder=self._holder, until=time.time() + seconds if seconds else 0, deaths=self.deaths)
        while self._revision is not None:
            if revision := await self._shared.write(terms, self._revision):
                self._revision, self._renewed = revision, began
                return True
            # An earlier write of ours may have been stored after we stopped waiting for it.
            found, revision = await self._shared.read() if self._revision else (None, 0)
            self._revision = revision if found and found.holder == self._holder else None
        return False
