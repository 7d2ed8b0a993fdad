"""Gathers short tasks of one problem into one Nomad job, which takes a second or two to start."""

import asyncio
import time
import uuid
from dataclasses import dataclass, field

from labwright.contracts.jobs import JobFinished, RunJob
from labwright.infra.work import Work
from labwright.services.scheduler.nomad import records, specification
from labwright.services.scheduler.nomad.client import Client
from labwright.services.scheduler.nomad.records import Claim, Order
from labwright.services.scheduler.tasks import Task

BATCH_SECONDS = 20  # Of work, so that starting is a tenth of the time at most.
MOST_TASKS = 64
QUIET_SECONDS, LONGEST_WAIT_SECONDS = 0.25, 2.0
UNKNOWN_SHARE = 0.1  # Of its time limit, that a job is taken to need before one has been seen.
PRIORITY = 50  # Nomad's default.


@dataclass
class _Batch:
    name: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    tasks: list[tuple[Task, int]] = field(default_factory=list)  # Each with its losses so far.
    grown: float = 0


@dataclass
class Batcher:
    """For one problem of one run."""

    client: Client
    site: specification.Site
    waiting: int = 0  # Tasks of this problem that are on Nomad.
    _seconds: float | None = None
    _open: tuple[_Batch, asyncio.Task[None]] | None = None

    async def submit(self, work: Work, task: Task, losses: int) -> Claim:
        is_job = isinstance(task.request, RunJob)
        if not is_job or self._open is None or len(self._open[0].tasks) >= self._size(work):
            batch = _Batch()
            sending = asyncio.create_task(self._send(work, batch, self._size(work) if is_job else 1))
            self._open = (batch, sending) if is_job else self._open
        else:
            batch, sending = self._open
        claim = Claim(batch=batch.name, place=len(batch.tasks), losses=losses)
        batch.tasks.append((task, losses))
        batch.grown = time.monotonic()
        await asyncio.shield(sending)
        return claim

    def learn(self, job: JobFinished) -> None:
        self._seconds = job.seconds if self._seconds is None else 0.8 * self._seconds + 0.2 * job.seconds

    def _size(self, work: Work) -> int:
        seconds = (
            UNKNOWN_SHARE * work.problem.manifest.limits.seconds if self._seconds is None else self._seconds
        )
        return min(MOST_TASKS, max(1, int(BATCH_SECONDS / max(seconds, 0.01))))

    async def _send(self, work: Work, batch: _Batch, size: int) -> None:
        """The claims come before the job, so that no crash leaves a job that nobody knows of."""
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while len(batch.tasks) < size and time.monotonic() < min(deadline, batch.grown + QUIET_SECONDS):
            await asyncio.sleep(0.02)
        if self._open and self._open[0] is batch:
            self._open = None
        streams, settings, problem = work.log.streams, work.started.settings, work.problem
        tasks, limits = tuple(task for task, _ in batch.tasks), problem.manifest.limits
        with_gpus = bool(limits.gpus) and (not limits.gpu_optional or await self.client.has_gpus())
        order = Order(
            problem=problem,
            secret=work.started.secret,
            sandbox=settings.sandbox,
            hosts=settings.hosts,
            tasks=tasks,
        )
        await records.order(streams, work.run, batch.name).write(order, 0)
        claims = (
            records.claim(streams, work.run, task.step).write(
                Claim(batch=batch.name, place=place, losses=losses), None
            )
            for place, (task, losses) in enumerate(batch.tasks)
        )
        await asyncio.gather(*claims)
        needs = specification.resources(self.site, problem, with_gpus=with_gpus)
        # A study that already has much on Nomad yields to one that has little.
        priority = max(1, PRIORITY - self.waiting // len(tasks))
        await self.client.register(
            specification.job(self.site, work.run, batch.name, problem, needs, priority)
        )
