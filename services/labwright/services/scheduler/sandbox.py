"""What a command can see: the arguments that make bubblewrap show it that, and nothing else."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from labwright.infra import places, programs
from labwright.infra.errors import Mendable
from labwright.services.scheduler.interpreter import (
    INTERPRETER,
    IS_SYSTEMS,
    PREFIX,
    PYTHON,
    SANDBOX_PREFIX,
    USR,
)

WAY_OUT = "Or pass --no-sandbox, which lets model-written code read your files and use the network."
SWITCHES = {
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "user.max_user_namespaces": ("0", "15000"),
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),
}


@dataclass(frozen=True)
class Mount:
    """A folder of this machine, shown at `/<name>`."""

    name: str
    source: Path
    writable: bool = False
    hidden: tuple[Path, ...] = ()  # Paths in it that show nothing. None may be, or lie in, a link.
    parts: tuple["Mount", ...] = ()  # Files and folders from elsewhere, shown in it.

    def holding(self, parts: Sequence["Mount"], *, sandboxed: bool) -> "Mount":
        """Makes a place in the folder for each part."""
        for part in parts:
            if not sandboxed:
                (self.source / part.name).symlink_to(part.source)
            elif part.source.is_dir():
                (self.source / part.name).mkdir()
            else:
                (self.source / part.name).touch()
        return replace(self, parts=tuple(parts))


def arguments(
    mounts: Sequence[Mount], shown: Sequence[tuple[Path, Path]], devices: Sequence[str] = ()
) -> list[str]:
    """The start of a command line. `mounts` must have `env`, `work` and `tmp`."""
    line: list[str | Path] = [*_isolation(programs.require("bwrap")), *devices]
    for mount in mounts:
        line += _bound(mount, Path("/"))
        if mount.name == "tmp":  # On disk, where it is counted, and not in memory, where it would not be.
            line += ["--bind", mount.source, "/dev/shm"]
    for source, place in shown:
        line += ["--ro-bind", source, place]
    # Even with no capabilities, root could change the modes of /proc's files, which every sandbox shares.
    for folder in ("/proc", "/dev", "/"):
        line += ["--remount-ro", folder]
    return [*map(str, line), "--chdir", "/work"]


def why_unavailable() -> str | None:
    """Tries a sandbox. If that fails, names the cause and the fix."""
    if sys.platform != "linux":
        return f"the sandbox needs Linux: run labwright in a Linux virtual machine. {WAY_OUT}"
    try:
        python = INTERPRETER if IS_SYSTEMS else SANDBOX_PREFIX / "bin" / PYTHON
        line = [*_isolation(programs.require("bwrap")), str(python), "-I", "-S", "-c", ""]
        tried = subprocess.run(line, env={}, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    except Mendable as error:
        return str(error)
    except (OSError, subprocess.TimeoutExpired) as error:
        return explain(str(error))
    return explain(tried.stderr.decode(errors="replace")) if tried.returncode else None


def explain(complaint: str) -> str:
    """Adds the fix to what bubblewrap said."""
    fix = (
        "It needs user namespaces: in Docker, start the container with --security-opt seccomp=unconfined "
        "--security-opt apparmor=unconfined --security-opt systempaths=unconfined."
    )
    for name, (blocking, allowing) in SWITCHES.items():
        switch = Path("/proc/sys", *name.split("."))
        if os.access(switch, os.R_OK) and switch.read_text().strip() == blocking:
            fix = f"User namespaces are turned off. Run: sudo sysctl -w {name}={allowing}."
    cause = " ".join(complaint.split())[-300:].rstrip(".") or "it gave no reason"
    return f"the sandbox does not start ({cause}). {fix} {WAY_OUT}"


def _bound(mount: Mount, parent: Path) -> Iterator[str | Path]:
    place = parent / mount.name
    yield from ("--bind" if mount.writable else "--ro-bind", mount.source, place)
    for path in mount.hidden:
        if (mount.source / path).is_dir():
            yield from _emptied(place / path)
        elif (mount.source / path).exists():
            yield from ("--ro-bind", os.devnull, place / path)
    for part in mount.parts:
        yield from _bound(part, place)


def _emptied(folder: Path) -> list[str | Path]:
    return ["--tmpfs", folder, "--remount-ro", folder]


@cache
def _isolation(bwrap: Path) -> tuple[str, ...]:
    # Without --cap-drop, root keeps its capabilities. The parent is a warden, which has one thread.
    line: list[str | Path] = [bwrap, "--unshare-all", "--die-with-parent", "--new-session"]
    line += ["--cap-drop", "ALL", "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]
    if b"--disable-userns" in subprocess.run([bwrap, "--help"], capture_output=True, check=False).stdout:
        line += ["--unshare-user", "--disable-userns"]
    return tuple(map(str, [*line, *_system()]))


def _system() -> Iterator[str | Path]:
    """The system's programs and libraries, and the interpreter, without anybody's packages or files."""
    yield from ("--ro-bind", USR, USR)
    for name in ("bin", "sbin", "lib", "lib32", "lib64", "etc/alternatives", "etc/ld.so.cache"):
        path = Path("/", name)
        yield from ("--symlink", path.readlink(), path) if path.is_symlink() else ()
        yield from ("--ro-bind", path, path) if path.exists() and not path.is_symlink() else ()
    # Other installations hold unmasked copies of the same data, and labwright's own examples.
    private = {*_package_folders(USR), *_package_folders(USR / "local"), *_package_folders(PREFIX)}
    private |= {USR / "src", places.home(), places.cache(), Path.home().resolve()}
    hidden = {path for path in private if USR in path.parents and path.is_dir()}
    hidden = {path for path in hidden if hidden.isdisjoint(path.parents) and path != PREFIX}
    for path in sorted(hidden):
        yield from ("--tmpfs", path)
    if not IS_SYSTEMS:
        yield from _interpreter()
        if USR not in PREFIX.parents or not hidden.isdisjoint(PREFIX.parents):
            # The environment's `python`, and the interpreter's own library path, still lead there.
            yield from ("--symlink", SANDBOX_PREFIX, PREFIX)
    for path in sorted(hidden):
        yield from ("--remount-ro", path)


def _interpreter() -> Iterator[str | Path]:
    for name in {INTERPRETER.name, PYTHON}:
        yield from ("--ro-bind", INTERPRETER, SANDBOX_PREFIX / "bin" / name)
    for name in ("lib", "lib64", "include"):
        yield from ("--ro-bind-try", PREFIX / name, SANDBOX_PREFIX / name)
    for folder in _package_folders(PREFIX):
        yield from _emptied(SANDBOX_PREFIX / folder.relative_to(PREFIX))


def _package_folders(prefix: Path) -> set[Path]:
    found = {folder.resolve() for folder in prefix.glob("lib*/python*/*-packages")}
    return {folder for folder in found if prefix in folder.parents}
