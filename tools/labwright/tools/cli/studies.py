"""`run`, `demo` and `resume`, and how any command starts a run and works on it."""

import asyncio
import subprocess
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from labwright.contracts import subjects
from labwright.contracts.lifecycle import ProblemSubmitted, RunResumed, Task
from labwright.contracts.settings import ROLES, Allowance
from labwright.contracts.steps.drafting import DraftApproved, approval_subject
from labwright.infra import control, locks, places, problems
from labwright.infra.errors import BadInput, Mendable
from labwright.infra.log import Log
from labwright.services.conductor.intake import Policy, admit
from labwright.tools import bundle, hosting, preflight
from labwright.tools.cli import drafts
from labwright.tools.cli.connection import allowance_from, state_of, summary_of, with_log
from labwright.tools.cli.output import OK, Result, say
from labwright.tools.cli.progress import Progress, outcome
from labwright.tools.cli.submissions import new_name, policy_from, source_from, submission_from
from labwright.tools.summary import Summary, entries_of

EXPLAINED = 5
DEMO_SECRET = "labwright demo"
DEMO_NOTICE = (
    "The model's replies in this demo are recorded, so it needs no key and costs nothing.\n"
    "Every experiment, statistic, plot and PDF is made now, on this machine."
)


def run(arguments: Namespace) -> Result:
    if arguments.problem is None:
        raise BadInput(
            "give a PROBLEM: a problem.toml or its folder. A study cannot start from --goal alone yet"
        )
    source = source_from(arguments.problem, bare=True)
    submission = submission_from(
        arguments, source, goal=arguments.goal, effort=arguments.effort, approved=arguments.yes
    )
    out, folder = arguments.out, Path(source)
    if folder.is_dir() and not (folder / problems.MANIFEST).exists():
        out = out or drafts.beside(folder, f"labwright-{submission.run}")
        drafts.check_target(out, folder)
    return start(submission, policy_from(arguments, allowance_from(arguments)), out, detach=arguments.detach)


def demo(arguments: Namespace) -> Result:
    from labwright.services.scheduler.sandbox import why_unavailable

    recording = examples() / arguments.name / "recording"
    if not (recording.parent.is_dir() if arguments.record else recording.is_dir()):
        names = ", ".join(sorted(found.parent.name for found in examples().glob("*/recording")))
        raise BadInput(f"there is no demo named {arguments.name!r}; choose from: {names}")
    say(
        "Recording: steps that the recording lacks wait for `labwright relay`."
        if arguments.record
        else DEMO_NOTICE
    )
    if (cause := why_unavailable()) and arguments.record:
        raise BadInput(f"recording runs new model-written code, which needs the sandbox: {cause}")
    if cause:
        say(f"The demo runs only code that labwright ships, so it goes on without a sandbox. {cause}")
    model = f"{'record' if arguments.record else 'recording'}:{recording}"
    allowance = Allowance(models=dict.fromkeys(ROLES, model))
    policy = Policy(allowance, [recording.parent], sandbox=not cause, host="command", secret=DEMO_SECRET)
    result = start(
        ProblemSubmitted(run=new_name("demo"), source=str(recording.parent)), policy, arguments.out
    )
    if arguments.record and result.status == OK and result.data:
        from labwright.infra.models.recording import prune

        prune(recording, Summary.of(bundle.read_entries(Path(result.data["bundle"]))).calls)
    return result


def resume(arguments: Namespace) -> Result:
    async def command(log: Log, url: str) -> Result:
        summary = await summary_of(log, arguments.run)
        name = summary.run
        out = _bundle_folder(name, arguments.out, summary.started.task)
        if summary.finished:
            return await _deliver(log, name, out)
        if arguments.yes and summary.started.repository:
            await log.append(approval_subject(name), DraftApproved())
        allowance = allowance_from(arguments, summary.terms.allowance)
        in_lab = summary.terms.host == "lab" and await log.is_present(control.worker_name(None))
        if not in_lab and await state_of(log, summary.started) == "running":
            if allowance != summary.terms.allowance:
                await log.append(
                    subjects.control(name, subjects.USER),
                    RunResumed(run=name, host="command", allowance=allowance),
                )
            say("Another command is working on this run, and goes on with it.")
            return replace(outcome(await summary_of(log, name), "running"), status=OK)
        if not in_lab:
            if not summary.started.settings.sandbox and allowance.models != summary.terms.allowance.models:
                _refuse_unisolated_demo(summary)
            preflight.require(allowance.models, sandbox=summary.started.settings.sandbox)
        # A command that was just paused holds the lock until its calls in flight are recorded.
        with await asyncio.to_thread(_lock, name):
            resumed = RunResumed(run=name, host="lab" if in_lab else "command", allowance=allowance)
            if not await log.last(subjects.finished(name)):
                await log.append(subjects.control(name, subjects.USER), resumed)
            if not arguments.detach:
                return await _work(log, url, name, out)
        return await _detach(log, name, out)

    return with_log(command)


def _refuse_unisolated_demo(summary: Summary) -> None:
    if summary.started.secret == DEMO_SECRET:
        raise BadInput("--model: this demo has no sandbox, so it may run only its recorded code")


def start(submission: ProblemSubmitted, policy: Policy, out: Path | None, **options: Any) -> Result:
    preflight.require(policy.allowance.models, sandbox=policy.sandbox)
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

    async def command(log: Log, url: str) -> Result:
        taken = BadInput(
            f"--name: there is already a run named {name}; `labwright resume {name}` carries on with it"
        )
        if await log.last(subjects.started(name)):
            raise taken
        folder = _bundle_folder(name, out, task)
        with _lock(name):
            if not await begin(log):
                raise taken
            if not detach:
                return await _work(log, url, name, folder, shown)
        return await _detach(log, name, folder)

    return with_log(command)


async def _work(log: Log, url: str, name: str, out: Path, shown: Path | None = None) -> Result:
    summary = await summary_of(log, name)
    if not summary.is_still:
        if summary.terms.host == "lab":
            say(f"Run {name} goes on in the lab. Ctrl-C only stops watching it.")
            await hosting.follow(log, summary, Progress(summary))
        else:
            await hosting.host_run(log, url, summary, Progress(summary), say)
    say("")
    if summary.awaits_approval and summary.terms.host == "command":
        await control.pause(
            log, summary.started, subjects.USER, "the drafted problem waits for your approval"
        )
    result = await _deliver(log, name, out, shown)
    if not (summary.awaits_approval and drafts.is_approved(result)):
        return result
    await log.append(approval_subject(name), DraftApproved())
    resumed = RunResumed(run=name, host=summary.terms.host, allowance=summary.terms.allowance)
    await log.append(subjects.control(name, subjects.USER), resumed)
    return await _work(log, url, name, out)


async def _deliver(log: Log, name: str, out: Path, shown: Path | None = None) -> Result:
    entries = await entries_of(log, name)
    summary = Summary.of(entries)
    if summary.drafted:
        shown = out if summary.started.task == "init" else out.with_name(f"{out.name}-problem")
        await drafts.write(log.artifacts, summary, shown)
    if summary.finished:
        folder = _kept_at_home(name) if summary.started.task == "init" else out
        await bundle.export(log.artifacts, entries, folder)
        await _explain_failed_jobs(log, summary)
        result = outcome(summary, "finished", folder)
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


async def _detach(log: Log, name: str, out: Path) -> Result:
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


def _lock(name: str) -> IO[bytes]:
    return locks.hold(places.home() / "runs" / f"{name}.lock")


def _bundle_folder(name: str, out: Path | None, task: Task) -> Path:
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


def examples() -> Path:
    package = Path(__file__).resolve().parents[2]
    return package / "examples" if (package / "examples").is_dir() else package.parents[1] / "examples"
