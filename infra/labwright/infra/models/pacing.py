"""Keeps all replicas together within a provider's rate limit, and all of them waiting when it asks one to."""

import asyncio
import os
import re
import time

from labwright.contracts import subjects
from labwright.contracts.base import Frozen
from labwright.infra.artifacts import digest_of
from labwright.infra.errors import Mendable
from labwright.infra.models.providers import PROVIDERS
from labwright.infra.shared import Shared
from labwright.infra.work import GATE_POLL_SECONDS, Work

VARIABLE = "LABWRIGHT_RATE_LIMITS"
_LIMIT = re.compile(r"(\S+)=([1-9]\d*)(?:/([1-9]\d*))?")


class _Turn(Frozen):
    free: float  # When the next request may start.


def limits() -> dict[str, tuple[int, int | None]]:
    """Requests and input tokens a minute, by provider or by model."""
    found = {}
    for item in os.environ.get(VARIABLE, "").replace(",", " ").split():
        if not (parts := _LIMIT.fullmatch(item)):
            raise Mendable(
                f"{VARIABLE}: {item!r} is not NAME=REQUESTS or NAME=REQUESTS/TOKENS, for a minute."
            )
        if parts[1].partition(":")[0] not in PROVIDERS:
            raise Mendable(f"{VARIABLE}: {parts[1]!r} does not start with one of {', '.join(PROVIDERS)}.")
        found[parts[1]] = int(parts[2]), int(parts[3]) if parts[3] else None
    return found


async def wait_turn(work: Work, model: str, input_tokens: float) -> None:
    """A turn is taken only once it has come, so a paused run holds none."""
    shared, (requests, tokens) = _turn_of(work, model), limits().get(_name(model), (None, None))
    apart = max(60 / requests if requests else 0, 60 * input_tokens / tokens if tokens else 0)
    while True:
        turn, revision = await shared.read()
        if turn and (left := turn.free - time.time()) > 0:
            await asyncio.sleep(min(left, GATE_POLL_SECONDS))
            await work.allowance()
        elif not apart or await shared.write(_Turn(free=time.time() + apart), revision):
            return


async def hold_off(work: Work, model: str, seconds: float) -> None:
    shared, until = _turn_of(work, model), time.time() + seconds
    while True:
        turn, revision = await shared.read()
        if (turn and turn.free >= until) or await shared.write(_Turn(free=until), revision):
            return


def _name(model: str) -> str:
    provider = model.partition(":")[0]
    return provider if model not in limits() and provider in limits() else model


def _turn_of(work: Work, model: str) -> Shared[_Turn]:
    server = PROVIDERS[model.partition(":")[0]].url  # Two servers may have models of one name.
    key = digest_of(f"{server} {_name(model)}".encode())[:16]
    return Shared(work.log.streams, subjects.shared("rate", key), _Turn)
