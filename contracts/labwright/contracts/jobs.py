"""What the scheduler runs, and how results are named as evidence."""

import hashlib
import hmac
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from labwright.contracts.base import Answer, Artifact, Digest, Frozen, Request, Service, Snapshot
from labwright.contracts.problem import DEFAULT_CASE, Limits, Problem, Splits

# `scratch` has the subset's cases on seeds of its own, so the coding agent cannot tune to the screen.
Split = Literal["scratch", "subset", "full", "heldout"]
FailureKind = Literal["crash", "timeout", "memory", "invalid_metric", "queries"]
Side = Literal["reference", "candidate"]
Parameters = tuple[tuple[str, str], ...]
Draft = Annotated[
    Problem | None, Field(description="While the run's problem is being drafted: what stands in for it.")
]
SHELL_SECONDS = 120
EXTRAS = "extras.toml"  # In a candidate's folder: the packages and files that it needs beyond the problem's.


def cases_of(splits: Splits, split: Split) -> tuple[str, ...]:
    full = splits.full or splits.subset or (DEFAULT_CASE,)
    return {"full": full, "heldout": splits.heldout}.get(split, splits.subset) or full


def seed_for(secret: str, reader: Literal["harness", "run"], split: Split, case: str, index: int) -> int:
    """A seed below 2**31. The harness's and the candidate's tell nothing of each other."""
    message = "\0".join((reader, split, case, str(index))).encode()
    return int.from_bytes(hmac.digest(secret.encode(), message, "sha256")[:4]) >> 1


class SetUpCommand(Frozen):
    """The manifest's `setup`, and the `setup_files` that it runs in."""

    command: str
    files: Snapshot


class Environment(Frozen):
    """The problem's own environment."""

    packages: tuple[str, ...] = Field(description="Every package, pinned, so that any worker can build it.")
    conda: tuple[str, ...] = Field(default=(), description="Every conda package, as `name=version=build`.")
    setup: SetUpCommand | None = None


class ProblemSetUp(Answer):
    """The environment is built, and `prepare` works on the held-out cases."""

    type: Literal["ProblemSetUp"] = "ProblemSetUp"
    environment: Environment
    python: str = Field(description="The interpreter's version.")


class SetUpProblem(Request[ProblemSetUp]):
    """Build the problem's environment. Only this step and `FetchExtras` may use the network."""

    service: ClassVar[Service] = "scheduler"
    type: Literal["SetUpProblem"] = "SetUpProblem"
    draft: Draft = None


class ExtrasFetched(Answer):
    """The same code, with every entry of its `extras.toml` pinned."""

    type: Literal["ExtrasFetched"] = "ExtrasFetched"
    code: Snapshot


class FetchExtras(Request[ExtrasFetched]):
    """Fetch what a candidate's `extras.toml` asks for, from the allowed hosts."""

    service: ClassVar[Service] = "scheduler"
    type: Literal["FetchExtras"] = "FetchExtras"
    code: Snapshot
    environment: Environment


class Failure(Frozen):
    """Why a job gave no metrics. It is safe to show to any role."""

    stage: Literal["prepare", "run", "score"]
    kind: FailureKind

    def __str__(self) -> str:
        kind = {"memory": "out of memory", "queries": "too many queries"}.get(self.kind, self.kind)
        return f"{kind.replace('_', ' ')} in `{self.stage}`"


class JobFinished(Answer):
    """One measurement, or the class of its failure."""

    type: Literal["JobFinished"] = "JobFinished"
    metrics: dict[str, float] = Field(
        description="Finite values, with `seconds` and `peak_memory_mb` of `run`. Empty after a failure."
    )
    examples: tuple[float, ...] = Field(
        default=(),
        description="If the deciding metric came as a list: its means over up to 200 runs of neighbouring "
        "examples, scaled so that their mean is the metric.",
    )
    failure: Failure | None = None
    inputs: Digest | None = Field(default=None, description="Identifies what `prepare` gave to `run`.")
    output: Artifact | None = Field(default=None, description="The end of what `run` printed.")
    harness_output: Artifact | None = Field(
        default=None,
        description="After a failure there: the end of what the harness printed. No model sees it.",
    )
    seconds: float = Field(description="The time of all its commands, which counts towards the cap.")
    beside: "JobFinished | None" = Field(default=None, description="Of a timed job: the reference's result.")
    outputs: Snapshot | None = Field(
        default=None,
        description="What `run` wrote, for the code under confirmation on the first held-out seed. "
        "No model sees it.",
    )
    outputs_dropped: str | None = Field(default=None, description="Why those outputs could not be kept.")


class Program(Frozen):
    """Code, and the values that tuning gives to its constants."""

    code: Snapshot
    parameters: Parameters = ()


class RunJob(Request[JobFinished]):
    """Prepare, run and score one case on one seed."""

    service: ClassVar[Service] = "scheduler"
    type: Literal["RunJob"] = "RunJob"
    code: Snapshot
    harness: Snapshot | None
    environment: Environment
    limits: Limits
    split: Split
    case: str
    index: int = Field(description="Which of the split's seeds.")
    repeat: int = Field(default=0, description="Above 0 only to run an identical job again, for the audit.")
    clean: bool = Field(default=False, description="For the audit: in an environment that is built anew.")
    parameters: Parameters = Field(
        default=(), description="Each becomes `$LABWRIGHT_PARAM_<NAME>` for `run`."
    )
    beside: Program | None = Field(
        default=None, description="In a timed problem: the reference, which runs in turns with the code."
    )
    draft: Draft = None

    @property
    def step(self) -> str:
        """Jobs are named by content, so that every branch shares them."""
        return "job." + hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:20]


def parameter_text(value: object) -> str:
    """As `$LABWRIGHT_PARAM_<NAME>` holds it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def job_for(
    problem: Problem,
    environment: Environment,
    code: Snapshot,
    split: Split,
    case: str,
    index: int,
    repeat: int = 0,
    parameters: Parameters = (),
    beside: Program | None = None,
) -> RunJob:
    return RunJob(
        code=code,
        harness=problem.harness,
        environment=environment,
        limits=problem.manifest.limits,
        split=split,
        case=case,
        index=index,
        repeat=repeat,
        parameters=parameters,
        beside=beside,
    )


def shell_seconds(limits: Limits) -> float:
    """A coder may fit constants or build a table, which takes longer than one quick job."""
    return max(limits.seconds, SHELL_SECONDS)


class CommandFinished(Answer):
    """What a command printed, and the workspace that it left."""

    type: Literal["CommandFinished"] = "CommandFinished"
    exit_code: int
    failure: FailureKind | None = None
    output: Artifact = Field(description="The end of what it printed.")
    workspace: Snapshot
    seconds: float


class RunCommand(Request[CommandFinished]):
    """Run the coding agent's shell command as `run` would be run, on the scratch split's first input."""

    service: ClassVar[Service] = "scheduler"
    type: Literal["RunCommand"] = "RunCommand"
    workspace: Snapshot
    environment: Environment
    command: str
    draft: Draft = None


class Pair(Frozen):
    """Two jobs on the same case and seed, or the one timed job that ran both sides."""

    case: str
    index: int
    reference: str = Field(description="The job of the code that is compared against.")
    candidate: str

    def result(self, side: Side, results: Mapping[str, JobFinished]) -> JobFinished:
        if side == "candidate":
            return results[self.candidate]
        return results[self.reference].beside or results[self.reference]


class Probe(Frozen):
    """The candidate alone on a further seed, to look for rare failures."""

    case: str
    index: int
    job: str


class Evidence(Frozen):
    """A comparison, named by its jobs. Every figure is derived from their raw metrics."""

    split: Split
    pairs: tuple[Pair, ...]
    probes: tuple[Probe, ...] = ()

    @property
    def seeds(self) -> int:
        return len({pair.index for pair in self.pairs})

    @property
    def jobs(self) -> tuple[str, ...]:
        paired = (job for pair in self.pairs for job in (pair.reference, pair.candidate))
        return tuple(dict.fromkeys((*paired, *(probe.job for probe in self.probes))))
