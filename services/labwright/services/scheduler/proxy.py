"""The HTTP proxy through which set-up reaches public hosts, and nothing else."""

import asyncio
import base64
import socket
import ssl
import urllib.request
from asyncio import StreamReader, StreamWriter
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit

from labwright.services.scheduler import addresses, sources

CONNECT_SECONDS = 30
MAX_NOTES = 5
END_OF_HEAD = b"\r\n\r\n"
OWN_HEADERS = ("connection", "host", "keep-alive", "proxy-authorization", "proxy-connection")


class Refused(Exception):
    """The request is not passed on."""


class Proxy:
    """For one command. It remembers what it refused and could not reach, since few clients say."""

    def __init__(self) -> None:
        self._private = sources.private_hosts()
        self.refused: dict[str, None] = {}
        self.unreachable: dict[str, None] = {}

    @property
    def notes(self) -> str:
        notes = [*self.refused, *self.unreachable][:MAX_NOTES]
        return "".join(f"\nlabwright: {note}." for note in notes)

    def is_chosen(self, host: str, port: int) -> bool:
        return not self._private.isdisjoint({(host, port), (host, None)})

    async def visit(self, reader: StreamReader, writer: StreamWriter) -> None:
        try:
            method, url, headers = _parse(await reader.readuntil(END_OF_HEAD))
            host, port = url.hostname or "", url.port or 80
            length = int(dict(headers).get("content-length", 0))
        except (ValueError, asyncio.LimitOverrunError):
            return await _answer(writer, "400 Bad Request", "this is not a request that the proxy takes")
        try:
            upstream = _upstream("https" if method == "CONNECT" else "http", host, port)
            answers, requests = await asyncio.wait_for(self._connect(host, port, upstream), CONNECT_SECONDS)
        except Refused as error:
            self.refused[str(error)] = None
            return await _answer(writer, "403 Forbidden", str(error))
        except (OSError, ValueError) as error:
            self.unreachable[note := f"{host} could not be reached ({str(error) or 'no answer'})"] = None
            return await _answer(writer, "502 Bad Gateway", note)
        try:
            if method != "CONNECT":
                # One request for each connection, so that the user's proxy gets none that was not checked.
                requests.write(_head(method, url, headers, upstream))
                await _pour(reader, requests, length)
                return await _pour(answers, writer)
            if upstream:
                requests.write(_head(method, url, [], upstream))
            greeting = await answers.readuntil(END_OF_HEAD) if upstream else b"HTTP/1.1 200 OK" + END_OF_HEAD
            if greeting.split()[1:2] != [b"200"]:
                self.unreachable[note := f"your own proxy did not connect to {host}"] = None
                return await _answer(writer, "502 Bad Gateway", note)
            writer.write(greeting)
            await _join((reader, requests), (answers, writer))
        finally:
            requests.close()

    async def _connect(
        self, host: str, port: int, upstream: SplitResult | None
    ) -> tuple[StreamReader, StreamWriter]:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except socket.gaierror:
            # Behind a proxy, often only the proxy can look up public names.
            if not upstream or not ("." in host.strip(".") or self.is_chosen(host, port)):
                raise
            found = []
        places, named = [str(each[4][0]) for each in found], not addresses.is_literal(host)
        is_public = all(
            addresses.is_public(each, named=named) and not addresses.is_own(each) for each in places
        )
        if not (is_public or self.is_chosen(host, port)):
            raise Refused(
                f"{host}:{port} was refused, because it is not a public host. "
                f"The user can allow it in ${sources.PRIVATE_HOSTS}"
            )
        if upstream:
            secure = tls() if upstream.scheme == "https" else None
            port = upstream.port or sources.PORTS[upstream.scheme]
            return await asyncio.open_connection(upstream.hostname, port, ssl=secure)
        for place in places[:-1]:
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(place, port), CONNECT_SECONDS / 6)
        return await asyncio.open_connection(places[-1], port)


def tls() -> ssl.SSLContext:
    return ssl.create_default_context(cadata=sources.certificates() or None)


def _parse(head: bytes) -> tuple[str, SplitResult, list[tuple[str, str]]]:
    first, *lines = head.decode("latin-1").strip().split("\r\n")
    method, target, _ = first.split(" ")
    url = urlsplit(f"//{target}" if method == "CONNECT" else target)
    headers = [(name.lower(), value.strip()) for name, value in (line.split(":", 1) for line in lines)]
    names = [name for name, _ in headers]
    is_framed = "transfer-encoding" not in names and names.count("content-length") < 2
    is_plain = all(line.replace("\t", " ").isprintable() for line in (first, *lines))
    if not (url.hostname and is_framed and is_plain and (method == "CONNECT" or url.scheme == "http")):
        raise ValueError(first)
    return method, url, headers


def _upstream(scheme: str, host: str, port: int) -> SplitResult | None:
    """The user's own proxy for this host."""
    proxies = urllib.request.getproxies()
    address = proxies.get(scheme) or proxies.get("all")
    if not address or urllib.request.proxy_bypass(f"{host}:{port}"):
        return None
    upstream = urlsplit(address if "://" in address else f"http://{address}")
    if upstream.scheme not in sources.PORTS:
        raise Refused(f"set-up cannot use a {upstream.scheme} proxy; the user can name an HTTP proxy instead")
    return upstream


def _head(
    method: str, url: SplitResult, headers: list[tuple[str, str]], upstream: SplitResult | None
) -> bytes:
    place = url.netloc.rpartition("@")[2]
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    lines = [f"Host: {place}", *(f"{name}: {value}" for name, value in headers if name not in OWN_HEADERS)]
    if method == "CONNECT":
        target = place
    else:
        target = f"http://{place}{target}" if upstream else target
        lines.append("Connection: close")
    if upstream and upstream.username:
        login = unquote(f"{upstream.username}:{upstream.password or ''}")
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}")
    return "\r\n".join([f"{method} {target} HTTP/1.1", *lines]).encode("latin-1") + END_OF_HEAD


async def _answer(writer: StreamWriter, status: str, text: str) -> None:
    body = f"labwright: {text}.\n".encode()
    writer.write(
        f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
    )
    await writer.drain()


async def _pour(source: StreamReader, target: StreamWriter, most: int = 2**63) -> None:
    with suppress(OSError):
        while most > 0 and (data := await source.read(min(most, 2**18))):
            most -= len(data)
            target.write(data)
            await target.drain()


async def _join(*directions: tuple[StreamReader, StreamWriter]) -> None:
    async def one_way(source: StreamReader, target: StreamWriter) -> None:
        await _pour(source, target)
        with suppress(OSError):
            target.write_eof() if target.can_write_eof() else target.close()

    await asyncio.gather(*(one_way(*direction) for direction in directions))
