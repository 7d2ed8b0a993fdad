"""Packages from conda-forge. micromamba downloads them outside a sandbox, and links them in one."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from labwright.infra import places
from labwright.infra.errors import Mendable, StepError
from labwright.services.scheduler import folders, sources, workshop
from labwright.services.scheduler.sandbox import Mount
from labwright.services.scheduler.workshop import Workshop

CHANNEL = "conda-forge"
# No other channel, address or file.
SPEC = re.compile(r"(?!.*\.(conda|bz2|txt|ya?ml|lock|json)$)\w[\w.+ <>=!~*,|-]*", re.ASCII)
UNSOLVABLE = re.compile(r"Could not solve|pars(e|ing)|invalid (spec|version)", re.IGNORECASE)


async def resolve(specs: Sequence[str], scratch: folders.Scratch) -> tuple[str, ...]:
    """Every package as `name=version=build`."""
    found = await _solve([spec.removeprefix(f"{CHANNEL}::") for spec in specs], scratch, "--dry-run")
    return tuple(sorted(f"{each['name']}={each['version']}={each['build']}" for each in found))


def python_of(pins: Sequence[str]) -> str | None:
    """The version of the Python among them."""
    return next((pin.split("=")[1] for pin in pins if pin.startswith("python=")), None)


async def install(shop: Workshop, pins: Sequence[str]) -> None:
    """A package's scripts run when it is linked. They can read the downloads, and not change them."""
    exact = [pin.replace("=", "==", 1) for pin in pins]
    names = [each["fn"] for each in await _solve(exact, shop.scratch, "--download-only")]
    (shop.environment / "conda-meta").mkdir()
    (shop.environment / "conda-meta/history").touch()
    archives = _archives()
    if missing := [name for name in names if name not in archives]:
        raise workshop.outage(f"micromamba did not download {missing[0]}")
    with shop.scratch.temporary("work", "tools", "channel") as folder:
        # Under a plain path, since a mirror's may hold a token.
        (folder / "channel" / "noarch").mkdir()
        for name in names:
            os.link(archives[name], folder / "channel" / "noarch" / name)
        shown = Path("/channel") if shop.sandboxed else folder / "channel"
        listed = ["@EXPLICIT", *(f"file://{shown}/noarch/{name}" for name in names)]
        (folder / "work/pins.txt").write_text("\n".join(listed))
        # It fetches nothing there, but does not start without them.
        (folder / "work/ca.pem").write_text(sources.certificates())
        mounts = [
            Mount("work", folder / "work", True),
            Mount("channel", folder / "channel"),
            shop.program("tools", folder / "tools", "micromamba", _micromamba()),
        ]
        outcome = await shop.offline(
            '"$LABWRIGHT_TOOLS/micromamba" install --yes --no-rc --always-copy --file pins.txt '
            '--root-prefix "$TMPDIR/mamba" --prefix "$LABWRIGHT_ENV" --cacert-path ca.pem',
            mounts,
        )
    if outcome.ended.failure:
        raise StepError(f"conda: the packages cannot be installed.\n{outcome.said}")


async def _solve(specs: Sequence[str], scratch: folders.Scratch, how: str) -> list[dict[str, Any]]:
    """The packages, in the order in which they are linked."""
    for spec in specs:
        if not SPEC.fullmatch(spec):
            raise StepError(f"conda: {spec!r} must name a package of {CHANNEL}, such as 'python=3.9'")
    with scratch.temporary() as folder:
        line = [str(_micromamba()), "create", how, "--yes", "--json", "--prefix", str(folder / "unused")]
        line += ["--override-channels", "--channel", CHANNEL, *specs]
        variables = {"MAMBA_ROOT_PREFIX": str(_root()), "CONDA_PKGS_DIRS": str(_root() / "pkgs")}
        report = await workshop.outside(folder, line, variables)
        try:
            answer = json.loads((folder / "stdout").read_bytes())
        except ValueError:
            answer = {}
    if not report["exit_code"] and answer.get("success"):
        return list(answer["actions"]["LINK"])
    said = "\n".join(str(each.get("message")) for each in answer.get("log_history", ())) or report["output"]
    said = sources.LOGIN_IN_URL.sub("", said.strip())[-workshop.SHOWN_CHARACTERS :]
    if UNSOLVABLE.search(said) and not re.search(r"Download error|not loaded|Failed to (load|retr)", said):
        raise StepError(f"conda: the packages cannot be installed.\n{said}")
    raise workshop.outage(said)


def _archives() -> dict[str, Path]:
    found: dict[str, Path] = {}
    for folder, inner, files in os.walk(_root() / "pkgs"):
        if "info" in inner:  # An unpacked package.
            inner.clear()
        else:
            found |= {name: Path(folder, name) for name in files}
    return found


def _root() -> Path:
    return places.cache() / "conda"


def _micromamba() -> Path:
    # Its installer puts it in ~/.local/bin, which may not be on the path.
    searched = (
        os.environ.get("PATH", os.defpath),
        str(places.cache() / "bin"),
        str(Path.home() / ".local/bin"),
    )
    found = shutil.which("micromamba", path=os.pathsep.join(searched))
    if not found:
        raise Mendable(
            "the problem lists `conda` packages, and micromamba is missing. Install it as "
            "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html says, "
            f"or put the program in {places.cache() / 'bin'}. Then resume."
        )
    return Path(found)
