"""The folders in which commands work, and how what they leave there is made safe to read."""

import hashlib
import os
import shutil
import stat
import subprocess
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from labwright.contracts.base import Snapshot
from labwright.infra import locks, places, snapshots
from labwright.infra.artifacts import Artifacts
from labwright.infra.errors import BadInput

NO_FILES = hashlib.sha256().hexdigest()  # The digest of a folder without any.


class Scratch:
    """A private folder, removed with this object. One whose owner was killed is removed by the next."""

    def __init__(self) -> None:
        shared = places.cache() / "jobs"
        with locks.hold(shared / "sweep.lock"):
            for folder in shared.iterdir():
                if folder.is_dir() and _is_abandoned(folder):
                    remove(folder)
            self.root = Path(tempfile.mkdtemp(prefix="", dir=shared))
            owner = locks.hold(self.root / "owner.lock")
        self.close = weakref.finalize(self, _give_up, self.root, owner)

    def new(self, *parts: str) -> Path:
        """A fresh folder, with these empty folders in it."""
        folder = Path(tempfile.mkdtemp(prefix="", dir=self.root))
        for part in parts:
            (folder / part).mkdir()
        return folder

    @contextmanager
    def temporary(self, *parts: str) -> Iterator[Path]:
        folder = self.new(*parts)
        try:
            yield folder
        finally:
            remove(folder)


def _is_abandoned(folder: Path) -> bool:
    lock = folder / "owner.lock"
    return not lock.exists() or not locks.is_held(lock)


def _give_up(root: Path, owner: IO[bytes]) -> None:
    with owner:
        remove(root)


def remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # A command may leave folders that are locked, or nested deeper than Python can follow.
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, folder], capture_output=True, check=False)


def defuse(folder: Path) -> None:
    """Leaves only plain, readable files and folders. Call it once the command's processes are gone."""
    if folder.is_symlink() or not folder.is_dir():
        folder.unlink(missing_ok=True)
        folder.mkdir()
    pending = [folder]
    while pending:
        current = pending.pop()
        current.chmod(0o755)
        for path in list(current.iterdir()):
            mode = path.lstat().st_mode
            if stat.S_ISDIR(mode):
                pending.append(path)
            elif stat.S_ISREG(mode):
                path.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
            else:
                path.unlink()


async def keep(artifacts: Artifacts, folder: Path) -> Snapshot:
    """Raises `BadInput` if what a command left cannot be a snapshot."""
    try:
        defuse(folder)
        for path in snapshots.walk(folder):
            if not str(path.relative_to(folder)).isprintable():
                raise BadInput(f"{str(path.relative_to(folder))!a} is not a printable UTF-8 path")
    except (RecursionError, OSError) as error:
        raise BadInput("its folders are nested too deeply") from error
    return await snapshots.capture(artifacts, folder)


def digest(folder: Path) -> str:
    """Identifies a folder by its files' names and contents."""
    whole = hashlib.sha256()
    for path in sorted(_paths(folder)):
        if path.is_symlink():
            content = hashlib.sha256(b"link\0" + os.fsencode(path.readlink()))
        elif path.is_file():
            with path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256")
        else:
            continue
        whole.update(os.fsencode(path.relative_to(folder)) + b"\0" + content.digest())
    return whole.hexdigest()


def size(folder: Path) -> int:
    return sum(path.lstat().st_size for path in _paths(folder))


def _paths(folder: Path) -> Iterator[Path]:
    """Without recursion, since a command may nest folders deeper than Python can follow."""
    pending = [folder]
    while pending:
        for path in pending.pop().iterdir():
            yield path
            if stat.S_ISDIR(path.lstat().st_mode):
                pending.append(path)
