"""Which lessons say the same, and which the opposite. It is derived on reading: the log keeps them all."""

from collections.abc import Sequence

import numpy as np

from labwright.contracts.lessons import Lesson
from labwright.services.memory.shelf import gist
from labwright.services.memory.vectors import Vectors

# Nearness, set on the benchmark's development pairs.
SIMILAR_TITLE = 0.5
SAME_GIST = 0.73
SAME_TITLE = 0.7


class Likeness:
    def __init__(self, lessons: Sequence[Lesson], vectors: Vectors) -> None:
        self._lessons, self._vectors = lessons, vectors
        self._rows = {each.id: row for row, each in enumerate(lessons)}
        self._titles = vectors.of([each.title for each in lessons])
        self._gists = vectors.of([gist(each) for each in lessons])

    def kin(self, lesson: Lesson) -> tuple[list[Lesson], list[Lesson]]:
        """The lessons that repeat it, and those in which the same direction ended otherwise."""
        if (row := self._rows.get(lesson.id)) is None:  # It was learned a moment ago.
            return [], []
        cosine, titles = self._vectors.cosine, self._titles @ self._titles[row]
        same, opposed = [], []
        for near in np.flatnonzero(titles >= cosine(SIMILAR_TITLE)).tolist():
            other = self._lessons[near]
            if other.stance == lesson.stance:
                if self._gists[near] @ self._gists[row] >= cosine(SAME_GIST):
                    same.append(other)
            elif other.kind == lesson.kind and titles[near] >= cosine(SAME_TITLE):
                opposed.append(other)
        return same, opposed
