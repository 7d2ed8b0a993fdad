"""How a run starts, pauses and ends."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from labwright.contracts import subjects
from labwright.contracts.base import Answer, Artifact, Digest, Event, Frozen, Request, Service, Snapshot
from labwright.contracts.problem import DataName, Mounted, Problem
from labwright.contracts.settings import DEFAULT_PROJECT, Allowance, Effort, Project, Settings, Stop

FORMAT = 2

RUN_NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
RunName = Annotated[str, Field(pattern=RUN_NAME)]
Outcome = Literal["improved", "no_improvement", "cancelled", "failed"]
AuditStatus = Literal["passed", "failed", "unverified"]
Task = Literal["study", "init", "compare", "check", "review", "audit"]
MAX_CANDIDATES = 2000
Host = Annotated[
    Literal["lab", "command"],
    Field(description="Who works on the run: the lab's standing services, or one `labwright` command."),
]


class ProblemSubmitted(Event):
    """Published on `labwright.problems`, it starts a run. The same `run` twice is one run."""

    type: Literal["ProblemSubmitted"] = "ProblemSubmitted"
    run: RunName
    source: str | None = Field(
        default=None, description="A git URL, `sha256:<digest>` of an uploaded archive, or an allowed path."
    )
    paper: str | None = Field(
        default=None, description="For a source with no manifest: an arXiv id, an upload or an allowed path."
    )
    data: dict[DataName, str] = Field(
        default={}, max_length=100, description="By name, allowed paths to mount read-only."
    )
    approved: bool = Field(default=False, description="Study a drafted problem without waiting for a person.")
    goal: str | None = Field(
        default=None,
        max_length=20_000,
        description="A question, in any language. Beside `source`, it replaces the manifest's goal.",
    )
    library: str | None = Field(default=None, description="For a question: references, as `paper` is given.")
    until: Stop | None = Field(default=None, description="For a question: where to pause.")
    generations: int = Field(
        default=1, ge=1, le=100, description="Each confirmed result is the next baseline."
    )
    project: Project | None = Field(default=DEFAULT_PROJECT, description="Whose memory; null for none.")
    task: Literal["study", "init", "compare", "check"] = Field(
        default="study", description="`init` only drafts a problem. `compare` and `check` need no model."
    )
    candidates: dict[Annotated[str, Field(pattern=r"\S", max_length=255)], str] = Field(
        default={},
        max_length=MAX_CANDIDATES,
        description="For `compare`: by name, folders that stand in for `code`, each given as `source` is.",
    )
    seed: int | None = Field(default=None, description="Fixes the run's seeds. By default they are fresh.")
    effort: Effort | None = None
    bounds: dict[str, int] = Field(default={}, description="Bounds that replace those of `effort`.")
    budget: float | None = Field(
        default=None, ge=0, description="In US dollars; at most the lab's own budget."
    )
    max_job_hours: float | None = Field(default=None, ge=0, description="At most the lab's own cap.")

    @model_validator(mode="after")
    def _names_a_problem(self) -> Self:
        if not self.source and not (self.goal or "").strip():
            raise ValueError("source: give a `source` or a `goal`. What do you want to find out?")
        if not self.source and (self.task != "study" or self.paper):
            raise ValueError("source: is required, unless a `goal` is studied with no `paper`")
        if self.source and (self.until or self.library):
            raise ValueError("`until` and `library` apply only to a study of a `goal` with no `source`")
        if self.generations > 1 and self.task != "study":
            raise ValueError("generations: only a study has them")
        if bool(self.candidates) != (self.task == "compare"):
            raise ValueError("candidates: the task `compare` needs them, and no other takes any")
        return self


class ProblemRejected(Event):
    """A submission that started nothing. Its run name stays free."""

    type: Literal["ProblemRejected"] = "ProblemRejected"
    run: str
    reason: str


class Repository(Frozen):
    """Code as its authors left it, with no manifest."""

    name: str
    folder: Snapshot = Field(description="The code as `original/`, the paper, and the start of a manifest.")
    paper: Artifact | None = Field(description="The paper's text.")
    goal: str
    data: dict[DataName, Mounted]
    remarks: tuple[str, ...] = Field(description="What was left out of the copy, or changed in it.")


class Question(Frozen):
    """A goal with no code, as the user gave it."""

    goal: str
    data: dict[DataName, Mounted]
    outline: str = Field(description="The data's files and column names, and none of its values.")
    folder: Snapshot = Field(description="The start of a manifest.")


class Generation(Frozen):
    """An earlier study whose confirmed method became the baseline. No prompt holds its figures."""

    run: str
    method: str
    gain: tuple[float, float, float] = Field(description="On the held-out split: estimate, low and high.")
    dollars: float = Field(description="What it took from the budget that all generations share.")
    job_hours: float


class RunStarted(Event):
    """A run's first event. It freezes the problem and the settings."""

    type: Literal["RunStarted"] = "RunStarted"
    run: RunName
    format: int = Field(description="The version of the log's format.")
    protocol: int = Field(description="The version of the protocol that decides the steps.")
    release: str = Field(description="The labwright release that started the run.")
    host: Host
    secret: str = Field(description="Every seed derives from it. No prompt holds it.")
    problem: Problem | None = Field(description="None in a `review`, and where one is to be drafted.")
    repository: Repository | None = Field(default=None, description="What the problem is drafted from.")
    question: Question | None = Field(default=None, description="What the study starts from, with no code.")
    generations: int = Field(default=1, description="How many there may be in all.")
    lineage: tuple[Generation, ...] = Field(default=(), description="The generations before this one.")
    approved: bool = Field(default=False, description="Whether its draft needs no approval.")
    settings: Settings
    allowance: Allowance
    task: Task = "study"
    candidates: dict[str, Snapshot] = Field(default={}, description="Of `compare`, by name.")
    paper: Artifact | None = Field(default=None, description="Of `review`: the paper's text.")
    library: Artifact | None = Field(default=None, description="With no problem: the user's references.")
    audited: Artifact | None = Field(default=None, description="Of `audit`: what the bundle claims, as JSON.")

    @property
    def title(self) -> str:
        if self.problem:
            return self.problem.manifest.title
        return self.repository.name if self.repository else self.question.goal[:80] if self.question else ""

    @property
    def drafts_problem(self) -> bool:
        return bool(self.repository or self.question)

    @property
    def successor(self) -> str:
        return subjects.generation(self.lineage[0].run if self.lineage else self.run, len(self.lineage) + 2)

    @property
    def origin(self) -> Repository | Question:
        origin = self.repository or self.question
        assert origin, "the run was given its problem"
        return origin

    def with_problem(self, drafted: Problem) -> Self:
        return self.model_copy(update={"problem": drafted})

    @property
    def given(self) -> Problem:
        assert self.problem, f"a {self.task} has no problem"
        return self.problem


class RunPaused(Event):
    """No new work starts until the run is resumed."""

    type: Literal["RunPaused"] = "RunPaused"
    run: RunName
    reason: str = Field(description="The cause, and what would mend it.")


class RunResumed(Event):
    """The run goes on, under this allowance."""

    type: Literal["RunResumed"] = "RunResumed"
    run: RunName
    host: Host
    allowance: Allowance


class RunCancelled(Event):
    """A person asked for the run to end."""

    type: Literal["RunCancelled"] = "RunCancelled"
    run: RunName


class Ending(Frozen):
    """What a protocol concludes."""

    outcome: Outcome
    audit: AuditStatus = "unverified"
    reason: str
    files: Snapshot | None = None


class RunFinished(Event):
    """A run's last word. It seals the log and the delivered files."""

    type: Literal["RunFinished"] = "RunFinished"
    run: RunName
    outcome: Outcome
    audit: AuditStatus
    reason: str
    files: Snapshot | None = Field(description="The delivered files.")
    position: int = Field(description="How many of the run's events are sealed.")
    chain: Digest = Field(description="The hash chain over those events.")
    seal: Digest = Field(description="The digest of the other fields. Publish it to make the run checkable.")


class GuidanceGiven(Event):
    """A person's advice. It takes effect at the protocol's next inbox step."""

    type: Literal["GuidanceGiven"] = "GuidanceGiven"
    text: str = Field(pattern=r"\S", max_length=20_000)


class InboxRead(Answer):
    """All the guidance given so far."""

    type: Literal["InboxRead"] = "InboxRead"
    guidance: tuple[str, ...]


class ReadInbox(Request[InboxRead]):
    """Freeze the guidance given so far."""

    service: ClassVar[Service] = "conductor"
    type: Literal["ReadInbox"] = "ReadInbox"


class Unreadable(Event):
    """Stands for a message in the log that is no valid event. It is never published."""

    type: Literal["Unreadable"] = "Unreadable"
    reason: str
