"""The coding agent's file tools. They work on a snapshot, so the agent can touch nothing but its folder."""

import asyncio
from collections import Counter
from pathlib import PurePosixPath

from labwright.contracts.base import Snapshot
from labwright.infra import notebooks, snapshots
from labwright.infra.models import Rejected
from labwright.infra.models.toolbox import Tool
from labwright.infra.prompts.views import outline
from labwright.infra.text import clipped
from labwright.infra.work import Work

RESULT_CHARACTERS = 12_000
READ_CHARACTERS = 30_000
READ_LINES = 500
LINE_CHARACTERS = 1_000
MATCHES_PER_FILE = 10


class Files:
    """Each tool is a pure function of the snapshot."""

    def __init__(self, work: Work, code: Snapshot) -> None:
        self.work = work
        self.code = code

    @property
    def file_tools(self) -> list[Tool]:
        return [self.read_file, self.search, self.edit_file, self.write_file]

    async def read_file(self, path: str, first_line: int = 1) -> str:
        """Read up to 500 lines of a file, from `first_line` on; a negative one counts from the end.

        A notebook is shown as its cells. For a folder, list what it holds.
        """
        files = await self._files()
        prefix = _prefix(path)
        if listed := [name for name in files if name.startswith(prefix)]:
            return outline(listed, prefix)
        lines = notebooks.readable(path, await self._bytes(path)).split("\n")
        start = max(len(lines) + first_line if first_line < 0 else first_line - 1, 0)
        shown, room = [], READ_CHARACTERS
        for line in lines[start : start + READ_LINES]:
            shown.append(clipped(line, LINE_CHARACTERS).replace("\n", " "))
            if (room := room - len(shown[-1])) < 0:
                break
        return f"Lines {start + 1} to {start + len(shown)} of {len(lines)}:\n" + "\n".join(shown)

    async def search(self, text: str, path: str = ".") -> str:
        """Find the lines that contain this text, in any letter case, in a folder or a file."""
        prefix, wanted = _prefix(path), text.lower()
        found: list[str] = []
        counts: Counter[str] = Counter()
        for name, file in (await self._files()).items():
            if not f"{name}/".startswith(prefix):
                continue
            content = notebooks.readable(name, await self.work.artifacts.load(file.digest))
            if wanted in content.lower() and "\0" not in content:
                matches = [
                    (n, line) for n, line in enumerate(content.split("\n"), 1) if wanted in line.lower()
                ]
                most = len(matches) if f"{name}/" == prefix else MATCHES_PER_FILE
                found += [f"{name}:{n}: {line:.200}" for n, line in matches[:most]]
                found += [f"{name}: {len(matches) - most:,} more"] * (len(matches) > most)
                counts[name] = len(matches)
            await asyncio.sleep(0)
        lines = "\n".join(found)
        if len(lines) > RESULT_CHARACTERS:
            lines += f"\n{counts.total():,} lines in {len(counts):,} files. Narrow `text` or `path`."
        return clipped(lines, RESULT_CHARACTERS) or "No line contains it."

    async def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace `old`, which must occur exactly once in the file, with `new`. It can edit notebooks."""
        try:
            text = (await self._bytes(path)).decode()
        except UnicodeDecodeError as error:
            raise Rejected(f"{path} is not UTF-8 text; use a command on it.") from error
        notebook = notebooks.Notebook.in_file(path, text)
        parts = notebook.sources if notebook else [text]
        if any("\r\n" in part for part in parts):
            old, new = (each.replace("\r\n", "\n").replace("\n", "\r\n") for each in (old, new))
        counts = [part.count(old) for part in parts]
        if sum(counts) != 1:
            raise Rejected(
                f"Nothing was changed: `old` occurs {sum(counts)} times in {path}, and must occur once."
            )
        changed = parts[counts.index(1)].replace(old, new)
        return await self.write_file(
            path, notebooks.with_source(text, counts.index(1), changed) if notebook else changed
        )

    async def write_file(self, path: str, content: str) -> str:
        """Create a file, or replace all of it."""
        path, files = _plain(path), await self._files()
        parents = set(map(str, PurePosixPath(path).parents))
        if any(name in parents or name.startswith(f"{path}/") for name in files):
            raise Rejected(f"{path} clashes with an existing file or folder.")
        stored = await self.work.artifacts.put(content)
        files[path] = snapshots.File(
            digest=stored.artifact, executable=path in files and files[path].executable
        )
        self.code = await snapshots.from_listing(self.work.artifacts, files)
        return f"Wrote {path}."

    async def _files(self) -> snapshots.Listing:
        return await snapshots.listing(self.work.artifacts, self.code)

    async def _bytes(self, path: str) -> bytes:
        file = (await self._files()).get(_plain(path))
        if file is None:
            raise Rejected(f"There is no file {path}.")
        return await self.work.artifacts.load(file.digest)


def _prefix(folder: str) -> str:
    return "".join(f"{part}/" for part in PurePosixPath(folder).parts)


def _plain(path: str) -> str:
    try:
        plain = snapshots.checked_path(str(PurePosixPath(path)))
    except ValueError as error:
        raise Rejected(f"{error}. Give a path relative to your folder.") from error
    parts = plain.split("/")
    if not plain.isprintable() or snapshots.CLUTTER.intersection(parts) or len(plain.encode()) > 255:
        raise Rejected(f"{path!r} cannot be part of the code.")
    return plain
