"""Content-addressed bytes: in the NATS object store during a run, and in a folder in a bundle."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from labwright.contracts.base import Artifact


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Artifacts(ABC):
    """A store of bytes by digest."""

    @abstractmethod
    async def load(self, digest: str) -> bytes: ...

    @abstractmethod
    async def store(self, data: bytes) -> str: ...

    async def store_all(self, contents: Sequence[bytes]) -> list[str]:
        return [await self.store(data) for data in contents]

    async def put(self, content: bytes | str) -> Artifact:
        data = content.encode(errors="replace") if isinstance(content, str) else content
        return Artifact(artifact=await self.store(data))

    async def get(self, artifact: Artifact) -> bytes:
        return await self.load(artifact.artifact)

    async def text(self, artifact: Artifact) -> str:
        return (await self.get(artifact)).decode(errors="replace")


class FolderArtifacts(Artifacts):
    """A bundle's `artifacts/`. Given `scratch`, new artifacts go there and the bundle stays as it is."""

    def __init__(self, folder: Path, scratch: Path | None = None) -> None:
        self.folder = folder
        self._target = scratch or folder

    async def load(self, digest: str) -> bytes:
        return ((self._target if (self._target / digest).exists() else self.folder) / digest).read_bytes()

    async def store(self, data: bytes) -> str:
        digest = digest_of(data)
        self._target.mkdir(parents=True, exist_ok=True)
        (self._target / digest).write_bytes(data)
        return digest
