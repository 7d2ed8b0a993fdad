"""The append-only log, on one JetStream stream."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import datetime

import nats
import nats.errors
import structlog
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import APIError, NotFoundError

from labwright.contracts import subjects
from labwright.contracts.base import Event
from labwright.infra.entries import Entry
from labwright.infra.errors import Mendable
from labwright.infra.object_store import NatsArtifacts

STREAM = "LABWRIGHT"
WRONG_LAST_SEQUENCE = 10071
TIMEOUT_SECONDS = 30  # Long enough for a machine whose cores are all running jobs.
TransportError = nats.errors.Error


class Log:
    """Appends and reads events."""

    def __init__(self, client: Client, artifacts: NatsArtifacts, closed: asyncio.Event) -> None:
        self.artifacts = artifacts
        self.closed = closed
        self._client = client
        self.jetstream = client.jetstream(timeout=TIMEOUT_SECONDS)

    async def append(self, subject: str, event: Event, *, after: int | None = None) -> bool:
        """Appends; with `after`, only if that is the sequence of the subject's last entry (0 for none)."""
        headers = None if after is None else {api.Header.EXPECTED_LAST_SUBJECT_SEQUENCE.value: str(after)}
        try:
            await self.jetstream.publish(subject, event.model_dump_json().encode(), headers=headers)
        except APIError as error:
            if error.err_code == WRONG_LAST_SEQUENCE:
                return False
            raise
        return True

    async def once(self, subject: str, event: Event) -> bool:
        """Appends unless the subject already has an entry."""
        return await self.append(subject, event, after=0)

    async def last(self, subject: str) -> Entry | None:
        try:
            return _stored(await self.jetstream.get_last_msg(STREAM, subject))
        except NotFoundError:
            return None

    async def next(self, subject: str, after: int) -> Entry | None:
        try:
            return _stored(await self.jetstream.get_msg(STREAM, seq=after + 1, subject=subject, next=True))
        except NotFoundError:
            return None

    async def follow(self, subject: str, after: int = 0) -> AsyncGenerator[Entry, None]:
        """Every entry past a sequence, in order, without end. Close it with `aclosing`."""
        config = api.ConsumerConfig(
            deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE, opt_start_seq=after + 1
        )
        subscription = await self.jetstream.subscribe(
            subject, stream=STREAM, ordered_consumer=True, config=config
        )
        try:
            async for message in subscription.messages:
                yield delivered(message)
        finally:
            with suppress(TransportError):
                await subscription.unsubscribe()
        raise nats.errors.ConnectionClosedError

    async def read(self, subject: str, after: int = 0) -> list[Entry]:
        """Every entry past a sequence that is stored now."""
        entries: list[Entry] = []
        last = await self.last(subject)
        if last and last.sequence > after:
            async with aclosing(self.follow(subject, after)) as following:
                async for entry in following:
                    entries.append(entry)
                    if entry.sequence >= last.sequence:
                        break
        return entries

    async def first(self, subject: str, after: int = 0) -> Entry:
        """The first entry past a sequence, as soon as there is one."""
        async with aclosing(self.follow(subject, after)) as following:
            return await anext(following)

    async def announce(self, worker: str) -> None:
        """Makes `is_present` true for as long as this connection lives."""

        async def reply(message: Msg) -> None:
            await message.respond(b"")

        await self._client.subscribe(subjects.presence(worker), cb=reply)
        await self._client.flush()

    async def is_present(self, worker: str) -> bool:
        try:
            with suppress(nats.errors.TimeoutError):  # It is there, but busy.
                await self._client.request(subjects.presence(worker), timeout=1)
        except nats.errors.NoRespondersError:
            return False
        return True

    async def request(self, subject: str, data: bytes, seconds: float) -> bytes | None:
        """The reply of whoever is `replying`, or None if nobody is. Raises `TimeoutError`."""
        try:
            return (await self._client.request(subject, data, timeout=seconds)).data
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

        subscription = await self._client.subscribe(subject, queue="replicas", cb=take)
        await self._client.flush()
        try:
            yield
        finally:
            with suppress(TransportError):
                await subscription.unsubscribe()
            for task in tasks:
                task.cancel()


def delivered(message: Msg) -> Entry:
    metadata = message.metadata
    return Entry(message.subject, _time(metadata.timestamp), message.data, metadata.sequence.stream)


def _stored(message: api.RawStreamMsg) -> Entry:
    return Entry(message.subject or "", _time(message.time), message.data or b"", message.seq or 0)


def _time(moment: datetime | None) -> str:
    # Whole seconds: nats-py rounds the fraction differently for fetched and delivered messages.
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ") if moment else ""


async def note_transport_error(error: Exception) -> None:
    structlog.get_logger().info("nats", error=repr(error))


@asynccontextmanager
async def open_log(url: str, *, reconnect: bool = False) -> AsyncIterator[Log]:
    """Connects, and creates the stream and the object store, or adds the subjects that they lack."""
    closed = asyncio.Event()

    async def on_closed() -> None:
        closed.set()

    try:
        client = await asyncio.wait_for(
            nats.connect(
                url,
                allow_reconnect=reconnect,
                max_reconnect_attempts=-1 if reconnect else 1,
                error_cb=note_transport_error,
                closed_cb=on_closed,
            ),
            TIMEOUT_SECONDS / 3,
        )
    except (TransportError, OSError) as error:
        raise Mendable(
            f"cannot connect to NATS at {url.rpartition('@')[2]}: {error or 'no answer'}"
        ) from error
    try:
        jetstream = client.jetstream(timeout=TIMEOUT_SECONDS)
        try:
            config = (await jetstream.stream_info(STREAM)).config
        except NotFoundError:
            await jetstream.add_stream(name=STREAM, subjects=subjects.STREAM_SUBJECTS, deny_delete=True)
        else:
            present = config.subjects or []
            if missing := [subject for subject in subjects.STREAM_SUBJECTS if subject not in present]:
                await jetstream.update_stream(config, subjects=[*present, *missing])
        yield Log(client, await NatsArtifacts.open(jetstream), closed)
    finally:
        with suppress(TransportError, OSError):
            await client.close()
