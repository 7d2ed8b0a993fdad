"""A drafted problem: its folder, what a person is shown of it, and their approval."""

import sys
import tempfile
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from shlex import quote

from labwright.contracts.base import Snapshot
from labwright.contracts.problem import Problem
from labwright.infra import places, problems, snapshots
from labwright.infra.artifacts import Artifacts, digest_of
from labwright.infra.errors import BadInput
from labwright.infra.prompts.views import CODE_CHARACTERS, PAPER_CHARACTERS
from labwright.tools import bundle, estimate
from labwright.tools.cli.output import Result, say
from labwright.tools.cli.progress import table
from labwright.tools.summary import Summary

RULES_CHARACTERS = 3000  # The part of a brief that every problem has.


def beside(repository: Path, name: str) -> Path:
    """A free name in the current folder or, if that is in the repository, next to the repository."""
    here, repository = Path.cwd().resolve(), repository.resolve()
    parent = repository.parent if here.is_relative_to(repository) else here
    return next(path for n in count(1) if not (path := parent / (name + f"-{n}" * (n > 1))).exists())


def check_target(folder: Path, repository: Path) -> None:
    if folder.resolve().is_relative_to(repository.resolve()):
        raise BadInput(f"--out: {folder} is inside the repository, which labwright never changes")
    bundle.check_target(folder, "")


def folder_of(run: str, out: Path) -> Path:
    """Of a study's drafted problem. It is remembered, so that no other draft is taken for it."""
    memo = places.home() / "runs" / f"{run}.problem"
    if not memo.exists():
        names = (out.with_name(f"{out.name}-problem" + f"-{n}" * (n > 1)) for n in count(1))
        memo.write_text(str(next(path for path in names if not path.exists())))
    return Path(memo.read_text())


async def edits_in(artifacts: Artifacts, written: Snapshot, folder: Path) -> Path | None:
    """A file that is no longer as it was written."""
    for name, file in (await snapshots.listing(artifacts, written)).items():
        if (path := folder / name).is_file() and digest_of(path.read_bytes()) != file.digest:
            return path
    return None


async def require_unedited(artifacts: Artifacts, summary: Summary, out: Path) -> None:
    folder = folder_of(summary.run, out)
    if summary.drafted and (edited := await edits_in(artifacts, summary.drafted.folder, folder)):
        raise BadInput(
            f"{edited} was edited, and approving would freeze the draft without that. "
            f"To study your version: labwright run {quote(str(folder))}"
        )


async def write(artifacts: Artifacts, summary: Summary, folder: Path) -> None:
    """It appears whole or not at all, and never replaces what its owner may have edited."""
    if summary.drafted and not (folder.exists() and any(folder.iterdir())):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".labwright-") as scratch:
            await snapshots.restore(artifacts, summary.drafted.folder, Path(scratch, "problem"))
            Path(scratch, "problem").replace(folder)


async def presented(artifacts: Artifacts, summary: Summary, result: Result, folder: Path) -> Result:
    """Adds the manifest, the models' cost and the next step to what a check shows."""
    problem, allowance = summary.started.given, summary.terms.allowance
    size = await _brief_characters(artifacts, problem)
    costs = {effort: estimate.for_models(allowance.models, effort, size) for effort in ("quick", "full")}
    lines = [
        f"a {effort} study: ${cost.dollars[0]:.0f} to ${cost.dollars[1]:.0f}, "
        f"and {cost.minutes[0]:.0f} to {cost.minutes[1]:.0f} minutes of replies"
        for effort, cost in costs.items()
    ]
    rows = {
        "Models": "\n".join([*lines, f"(rough, at the list prices of {' and '.join(costs['quick'].models)})"])
    }
    rows["Folder"] = str(folder)
    if summary.awaits_approval:
        rows["To approve"] = f"labwright resume {summary.run} --yes"
        rows["To change it"] = f"edit that folder, and then: labwright run {quote(str(folder))}"
    else:
        rows["To go on"] = f"read it, change what you like, and then: labwright run {quote(str(folder))}"
    if summary.drafted:
        file = (await snapshots.listing(artifacts, summary.drafted.folder))[problems.MANIFEST]
        manifest = (await artifacts.load(file.digest)).decode("utf-8-sig", errors="replace").strip()
    else:
        manifest = (folder / problems.MANIFEST).read_text("utf-8-sig", errors="replace").strip()
    data = {"problem": str(folder), "estimate": {effort: asdict(cost) for effort, cost in costs.items()}}
    return replace(
        result, data=(result.data or {}) | data, text=f"{manifest}\n\n{result.text}\n{table(rows)}"
    )


def is_approved(shown: Result) -> bool:
    """Only a person at a terminal is asked."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    say(f"{shown.text}\n\nFreeze this harness, and start the study? [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


async def _brief_characters(artifacts: Artifacts, problem: Problem) -> int:
    code = 0
    for file in (await snapshots.listing(artifacts, problem.code)).values():
        if (code := code + len(await artifacts.load(file.digest))) > CODE_CHARACTERS:
            break
    paper = len(await artifacts.text(problem.paper)) if problem.paper else 0
    return RULES_CHARACTERS + min(code, CODE_CHARACTERS) + min(paper, PAPER_CHARACTERS)
