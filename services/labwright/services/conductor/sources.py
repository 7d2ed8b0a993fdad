"""Finds what a submission names: its source, candidates, paper and data."""

import asyncio
import io
import os
import re
import tarfile
import tempfile
import zipfile
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path, PurePosixPath

from labwright.contracts.problem import Mounted
from labwright.infra import datasets, problems, snapshots
from labwright.infra.artifacts import Artifacts
from labwright.infra.errors import BadInput, Mendable
from labwright.infra.literature import arxiv
from labwright.infra.literature.files import read_bytes
from labwright.infra.literature.papers import ARCHIVES

GIT_URL = re.compile(r"(https?|ssh|git)://|\w[\w.-]*@\w[\w.-]*:")
UPLOAD = re.compile("sha256:([0-9a-f]{64})")
CLONE_SECONDS = 600


@asynccontextmanager
async def opened(
    source: str, artifacts: Artifacts | None, allowed: Sequence[Path], field: str
) -> AsyncIterator[Path]:
    """An archive that holds nothing but one folder stands for that folder."""
    with tempfile.TemporaryDirectory(prefix="labwright-source-") as scratch:
        path = Path(scratch, name_of(source)).resolve()
        with _naming(field):
            if GIT_URL.match(source):
                await _clone(source, path)
            elif UPLOAD.fullmatch(source) or is_archive(_allowed(source, allowed)):
                path.mkdir()
                await asyncio.to_thread(_unpack, await _contents(source, artifacts), path)
                inside = [
                    each for each in path.iterdir() if each.name not in (*snapshots.CLUTTER, "__MACOSX")
                ]
                path = _within(inside[0], [path]) if len(inside) == 1 and inside[0].is_dir() else path
            else:
                path = _allowed(source, allowed)
        yield path


def manifest_in(path: Path, allowed: Sequence[Path]) -> Path:
    with _naming("source"):
        return _within(problems.manifest_path(path), [*allowed, path])


def stays(source: str) -> bool:
    """Whether it is used where it lies."""
    return not (GIT_URL.match(source) or UPLOAD.fullmatch(source) or is_archive(Path(source)))


def is_archive(path: Path) -> bool:
    return path.suffix.lower() in ARCHIVES and path.is_file()


def name_of(source: str) -> str:
    last = re.split("[/:]", source.rstrip("/"))[-1]
    name = re.sub(r"(?i)(\.(git|zip|tar|gz|tgz|bz2|xz))+$", "", last).strip(". ")[:80]
    return name if name and name.isprintable() and not UPLOAD.fullmatch(source) else "repository"


async def library_text(library: str, artifacts: Artifacts, allowed: Sequence[Path]) -> str:
    with _naming("library"), tempfile.TemporaryDirectory(prefix="labwright-library-") as scratch:
        if UPLOAD.fullmatch(library):
            (path := Path(scratch, "library.bib")).write_bytes(await _contents(library, artifacts))
        else:
            path = _allowed(library, allowed, "")
        return await asyncio.to_thread(problems.read_library, path)


async def paper_text(paper: str, artifacts: Artifacts | None, allowed: Sequence[Path]) -> str:
    with _naming("paper"), tempfile.TemporaryDirectory(prefix="labwright-paper-") as scratch:
        path = Path(scratch, "paper")
        if number := arxiv.id_in(paper):
            path.write_bytes(await arxiv.download(number))
        elif UPLOAD.fullmatch(paper):
            path.write_bytes(await _contents(paper, artifacts))
        elif not (path := _allowed(paper, allowed, "an arXiv id, ")).exists():
            raise BadInput(f"there is no file {paper}")
        return await asyncio.to_thread(problems.read_paper, path)


async def mounts(paths: Mapping[str, str], allowed: Sequence[Path]) -> dict[str, Mounted]:
    found = {}
    for name, path in paths.items():
        with _naming(f"data.{name}"):
            if not path.isprintable() or not Path(path).is_absolute():
                raise BadInput("give an absolute path")
            found[name] = await datasets.mounted(_within(Path(path), allowed))
    return found


def _allowed(source: str, roots: Sequence[Path], other: str = "a git URL, ") -> Path:
    if not source.isprintable() or not Path(source).is_absolute():
        raise BadInput(f"give {other}`sha256:<digest>` of an upload, or an absolute path")
    return _within(Path(source), roots)


async def _contents(source: str, artifacts: Artifacts | None) -> bytes:
    if (uploaded := UPLOAD.fullmatch(source)) and artifacts:
        return await artifacts.load(uploaded[1])
    return read_bytes(Path(source), snapshots.MAX_BYTES)


@contextmanager
def _naming(field: str) -> Iterator[None]:
    try:
        yield
    except (BadInput, Mendable) as error:
        raise BadInput(f"{field}: {error}") from error


def _within(path: Path, roots: Sequence[Path]) -> Path:
    resolved = path.resolve()
    if not any(resolved.is_relative_to(root) for root in roots):
        raise BadInput(f"{path} is not under a folder that this lab allows (`labwright up --allow DIR`)")
    return resolved


async def _clone(url: str, folder: Path) -> None:
    try:
        process = await asyncio.create_subprocess_exec(
            *("git", "clone", "--quiet", "--single-branch", "--", url, folder),
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
            stdin=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
        )
    except FileNotFoundError as error:
        raise BadInput("this lab has no git; upload an archive instead") from error
    try:
        _, said = await asyncio.wait_for(process.communicate(), CLONE_SECONDS)
    except TimeoutError as error:
        raise BadInput(f"git did not finish in {CLONE_SECONDS} s") from error
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        raise BadInput(f"git could not clone it: {said.decode(errors='replace').strip()[-500:]}")


def _unpack(data: bytes, folder: Path) -> None:
    def check(sizes: list[int]) -> None:
        if len(sizes) > snapshots.MAX_FILES or sum(sizes) > snapshots.MAX_BYTES:
            raise BadInput(f"the archive is past the limit of {snapshots.LIMITS}")

    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            with zipfile.ZipFile(io.BytesIO(data)) as zipped:
                check([member.file_size for member in zipped.infolist()])
                for entry in zipped.infolist():
                    extracted = Path(zipped.extract(entry, folder))
                    extracted.chmod(0o755 if entry.is_dir() or entry.external_attr >> 16 & 0o100 else 0o644)
        else:
            with tarfile.open(fileobj=io.BytesIO(data)) as packed:
                check([member.size for member in packed])
                # Debian 12's Python has no extraction filters. With no links, no path can lead outside.
                for member in packed:
                    if content := member.isfile() and packed.extractfile(member):
                        target = folder / snapshots.checked_path(str(PurePosixPath(member.name)))
                        target.parent.mkdir(parents=True, exist_ok=True)
                        target.write_bytes(content.read())
                        target.chmod(0o755 if member.mode & 0o100 else 0o644)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, ValueError) as error:
        raise BadInput(f"not a usable zip or tar archive: {str(error).splitlines()[0]}") from error
