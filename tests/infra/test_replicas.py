"""Several workers of a standing lab, each with its own connection."""

import asyncio
import time
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from labwright.contracts import subjects
from labwright.contracts.lifecycle import InboxRead, ReadInbox
from labwright.infra import leases, worker
from labwright.infra.errors import Interrupted
from labwright.infra.leases import Lease, Taken
from labwright.infra.ledger import JOB_SECONDS
from labwright.infra.log import open_log
from labwright.infra.models import pacing
from labwright.infra.server import local_server
from labwright.infra.work import Handlers
from labwright.infra.worker import Scope, Worker
from tests.support.runs import start_run, work_on

DONE = InboxRead(guidance=())


@pytest.fixture
def nats_url(tmp_path):
    with local_server(tmp_path) as url:
        yield url


@asynccontextmanager
async def replicas(url, handler, count=1, slots=1):
    async with AsyncExitStack() as stack:
        workers = [Worker(await stack.enter_async_context(open_log(url)), Scope()) for _ in range(count)]
        for each in workers:
            each.serve(Handlers("conductor", {ReadInbox: handler}, slots))
            await stack.enter_async_context(each.running())
        yield workers


async def ask(log, run, step):
    await log.append(subjects.request(run, "conductor", "conductor", step), ReadInbox())


async def first(log, subject):
    return (await asyncio.wait_for(log.first(subject), 30)).event


async def test_a_request_that_reaches_two_replicas_is_worked_on_once(log, nats_url):
    run, seen = (await start_run(log, host="lab")).run, []

    async def handler(work, _):
        seen.append(work.step)
        await asyncio.sleep(0.5)
        return DONE

    async with replicas(nats_url, handler, count=2):
        await asyncio.gather(ask(log, run, "a"), ask(log, run, "a"))
        await first(log, subjects.answer(run, "conductor", "a"))
    assert seen == ["a"]


async def test_a_small_study_does_not_wait_behind_a_large_one(log, nats_url):
    large, small = [(await start_run(log, host="lab")).run for _ in range(2)]
    order, may_go = [], asyncio.Event()

    async def handler(work, _):
        await may_go.wait()
        order.append(work.run)
        return DONE

    for step in range(40):
        await ask(log, large, f"s{step}")
    async with replicas(nats_url, handler):
        await asyncio.sleep(0.1)
        await ask(log, small, "a")
        may_go.set()
        await first(log, subjects.answer(large, "conductor", "s39"))
    assert order.index(small) <= 2 and len(order) == 41


async def test_a_step_may_take_far_longer_than_the_takeover_time(log, nats_url, monkeypatch):
    monkeypatch.setenv("LABWRIGHT_TAKEOVER_SECONDS", "1")
    run, seen = (await start_run(log, host="lab")).run, []

    async def handler(work, _):
        seen.append(work.step)
        await asyncio.sleep(2.5)
        await work.allowance()
        return DONE

    async with replicas(nats_url, handler, count=2):
        await ask(log, run, "a")
        await first(log, subjects.answer(run, "conductor", "a"))
    assert seen == ["a"]


async def test_a_replica_that_thaws_has_lost_its_lease(log, monkeypatch):
    monkeypatch.setattr(leases, "takeover_seconds", lambda: 0.2)
    frozen, other, third = (Lease(log.streams, "critic", "run", "a") for _ in range(3))
    await frozen.take()
    await asyncio.sleep(0.25)
    await other.take()
    with pytest.raises(Taken):
        await frozen.keep()
    await frozen.release()
    await other.keep()
    await other.release()
    await third.take()
    assert (other.deaths, third.deaths) == (1, 0)


async def test_a_step_that_kills_its_replicas_pauses_its_run_and_is_listed(log, nats_url, monkeypatch):
    run = (await start_run(log, host="lab")).run
    with monkeypatch.context() as patch:
        patch.setattr(leases, "takeover_seconds", lambda: 1e-6)
        for _ in range(worker.MOST_DEATHS):
            await Lease(log.streams, "conductor", run, "a").take()
    async with replicas(nats_url, None):
        await ask(log, run, "a")
        assert "5 replicas of conductor died" in (await first(log, subjects.control(run, "*"))).reason
    assert (await first(log, subjects.poison("*"))).subject.endswith(".a")
    assert await log.last(subjects.answer(run, "conductor", "a")) is None


async def test_a_replica_that_shuts_down_hands_its_step_over_at_once(log, nats_url):
    run, began = (await start_run(log, host="lab")).run, asyncio.Event()

    async def leaving(work, _):
        began.set()
        await work.stopping.wait()
        raise Interrupted

    async def staying(*_):
        return DONE

    async with replicas(nats_url, leaving) as (old,):
        await ask(log, run, "a")
        await began.wait()
        assert old.is_ready
        await old.drain()
        assert old.is_alive and not old.is_ready
    async with replicas(nats_url, staying):
        assert (await asyncio.wait_for(log.first(subjects.answer(run, "conductor", "a")), 15)).event == DONE


async def test_replicas_share_a_rate_limit_and_a_providers_request_to_wait(log, nats_url, monkeypatch):
    monkeypatch.setenv(pacing.VARIABLE, "anthropic=600, openai:small=6000/60000")
    started = await start_run(log)

    async def turn(work, model, tokens=0):
        await pacing.wait_turn(work, model, tokens)
        return time.time()

    async with open_log(nats_url) as other:
        works = [work_on(each, started) for each in (log, other)]
        began = time.time()
        await asyncio.gather(*(turn(works[n % 2], f"anthropic:m{n}") for n in range(6)))
        assert time.time() - began >= 0.5
        began = time.time()
        assert [await turn(work, "openai:small", 300) for work in works][1] - began >= 0.3
        began = time.time()
        await pacing.hold_off(works[0], "google:any", 0.3)
        assert await turn(works[1], "google:any") - began >= 0.3


async def test_steps_that_wait_for_a_dead_replicas_reservation_leave_its_step_a_slot(
    log, nats_url, monkeypatch
):
    monkeypatch.setenv("LABWRIGHT_TAKEOVER_SECONDS", "1")
    started = await start_run(log, host="lab", max_job_hours=1)
    await JOB_SECONDS.reserve(work_on(log, started), "dead", 3000)

    async def handler(work, _):
        await JOB_SECONDS.reserve(work, work.step, 3000)
        await JOB_SECONDS.settle(work, work.step, 1)
        return DONE

    for step in ("waiting", "dead"):
        await ask(log, started.run, step)
    async with replicas(nats_url, handler):
        assert await first(log, subjects.answer(started.run, "conductor", "waiting")) == DONE
