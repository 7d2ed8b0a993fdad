"""Serves one session's model requests until it ends.

The step that waits for the session does this itself, so the proxy needs no worker slot of its own.
"""

from dataclasses import dataclass

from labwright.contracts import subjects
from labwright.contracts.base import StepFailed
from labwright.contracts.settings import Role
from labwright.contracts.steps.agents import (
    AgentAnswered,
    AgentAsked,
    AgentDismissed,
    AgentFinished,
    RunAgent,
)
from labwright.infra.errors import StepError
from labwright.infra.models import proxy
from labwright.infra.models.conversation import Reply
from labwright.infra.work import Work

MOST_REFUSED = 10


@dataclass
class Session:
    """A session as the proxy saw it. The same log always leads to the same counts."""

    work: Work
    role: Role
    step: str
    request: RunAgent
    allowed_calls: int
    calls: int = 0
    refused: int = 0
    refusal: str = ""  # Of its latest request.
    last_reply: Reply | None = None  # Unless the agent has asked again since, and so has acted on it.
    was_over: bool = False  # Before this worker came.

    async def serve(self) -> AgentFinished:
        work, position, inherited = self.work, 0, 0
        subject = subjects.agent_session(work.run, self.step)
        asking = subjects.request(work.run, work.service, self.request.service, self.step)
        if not await work.log.once(asking, self.request) and (last := await work.log.last(subject)):
            inherited = last.sequence
            self.was_over = bool(await work.log.last(subjects.answer(work.run, "scheduler", self.step)))
        while True:
            entry = await work.wait_for(subject, position)
            position = entry.sequence
            match event := entry.event:
                case AgentFinished():
                    return event
                case StepFailed():
                    raise StepError(event.reason)
                case AgentAsked():
                    await self._answer(event, is_stale=position <= inherited)

    async def _answer(self, asked: AgentAsked, is_stale: bool) -> None:
        """A stale request's agent is probably dead, so nothing is paid for it."""
        work = self.work
        subject = subjects.agent_response(work.run, asked.call)
        entry = await work.log.last(subject)
        answer = entry.event if entry else AgentDismissed()
        if entry is None:
            if not is_stale and await self._may_call():
                response = await proxy.forward(work, self.role, self.request.model, asked)
                body = await work.artifacts.put(response.text)
                answer = AgentAnswered(status=response.status, content_type=response.content_type, body=body)
            await work.log.once(subject, answer)
        self.last_reply = await proxy.settle(work, asked.call)
        if self.last_reply:
            self.calls, self.refusal = self.calls + 1, ""
        elif isinstance(answer, AgentAnswered):
            self.refused, self.refusal = self.refused + 1, await work.artifacts.text(answer.body)

    async def _may_call(self) -> bool:
        allowance = await self.work.allowance()
        terms = allowance.coder, allowance.models.get(self.role)
        unchanged = terms == (self.request.coder, self.request.model)
        return unchanged and self.calls < self.allowed_calls and self.refused < MOST_REFUSED
