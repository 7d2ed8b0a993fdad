"""The append-only log, on one JetStream stream."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import datetime

import nats.errors
from nats.aio.msg import Msg
from nats.js import api

from labwright.contracts import subjects
from labwright.contracts.base import Event
from labwright.infra import tracing
from labwright.infra.entries import Entry
from labwright.infra.object_store import NatsArtifacts
from labwright.infra.provision import LOG, provision
from labwright.infra.streams import Streams, connect, keeping_cancellation
from labwright.infra.streams import TransportError as TransportError

WRITTEN = "Labwright-Written"  # The time of an event that was copied from a bundle or a backup.
IMPORTED = "Labwright-Imported"  # No service works on such a run.
FEW = 16  # So many entries are fetched faster one by one than through a consumer.
POLL_SECONDS = 1.0
STALL_SECONDS = 10.0


class Log:
    """Appends and reads events."""

    def __init__(self, streams: Streams) -> None:
        self.streams = streams
        self.artifacts = NatsArtifacts(streams)
        self.closed = streams.closed
        self.jetstream = streams.jetstream

    async def append(self, subject: str, event: Event, *, after: int | None = None) -> bool:
        """Appends; with `after`, only if that is the sequence of the subject's last entry (0 for none)."""
        data = event.model_dump_json().encode()
        return await self.streams.publish(LOG, subject, data, after, tracing.headers()) is not None

    async def once(self, subject: str, event: Event) -> bool:
        """Appends unless the subject already has an entry."""
        return await self.append(subject, event, after=0)

    async def copy(self, entry: Entry, *, imported: bool) -> None:
        """With its bytes and its time, so that its run's seal still holds."""
        headers = {WRITTEN: entry.time} | ({IMPORTED: "true"} if imported else {})
        await self.streams.publish(LOG, entry.subject, entry.data, None, headers)

    async def last(self, subject: str) -> Entry | None:
        return _stored(await self.streams.last(LOG, subject))

    async def next(self, subject: str, after: int) -> Entry | None:
        return _stored(await self.streams.next(LOG, subject, after))

    async def follow(self, subject: str, after: int = 0) -> AsyncGenerator[Entry, None]:
        """Every entry past a sequence, in order, without end. Close it with `aclosing`."""
        config = api.ConsumerConfig(
            deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE, opt_start_seq=after + 1
        )
        subscription = await self.streams.patiently(
            lambda: self.jetstream.subscribe(subject, stream=LOG, ordered_consumer=True, config=config)
        )
        try:
            async for message in subscription.messages:
                yield delivered(message)
        finally:
            with suppress(TransportError):
                await subscription.unsubscribe()
        raise nats.errors.ConnectionClosedError

    async def scan(self, subject: str, after: int = 0) -> AsyncGenerator[Entry, None]:
        """Every entry past a sequence that is stored now."""
        last = None
        while last is None or after < last.sequence:
            for _ in range(FEW):
                if (entry := await self.next(subject, after)) is None:
                    return
                yield entry
                after = entry.sequence
            if (last := last or await self.last(subject)) is None or after >= last.sequence:
                return
            async with aclosing(self.follow(subject, after)) as following:
                while after < last.sequence:
                    try:
                        async with asyncio.timeout(STALL_SECONDS):
                            entry = await anext(following)
                    except TimeoutError:  # The server that had the consumer may be gone.
                        break
                    yield entry
                    after = entry.sequence

    async def read(self, subject: str, after: int = 0) -> list[Entry]:
        return [entry async for entry in self.scan(subject, after)]

    async def first(self, subject: str, after: int = 0) -> Entry:
        """The first entry past a sequence, as soon as there is one."""
        async with self.watching(subject) as wait:
            while not (entry := await self.next(subject, after)):
                await wait()
            return entry

    @asynccontextmanager
    async def watching(
        self, subject: str, poll: float = POLL_SECONDS
    ) -> AsyncIterator[Callable[[], Awaitable[None]]]:
        """Gives a wait that ends when something may have been stored there. It needs no consumer."""
        published, pause = asyncio.Event(), poll

        async def wake(_: Msg) -> None:
            published.set()

        async def wait() -> None:
            nonlocal pause
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await published.wait()
            # We hear of a message before the stream has stored it.
            pause = 0.002 if published.is_set() else min(2 * pause, poll)
            published.clear()

        async with self.listening(subject, wake):
            yield wait

    @asynccontextmanager
    async def listening(self, subject: str, hear: Callable[[Msg], Awaitable[None]]) -> AsyncIterator[None]:
        """To what is published from now on. Some may be missed."""
        subscription = await self.streams.client.subscribe(subject, cb=hear)
        try:
            yield
        finally:
            with suppress(TransportError):
                await subscription.unsubscribe()

    async def announce(self, worker: str) -> None:
        """Makes `is_present` true for as long as this connection lives."""

        async def reply(message: Msg) -> None:
            await message.respond(b"")

        await self.streams.client.subscribe(subjects.presence(worker), cb=reply)
        await self.streams.client.flush()

    async def is_present(self, worker: str) -> bool:
        try:
            with suppress(nats.errors.TimeoutError):  # It is there, but busy.
                await self.streams.client.request(subjects.presence(worker), timeout=1)
        except nats.errors.NoRespondersError:
            return False
        return True

    async def request(self, subject: str, data: bytes, seconds: float) -> bytes | None:
        """The reply of whoever is `replying`, or None if nobody is. Raises `TimeoutError`."""
        try:
            with keeping_cancellation():
                return (await self.streams.client.request(subject, data, timeout=seconds)).data
        except nats.errors.NoRespondersError:
            return None

    @asynccontextmanager
    async def replying(self, subject: str, reply: Callable[[bytes], Awaitable[bytes]]) -> AsyncIterator[None]:
        """Answers requests side by side. Replicas share them, and nothing is stored."""
        tasks: set[asyncio.Task[None]] = set()

        async def answer(message: Msg) -> None:
            with suppress(TransportError):
                await message.respond(await reply(message.data))

        async def take(message: Msg) -> None:
            tasks.add(task := asyncio.create_task(answer(message)))
            task.add_done_callback(tasks.discard)

        subscription = await self.streams.client.subscribe(subject, queue="replicas", cb=take)
        await self.streams.client.flush()
        try:
            yield
        finally:
            with suppress(TransportError):
                await subscription.unsubscribe()
            for task in tasks:
                task.cancel()


def delivered(message: Msg) -> Entry:
    metadata = message.metadata
    return _entry(
        message.subject, metadata.timestamp, message.data, metadata.sequence.stream, message.headers
    )


def _stored(message: api.RawStreamMsg | None) -> Entry | None:
    if message is None:
        return None
    return _entry(message.subject or "", message.time, message.data or b"", message.seq or 0, message.headers)


def _entry(
    subject: str, moment: datetime | None, data: bytes, sequence: int, headers: Mapping[str, str] | None
) -> Entry:
    # Whole seconds: nats-py rounds the fraction differently for fetched and delivered messages.
    time = moment.strftime("%Y-%m-%dT%H:%M:%SZ") if moment else ""
    return Entry(subject, (headers or {}).get(WRITTEN, time), data, sequence, headers or {})


@asynccontextmanager
async def open_log(url: str, *, reconnect: bool = False) -> AsyncIterator[Log]:
    async with connect(url, reconnect=reconnect) as streams:
        await provision(streams)
        yield Log(streams)
