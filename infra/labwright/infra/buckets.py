"""One bucket of NATS's object store, in its wire format.

The client's own `put` purges an object's chunks when an acknowledgement is late, though the object may
have been stored. Its `get` makes a consumer, whose flow control holds it to 15 MB/s.
"""

import base64
import hashlib
import json
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from labwright.infra.errors import Mendable
from labwright.infra.provision import objects
from labwright.infra.streams import Streams

CHUNK_BYTES = 128 * 2**10


@dataclass(frozen=True)
class Bucket:
    """Each object's name ends with its digest, and an object never changes."""

    streams: Streams
    name: str

    async def get(self, name: str) -> bytes | None:
        if (info := (await self._info(name))[0]) is None:
            return None
        chunks, sequence = [], 0
        for _ in range(info["chunks"]):
            if chunk := await self.streams.next(self._stream, self._chunks(info["nuid"]), sequence):
                chunks.append(chunk.data or b"")
                sequence = chunk.seq or 0
        if hashlib.sha256(data := b"".join(chunks)).hexdigest() != name.rpartition(".")[2]:
            raise Mendable(f"artifact {name} is damaged in the store")
        return data

    async def put(self, name: str, data: bytes) -> None:
        known, sequence = await self._info(name)
        if known:
            return
        nuid, starts, last = uuid.uuid4().hex, range(0, len(data), CHUNK_BYTES), 0
        for start in starts:
            chunk = data[start : start + CHUNK_BYTES]
            stored = await self.streams.publish(self._stream, self._chunks(nuid), chunk, last)
            assert stored, "nobody else writes these chunks"
            last = stored
        info = {
            "name": name,
            "bucket": self.name,
            "nuid": nuid,
            "size": len(data),
            "chunks": len(starts),
            "mtime": datetime.now(UTC).isoformat(),
            "digest": "SHA-256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode(),
        }
        await self.streams.publish(self._stream, self._meta(name), json.dumps(info).encode(), sequence)

    async def remove(self, name: str) -> None:
        if info := (await self._info(name))[0]:
            await self.streams.purge(self._stream, self._meta(name))
            await self.streams.purge(self._stream, self._chunks(info["nuid"]))

    async def names(self, after: int = 0) -> AsyncIterator[tuple[str, int]]:
        """Each object that was stored past a sequence, with its own."""
        while message := await self.streams.next(self._stream, f"$O.{self.name}.M.>", after):
            after = message.seq or 0
            yield json.loads(message.data or b"")["name"], after

    async def _info(self, name: str) -> tuple[dict[str, Any] | None, int]:
        if (message := await self.streams.last(self._stream, self._meta(name))) is None:
            return None, 0
        info = {"chunks": 0} | json.loads(message.data or b"")
        return None if info.get("deleted") else info, message.seq or 0

    @property
    def _stream(self) -> str:
        return objects(self.name)

    def _meta(self, name: str) -> str:
        return f"$O.{self.name}.M.{base64.urlsafe_b64encode(name.encode()).decode()}"

    def _chunks(self, nuid: str) -> str:
        return f"$O.{self.name}.C.{nuid}"
