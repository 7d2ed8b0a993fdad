"""What `run` prints, as it prints it. What a listener is too slow for is dropped, and the job never waits."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from labwright.contracts import subjects
from labwright.infra.streams import Streams, TransportError

POLL_SECONDS = 0.25
PIPE_BYTES = 2**16
_listener: ContextVar[Callable[[bytes], Awaitable[None]] | None] = ContextVar("listener", default=None)


@contextmanager
def published(streams: Streams, run: str, step: str, also: Callable[[bytes], object] = len) -> Iterator[None]:
    async def publish(data: bytes) -> None:
        also(data)
        await say(streams, run, step, data)

    token = _listener.set(publish)
    try:
        yield
    finally:
        _listener.reset(token)


async def say(streams: Streams, run: str, step: str, data: bytes) -> None:
    with suppress(TransportError):
        await streams.client.publish(subjects.output(run, step), data)


@asynccontextmanager
async def pipe(path: Path) -> AsyncIterator[Path | None]:
    """For the warden to write to, if anybody listens."""
    if (listener := _listener.get()) is None:
        yield None
        return
    os.mkfifo(path)
    reader = os.open(path, os.O_RDWR | os.O_NONBLOCK)

    async def pass_on() -> None:
        with suppress(BlockingIOError):
            await listener(os.read(reader, PIPE_BYTES))

    async def follow() -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await pass_on()

    following = asyncio.create_task(follow())
    try:
        yield path
        await pass_on()
    finally:
        following.cancel()
        os.close(reader)
