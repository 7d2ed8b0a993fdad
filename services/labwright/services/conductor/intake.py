"""Turns a submission into a run's first event, or says why not."""

import asyncio
import re
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import structlog
from pydantic import ValidationError
from pydantic_core import from_json

from labwright.contracts import subjects
from labwright.contracts.base import Snapshot
from labwright.contracts.codec import explain
from labwright.contracts.lifecycle import (
    FORMAT,
    RUN_NAME,
    Host,
    ProblemRejected,
    ProblemSubmitted,
    Question,
    Repository,
    RunStarted,
)
from labwright.contracts.problem import Problem
from labwright.contracts.settings import EFFORT_BOUNDS, MODEL_HUB, Allowance, Bounds, Effort, Settings
from labwright.infra import problems, questions, snapshots
from labwright.infra.artifacts import Artifacts, digest_of
from labwright.infra.entries import Entry
from labwright.infra.errors import BadInput
from labwright.infra.log import Log, TransportError
from labwright.infra.repositories import HARNESS, METHOD, ORIGINAL, lay_out, manifest_text
from labwright.services.conductor import sources
from labwright.services.conductor.protocols import PROTOCOL

logger = structlog.get_logger()


@dataclass(frozen=True)
class Policy:
    """What the operator decides for every run that is submitted."""

    allowance: Allowance
    allowed: Sequence[Path] = ()
    sandbox: bool = True
    host: Host = "lab"
    literature: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()  # Beside the model hub.
    secret: str | None = None  # Only a demo pins it.


async def receive(log: Log, policy: Policy, entry: Entry) -> None:
    """Answers one message on `labwright.problems`."""
    run = _run_name(entry.data)
    if await log.last(subjects.started(run)):
        return
    try:
        await admit(log, policy, ProblemSubmitted.model_validate_json(entry.data))
        return
    except ValidationError as error:
        reason = explain(error, ProblemSubmitted)
    except (BadInput, OSError) as error:
        reason = str(error)
    except TransportError:
        raise
    except Exception as error:
        logger.exception("intake failed", run=run)
        reason = f"source: it could not be read: {error!r}"
    await log.append(subjects.rejected(run), ProblemRejected(run=run, reason=reason))


async def admit(log: Log, policy: Policy, submission: ProblemSubmitted) -> bool:
    """Freezes the problem and starts the run. False if that run has already started."""
    effort = submission.effort or "quick"
    settings = Settings(
        effort=effort,
        bounds=_bounds(effort, submission.bounds),
        sandbox=policy.sandbox,
        literature=policy.literature,
        hosts=(*MODEL_HUB, *policy.hosts),
        project=submission.project if submission.task == "study" else None,
    )
    allowance = policy.allowance
    for cap in ("budget", "max_job_hours"):
        if (asked := getattr(submission, cap)) is not None:
            if asked > getattr(allowance, cap):
                raise BadInput(f"{cap}: this lab allows at most {getattr(allowance, cap):g}")
            allowance = allowance.model_copy(update={cap: asked})
    if submission.task in ("compare", "check"):
        allowance = allowance.model_copy(update={"models": {}})
    elif not allowance.models:
        raise BadInput("task: this lab has no model or key, so it takes only `compare` and `check`")
    if await log.last(subjects.deleted(submission.run)):  # A service may still remember the old one.
        raise BadInput(f"run: {submission.run} was deleted, and its name cannot be used again")
    for later in (subjects.generation(submission.run, n) for n in range(2, submission.generations + 1)):
        if await log.last(subjects.started(later)) or await log.last(subjects.deleted(later)):
            raise BadInput(f"run: a later generation would be named {later}, which is taken")
    epoch, origin = await log.artifacts.epoch(), await _origin(log.artifacts, policy, submission)
    if epoch != await log.artifacts.epoch():  # A deletion may have taken files that were found to be there.
        origin = await _origin(log.artifacts, policy, submission)
    started = first_event(
        run=submission.run,
        host=policy.host,
        secret=policy.secret or _secret(submission.seed, origin),
        approved=submission.approved,
        generations=submission.generations,
        settings=settings,
        allowance=allowance.model_copy(update={"until": submission.until}),
        task=submission.task,
        **{"problem": None, **origin},
    )
    return await log.once(subjects.started(submission.run), started)


async def _origin(artifacts: Artifacts, policy: Policy, submission: ProblemSubmitted) -> dict[str, Any]:
    """The fields of the first event that say what the run starts from."""
    if not submission.source:
        return await _question(artifacts, policy, submission)
    async with sources.opened(submission.source, artifacts, policy.allowed, "source") as path:
        manifest = sources.manifest_in(path, policy.allowed)
        is_bare = submission.task == "study" and not manifest.exists()
        if path.is_dir() and (is_bare or submission.task == "init"):
            return {"repository": await _repository(artifacts, policy, submission, path)}
        if submission.task == "init":
            raise BadInput(f"source: {path} is not a folder or an archive")
        problem, candidates = await _problem(artifacts, policy, submission, manifest)
        return {"problem": problem, "candidates": candidates}


async def _question(artifacts: Artifacts, policy: Policy, submission: ProblemSubmitted) -> dict[str, Any]:
    library = submission.library and await sources.library_text(submission.library, artifacts, policy.allowed)
    data = await sources.mounts(submission.data, policy.allowed)
    start = manifest_text({"": {"code": METHOD, "harness": HARNESS}}, data)
    question = Question(
        goal=(submission.goal or "").strip(),
        data=data,
        outline=await asyncio.to_thread(questions.outline, data),
        folder=await snapshots.from_files(artifacts, {problems.MANIFEST: start.encode()}),
    )
    return {"question": question, "library": await artifacts.put(library) if library else None}


def first_event(**fields: Any) -> RunStarted:
    return RunStarted(format=FORMAT, protocol=PROTOCOL, release=version("labwright"), **fields)


async def _problem(
    artifacts: Artifacts, policy: Policy, submission: ProblemSubmitted, path: Path
) -> tuple[Problem, dict[str, Snapshot]]:
    manifest = problems.read_manifest(path)
    if submission.paper:
        raise BadInput(f"paper: the source has a {path.name}; name the paper there")
    if unknown := sorted(submission.data.keys() - manifest.data.keys()):
        raise BadInput(f"data.{unknown[0]}: {path.name} declares no data of that name")
    if submission.goal:
        manifest = manifest.model_copy(update={"goal": submission.goal})
    named = {name: each.path for name, each in manifest.data.items() if name not in submission.data}
    # A stranger's manifest must not pick from all of this machine, and a temporary folder cannot be mounted.
    is_local = sources.stays(submission.source or "")
    for name, place in named.items():
        if not is_local and (policy.host == "command" or not Path(place).is_absolute()):
            raise BadInput(f"data.{name}: say where it is on this machine, as in `--data {name}=PATH`")
    paths = {name: str(path.parent / Path(place).expanduser()) for name, place in named.items()}
    data = await sources.mounts(paths | submission.data, policy.allowed)
    others = [Path(source) for source in submission.candidates.values()]
    problem = await problems.freeze(artifacts, path, manifest, others, data)
    candidates = {}
    for name, source in submission.candidates.items():
        async with sources.opened(source, artifacts, policy.allowed, f"candidates.{name}") as folder:
            candidates[name] = await problems.freeze_candidate(artifacts, path, problem, folder, others)
    return problem, candidates


async def _repository(
    artifacts: Artifacts, policy: Policy, submission: ProblemSubmitted, source: Path
) -> Repository:
    paper = submission.paper and await sources.paper_text(submission.paper, artifacts, policy.allowed)
    data = await sources.mounts(submission.data, policy.allowed)
    with tempfile.TemporaryDirectory(prefix="labwright-draft-") as scratch:
        folder = Path(scratch)
        remarks = await asyncio.to_thread(lay_out, source, folder, ORIGINAL, paper, data, {})
        return Repository(
            name=sources.name_of(str(source)),
            folder=await snapshots.capture(artifacts, folder),
            paper=await artifacts.put(paper) if paper else None,
            goal=submission.goal or "",
            data=data,
            remarks=remarks,
        )


def _secret(seed: int | None, origin: Mapping[str, Any]) -> str:
    """A small seed can be guessed, so it is mixed with files that no candidate sees."""
    if seed is None:
        return secrets.token_hex(16)
    start = origin.get("repository") or origin.get("question")
    hidden = start.folder if start else origin["problem"].harness
    return digest_of(f"{seed} {hidden and hidden.snapshot}".encode())[:32]


def _bounds(effort: Effort, changes: Mapping[str, int]) -> Bounds:
    try:
        return Bounds.model_validate({**EFFORT_BOUNDS[effort], **changes})
    except ValidationError as error:
        raise BadInput(f"bounds: {explain(error, Bounds)}") from error


def _run_name(data: bytes) -> str:
    """Even a bad submission is answered under its own name, if that can be a subject."""
    with suppress(ValueError, TypeError, KeyError):
        name: str = from_json(data)["run"]
        if re.fullmatch(RUN_NAME, name):
            return name
    return subjects.UNNAMED_RUN
