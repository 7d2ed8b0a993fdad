"""`runs`, `status`, `pause`, `cancel`, `steer` and `export`."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from labwright.contracts import subjects
from labwright.contracts.codec import explain
from labwright.contracts.lifecycle import GuidanceGiven, RunCancelled, RunFinished
from labwright.infra import control
from labwright.infra.errors import BadInput
from labwright.infra.ledger import DOLLARS
from labwright.infra.log import Log
from labwright.tools import bundle
from labwright.tools.cli import generations
from labwright.tools.cli.connection import chosen_run, starts, state_of, summary_of, with_log
from labwright.tools.cli.output import OK, Result
from labwright.tools.cli.progress import outcome
from labwright.tools.summary import Summary, entries_of


def runs(arguments: Namespace) -> Result:
    async def command(log: Log, _: str) -> Result:
        rows = []
        for started in await starts(log):
            last = await log.last(subjects.finished(started.run))
            rows.append(
                {
                    "run": started.run,
                    "state": await state_of(log, started),
                    "outcome": last.event.outcome if last and isinstance(last.event, RunFinished) else None,
                    "spent": (await DOLLARS.balance(log, started.run))[0].spent,
                    "title": started.title,
                }
            )
        width = max((len(str(row["run"])) for row in rows), default=0)
        lines = (
            f"{row['run']:{width}}  {row['outcome'] or row['state']:14}  ${row['spent']:<7.2f} {row['title']}"
            for row in rows
        )
        return Result({"runs": rows}, "\n".join(lines) or "No runs yet. `labwright demo` makes one.")

    return with_log(command)


def status(arguments: Namespace) -> Result:
    async def command(log: Log, _: str) -> Result:
        summary = await summary_of(log, arguments.run)
        result = await _standing(log, summary)
        decisions = [summary.describe(decision) for decision in summary.decisions]
        text = "\n".join([*decisions, "", result.text]).lstrip()
        return Result({**(result.data or {}), "decisions": decisions}, text)

    return with_log(command)


def pause(arguments: Namespace) -> Result:
    async def command(log: Log, _: str) -> Result:
        summary = await _unfinished(log, arguments.run)
        await control.pause(log, summary.started, subjects.USER, "paused by `labwright pause`")
        return await _standing(log, await summary_of(log, summary.run))

    return with_log(command)


def cancel(arguments: Namespace) -> Result:
    from labwright.infra.worker import Scope
    from labwright.services.conductor.driver import Driver

    async def command(log: Log, _: str) -> Result:
        run = (await _unfinished(log, arguments.run)).run
        await log.append(subjects.control(run, subjects.USER), RunCancelled(run=run))
        await Driver(log, Scope(run)).drive(run)  # Nobody may be working on it.
        return await _standing(log, await summary_of(log, run))

    return with_log(command)


def steer(arguments: Namespace) -> Result:
    try:
        guidance = GuidanceGiven(text=arguments.text)
    except ValidationError as error:
        raise BadInput(explain(error)) from error

    async def command(log: Log, _: str) -> Result:
        run = (await _unfinished(log, arguments.run)).run
        await log.append(subjects.guidance(run), guidance)
        return Result(
            {"run": run, "guidance": guidance.text}, "It reaches the next round of ideas and the next draft."
        )

    return with_log(command)


def export(arguments: Namespace) -> Result:
    async def command(log: Log, _: str) -> Result:
        run = await chosen_run(log, arguments.run)
        entries = await entries_of(log, run)
        folder = (arguments.out or Path(f"labwright-{run}")).resolve()
        await bundle.export(log.artifacts, entries, folder)
        return await _standing(log, Summary.of(entries), folder)

    return with_log(command)


async def _unfinished(log: Log, run: str | None) -> Summary:
    summary = await summary_of(log, await generations.latest(log, (await summary_of(log, run)).run))
    if summary.finished:
        raise BadInput(f"run {summary.run} has already finished ({summary.finished.outcome})")
    return summary


async def _standing(log: Log, summary: Summary, folder: Path | None = None) -> Result:
    return replace(outcome(summary, await state_of(log, summary.started), folder), status=OK)
