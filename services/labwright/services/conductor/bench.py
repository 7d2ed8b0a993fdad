"""Measuring inside a protocol: paired jobs, added in batches until the answer is clear."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import (
    Environment,
    Evidence,
    JobFinished,
    Pair,
    Probe,
    Program,
    RunJob,
    SetUpProblem,
    Split,
    cases_of,
    job_for,
)
from labwright.contracts.lifecycle import RunStarted
from labwright.contracts.notes import StageBegan
from labwright.contracts.problem import Manifest, Problem
from labwright.contracts.settings import Bounds
from labwright.contracts.steps.referee import InspectCode
from labwright.infra import statistics
from labwright.infra.statistics import Comparison, Standing, rules
from labwright.services.conductor.engine import Failed, Run

Code = Snapshot | Program


@dataclass(frozen=True)
class Bench:
    """One pass's view of a frozen problem."""

    run: Run
    problem: Problem
    bounds: Bounds
    environment: Environment
    steady: bool = False  # The baseline mentions no randomness, and two seeds gave it the same result.
    is_draft: bool = False  # The problem is not the run's own yet, so each request carries it.
    retries_ablations: bool = False
    results: dict[str, JobFinished] = field(default_factory=dict)
    requests: dict[str, RunJob] = field(default_factory=dict)
    _jobs: dict[tuple[object, ...], tuple[str, RunJob]] = field(default_factory=dict)
    _compared: dict[tuple[str, ...], Comparison] = field(default_factory=dict)

    @classmethod
    async def open(cls, run: Run, started: RunStarted) -> Self:
        """Nothing else is run or paid for until the baseline works on the full set."""
        run.note("setting-up", StageBegan(stage="baseline"))
        environment = (await run.ask("setup", SetUpProblem())).environment
        bench = cls(run, started.given, started.settings.bounds, environment)
        await bench.baseline("full", 1)
        same = bench.compare(await bench.baseline("full", rules.STEADY_LOOK)).settled
        return replace(bench, steady=same and not await bench.may_draw(bench.problem.code))

    async def may_draw(self, code: Snapshot) -> bool:
        """Code that draws can give the same result on a few seeds, and fail on the next."""
        return (await self.run.ask(f"inspect.{code.snapshot[:12]}", InspectCode(code=code))).may_draw

    @property
    def manifest(self) -> Manifest:
        return self.problem.manifest

    @property
    def draft(self) -> Problem | None:
        return self.problem if self.is_draft else None

    @property
    def min_gain(self) -> float:
        return self.manifest.metric.min_gain

    def most(self, split: Split) -> int:
        return self.manifest.seeds_within(getattr(self.bounds, f"{split}_seeds"))

    def compare(self, evidence: Evidence) -> Comparison:
        key = (
            *(job for pair in evidence.pairs for job in (pair.reference, pair.candidate)),
            "probes",
            *(probe.job for probe in evidence.probes),
        )
        if key not in self._compared:
            self._compared[key] = statistics.compare(self.manifest, evidence, self.results)
        return self._compared[key]

    def standing(self, evidence: Evidence, *, final: bool = True) -> Standing:
        return statistics.standing(self.compare(evidence), self.min_gain, final=final)

    def estimate(self, evidence: Evidence | None) -> float:
        gain = self.compare(evidence).gain if evidence else None
        return gain.estimate if gain else 0

    def allows_good(self, evidence: Evidence) -> bool:
        return statistics.allows_good(self.compare(evidence), evidence.split, self.min_gain)

    def objection(self, evidence: Evidence) -> str:
        """Why the numbers allow no gain, in words that hold no figure."""
        comparison = self.compare(evidence)
        if comparison.failures:
            pair, side, failure = comparison.failures[0]
            whose = "the baseline's" if side == "reference" else "its"
            return f"{whose} job on {pair.case} failed ({failure})"
        if broken := comparison.broken_guards:
            if {*broken} <= {"seconds", "queries"} and self.estimate(evidence) > 0:
                return f"its gain is a trade-off, bought with more compute than the guard {broken[0]} allows"
            return f"it broke the guard {', '.join(broken)}"
        if statistics.is_worse(comparison, 0):
            return "it was clearly worse"
        if comparison.regressed:
            return f"it lost more than max_case_loss on {', '.join(comparison.regressed[:5])}"
        if comparison.gain and comparison.gain.low > 0:
            if comparison.gain.estimate < self.min_gain:
                return "its gain was below min_gain"
            return "its gain fell short of the sequential test"
        return "it showed no clear gain"

    async def baseline(self, split: Split, seeds: int, *, repeat: int = 0) -> Evidence:
        """The baseline against itself. Raises `Failed` if it does not work."""
        evidence = await self.up_to(self.problem.code, split, seeds, repeat=repeat)
        comparison = self.compare(evidence)
        for pair, _, failure in comparison.failures:
            raise Failed(f"the baseline failed on {pair.case}: {failure} ({pair.reference})")
        if "output_differs" in comparison.broken_guards:
            raise Failed(
                "the baseline's output differs from run to run, so no candidate's could equal it. "
                "Make it repeat, or set `equal_output = false` under [timed]"
            )
        return evidence

    async def measure(
        self, code: Code, split: Split, seeds: int, *, against: Code | None = None, repeat: int = 0
    ) -> Evidence:
        """The code beside `against`, or else the baseline, on the split's first seeds."""
        candidate, reference = _program(code), _program(against or self.problem.code)
        indices = range(self.manifest.seeds_within(seeds))
        if self.manifest.mode == "timed":
            new = old = self._requests(candidate, split, indices, repeat, beside=reference)
        else:
            old, new = (self._requests(side, split, indices, repeat) for side in (reference, candidate))
        await self._finish(job for place in new for job in (old[place], new[place]))
        pairs = (
            Pair(case=case, index=index, reference=old[case, index][0], candidate=step)
            for (case, index), (step, _) in new.items()
        )
        return Evidence(split=split, pairs=tuple(pairs))

    async def probe(self, code: Snapshot, evidence: Evidence, seeds: int) -> Evidence:
        """Adds runs of the code alone, until it has had this many seeds."""
        jobs = self._requests(
            _program(code), evidence.split, range(evidence.seeds, self.manifest.seeds_within(seeds)), 0
        )
        await self._finish(jobs.values())
        probes = (Probe(case=case, index=index, job=step) for (case, index), (step, _) in jobs.items())
        return evidence.model_copy(update={"probes": tuple(probes)})

    async def rerun(self, evidence: Evidence, repeat: int = 1) -> Evidence:
        """The same pairs again, in an environment that is built anew."""
        steps = dict.fromkeys(step for pair in evidence.pairs for step in (pair.reference, pair.candidate))
        jobs = {
            step: self.requests[step].model_copy(update={"repeat": repeat, "clean": True}) for step in steps
        }
        await self._finish((job.step, job) for job in jobs.values())
        pairs = (
            pair.model_copy(
                update={side: jobs[getattr(pair, side)].step for side in ("reference", "candidate")}
            )
            for pair in evidence.pairs
        )
        return Evidence(split=evidence.split, pairs=tuple(pairs))

    async def up_to(
        self, code: Code, split: Split, seeds: int, *, against: Code | None = None, repeat: int = 0
    ) -> Evidence:
        """`measure`, without repeating results that no seed changes."""
        if self.steady and seeds > rules.STEADY_LOOK:
            evidence = await self.measure(code, split, rules.STEADY_LOOK, against=against, repeat=repeat)
            if self.compare(evidence).settled:
                return evidence
        return await self.measure(code, split, seeds, against=against, repeat=repeat)

    async def in_full(self, code: Code, *, against: Code | None = None) -> Evidence:
        """On all of the full set's seeds, so that the rows of a table can be compared."""
        return await self.up_to(code, "full", self.most("full"), against=against)

    async def race(self, code: Snapshot, split: Split) -> Evidence:
        for seeds in rules.looks(self.most(split)):
            evidence = await self.up_to(code, split, seeds)
            if self.standing(evidence, final=False) != "unclear":
                break
        return evidence

    def _requests(
        self, program: Program, split: Split, indices: range, repeat: int, beside: Program | None = None
    ) -> dict[tuple[str, int], tuple[str, RunJob]]:
        code, parameters, jobs = program.code, program.parameters, {}
        for index in indices:
            for case in cases_of(self.manifest.splits, split):
                key = (code.snapshot, parameters, beside, split, case, index, repeat)
                if key not in self._jobs:
                    job = job_for(
                        self.problem, self.environment, code, split, case, index, repeat, parameters, beside
                    )
                    job = job.model_copy(update={"draft": self.problem}) if self.is_draft else job
                    self._jobs[key] = job.step, job
                jobs[case, index] = self._jobs[key]
        return jobs

    async def _finish(self, jobs: Iterable[tuple[str, RunJob]]) -> None:
        wanted = {step: job for step, job in jobs if step not in self.results}
        self.results.update(await self.run.share(wanted))
        self.requests.update(wanted)


def _program(code: Code) -> Program:
    return code if isinstance(code, Program) else Program(code=code)
