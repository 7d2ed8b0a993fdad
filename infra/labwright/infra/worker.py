"""Takes requests from the log and writes each one's answer once, however often it is delivered."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

import structlog
from faststream import AckPolicy
from faststream.nats import JStream, NatsBroker, NatsMessage, PullSub
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import NotFoundError

from labwright.contracts import subjects
from labwright.contracts.base import Answer, Request, StepFailed
from labwright.contracts.lifecycle import RunStarted
from labwright.infra import control
from labwright.infra.entries import Entry
from labwright.infra.errors import BadInput, Interrupted, Mendable, StepError
from labwright.infra.log import STREAM, Log, TransportError, delivered, note_transport_error
from labwright.infra.work import Handlers, Work

ACK_WAIT_SECONDS = 30
HEARTBEAT_SECONDS = 5
RETRY_SECONDS = 2  # How soon a paused run's step is offered again.
ATTEMPTS = 3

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

    def __init__(self, log: Log, url: str, scope: Scope) -> None:
        self.log = log
        self.scope = scope
        self.stopping = asyncio.Event()
        self._broker = NatsBroker(url, logger=None, error_cb=note_transport_error, graceful_timeout=0.01)
        self._durables: list[str] = []
        self._tasks: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._starts: dict[str, RunStarted] = {}
        self.replies: dict[str, Callable[[bytes], Awaitable[bytes]]] = {}  # To requests that are not stored.

    def consume(self, name: str, subject: str, slots: int, take: Callable[[Entry], Awaitable[None]]) -> None:
        """Calls `take` for each entry, `slots` at a time. An entry that it leaves unfinished comes again."""
        durable = f"{self.scope.name}_{name}"
        self._durables.append(durable)
        busy: set[asyncio.Task[None]] = set()
        config = api.ConsumerConfig(
            ack_wait=ACK_WAIT_SECONDS,
            max_ack_pending=100_000,
            deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=self.scope.after + 1,
        )

        async def ignore_body(_: object) -> None:
            return None

        # One FastStream worker, which returns only when a slot is free: its own pool would prefetch
        # a message that gets no heartbeat.
        @self._broker.subscriber(
            subject,
            stream=JStream(STREAM, declare=False),
            durable=durable,
            pull_sub=PullSub(batch_size=1),
            ack_policy=AckPolicy.MANUAL,
            config=config,
            decoder=ignore_body,
            no_reply=True,
        )
        async def receive(message: NatsMessage) -> None:
            raw = message.raw_message
            key = (durable, raw.metadata.sequence.stream)
            if self.stopping.is_set() or key in self._tasks:
                return
            task = self._tasks[key] = asyncio.create_task(_deliver(raw, take))
            busy.add(task)
            task.add_done_callback(busy.discard)
            task.add_done_callback(lambda _: self._tasks.pop(key))
            if len(busy) >= slots:
                await asyncio.wait(busy, return_when=asyncio.FIRST_COMPLETED)

    def serve(self, handlers: Handlers) -> None:
        subject = subjects.request(self.scope.run or "*", "*", handlers.service, ">")
        self.consume(handlers.service, subject, handlers.slots, lambda entry: self._answer(handlers, entry))

    async def start_of(self, run: str) -> RunStarted | None:
        started = self._starts.get(run) or await control.start_of(self.log, run)
        if started and (started.problem or not started.drafts_problem):  # Nothing in it can change any more.
            self._starts[run] = started
        return started

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Consumes until the block ends, and then abandons what `drain` has not waited for."""
        await self._forget_own_consumers()
        replying = AsyncExitStack()
        for subject, reply in self.replies.items():  # First, since the very first step may ask.
            await replying.enter_async_context(self.log.replying(subject, reply))
        await self._broker.start()
        await self.log.announce(self.scope.name)
        try:
            yield
        finally:
            self.stopping.set()
            for task in self._tasks.values():
                task.cancel()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)
            await replying.aclose()
            with suppress(TransportError, OSError):
                await self._broker.stop()
                await self._forget_own_consumers()

    async def drain(self) -> None:
        """Starts nothing new, and waits until the model calls and jobs in flight are recorded."""
        self.stopping.set()
        while self._tasks:
            await asyncio.wait(self._tasks.values())

    async def _forget_own_consumers(self) -> None:
        # A command is its run's only worker, so it need not wait for a dead one's deliveries to expire.
        for durable in self._durables if self.scope.run else ():
            with suppress(NotFoundError):
                await self.log.jetstream.delete_consumer(STREAM, durable)

    async def _answer(self, handlers: Handlers, entry: Entry) -> None:
        subject = subjects.answer(entry.run, handlers.service, entry.step)
        started = await self.start_of(entry.run)
        if started is None or await self.log.last(subject):
            return
        gate = await control.gate_of(self.log, started)
        if gate.state == "finished" or not self.scope.covers(gate):
            return
        if gate.state != "open":
            raise Interrupted
        structlog.contextvars.bind_contextvars(service=handlers.service, run=entry.run, step=entry.step)
        request = entry.event
        answer: Answer = StepFailed(reason=f"{handlers.service} cannot answer {request.type}")
        if isinstance(request, Request) and type(request) in handlers.by_request:
            if draft := getattr(request, "draft", None):
                started = started.with_problem(draft)
            work = Work(self.log, handlers.service, started, entry.step, request, self.stopping)
            answer = await _attempt(handlers, work)
        await self.log.once(subject, answer)
        logger.info("answered", answer=answer.type)


async def _attempt(handlers: Handlers, work: Work) -> Answer:
    for _ in range(ATTEMPTS):
        try:
            return await handlers.by_request[type(work.request)](work, work.request)
        except (StepError, BadInput) as error:
            return StepFailed(reason=str(error))
        except (Interrupted, TransportError):
            raise
        except (Mendable, OSError) as error:
            await control.pause(work.log, work.started, work.service, str(error) or repr(error))
            raise Interrupted from error
        except Exception as error:
            logger.exception("attempt failed")
            reason = f"{type(error).__name__}: {error}"
    return StepFailed(reason=reason[:2000])


async def _deliver(message: Msg, take: Callable[[Entry], Awaitable[None]]) -> None:
    async def beat() -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            with suppress(TransportError):
                await message.in_progress()

    heartbeat = asyncio.create_task(beat())
    try:
        await take(delivered(message))
        await message.ack()
    except (Interrupted, TransportError) as error:
        if not isinstance(error, Interrupted):
            logger.warning("the log did not answer; the step will be offered again", error=repr(error))
        with suppress(TransportError):
            await message.nak(delay=RETRY_SECONDS)
    finally:
        heartbeat.cancel()
