"""Takes requests from the log and writes each one's answer once, however often it is delivered."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

import structlog

from labwright.contracts import subjects
from labwright.contracts.base import Answer, Request, StepFailed
from labwright.contracts.lifecycle import RunStarted
from labwright.infra import control, meters, tracing
from labwright.infra.entries import Entry
from labwright.infra.errors import BadInput, Interrupted, Mendable, StepError
from labwright.infra.leases import Lease, Taken, takeover_seconds
from labwright.infra.log import IMPORTED, Log, TransportError
from labwright.infra.models.providers import without_keys
from labwright.infra.queues import Queue, Take, poison
from labwright.infra.work import Chore, Handlers, Work

ATTEMPTS = 3
MOST_DEATHS = 5  # Replicas that may fall silent on one step, before it counts as their cause.
KEPT_RUNS = 256
GAUGE_SECONDS = 5

logger = structlog.get_logger()


@dataclass(frozen=True)
class Scope:
    """Which runs a process works on: one, for a command, or all that were given to the lab."""

    run: str | None = None
    after: int = 0

    @property
    def name(self) -> str:
        return control.worker_name(self.run)

    def covers(self, gate: control.Gate) -> bool:
        return self.run is not None or gate.terms is None or gate.terms.host == "lab"


class Worker:
    """A process's consumers."""

    def __init__(self, log: Log, scope: Scope) -> None:
        self.log = log
        self.scope = scope
        self.stopping = asyncio.Event()
        self._queues: list[Queue] = []
        self._pulls: list[asyncio.Task[None]] = []
        self._starts: dict[str, RunStarted] = {}
        self.chores: list[Chore] = []
        self.replies: dict[str, Callable[[bytes], Awaitable[bytes]]] = {}  # To requests that are not stored.

    def consume(
        self, service: str, name: str, subject: str, slots: int, take: Take, *, is_fair: bool = False
    ) -> None:
        """Calls `take` for each entry, `slots` at a time. An entry that it leaves unfinished comes again."""
        durable, is_lab = f"{self.scope.name}_{name}", self.scope.run is None
        self._queues.append(
            Queue(
                self.log, service, durable, subject, self.scope.after, slots, take, is_lab, is_fair and is_lab
            )
        )

    def serve(self, handlers: Handlers) -> None:
        service = handlers.service
        self.chores += handlers.chores
        subject = subjects.request(self.scope.run or "*", "*", service, ">")
        self.consume(service, service, subject, handlers.slots, partial(self._answer, handlers), is_fair=True)

    @property
    def is_alive(self) -> bool:
        return not self.log.closed.is_set() and (
            self.stopping.is_set() or not any(each.done() for each in self._pulls)
        )

    @property
    def is_ready(self) -> bool:
        return bool(self._pulls) and not self.stopping.is_set() and self.log.streams.client.is_connected

    async def start_of(self, run: str) -> RunStarted | None:
        if started := self._starts.get(run) or await control.start_of(self.log, run):
            if len(self._starts) > KEPT_RUNS:
                self._starts.clear()
            if started.problem or not started.drafts_problem:  # Nothing in it can change any more.
                self._starts[run] = started
        return started

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Consumes until the block ends, and then abandons what `drain` has not waited for."""
        await self._forget_own_consumers()
        replying = AsyncExitStack()
        for subject, reply in self.replies.items():  # First, since the very first step may ask.
            await replying.enter_async_context(self.log.replying(subject, reply))
        for queue in self._queues:
            await queue.create()
        self._pulls = [asyncio.create_task(queue.pull()) for queue in self._queues]
        chores = [
            asyncio.create_task(each) for each in (self._gauge(), *(chore(self.log) for chore in self.chores))
        ]
        await self.log.announce(self.scope.name)
        try:
            yield
        finally:
            self.stopping.set()
            tasks = [*chores, *self._pulls, *self._busy()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await replying.aclose()
            with suppress(TransportError, OSError):
                await self._forget_own_consumers()

    async def drain(self) -> None:
        """Starts nothing new, and waits until the model calls and jobs in flight are recorded."""
        self.stopping.set()
        for pull in self._pulls:
            pull.cancel()
        while busy := self._busy():
            await asyncio.wait(busy)

    def _busy(self) -> list[asyncio.Task[None]]:
        return [task for queue in self._queues for task in queue.busy]

    async def _gauge(self) -> None:
        while tracing.is_exported():
            for queue in self._queues:
                with suppress(TransportError):
                    meters.level("labwright.queue.waiting", await queue.waiting(), queue=queue.durable)
                meters.level("labwright.queue.in_hand", len(queue.busy), queue=queue.durable)
            await asyncio.sleep(GAUGE_SECONDS)

    async def _forget_own_consumers(self) -> None:
        # A command is its run's only worker, so it need not wait for a dead one's deliveries to expire.
        for queue in self._queues if self.scope.run else ():
            await queue.delete()

    async def _answer(self, handlers: Handlers, entry: Entry) -> bool:
        service = handlers.service
        subject = subjects.answer(entry.run, service, entry.step)
        started = None if IMPORTED in entry.headers else await self.start_of(entry.run)
        if started is None or await self.log.last(subject):
            return False
        gate = await control.gate_of(self.log, started)
        if gate.state == "finished" or not self.scope.covers(gate):
            return False
        if gate.state != "open" or self.stopping.is_set():
            raise Interrupted
        async with self._leased(service, started, entry) as lease:
            if lease and await self.log.last(subject):  # Its last holder has just answered.
                return False
            with tracing.step(started, service, entry) as span:
                began, answer = time.monotonic(), await self._work(handlers, started, entry, lease)
                await self.log.once(subject, answer)
                span.set_attribute("labwright.answer", answer.type)
                labels = {"service": service, "request": entry.event.type, "answer": answer.type}
                meters.record("labwright.step.duration", time.monotonic() - began, **labels)
                logger.info("answered", answer=answer.type)
        return True

    async def _work(
        self, handlers: Handlers, started: RunStarted, entry: Entry, lease: Lease | None
    ) -> Answer:
        request, reason = entry.event, f"{handlers.service} cannot answer {entry.event.type}"
        if isinstance(request, Request) and type(request) in handlers.by_request:
            if draft := getattr(request, "draft", None):
                started = started.with_problem(draft)
            work = Work(self.log, handlers.service, started, entry.step, request, self.stopping, lease)
            for _ in range(ATTEMPTS):
                try:
                    return await handlers.by_request[type(request)](work, request)
                except (StepError, BadInput) as error:
                    return StepFailed(reason=without_keys(str(error)))
                except (Interrupted, TransportError):
                    raise
                except (Mendable, OSError) as error:
                    await control.pause(
                        self.log, started, work.service, without_keys(str(error) or repr(error))
                    )
                    raise Interrupted from error
                except Exception as error:
                    logger.exception("attempt failed")
                    reason = without_keys(f"{type(error).__name__}: {error}")[:2000]
        await poison(self.log, handlers.service, entry, reason)
        return StepFailed(reason=reason)

    @asynccontextmanager
    async def _leased(self, service: str, started: RunStarted, entry: Entry) -> AsyncIterator[Lease | None]:
        """A command is its run's only worker, and needs none."""
        if self.scope.run:
            yield None
            return
        lease = Lease(self.log.streams, service, entry.run, entry.step)
        await lease.take()

        async def renew() -> None:
            with suppress(Taken):
                while True:
                    await asyncio.sleep(takeover_seconds() / 12)
                    with suppress(TransportError):
                        await lease.keep()

        renewal = asyncio.create_task(renew())
        try:
            if lease.deaths >= MOST_DEATHS:
                reason = f"{lease.deaths} replicas of {service} died on the step {entry.step}"
                await poison(self.log, service, entry, reason)
                await control.pause(self.log, started, service, f"{reason}. It may need more memory.")
                raise Interrupted
            yield lease
        except (Interrupted, asyncio.CancelledError):
            with suppress(TransportError, TimeoutError):
                await asyncio.wait_for(lease.release(), takeover_seconds() / 6)
            raise
        finally:
            renewal.cancel()
