"""Where set-up works: a sandbox with the environment writable, and public hosts behind its door."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

import uv

from labwright.contracts.problem import Limits
from labwright.infra.errors import Mendable, StepError
from labwright.services.scheduler import cores, folders, sources
from labwright.services.scheduler.commands import Ended, Room, Shell, Wiring
from labwright.services.scheduler.door import door, through_door
from labwright.services.scheduler.interpreter import INTERPRETER
from labwright.services.scheduler.proxy import Proxy
from labwright.services.scheduler.sandbox import Mount
from labwright.services.scheduler.warden import Order, Report

SECONDS = 4 * 3600
ROOM = Room(threads=4096, disk_mb=65_536, files=2_000_000, poll_seconds=0.5)
SHOWN_CHARACTERS = 4000
UV_OPTIONS = ("--no-python-downloads", "--quiet", "--color=never")
OUTAGE = re.compile(
    r"Failed to fetch|error sending request|Request failed after|network (was|is|connectivity is) disabled"
    r"|network timeout|HTTP status|could not be queried|No space left|quota exceeded",
    re.IGNORECASE,
)
PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
CA_VARIABLES = (*sources.CA_VARIABLES, "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "NODE_EXTRA_CA_CERTS")


@dataclass(frozen=True)
class Outcome:
    """How a command of set-up ended."""

    ended: Ended
    met_silence: bool = False  # Some host could not be reached.

    @property
    def said(self) -> str:
        return self.ended.output.strip()[-SHOWN_CHARACTERS:]


@dataclass(frozen=True)
class Workshop:
    """The set-up of one environment. Nothing that its commands wrote may be followed if it is a link."""

    environment: Path
    scratch: folders.Scratch
    sandboxed: bool
    writes_environment: bool = True

    async def offline(self, command: str, mounts: Sequence[Mount]) -> Outcome:
        return Outcome(await self._run(command, mounts, Wiring()))

    async def online(self, command: str, mounts: Sequence[Mount]) -> Outcome:
        """The command has uv, the user's indexes and the user's certificates."""
        proxy = Proxy()
        with self.scratch.temporary() as tools:
            (tools / "uv.toml").write_text(sources.uv_settings())
            (tools / "ca.pem").write_text(sources.certificates())
            given = self.program("tools", tools, "uv", Path(uv.find_uv_bin()))
            lines = [
                *(f'export {name}="$LABWRIGHT_DOOR_URL"' for name in PROXY_VARIABLES),
                *(f'export {name}="$LABWRIGHT_TOOLS/ca.pem"' for name in CA_VARIABLES),
                'export PATH="$LABWRIGHT_TOOLS:$PATH" UV_CONFIG_FILE="$LABWRIGHT_TOOLS/uv.toml"',
                'export UV_PYTHON="$LABWRIGHT_ENV/bin/python" UV_PYTHON_DOWNLOADS=never UV_LINK_MODE=copy',
                "export UV_NO_WRAP=1 PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1",
                f"exec /bin/sh -c {shlex.quote(command)}",
            ]
            shown = [(folder, folder) for folder in sources.folders()]
            shown += [(tools / "ca.pem", Path(name)) for name in sources.CA_FILES]
            async with door(proxy.visit) as way_out:
                wiring = Wiring(mounts=(given, way_out), variables=sources.inside(), shown=tuple(shown))
                ended = await self._run(through_door("\n".join(lines)), mounts, wiring)
        return Outcome(replace(ended, output=ended.output.rstrip() + proxy.notes), bool(proxy.unreachable))

    def program(self, mount: str, folder: Path, name: str, path: Path) -> Mount:
        """Shows one of this machine's programs in the folder."""
        return Mount(mount, folder).holding([Mount(name, path.resolve())], sandboxed=self.sandboxed)

    async def _run(self, command: str, mounts: Sequence[Mount], wiring: Wiring) -> Ended:
        memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
        limits = Limits(seconds=SECONDS, memory_mb=memory_mb * 3 // 4)
        shell = Shell(self.environment, limits, self.sandboxed, case="", room=ROOM)
        mounts = [*mounts, Mount("env", self.environment, self.writes_environment)]
        with self.scratch.temporary("work", "tmp") as folder:
            given = {mount.name for mount in mounts}
            own = [Mount(name, folder / name, True) for name in ("work", "tmp") if name not in given]
            return await shell.run(command, 0, [*own, *mounts], wiring, masked=(), parameters={})


async def outside(folder: Path, arguments: Sequence[str], variables: Mapping[str, str]) -> Report:
    """Runs uv or micromamba with the user's logins. The arguments must keep it from running any package."""
    return await cores.run(
        Order(
            arguments=list(arguments),
            variables=sources.outside() | {"UV_NO_WRAP": "1", **variables},
            folder=str(folder),
            writable=[],
            caps=None,
            output_bytes=SHOWN_CHARACTERS,
            log=str(folder),
            split_stdout=True,
        )
    )


async def uv_outside(folder: Path, *arguments: str, python: Path = INTERPRETER) -> str | None:
    """Returns uv's complaint, if any. Raises `Mendable` for an outage. `python` must hold no package yet."""
    report = await outside(folder, [uv.find_uv_bin(), *arguments, "--python", str(python), *UV_OPTIONS], {})
    if not report["exit_code"]:
        return None
    if OUTAGE.search(report["output"]) or report["exit_code"] > 128:
        raise outage(report["output"])
    return sources.LOGIN_IN_URL.sub("", report["output"].strip())


async def check_index(scratch: folders.Scratch) -> None:
    """Raises `Mendable` if the package index is out of reach too. That tells an outage from a dead link."""
    with scratch.temporary() as folder:
        (folder / "probe.txt").write_text("pip")
        await uv_outside(folder, "pip", "compile", "probe.txt", "--no-build", "--no-deps", "--no-cache")


async def fail(what: str, outcome: Outcome, scratch: folders.Scratch) -> NoReturn:
    if outcome.met_silence or OUTAGE.search(outcome.said):
        await check_index(scratch)
    raise StepError(f"{what}\n{outcome.said}")


def outage(reason: str) -> Mendable:
    return Mendable(
        "the problem's packages could not be fetched. Check the network, the package index and the disk, "
        f"then resume.\n{sources.LOGIN_IN_URL.sub('', reason.strip())}"
    )
