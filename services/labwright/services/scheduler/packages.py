"""Python packages, through uv. Outside a sandbox it only unpacks wheels, which runs none of their code."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from labwright.infra.errors import StepError
from labwright.services.scheduler import folders, sources, workshop
from labwright.services.scheduler.sandbox import Mount
from labwright.services.scheduler.workshop import Outcome, Workshop

NO_DEPS = " --no-deps"  # Ends a requirement whose own dependencies are left out.
PIN = re.compile(r"([A-Za-z0-9][\w.-]*)==(\d[\w.!+]*)", re.ASCII)
# With no address or path. uv takes a name that ends like an archive's for a file.
FROM_INDEX = re.compile(
    r"(?!.*\.(whl|zip|tar|t?[gxl]z|t?bz2?|lzma|zst)\b)[A-Za-z0-9][\w.,\[\] <>=!~*+;'\"()-]*", re.ASCII
)
PLAIN = ("--no-header", "--no-annotate")
# Copies, since a write through a hard link would reach uv's cache and every other environment.
AS_PINNED = ("--no-deps", "--link-mode=copy")
FAILED = "requirements: they cannot be installed."


def is_package(line: str) -> bool:
    return line[:1].isalnum() and line.isprintable()


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def installed(site_packages: Path) -> dict[str, str]:
    """Each package's pin by its name, whoever installed it."""
    found = (path.stem.replace("-", "==", 1) for path in site_packages.glob("*.dist-info"))
    return {canonical(pin[1]): f"{canonical(pin[1])}=={pin[2]}" for pin in map(PIN.fullmatch, found) if pin}


def without_wheels(complaint: str) -> set[str]:
    return set(map(canonical, re.findall(r"([\w.-]+)\S* ha(?:s|ve) no usable wheels", complaint)))


async def resolve(
    shop: Workshop, requirements: Sequence[str], version: str, preferred: Sequence[str]
) -> set[str]:
    """Pins for the workshop's Python, which has this version."""
    alone = [each.removesuffix(NO_DEPS) for each in requirements if each.endswith(NO_DEPS)]
    others = [each for each in requirements if not each.endswith(NO_DEPS)]
    pins = await _pin(shop, alone, version, preferred, (), "--no-deps")
    # Another package may need one of those, and must then agree with its version.
    return pins | await _pin(shop, others, version, preferred, sorted(pins))


async def _pin(
    shop: Workshop,
    wanted: Sequence[str],
    version: str,
    preferred: Sequence[str],
    fixed: Sequence[str],
    *how: str,
) -> set[str]:
    if not wanted:
        return set()
    with shop.scratch.temporary() as folder:
        for name, lines in (("wanted", wanted), ("pins", preferred), ("fixed", fixed)):
            (folder / f"{name}.txt").write_text("\n".join(lines))
        line = ["pip", "compile", "wanted.txt", "-o", "pins.txt", "--constraints=fixed.txt", *PLAIN, *how]
        # This passes over every version that has no wheel, so it is only for want of a better way.
        only_outside = sources.is_out_of_a_sandboxes_reach() and _are_from_index([*wanted, *fixed])
        if not only_outside or await workshop.uv_outside(
            folder, *line, "--no-build", "--python-version", version
        ):
            outcome = await shop.online(_uv(*line), [Mount("work", folder, True)])
            if outcome.ended.failure:
                await _fail(shop, outcome, wanted)
            folders.defuse(folder)
        return set(filter(is_package, (folder / "pins.txt").read_text().splitlines()))


async def unpack(shop: Workshop, pins: Sequence[str]) -> list[str]:
    """Installs wheels from the user's cache into an empty environment. Returns the pins that are left."""
    wheels = {
        canonical(pin[1]): pin[0] for pin in map(PIN.fullmatch, pins) if pin and _are_from_index([pin[0]])
    }
    with shop.scratch.temporary() as folder:
        while wheels:
            (folder / "pins.txt").write_text("\n".join(wheels.values()))
            line = ("pip", "install", "-r", "pins.txt", "--no-build", *AS_PINNED)
            complaint = await workshop.uv_outside(folder, *line, python=shop.environment / "bin/python")
            if complaint is None:
                break
            named = wheels.keys() & {canonical(pin[1]) for pin in PIN.finditer(complaint)}
            if not named:
                raise StepError(f"{FAILED}\n{complaint}")
            wheels = {name: pin for name, pin in wheels.items() if name not in named}
    return [pin for pin in pins if pin not in wheels.values()]


async def install(shop: Workshop, pins: Sequence[str], cache: Path) -> None:
    """In the sandbox, where a package may be built. It can write to `cache`, so no other may share that."""
    cache.mkdir(parents=True, exist_ok=True)
    with shop.scratch.temporary() as folder:
        (folder / "pins.txt").write_text("\n".join(pins))
        command = _uv("pip", "install", "-r", "pins.txt", *AS_PINNED) + ' --cache-dir "$LABWRIGHT_CACHE"'
        outcome = await shop.online(command, [Mount("work", folder, True), Mount("cache", cache, True)])
    if outcome.ended.failure:
        await _fail(shop, outcome, pins)


async def unpack_apart(folder: Path, wanted: Sequence[str], version: str, target: Path) -> str | None:
    """Puts wheels for that version of Python in a folder of their own. Returns uv's complaint, if any."""
    (folder / "pins.txt").write_text("\n".join(wanted))
    where = ("--target", str(target), "--python-version", version)
    complaint = await workshop.uv_outside(
        folder, "pip", "install", "-r", "pins.txt", "--no-build", *where, *AS_PINNED
    )
    for script in target.glob("bin/*"):
        if script.is_file() and re.match(rb"#!.*python", content := script.read_bytes()):
            script.write_bytes(b"#!/usr/bin/env python\n" + content.partition(b"\n")[2])
    return complaint


def _are_from_index(requirements: Sequence[str]) -> bool:
    return all(map(FROM_INDEX.fullmatch, requirements))


def _uv(*arguments: str) -> str:
    return shlex.join(["uv", *arguments, *workshop.UV_OPTIONS])


async def _fail(shop: Workshop, outcome: Outcome, wanted: Sequence[str]) -> NoReturn:
    is_build = "Failed to build" in outcome.ended.output
    if _are_from_index(wanted) and workshop.OUTAGE.search(outcome.said) and not is_build:
        raise workshop.outage(outcome.said)
    await workshop.fail(FAILED, outcome, shop.scratch)
