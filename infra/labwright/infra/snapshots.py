"""Folders as artifacts. Each file is stored once, so a variant adds only what it changed."""

import asyncio
import difflib
import os
import stat
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, TypeAdapter

from labwright.contracts.base import Digest, Frozen, Snapshot
from labwright.infra.artifacts import Artifacts
from labwright.infra.errors import BadInput

MAX_FILES = 50_000
MAX_BYTES = 512 * 2**20
LIMITS = f"{MAX_FILES:,} files and {MAX_BYTES >> 20} MB"
BATCH_BYTES = 32 * 2**20
LONGEST_WHOLE = 256
PART_FILES = 64  # Usually. No part has more than twice as many.
CLUTTER = frozenset({".git", "__pycache__", ".pytest_cache", ".ipynb_checkpoints", ".DS_Store"})


class File(Frozen):
    digest: Digest
    executable: bool = False


def checked_path(path: str) -> str:
    """Raises `ValueError` unless the path is plain and stays inside its folder."""
    if "\0" in path or not {"", ".", ".."}.isdisjoint(path.split("/")):
        raise ValueError(f"{path!r} is not a plain path inside the folder")
    return path


Listing = dict[str, File]
_LISTING = TypeAdapter(dict[Annotated[str, AfterValidator(checked_path)], File])
_PARTS = TypeAdapter(list[Digest])


def parts_of(root: bytes) -> list[str]:
    """A long listing is a list of its parts, so that a variant shares all but one of them."""
    return _PARTS.validate_json(root) if root.startswith(b"[") else []


@lru_cache(maxsize=1024)
def parse_part(data: bytes) -> Mapping[str, File]:
    """The files that one part, or a short listing, names."""
    return {} if data.startswith(b"[") else _LISTING.validate_json(data)


async def listing(artifacts: Artifacts, snapshot: Snapshot) -> Listing:
    root = await artifacts.load(snapshot.snapshot)
    files = dict(parse_part(root))
    for part in parts_of(root):
        files.update(parse_part(await artifacts.load(part)))
    return files


async def from_listing(artifacts: Artifacts, files: Mapping[str, File]) -> Snapshot:
    parts: list[Listing] = [{}]
    for path in sorted(files):
        # The paths themselves decide where a part ends, so a new file moves no other boundary.
        ends = zlib.crc32(path.encode()) % PART_FILES == 0 or len(parts[-1]) == 2 * PART_FILES
        if ends and parts[-1] and len(files) > LONGEST_WHOLE:
            parts.append({})
        parts[-1][checked_path(path)] = files[path]
    digests = await artifacts.store_all([_LISTING.dump_json(part, exclude_defaults=True) for part in parts])
    return Snapshot(
        snapshot=digests[0] if len(digests) == 1 else await artifacts.store(_PARTS.dump_json(digests))
    )


async def from_files(artifacts: Artifacts, files: Mapping[str, bytes]) -> Snapshot:
    return await with_files(artifacts, {}, files)


async def with_files(
    artifacts: Artifacts, others: Mapping[str, File], files: Mapping[str, bytes]
) -> Snapshot:
    digests = await artifacts.store_all(list(files.values()))
    stored = {path: File(digest=digest) for path, digest in zip(files, digests, strict=True)}
    return await from_listing(artifacts, {**others, **stored})


async def inside(artifacts: Artifacts, snapshot: Snapshot, folder: str) -> Listing:
    """A snapshot's files, as they would be named if it were that folder of another."""
    return {f"{folder}/{path}": file for path, file in (await listing(artifacts, snapshot)).items()}


def walk(folder: Path, skip: Callable[[Path], bool] = lambda _: False) -> Iterator[Path]:
    """The regular files under a folder, in order. Links and special files lead nowhere."""
    with os.scandir(folder) as found:
        entries = sorted(found, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name in CLUTTER or skip(Path(entry.path)):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from walk(Path(entry.path), skip)
        elif entry.is_file(follow_symlinks=False):
            yield Path(entry.path)


async def capture(
    artifacts: Artifacts, folder: Path, skip: Callable[[Path], bool] = lambda _: False
) -> Snapshot:
    """Raises `BadInput`, before storing anything, if the folder is past the limits."""
    files: Listing = {}
    for batch in await asyncio.to_thread(_batches, folder, skip):
        contents = await asyncio.to_thread(_read, folder, batch)
        for (path, executable), digest in zip(
            batch.items(), await artifacts.store_all(contents), strict=True
        ):
            files[path] = File(digest=digest, executable=executable)
    return await from_listing(artifacts, files)


def _batches(folder: Path, skip: Callable[[Path], bool]) -> list[dict[str, bool]]:
    """Each file's path and whether it is executable, in as many as may be in memory together."""
    batches: dict[int, dict[str, bool]] = defaultdict(dict)
    size, start = 0, len(str(folder / "_")) - 1
    for count, path in enumerate(walk(folder, skip), 1):
        status = path.stat()
        size += status.st_size
        if count > MAX_FILES or size > MAX_BYTES:
            raise BadInput(f"{folder.name} is past the limit of {LIMITS}")
        if not (name := str(path)[start:]).isprintable():
            raise BadInput(f"{name!a} is not a printable UTF-8 file name")
        batches[size // BATCH_BYTES][name] = bool(status.st_mode & stat.S_IXUSR)
    return list(batches.values())


def _read(folder: Path, paths: Iterable[str]) -> list[bytes]:
    return [(folder / path).read_bytes() for path in paths]


async def restore(artifacts: Artifacts, snapshot: Snapshot, folder: Path) -> None:
    files = await listing(artifacts, snapshot)
    for parent in {"", *(path.rpartition("/")[0] for path in files)}:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for count, (path, file) in enumerate(files.items(), 1):
        target = folder / path
        target.write_bytes(await artifacts.load(file.digest))
        target.chmod(0o755 if file.executable else 0o644)
        if count % PART_FILES == 0:
            await asyncio.sleep(0)  # A large folder must not hold up heartbeats.


async def diff(artifacts: Artifacts, before: Snapshot, after: Snapshot) -> str:
    """A patch for `git apply`. Binary files are named, not shown."""
    old, new = await listing(artifacts, before), await listing(artifacts, after)
    patch = []
    for path in sorted(old.keys() | new.keys()):
        if old.get(path) != new.get(path):
            sides = [await artifacts.load(side[path].digest) if path in side else b"" for side in (old, new)]
            patch.append(_file_patch(path, old.get(path), new.get(path), *sides))
    return "".join(patch)


def _file_patch(path: str, old: File | None, new: File | None, before: bytes, after: bytes) -> str:
    old_mode, new_mode = ("100755" if file and file.executable else "100644" for file in (old, new))
    header = f"diff --git a/{path} b/{path}\n"
    if old is None:
        header += f"new file mode {new_mode}\n"
    elif new is None:
        header += f"deleted file mode {old_mode}\n"
    elif old_mode != new_mode:
        header += f"old mode {old_mode}\nnew mode {new_mode}\n"
    names = f"a/{path}" if old else "/dev/null", f"b/{path}" if new else "/dev/null"
    try:
        lines = difflib.unified_diff(_lines(before), _lines(after), *names)
        return header + "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
        )
    except UnicodeDecodeError:
        return f"{header}Binary files {names[0]} and {names[1]} differ\n"


def _lines(data: bytes) -> list[str]:
    *whole, rest = data.decode().split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])
