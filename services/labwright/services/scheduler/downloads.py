"""Fetches a file from the allowed hosts, through the proxy that set-up has, and keeps it by its digest."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2

from labwright.infra import places
from labwright.infra.errors import Mendable, StepError
from labwright.services.scheduler import proxy, sources
from labwright.services.scheduler.door import attending
from labwright.services.scheduler.folders import Scratch

MAX_GB = 20  # For all the files of one candidate.
MAX_REDIRECTS = 10
SILENCE_SECONDS = 60


class Unreachable(Mendable):
    """A host that is allowed gave no file, and may do so later."""


def stored(digest: str) -> Path:
    return places.cache() / "files" / digest


def checked(address: str, hosts: Sequence[str]) -> httpx2.URL:
    """Raises `StepError` unless it is allowed."""
    try:
        url = httpx2.URL(address)
        host = url.raw_host.decode()
    except (httpx2.InvalidURL, ValueError) as error:
        raise StepError(f"{address!r} is not a web address") from error
    if url.userinfo or not any(f".{host}".endswith(f".{each.lower()}") for each in hosts if each):
        allowed = (
            f"only from {', '.join(hosts)} and their subdomains, with no login" if hosts else "from no host"
        )
        raise StepError(f"{host or address} is not allowed: in this run, files may come {allowed}")
    if url.scheme != "https" and not (url.scheme == "http" and proxy.Proxy().is_chosen(host, url.port or 80)):
        raise StepError(f"the address on {host} must start with https://")
    return url


async def fetch(address: str, digest: str | None, hosts: Sequence[str], room: int, scratch: Scratch) -> str:
    """The digest of the file, which is then `stored`. It may take up to `room` bytes."""
    url = checked(address, hosts)
    if digest and stored(digest).exists():
        _fits(stored(digest).stat().st_size, room)
        return digest
    with scratch.temporary() as folder:
        found, size = hashlib.sha256(), 0
        async with _response(url, hosts) as response:
            _fits(int(response.headers.get("content-length", 0)), room)
            with (folder / "file").open("wb") as file:
                async for data in response.aiter_bytes():
                    _fits(size := size + len(data), room)
                    found.update(data)
                    file.write(data)
        if digest and digest != found.hexdigest():
            raise StepError(
                f"its sha256 is now {found.hexdigest()}; remove `sha256` to take the file as it is"
            )
        target = stored(found.hexdigest())
        target.parent.mkdir(exist_ok=True)
        (folder / "file").chmod(0o444)
        (folder / "file").replace(target)
    return target.name


def _fits(size: int, room: int) -> None:
    if size > room:
        raise StepError(f"the files are past their limit of {MAX_GB} GB in all")


@asynccontextmanager
async def _response(url: httpx2.URL, hosts: Sequence[str]) -> AsyncIterator[httpx2.Response]:
    gate = proxy.Proxy()
    async with attending(gate.visit) as admit:
        server = await asyncio.start_server(admit, "127.0.0.1", 0)
        through = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        client = httpx2.AsyncClient(
            proxy=through, verify=proxy.tls(), trust_env=False, timeout=SILENCE_SECONDS
        )
        try:
            for _ in range(MAX_REDIRECTS + 1):
                async with client.stream("GET", url) as response:
                    if response.next_request:
                        url = checked(str(response.next_request.url), hosts)
                        continue
                    if response.status_code != httpx2.codes.OK:
                        is_passing = response.is_server_error or response.status_code in (408, 429)
                        said = f"{url.host} answered {response.status_code} {response.reason_phrase}"
                        raise (Unreachable if is_passing else StepError)(said + gate.notes)
                    yield response
                    return
            raise StepError(f"it is redirected more than {MAX_REDIRECTS} times")
        except httpx2.RequestError as error:
            said = sources.LOGIN_IN_URL.sub("", f"{url.host} gave no file ({error!r}){gate.notes}")
            raise (StepError if gate.refused else Unreachable)(said) from error
        finally:
            await client.aclose()
            server.close()
