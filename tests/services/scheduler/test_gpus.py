"""With a stand-in for `nvidia-smi`, and plain files for the devices. The sandbox is real."""

import asyncio
import os
import re

import pytest

from labwright.contracts.jobs import Environment, job_for
from labwright.infra.errors import Mendable
from labwright.services.scheduler import gpus
from labwright.services.scheduler.executor import Executor
from tests.support.runs import MINIMAL, start_run

CARD = (
    "<gpu><product_name>NVIDIA {}</product_name><uuid>GPU-{}</uuid><minor_number>{}</minor_number>"
    "<fb_memory_usage><total>{} MiB</total></fb_memory_usage></gpu>"
)
CARDS = (("A100", "a", 2, 40960), ("A100", "b", 0, 81920), ("L4", "c", 1, 23034))
SEEN = "echo sees $(ls /dev | grep nvidia) as $CUDA_VISIBLE_DEVICES on $OMP_NUM_THREADS"


@pytest.fixture
def run(log, tmp_path, cache, monkeypatch):
    listed = "".join(CARD.format(*card) for card in CARDS)
    (program := tmp_path / "nvidia-smi").write_text(
        f"#!/bin/sh\necho '<nvidia_smi_log>{listed}</nvidia_smi_log>'"
    )
    program.chmod(0o755)
    for name in ("nvidia0", "nvidia1", "nvidia2", "nvidiactl"):
        (tmp_path / name).touch()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(gpus, "DEVICES", tmp_path)
    gpus._installed.cache_clear()

    async def outputs(allowed, count=1, then="", **limits):
        monkeypatch.setenv("LABWRIGHT_GPUS", allowed)
        command = f"""{SEEN}; {then} echo '{{"error": 1}}'"""
        problem = (
            await start_run(log, manifest=MINIMAL | {"commands": {"run": command}, "limits": limits})
        ).problem
        with Executor(log.artifacts, problem, "secret", True) as executor:
            jobs = (
                job_for(problem, Environment(packages=()), problem.code, "full", "default", n)
                for n in range(count)
            )
            results = await asyncio.gather(*map(executor.run_job, jobs))
        return [await log.artifacts.text(each.output) for each in results]

    yield outputs
    gpus._installed.cache_clear()


@pytest.mark.parametrize(
    ("allowed", "limits", "seen"),
    [
        ("all", {}, "sees as on 1"),
        ("2", {"gpus": 1, "cpus": 2}, "sees nvidia1 nvidiactl as GPU-c on 2"),
        ("all", {"gpus": 1, "gpu_model": "a100", "gpu_memory_mb": 50000}, "sees nvidia0 nvidiactl as GPU-b"),
        ("0,GPU-b", {"gpus": 2}, "sees nvidia0 nvidia2 nvidiactl as GPU-a,GPU-b"),
        ("", {"gpus": 1, "gpu_optional": True}, "sees as on"),
    ],
)
async def test_a_job_sees_the_cards_that_it_was_given_and_no_other(run, allowed, limits, seen):
    assert (await run(allowed, **limits))[0].startswith(seen)


async def test_a_card_has_one_job_at_a_time(run):
    outputs = await run("0", 3, "date +at%s%N; sleep 0.1; date +at%s%N;", gpus=1)
    spans = sorted(tuple(map(int, re.findall(r"at(\d+)", each))) for each in outputs)
    assert spans[0][1] < spans[1][0] and spans[1][1] < spans[2][0]


@pytest.mark.parametrize(
    ("allowed", "limits", "reason"),
    [
        ("", {"gpus": 1}, "the GPUs allowed are: none"),
        ("2", {"gpus": 1, "gpu_model": "H100"}, "needs 1 H100 GPU, .* NVIDIA L4 with 23034 MB"),
        ("7", {"gpus": 1}, "no GPU 7"),
    ],
)
async def test_a_missing_card_is_the_machines_fault_and_not_the_codes(run, allowed, limits, reason):
    with pytest.raises(Mendable, match=reason):
        await run(allowed, **limits)
