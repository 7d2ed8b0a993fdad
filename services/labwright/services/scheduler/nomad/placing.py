"""One task on Nomad, until its outcome. No fault of the cluster's is ever the code's failure."""

import asyncio
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from functools import lru_cache

import structlog

from labwright.contracts.base import StepFailed
from labwright.contracts.jobs import JobFinished
from labwright.infra import tracing
from labwright.infra.errors import Mendable, StepError
from labwright.infra.log import Log
from labwright.infra.work import Work
from labwright.services.scheduler import gpus, live
from labwright.services.scheduler.nomad import records, specification
from labwright.services.scheduler.nomad.batches import Batcher
from labwright.services.scheduler.nomad.client import Client, Standing, Unreachable
from labwright.services.scheduler.nomad.records import Claim, Outcome
from labwright.services.scheduler.tasks import Done, Task

MOST_LOSSES = 5
POLL_SECONDS = 3.0
KEPT = 1024

logger = structlog.get_logger()


@dataclass
class _Cluster:
    """One process's view. Losing it loses nothing."""

    site: specification.Site
    client: Client
    batchers: OrderedDict[tuple[str, str], Batcher] = field(default_factory=OrderedDict)
    _looks: dict[str, tuple[float, asyncio.Future[Standing]]] = field(default_factory=dict)

    def batcher(self, work: Work) -> Batcher:
        key = work.run, work.problem.model_dump_json()
        self.batchers.setdefault(key, Batcher(self.client, self.site))
        self.batchers.move_to_end(key)
        if len(self.batchers) > KEPT:
            self.batchers.popitem(last=False)
        return self.batchers[key]

    async def standing(self, name: str) -> Standing:
        """The tasks of a batch share one look."""
        now = time.monotonic()
        self._looks = {key: look for key, look in self._looks.items() if now - look[0] < POLL_SECONDS}
        if name not in self._looks:
            self._looks[name] = now, asyncio.ensure_future(self.client.standing(name))
        return await asyncio.shield(self._looks[name][1])


@lru_cache(maxsize=1)
def _cluster(_: Log) -> _Cluster:
    site = specification.Site.chosen()
    return _Cluster(site, Client(site.pool))


async def place(work: Work, task: Task) -> Done:
    """A pause or a shutdown leaves the job running, for whoever has the step next."""
    cluster, stored = _cluster(work.log), records.claim(work.log.streams, work.run, work.step)
    batcher, claim = cluster.batcher(work), (await stored.read())[0] or Claim()
    if getattr(task.request, "draft", None):  # The order has it once, for all its tasks.
        task = task.model_copy(update={"request": task.request.model_copy(update={"draft": None})})
    deadline = time.monotonic() + cluster.site.patience
    while True:
        if not claim.batch:
            await work.allowance()
            try:
                claim = await batcher.submit(work, task, claim.losses)
            except Unreachable as error:
                _bear_with(error, deadline)
                await asyncio.sleep(POLL_SECONDS)
                claim = (await stored.read())[0] or claim  # The job may have been registered all the same.
                continue
        batcher.waiting += 1
        try:
            outcome = await _await_outcome(work, cluster, claim)
        finally:
            batcher.waiting -= 1
        if isinstance(answer := outcome.answer, StepFailed):
            raise StepError(answer.reason)
        if answer:
            if isinstance(answer, JobFinished):
                batcher.learn(answer)
            return answer
        logger.warning("a task was lost on Nomad", cause=outcome.trouble)
        claim = Claim(losses=(claim.losses + 1) % MOST_LOSSES)
        await stored.write(claim, None)
        if not claim.losses:
            raise Mendable(f"Nomad lost a job {MOST_LOSSES} times. The last time: {outcome.trouble}")
        deadline = time.monotonic() + cluster.site.patience


async def _await_outcome(work: Work, cluster: _Cluster, claim: Claim) -> Outcome:
    assert claim.batch
    streams, name = work.log.streams, specification.name_of(work.run, claim.batch)
    tracing.describe({"nomad.job": name})
    stored, said = records.outcome(streams, work.run, claim.batch, claim.place), ""
    deadline = time.monotonic() + cluster.site.patience
    async with work.log.watching(stored.subject, POLL_SECONDS) as wait:
        due = time.monotonic() + POLL_SECONDS
        while not (outcome := (await stored.read())[0]):
            await wait()
            if time.monotonic() < due or (await stored.read())[0]:
                continue
            due = time.monotonic() + POLL_SECONDS
            await work.allowance()
            try:
                standing = await cluster.standing(name)
            except Unreachable as error:
                _bear_with(error, deadline)
                continue
            if standing.state == "over":
                return (await stored.read())[0] or Outcome(trouble=standing.reason)
            if standing.reason not in ("", said):
                said = standing.reason
                logger.info("a job waits for a node", cause=said)
                await live.say(
                    streams, work.run, work.step, f"labwright: waiting for a node: {said}\n".encode()
                )
            if standing.state != "unplaceable":
                deadline = time.monotonic() + cluster.site.patience
            elif time.monotonic() > deadline:
                limits = work.problem.manifest.limits
                needs = f" that needs {gpus.described(limits)}" * bool(limits.gpus)
                raise Mendable(f"Nomad cannot place a job{needs}: {said}. Add such a node, then resume.")
    return outcome


def _bear_with(error: Unreachable, deadline: float) -> None:
    if time.monotonic() > deadline:
        raise Mendable(f"Nomad cannot be reached ({error}). Resume when it is back.") from error
