"""Runs one shell command in the problem's environment, within limits, and says how it ended."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from labwright.contracts.jobs import FailureKind
from labwright.contracts.problem import Limits
from labwright.infra import places
from labwright.infra.errors import Mendable
from labwright.services.scheduler import cores, gpus, sandbox, syscalls
from labwright.services.scheduler.census import MAX_FILES
from labwright.services.scheduler.sandbox import Mount
from labwright.services.scheduler.warden import POLL_SECONDS, STATUS_FD, Caps, Limit, Order, Report

MAX_THREADS = 512
MAX_DISK_MB = 8192
MAX_LOG_MB = 256
OUTPUT_BYTES = 32 * 2**10
FILTER_FD = STATUS_FD + 1
MAX_COMMAND_BYTES = 120_000  # The kernel takes 128 KB in one argument.
THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA", "RAYON")
THREAD_COUNTS = (
    *(f"{pool}_NUM_THREADS" for pool in THREAD_POOLS),
    "VECLIB_MAXIMUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
VARIABLES = {
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",  # So that a killed command has already said what it had to say.
    "PYTHONDONTWRITEBYTECODE": "1",
    "MPLBACKEND": "Agg",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "USER": "labwright",
}
# Compilers, R and Java from conda find their parts through these scripts, which are written for bash.
ACTIVATE = (
    'for each in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$each"; done >/dev/null 2>&1; '
    'exec /bin/sh -c "$0"'
)


@dataclass(frozen=True)
class Room:
    """The limits that no manifest sets."""

    threads: int
    disk_mb: int
    files: int
    poll_seconds: float = POLL_SECONDS


@dataclass(frozen=True)
class Ended:
    """How a command ended. `broke` is set if it passed a limit."""

    exit_code: int
    broke: FailureKind | None
    output: str
    seconds: float = 0
    peak_memory_mb: float = 0
    cpu_seconds: float = 0

    @property
    def failure(self) -> FailureKind | None:
        return self.broke or ("crash" if self.exit_code else None)

    def failed(self, kind: FailureKind, reason: str) -> "Ended":
        """The same command, held to have failed."""
        return replace(self, broke=kind, output=f"{self.output.rstrip()}\nlabwright: {reason}.\n".lstrip())


@dataclass(frozen=True)
class Wiring:
    """What a command is joined to, beside its folders. `Order` describes the fields."""

    log: Path | None = None
    split_stdout: bool = False
    descriptors: tuple[tuple[int, str, int], ...] = ()
    until: Path | None = None
    mounts: tuple[Mount, ...] = ()  # Beside the job's own.
    variables: Mapping[str, str] = field(default_factory=dict)
    shown: tuple[tuple[Path, Path], ...] = ()  # What else it may read, and where.
    clock: Path | None = None
    live: Path | None = None
    has_cards: bool = False


@dataclass(frozen=True)
class Shell:
    """What the commands of one job have in common."""

    environment: Path
    limits: Limits
    sandboxed: bool
    case: str
    cards: tuple[gpus.Card, ...] = ()
    has_core: bool = False  # Whether the job already holds one, for several commands.
    room: Room = field(default_factory=lambda: Room(MAX_THREADS, MAX_DISK_MB, MAX_FILES))

    async def run(
        self,
        command: str,
        seed: int,
        mounts: Sequence[Mount],
        wiring: Wiring,
        masked: Sequence[Path],
        parameters: Mapping[str, str],
    ) -> Ended:
        """Raises `Mendable` if the fault is the machine's and not the command's."""
        text = "".join((command, self.case, *parameters.values()))
        if "\0" in text or len(text.encode()) > MAX_COMMAND_BYTES:
            return Ended(126, None, "labwright: the command is too long, or holds a NUL character.\n")
        mounts = [*mounts, *wiring.mounts]
        if all(mount.name != "env" for mount in mounts):
            mounts.append(Mount("env", self.environment, hidden=tuple(masked)))
        line, descriptors = ["/bin/sh", "-c", command], list(wiring.descriptors)
        if any(self.environment.glob("etc/conda/activate.d/*.sh")):
            line = ["/bin/bash", "--norc", "-c", ACTIVATE, command]
        variables = {f"LABWRIGHT_PARAM_{name.upper()}": value for name, value in parameters.items()}
        cards = self.cards if wiring.has_cards else ()
        variables["CUDA_VISIBLE_DEVICES"] = ",".join(card.uuid for card in cards)
        if self.sandboxed:
            walls = sandbox.arguments(mounts, wiring.shown, gpus.walls(cards))
            line = [*walls, "--json-status-fd", str(STATUS_FD), "--seccomp", str(FILTER_FD), *line]
            descriptors.append((FILTER_FD, str(syscalls.filter_file()), os.O_RDONLY))
        order = Order(
            arguments=line,
            variables={**variables, **self._variables(seed, mounts), **wiring.variables},
            folder=next(str(mount.source) for mount in mounts if mount.name == "work"),
            writable=[str(mount.source) for mount in mounts if mount.writable],
            caps=Caps(
                seconds=self.limits.seconds,
                memory=self.limits.memory_mb << 20,
                threads=self.room.threads,
                disk=self.room.disk_mb << 20,
                files=self.room.files,
                poll_seconds=self.room.poll_seconds,
                log=MAX_LOG_MB << 20,
            ),
            output_bytes=OUTPUT_BYTES,
            split_stdout=wiring.split_stdout,
            sandboxed=self.sandboxed,
            log=str(wiring.log) if wiring.log else None,
            descriptors=descriptors,
            until=str(wiring.until) if wiring.until else None,
            live=str(wiring.live) if wiring.live else None,
            clock=str(wiring.clock) if wiring.clock else None,
        )
        return self._judge(await cores.run(order, has_core=self.has_core, count=self.limits.cpus))

    def _variables(self, seed: int, mounts: Sequence[Mount]) -> dict[str, str]:
        seen = {mount.name: f"/{mount.name}" if self.sandboxed else str(mount.source) for mount in mounts}
        programs = [f"{seen[name]}/bin" for name in ("env", "packages") if name in seen]
        kinds = {"VIRTUAL_ENV": "pyvenv.cfg", "CONDA_PREFIX": "conda-meta"}
        return {
            **VARIABLES,
            **dict.fromkeys(THREAD_COUNTS, str(self.limits.cpus)),
            **{f"LABWRIGHT_{name.upper()}": seen[name] for name in seen if name not in ("work", "tmp")},
            "LABWRIGHT_CASE": self.case,
            "LABWRIGHT_SEED": str(seed),
            "PATH": ":".join([*programs, "/usr/local/bin:/usr/bin:/bin"]),
            **{name: seen["env"] for name, mark in kinds.items() if os.path.lexists(self.environment / mark)},
            "HOME": seen["tmp"],
            "TMPDIR": seen["tmp"],
        }

    def _judge(self, report: Report) -> Ended:
        code, exceeded, output = report["exit_code"], report["exceeded"], report["output"]
        peak_memory_mb = report["peak_memory"] / 2**20
        ended = Ended(code, None, output, report["seconds"], peak_memory_mb, report["cpu_seconds"])
        if exceeded:
            kind, limit = self._describe(exceeded)
            ended = replace(ended, exit_code=code or 137)
            return ended.failed(kind, f"the command passed its limit of {limit}")
        if code and report["disk_was_full"]:
            raise Mendable(f"the disk that holds {places.cache()} is full. Free some space, then resume.")
        if self.sandboxed and not report["stopped"] and "exit-code" not in report["status"]:
            # bubblewrap reports an exit code only for a command that it started.
            raise Mendable(sandbox.explain(output))
        if code and "MemoryError" in output.rstrip().rpartition("\n")[2].partition(":")[0]:
            return replace(ended, broke="memory")  # A request so large that the kernel refused it outright.
        return ended

    def _describe(self, limit: Limit) -> tuple[FailureKind, str]:
        match limit:
            case "seconds":
                return "timeout", f"{self.limits.seconds:g} seconds"
            case "memory":
                return "memory", f"{self.limits.memory_mb} MB of memory"
            case "threads":
                return "crash", f"{self.room.threads} processes and threads"
            case "log":
                return "crash", f"{MAX_LOG_MB} MB of printed output"
            case "disk":
                return (
                    "crash",
                    f"{self.room.disk_mb} MB in {self.room.files:,} files, all in readable folders",
                )
