"""`run`, `demo` and `resume`."""

import asyncio
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from labwright.contracts import subjects
from labwright.contracts.lifecycle import Host, ProblemSubmitted, RunResumed
from labwright.contracts.settings import ROLES, Allowance
from labwright.contracts.steps.drafting import DraftApproved, approval_subject
from labwright.infra import control, places, problems
from labwright.infra.errors import BadInput
from labwright.infra.log import Log
from labwright.services.conductor.generations import left_after
from labwright.services.conductor.intake import Policy
from labwright.tools import bundle, preflight
from labwright.tools.cli import drafts, generations
from labwright.tools.cli.connection import allowance_from, state_of, summary_of, with_log
from labwright.tools.cli.launching import bundle_folder, deliver, detach_from, lock, start, work_on
from labwright.tools.cli.output import OK, Result, say
from labwright.tools.cli.progress import outcome
from labwright.tools.cli.submissions import new_name, policy_from, study_from
from labwright.tools.summary import Summary

DEMO_SECRET = "labwright demo"
DEMO_NOTICE = (
    "The model's replies in this demo are recorded, so it needs no key and costs nothing.\n"
    "Every experiment, statistic, plot and PDF is made now, on this machine."
)


def run(arguments: Namespace) -> Result:
    submission = study_from(arguments)
    source, out = submission.source, arguments.out
    if source and (folder := Path(source)).is_dir() and not (folder / problems.MANIFEST).exists():
        out = out or drafts.beside(folder, f"labwright-{submission.run}")
        drafts.check_target(out, folder)
    for number in range(2, submission.generations + 1):
        bundle.check_target(
            generations.folder_for(number, (out or Path(f"labwright-{submission.run}")).resolve()), ""
        )
    return start(submission, policy_from(arguments, allowance_from(arguments)), out, detach=arguments.detach)


def demo(arguments: Namespace) -> Result:
    from labwright.services.scheduler.sandbox import why_unavailable

    recording = places.recording_of(arguments.name)
    if not (recording.parent.is_dir() if arguments.record else recording.is_dir()):
        names = ", ".join(sorted(found.parent.name for found in places.examples().glob("*/recording")))
        raise BadInput(f"there is no demo named {arguments.name!r}; choose from: {names}")
    say(
        "Recording: steps that the recording lacks wait for `labwright relay`."
        if arguments.record
        else DEMO_NOTICE
    )
    host: Host = "lab" if arguments.in_lab else "command"
    if (cause := None if arguments.in_lab else why_unavailable()) and arguments.record:
        raise BadInput(f"recording runs new model-written code, which needs the sandbox: {cause}")
    if cause:
        say(f"The demo runs only code that labwright ships, so it goes on without a sandbox. {cause}")
    model = f"record:{recording}" if arguments.record else f"demo:{arguments.name}"
    allowance = Allowance(models=dict.fromkeys(ROLES, model))
    policy = Policy(allowance, [recording.parent], sandbox=not cause, host=host, secret=DEMO_SECRET)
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
    async def command(log: Log, _: str) -> Result:
        summary = await summary_of(log, arguments.run)
        out = bundle_folder(summary.run, arguments.out, summary.started.task)
        while following := await generations.successor(log, summary.run):
            await deliver(log, summary.run, out)
            out = bundle_folder(
                following.run, generations.folder_for(len(following.lineage) + 1, out), "study"
            )
            summary = await summary_of(log, following.run)
        name = summary.run
        if summary.finished:
            return await work_on(log, name, out)
        if arguments.until and not summary.started.question:
            raise BadInput("--until: applies only to a study that began with a question")
        if arguments.until and await log.last(subjects.answer(name, "conductor", f"stop.{arguments.until}")):
            raise BadInput(f"--until: the run is past its {arguments.until}")
        if summary.reports and (edited := await drafts.edits_in(log.artifacts, summary.reports, out)):
            raise BadInput(
                f"{edited} was edited. The study does not read it, and would replace it: move it away"
            )
        if arguments.yes and summary.awaits_approval:
            await drafts.require_unedited(log.artifacts, summary, out)
        if arguments.yes and summary.started.repository:
            await log.append(approval_subject(name), DraftApproved())
        allowance = allowance_from(arguments, summary.terms.allowance)
        caps = {"budget": arguments.budget, "max_job_hours": arguments.max_job_hours}
        allowance = allowance.model_copy(update=left_after(summary.started.lineage, **caps))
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
                return await work_on(log, name, out)
        return await detach_from(log, name, out)

    return with_log(command)


def _refuse_unisolated_demo(summary: Summary) -> None:
    if summary.started.secret == DEMO_SECRET:
        raise BadInput("--model: this demo has no sandbox, so it may run only its recorded code")
