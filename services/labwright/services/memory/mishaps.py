"""The errors that a study's coders met, each with the change that came after it."""

import re
from collections.abc import Iterator, Sequence

from labwright.contracts.base import Artifact, Snapshot
from labwright.contracts.jobs import CommandFinished, JobFinished, RunCommand, RunJob
from labwright.contracts.steps.coding import CodeWritten, VariantWritten
from labwright.infra import snapshots
from labwright.infra.artifacts import Artifacts
from labwright.infra.entries import Entry
from labwright.infra.text import clipped
from labwright.services.memory.grounds import Ground

MOST = 6
OUTPUT_CHARACTERS = 1500
REPAIR_CHARACTERS = 3000
FINDING = "The error occurred in that study. The remedy is a model's reading of what followed."


async def mishaps(artifacts: Artifacts, entries: Sequence[Entry]) -> list[Ground]:
    """One for each distinct last line, in an order that does not depend on which job ended first."""
    written = {
        entry.step: event.method.code if isinstance(event, CodeWritten) else event.code
        for entry in entries
        if entry.kind == "answer" and isinstance(event := entry.event, CodeWritten | VariantWritten)
    }
    found: dict[str, tuple[str, Snapshot, str]] = {}
    for step, code, artifact in sorted(_failures(entries, written), key=lambda failure: failure[0]):
        if output := (await artifacts.text(artifact)).strip():
            found.setdefault(re.sub(r"\d+", "0", output.splitlines()[-1]), (step, code, output))
    grounds = []
    for _, (step, code, output) in sorted(found.items())[:MOST]:
        own = written.get(step.rpartition("/")[0])
        later = [own] if own else written.values()
        patches = [await snapshots.diff(artifacts, code, each) for each in later if each != code]
        repair = clipped(min(patches, key=len, default=""), REPAIR_CHARACTERS)
        grounds.append(
            Ground("strategy", "judged", step, FINDING, output=output[-OUTPUT_CHARACTERS:], repair=repair)
        )
    return grounds


def _failures(
    entries: Sequence[Entry], written: dict[str, Snapshot]
) -> Iterator[tuple[str, Snapshot, Artifact]]:
    """Only a method's own output. Whoever drafts a problem has seen its harness, so drafts are left out."""
    requests = {entry.step: entry for entry in entries if entry.kind == "ask"}
    for entry in entries:
        if entry.kind == "answer" and entry.publisher == "scheduler" and entry.step in requests:
            match requests[entry.step].event, entry.event:
                case RunCommand(draft=None) as command, CommandFinished() as finished:
                    if finished.exit_code and entry.step.rpartition("/")[0] in written:
                        yield entry.step, command.workspace, finished.output
                case RunJob(draft=None) as job, JobFinished(failure=failure, output=Artifact() as output):
                    if failure and failure.stage == "run" and job.split != "heldout":
                        yield entry.step, job.code, output
