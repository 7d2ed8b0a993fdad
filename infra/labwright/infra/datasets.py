"""Data that is too large to copy: it stays where it is, and is named by its path and digest."""

import asyncio
import hashlib
import json
import os
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from labwright.contracts.problem import Mounted
from labwright.infra import places
from labwright.infra.errors import BadInput
from labwright.infra.ignoring import SECRET_NAME

SYSTEM = (
    *("bin", "boot", "dev", "etc", "lib", "lib32", "lib64", "proc", "root", "run", "sbin", "sys", "usr"),
    *("var/backups", "var/cache", "var/lib", "var/log", "var/mail", "var/spool"),
)
SHARED = ("home", "tmp", "var/tmp")  # What lies in one of these may be data, but not the whole of it.
DRIVES = Path("/run/media")
MAX_HIDDEN = 500  # Each takes a mount of its own in every sandbox.
SETTLED_NS = 50_000_000  # A file this new could change again within the same tick of the clock.


@dataclass(frozen=True)
class Survey:
    """The data as it is now, and what no command may see of it, relative to its path."""

    mounted: Mounted
    hidden: tuple[Path, ...]


async def mounted(path: Path) -> Mounted:
    """Raises `BadInput` if the file or folder is missing, unreadable, or no place for data."""
    return (await survey(path)).mounted


async def survey(path: Path) -> Survey:
    try:
        return await asyncio.to_thread(_survey, checked(path))
    except OSError as error:
        raise BadInput(f"{error.filename or path} cannot be read: {error.strerror}") from error


def checked(path: Path) -> Path:
    """The real path. Raises `BadInput` unless a sandbox may be shown it."""
    try:
        real = path.expanduser().resolve()
    except (RuntimeError, ValueError) as error:
        raise BadInput(f"{str(path)!r} is not a usable path: {error}") from error
    if reason := _objection(real):
        raise BadInput(f"{path} {reason}; put the data in a folder of its own")
    if not (real.is_dir() or real.is_file()):
        raise BadInput(f"there is no file or folder {path}")
    return real


def _objection(path: Path) -> str | None:
    home = Path.home().resolve()
    if home.is_relative_to(path):
        return "is your home folder, or holds it"
    if any(path.is_relative_to(own) or own.is_relative_to(path) for own in (places.home(), places.cache())):
        return "overlaps labwright's own home or cache"
    if any(map(_is_secret, path.parts)):
        return "is named like a key, or lies in a folder of keys"
    if home != home.parent and path.is_relative_to(home):
        is_dotted = path.relative_to(home).parts[0].startswith(".")
        return "is among the dot-files of your home folder, where keys are kept" if is_dotted else None
    is_system = any(path.is_relative_to(Path("/", name)) for name in SYSTEM) and DRIVES not in path.parents
    if is_system or any(Path("/", name).is_relative_to(path) for name in SHARED):
        return "belongs to the system"
    return None


def _is_secret(name: str) -> bool:
    # A repository's settings may hold a token, and they change when its files do not.
    return name == ".git" or bool(SECRET_NAME.match(name))


def _survey(root: Path) -> Survey:
    memo = places.cache() / "digests" / hashlib.sha256(os.fsencode(root)).hexdigest()[:24]
    known: dict[str, str] = {}
    with suppress(OSError, ValueError):
        known = json.loads(memo.read_bytes())
    seen, hidden, whole, size = {}, [], hashlib.sha256(), 0
    for name, path, status in _entries(root):
        if stat.S_ISLNK(status.st_mode):
            content = hashlib.sha256(b"link\0" + os.fsencode(Path(path).readlink())).hexdigest()
        elif stat.S_ISREG(status.st_mode) and not _is_secret(name.rpartition("/")[2]):
            # Anyone can set the time of modification back, but not the time of change.
            key = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {name}"
            is_settled = time.time_ns() - status.st_ctime_ns > SETTLED_NS
            content = known.get(key) or _digest(Path(path))
            size += status.st_size
            if is_settled:
                seen[key] = content
        else:  # A key, or a socket or pipe, which a read-only mount would leave open.
            hidden.append(Path(name))
            continue
        whole.update(os.fsencode(name) + b"\0" + content.encode())
    if len(hidden) > MAX_HIDDEN:
        raise BadInput(f"{root} has over {MAX_HIDDEN} files that look like keys, such as {hidden[0]}")
    if seen != known:
        memo.parent.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=memo.parent, delete=False) as file:
            json.dump(seen, file)
        Path(file.name).replace(memo)
    return Survey(Mounted(path=str(root), digest=whole.hexdigest(), size=size), tuple(hidden))


def _entries(root: Path) -> Iterator[tuple[str, str, os.stat_result]]:
    """In a fixed order, all but the folders that it enters. It follows no link."""
    if not root.is_dir():
        yield "", str(root), root.stat()
        return
    pending = [("", str(root))]
    while pending:
        prefix, folder = pending.pop()
        with os.scandir(folder) as found:
            entries = sorted(found, key=lambda entry: entry.name)
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_folder and not _is_secret(entry.name) and entry.name != "lost+found":
                pending.append((f"{prefix}{entry.name}/", entry.path))
            else:
                yield prefix + entry.name, entry.path, entry.stat(follow_symlinks=False)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
