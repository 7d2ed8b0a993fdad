"""A study's later generations, as one result."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from labwright.contracts import subjects
from labwright.contracts.lifecycle import RunStarted
from labwright.infra import control
from labwright.infra.findings import gain_json
from labwright.infra.log import Log
from labwright.tools.cli.connection import summary_of
from labwright.tools.cli.output import Result
from labwright.tools.cli.progress import table


async def successor(log: Log, run: str) -> RunStarted | None:
    started = await control.start_of(log, run)
    if not (started and started.generations > 1 and await log.last(subjects.finished(run))):
        return None
    following = await control.start_of(log, started.successor)
    return following if following and following.lineage and following.lineage[-1].run == run else None


async def latest(log: Log, run: str) -> str:
    while following := await successor(log, run):
        run = following.run
    return run


def folder_for(number: int, earlier: Path) -> Path:
    return earlier.with_name(re.sub(r"(-g\d+)?$", f"-g{number}", earlier.name, count=1))


async def with_total(log: Log, run: str, result: Result, bundles: Mapping[str, Path]) -> Result:
    """The total is measured, against the first baseline, and is no product of the generations' gains."""
    started = await control.start_of(log, run)
    if not started or started.generations == 1:
        return result
    rows, entries, total = {}, [], None
    for number, name in enumerate((*(each.run for each in started.lineage), run), 1):
        if not await control.start_of(log, name):  # It was deleted.
            continue
        summary = await summary_of(log, name)
        account, outcome = summary.account, summary.finished.outcome if summary.finished else None
        gain, confirmation = account.compare(account.heldout).gain, account.findings.confirmation
        if outcome == "improved" and confirmation:
            total = account.compare(confirmation.over_original or confirmation.evidence).gain
        figures = f", {gain}" if gain else ""
        rows[f"Generation {number}"] = f"{name}: {outcome or 'not finished'}{figures}; ${summary.spent:.2f}"
        entries.append({"run": name, "outcome": outcome, "gain": gain_json(gain), "spent": summary.spent})
        entries[-1]["bundle"] = str(bundles[name]) if name in bundles else None
    rows["Total"] = f"{total} over the first baseline" if total else "no confirmed gain"
    data = (result.data or {}) | {"generations": entries, "total": gain_json(total)}
    return replace(result, data=data, text=f"{result.text}\n\n{table(rows)}")
