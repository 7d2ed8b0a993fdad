"""How any command starts a run, works on it and hands over its result."""

import asyncio
import subprocess
import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from labwright.contracts import subjects
from labwright.contracts.lifecycle import ProblemSubmitted, RunResumed, Task
from labwright.contracts.steps.drafting import DraftApproved, approval_subject
from labwright.infra import control, locks, places
from labwright.infra.errors import BadInput, Mendable
from labwright.infra.log import Log
from labwright.services.conductor.intake import Policy, admit
from labwright.tools import bundle, hosting, preflight
from labwright.tools.cli import drafts, generations
from labwright.tools.cli.connection import state_of, summary_of, with_log
from labwright.tools.cli.output import Result, say
from labwright.tools.cli.progress import Progress, outcome
from labwright.tools.summary import Summary, entries_of

EXPLAINED = 5


def start(submission: ProblemSubmitted, policy: Policy, out: Path | None, **options: Any) -> Result:
    if policy.host == "command":
        preflight.require(policy.allowance.models, sandbox=policy.sandbox, coder=policy.allowance.coder)
    return launch(submission.run, submission.task, lambda log: admit(log, policy, submission), out, **options)


def launch(
    name: str,
    task: Task,
    begin: Callable[[Log], Awaitable[bool]],
    out: Path | None,
    *,
    detach: bool = False,
    shown: Path | None = None,
) -> Result:
    """`begin` publishes the run's first event, and says whether the name was free.

    `shown` is the folder of a new problem, to present with the result.
    """

    async def command(log: Log, _: str) -> Result:
        taken = BadInput(
            f"--name: there is already a run named {name}; `labwright resume {name}` carries on with it"
        )
        if await log.last(subjects.started(name)):
            raise taken
        folder = bundle_folder(name, out, task)
        with lock(name):
            if not await begin(log):
                raise taken
            if not detach:
                return await work_on(log, name, folder, shown)
        return await detach_from(log, name, folder)

    return with_log(command)


async def work_on(log: Log, name: str, out: Path, shown: Path | None = None) -> Result:
    """Goes on to each later generation, whose bundle lies beside the first."""
    result = await _work(log, name, out, shown)
    bundles = {name: out}
    while following := await generations.successor(log, name):
        name = following.run
        bundles[name] = folder = bundle_folder(
            name, generations.folder_for(len(following.lineage) + 1, out), "study"
        )
        say(f"Generation {len(following.lineage) + 1} starts from {following.lineage[-1].method}.")
        with lock(name):
            result = await _work(log, name, folder)
    return await generations.with_total(log, name, result, bundles)


async def _work(log: Log, name: str, out: Path, shown: Path | None = None) -> Result:
    summary = await summary_of(log, name)
    if not summary.is_still:
        if summary.terms.host == "lab":
            if not await log.is_present(control.worker_name(None)):
                say("No lab is serving now, so the run waits for one.")
            say(f"Run {name} goes on in the lab. Ctrl-C only stops watching it.")
            await hosting.follow(log, summary, Progress(summary))
        else:
            await hosting.host_run(log, summary, Progress(summary), say)
    say("")
    if summary.awaits_approval and summary.terms.host == "command":
        await control.pause(
            log, summary.started, subjects.USER, "the drafted problem waits for your approval"
        )
    result = await deliver(log, name, out, shown)
    if not (summary.awaits_approval and drafts.is_approved(result)):
        return result
    await drafts.require_unedited(log.artifacts, summary, out)
    await log.append(approval_subject(name), DraftApproved())
    resumed = RunResumed(run=name, host=summary.terms.host, allowance=summary.terms.allowance)
    await log.append(subjects.control(name, subjects.USER), resumed)
    return await _work(log, name, out)


async def deliver(log: Log, name: str, out: Path, shown: Path | None = None) -> Result:
    entries = await entries_of(log, name)
    summary = Summary.of(entries)
    if summary.drafted:
        shown = out if summary.started.task == "init" else drafts.folder_of(name, out)
        await drafts.write(log.artifacts, summary, shown)
    if summary.finished:
        folder = _kept_at_home(name) if summary.started.task == "init" else out
        await bundle.export(log.artifacts, entries, folder)
        await _explain_failed_jobs(log, summary)
        result = outcome(summary, "finished", folder)
    elif summary.reports:
        await bundle.export(log.artifacts, entries, out)
        result = outcome(summary, "paused", out)
    else:
        result = outcome(summary, "paused")
    if shown and summary.verdict:
        return await drafts.presented(log.artifacts, summary, result, shown)
    return replace(result, data=(result.data or {}) | {"problem": str(shown)}) if shown else result


async def _explain_failed_jobs(log: Log, summary: Summary) -> None:
    """Whoever wrote the baseline, a rival or a candidate needs to see what it printed."""
    reason = summary.finished.reason if summary.finished else ""
    named = next((job.beside or job for step, job in summary.results.items() if step in reason), None)
    failed = {"the baseline": named} if named else {}
    if summary.verdict:
        findings = summary.verdict.findings
        tried = [(each.name, each.full) for each in getattr(findings, "entrants", findings.rivals)]
        for name, evidence in (*tried, (getattr(findings, "finalist", ""), summary.account.heldout)):
            for pair, side, _ in summary.account.compare(evidence).failures[:1]:
                failed[name] = pair.result(side, summary.results)
    for name, job in list(failed.items())[:EXPLAINED]:
        if (printed := job.harness_output or job.output) and (
            text := await log.artifacts.text(printed)
        ).strip():
            say(f"The failed job printed ({name}):\n{text[-1500:].rstrip()}\n")


async def detach_from(log: Log, name: str, out: Path) -> Result:
    journal = places.home() / "runs" / f"{name}.log"
    with journal.open("ab") as file:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "labwright.tools", "resume", name, "--out", out],
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    started = (await summary_of(log, name)).started
    while (state := await state_of(log, started)) == "stopped":
        if child.poll() is not None:
            raise Mendable(f"the background command ended at once; {journal} says why")
        await asyncio.sleep(0.05)
    return Result(
        {"run": name, "state": state, "bundle": str(out), "progress": str(journal)},
        f"Run {name} goes on in the background; `labwright status {name}` shows how far it is.\n"
        f"Its progress is written to {journal}, and its bundle will be {out}.",
    )


def lock(name: str) -> IO[bytes]:
    return locks.hold(places.home() / "runs" / f"{name}.lock")


def bundle_folder(name: str, out: Path | None, task: Task) -> Path:
    """Checked before any spending, and remembered, so that `resume` delivers to the same place."""
    memo = places.home() / "runs" / f"{name}.out"
    default = Path(f"labwright-{name}") if task in ("study", "compare", "init") else _kept_at_home(name)
    folder = (out or (Path(memo.read_text()) if memo.exists() else default)).resolve()
    if task != "init" or out:  # That of `init` is its problem's, which may have been written.
        bundle.check_target(folder, name)
    memo.parent.mkdir(exist_ok=True)
    draft = memo.with_suffix(".draft")
    draft.write_text(str(folder))
    draft.replace(memo)
    return folder


def _kept_at_home(name: str) -> Path:
    return places.home() / "runs" / name
