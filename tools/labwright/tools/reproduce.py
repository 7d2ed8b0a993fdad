"""Runs a bundle's headline jobs again from its `code/`, with no server and no model."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from labwright.contracts.jobs import RunJob
from labwright.infra import statistics
from labwright.infra.artifacts import FolderArtifacts
from labwright.infra.errors import BadInput
from labwright.services.scheduler.executor import Executor
from labwright.tools.bundle import ARTIFACTS
from labwright.tools.replay import replay
from labwright.tools.summary import Summary


@dataclass(frozen=True)
class Reproduction:
    """The headline comparison as it was reported, and as it came out here."""

    split: str
    jobs: int
    reported: statistics.Comparison
    rerun: statistics.Comparison
    same: bool


async def reproduce(folder: Path, scratch: Path, *, sandbox: bool) -> Reproduction:
    """Replay comes first. It shows that `code/` is, byte for byte, the code that these jobs name."""
    entries = replay(folder).entries
    summary = Summary.of(entries)
    if not (summary.delivery or summary.verdict):
        raise BadInput("this run ended before it had a result to reproduce")
    headline = summary.account.findings.headline
    requests = {entry.step: entry.event for entry in entries if isinstance(entry.event, RunJob)}
    started, artifacts = summary.started, FolderArtifacts(folder / ARTIFACTS, scratch)
    problem = started.given
    with Executor(artifacts, problem, started.secret, sandbox, hosts=started.settings.hosts) as executor:
        results = await asyncio.gather(*(executor.run_job(requests[job]) for job in headline.jobs))
    reported = statistics.compare(problem.manifest, headline, summary.results)
    rerun = statistics.compare(problem.manifest, headline, dict(zip(headline.jobs, results, strict=True)))
    same = statistics.reproduces(problem.manifest.metric.name, reported, rerun)
    return Reproduction(headline.split, len(results), reported, rerun, same)
