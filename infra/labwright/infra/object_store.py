"""The lab's artifacts, in the NATS object store.

An object costs three round trips and two syncs, so many small artifacts are stored together as one pack.
A second bucket has each pack's index, under the pack's digest.
"""

from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping, Sequence

from pydantic import TypeAdapter

from labwright.contracts import subjects
from labwright.infra import provision
from labwright.infra.artifacts import Artifacts, digest_of
from labwright.infra.buckets import Bucket
from labwright.infra.errors import Mendable
from labwright.infra.streams import Streams

CACHE_BYTES = 128 * 2**20
PACK_BYTES = 4 * 2**20
LARGEST_PACKED = 2**19
FEWEST_PACKED = 32
REMOVALS = subjects.shared("removals")  # It changes whenever artifacts have been removed.
_INDEX = TypeAdapter(dict[str, tuple[int, int]])  # Where in its pack each artifact starts and ends.


class NatsArtifacts(Artifacts):
    """Behind a cache."""

    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._objects, self._indexes, self._uploads = (
            Bucket(streams, name) for name in (provision.ARTIFACTS, provision.PACKS, provision.UPLOADS)
        )
        self._cache: OrderedDict[str, bytes] = OrderedDict()
        self._cached_bytes = 0
        self._packed: dict[str, tuple[str, int, int]] = {}
        self._indexed_through = 0
        self._epoch = 0

    async def load(self, digest: str) -> bytes:
        if (data := await self._find(digest)) is None:
            await self.epoch()
            data = await self._find(digest) if digest not in self._packed else None
        if data is None and (data := await self._uploads.get(digest)) is None:
            raise Mendable(f"artifact {digest} is missing from the store")
        return data

    async def store(self, data: bytes) -> str:
        return (await self.store_all([data]))[0]

    async def store_all(self, contents: Sequence[bytes]) -> list[str]:
        digests = [digest_of(data) for data in contents]

        def new() -> dict[str, bytes]:
            return {key: data for key, data in zip(digests, contents, strict=True) if not self._has(key)}

        if any(map(self._has, digests)):
            await self.epoch()
        if len(new()) >= FEWEST_PACKED:
            await self._read_indexes()
            small = {digest: data for digest, data in new().items() if len(data) <= LARGEST_PACKED}
            for members in _packs(small) if len(small) >= FEWEST_PACKED else ():
                await self._pack(members)
        for digest, data in new().items():
            await self._objects.put(digest, data)
            self._remember(digest, data)
        return digests

    async def epoch(self) -> int:
        """After a removal, what we remember may no longer be in the store."""
        marker = await self._streams.last(provision.SHARED, REMOVALS)
        if marker and marker.seq and marker.seq != self._epoch:
            self._cache, self._cached_bytes = OrderedDict(), 0
            self._packed, self._indexed_through, self._epoch = {}, 0, marker.seq
        return self._epoch

    async def remove(self, digests: Collection[str], kept: Collection[str]) -> None:
        """The rest of a pack is stored anew before the pack goes. `kept` may share a digest with a pack."""
        indexes = [(name, await self._index(name)) async for name, _ in self._indexes.names()]
        doomed = {name: index for name, index in indexes if any(digest in digests for digest in index)}
        needed = {*kept, *(name.partition(".")[0] for name, _ in indexes if name not in doomed)}
        for index in doomed.values():
            if members := {digest: await self.load(digest) for digest in index if digest not in digests}:
                needed.add(await self._pack(members))
        for name in doomed:
            await self._indexes.remove(name)
        for digest in {*digests, *(name.partition(".")[0] for name in doomed)} - needed:
            await self._objects.remove(digest)
        await self._streams.publish(provision.SHARED, REMOVALS, b"", None)
        await self.epoch()

    async def _find(self, digest: str) -> bytes | None:
        if digest in self._cache:
            self._cache.move_to_end(digest)
            return self._cache[digest]
        if digest not in self._packed:
            if (data := await self._objects.get(digest)) is not None:
                return self._remember(digest, data)
            await self._read_indexes()
        if digest not in self._packed:
            return None
        pack, start, end = self._packed[digest]
        return None if (data := await self._find(pack)) is None else data[start:end]

    def _has(self, digest: str) -> bool:
        return digest in self._cache or digest in self._packed

    async def _pack(self, members: Mapping[str, bytes]) -> str:
        index, end = {}, 0
        for digest, data in members.items():
            index[digest] = (end, end := end + len(data))
        pack = digest_of(data := b"".join(members.values()))
        await self._objects.put(pack, self._remember(pack, data))
        # Two packs with the same bytes may divide them differently.
        listed = _INDEX.dump_json(index)
        await self._indexes.put(f"{pack}.{digest_of(listed)}", listed)
        self._note(pack, index)
        return pack

    async def _read_indexes(self) -> None:
        epoch = await self.epoch()
        async for name, sequence in self._indexes.names(self._indexed_through):
            index = await self._index(name)
            if epoch != self._epoch:
                return await self._read_indexes()
            self._note(name.partition(".")[0], index)
            self._indexed_through = sequence
        return None

    async def _index(self, name: str) -> dict[str, tuple[int, int]]:
        return _INDEX.validate_json(await self._indexes.get(name) or b"{}")

    def _note(self, pack: str, index: Mapping[str, tuple[int, int]]) -> None:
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
