import asyncio

import pytest

from labwright.contracts import subjects
from labwright.contracts.lifecycle import InboxRead, ReadInbox, RunResumed
from labwright.infra.errors import Mendable, StepError
from labwright.infra.work import Handlers
from labwright.infra.worker import Scope, Worker
from tests.support.runs import start_run


def worker_with(log, run, handler, slots=4):
    worker = Worker(log, Scope(run))
    worker.serve(Handlers("conductor", {ReadInbox: handler}, slots))
    return worker


async def ask(log, run, step):
    await log.append(subjects.request(run, "conductor", "conductor", step), ReadInbox())


async def answer(log, run, step):
    return (await asyncio.wait_for(log.first(subjects.answer(run, "conductor", step)), 20)).event


async def test_steps_run_side_by_side_within_the_slots_and_once_each(log):
    run = (await start_run(log)).run
    seen, active, most = [], set(), 0

    async def handler(work, request):
        nonlocal most
        seen.append(work.step)
        active.add(work.step)
        most = max(most, len(active))
        await asyncio.sleep(0.1)
        active.remove(work.step)
        return InboxRead(guidance=(work.step,))

    steps = [f"round.0/idea.{n}" for n in range(9)]
    for step in steps:
        await ask(log, run, step)
    for _ in range(2):  # The second worker is given every request again.
        async with worker_with(log, run, handler, slots=3).running():
            assert [(await answer(log, run, step)).guidance for step in steps] == [(s,) for s in steps]
            await asyncio.sleep(0.1)
    assert sorted(seen) == steps
    assert most == 3


@pytest.mark.parametrize(("error", "attempts"), [(StepError("no use"), 1), (KeyError("no use"), 3)])
async def test_a_failing_handler_becomes_a_recorded_failure(log, error, attempts):
    run = (await start_run(log)).run
    calls = []

    async def handler(work, request):
        calls.append(work.step)
        raise error

    async with worker_with(log, run, handler).running():
        await ask(log, run, "a")
        failed = await answer(log, run, "a")
    assert failed.type == "StepFailed"
    assert "no use" in failed.reason
    assert len(calls) == attempts


async def test_a_mendable_fault_pauses_the_run_and_keeps_the_step(log):
    started = await start_run(log)
    faults = [Mendable("the key was refused")]

    async def handler(work, request):
        if faults:
            raise faults.pop()
        return InboxRead(guidance=())

    async with worker_with(log, started.run, handler).running():
        await ask(log, started.run, "a")
        paused = await log.first(subjects.control(started.run, "*"))
        assert paused.event.reason == "the key was refused"
        assert await log.last(subjects.answer(started.run, "conductor", "a")) is None
        resumed = RunResumed(run=started.run, host="command", allowance=started.allowance)
        await log.append(subjects.control(started.run, subjects.USER), resumed)
        assert (await answer(log, started.run, "a")).type == "InboxRead"


async def test_an_entry_reads_the_same_fetched_or_delivered(log):
    run = (await start_run(log)).run
    assert [await log.last(subjects.started(run))] == await log.read(subjects.everything(run))


async def test_a_cancellation_that_meets_a_reply_is_not_lost(log):
    reply = asyncio.get_running_loop().create_future()
    waiting = asyncio.create_task(log.streams.patiently(lambda: asyncio.wait_for(reply, 5)))
    await asyncio.sleep(0.01)
    reply.set_result("late")
    waiting.cancel()
    await asyncio.wait([waiting])
    assert waiting.cancelled()
