"""Usage: python -m labwright.tools.benchmarks.recall [development | test | latency]..."""

import asyncio
import os
import random
import sys
import tempfile
import time
from collections import defaultdict
from importlib.resources import files
from statistics import median, quantiles
from typing import Any

import yaml

from labwright.contracts import subjects
from labwright.contracts.lessons import Kind, Lesson, LessonLearned, Query, Recalled, Source
from labwright.infra import places, recall
from labwright.infra.log import Log, open_log
from labwright.infra.server import local_server
from labwright.infra.worker import Scope
from labwright.services.memory.recalling import PREPARING, Memory
from labwright.tools.hosting import assemble

SETS = {
    name: yaml.safe_load((files(__package__) / f"{name}.yaml").read_text(encoding="utf-8"))
    for name in ("development", "test")
}
WRITTEN: list[dict[str, Any]] = [each for labelled in SETS.values() for each in labelled["lessons"]]
GROUPS = ("english", "other_language", "error_message")
LARGE = 10_000


def lesson_of(written: dict[str, Any], name: str) -> Lesson:
    source = Source(run=name, step="", basis="judged", finding="")
    return Lesson(
        id=name, source=source, **{key: written[key] for key in written.keys() & Lesson.model_fields}
    )


async def publish(log: Log, project: str, written: list[dict[str, Any]]) -> None:
    for number, each in enumerate(written):
        await log.once(
            subjects.learned(project, str(number)), LessonLearned(lesson=lesson_of(each, str(number)))
        )


async def ask(log: Log, project: str, text: str, kind: Kind) -> tuple[Recalled, ...]:
    query = Query(project=project, text=text, kind=kind, limit=2)
    while (answer := await recall.ask(log, Scope().name, query)) and answer.problem == PREPARING:
        pass
    assert answer
    if answer.problem:
        print(f"Problem: {answer.problem}", file=sys.stderr)
    return answer.lessons


async def accuracy(log: Log, name: str) -> None:
    """Memory holds the lessons of both sets. A right lesson that falls under the floor is a miss."""
    await publish(log, name, WRITTEN)
    rows: dict[str, list[bool]] = defaultdict(list)
    for written in SETS[name]["lessons"]:
        for group in GROUPS:
            for text in written.get(group, ()):
                found = await ask(log, name, text, lesson_of(written, "").kind)
                is_hit = any(each.lesson.title == written["title"] for each in found)
                rows[f"in the top 2, {group}"].append(is_hit)
                rows["in the top 2, all"].append(is_hit)
    for kind, texts in SETS[name]["unrelated"].items():
        rows["unrelated, yet got a lesson"] += [bool(await ask(log, name, text, kind)) for text in texts]
    for written in SETS[name]["lessons"]:
        pairs = [("distinct", each) for each in written.get("distinct", ())]
        for relation, other in pairs + [("reworded", written.get("reworded"))] * ("reworded" in written):
            project = f"pair-{relation}-{len(rows[f'merged, {relation}'])}"
            await publish(log, project, [written, written | other])
            rows[f"merged, {relation}"].append(
                len(list((await Memory(log).everything(project, None))[0])) == 1
            )
    for label, hits in sorted(rows.items()):
        print(f"| {name} | {label} | {sum(hits)} of {len(hits)} | {sum(hits) / len(hits):.0%} |", flush=True)


async def latency(log: Log) -> None:
    """All of one kind, which is the slowest. They are drawn from 1,000 texts, to spare embedding time."""
    draw = random.Random(0).choice
    texts = [{"title": draw(WRITTEN)["title"], "advice": draw(WRITTEN)["advice"]} for _ in range(1000)]
    written = [
        draw(texts) | {"stance": "promising", "setting": draw(WRITTEN)["setting"]} for _ in range(LARGE)
    ]
    await publish(log, "large", written)
    questions = [text for each in WRITTEN for text in each["english"]]
    began = time.perf_counter()
    await ask(log, "large", questions[0], "ideation")
    print(f"| {LARGE:,} lessons | first recall, with indexing | {time.perf_counter() - began:.0f} s |")
    for label, queries in (
        ("English question", questions),
        ("English paragraph", [" ".join(questions[n : n + 6]) for n in range(len(questions))]),
    ):
        times = []
        for text in queries:
            began = time.perf_counter()
            await ask(log, "large", text, "ideation")
            times.append(1000 * (time.perf_counter() - began))
        figures = f"median {median(times):.0f} ms, 95th percentile {quantiles(times, n=20)[-1]:.0f} ms"
        print(f"| {LARGE:,} lessons | {label}, {len(times)} times | {figures} |", flush=True)


async def measure(url: str, parts: list[str]) -> None:
    async with open_log(url) as log, assemble(log, Scope(), ["memory"]).running():
        for part in parts:
            await (latency(log) if part == "latency" else accuracy(log, part))


def main(parts: list[str]) -> None:
    if not {*parts} <= {*SETS, "latency"}:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as home:
        os.environ["LABWRIGHT_HOME"] = home
        with local_server(places.home()) as url:
            asyncio.run(measure(url, parts or ["test", "latency"]))


if __name__ == "__main__":
    main(sys.argv[1:])
