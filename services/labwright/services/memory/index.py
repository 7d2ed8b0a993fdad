"""A project's lessons in Qdrant. Its local folder takes one process, so local mode stays in memory."""

import hashlib
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import get_args

from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from labwright.contracts.lessons import Kind, Lesson
from labwright.infra.errors import Mendable
from labwright.services.memory.vectors import Vectors

RELATED = 0.25  # The least nearness, set on the benchmark's development queries.
BATCH = 256
TIMEOUT_SECONDS = 10
CONFLICT = 409


@contextmanager
def _faults_named() -> Iterator[None]:
    try:
        yield
    except ApiException as error:
        raise Mendable(f"the Qdrant server in LABWRIGHT_QDRANT failed: {error}") from error


class Index:
    """One collection for each kind, since a filtered query is ten times slower in local mode."""

    @_faults_named()
    def __init__(self, project: str, origin: str, vectors: Vectors) -> None:
        self.vectors = vectors
        self._held: dict[str, Lesson] = {}
        url, key = (
            os.environ.get(name, "").strip() or None for name in ("LABWRIGHT_QDRANT", "QDRANT_API_KEY")
        )
        self._client = (
            QdrantClient(url=url, api_key=key, timeout=TIMEOUT_SECONDS, check_compatibility=False)
            if url
            else QdrantClient(":memory:")
        )
        edition = hashlib.sha256(f"{origin} {vectors.model.name}".encode()).hexdigest()[:12]
        self._names = {kind: f"labwright-{project}-{kind}-{edition}" for kind in get_args(Kind)}
        shape = models.VectorParams(size=vectors.size, distance=models.Distance.DOT)
        for name in self._names.values():
            try:
                self._client.create_collection(name, shape)
            except UnexpectedResponse as error:
                if error.status_code != CONFLICT:  # Another replica, or an earlier start, has made it.
                    raise

    @_faults_named()
    def update(self, lessons: Mapping[str, Lesson], forgotten: frozenset[str]) -> None:
        """Replicas write the same points, so they need no lock."""
        for kind, name in self._names.items():
            new = [each for each in lessons.values() if each.kind == kind and each.id not in self._held]
            for start in range(0, len(new), BATCH):
                batch = new[start : start + BATCH]
                points = models.Batch(
                    ids=[_point(each.id) for each in batch],
                    vectors=self.vectors.of_lessons(batch).tolist(),
                    payloads=[{"lesson": each.id} for each in batch],
                )
                self._client.upsert(name, points)
            if forgotten:
                self._client.delete(name, models.PointIdsList(points=[_point(each) for each in forgotten]))
        self._held = dict(lessons)

    @_faults_named()
    def nearest(self, text: str, kind: Kind | None, limit: int) -> list[Lesson]:
        vector, floor = self.vectors.of_query(text), self.vectors.cosine(RELATED)
        hits = [
            hit
            for name in ([self._names[kind]] if kind else self._names.values())
            for hit in self._client.query_points(name, vector, limit=limit, score_threshold=floor).points
        ]
        names = [(hit.payload or {}).get("lesson") for hit in sorted(hits, key=lambda hit: -hit.score)]
        return [self._held[name] for name in names if name in self._held]


def _point(lesson: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, lesson))
