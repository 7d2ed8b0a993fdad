"""Copies of a whole lab, and bundles taken into one. Neither depends on the NATS server's version."""

import asyncio
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from labwright.contracts import subjects
from labwright.infra import control
from labwright.infra.artifacts import FolderArtifacts, digest_of
from labwright.infra.entries import GENESIS, Entry
from labwright.infra.errors import BadInput
from labwright.infra.log import IMPORTED, Log
from labwright.infra.provision import LOG
from labwright.tools import bundle
from labwright.tools.replay import replay

EVENTS = "log.jsonl"
PARTIAL = f"{EVENTS}.partial"
EVERYTHING = "labwright.*.>"  # Without the submissions, which would be taken again.
VERSION = 1


class _Copies(FolderArtifacts):
    """A backup's artifacts. A later backup adds to them, so none may be left half written."""

    async def load(self, digest: str) -> bytes:
        if not (self.folder / digest).is_file() or digest_of(data := await super().load(digest)) != digest:
            raise BadInput(f"the backup is damaged: the artifact {digest} is missing or was changed")
        return data

    async def store(self, data: bytes) -> str:
        (partial := self.folder / "partial").write_bytes(data)
        return partial.replace(self.folder / digest_of(data)).name


async def back_up(log: Log, folder: Path) -> int:
    """The lab may go on working. The folder holds its last whole backup until this one is complete."""
    if folder.exists() and (
        not folder.is_dir()
        or (any(folder.iterdir()) and not any((folder / name).is_file() for name in (EVENTS, PARTIAL)))
    ):
        raise BadInput(f"{folder} already holds something else; name a new folder, or an earlier backup")
    if (folder / EVENTS).exists() and not await _descends_from(log, folder):
        raise BadInput(
            f"{folder} has runs that this lab never had, and they would be lost; name a new folder"
        )
    folder.mkdir(parents=True, mode=0o700, exist_ok=True)
    copies, chain, count = _Copies(folder / bundle.ARTIFACTS), GENESIS, 0
    named: set[tuple[bool, str]] = set()
    with (folder / PARTIAL).open("w", encoding="ascii") as file:
        async for entry in log.scan(EVERYTHING):
            chain, count = entry.link(chain), count + 1
            named.update(bundle.named_in(entry.data))
            text = entry.data.decode(errors="surrogateescape")
            print(json.dumps([entry.subject, entry.time, IMPORTED in entry.headers, text]), file=file)
        print(json.dumps({"backup": VERSION, "events": count, "chain": chain}), file=file)
    copies.folder.mkdir(exist_ok=True)
    needed = await bundle.closure(named, log.artifacts)
    await bundle.copy((each for each in needed if not (copies.folder / each).exists()), log.artifacts, copies)
    (folder / PARTIAL).replace(folder / EVENTS)
    for path in copies.folder.iterdir():  # Those of runs that have been deleted.
        if path.name not in needed and re.fullmatch("[0-9a-f]{64}", path.name):
            path.unlink()
    return count


async def restore(log: Log, folder: Path) -> int:
    """No event is written unless the backup is whole. A restore that was cut off goes on from there."""
    if not (folder / EVENTS).is_file():
        raise BadInput(f"{folder} is not a backup: it has no {EVENTS}")
    if await log.is_present(control.worker_name(None)):
        raise BadInput("stop the lab's services first, or they would act on a part of the log")
    named = {each for entry, _ in _entries(folder) for each in bundle.named_in(entry.data)}
    done, theirs = 0, _entries(folder)
    async for ours in log.scan(EVERYTHING):
        entry, _ = next(theirs, (None, False))
        if entry is None or entry.link(GENESIS) != ours.link(GENESIS):
            raise BadInput("this lab already has other runs. Restore into an empty one, or `import` bundles")
        done += 1
    copies = _Copies(folder / bundle.ARTIFACTS)
    await bundle.copy(await bundle.closure(named, copies), copies, log.artifacts)
    for entry, imported in islice(_entries(folder), done, None):
        await log.copy(entry, imported=imported)
        done += 1
    return done


async def import_bundle(log: Log, folder: Path, seal: str | None) -> str:
    """Only a finished run that replays. No service ever works on it."""
    try:
        replayed = await asyncio.to_thread(replay, folder, seal)
    except bundle.Tampered as error:
        raise BadInput(f"the bundle does not replay: {error}") from error
    entries, run = replayed.entries, replayed.finished.run
    if strays := [each for each in entries if not each.subject.startswith(subjects.everything(run)[:-1])]:
        raise BadInput(f"line {strays[0].sequence} of the bundle is no event of the run {run}")
    if first := await log.last(subjects.started(run)):
        if IMPORTED not in first.headers or await log.last(subjects.finished(run)):
            raise BadInput(f"this lab already has a run named {run}")
        await log.streams.purge(LOG, subjects.everything(run))  # An import that was cut off.
    files = FolderArtifacts(folder / bundle.ARTIFACTS)
    await bundle.copy_named((each.data for each in entries), files, log.artifacts)
    for entry in entries:
        await log.copy(entry, imported=True)
    return run


async def _descends_from(log: Log, folder: Path) -> bool:
    for entry, _ in _entries(folder):
        if entry.subject != subjects.started(entry.run) or await log.last(subjects.deleted(entry.run)):
            continue
        if not (ours := await log.last(entry.subject)) or ours.data != entry.data:
            return False
    return True


def _entries(folder: Path) -> Iterator[tuple[Entry, bool]]:
    chain = GENESIS
    with (folder / EVENTS).open("rb") as file:
        for number, line in enumerate(file):
            try:
                if (record := json.loads(line)) == {"backup": VERSION, "events": number, "chain": chain}:
                    return
                subject, time, imported, text = record
                entry = Entry(subject, time, text.encode(errors="surrogateescape"))
            except (ValueError, TypeError, AttributeError):
                break
            chain = entry.link(chain)
            yield entry, imported
    raise BadInput(f"the backup is damaged: {EVENTS} was changed or cut short")
