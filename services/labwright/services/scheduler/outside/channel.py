"""Lines of JSON to and from a sandboxed agent's standard streams, and the transcript made of them."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from labwright.infra.text import clipped

LINE_BYTES = 32 * 2**20
ENTRY_CHARACTERS = 20_000
MOST_ENTRIES = 5_000


class AgentFailed(Exception):
    """The agent reported an error, or broke its protocol."""


@dataclass
class Transcript:
    """What the agent said and did, in one form for every protocol."""

    entries: list[str] = field(default_factory=list)
    _taken: int = 0

    def add(self, kind: str, content: object) -> None:
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        if text.strip() and len(self.entries) < MOST_ENTRIES:
            self.entries.append(f"[{kind}] {clipped(text.strip(), ENTRY_CHARACTERS)}\n")

    def news(self) -> str:
        taken, self._taken = self._taken, len(self.entries)
        return "".join(self.entries[taken:])


@dataclass(frozen=True)
class Channel:
    """It gives no sign of the agent's end. Whoever waits on it must watch the process too."""

    descriptors: tuple[tuple[int, str, int], ...]
    _reader: asyncio.StreamReader
    _writer: asyncio.WriteTransport

    async def send(self, message: dict[str, Any]) -> None:
        if self._writer.get_write_buffer_size() > LINE_BYTES:
            raise AgentFailed("it does not read its input")
        self._writer.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        while True:
            with suppress(ValueError, RecursionError):  # Some agents print a banner.
                if not (line := await self._reader.readline()):
                    return None
                if isinstance(message := json.loads(line), dict):
                    return message

    async def close(self) -> None:
        self._writer.close()


@asynccontextmanager
async def open_channel(folder: Path) -> AsyncIterator[Channel]:
    """Named pipes, since it is the warden that starts the process. No sandbox may see the folder."""
    loop = asyncio.get_running_loop()
    given, printed = folder / "stdin", folder / "stdout"
    os.mkfifo(given)
    os.mkfifo(printed)
    reader = asyncio.StreamReader(LINE_BYTES)
    with ExitStack() as stack:
        # We hold both ends of each, so that neither breaks before the agent has opened its own.
        stack.callback(os.close, os.open(given, os.O_RDONLY | os.O_NONBLOCK))
        writer, _ = await loop.connect_write_pipe(asyncio.Protocol, given.open("wb", 0))
        stack.callback(writer.close)
        source, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), printed.open("r+b", 0)
        )
        stack.callback(source.close)
        yield Channel(((0, str(given), os.O_RDONLY), (1, str(printed), os.O_WRONLY)), reader, writer)
