"""`memory`: search, list or forget a project's lessons."""

import textwrap
from argparse import Namespace
from collections.abc import Sequence
from itertools import islice
from typing import Any

from pydantic import TypeAdapter, ValidationError

from labwright.contracts.lessons import Lesson, LessonsRecalled, Query, Recalled
from labwright.contracts.settings import Project
from labwright.infra import control, embeddings, recall
from labwright.infra.errors import BadInput
from labwright.infra.log import Log
from labwright.infra.text import clipped
from labwright.services.memory.recalling import PREPARING, Memory
from labwright.tools.cli.connection import with_log
from labwright.tools.cli.output import FAILED, OK, Result, say

SEARCH_LIMIT = 5
MOST_SEARCHED = 100


def memory(arguments: Namespace) -> Result:
    _check(arguments)
    action = {"search": _search, "list": _list, "forget": _forget}[arguments.action]
    return with_log(lambda log, _: action(log, arguments))


def _check(arguments: Namespace) -> None:
    action, has_words = arguments.action, bool("".join(arguments.words).strip())
    try:
        TypeAdapter(Project).validate_python(arguments.project)
    except ValidationError as error:
        raise BadInput("--project: use up to 64 letters, digits, `_` and `-`") from error
    if action == "list" and has_words:
        raise BadInput("`memory list` takes no text; `memory search` does")
    if action != "list" and not has_words:
        raise BadInput(f"`memory {action}` needs {'a text' if action == 'search' else 'the id of a lesson'}")
    if action == "forget" and (arguments.kind or arguments.limit is not None):
        raise BadInput("`memory forget` takes ids, and neither --kind nor --limit")
    if arguments.limit is not None and arguments.limit < 1:
        raise BadInput("--limit should be 1 or more")
    embeddings.chosen()


async def _search(log: Log, arguments: Namespace) -> Result:
    """A standing lab answers if there is one, so that the search is the one that its studies get."""
    text = clipped(" ".join(arguments.words), recall.QUERY_CHARACTERS).encode(errors="replace").decode()
    limit = min(arguments.limit or SEARCH_LIMIT, MOST_SEARCHED)
    query = Query(project=arguments.project, text=text, kind=arguments.kind, limit=limit)
    own = Memory(log)

    async def ask() -> LessonsRecalled:
        return await recall.ask(log, control.worker_name(None), query) or await own.recall(query)

    if (found := await ask()).problem == PREPARING:
        say("Loading the embedding model and indexing the lessons. The first time takes longest.")
    while found.problem == PREPARING:
        found = await ask()
    # With a fault, "nothing found" would be a guess.
    status = FAILED if found.problem and not found.lessons else OK
    return _shown(arguments, found.lessons, found.problem, "" if status else "No lesson is related.", status)


async def _list(log: Log, arguments: Namespace) -> Result:
    lessons, problem = await Memory(log).everything(arguments.project, arguments.kind)
    kind = f"{arguments.kind} " if arguments.kind else ""
    nothing = f"The project {arguments.project} has no {kind}lessons."
    return _shown(arguments, list(islice(lessons, arguments.limit)), problem, nothing, OK)


async def _forget(log: Log, arguments: Namespace) -> Result:
    forgotten = await Memory(log).forget(arguments.project, arguments.words)
    return Result(
        {"project": arguments.project, "forgotten": [each.id for each in forgotten]},
        "\n".join(f"Forgot {each.id}: {each.title}" for each in forgotten) or "That was forgotten before.",
    )


def _shown(
    arguments: Namespace, lessons: Sequence[Recalled], problem: str, nothing: str, status: int
) -> Result:
    if problem:
        say(f"labwright: {problem}")
    data = {"project": arguments.project, "lessons": list(map(_json, lessons)), "problem": problem or None}
    return Result(data, "\n\n".join(map(_text, lessons)) or nothing, status)


def _json(found: Recalled) -> dict[str, Any]:
    return {"kind": found.lesson.kind, **found.lesson.model_dump(), **found.model_dump(exclude={"lesson"})}


def _text(found: Recalled) -> str:
    def named(relation: str, other: Lesson) -> str:
        source = other.source
        return f"{relation} {other.id} ({other.stance}, {source.basis}, run {source.run}): {other.title}"

    lesson = found.lesson
    head, *body = recall.described(lesson).splitlines()
    body += [
        f"From: run {lesson.source.run}, step {lesson.source.step}",
        *(named("Merged with", each) for each in found.duplicates),
        *(named("Contradicted by", each) for each in found.contradictions),
    ]
    return f"{lesson.id}  {head}\n" + textwrap.indent("\n".join(body), "  ")
