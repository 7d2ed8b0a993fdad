"""`$LABWRIGHT_CHECKPOINT`: a folder that outlasts a job's tries, and ends with the job."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from labwright.infra import locks, places
from labwright.infra.errors import StepError
from labwright.services.scheduler import folders

KEPT_SECONDS = 14 * 24 * 3600


@dataclass(frozen=True)
class Checkpoint:
    """`run` sees only `files`. The warden keeps in `clock` what the tries have used."""

    folder: Path

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def clock(self) -> Path:
        return self.folder / "clock"

    @property
    def is_empty(self) -> bool:
        try:
            return not any(self.files.iterdir())
        except OSError:
            return True


@contextmanager
def kept_for(*job: str) -> Iterator[Checkpoint | None]:
    """None while another worker has the same job in hand."""
    key = hashlib.sha256(json.dumps([str(places.home()), *job]).encode()).hexdigest()[:32]
    checkpoint = Checkpoint(places.cache() / "checkpoints" / key)
    try:
        lock = locks.hold(checkpoint.folder / "lock", wait=False)
    except (BlockingIOError, FileNotFoundError):
        yield None
        return
    with lock:
        if checkpoint.is_empty:  # It starts from nothing, so it owes no time.
            checkpoint.clock.unlink(missing_ok=True)
            if checkpoint.files.exists():
                folders.remove(checkpoint.files)
            checkpoint.files.mkdir()
        is_over = False
        try:
            yield checkpoint
            is_over = True
        except StepError:
            is_over = True
            raise
        finally:
            if is_over or checkpoint.is_empty:
                folders.remove(checkpoint.folder)


def sweep() -> None:
    """Removes those of jobs that nobody came back to."""
    for folder in (places.cache() / "checkpoints").glob("*"):
        with suppress(OSError):
            used = max(path.lstat().st_mtime for path in (folder, *folder.iterdir()))
            if time.time() - used > KEPT_SECONDS:
                with locks.hold(folder / "lock", wait=False):
                    folders.remove(folder)
