"""Carries an agent's HTTP requests over the log to the coding service, which has the key."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field

import h11

from labwright.contracts import subjects
from labwright.contracts.steps.agents import AgentAnswered, AgentAsked
from labwright.infra.errors import BadInput, Interrupted, Mendable
from labwright.infra.log import TransportError
from labwright.infra.work import Work
from labwright.services.scheduler.outside.channel import Transcript
from labwright.services.scheduler.outside.live_folder import LiveFolder

BODY_BYTES = 32 * 2**20
HEADERS = (b"anthropic-version", b"anthropic-beta")
# Each request repeats the conversation. Cut at its messages, it adds to the store only what is new.
SEAM = re.compile(rb'(?="(?:role|system|systemInstruction|tools|metadata)":)')
MOST_PIECES = 2000


@dataclass
class Courier:
    """One session's requests, one at a time."""

    work: Work
    workspace: LiveFolder
    transcript: Transcript
    dismissed: asyncio.Event = field(default_factory=asyncio.Event)
    fault: Exception | None = None  # Ours, and so for the session to raise.
    _began: float = field(default_factory=time.monotonic)
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _calls: int = 0
    _missed: dict[tuple[bytes, bytes], AgentAnswered] = field(default_factory=dict)

    async def visit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = h11.Connection(h11.SERVER)
        with suppress(h11.ProtocolError):
            request = await _next_event(connection, reader)
            if not isinstance(request, h11.Request):
                return
            async with self._turn:  # Taken before the body is read, so that only one is in memory.
                status, content_type, body = await self._respond(request, connection, reader)
            headers = {"content-type": content_type, "content-length": str(len(body)), "connection": "close"}
            response = h11.Response(status_code=status, headers=list(headers.items()))
            writer.write((connection.send(response) or b"") + body)
            await writer.drain()

    async def _respond(
        self, request: h11.Request, connection: h11.Connection, reader: asyncio.StreamReader
    ) -> tuple[int, str, bytes]:
        body = bytearray()
        while isinstance(event := await _next_event(connection, reader), h11.Data):
            body += event.data
            if len(body) > BODY_BYTES:
                return 413, "text/plain", b""
        if request.method != b"POST":
            return 404, "text/plain", b""
        # An agent that tires of waiting hangs up and asks again. That must not be paid for again.
        key = request.target, bytes(body)
        answer = self._missed.get(key)
        try:
            if answer is None and not self.dismissed.is_set():
                answer = await self._carry(request, bytes(body))
                self._missed = {key: answer} if answer and reader.at_eof() else {}
            if answer:
                return answer.status, answer.content_type, await self.work.artifacts.get(answer.body)
        except (Interrupted, Mendable, TransportError, OSError) as error:
            self.fault = error
        self.dismissed.set()
        # An error would have the agent retry or give up, and either could change the workspace.
        return await asyncio.Future[tuple[int, str, bytes]]()

    async def _carry(self, request: h11.Request, body: bytes) -> AgentAnswered | None:
        work, artifacts = self.work, self.work.artifacts
        with suppress(BadInput):  # The agent may yet tidy up. Until then, the last snapshot stands.
            await self.workspace.snapshot()
        asked = AgentAsked(
            call=f"{work.step}/call.{self._calls}",
            path=request.target.partition(b"?")[0].decode()[:200],
            headers={
                name.decode(): value.decode()
                for name, value in request.headers
                if name in HEADERS and value.isascii()
            },
            body=tuple([await artifacts.put(piece) for piece in SEAM.split(body, MOST_PIECES) if piece]),
            workspace=self.workspace.latest,
            transcript=await artifacts.put(self.transcript.news()),
            seconds=round(time.monotonic() - self._began, 3),
        )
        self._calls += 1
        await work.log.append(subjects.agent_requests(work.run, work.step), asked)
        answer = (await work.wait_for(subjects.agent_response(work.run, asked.call))).event
        return answer if isinstance(answer, AgentAnswered) else None


async def _next_event(connection: h11.Connection, reader: asyncio.StreamReader) -> object:
    while (event := connection.next_event()) is h11.NEED_DATA:
        connection.receive_data(await reader.read(2**16))
    return event
