"""`run`, `demo` and `resume`."""

import asyncio
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from labwright.contracts import subjects
from labwright.contracts.lifecycle import ProblemSubmitted, RunResumed
from labwright.contracts.settings import ROLES, Allowance
from labwright.contracts.steps.drafting import DraftApproved, approval_subject
from labwright.infra import control, problems
from labwright.infra.errors import BadInput
from labwright.infra.log import Log
from labwright.services.conductor.intake import Policy
from labwright.tools import bundle, preflight
from labwright.tools.cli import drafts, generations
from labwright.tools.cli.connection import allowance_from, state_of, summary_of, with_log
from labwright.tools.cli.launching import bundle_folder, deliver, detach_from, lock, start, work_on
from labwright.tools.cli.output import OK, Result, say
from labwright.tools.cli.progress import outcome
from labwright.tools.cli.submissions import new_name, policy_from, source_from, submission_from
from labwright.tools.summary import Summary

DEMO_SECRET = "labwright demo"
DEMO_NOTICE = (
    "The model's replies in this demo are recorded, so it needs no key and costs nothing.\n"
    "Every experiment, statistic, plot and PDF is made now, on this machine."
)


def run(arguments: Namespace) -> Result:
    if arguments.problem is None and not (arguments.goal or "").strip():
        raise BadInput('what do you want to find out? Give a question as --goal "...", or a PROBLEM')
    source = arguments.problem and source_from(arguments.problem, bare=True)
    submission = submission_from(
        arguments,
        source,
        goal=arguments.goal,
        effort=arguments.effort,
        approved=arguments.yes,
        library=arguments.library and str(arguments.library.expanduser().absolute()),
        until=arguments.until,
        generations=arguments.generations,
        project=None if arguments.no_memory else arguments.project,
    )
    out = arguments.out
    if source and (folder := Path(source)).is_dir() and not (folder / problems.MANIFEST).exists():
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
    result = start(_demo_submission(recording.parent), policy, arguments.out)
    if arguments.record and result.status == OK and result.data:
        from labwright.infra.models.recording import prune

        prune(recording, Summary.of(bundle.read_entries(Path(result.data["bundle"]))).calls)
    return result


def _demo_submission(folder: Path) -> ProblemSubmitted:
    """No demo reads or adds to the user's own lessons."""
    name = new_name("demo")
    if not (question := folder / "question.txt").exists():
        return ProblemSubmitted(run=name, source=str(folder), project=None)
    goal, library = question.read_text("utf-8"), str(folder / "references.bib")
    return ProblemSubmitted(run=name, goal=goal, library=library, project=name)


def resume(arguments: Namespace) -> Result:
    async def command(log: Log, url: str) -> Result:
        summary = await summary_of(log, arguments.run)
        out = bundle_folder(summary.run, arguments.out, summary.started.task)
        while following := await generations.successor(log, summary.run):
            await deliver(log, summary.run, out)
            out = bundle_folder(following.run, generations.folder_for(following, out), "study")
            summary = await summary_of(log, following.run)
        name = summary.run
        if summary.finished:
            return await work_on(log, url, name, out)
        if arguments.until and not summary.started.question:
            raise BadInput("--until: applies only to a study that began with a question")
        if arguments.yes and summary.started.repository:
            await log.append(approval_subject(name), DraftApproved())
        allowance = allowance_from(arguments, summary.terms.allowance)
        # Only the stop that has been reached is passed, and one that lies ahead stays.
        if arguments.until or f"stop.{allowance.until}" in summary.open_steps:
            allowance = allowance.model_copy(update={"until": arguments.until})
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
            preflight.require(
                allowance.models, sandbox=summary.started.settings.sandbox, coder=allowance.coder
            )
        # A command that was just paused holds the lock until its calls in flight are recorded.
        with await asyncio.to_thread(lock, name):
            resumed = RunResumed(run=name, host="lab" if in_lab else "command", allowance=allowance)
            if not await log.last(subjects.finished(name)):
                await log.append(subjects.control(name, subjects.USER), resumed)
            if not arguments.detach:
                return await work_on(log, url, name, out)
        return await detach_from(log, name, out)

    return with_log(command)


def _refuse_unisolated_demo(summary: Summary) -> None:
    if summary.started.secret == DEMO_SECRET:
        raise BadInput("--model: this demo has no sandbox, so it may run only its recorded code")


def examples() -> Path:
    package = Path(__file__).resolve().parents[2]
    return package / "examples" if (package / "examples").is_dir() else package.parents[1] / "examples"
