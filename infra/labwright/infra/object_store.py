"""The lab's artifacts, in the NATS object store.

An object costs four round trips and two syncs, so many small artifacts are stored together as one pack.
A second bucket has each pack's index, under the pack's digest.
"""

from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Self

from nats.js import JetStreamContext
from nats.js.errors import BucketNotFoundError, NotFoundError, ObjectNotFoundError
from nats.js.object_store import ObjectStore
from pydantic import TypeAdapter

from labwright.infra.artifacts import Artifacts, digest_of
from labwright.infra.errors import Mendable

BUCKET = "labwright"
INDEX_BUCKET = "labwright-packs"
CACHE_BYTES = 128 * 2**20
PACK_BYTES = 4 * 2**20
LARGEST_PACKED = 2**19
FEWEST_PACKED = 32
READS = 3
_INDEX = TypeAdapter(dict[str, tuple[int, int]])  # Where in its pack each artifact starts and ends.


class NatsArtifacts(Artifacts):
    """Behind a cache."""

    def __init__(self, jetstream: JetStreamContext, bucket: ObjectStore) -> None:
        self._jetstream = jetstream
        self._bucket = bucket
        self._cache: OrderedDict[str, bytes] = OrderedDict()
        self._cached_bytes = 0
        self._packed: dict[str, tuple[str, int, int]] = {}
        self._indexed: set[str] = set()

    @classmethod
    async def open(cls, jetstream: JetStreamContext) -> Self:
        return cls(jetstream, await _bucket(jetstream, BUCKET))

    async def load(self, digest: str) -> bytes:
        if digest in self._cache:
            self._cache.move_to_end(digest)
            return self._cache[digest]
        if digest not in self._packed:
            with suppress(ObjectNotFoundError):
                return self._remember(digest, await self._get(self._bucket, digest))
            await self._read_indexes(until=digest)
        if digest not in self._packed:
            raise Mendable(f"artifact {digest} is missing from the store")
        pack, start, end = self._packed[digest]
        return (await self.load(pack))[start:end]

    async def store(self, data: bytes) -> str:
        digest = digest_of(data)
        if not self._has(digest):
            await _put(self._bucket, digest, data)
            self._remember(digest, data)
        return digest

    async def store_all(self, contents: Sequence[bytes]) -> list[str]:
        digests = [digest_of(data) for data in contents]

        def new() -> dict[str, bytes]:
            return {key: data for key, data in zip(digests, contents, strict=True) if not self._has(key)}

        if len(new()) >= FEWEST_PACKED:
            await self._read_indexes()
            small = {digest: data for digest, data in new().items() if len(data) <= LARGEST_PACKED}
            for members in _packs(small) if len(small) >= FEWEST_PACKED else ():
                await self._pack(members)
        for data in new().values():
            await self.store(data)
        return digests

    async def _get(self, bucket: ObjectStore, name: str) -> bytes:
        """Chunk by chunk. The client's own `get` makes a consumer, whose flow control holds it to 15 MB/s."""
        for _ in range(READS):
            info, chunks, sequence = await bucket.get_info(name), [], 0
            with suppress(NotFoundError):  # A second writer of the same bytes has replaced the chunks.
                for _ in range(info.chunks or 0):
                    chunk = await self._jetstream.get_msg(
                        f"OBJ_{info.bucket}", sequence + 1, f"$O.{info.bucket}.C.{info.nuid}", next=True
                    )
                    chunks.append(chunk.data or b"")
                    sequence = chunk.seq or 0
                if digest_of(data := b"".join(chunks)) == name.rpartition(".")[2]:
                    return data
        raise Mendable(f"artifact {name} is damaged in the store")

    def _has(self, digest: str) -> bool:
        return digest in self._cache or digest in self._packed

    async def _pack(self, members: Mapping[str, bytes]) -> None:
        index, end = {}, 0
        for digest, data in members.items():
            index[digest] = (end, end := end + len(data))
        pack = await self.store(b"".join(members.values()))
        # Two packs with the same bytes may divide them differently.
        listed = _INDEX.dump_json(index)
        name = f"{pack}.{digest_of(listed)}"
        await _put(await _bucket(self._jetstream, INDEX_BUCKET), name, listed)
        self._note(name, index)

    async def _read_indexes(self, until: str | None = None) -> None:
        bucket = await _bucket(self._jetstream, INDEX_BUCKET)
        with suppress(NotFoundError):  # The client's word for an empty bucket.
            for info in reversed(await bucket.list()):
                if until in self._packed:
                    return
                if info.name not in self._indexed:
                    self._note(info.name, _INDEX.validate_json(await self._get(bucket, info.name)))

    def _note(self, name: str, index: Mapping[str, tuple[int, int]]) -> None:
        pack = name.partition(".")[0]
        self._indexed.add(name)
        self._packed.update((digest, (pack, *span)) for digest, span in index.items() if digest != pack)

    def _remember(self, digest: str, data: bytes) -> bytes:
        if digest not in self._cache:
            self._cache[digest] = data
            self._cached_bytes += len(data)
        while self._cached_bytes > CACHE_BYTES:
            self._cached_bytes -= len(self._cache.popitem(last=False)[1])
        return data


def _packs(contents: Mapping[str, bytes]) -> Iterator[dict[str, bytes]]:
    members: dict[str, bytes] = {}
    size = 0
    for digest, data in contents.items():
        if size >= PACK_BYTES:
            yield members
            members, size = {}, 0
        members[digest] = data
        size += len(data)
    yield members


async def _bucket(jetstream: JetStreamContext, name: str) -> ObjectStore:
    try:
        return await jetstream.object_store(name)
    except BucketNotFoundError:
        return await jetstream.create_object_store(name)


async def _put(bucket: ObjectStore, name: str, data: bytes) -> None:
    try:
        await bucket.get_info(name)
    except ObjectNotFoundError:
        await bucket.put(name, data)
