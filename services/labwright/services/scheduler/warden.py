"""Runs one command at a time within limits, and leaves none of its processes behind.

It is a small process in a session of its own. So Ctrl-C does not reach a job, a job's peak memory does not
start at the scheduler's, and someone is left to end the job when the scheduler is killed: its socket closes.
Standard input is that socket. Each line in is an `Order`, and each line out is a `Report`.
"""

import ctypes
import json
import os
import resource
import selectors
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NoReturn, NotRequired, TypedDict

from labwright.services.scheduler.census import MAX_FILES, PROC, Clock, Family, memory_of, writes_too_much

CHANNEL = 0
STATUS_FD = 100
PR_SET_CHILD_SUBREAPER = 36
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_REMOUNT, MS_BIND = 0x20, 0x1000
LIBC = ctypes.CDLL(None)
POLL_SECONDS = 0.02
DISK_POLL_SECONDS = 0.25
LOW_DISK_BYTES = 16 * 2**20
STREAMS = ("stdout", "output")

Limit = Literal["seconds", "memory", "threads", "disk", "log"]


class Caps(TypedDict):
    seconds: float
    memory: int
    threads: int
    disk: int
    log: int
    files: NotRequired[int]
    poll_seconds: NotRequired[float]


class Order(TypedDict):
    arguments: list[str]
    variables: dict[str, str]
    folder: str
    writable: list[str]
    caps: Caps | None
    output_bytes: int
    split_stdout: NotRequired[bool]  # Two pipes tell the streams apart, but lose their exact order.
    sandboxed: NotRequired[bool]  # The program is bubblewrap, and gets STATUS_FD to say how far it came.
    log: NotRequired[str | None]  # A folder for all that it prints, as `stdout` and, the rest, `output`.
    descriptors: NotRequired[list[tuple[int, str, int]]]  # Files to open for it: number, path and flags.
    live: NotRequired[str | None]  # A pipe that gets as much of what it prints as fits.
    until: NotRequired[str | None]  # It is stopped once this file exists.
    clock: NotRequired[
        str | None
    ]  # A file of the time and memory that earlier tries used. It goes on from there.


class Report(TypedDict):
    exit_code: int
    exceeded: Limit | None
    stopped: bool
    disk_was_full: bool
    seconds: float
    cpu_seconds: float
    peak_memory: int
    output: str
    status: str


def protect_devices() -> None:
    """Root owns /dev/null even in a sandbox, and could lock every later job out of it by changing its mode.

    bubblewrap cannot bind a device read-only, but it keeps that flag if it finds it. Writing still works.
    """
    if os.geteuid() != 0:
        return
    if LIBC.unshare(CLONE_NEWNS):  # As in a container, where root has few capabilities.
        group = os.getegid()
        if LIBC.unshare(CLONE_NEWUSER | CLONE_NEWNS):
            return
        for name, text in (("setgroups", "deny"), ("uid_map", "0 0 1"), ("gid_map", f"{group} {group} 1")):
            (PROC / "self" / name).write_text(text)
    locked = os.statvfs("/dev").f_flag & (os.ST_NOSUID | os.ST_NOEXEC)
    LIBC.mount(None, b"/dev", None, ctypes.c_ulong(MS_REMOUNT | MS_BIND | os.ST_RDONLY | locked), None)


def become(order: Order, stdout: int, stderr: int, status: int) -> NoReturn:
    """Turns the forked child into the command."""
    try:
        os.setsid()
        for kind in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTERM):
            signal.signal(kind, signal.SIG_DFL)
        for source, target in ((os.open(os.devnull, os.O_RDONLY), 0), (stdout, 1), (stderr, 2)):
            os.dup2(source, target)
        if order.get("sandboxed"):
            os.dup2(status, STATUS_FD)
            protect_devices()
        for number, path, flags in order.get("descriptors", ()):
            os.dup2(os.open(path, flags), number)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if caps := order["caps"]:
            # Backstops, for what can happen between two polls. A lower limit that is already set stands.
            with suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_FSIZE, (caps["disk"], caps["disk"]))
            with suppress(OSError, ValueError):
                (PROC / "self/oom_score_adj").write_text("1000")
                # The kernel counts all of a user's threads against this limit, not only the job's.
                most = int((PROC / "loadavg").read_text().split()[3].split("/")[1]) + 8 * caps["threads"]
                resource.setrlimit(resource.RLIMIT_NPROC, (most, most))
        os.chdir(order["folder"])
        os.execve(order["arguments"][0], order["arguments"], order["variables"])
    except OSError as error:
        os.write(status, f"not started: {error}".encode(errors="replace"))
    finally:
        os._exit(127)


class Watch:
    """One command, from its start until the last of its processes is gone."""

    def __init__(self, order: Order, family: Family, child_ended: int) -> None:
        self.order, self.family, self.child_ended = order, family, child_ended
        self.exit_code: int | None = None
        self.exceeded: Limit | None = None
        self.stopped = self.disk_was_full = self.log_was_lost = False
        self.logged = 0
        self.cpu_seconds = self.signalled = 0.0
        self.kept = {name: bytearray() for name in ("output", "status")}
        log = order.get("log")
        self.logs = {name: Path(log, name).open("wb", 0) for name in STREAMS} if log else {}  # noqa: SIM115
        self.live = os.open(live, os.O_RDWR | os.O_NONBLOCK) if (live := order.get("live")) else None
        pipes = {name: os.pipe() for name in (*STREAMS, "status")}
        # The handler runs even in the middle of a check, so no check delays the clock.
        signal.signal(signal.SIGCHLD, lambda *_: setattr(self, "signalled", time.monotonic()))
        self.readers = {reader: name for name, (reader, _) in pipes.items()}
        self.clock = Clock(order.get("clock"))
        self.peak_memory = self.clock.peak_memory
        self.started = self.disk_due = time.monotonic() - self.clock.seconds
        self.pid = os.fork()
        if self.pid == 0:
            stdout = pipes["stdout" if order.get("split_stdout") else "output"]
            become(order, stdout[1], pipes["output"][1], pipes["status"][1])
        for reader, writer in pipes.values():
            os.close(writer)
            os.set_blocking(reader, False)

    def report(self) -> Report:
        try:
            self._follow()
            seconds = (time.monotonic() if self.exit_code is None else self.signalled) - self.started
        finally:
            self.clock.note(time.monotonic() - self.started, self.peak_memory, last=True)
            self._end_all()
        for reader in self.readers:
            while self._read(reader):
                pass
            os.close(reader)
        for file in self.logs.values():
            file.close()
        if self.live is not None:
            os.close(self.live)
        self.disk_due = 0
        self.exceeded = self.exceeded or self._check({}, seconds)
        return Report(
            exit_code=0 if self.stopped else self.exit_code or int(self.log_was_lost),
            exceeded=self.exceeded,
            stopped=self.stopped,
            disk_was_full=self.disk_was_full or self.log_was_lost,
            seconds=seconds,
            cpu_seconds=self.cpu_seconds,
            peak_memory=self.peak_memory,
            output=self.kept["output"].decode(errors="replace"),
            status=self.kept["status"].decode(errors="replace"),
        )

    def _follow(self) -> None:
        caps, until = self.order["caps"], self.order.get("until")
        poll = caps.get("poll_seconds", POLL_SECONDS) if caps else POLL_SECONDS
        due = self.started + poll
        with selectors.PollSelector() as selector:
            for descriptor in (CHANNEL, self.child_ended, *self.readers):
                selector.register(descriptor, selectors.EVENT_READ)
            while self.exit_code is None and self.exceeded is None and not self.stopped:
                for key, _ in selector.select(due - time.monotonic()):
                    if key.fd == CHANNEL:
                        sys.exit()
                    if key.fd == self.child_ended:
                        os.read(key.fd, 4096)
                        self._reap()
                    elif not self._read(key.fd):
                        selector.unregister(key.fd)
                if self.exit_code is None and (now := time.monotonic()) >= due:
                    self.stopped = until is not None and Path(until).exists()
                    self.exceeded = self._check(self.family.census(), now - self.started)
                    self.clock.note(now - self.started, self.peak_memory)
                    due = time.monotonic() + poll

    def _check(self, members: dict[int, tuple[int, int]], seconds: float) -> Limit | None:
        caps = self.order["caps"]
        if caps is None:
            return None
        if sum(threads for threads, _ in members.values()) > caps["threads"]:
            return "threads"
        if self.logged > caps["log"]:
            return "log"
        self.peak_memory = max(self.peak_memory, memory_of(members))
        if self.peak_memory > caps["memory"]:
            return "memory"
        if (now := time.monotonic()) >= self.disk_due:
            if writes_too_much(
                self.order["writable"], list(members), caps["disk"], caps.get("files", MAX_FILES)
            ):
                return "disk"
            with suppress(FileNotFoundError):
                disk = os.statvfs(self.order["folder"])
                self.disk_was_full |= disk.f_bavail * disk.f_frsize < LOW_DISK_BYTES
            # A large tree is walked less often, so that watching takes little of the job's core.
            self.disk_due = now + max(DISK_POLL_SECONDS, 20 * (time.monotonic() - now))
        return "seconds" if seconds > caps["seconds"] else None

    def _read(self, reader: int) -> bool:
        try:
            data = os.read(reader, 2**16)
        except BlockingIOError:
            return False
        source = self.readers[reader]
        kept = self.kept["status" if source == "status" else "output"]
        kept += data
        del kept[: -self.order["output_bytes"]]
        if self.live is not None and source != "status":
            with suppress(BlockingIOError):
                os.write(self.live, data)
        if source in self.logs:
            self.logged += len(data)
            try:
                self.log_was_lost |= self.logs[source].write(data) != len(data)
            except OSError:
                self.log_was_lost = True
        return bool(data)

    def _reap(self) -> bool:
        """Collects the children that have ended, and says whether any is left."""
        with suppress(ChildProcessError):
            while (ended := os.wait4(-1, os.WNOHANG))[0]:
                pid, status, usage = ended
                unit = 1 if sys.platform == "darwin" else 1024
                self.peak_memory = max(self.peak_memory, usage.ru_maxrss * unit)
                self.cpu_seconds += usage.ru_utime + usage.ru_stime
                if pid == self.pid:
                    code = os.waitstatus_to_exitcode(status)
                    self.exit_code = code if code >= 0 else 128 - code
            return True
        return False

    def _end_all(self) -> None:
        with suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)
        while self._reap():
            for pid in self.family.census():
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.0005)


def main() -> None:
    if sys.platform == "linux":
        LIBC.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child_ended, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    family = Family()
    with suppress(ConnectionError), os.fdopen(CHANNEL, "wb", closefd=False) as reports:
        for line in sys.stdin.buffer:
            reports.write(json.dumps(Watch(json.loads(line), family, child_ended).report()).encode() + b"\n")
            reports.flush()
