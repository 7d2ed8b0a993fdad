"""What a handler gets while it answers one step."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from labwright.contracts import subjects
from labwright.contracts.base import Answer, AnswerT, Request, Service, StepFailed
from labwright.contracts.jobs import Evidence, JobFinished
from labwright.contracts.lifecycle import RunStarted
from labwright.contracts.problem import Problem
from labwright.contracts.settings import Allowance
from labwright.infra.artifacts import Artifacts
from labwright.infra.control import gate_of
from labwright.infra.entries import Entry
from labwright.infra.errors import Interrupted, StepError
from labwright.infra.leases import Lease
from labwright.infra.log import Log

GATE_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Work:
    """One step of one run, in the hands of a worker."""

    log: Log
    service: Service
    started: RunStarted
    step: str
    request: Request[Any]
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    lease: Lease | None = None

    @property
    def run(self) -> str:
        return self.started.run

    @property
    def problem(self) -> Problem:
        return self.started.given

    @property
    def artifacts(self) -> Artifacts:
        return self.log.artifacts

    async def allowance(self) -> Allowance:
        """Call it before anything that costs. Raises `Interrupted` unless work may go on."""
        gate = await gate_of(self.log, self.started)
        if gate.terms is None or self.stopping.is_set():
            raise Interrupted
        await self.keep_lease()
        return gate.terms.allowance

    async def keep_lease(self) -> None:
        """Raises `Interrupted` if another replica has taken the step over."""
        if self.lease:
            await self.lease.keep()

    async def wait_for(self, subject: str, after: int = 0) -> Entry:
        """The subject's first entry past a sequence. Raises `Interrupted` if the run stops first."""
        if entry := await self.log.next(subject, after):
            return entry
        arrival = asyncio.ensure_future(self.log.first(subject, after))
        try:
            while not (await asyncio.wait([arrival], timeout=GATE_POLL_SECONDS))[0]:
                await self.allowance()
            return arrival.result()
        finally:
            arrival.cancel()

    async def ask(self, step: str, request: Request[AnswerT]) -> AnswerT:
        """Has another service do a child step, once however often this step is taken over."""
        await self.log.once(subjects.request(self.run, self.service, request.service, step), request)
        answer = (await self.wait_for(subjects.answer(self.run, request.service, step))).event
        if isinstance(answer, StepFailed):
            raise StepError(answer.reason)
        return cast(AnswerT, answer)

    async def results(self, evidence: Iterable[Evidence | None]) -> dict[str, JobFinished]:
        """The raw results of the jobs that the evidence names."""
        results = {}
        for job in {job for item in evidence if item for job in item.jobs}:
            entry = await self.log.last(subjects.answer(self.run, "scheduler", job))
            if entry is None or not isinstance(entry.event, JobFinished):
                raise StepError(f"the evidence names {job}, which has no result")
            results[job] = entry.event
        return results


Handler = Callable[[Work, Any], Awaitable[Answer]]
Chore = Callable[[Log], Coroutine[Any, Any, None]]
Steps = Mapping[type[Request[Any]], Handler]


@dataclass(frozen=True)
class Handlers:
    """A service: a handler for each of its requests, and how many steps one replica takes at once."""

    service: Service
    by_request: Steps
    slots: int = 16
    chores: Sequence[Chore] = ()  # Each runs for as long as the service does.
