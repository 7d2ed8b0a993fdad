"""Snapshots of a workspace in which an agent is still at work."""

import asyncio
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from labwright.contracts.base import Snapshot
from labwright.infra import snapshots
from labwright.infra.artifacts import Artifacts
from labwright.infra.errors import BadInput

MEMORY_FILES = frozenset({"AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"})
Stamp = tuple[int, int, int]


class LiveFolder:
    """It reads only the files that changed, and leaves out the agent's own."""

    def __init__(self, artifacts: Artifacts, folder: Path, start: Snapshot, files: snapshots.Listing) -> None:
        self.latest = start
        self._artifacts = artifacts
        self._folder = folder
        self._given = files.keys()
        self._known: dict[str, tuple[Stamp, snapshots.File]] = {}

    async def snapshot(self) -> Snapshot:
        """Raises `BadInput` if the workspace cannot be a snapshot as it stands."""
        try:
            found = await asyncio.to_thread(self._read)
        except (OSError, RecursionError) as error:
            raise BadInput(
                f"it cannot be read ({getattr(error, 'strerror', 'nested too deeply')})"
            ) from error
        changed = {path: data for path, (_, data) in found.items() if data is not None}
        for path, digest in zip(
            changed, await self._artifacts.store_all(list(changed.values())), strict=True
        ):
            status = found[path][0]
            file = snapshots.File(digest=digest, executable=bool(status.st_mode & stat.S_IXUSR))
            self._known[path] = _stamp(status), file
        files = {path: self._known[path][1] for path in found}
        self.latest = await snapshots.from_listing(self._artifacts, files)
        return self.latest

    async def last_snapshot(self) -> Snapshot:
        """Once the agent is gone. It trusts no clock, since two writes can share a tick."""
        self._known.clear()
        return await self.snapshot()

    def _read(self) -> dict[str, tuple[os.stat_result, bytes | None]]:
        found: dict[str, tuple[os.stat_result, bytes | None]] = {}
        size = 0
        for path, descriptor, status in _files(str(self._folder), None, ""):
            if path not in self._given and _is_state(path):
                continue
            size += status.st_size
            if len(found) >= snapshots.MAX_FILES or size > snapshots.MAX_BYTES:
                raise BadInput(f"it is past the limit of {snapshots.LIMITS}")
            if not path.isprintable():
                raise BadInput(f"{path!a} is not a printable UTF-8 path")
            is_known = path in self._known and self._known[path][0] == _stamp(status)
            found[path] = status, None if is_known else os.read(descriptor, status.st_size)
        return found


def _is_state(path: str) -> bool:
    """No list could name every agent's folder, but they all hide theirs."""
    return path in MEMORY_FILES or any(part.startswith(".") for part in path.split("/"))


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_ctime_ns


def _files(name: str, parent: int | None, path: str) -> Iterator[tuple[str, int, os.stat_result]]:
    """By descriptor: between a look and a read, the agent could turn a path into a link to our own files."""
    with ExitStack() as stack, suppress(FileNotFoundError):
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        stack.callback(os.close, descriptor)
        status = os.fstat(descriptor)
        if stat.S_ISREG(status.st_mode):
            yield path, descriptor, status
        elif stat.S_ISDIR(status.st_mode):
            for entry in list(os.scandir(descriptor)):
                is_plain = entry.is_dir(follow_symlinks=False) or entry.is_file(follow_symlinks=False)
                if is_plain and entry.name not in snapshots.CLUTTER:
                    yield from _files(entry.name, descriptor, f"{path}/{entry.name}".lstrip("/"))
