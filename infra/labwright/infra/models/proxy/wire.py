"""What the proxy needs to know of any provider's format."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from labwright.infra.models.conversation import Reply

Json = dict[str, Any]


class Refused(Exception):
    """The request is not one whose cost has a bound. The agent is told why."""


@dataclass(frozen=True)
class Outgoing:
    """A request as the provider gets it."""

    path: str
    body: Json
    output_limit: int
    images: int
    instructions: object
    messages: list[Json]


class Wire(Protocol):
    """Each provider's module."""

    URL: str

    def credentials(self, key: str) -> dict[str, str]: ...

    def outgoing(self, path: str, body: Json, model: str, limit: int) -> Outgoing:
        """The request, with our model and limit and only the fields that we know. Raises `Refused`."""

    def reply(self, model: str, events: list[Json]) -> Reply | None:
        """None if it broke off."""


def only(body: Json, fields: Iterable[str]) -> Json:
    return {name: body[name] for name in fields if body.get(name) is not None}


def capped(wanted: object, limit: int) -> int:
    return min(wanted, limit) if isinstance(wanted, int) and wanted > 0 else limit


def allow(kinds: Iterable[object], known: Iterable[str | None], what: str) -> None:
    allowed = list(known)
    for kind in kinds:
        if kind not in allowed:
            raise Refused(f"the {what} `{kind}` is not allowed, since its cost has no bound")


def events_in(text: str) -> list[Json]:
    """A whole reply, or the events of a streamed one. Raises `ValueError`."""
    if text.lstrip().startswith("{"):
        return [json.loads(text)]
    lines = (line.removeprefix("data:").strip() for line in text.split("\n") if line.startswith("data:"))
    return [json.loads(line) for line in lines if line not in ("", "[DONE]")]
