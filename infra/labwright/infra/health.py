"""`/healthz` and `/readyz`, for an orchestrator's probes."""

import asyncio
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from labwright.infra.errors import BadInput

STUCK_SECONDS = 20


@contextmanager
def serving(address: tuple[str, int], probes: Mapping[str, Callable[[], bool]]) -> Iterator[int]:
    """Gives its port. Each probe runs in the event loop, so a loop that is stuck fails them all."""
    loop = asyncio.get_running_loop()

    async def probe(path: str) -> bool:
        return probes[path]()

    class Handler(BaseHTTPRequestHandler):
        timeout = STUCK_SECONDS

        def do_GET(self) -> None:
            status = HTTPStatus.NOT_FOUND
            if self.path in probes:
                try:
                    ok = asyncio.run_coroutine_threadsafe(probe(self.path), loop).result(STUCK_SECONDS)
                except TimeoutError:
                    ok = False
                status = HTTPStatus.OK if ok else HTTPStatus.SERVICE_UNAVAILABLE
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            return None

    try:
        server = ThreadingHTTPServer(address, Handler)
    except OSError as error:
        raise BadInput(f"--health: cannot listen on {address[0]}:{address[1]}: {error.strerror}") from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
