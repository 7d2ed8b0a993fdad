"""A problem's own environment: pinned once, built once on each machine, and kept in the cache."""

import asyncio
import hashlib
import json
import platform
import re
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import Environment, SetUpCommand
from labwright.contracts.problem import Problem
from labwright.infra import locks, places, snapshots
from labwright.infra.artifacts import Artifacts
from labwright.infra.errors import Mendable, StepError
from labwright.services.scheduler import conda, cores, folders, packages, sources, workshop
from labwright.services.scheduler.folders import Scratch
from labwright.services.scheduler.interpreter import INTERPRETER, IS_SYSTEMS, SANDBOX_PREFIX
from labwright.services.scheduler.sandbox import Mount
from labwright.services.scheduler.workshop import Workshop

LAYOUT = 3  # Raise it when what `build` makes changes.
PRIVATE = Path("private")
LOCK_POLL_SECONDS = 0.05
# Finds `labwright_link` and a candidate's own packages, even if the command sets its own PYTHONPATH.
HOOK = (
    'import os, site, sys; sys.path.extend(filter(None, [os.environ.get("LABWRIGHT_LINK")])); '
    'list(map(site.addsitedir, filter(None, [os.environ.get("LABWRIGHT_PACKAGES")])))\n'
)


async def resolve(
    artifacts: Artifacts, problem: Problem, scratch: Scratch, *, sandboxed: bool
) -> Environment:
    """Pins every package. The same manifest gets the same pins for as long as the cache lasts."""
    manifest, pinned, setup = problem.manifest, Environment(packages=()), None
    if manifest.commands.setup:
        setup = SetUpCommand(command=manifest.commands.setup, files=await _setup_files(artifacts, problem))
    if manifest.requirements or manifest.conda:
        wanted = sorted(manifest.requirements), sorted(manifest.conda)
        kept = place("environments", *wanted, sources.variables(sources.SOURCES)).with_suffix(".json")
        async with _locked(kept):
            if not kept.exists():
                pinned = await _pin(manifest.requirements, manifest.conda, scratch, sandboxed)
                kept.with_suffix(".partial").write_text(pinned.model_dump_json())
                kept.with_suffix(".partial").replace(kept)
        pinned = Environment.model_validate_json(kept.read_bytes())
    return pinned.model_copy(update={"setup": setup})


async def build(
    artifacts: Artifacts, environment: Environment, scratch: Scratch, *, sandboxed: bool, clean: bool = False
) -> Path:
    """The environment's folder."""
    if not all(map(packages.is_package, environment.packages)):
        raise StepError("the environment lists something that is not a package")
    identity = environment.model_dump(exclude_defaults=True) | {"packages": sorted(environment.packages)}
    target = scratch.new() / "environment" if clean else place("environments", identity, sandboxed)
    async with making(target) as is_missing:
        if is_missing:
            shop = Workshop(target, scratch, sandboxed)
            await _fill(shop, environment)
            if environment.setup:
                await _set_up(shop, artifacts, environment.setup, python_of(environment))
            _inside(target, target / PRIVATE)
            if environment.packages or environment.setup:
                await compile_all(shop, f'"$LABWRIGHT_ENV"/{site_packages(target).relative_to(target)}')
    return target


def python_of(environment: Environment) -> str:
    return conda.python_of(environment.conda) or platform.python_version()


def site_packages(environment: Path) -> Path:
    for found in sorted(environment.glob("lib/python*/site-packages")):
        if found.resolve() == found and re.fullmatch(r"python[\d.]+t?", found.parent.name):
            return found
    raise StepError("set-up left the environment without its Python's site-packages")


def masked(environment: Path, patterns: Sequence[str]) -> tuple[Path, ...]:
    """What the manifest's `mask` names, relative to the environment."""
    root = site_packages(environment)
    for pattern in patterns:
        if not matches(root, [pattern]):
            raise StepError(f"mask: {pattern!r} matches nothing under the environment's site-packages")
    return tuple(_inside(environment, path).relative_to(environment) for path in matches(root, patterns))


def matches(root: Path, patterns: Sequence[str]) -> list[Path]:
    """With each module's compiled forms, and without what lies in another match."""
    found: set[Path] = set()
    for pattern in patterns:
        try:
            found.update([root / pattern] if (root / pattern).exists() else root.glob(pattern))
        except ValueError as error:
            raise StepError(f"mask: {pattern!r} is not a valid pattern: {error}") from error
    for module in [match for match in found if match.suffix == ".py"]:
        found.update(module.parent.glob(f"__pycache__/{module.stem}.*.pyc"))
    return sorted(path for path in found if found.isdisjoint(path.parents))


def place(kind: str, *identity: object) -> Path:
    key = json.dumps([LAYOUT, str(INTERPRETER), sys.version, platform.machine(), *identity], sort_keys=True)
    folder = places.cache() / kind
    folder.mkdir(exist_ok=True)
    return folder / hashlib.sha256(key.encode()).hexdigest()[:24]


@asynccontextmanager
async def making(target: Path) -> AsyncIterator[bool]:
    """Whether the block must fill this folder. It is made in place, as conda's packages cannot be moved."""
    ready = target.with_suffix(".ready")
    async with _locked(target):
        if ready.exists() and target.exists():
            yield False
            return
        ready.unlink(missing_ok=True)
        if target.exists():
            folders.remove(target)
        target.mkdir()
        try:
            yield True
        except BaseException:
            folders.remove(target)
            raise
        ready.touch()


async def compile_all(shop: Workshop, folder: str, mounts: Sequence[Mount] = ()) -> None:
    """Jobs cannot write there, and would each compile what they import. A file that fails is left."""
    batches = f"find {folder} -name '*.py' -type f -print0 | xargs -0 -r -n 250 -P {cores.usable()}"
    await shop.offline(f"{batches} python -S -m compileall -q", mounts)


@asynccontextmanager
async def _locked(path: Path) -> AsyncIterator[None]:
    while True:
        with suppress(BlockingIOError):
            lock = locks.hold(path.with_suffix(".lock"), wait=False)
            break
        await asyncio.sleep(LOCK_POLL_SECONDS)
    with lock:
        yield


async def _pin(
    requirements: Sequence[str], specs: Sequence[str], scratch: Scratch, sandboxed: bool
) -> Environment:
    base = Environment(packages=(), conda=await conda.resolve(specs, scratch) if specs else ())
    if not requirements:
        return base
    with scratch.temporary() as folder:
        shop = Workshop(folder, scratch, sandboxed)
        await _fill(shop, base)
        present = list(packages.installed(site_packages(folder)).values())
        pins = await packages.resolve(shop, requirements, python_of(base), present)
    return base.model_copy(update={"packages": tuple(sorted(pins))})


async def _fill(shop: Workshop, environment: Environment) -> None:
    """All that happens outside the sandbox comes first, before any package can have left a trap for it."""
    folder, left = shop.environment, list(environment.packages)
    if not conda.python_of(environment.conda):
        with shop.scratch.temporary() as work:
            if complaint := await workshop.uv_outside(
                work, "venv", "--relocatable", "--no-project", str(folder)
            ):
                raise Mendable(f"an environment cannot be made in {folder.parent}.\n{complaint}")
        # uv may link to one of its own Pythons through an alias, which no sandbox has.
        (folder / "bin/python").unlink()
        (folder / "bin/python").symlink_to(INTERPRETER)
        left = await packages.unpack(shop, left)
        if shop.sandboxed and not IS_SYSTEMS:
            settings = (folder / "pyvenv.cfg").read_text()
            (folder / "pyvenv.cfg").write_text(
                re.sub(r"(?m)^home = .*", f"home = {SANDBOX_PREFIX}/bin", settings)
            )
    if environment.conda:
        await conda.install(shop, environment.conda)
    _inside(folder, site_packages(folder) / "labwright.pth").write_text(HOOK)
    if left:
        cache = place("builds", environment.conda, sorted(environment.packages), shop.sandboxed)
        await packages.install(shop, left, cache)


async def _setup_files(artifacts: Artifacts, problem: Problem) -> Snapshot:
    code = await snapshots.listing(artifacts, problem.code)
    chosen: snapshots.Listing = {}
    for name in problem.manifest.setup_files:
        found = {
            path: file for path, file in code.items() if name in (".", path) or path.startswith(f"{name}/")
        }
        if not found:
            raise StepError(f"setup_files: the baseline's code has no file or folder {name}")
        chosen |= found
    return await snapshots.from_listing(artifacts, chosen)


async def _set_up(shop: Workshop, artifacts: Artifacts, setup: SetUpCommand, version: str) -> None:
    _inside(shop.environment, shop.environment / PRIVATE).mkdir(exist_ok=True)
    with shop.scratch.temporary("work", "lent") as folder:
        await snapshots.restore(artifacts, setup.files, folder / "work")
        command, lent = setup.command, folder / "lent"
        if "pip" not in packages.installed(site_packages(shop.environment)):
            await _lend_pip(folder, version, lent)
            command = f'export PYTHONPATH="$LABWRIGHT_LENT" PATH="$LABWRIGHT_LENT/bin:$PATH"; {command}'
        outcome = await shop.online(command, [Mount("work", folder / "work", True), Mount("lent", lent)])
    if outcome.ended.failure:
        if "No module named pip" in outcome.ended.output:  # An outage may have kept it from being lent.
            await workshop.check_index(shop.scratch)
        await workshop.fail(
            f"`setup` failed with exit status {outcome.ended.exit_code}:", outcome, shop.scratch
        )


async def _lend_pip(folder: Path, version: str, lent: Path) -> None:
    """pip is no part of the environment. Where it cannot be had, uv stands in."""
    with suppress(Mendable):  # The command may need neither it nor the network.
        await packages.unpack_apart(folder, ["pip"], version, lent)
    (lent / "bin").mkdir(exist_ok=True)
    program = "python -m pip" if (lent / "pip").exists() else "uv pip"
    for script in (lent / "bin/pip", lent / "bin/pip3"):
        script.write_text(f'#!/bin/sh\nexec {program} "$@"\n')
        script.chmod(0o755)


def _inside(environment: Path, path: Path) -> Path:
    """What set-up left may be a link, which must not lead us or bubblewrap anywhere."""
    if any(each.is_symlink() for each in (path, *path.parents) if environment in each.parents):
        raise StepError(f"{path.relative_to(environment)} in the environment must not be, or lie in, a link")
    return path
