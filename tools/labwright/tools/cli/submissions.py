"""From a command line to a submission, and the policy under which it is admitted."""

import os
import re
import secrets
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from labwright.contracts.codec import explain
from labwright.contracts.lifecycle import RUN_NAME, ProblemSubmitted
from labwright.contracts.settings import Allowance
from labwright.infra import literature, problems
from labwright.infra.errors import BadInput
from labwright.infra.literature import arxiv
from labwright.services.conductor import sources
from labwright.services.conductor.intake import Policy


def source_from(given: str, *, bare: bool) -> str:
    """`bare` allows a folder with no manifest."""
    if sources.GIT_URL.match(given):
        return given
    path = Path(given).expanduser().resolve()
    if sources.is_archive(path) or (bare and path.is_dir()):
        return str(path)
    path = problems.manifest_path(path)
    problems.read_manifest(path)  # A fault here is said first, and before a server starts.
    return str(path)


def submission_from(arguments: Namespace, source: str | None, **fields: Any) -> ProblemSubmitted:
    if arguments.name is not None and not re.fullmatch(RUN_NAME, arguments.name):
        raise BadInput("--name: use up to 64 letters, digits, - and _")
    stem = sources.name_of(source.removesuffix(f"/{problems.MANIFEST}")) if source else "question"
    paper = getattr(arguments, "paper", None)
    if paper and (Path(paper).exists() or not arxiv.id_in(paper)):
        paper = str(Path(paper).expanduser().absolute())
    try:
        return ProblemSubmitted(
            run=arguments.name or new_name(fields.get("task") or stem),
            source=source,
            paper=paper,
            data=_data(arguments.data),
            seed=arguments.seed,
            bounds=dict(arguments.bound),
            **fields,
        )
    except ValidationError as error:
        raise BadInput(explain(error)) from error


def study_from(arguments: Namespace, **fields: Any) -> ProblemSubmitted:
    if arguments.problem is None and not (arguments.goal or "").strip():
        raise BadInput('what do you want to find out? Give a question as --goal "...", or a PROBLEM')
    source = arguments.problem and source_from(arguments.problem, bare=True)
    return submission_from(
        arguments,
        source,
        goal=arguments.goal,
        effort=arguments.effort,
        approved=arguments.yes,
        library=arguments.library and str(arguments.library.expanduser().absolute()),
        until=arguments.until,
        generations=arguments.generations,
        project=None if arguments.no_memory else arguments.project,
        **fields,
    )


def policy_from(arguments: Namespace, allowance: Allowance | None = None) -> Policy:
    """With no allowance, it has no models."""
    cap = {} if arguments.max_job_hours is None else {"max_job_hours": arguments.max_job_hours}
    return Policy(
        allowance or Allowance(models={}, **cap),
        [Path("/")],
        sandbox=not arguments.no_sandbox,
        host="command",
        literature=literature.sources() if allowance else (),
        hosts=tuple(arguments.allow_host),
    )


def new_name(stem: str) -> str:
    word = re.sub("[^a-z0-9]+", "-", stem.lower()).strip("-")[:40] or "study"
    return f"{word}-{time.strftime('%m%d-%H%M')}-{secrets.token_hex(2)}"


def _data(options: list[str]) -> dict[str, str]:
    paths: dict[str, str] = {}
    for option in options:
        name, _, place = (
            ("", "", option) if os.path.lexists(option) or "=" not in option else option.partition("=")
        )
        if not place.strip():
            raise BadInput("--data: the path is empty")
        path = Path(os.path.expanduser(place)).absolute()  # noqa: PTH111 - It leaves an unknown user as it is.
        name = name or re.sub(r"[^\w.-]+", "_", path.resolve().name).lstrip(".-")
        if paths.setdefault(name, str(path)) != str(path):
            raise BadInput(f"--data: two paths are named {name}; write NAME=PATH")
    return paths
