"""Takes a consumer's messages, a few at a time, and leaves those that it cannot finish to another replica."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import structlog
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import BadRequestError, NotFoundError

from labwright.contracts import subjects
from labwright.contracts.operations import MessagePoisoned
from labwright.infra import meters
from labwright.infra.entries import Entry
from labwright.infra.errors import Interrupted
from labwright.infra.leases import takeover_seconds
from labwright.infra.log import Log, TransportError, delivered
from labwright.infra.models.providers import without_keys
from labwright.infra.provision import LOG
from labwright.infra.streams import keeping_cancellation

PULL_SECONDS = 2.0
RETRY_SECONDS = 2  # How soon a step is offered again. In a lab, that grows to the takeover time.
MOST_FAULTS = 5

logger = structlog.get_logger()
Take = Callable[[Entry], Awaitable[object]]  # Its result is true if there was work to do.


async def poison(log: Log, service: str, entry: Entry, reason: str) -> None:
    logger.error("gave up on a message", subject=entry.subject, reason=reason)
    meters.count("labwright.poisoned", 1, service=service)
    event = MessagePoisoned(
        subject=entry.subject, sequence=entry.sequence, reason=without_keys(reason)[:2000]
    )
    await log.append(subjects.poison(service), event)


@dataclass
class Queue:
    """With `is_fair`, every other free slot goes to the runs in turn, whatever their place in the queue.

    Such a step is taken before its message comes, so `take` must hold a lease. The message stays in the
    queue, which makes this safe to lose.
    """

    log: Log
    service: str
    durable: str
    subject: str
    after: int
    slots: int
    take: Take
    is_lab: bool
    is_fair: bool = False
    busy: set[asyncio.Task[None]] = field(default_factory=set)
    _in_hand: set[int] = field(default_factory=set)
    _faults: dict[int, int] = field(default_factory=dict)
    _heard: OrderedDict[str, dict[str, None]] = field(default_factory=OrderedDict)  # Requests, by run.

    async def create(self) -> None:
        config = api.ConsumerConfig(
            durable_name=self.durable,
            filter_subject=self.subject,
            ack_wait=takeover_seconds(),
            max_ack_pending=100_000,
            deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=self.after + 1,
        )
        try:
            await self.log.streams.patiently(lambda: self.log.jetstream.add_consumer(LOG, config))
        except BadRequestError:  # It exists, with a setting that cannot be changed.
            await self.waiting()

    async def delete(self) -> None:
        with suppress(NotFoundError):
            await self.log.jetstream.delete_consumer(LOG, self.durable)

    async def waiting(self) -> int:
        info = await self.log.streams.patiently(lambda: self.log.jetstream.consumer_info(LOG, self.durable))
        return info.num_pending or 0

    async def pull(self) -> None:
        """It asks for a message only when a slot is free, so that none waits here unseen."""
        subscription = await self.log.jetstream.pull_subscribe_bind(self.durable, LOG)
        has_backlog = False
        try:
            async with self.log.listening(self.subject, self._hear) if self.is_fair else nullcontext():
                while not self.log.closed.is_set():
                    await self._free_slot()
                    if has_backlog and self._heard:
                        self._start(self._take_in_turn())
                        await self._free_slot()
                    try:
                        with keeping_cancellation():
                            (message,) = await subscription.fetch(1, PULL_SECONDS)
                    except (TransportError, TimeoutError) as error:
                        await asyncio.sleep(0 if isinstance(error, TimeoutError) else 0.2)
                        continue
                    if not (has_backlog := bool(message.metadata.num_pending)):
                        self._heard.clear()
                    self._heard.get(subjects.split(message.subject)[0], {}).pop(message.subject, None)
                    if (sequence := message.metadata.sequence.stream) not in self._in_hand:
                        self._in_hand.add(sequence)
                        self._start(self._deliver(message))
        finally:
            with suppress(TransportError):
                await subscription.unsubscribe()

    async def _hear(self, message: Msg) -> None:
        self._heard.setdefault(subjects.split(message.subject)[0], {})[message.subject] = None

    async def _free_slot(self) -> None:
        while len(self.busy) >= self.slots:
            await asyncio.wait(self.busy, return_when=asyncio.FIRST_COMPLETED)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self.busy.add(task := asyncio.create_task(work))
        task.add_done_callback(self.busy.discard)

    async def _take_in_turn(self) -> None:
        while self._heard:
            run, requests = self._heard.popitem(last=False)
            if (subject := next(iter(requests), None)) is None:
                continue
            del requests[subject]
            self._heard[run] = requests
            # Whatever goes wrong here goes wrong again when the message comes, and is dealt with then.
            with suppress(Exception):
                if (entry := await self.log.last(subject)) and await self.take(entry):
                    return

    async def _deliver(self, message: Msg) -> None:
        async def beat() -> None:
            while True:
                await asyncio.sleep(takeover_seconds() / 6)
                with suppress(TransportError):
                    await message.in_progress()

        heartbeat, entry = asyncio.create_task(beat()), delivered(message)
        try:
            with suppress(TransportError):
                if await self._is_done(entry):
                    await message.ack()
                else:
                    again = RETRY_SECONDS * (message.metadata.num_delivered if self.is_lab else 1)
                    await message.nak(delay=min(again, takeover_seconds()))
        finally:
            heartbeat.cancel()
            self._in_hand.discard(entry.sequence)

    async def _is_done(self, entry: Entry) -> bool:
        try:
            await self.take(entry)
        except Interrupted:
            return False
        except TransportError as error:
            logger.warning("the log did not answer; the step will be offered again", error=repr(error))
            return False
        except Exception as error:
            logger.exception("a message could not be handled", subject=entry.subject)
            self._faults[entry.sequence] = self._faults.get(entry.sequence, 0) + 1
            if self._faults[entry.sequence] < MOST_FAULTS:
                return False
            await poison(self.log, self.service, entry, f"{type(error).__name__}: {error}")
        self._faults.pop(entry.sequence, None)
        return True
