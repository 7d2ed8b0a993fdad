"""Tiny problems, written as shell commands, and an executor for each."""

import asyncio
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from labwright.contracts.jobs import Environment, FetchExtras, RunCommand, job_for
from labwright.contracts.problem import Manifest, Problem
from labwright.infra import snapshots
from labwright.infra.artifacts import FolderArtifacts
from labwright.services.scheduler.executor import Executor

SECRET = "not-secret"
REPORT = """echo '{"error": 1}'"""
ROOT = Path(__file__).parents[3]
SCHEDULER = """
import asyncio, pathlib, signal, sys
from tests.services.scheduler.problems import Bench

async def main(folder, run, sandbox):
    problem = await Bench.of(pathlib.Path(folder), run, prepare="true", sandbox=sandbox == "True")
    print((await problem.job()).failure)

signal.signal(signal.SIGINT, lambda *_: None)
asyncio.run(main(*sys.argv[1:]))
"""


class Bench:
    """One problem and its executor."""

    @classmethod
    async def of(
        cls,
        folder,
        run=REPORT,
        *,
        setup=None,
        prepare=None,
        score=None,
        code=None,
        harness=None,
        sandbox=True,
        mounted=None,
        hosts=(),
        **manifest,
    ):
        self = cls()
        self.artifacts = FolderArtifacts(folder)
        self.environment = Environment(packages=())
        fields = {
            "commands": {"setup": setup, "prepare": prepare, "run": run, "score": score},
            "metric": {"name": "error", "direction": "min"},
            "code": "code",
            "harness": "harness",
            "limits": {"seconds": 20},
        }
        self.problem = Problem(
            manifest=Manifest.model_validate(fields | manifest),
            code=await self.snapshot(code or {}),
            harness=await self.snapshot(harness or {"answers.txt": "known to the harness"}),
            rivals={},
            paper=None,
            references=None,
            data=mounted or {},
        )
        self.executor = Executor(self.artifacts, self.problem, SECRET, sandbox, hosts=hosts, run="study")
        return self

    async def snapshot(self, files):
        return await snapshots.from_files(self.artifacts, {path: files[path].encode() for path in files})

    async def set_up(self):
        self.environment = (await self.executor.set_up()).environment
        return self.environment

    async def job(self, code=None, *, case="default", index=0, **options):
        files = await self.snapshot(code) if code else self.problem.code
        return await self.executor.run_job(
            job_for(self.problem, self.environment, files, "full", case, index, **options)
        )

    async def fetched(self, files):
        request = FetchExtras(code=await self.snapshot(files), environment=self.environment)
        return (await self.executor.fetch_extras(request)).code

    async def command(self, command, code=None):
        request = RunCommand(
            workspace=code or self.problem.code, environment=self.environment, command=command
        )
        return await self.executor.run_command(request)

    async def said(self, finished):
        return await self.artifacts.text(finished.output)


def start_scheduler(folder, run, sandbox, *wrapper):
    line = [*wrapper, sys.executable, "-c", SCHEDULER, folder, run, str(sandbox)]
    return subprocess.Popen(line, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, process_group=0)


def sleepers(duration):
    """The processes that run `sleep` for this duration, which each test makes its own."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes() == f"sleep\0{duration}\0".encode():
                found.append(int(path.parent.name))
    return found


async def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        await asyncio.sleep(0.02)
