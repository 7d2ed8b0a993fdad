"""A candidate's own packages and files, which lie over the problem's environment for its `run` alone."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import EXTRAS, Environment
from labwright.contracts.problem import Problem
from labwright.infra import snapshots
from labwright.infra.artifacts import Artifacts
from labwright.infra.errors import StepError
from labwright.services.scheduler import downloads, environments, packages, workshop
from labwright.services.scheduler.folders import Scratch
from labwright.services.scheduler.sandbox import Mount
from labwright.services.scheduler.wishes import File, Wishes
from labwright.services.scheduler.workshop import Workshop


@dataclass(frozen=True)
class Overlay:
    """What one candidate's `run` gets, or why it gets nothing."""

    mounts: tuple[Mount, ...] = ()
    refusal: str | None = None


class Unpinned(StepError):
    def __init__(self, pinned: Wishes | None = None) -> None:
        advice = f" Replace its text with:\n\n{pinned.text}" if pinned else ""
        super().__init__(f"it is not pinned, so its packages and files are not there.{advice}")


@dataclass
class Extras:
    """For one problem. `built` is always the folder of the problem's environment."""

    artifacts: Artifacts
    problem: Problem
    hosts: Sequence[str]
    scratch: Scratch
    sandboxed: bool
    _known: dict[object, Overlay] = field(default_factory=dict)
    _turns: dict[object, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))

    async def pin(self, code: Snapshot, environment: Environment, built: Path) -> Snapshot:
        """The same code with its `extras.toml` pinned, once all of it is here."""
        try:
            wishes = await self._wishes(code)
            if wishes is None or (wishes.looks_pinned and self._is_built(wishes, environment)):
                return code
            pinned = await self._pinned(wishes, environment, built)
            await self._build(pinned, environment, built)
        except StepError as error:
            raise StepError(f"{EXTRAS}: {error}") from error
        if pinned == wishes:
            return code
        file = snapshots.File(digest=await self.artifacts.store(pinned.text.encode()))
        files = await snapshots.listing(self.artifacts, code)
        return await snapshots.from_listing(self.artifacts, {**files, EXTRAS: file})

    async def overlay(
        self, code: Snapshot, environment: Environment, built: Path, *, advise: bool
    ) -> Overlay:
        """With `advise`, the refusal of an unpinned file shows its pinned text."""
        key = code, environment, advise
        async with self._turns[key]:
            if key not in self._known:
                try:
                    wishes = await self._wishes(code) or Wishes()
                    if not wishes.looks_pinned:
                        raise Unpinned(await self._pinned(wishes, environment, built) if advise else None)
                    self._known[key] = Overlay(await self._build(wishes, environment, built))
                except StepError as error:
                    self._known[key] = Overlay(refusal=f"{EXTRAS}: {error}")
        return self._known[key]

    async def _wishes(self, code: Snapshot) -> Wishes | None:
        """The baseline's file of that name counts only if it is pinned, as an earlier winner's is."""
        if not (ours := (await snapshots.listing(self.artifacts, code)).get(EXTRAS)):
            return None
        theirs = (await snapshots.listing(self.artifacts, self.problem.code)).get(EXTRAS)
        is_inherited = theirs is not None and theirs.digest == ours.digest
        try:
            wishes = Wishes.read(await self.artifacts.load(ours.digest))
        except StepError:
            if is_inherited:
                return None
            raise
        if is_inherited and not wishes.looks_pinned:
            return None
        for file in wishes.files:  # Even a file that another run left in the cache.
            with _naming(file):
                downloads.checked(file.url, self.hosts)
        return wishes

    async def _pinned(self, wishes: Wishes, environment: Environment, built: Path) -> Wishes:
        pins = await self._resolve(wishes.packages, environment, built)
        try:
            return Wishes(packages=pins, files=await self._download(wishes.files))
        except downloads.Unreachable as error:
            await workshop.check_index(self.scratch)
            raise StepError(str(error)) from error

    async def _resolve(self, wanted: Sequence[str], environment: Environment, built: Path) -> tuple[str, ...]:
        """Wheels only: to build a package is to run its code, which could fetch from any host."""
        if not wanted:
            return ()
        fixed = packages.installed(environments.site_packages(built))
        with self.scratch.temporary() as folder:
            (folder / "wanted.txt").write_text("\n".join(wanted))
            line = ["pip", "compile", "wanted.txt", "-o", "pins.txt", "--no-build", *packages.PLAIN]
            line += ["--python-version", environments.python_of(environment), "--constraints=fixed.txt"]
            (folder / "fixed.txt").write_text("\n".join(fixed.values()))
            present: set[str] = set()  # What set-up built has no wheel, and need not have one.
            while True:
                (folder / "present.txt").write_text("\n".join(present))
                complaint = await workshop.uv_outside(folder, *line, "--excludes=present.txt")
                if not (lacking := packages.without_wheels(complaint or "") & (fixed.keys() - present)):
                    break
                present |= lacking
            if complaint:
                raise StepError(
                    "the packages cannot be added. Each needs a wheel in the index, "
                    f"and the versions of the problem's own packages cannot change.\n{complaint}"
                )
            pins = map(packages.PIN.fullmatch, (folder / "pins.txt").read_text().splitlines())
        return tuple(sorted(pin[0] for pin in pins if pin and packages.canonical(pin[1]) not in fixed))

    async def _download(self, files: Sequence[File]) -> tuple[File, ...]:
        fetched, room = [], downloads.MAX_GB << 30
        for file in files:
            with _naming(file):
                digest = await downloads.fetch(file.url, file.sha256, self.hosts, room, self.scratch)
            room -= downloads.stored(digest).stat().st_size
            fetched.append(file.model_copy(update={"sha256": digest}))
        return tuple(fetched)

    def _place(self, wishes: Wishes, environment: Environment) -> Path:
        return environments.place("extras", wishes.text, environment.model_dump(), self.sandboxed)

    def _is_built(self, wishes: Wishes, environment: Environment) -> bool:
        return self._place(wishes, environment).with_suffix(".ready").exists()

    async def _build(self, wishes: Wishes, environment: Environment, built: Path) -> tuple[Mount, ...]:
        if wishes == Wishes():
            return ()
        folder = self._place(wishes, environment)
        added, files = folder / "packages", folder / "files"
        async with environments.making(folder) as is_missing:
            if is_missing:
                pins = await self._resolve(wishes.packages, environment, built)
                if set(map(packages.canonical, pins)) - set(map(packages.canonical, wishes.packages)):
                    raise Unpinned(wishes.model_copy(update={"packages": pins}))
                for part in (added, files):
                    part.mkdir()
                for file in await self._download(wishes.files):
                    (files / file.name).parent.mkdir(parents=True, exist_ok=True)
                    os.link(downloads.stored(file.sha256 or ""), files / file.name)
                if pins:
                    await self._install(pins, environments.python_of(environment), built, added)
        hidden = (path.relative_to(added) for path in environments.matches(added, self.problem.manifest.mask))
        return Mount("packages", added, hidden=tuple(hidden)), Mount("extras", files)

    async def _install(self, pins: Sequence[str], version: str, built: Path, target: Path) -> None:
        with self.scratch.temporary() as folder:
            if complaint := await packages.unpack_apart(folder, pins, version, target):
                raise StepError(f"the packages cannot be installed.\n{complaint}")
        shop = Workshop(built, self.scratch, self.sandboxed, writes_environment=False)
        await environments.compile_all(shop, '"$LABWRIGHT_NEW"', [Mount("new", target, True)])


@contextmanager
def _naming(file: File) -> Iterator[None]:
    try:
        yield
    except StepError as error:
        raise StepError(f"the file {file.name}: {error}") from error
    except downloads.Unreachable as error:
        raise downloads.Unreachable(f"the file {file.name} cannot be fetched now: {error}") from error
