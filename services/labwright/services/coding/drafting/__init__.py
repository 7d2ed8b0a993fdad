"""Makes a problem out of a repository with no manifest, or out of a proposal."""

from labwright.contracts.steps.drafting import DraftProblem
from labwright.contracts.steps.research import BuildBenchmark, FreezeBenchmark
from labwright.infra.work import Steps
from labwright.services.coding.drafting.benchmark import build_benchmark, freeze_benchmark
from labwright.services.coding.drafting.repository import draft_problem

STEPS: Steps = {
    DraftProblem: draft_problem,
    BuildBenchmark: build_benchmark,
    FreezeBenchmark: freeze_benchmark,
}
