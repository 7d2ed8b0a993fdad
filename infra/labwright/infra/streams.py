"""JetStream's streams, through calls that outlast a change of leader and can safely be made twice."""

import asyncio
import os
import ssl
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TypeVar
from urllib.parse import unquote, urlsplit

import nats
import nats.errors
import structlog
from nats.aio.client import Client
from nats.js import api
from nats.js.errors import APIError, NoStreamResponseError, NotFoundError

from labwright.infra.errors import BadInput, Mendable

T = TypeVar("T")
TransportError = nats.errors.Error
WRONG_LAST_SEQUENCE = 10071
UNAVAILABLE = 503
STORE_FAILED = (10047, 10077)  # A full disk is reported as 503 too, and waiting would not mend it.
FIRST_WAIT_SECONDS = 3.0
LONGEST_WAIT_SECONDS = 30.0  # Enough for a machine whose cores are all running jobs.
PATIENCE_SECONDS = 120.0

logger = structlog.get_logger()


class Streams:
    def __init__(self) -> None:
        self.client = Client()
        self.jetstream = self.client.jetstream(timeout=LONGEST_WAIT_SECONDS)
        self.closed = asyncio.Event()
        self._refused: dict[str, float] = {}

    @property
    def is_clustered(self) -> bool:
        return "cluster" in self.client._server_info

    async def patiently(self, call: Callable[[], Awaitable[T]]) -> T:
        """A paid reply may be waiting to be recorded, so a silent server is asked again."""
        began, wait = time.monotonic(), FIRST_WAIT_SECONDS
        while True:
            try:
                async with asyncio.timeout(wait):
                    with keeping_cancellation():
                        return await call()
            except (TimeoutError, TransportError) as error:
                if self.closed.is_set() or not _may_pass(error):
                    raise error if isinstance(error, TransportError) else nats.errors.TimeoutError from None
                if time.monotonic() - began > PATIENCE_SECONDS:
                    raise nats.errors.TimeoutError from error
                if isinstance(error, TimeoutError):
                    self._raise_refusal(began)
                    wait = min(2 * wait, LONGEST_WAIT_SECONDS)
                await asyncio.sleep(0.2)

    async def publish(
        self,
        stream: str,
        subject: str,
        data: bytes,
        after: int | None,
        headers: Mapping[str, str] | None = None,
    ) -> int | None:
        """The message's sequence. With `after`, None unless that was the subject's last one (0 for none)."""
        # With both, a server may take a refused message's id for a duplicate.
        guard = (
            {api.Header.MSG_ID.value: uuid.uuid4().hex}
            if after is None
            else {api.Header.EXPECTED_LAST_SUBJECT_SEQUENCE.value: str(after)}
        )
        tries = 0

        async def send() -> int:
            nonlocal tries
            tries += 1
            return (await self.jetstream.publish(subject, data, headers={**(headers or {}), **guard})).seq

        try:
            return await self.patiently(send)
        except APIError as error:
            if error.err_code != WRONG_LAST_SEQUENCE:
                raise
        stored = await self.next(stream, subject, after or 0) if tries > 1 else None  # It may be our own.
        return stored.seq if stored and stored.data == data else None

    async def last(self, stream: str, subject: str) -> api.RawStreamMsg | None:
        found = None
        with suppress(NotFoundError):
            found = await self.patiently(lambda: self.jetstream.get_last_msg(stream, subject))
        # For a wildcard, NATS 2.9 can give an earlier message than the last.
        while "*" in subject or ">" in subject:
            if (later := await self.next(stream, subject, (found and found.seq) or 0)) is None:
                break
            found = later
        return found

    async def next(self, stream: str, subject: str, after: int) -> api.RawStreamMsg | None:
        with suppress(NotFoundError):
            return await self.patiently(lambda: self.jetstream.get_msg(stream, after + 1, subject, next=True))
        return None

    async def purge(self, stream: str, subject: str, before: int | None = None) -> None:
        await self.patiently(lambda: self.jetstream.purge_stream(stream, seq=before, subject=subject))

    async def note(self, error: Exception) -> None:
        logger.info("nats", error=repr(error))
        if "permissions violation" in str(error):
            self._refused = {str(error): time.monotonic()}

    def _raise_refusal(self, since: float) -> None:
        """A forbidden publish only times out. The server gives its reason apart."""
        for reason, when in self._refused.items():
            if when >= since:
                raise Mendable(f"this NATS user may not do that ({reason.removeprefix('nats: ')})")


@contextmanager
def keeping_cancellation() -> Iterator[None]:
    """nats-py waits with `asyncio.wait_for`, which on Python 3.11 drops a cancellation that meets a reply."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    try:
        yield
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError


def _may_pass(error: Exception) -> bool:
    if isinstance(error, APIError):
        return error.code == UNAVAILABLE and error.err_code not in STORE_FAILED
    passing = (nats.errors.NoRespondersError, nats.errors.OutboundBufferLimitError, NoStreamResponseError)
    return isinstance(error, (TimeoutError, nats.errors.ConnectionReconnectingError, *passing))


def without_credentials(urls: str) -> str:
    return ",".join(_scheme(url) + url.rpartition("@")[2].rpartition("//")[2] for url in urls.split(","))


def _scheme(url: str) -> str:
    return url.strip().partition("//")[0] + "//" if "//" in url else ""


@asynccontextmanager
async def connect(urls: str, *, reconnect: bool = False) -> AsyncIterator[Streams]:
    """`urls` are separated by commas. The user, password and authority may come from the environment."""
    streams, servers = Streams(), [url.strip() for url in urls.split(",")]
    try:
        first = urlsplit(servers[0])
    except ValueError:
        raise BadInput("LABWRIGHT_NATS is not a URL. Give a password as LABWRIGHT_NATS_PASSWORD") from None
    user, password = (os.environ.get(f"LABWRIGHT_NATS_{part}") for part in ("USER", "PASSWORD"))
    if first.username:  # Servers that the cluster names later need them too.
        user, password = (
            (unquote(first.username), unquote(first.password)) if first.password else (None, None)
        )
    failures: list[Exception] = []

    async def note(error: Exception) -> None:
        failures[:] = [error]
        await streams.note(error)

    async def on_closed() -> None:
        streams.closed.set()

    try:
        async with asyncio.timeout(LONGEST_WAIT_SECONDS):
            await streams.client.connect(
                servers,
                inbox_prefix=f"_INBOX.{user}" if user and user.isalnum() else "_INBOX",
                user=user,
                password=password,
                tls=_authority() if first.scheme == "tls" else None,
                allow_reconnect=reconnect,
                max_reconnect_attempts=1,
                reconnect_time_wait=1,
                ping_interval=10,  # So that a server which has gone silent is left within a minute.
                max_outstanding_pings=5 if reconnect else 1_000_000,
                connect_timeout=10,
                error_cb=note,
                closed_cb=on_closed,
            )
    except (TransportError, OSError, ValueError) as error:
        cause = str(failures[0] if failures else error) or "no answer"
        raise Mendable(f"cannot connect to NATS at {without_credentials(urls)}: {cause}") from error
    streams.client.options["max_reconnect_attempts"] = -1
    try:
        yield streams
    finally:
        with suppress(TransportError, OSError):
            await streams.client.close()


def _authority() -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=os.environ.get("LABWRIGHT_NATS_CA") or None)
    except OSError as error:
        raise BadInput(f"LABWRIGHT_NATS_CA: {error}") from error
