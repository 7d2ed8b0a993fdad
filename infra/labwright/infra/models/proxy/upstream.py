"""One HTTP request to a provider, and what its failure means."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

import httpx2

from labwright.infra.errors import Mendable
from labwright.infra.models.providers import CallFailed, Provider, without_keys

TIMEOUT = httpx2.Timeout(900, connect=15)
BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)")
NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low|usage limits|PerDay")
WORTH_RETRYING = (408, 409, 429)
STOPPED_WAITING = (408, 504, 524)


@dataclass(frozen=True)
class Response:
    status: int
    content_type: str
    text: str


async def post(provider: Provider, url: str, headers: Mapping[str, str], body: bytes) -> Response:
    """A reply, or a rejection that the agent may get round, as by shortening. Else raises `CallFailed`."""
    # A proxy cannot reach our loopback.
    async with httpx2.AsyncClient(timeout=TIMEOUT, trust_env=not provider.on_this_machine) as http:
        try:
            got = await http.post(url, content=body, headers={**headers, "content-type": "application/json"})
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise CallFailed(f"cannot connect to {httpx2.URL(url).host} ({type(error).__name__})") from None
        except httpx2.RequestError as error:  # The chain holds the request, and so the key.
            raise CallFailed(f"the reply broke off ({type(error).__name__})", maybe_billed=True) from None
    text = without_keys(got.content.decode(errors="replace"))
    if got.status_code != 200:
        _raise_unless_rejection(provider, got.status_code, text, got.headers.get("retry-after", ""))
    return Response(got.status_code, got.headers.get("content-type", "application/json"), text)


def refusal(reason: str) -> Response:
    """In a form that all three providers' clients can read."""
    error = {"type": "invalid_request_error", "code": 400, "message": f"labwright: {reason}"}
    return Response(400, "application/json", json.dumps({"type": "error", "error": error}))


def _raise_unless_rejection(provider: Provider, status: int, text: str, retry_after: str) -> None:
    said = f"HTTP {status}: {' '.join(text.split()):.300}"
    other = "resume with another --model"
    if status in (401, 403) or BAD_KEY.search(text):
        # Not the provider's words, which may quote a part of the key.
        cause = f"the key was refused (HTTP {status}). Set {provider.key_variable} and resume."
    elif status == 402 or NO_CREDIT.search(text):
        cause = f"the account's quota or credit is used up ({said}). Add to it and resume, or {other}."
    elif status == 404:
        cause = f"there is no such model ({said}). Check its id, or {other}."
    elif status >= 500 or status in WORTH_RETRYING:
        wait = float(retry_after) if re.fullmatch(r"\d+(\.\d+)?", retry_after) else None
        raise CallFailed(said, maybe_billed=status in STOPPED_WAITING, retry_after=wait)
    else:
        return
    raise CallFailed(cause, outcome=Mendable)
