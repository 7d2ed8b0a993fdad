"""Deletes a run, and the artifacts that only it uses."""

import tempfile
from contextlib import suppress
from pathlib import Path

from labwright.contracts import subjects
from labwright.contracts.operations import RunDeleted
from labwright.infra.artifacts import FolderArtifacts
from labwright.infra.errors import Mendable
from labwright.infra.log import Log
from labwright.infra.provision import LOG, SHARED
from labwright.tools import bundle
from labwright.tools.archives import EVERYTHING

Named = set[tuple[bool, str]]


async def delete(log: Log, run: str) -> int:
    """How many artifacts went. No run may be at work, since it may have stored what no event names yet.

    The events go before the artifacts, so that a crash leaves no event that names a missing one.
    """
    own, others, through = await _named(log, run, 0)
    kept = await bundle.closure(others, log.artifacts)
    doomed = {digest: None for digest in await bundle.closure(own, log.artifacts) if digest not in kept}
    with tempfile.TemporaryDirectory(prefix="labwright-deleted-") as scratch:
        aside = _Aside(Path(scratch), log)
        await bundle.copy(doomed, log.artifacts, aside)
        await log.append(subjects.deleted(run), RunDeleted(run=run))
        await log.streams.purge(LOG, subjects.everything(run))
        for kind in ("order", "claim", "outcome", "lease.*"):
            await log.streams.purge(SHARED, subjects.shared(kind, run, ">"))
        await log.artifacts.remove(doomed, kept)
        # A run that was submitted meanwhile may have found them there.
        needed = await bundle.closure((await _named(log, run, through))[1], aside)
        await bundle.copy((digest for digest in needed if digest in doomed), aside, log.artifacts)
    return len(doomed.keys() - needed.keys())


class _Aside(FolderArtifacts):
    def __init__(self, folder: Path, log: Log) -> None:
        super().__init__(folder)
        self._log = log

    async def load(self, digest: str) -> bytes:
        with suppress(Mendable):
            return await self._log.artifacts.load(digest)
        return await super().load(digest)


async def _named(log: Log, run: str, after: int) -> tuple[Named, Named, int]:
    """What the run names, what all else does, and the last sequence that was read."""
    own: Named = set()
    others: Named = set()
    async for entry in log.scan(EVERYTHING, after):
        is_own = entry.subject.startswith(subjects.everything(run)[:-1])
        (own if is_own else others).update(bundle.named_in(entry.data))
        after = entry.sequence
    sequence = 0  # A paused run's batches go on, and its log does not have their results yet.
    while outcome := await log.streams.next(SHARED, subjects.shared("outcome", ">"), sequence):
        if not (outcome.subject or "").startswith(subjects.shared("outcome", run, "")):
            others.update(bundle.named_in(outcome.data or b""))
        sequence = outcome.seq or 0
    return own, others, after
