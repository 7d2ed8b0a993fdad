"""A run in words: as it goes, and as it ended."""

import sys
import textwrap
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from labwright.contracts.base import StepFailed
from labwright.contracts.jobs import RunCommand
from labwright.contracts.notes import Decided, StageBegan
from labwright.contracts.problem import Problem
from labwright.contracts.spending import RelayAsked
from labwright.contracts.steps.drafting import DRAFT_STEP
from labwright.infra.entries import Entry
from labwright.tools.cli.output import FAILED, OK, PAUSED, Result, say
from labwright.tools.summary import Summary


class Progress:
    """A line for each stage and decision. On a terminal, a last line counts the work in hand."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self._began = time.monotonic()
        self._stage = ""

    def __call__(self, entry: Entry) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        spent = f"{f'${self.summary.spent:.2f}':>7} " if self.summary.terms.allowance.models else ""
        margin = f"{minutes:3}:{seconds:02} {spent}"
        match event := entry.event:
            case StageBegan() if event.stage != self._stage:
                self._stage = event.stage
                say(f"{margin} {event.stage.capitalize()}")
            case Decided():
                say(f"{margin}   {self.summary.describe(event)}")
            case RunCommand(draft=Problem()) if "/job." in entry.step:
                say(f"{margin}   $ {textwrap.shorten(event.command, 70, placeholder=' ...')}")
            case StepFailed() if (
                not entry.step.startswith(DRAFT_STEP) and "/build/" not in entry.step
            ):  # Its agent deals with those.
                say(f"{margin}   {entry.step} failed: {event.reason}")
            case RelayAsked():
                say(f"{margin}   waiting for a reply: labwright relay show {entry.run} {entry.step}")
        if sys.stderr.isatty():
            waiting = Counter(step.startswith("job.") for step in self.summary.open_steps)
            done = f"{len(self.summary.results)} jobs and {len(self.summary.calls)} model calls done"
            line = f"{margin}   {done}; {waiting[True]} jobs, {waiting[False]} steps open"
            with suppress(OSError):
                print(f"\r\x1b[K{line:.79}", end="", file=sys.stderr, flush=True)


def outcome(summary: Summary, state: str, bundle: Path | None = None) -> Result:
    data, task = summary.as_json(state), summary.started.task
    rows = {"Run": summary.run}
    if finished := summary.finished:
        rows["Outcome"] = f"{finished.outcome}. {finished.reason}"
        if task in ("check", "init") and data["ok"]:
            rows["Outcome"] = "The problem is ready."
        elif task in ("review", "audit"):
            rows["Outcome"] = finished.reason
        rows |= summary.findings()
        rows |= {
            "Audit": finished.audit * (task == "study"),
            "Seal": finished.seal * (task in ("study", "compare")),
        }
    else:
        rows["State"] = f"{state}: {summary.paused.reason}" if summary.paused else state
        rows["Stage"] = summary.stage
        if summary.awaits_approval:
            rows |= summary.findings()
        elif state != "running":
            rows["To go on"] = f"labwright resume {summary.run}"
    rows["Memory"] = (
        summary.memory_problem and f"some steps had less than all of it: {summary.memory_problem}"
    )
    rows["Spent"] = f"{data['jobs']} jobs"
    if summary.terms.allowance.models:
        work = f"{data['model_calls']} model calls, {data['jobs']} jobs"
        rows["Spent"] = f"${summary.spent:.2f} of ${data['budget']:.2f}; {work}"
    if data["possibly_billed"]:
        rows["Spent"] += f"; up to ${data['possibly_billed']:.2f} more for calls that were cut off"
    if bundle:
        pdf, plot = (
            str(path) if path.exists() else None for path in (bundle / "paper.pdf", bundle / "evidence.png")
        )
        data |= {"bundle": str(bundle), "pdf": pdf, "plot": plot}
        reports = [str(path) for name in ("ideas.md", "proposal.md") if (path := bundle / name).exists()]
        data["reports"] = reports
        rows["Read"] = "" if pdf else "\n".join(reports)
        rows |= {"Paper": pdf or "", "Plot": plot or "", "Bundle": str(bundle)}
    status = PAUSED if finished is None else FAILED if finished.outcome == "failed" else OK
    return Result(data, table(rows), status)


def table(rows: Mapping[str, str]) -> str:
    return "\n".join(
        f"{label + ':':15}" + text.replace("\n", "\n" + " " * 15) for label, text in rows.items() if text
    )
