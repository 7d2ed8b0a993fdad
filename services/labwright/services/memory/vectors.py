"""Embeddings, each computed once for all the processes of a home."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from labwright.contracts.lessons import Lesson
from labwright.infra import places
from labwright.infra.embeddings import Model
from labwright.infra.errors import Mendable
from labwright.services.memory.shelf import gist

BATCH = 32
Matrix = NDArray[np.float32]


class Vectors:
    """Unit vectors of one model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        unrelated = self.of((files(__package__) / "unrelated.txt").read_text(encoding="utf-8").splitlines())
        self.size = unrelated.shape[1]
        self._usual = float((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)].mean())

    def cosine(self, nearness: float) -> float:
        """Models differ in how alike they find any two research texts. Nearness is 0 there, and 1 at most."""
        return self._usual + nearness * (1 - self._usual)

    def of_lessons(self, lessons: Sequence[Lesson]) -> Matrix:
        """In one text, the advice would drown the setting, which is what a question resembles."""
        titles, settings = [each.title for each in lessons], [each.setting for each in lessons]
        return _unit(self.of(titles) + self.of(settings) + self.of([gist(each) for each in lessons]))

    def of_query(self, text: str) -> Matrix:
        vector: Matrix = self._embed([text])[0]
        return vector

    def _embed(self, texts: Sequence[str]) -> Matrix:
        vectors = np.array(list(self.model.embed(texts)), dtype=np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise Mendable(f"{self.model.name} did not give one vector for each text")
        return _unit(vectors)

    def of(self, texts: Sequence[str]) -> Matrix:
        keys = {text: hashlib.sha256(f"{self.model.name}\n{text}".encode()).digest() for text in texts}
        with closing(sqlite3.connect(places.home() / "vectors.sqlite", timeout=30)) as store:
            store.execute("create table if not exists vectors (key blob primary key, vector blob)")
            found = {
                text: row[0]
                for text, key in keys.items()
                for row in store.execute("select vector from vectors where key = ?", [key]).fetchall()
            }
            missing = sorted(keys.keys() - found.keys(), key=len)  # A batch is padded to its longest text.
            for start in range(0, len(missing), BATCH):
                batch = missing[start : start + BATCH]
                found.update(zip(batch, (row.tobytes() for row in self._embed(batch)), strict=True))
                with store:
                    rows = [(keys[text], found[text]) for text in batch]
                    store.executemany("insert or ignore into vectors values (?, ?)", rows)
        return np.stack([np.frombuffer(found[text], dtype=np.float32) for text in texts])


def _unit(vectors: Matrix) -> Matrix:
    scaled: Matrix = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return scaled
