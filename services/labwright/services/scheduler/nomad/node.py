"""The trusted wrapper on a node. It alone has the credentials, and moves the artifacts."""

import asyncio
import os
import signal
import sys

from labwright.contracts.base import StepFailed
from labwright.contracts.jobs import SetUpProblem
from labwright.infra.errors import BadInput, Mendable, StepError
from labwright.infra.object_store import NatsArtifacts
from labwright.infra.streams import Streams, connect
from labwright.services.scheduler import live
from labwright.services.scheduler.executor import Executor
from labwright.services.scheduler.nomad import records
from labwright.services.scheduler.nomad.records import Outcome
from labwright.services.scheduler.tasks import Task

# A node that shuts down signals all its processes, and the code may die before this one hears of it.
SIGNAL_SECONDS = 0.5
SIGNALLED = 128


async def serve(url: str, run: str, batch: str) -> None:
    """One task at a time, since the job has the resources of one. A signal leaves the rest undone."""
    this = asyncio.current_task()
    assert this
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, this.cancel)
    os.environ["LABWRIGHT_GPUS"] = os.environ.get("NVIDIA_VISIBLE_DEVICES", "").replace("void", "none")
    async with connect(url, reconnect=True) as streams:
        if (order := (await records.order(streams, run, batch).read())[0]) is None:
            raise BadInput(f"the lab at LABWRIGHT_NATS has no batch {batch} of the run {run}")
        artifacts = NatsArtifacts(streams)
        with Executor(
            artifacts, order.problem, order.secret, order.sandbox, hosts=order.hosts, run=run
        ) as executor:
            for place, task in enumerate(order.tasks):
                stored = records.outcome(streams, run, batch, place)
                if not (await stored.read())[0]:  # Nomad may have moved the job, or started it again.
                    await stored.write(await _outcome(streams, executor, run, task), 0)


async def _outcome(streams: Streams, executor: Executor, run: str, task: Task) -> Outcome:
    print(f"labwright: {task.step}", flush=True)
    try:
        if not isinstance(task.request, SetUpProblem):
            await executor.require(task.request.environment)
        with live.published(streams, run, task.step, _print):
            done = await executor.carry_out(task)
    except (StepError, BadInput) as error:
        await asyncio.sleep(SIGNAL_SECONDS)
        return Outcome(answer=StepFailed(reason=str(error)))
    except (Mendable, OSError) as error:
        return Outcome(trouble=str(error) or repr(error))
    if getattr(done, "failure", None) or getattr(done, "exit_code", 0) > SIGNALLED:
        await asyncio.sleep(SIGNAL_SECONDS)
    return Outcome(answer=done)


def _print(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
