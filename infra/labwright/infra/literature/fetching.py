"""Asks the services politely. Turns and replies are shared by all workers, through one key-value bucket."""

import asyncio
import hashlib
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import httpx2
import structlog
from nats.errors import MaxPayloadError
from nats.js import JetStreamContext
from nats.js.errors import KeyNotFoundError, KeyWrongLastSequenceError
from nats.js.kv import KeyValue
from pydantic import TypeAdapter

from labwright.contracts.problem import Reference
from labwright.infra.literature.services import MALFORMED, Query, Service
from labwright.infra.provision import LITERATURE

REPLY_SECONDS = 20.0
QUEUE_SECONDS = 90.0
RETRY_SECONDS = (2.0, 6.0)
LONGEST_RETRY_SECONDS = 15
DOWN_SECONDS = 300.0
POLL_SECONDS = 0.2
MOST_BYTES = 20 * 2**20
_RECORDS = TypeAdapter(list[Reference])


class Unreachable(Exception):
    """No answer came, so what the service holds is unknown."""


class _Fault(Exception):
    def __init__(self, cause: str, *, retry_after: float | None = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after  # None if trying again would not help.


@dataclass
class _Turn:
    """When the next request may start, and until when the service is left alone."""

    free: float = 0
    down: float = 0


@dataclass(frozen=True)
class Fetcher:
    bucket: KeyValue
    client: httpx2.AsyncClient

    async def ask(self, service: Service, query: Query) -> list[Reference]:
        """Raises `Unreachable`, in bounded time, for anything but an answer."""
        key = _key("reply", service.url, query.path, dict(query.params))
        deadline = time.monotonic() + QUEUE_SECONDS
        for pause in (*RETRY_SECONDS, None):
            if (cached := await self._cached(key)) is not None:
                return cached
            async with self._turn(service, deadline) as turn:
                if (cached := await self._cached(key)) is not None:  # Another worker asked meanwhile.
                    return cached
                try:
                    records = await self._request(service, query, turn)
                except _Fault as fault:
                    structlog.get_logger().info("literature", service=service.name, fault=str(fault))
                    wait = fault.retry_after
                    if pause is None or wait is None or wait > LONGEST_RETRY_SECONDS:
                        turn.down = time.time() + max(DOWN_SECONDS, min(wait or 0, 3600))
                        break
                    turn.free = max(turn.free, time.time() + max(pause, wait))
                    continue
                with suppress(MaxPayloadError):
                    await self.bucket.put(key, _RECORDS.dump_json(records))
                return records
        raise Unreachable(service.name)

    async def first_name(self, thing: str, proposed: str) -> str:
        """The name that any worker first proposed for this thing."""
        key = _key("name", thing)
        with suppress(KeyWrongLastSequenceError):
            await self.bucket.update(key, proposed.encode(), last=0)
        return (await self._get(key))[0].decode() or proposed

    async def _get(self, key: str) -> tuple[bytes, int]:
        try:
            entry = await self.bucket.get(key)
        except KeyNotFoundError:
            return b"", 0
        return entry.value or b"", entry.revision or 0

    async def _cached(self, key: str) -> list[Reference] | None:
        value, _ = await self._get(key)
        return _RECORDS.validate_json(value) if value else None

    @asynccontextmanager
    async def _turn(self, service: Service, deadline: float) -> AsyncIterator[_Turn]:
        """One connection at a time, as arXiv and Crossref require. A dead holder's turn runs out."""
        key = _key("turn", service.name, service.url)
        while True:
            value, revision = await self._get(key)
            turn, now = _Turn(*json.loads(value or "[]")), time.time()
            if now < turn.down or time.monotonic() > deadline:
                raise Unreachable(service.name)
            if now >= turn.free:
                lease = json.dumps([now + REPLY_SECONDS + service.seconds_apart + 5, 0])
                with suppress(KeyWrongLastSequenceError):
                    revision = await self.bucket.update(key, lease.encode(), last=revision)
                    break
            await asyncio.sleep(min(POLL_SECONDS, max(turn.free - now, 0)))
        try:
            yield turn
        finally:
            with suppress(KeyWrongLastSequenceError):
                await self.bucket.update(key, json.dumps([turn.free, turn.down]).encode(), last=revision)

    async def _request(self, service: Service, query: Query, turn: _Turn) -> list[Reference]:
        headers, body = service.headers, bytearray()
        try:
            async with (
                asyncio.timeout(REPLY_SECONDS),
                self.client.stream(
                    "GET",
                    service.url + query.path,
                    params=query.params,
                    headers=headers,
                    follow_redirects="x-api-key" not in headers,  # That header would go along to any host.
                ) as response,
            ):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MOST_BYTES:
                        raise _Fault("an endless reply", retry_after=None)
        except TimeoutError:
            raise _Fault("no reply in time", retry_after=None) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise _Fault(type(error).__name__) from None  # Its message may quote a key.
        finally:
            turn.free = time.time() + service.seconds_apart
        return _answer(service, query, response, bytes(body))


def _answer(service: Service, query: Query, response: httpx2.Response, body: bytes) -> list[Reference]:
    status = response.status_code
    if read := {200: query.read, 404: query.read_404}.get(status):
        try:
            return [each for each in read(body) if each.title]
        except MALFORMED:
            raise _Fault(f"an unreadable reply with status {status}") from None
    if status in (400, 414, 422):  # The fault is this query's, so the service stays in use.
        raise Unreachable(service.name)
    wait = response.headers.get("retry-after", "")
    passing = status == 429 or status >= 500
    raise _Fault(
        f"status {status}", retry_after=(float(wait) if wait.isdecimal() else 0) if passing else None
    )


def _key(kind: str, *identity: object) -> str:
    return f"{kind}.{hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()}"


@asynccontextmanager
async def open_fetcher(jetstream: JetStreamContext) -> AsyncIterator[Fetcher]:
    bucket = await jetstream.key_value(LITERATURE)
    async with httpx2.AsyncClient(timeout=None) as client:
        yield Fetcher(bucket, client)
