"""What a command uses: time, threads, memory and files. Part of the warden, so standard library only."""

import os
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MAX_FILES = 200_000
PROC = Path("/proc")


class Family:
    """This process's descendants. Orphans come back to it, so none can slip away."""

    def __init__(self) -> None:
        self._strangers: dict[int, int] = {}  # With the inode, which tells a reused pid apart.

    def census(self) -> dict[int, tuple[int, int]]:
        """The threads and resident bytes of each."""
        if sys.platform != "linux":
            return {}
        listed = {int(entry.name): entry.inode() for entry in os.scandir(PROC) if entry.name.isdigit()}
        self._strangers = {pid: inode for pid, inode in self._strangers.items() if listed.get(pid) == inode}
        unplaced = {}
        for pid in listed.keys() - self._strangers.keys() - {os.getpid()}:
            with suppress(OSError, IndexError):
                fields = (PROC / f"{pid}/stat").read_bytes().rpartition(b")")[2].split()
                unplaced[pid] = int(fields[1]), int(fields[17]), int(fields[21]) * resource.getpagesize()
        members = {}
        while True:
            before = len(unplaced)
            for pid, (parent, threads, resident) in list(unplaced.items()):
                if parent == os.getpid() or parent in members:
                    members[pid] = threads, resident
                elif parent == 0 or parent in self._strangers:
                    self._strangers[pid] = listed[pid]
                else:
                    continue
                del unplaced[pid]
            if len(unplaced) == before:
                return members


class Clock:
    """A file that carries a command's time and peak memory over to its next try, even after a power cut."""

    def __init__(self, path: str | None) -> None:
        self._file = None
        self.seconds, self.peak_memory = 0.0, 0
        with suppress(OSError, ValueError):
            if path:
                self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
                seconds, memory = os.read(self._file, 100).split()
                self.seconds, self.peak_memory = float(seconds), int(memory)

    def note(self, seconds: float, peak_memory: int, *, last: bool = False) -> None:
        if self._file is not None:
            with suppress(OSError):
                os.pwrite(self._file, f"{seconds:20.6f} {peak_memory:20}".encode(), 0)
            if last:
                os.close(self._file)


def memory_of(members: dict[int, tuple[int, int]]) -> int:
    sizes = {pid: resident for pid, (_, resident) in members.items()}
    if sum(sizes.values()) - max(sizes.values(), default=0) > 16 * 2**20:
        # Forked workers share pages. Counting those once is slow, so a lone process is spared it.
        for pid in sizes:
            try:
                sizes[pid] = int((PROC / f"{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) << 10
            except (ProcessLookupError, FileNotFoundError, IndexError):
                sizes[pid] = 0
            except PermissionError:
                continue
    return sum(sizes.values())


def _size(status: os.stat_result) -> int:
    """A sparse file is as long as a reader finds it, and a short one may have reserved many blocks."""
    return max(status.st_size, status.st_blocks * 512)


def file_sizes(folders: list[str], pids: list[int]) -> Iterator[int]:
    """The files under the folders, and those that are deleted but still open."""
    pending = list(folders)
    while pending:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    yield _size(entry.stat(follow_symlinks=False))
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
    deleted = {}
    for pid in pids:
        with suppress(OSError):
            for descriptor in (PROC / f"{pid}/fd").iterdir():
                if (status := descriptor.stat()).st_nlink == 0:
                    deleted[status.st_dev, status.st_ino] = _size(status)
    yield from deleted.values()


def writes_too_much(folders: list[str], pids: list[int], cap: int, files: int) -> bool:
    total = 0
    try:
        for count, size in enumerate(file_sizes(folders, pids)):
            total += size
            if total >= cap or count >= files:
                return True
    except OSError:
        return True  # A folder that is locked, or too deep to walk, could hide any amount.
    return False
