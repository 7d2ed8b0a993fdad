"""Leaves a study's lessons to later ones."""

from contextlib import suppress

from labwright.contracts.lifecycle import RunStarted
from labwright.contracts.notes import Decided
from labwright.contracts.research import Research
from labwright.contracts.steps.memory import DistilLessons
from labwright.contracts.study import Dossier
from labwright.services.conductor.engine import Failed, Run


async def distil(run: Run, started: RunStarted, source: Research | Dossier) -> None:
    """Call it with nothing of the held-out split. A study never fails for want of lessons."""
    if started.settings.project:
        with suppress(Failed):
            count = len((await run.ask("distil", DistilLessons(source=source))).lessons)
            run.note("distilled", Decided(subject="memory", decision=f"{count} lesson{'s' * (count != 1)}"))
