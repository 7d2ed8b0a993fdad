"""Runs services in this process: all of them for one run, or any of them as a standing lab."""

import asyncio
import importlib
import signal
from collections.abc import Callable, Collection, Coroutine, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import replace
from typing import Any, get_args

from labwright.contracts import subjects
from labwright.contracts.base import Service
from labwright.infra import control
from labwright.infra.entries import Entry
from labwright.infra.errors import Mendable
from labwright.infra.ledger import DOLLARS, JOB_SECONDS
from labwright.infra.log import Log
from labwright.infra.worker import Scope, Worker
from labwright.services.conductor.handlers import conduct
from labwright.services.conductor.intake import Policy
from labwright.services.memory.handlers import HANDLERS as DISTILLING
from labwright.services.memory.recalling import Memory
from labwright.tools.summary import Summary

SERVICES: tuple[Service, ...] = get_args(Service)
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
DRAINING = "Finishing the model calls and jobs in flight. Ctrl-C again abandons them."
CONNECTION_LOST = "the connection to NATS was lost; all recorded work is kept"


def assemble(
    log: Log,
    scope: Scope,
    services: Collection[Service],
    policy: Policy | None = None,
    slots: int | None = None,
) -> Worker:
    worker = Worker(log, scope)
    for service in services:
        handlers = importlib.import_module(f"labwright.services.{service}.handlers").HANDLERS
        worker.serve(replace(handlers, slots=slots or handlers.slots))
        if service == "conductor":
            conduct(worker, policy)
        elif service == "memory":
            worker.replies[subjects.queries(scope.name)] = Memory(log).reply
    if "ideation" in services and "memory" not in services:
        # A study waits for its distilling, which needs no index, so it must not depend on memory being up.
        worker.serve(DISTILLING)
    return worker


async def host_run(
    log: Log, summary: Summary, show: Callable[[Entry], None], say: Callable[[str], None]
) -> None:
    """Works on one run until it finishes or pauses. The caller holds the run's lock."""
    run = summary.run
    with _stop_requests() as stops:
        say(f"Run {run}. Ctrl-C pauses it.")
        # Nobody else works on this run, so whatever is still reserved was cut off.
        await DOLLARS.recover(log, run, {name: call.cost for name, call in summary.calls.items()}.get)
        await JOB_SECONDS.recover(log, run, lambda _: None)
        # The last event, which started or resumed the run, wakes the conductor.
        oldest = min([summary.sequence, *summary.open_steps.values()])
        worker = assemble(log, Scope(run, oldest - 1), SERVICES)
        async with worker.running():
            if not await _unless_stopped(log, stops, follow(log, summary, show)):
                await control.pause(log, summary.started, subjects.USER, "stopped by Ctrl-C or a signal")
            if not summary.finished:
                await _drain(worker, stops, say)


async def host_lab(worker: Worker, ready: Callable[[], None], say: Callable[[str], None]) -> None:
    """Serves until a signal comes. Open steps wait in the log for the next start."""
    with _stop_requests() as stops:
        async with worker.running():
            ready()
            await _unless_stopped(worker.log, stops, asyncio.Event().wait())
            await _drain(worker, stops, say)


async def follow(log: Log, summary: Summary, show: Callable[[Entry], None]) -> None:
    """Keeps the summary current until the run finishes, pauses or waits for approval."""
    async with aclosing(log.follow(subjects.everything(summary.run), summary.sequence)) as entries:
        async for entry in entries:
            summary.add(entry)
            show(entry)
            if summary.is_still:
                return


async def _drain(worker: Worker, stops: asyncio.Queue[None], say: Callable[[str], None]) -> None:
    notice = asyncio.get_running_loop().call_later(1, say, DRAINING)
    await _unless_stopped(worker.log, stops, worker.drain())
    notice.cancel()


async def _unless_stopped(log: Log, stops: asyncio.Queue[None], work: Coroutine[Any, Any, object]) -> bool:
    """Whether the work ended before a signal came."""
    tasks = [asyncio.create_task(step) for step in (work, stops.get(), log.closed.wait())]
    done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    if log.closed.is_set():
        raise Mendable(CONNECTION_LOST)
    if tasks[0] in done:
        tasks[0].result()
    return tasks[0] in done


@contextmanager
def _stop_requests() -> Iterator[asyncio.Queue[None]]:
    loop = asyncio.get_running_loop()
    stops: asyncio.Queue[None] = asyncio.Queue()
    # `nohup` ignores SIGHUP on purpose.
    wanted = [
        number
        for number in STOP_SIGNALS
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN
    ]
    for number in wanted:
        loop.add_signal_handler(number, stops.put_nowait, None)
    try:
        yield stops
    finally:
        for number in wanted:
            loop.remove_signal_handler(number)
