"""The scheduler, against a real Nomad agent."""

import asyncio
import json
import time
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from labwright.contracts import subjects
from labwright.contracts.jobs import Environment, job_for
from labwright.contracts.lifecycle import Ending, RunResumed
from labwright.infra.entries import GENESIS, sealed
from labwright.infra.log import open_log
from labwright.infra.worker import Scope, Worker
from labwright.services.scheduler import nomad as placement
from labwright.services.scheduler.handlers import HANDLERS
from labwright.services.scheduler.nomad import placing, specification
from tests.support.runs import MINIMAL, start_run

pytestmark = pytest.mark.deployment
REPORT = """echo '{"error": 1}'"""


@pytest.fixture
async def lab(nats, nomad, monkeypatch):
    for name, value in (nats.env_of("operator") | nomad.env | {"LABWRIGHT_NOMAD_PATIENCE": "3"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(placing, "POLL_SECONDS", 0.5)
    async with open_log(nats.url) as log:
        yield Trial(log, nomad)


class Trial:
    def __init__(self, log, nomad):
        self.log, self.nomad, self.printed = log, nomad, asyncio.Queue()

    async def start(self, run=REPORT, harness=None, **manifest):
        manifest = (
            MINIMAL | {"commands": {"run": run}, "limits": {"seconds": 60, "memory_mb": 128}} | manifest
        )
        manifest |= {"harness": "harness"} if harness else {}
        self.started = await start_run(self.log, manifest=manifest, harness=harness)
        self.run = self.started.run
        await self.log.streams.client.subscribe(subjects.output(self.run, ">"), cb=self.printed.put)

    @asynccontextmanager
    async def scheduler(self):
        worker = Worker(self.log, Scope(self.run))
        worker.serve(replace(HANDLERS, slots=placement.SLOTS, chores=[placement.reap]))
        placing._cluster.cache_clear()
        async with worker.running():
            yield

    async def ask(self, index=0):
        problem = self.started.problem
        job = job_for(problem, Environment(packages=()), problem.code, "full", "default", index)
        await self.log.once(subjects.request(self.run, "conductor", "scheduler", job.step), job)
        return subjects.answer(self.run, "scheduler", job.step)

    async def first(self, subject):
        return (await asyncio.wait_for(self.log.first(subject), 120)).event

    async def next_line(self):
        return (await asyncio.wait_for(self.printed.get(), 120)).data.decode()

    @property
    def jobs(self):
        return self.nomad.get("jobs")


async def test_short_jobs_share_few_batches_and_one_environment(lab):
    await lab.start("""echo "{\\"error\\": $LABWRIGHT_SEED}" """)
    async with lab.scheduler():
        await lab.first(await lab.ask(99))
        results = [await lab.first(each) for each in [await lab.ask(index) for index in range(40)]]
    assert len({each.metrics["error"] for each in results}) == 40
    assert len(lab.jobs) <= 5
    assert len(list(lab.nomad.node.glob("cache/labwright/*/*/pyvenv.cfg"))) == 1


async def test_the_code_gets_no_credential_and_no_label_and_nomad_none_of_its_text(lab, nats):
    commands = {
        "prepare": "echo LABEL-42 > $LABWRIGHT_PRIVATE/labels",
        "run": f"env; echo ${{HOME}}; cat {lab.nomad.node}/node.env /private/labels /proc/*/environ; true",
        "score": REPORT,
    }
    await lab.start(harness={"unused": ""}, commands=commands, code="method")
    async with lab.scheduler():
        result = await lab.first(await lab.ask())
    printed = await lab.log.artifacts.text(result.output)
    assert result.metrics["error"] == 1 and "LABWRIGHT_SEED" in printed
    assert not [word for word in ("LABEL-42", "NATS", "NOMAD_", *nats.passwords.values()) if word in printed]
    registered = json.dumps(lab.nomad.get(f"job/{lab.jobs[0]['ID']}"))
    assert not [
        word for word in (lab.started.secret, "LABEL", *nats.passwords.values()) if word in registered
    ]


async def test_output_streams_and_a_restarted_scheduler_adopts_the_job(lab):
    await lab.start(f"echo begun; sleep 4; {REPORT}")
    async with lab.scheduler():
        answer = await lab.ask()
        assert await lab.next_line() == "begun\n"
    assert await lab.log.last(answer) is None
    async with lab.scheduler():
        assert (await lab.first(answer)).failure is None
    assert len(lab.jobs) == 1


@pytest.mark.parametrize("fault", ["stopped", "restarted"])
async def test_a_stopped_job_or_a_lost_node_is_tried_again_from_its_checkpoint(lab, fault):
    await lab.start(f"cd $LABWRIGHT_CHECKPOINT; test -e x || {{ touch x; echo begun; sleep 50; }}; {REPORT}")
    async with lab.scheduler():
        answer = await lab.ask()
        await lab.next_line()
        if fault == "stopped":
            lab.nomad.get(f"job/{lab.jobs[0]['ID']}", "DELETE")
        else:
            placing._cluster(lab.log).site = replace(placing._cluster(lab.log).site, patience=120)
            await asyncio.sleep(1.5)  # Until the longer patience has been taken up.
            await asyncio.to_thread(lab.nomad.agent.__exit__)
            lab.nomad.agent.start()
        result = await lab.first(answer)
    assert result.failure is None and result.metrics["seconds"] < 45


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        (
            {"gpus": 2, "gpu_model": "A100 ${x}", "gpu_memory_mb": 40000},
            "2 A100 ${x} GPUs with 40000 MB: missing devices",
        ),
        ({"memory_mb": 10**7}, "no node has 10000384 MB"),
    ],
)
async def test_a_job_that_cannot_be_placed_pauses_its_run_and_says_why(lab, limits, reason):
    await lab.start(limits=limits)
    async with lab.scheduler():
        answer = await lab.ask()
        assert reason in (await lab.first(subjects.control(lab.run, "*"))).reason
    assert await lab.log.last(answer) is None


async def test_an_optional_gpu_is_not_asked_of_a_cluster_that_has_none(lab):
    await lab.start(limits={"gpus": 1, "gpu_optional": True})
    async with lab.scheduler():
        assert (await lab.first(await lab.ask())).failure is None


async def test_a_node_that_is_set_up_wrongly_pauses_the_run_until_it_is_mended(lab, monkeypatch):
    monkeypatch.setattr(placing, "MOST_LOSSES", 2)
    settings = (lab.nomad.node / "node.env").rename(lab.nomad.node / "aside")
    await lab.start()
    async with lab.scheduler():
        answer = await lab.ask()
        assert "nomad alloc logs" in (await lab.first(subjects.control(lab.run, "*"))).reason
        settings.rename(lab.nomad.node / "node.env")
        resumed = RunResumed(run=lab.run, host="command", allowance=lab.started.allowance)
        await lab.log.append(subjects.control(lab.run, subjects.USER), resumed)
        assert (await lab.first(answer)).failure is None


async def test_cancelling_a_run_stops_its_job(lab):
    await lab.start("echo begun; sleep 55")
    async with lab.scheduler():
        await lab.ask()
        await lab.next_line()
        await lab.log.once(
            subjects.finished(lab.run), sealed(lab.run, Ending(outcome="cancelled", reason=""), 0, GENESIS)
        )
        deadline = time.monotonic() + 30
        while lab.nomad.get("allocations")[0]["ClientStatus"] == "running":
            assert time.monotonic() < deadline
            await asyncio.sleep(0.2)


async def test_nomad_accepts_the_docker_form_and_names_the_missing_driver(lab, monkeypatch):
    monkeypatch.setenv("LABWRIGHT_NOMAD", "docker:labwright:0.1.0")
    await lab.start()
    async with lab.scheduler():
        await lab.ask()
        assert "missing drivers" in (await lab.first(subjects.control(lab.run, "*"))).reason
    assert specification.run_of(lab.jobs[0]["ID"]) == lab.run


async def test_an_environment_that_one_node_cannot_build_is_no_failure_of_the_code(lab, monkeypatch):
    monkeypatch.setattr(placing, "MOST_LOSSES", 1)
    await lab.start(mask=["absent"])
    async with lab.scheduler():
        answer = await lab.ask()
        assert "cannot be built on this machine" in (await lab.first(subjects.control(lab.run, "*"))).reason
    assert await lab.log.last(answer) is None
