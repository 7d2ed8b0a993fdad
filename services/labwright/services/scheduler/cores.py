"""Hands each command a core, and a warden to run it. All the runs of a process share them."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from types import ModuleType

from labwright.infra.errors import Mendable
from labwright.services.scheduler import turns, warden
from labwright.services.scheduler.warden import Order, Report


def usable() -> int:
    """The cores that this process may use, within its container's quota."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files).split()
            if int(quota) > 0:
                count = min(count, max(1, int(quota) // int(period)))
    return count


def jobs_in_hand() -> int:
    """More jobs than cores, so that one is copied or recorded while another runs."""
    return 2 * usable()


def helper(module: ModuleType) -> tuple[list[str], dict[str, str]]:
    """The arguments and variables that call a module's `main`. It starts fast, since it loads no packages."""
    root = str(Path(__file__).parents[3])
    script = f"import sys; sys.path.append({root!r}); from {module.__name__} import main; main()"
    variables = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    return [sys.executable, "-I", "-S", "-c", script], variables


class _Warden:
    def __init__(self) -> None:
        self._channel, theirs = socket.socketpair()
        arguments, variables = helper(warden)
        with theirs:
            self.process = subprocess.Popen(
                arguments,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env=variables,
                start_new_session=True,
            )
        self._channel.setblocking(False)

    async def carry_out(self, order: Order) -> Report:
        loop = asyncio.get_running_loop()
        line = bytearray()
        with suppress(ConnectionError):
            await loop.sock_sendall(self._channel, json.dumps(order).encode() + b"\n")
            while data := await loop.sock_recv(self._channel, 2**18):
                line += data
                if line.endswith(b"\n"):
                    report: Report = json.loads(line)
                    return report
        raise Mendable("the process that watches a job ended before the job did. Resume to run it again.")

    def dismiss(self) -> None:
        """Returns once its job's processes are gone, so that their folders can be removed."""
        self._channel.shutdown(socket.SHUT_WR)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        self._channel.close()


_idle: list[_Warden] = []


@lru_cache(maxsize=8)
def _free_cores(_: asyncio.AbstractEventLoop) -> tuple[asyncio.Lock, asyncio.Semaphore, int]:
    return asyncio.Lock(), asyncio.Semaphore(usable()), usable()


@asynccontextmanager
async def core(count: int = 1, *, alone: bool = False) -> AsyncIterator[None]:
    """Waits for so many cores or, with `alone`, for all of them. Its holder must not wait for another."""
    gathering, free, most = _free_cores(asyncio.get_running_loop())
    # In this order, whoever has its cores waits for nothing else.
    async with turns.turn(alone=alone), AsyncExitStack() as held:
        async with gathering:
            for _ in range(min(count, most)):
                await held.enter_async_context(free)
        yield


async def run(order: Order, *, has_core: bool = False, count: int = 1) -> Report:
    """Cancelling it kills the command."""
    async with nullcontext() if has_core else core(count):
        while _idle and _idle[-1].process.poll() is not None:
            _idle.pop().dismiss()
        keeper = _idle.pop() if _idle else _Warden()
        try:
            report = await keeper.carry_out(order)
        except BaseException:
            keeper.dismiss()
            raise
        _idle.append(keeper)
    if report["status"].startswith("not started"):
        raise Mendable(f"{Path(order['arguments'][0]).name} was {report['status']}")
    return report
