"""An outside agent, in sessions. Each starts from the last one's workspace, and is told what it did.

No job runs on a session's behalf while it lasts, so none can wait for the core or the slot that it holds.
"""

import itertools
import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic

from pydantic import ValidationError

from labwright.contracts import subjects
from labwright.contracts.codec import explain
from labwright.contracts.steps.agents import AgentFinished, RunAgent
from labwright.infra import coders, prompts
from labwright.infra.errors import Mendable, StepError
from labwright.infra.models import Rejected
from labwright.infra.text import clipped
from labwright.services.coding.backends.serving import Session
from labwright.services.coding.backends.task import ReportT, Task

SESSIONS = 6  # Those that we cut off are not counted.
CALLS_PER_TURN = 3  # These agents take smaller steps than ours, and call the model for their own upkeep too.
CALLS_TO_REPORT = 3  # Kept back, so that work which used all the rest can still be handed in.
TRY = "try_it"


async def solve(task: Task[ReportT]) -> ReportT | None:
    """None if the run's coder is, or has become, our own."""
    work = task.work
    most_calls = CALLS_PER_TURN * work.started.settings.bounds.coding_turns
    job = _Assignment(task, most_calls)
    for number in itertools.count():
        step = f"{work.step}/agent.{number}"
        if job.sessions_left <= 0 or job.calls_left <= 0:
            used = f"{SESSIONS - job.sessions_left} sessions and {most_calls - job.calls_left} model calls"
            raise StepError(f"the {task.role} gave no usable answer in {used}: {job.outcome:.2000}")
        if (request := await job.request(step)) is None:
            break
        allowed = job.calls_left if job.must_report else job.calls_left - CALLS_TO_REPORT
        session = Session(work, task.role, step, request, allowed)
        if report := await job.conclude(session, await session.serve()):
            return report
    return None


@dataclass
class _Assignment(Generic[ReportT]):
    """A task's sessions so far."""

    task: Task[ReportT]
    calls_left: int
    sessions_left: int = SESSIONS
    transcripts: list[str] = field(default_factory=list)
    outcome: str = ""  # What the next session is told of the last.

    @property
    def must_report(self) -> bool:
        return self.calls_left <= CALLS_TO_REPORT

    async def request(self, step: str) -> RunAgent | None:
        task, work = self.task, self.task.work
        logged = await work.log.last(subjects.request(work.run, work.service, RunAgent.service, step))
        if logged and isinstance(logged.event, RunAgent):
            return logged.event
        allowance = await work.allowance()
        if allowance.coder == coders.OWN:
            return None
        if task.role not in allowance.models:
            raise Mendable(f"the role {task.role} has no model. Resume with --model.")
        model = allowance.models[task.role]
        if faults := coders.unfit(allowance.coder, {task.role: model}, sandbox=work.started.settings.sandbox):
            raise Mendable(" ".join(faults))
        instructions, prompt = await prompts.briefing(work, task.role, start=task.start, outside=True)
        manner = await prompts.render(
            work, "outside.md", job=self, task=task, schema=json.dumps(task.output.model_json_schema())
        )
        return RunAgent(
            coder=allowance.coder,
            model=model,
            workspace=task.workspace.code,
            environment=task.workspace.environment,
            instructions=await work.artifacts.put(instructions),
            prompt=await work.artifacts.put(f"{prompt}\n\n{manner}"),
        )

    async def conclude(self, session: Session, finished: AgentFinished) -> ReportT | None:
        """The report, if it is accepted. Otherwise it notes what the next session must know."""
        task, said = self.task, finished.said.strip()
        task.workspace.code = finished.workspace
        self.calls_left -= session.calls
        self.transcripts.append(await task.work.artifacts.text(finished.transcript))
        wants_trial = said.rpartition("\n")[2].strip("`*.() ") == TRY
        written = _last_object(said)
        if finished.ending == "finished" and (wants_trial or "status" in written):
            self.sessions_left -= 1
            return await self._take(None if wants_trial else written)
        if session.refusal or (finished.ending != "stopped" and not session.calls):
            # That says nothing of the idea. After the resume, the next session tries again.
            if not session.was_over:
                cause = " ".join((session.refusal or said).split())
                raise Mendable(
                    f"{session.request.coder} got no reply from {session.request.model}: "
                    f"{clipped(cause, 1000) or 'it made no request'}. Mend that, or change --coder."
                )
        elif finished.ending == "stopped":
            self._note_stop(session)
        else:
            self.sessions_left -= 1
            failed = finished.ending == "failed"
            self.outcome = f"It failed: {said}" if failed else "Its last message held no report."
        return None

    async def _take(self, written: dict[str, object] | None) -> ReportT | None:
        task = self.task
        try:
            if written is None:
                self.outcome = f"It asked for a trial. {await task.workspace.try_it()}"
                return None
            report = task.output.model_validate(written)
            await task.check(report)
            return report
        except ValidationError as error:
            self.outcome = f"Its report does not meet the schema. {explain(error, task.output):.2000}"
        except Rejected as rejection:
            self.outcome = f"Its work was not accepted: {rejection}"
        return None

    def _note_stop(self, session: Session) -> None:
        if reply := session.last_reply:
            calls = (f"{call.name} {call.arguments}" for call in reply.calls)
            paid_for = "\n".join([reply.text, *calls]).strip()
            self.transcripts.append(f"[last reply, which may not have been carried out] {paid_for}\n")
        if session.calls:
            self.outcome = "It was cut off before it had finished. Go on from where it stopped."


def _last_object(text: str) -> dict[str, object]:
    """Agents like to put a summary and a fence around their JSON."""
    found: dict[str, object] = {}
    position = 0
    while (start := text.find("{", position)) >= 0:
        position = start + 1
        with suppress(ValueError, RecursionError):
            found, position = json.JSONDecoder(strict=False).raw_decode(text, start)
    return found
