"""A small value that replicas share, and change by compare-and-set."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from labwright.infra.provision import SHARED
from labwright.infra.streams import Streams

T = TypeVar("T", bound=BaseModel)


@dataclass(frozen=True)
class Shared(Generic[T]):
    streams: Streams
    subject: str
    kind: type[T]

    async def read(self) -> tuple[T | None, int]:
        """The value, and its revision."""
        message = await self.streams.last(SHARED, self.subject)
        return (
            (self.kind.model_validate_json(message.data or b""), message.seq or 0) if message else (None, 0)
        )

    async def write(self, value: T, revision: int | None) -> int | None:
        """The new revision, or None if the given one was not the latest."""
        return await self.streams.publish(SHARED, self.subject, value.model_dump_json().encode(), revision)
