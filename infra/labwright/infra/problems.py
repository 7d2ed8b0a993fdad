"""Reads a problem's folder, and freezes it as artifacts."""

import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from labwright.contracts.base import Artifact, Snapshot
from labwright.contracts.codec import explain
from labwright.contracts.problem import Manifest, Mounted, Problem, Space
from labwright.infra import snapshots
from labwright.infra.artifacts import Artifacts
from labwright.infra.errors import BadInput
from labwright.infra.ignoring import skipper
from labwright.infra.literature.files import read_bytes
from labwright.infra.literature.library import library_text
from labwright.infra.literature.papers import paper_text

MANIFEST = "problem.toml"
SPACE = "parameters.toml"
STYLE_FILES = (".sty", ".bst")


def manifest_path(problem: Path) -> Path:
    return problem / MANIFEST if problem.is_dir() else problem


def read_manifest(path: Path) -> Manifest:
    with _naming(path.name):
        if not path.is_file():
            raise BadInput(f"there is no such file in {path.parent}; `labwright init` drafts one")
        return manifest_from(tomllib.loads(read_bytes(path).decode("utf-8-sig")))


def manifest_from(keys: Mapping[str, object]) -> Manifest:
    try:
        return Manifest.model_validate(keys)
    except ValidationError as error:
        raise BadInput(explain(error, Manifest)) from error


async def freeze(
    artifacts: Artifacts,
    path: Path,
    manifest: Manifest,
    others: Iterable[Path] = (),
    data: Mapping[str, Mounted] | None = None,
) -> Problem:
    """Raises `BadInput`, naming the field, for anything that the manifest names and that cannot be used.

    `others` are the candidates' folders, which may lie inside the problem's. So may `data`, which the caller
    has mounted, because only it knows which paths are allowed.
    """
    root, data = path.parent.resolve(), dict(data or {})
    apart = {*_not_code(path, manifest), *others, *(Path(each.path) for each in data.values())}

    def inside(name: str, kind: str) -> Path:
        found = (root / name).resolve()
        if not found.is_relative_to(root):
            raise BadInput(f"{name} leads outside the problem's folder")
        if not (("folder" in kind and found.is_dir()) or ("file" in kind and found.is_file())):
            raise BadInput(f"there is no {kind} {name} beside {path.name}")
        return found

    async def folder(field: str, name: str) -> Snapshot:
        with _naming(f"{path.name}: {field}"):
            trusted = field == "harness"
            if (
                not trusted
                and manifest.harness
                and inside(name, "folder").is_relative_to(root / manifest.harness)
            ):
                raise BadInput("must lie outside the harness folder")
            # A harness keeps its ignored files, which are usually its data.
            skip = _without_links(root, skipper(root, apart, honour_gitignore=not trusted))
            return await snapshots.capture(artifacts, inside(name, "folder"), skip)

    async def document(field: str, name: str | None, read: Callable[[Path], str]) -> Artifact | None:
        with _naming(f"{path.name}: {field}"):
            return await artifacts.put(read(inside(name, "file or folder"))) if name else None

    async def style(name: str) -> Snapshot:
        with _naming(f"{path.name}: style"):
            file = inside(name, "file")
            if file.suffix != ".sty":
                raise BadInput(f"{name} is not a .sty file")
            siblings = (each for each in file.parent.iterdir() if each.suffix in STYLE_FILES)
            kept = {
                each.name: read_bytes(each) for each in siblings if each.is_file() and not each.is_symlink()
            }
            return await snapshots.from_files(artifacts, kept)

    return Problem(
        style=await style(manifest.style) if manifest.style else None,
        manifest=manifest,
        data=data,
        paper=await document("paper", manifest.paper, paper_text),
        references=await document("references", manifest.references, library_text),
        harness=await folder("harness", manifest.harness) if manifest.harness else None,
        code=await folder("code", manifest.code),
        rivals={name: await folder(f"baselines.{name}", place) for name, place in manifest.baselines.items()},
    )


async def freeze_candidate(
    artifacts: Artifacts, path: Path, problem: Problem, folder: Path, others: Iterable[Path]
) -> Snapshot:
    """A folder that stands in for `code`. Whatever it is, it never brings the harness along."""
    root, harness = path.parent.resolve(), problem.manifest.harness
    base, not_code = root / problem.manifest.code, _not_code(path, problem.manifest)
    # Where the code's folder holds the harness, so does a copy of it.
    not_code |= {Path(each.path) for each in problem.data.values()}
    copies = (folder / each.relative_to(base) for each in not_code if each.is_relative_to(base))
    apart = {*not_code, *copies, *others}
    with _naming(f"candidate {folder.name}"):
        if not folder.is_dir():
            raise BadInput(f"there is no folder {folder}")
        if harness and folder.is_relative_to((root / harness).resolve()):
            raise BadInput("must lie outside the harness folder")
        # A link is left out, as it is from a job's output, so that one candidate cannot stop a race.
        skip = skipper(folder, apart, honour_gitignore=True)
        code = await snapshots.capture(artifacts, folder, lambda each: each.is_symlink() or skip(each))
        await space_of(artifacts, problem, code)
        return code


async def space_of(artifacts: Artifacts, problem: Problem, code: Snapshot) -> Space:
    """What the tuned control searches for this code. The baseline may have a file of that name for itself."""
    ours, theirs = [(await snapshots.listing(artifacts, each)).get(SPACE) for each in (code, problem.code)]
    if ours in (None, theirs) or not problem.manifest.parameters:
        return problem.manifest.parameters
    assert ours
    with _naming(SPACE):
        declared = tomllib.loads((await artifacts.load(ours.digest)).decode("utf-8-sig"))
        try:
            return TypeAdapter(Space).validate_python(declared.get("parameters", declared))
        except ValidationError as error:
            raise BadInput(explain(error)) from error


def _not_code(path: Path, manifest: Manifest) -> set[Path]:
    names = (path.name, manifest.harness, *manifest.baselines.values())
    return {(path.parent / name).resolve() for name in names if name}


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise BadInput(f"{place}: is not UTF-8 text (byte {error.start}); save it as UTF-8") from error
    except (BadInput, OSError, tomllib.TOMLDecodeError) as error:
        raise BadInput(f"{place}: {error}") from error


def _without_links(root: Path, skip: Callable[[Path], bool]) -> Callable[[Path], bool]:
    def checked(path: Path) -> bool:
        if skip(path):
            return True
        if path.is_symlink():
            raise BadInput(f"{path.relative_to(root)} is a link; put the file itself there")
        return False

    return checked


def read_paper(path: Path) -> str:
    with _naming(path.name):
        return paper_text(path)


def read_library(path: Path) -> str:
    with _naming(path.name):
        return library_text(path)
