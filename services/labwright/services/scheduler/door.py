"""The one way out of a sandbox: a port on its own loopback that leads to a handler of ours."""

import asyncio
import shlex
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from labwright.services.scheduler.interpreter import INTERPRETER
from labwright.services.scheduler.sandbox import Mount

Visit = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


@asynccontextmanager
async def attending(
    visit: Visit,
) -> AsyncIterator[Callable[[asyncio.StreamReader, asyncio.StreamWriter], None]]:
    """A server's callback, whose visits end with the block."""
    visits: set[asyncio.Task[None]] = set()

    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            try:
                await visit(reader, writer)
            finally:
                writer.close()

    def admit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        visits.add(task := asyncio.create_task(attend(reader, writer)))
        task.add_done_callback(visits.discard)

    try:
        yield admit
    finally:
        for task in visits:
            task.cancel()
        await asyncio.gather(*visits, return_exceptions=True)


@asynccontextmanager
async def door(visit: Visit) -> AsyncIterator[Mount]:
    """Give the mount to a command that `through_door` made. `visit` gets each of its connections."""
    # Not in the cache, whose path may be too long for a socket's.
    with tempfile.TemporaryDirectory(prefix="labwright-door-") as name:
        shutil.copy(Path(__file__).with_name("doorman.py"), name)
        async with attending(visit) as admit:
            server = await asyncio.start_unix_server(admit, Path(name, "socket"), backlog=1024)
            try:
                yield Mount("door", Path(name))
            finally:
                server.close()


def through_door(command: str) -> str:
    """The command finds the port's `http://` address in `$LABWRIGHT_DOOR_URL`."""
    python = shlex.quote(str(INTERPRETER))  # The environment's own may be of any age.
    return f'exec {python} -I -S "$LABWRIGHT_DOOR/doorman.py" {shlex.quote(command)}'
