"""The HTTP server, its faults and its prompt cache."""

import json
import threading
import traceback
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate

from tests.support.providers import chat_completions, generate_content, messages_api
from tests.support.providers.exchange import KEYS, Fault, Said, Usage, Violation, digest, tokens_in

THINKING_TOKENS = 50
SMALLEST_CACHED_TOKENS = 1024


class FakeProviders:
    """Serves `brain(conversation)`: a dict is the answer, a list is tool calls, and a str goes as it is."""

    def __init__(self, brain):
        self.brain = brain
        self.requests = []  # Every valid request, those that met a fault included.
        self.violations = []  # Broken rules, and the brain's own exceptions.
        self.billed = []  # The usage of each reply.
        self._faults = deque()
        self._cache = set()
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def env_for(self, provider):
        return {
            "anthropic": {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEYS["anthropic"]},
            "google": {"GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_API_KEY": KEYS["google"]},
            "openai": {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": KEYS["openai"]},
        }[provider]

    @property
    def env(self):
        return {name: value for provider in KEYS for name, value in self.env_for(provider).items()}

    def queue(self, *faults):
        """The next valid requests meet these faults, one each. `Fault()` lets one through."""
        self._faults.extend(faults)

    def respond(self, handler, data):
        path = handler.path.partition("?")[0]
        protocol = (
            messages_api
            if path == "/v1/messages"
            else generate_content
            if "/models/" in path
            else chat_completions
        )
        try:
            body = json.loads(data)
            conversation = protocol.read(path, handler.headers, body)
            with self._lock:
                self.requests.append(conversation)
                fault = self._faults.popleft() if self._faults else Fault()
            self._closing.wait(fault.delay)
            if fault.status or fault.kind in ("quota", "overflow"):
                handler.send_error_body(
                    *protocol.error(fault.status, fault.message, fault.kind), fault.retry_after
                )
                return
            content_type, text = protocol.write(body, self._say(protocol, body, conversation, fault.kind))
            if handler.path.endswith(":streamGenerateContent?alt=sse"):
                content_type, text = "text/event-stream", f"data: {text}\r\n\r\n"
        except Exception as error:  # noqa: BLE001 - The test's thread sees it in `violations`.
            broken_rule = isinstance(error, Violation)
            self.violations.append(f"{path}: {error if broken_rule else traceback.format_exc()}")
            handler.send_error_body(*protocol.error(error.status if broken_rule else 400, str(error)))
            return
        cut = fault.kind in ("cut", "overload") and content_type == "application/json"
        handler.send(200, content_type, text, cut=cut)

    def _say(self, protocol, body, conversation, fault):
        thought = "" if fault == "refusal" else self.brain(conversation)
        calls = thought if isinstance(thought, list) else []
        text = "" if calls else thought if isinstance(thought, str) else json.dumps(thought)
        output = THINKING_TOKENS + tokens_in([text, *(vars(call) for call in calls)])
        if output > conversation.output_limit:
            fault = "truncation"
        if fault in ("truncation", "continuation"):
            text, output = text[: len(text) // 2], conversation.output_limit
        total, read, written = self._count_input(protocol, body, conversation)
        usage = Usage(total, read, written, output, min(THINKING_TOKENS, output))
        self.billed.append(usage)
        return Said(text, calls, fault, usage)

    def _count_input(self, protocol, body, conversation):
        """All input tokens, those read from the cache, and those written to it at a surcharge."""
        pieces, marked = protocol.pieces(body), protocol.breakpoints(body)
        sizes = list(accumulate(map(tokens_in, pieces), initial=0))
        keys = list(accumulate(pieces, digest, initial=conversation.model))
        ends = range(len(keys)) if marked is None else marked
        ends = [end for end in ends if sizes[end] >= SMALLEST_CACHED_TOKENS]
        last = max(ends, default=0)
        with self._lock:
            read = max((sizes[end] for end in range(last + 1) if keys[end] in self._cache), default=0)
            self._cache.update(keys[end] for end in ends)
        return sizes[-1] + tokens_in(conversation.schema), read, 0 if marked is None else sizes[last] - read


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):  # Tests kill clients in the middle of a request.
            super().handle()

    def do_POST(self):
        size = int(self.headers.get("content-length") or 0)
        data = self.rfile.read(size)
        if data and len(data) == size:
            self.server.fake.respond(self, data)

    def send_error_body(self, status, body, retry_after=None):
        self.send(status, "application/json", json.dumps(body), retry_after=retry_after)

    def send(self, status, content_type, text, *, retry_after=None, cut=False):
        data = text.encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("content-type", content_type)
            self.send_header("content-length", str(len(data)))
            if retry_after is not None:
                self.send_header("retry-after", f"{retry_after:g}")
            self.end_headers()
            self.wfile.write(data[: len(data) // 2] if cut else data)

    def log_message(self, *_):
        pass
