"""`problem.toml`, and the problem as it is frozen when a run starts."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from labwright.contracts.base import Artifact, Digest, Frozen, Snapshot

DEFAULT_CASE = "default"
MEASURED_METRICS = ("seconds", "peak_memory_mb")
QUERIES = "queries"  # Counted in interactive problems.
OUTPUT_DIFFERS = "output_differs"  # In timed problems: 1 unless the output equals the reference's.
Mode = Literal["scored", "interactive", "timed", "reported"]


def _spelled_direction(value: object) -> object:
    word = str(value).strip().lower()
    return word[:3] if word[:3] in ("min", "max") and word[3:] in ("", "imize", "imise") else value


def _inner_path(path: str) -> str:
    parsed = PurePosixPath(path.replace("\\", "/"))
    if parsed.is_absolute() or ".." in parsed.parts:
        raise ValueError("must be a relative path that stays inside its folder")
    return str(parsed)


def _distinct(cases: tuple[str, ...]) -> tuple[str, ...]:
    if repeated := [case for case in cases if cases.count(case) > 1]:
        raise ValueError(f"lists {repeated[0]!r} twice")
    return cases


def _package(requirement: str) -> str:
    if not requirement[:1].isalnum() or "\n" in requirement:
        raise ValueError("must name a package, such as 'numpy>=2'")
    return requirement


def _one_group(pattern: str) -> str:
    try:
        if re.compile(pattern).groups != 1:
            raise ValueError("needs exactly one group in parentheses, around the number")
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from error
    return pattern


Direction = Annotated[Literal["min", "max"], BeforeValidator(_spelled_direction)]
Text = Annotated[str, Field(pattern=r"\S")]
InnerPath = Annotated[Text, AfterValidator(_inner_path)]
Cases = Annotated[tuple[Text, ...], Field(max_length=1000), AfterValidator(_distinct)]


class Commands(Frozen):
    """Shell commands, each run in its own sandbox."""

    setup: Text | None = Field(
        default=None, description="Once, with the network: adds to the environment, `$LABWRIGHT_ENV`."
    )
    prepare: Text | None = Field(
        default=None, description="In the harness: writes the input and private folders."
    )
    run: Text = Field(description="In a copy of the code: reads the input folder, writes the output folder.")
    score: Text | None = Field(
        default=None,
        description="In the harness: its last line is a JSON object of metrics. "
        "Without it, that line comes from `run`, and results are marked self-reported.",
    )


class Reading(Frozen):
    """A metric's name and, in a problem with no `score` command, where `run` reports it."""

    name: Text
    pattern: Annotated[Text, AfterValidator(_one_group)] | None = Field(
        default=None, description="A regular expression with one group, searched in the output or in `file`."
    )
    file: InnerPath | None = Field(default=None, description="A file that `run` writes.")
    field: Text | None = Field(default=None, description="A CSV column, or a dotted path into JSON.")
    row: dict[str, str | int | float] = Field(default={}, description="The values that mark the wanted row.")
    pick: Literal["first", "last"] | None = Field(default=None, description="Which of several matches.")

    @property
    def is_located(self) -> bool:
        return bool(self.pattern or self.file or self.field or self.row or self.pick)

    @model_validator(mode="after")
    def _reads_one_way(self) -> Self:
        if self.pattern and (self.field or self.row):
            raise ValueError("give `pattern`, or `field` and `row`, but not both")
        return self


class Metric(Reading):
    """The number that decides."""

    direction: Direction
    min_gain: float = Field(default=0.01, ge=0, description="The smallest relative gain worth claiming.")
    resolution: float = Field(
        default=1e-12, ge=0, description="A value nearer to zero than this counts as zero."
    )
    max_case_loss: float = Field(
        default=0.05, ge=0, description="How much worse than the baseline any one case may get, relatively."
    )


class Guard(Reading):
    """A second metric that a candidate must keep, relative to the baseline or within bounds."""

    direction: Direction | None = None
    tolerance: float | None = Field(
        default=None, ge=0, description="How much worse than the baseline, relatively."
    )
    slack: float = Field(
        default=0, ge=0, description="Beside `tolerance`: a change of up to this much never breaks the guard."
    )
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _bounds_something(self) -> Self:
        if self.tolerance is not None and self.direction is None:
            raise ValueError("a guard with `tolerance` needs a `direction`")
        if self.tolerance is None and self.min is None and self.max is None:
            raise ValueError("a guard needs `tolerance`, `min` or `max`")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`")
        return self


# These hold unless the manifest has a guard of the same name. The slack keeps start-up jitter from deciding.
TIME_GUARD = Guard(name="seconds", direction="min", tolerance=2, slack=0.75)
QUERY_GUARD = Guard(name=QUERIES, direction="min", tolerance=0.1)
OUTPUT_GUARD = Guard(name=OUTPUT_DIFFERS, max=0)


class Published(Frozen):
    """A value of the deciding metric that the baseline's authors report."""

    case: Text = DEFAULT_CASE
    value: float
    tolerance: float = Field(
        default=0.05, ge=0, description="The relative distance that still reproduces it."
    )
    source: str = Field(default="", description="Such as 'Table 2'.")


class Interactive(Frozen):
    """`score` drives `run` while both are running, each in its own sandbox."""

    max_queries: int | None = Field(default=None, ge=0, description="A job that needs more fails.")


class Timed(Frozen):
    """How `run` is timed when the deciding metric is `seconds`."""

    warmups: int = Field(default=0, ge=0, le=100, description="Untimed runs of each side, in each job.")
    repeats: int = Field(
        default=2, ge=1, le=1000, description="Timed runs of each side. Their median counts."
    )
    equal_output: bool | None = Field(
        default=None,
        description="Whether the output must equal the baseline's, byte for byte. "
        "By default it must, unless a guard checks one of `score`'s metrics.",
    )


class Parameter(Frozen):
    """A constant that the tuned control may set, as `$LABWRIGHT_PARAM_<NAME>`. Otherwise that is unset."""

    low: float | None = None
    high: float | None = None
    log: bool = Field(default=False, description="Search on a logarithmic scale.")
    integer: bool = False
    choices: tuple[bool | int | float | str, ...] = Field(default=(), max_length=100)

    @model_validator(mode="after")
    def _spans_something(self) -> Self:
        if self.choices:
            if self.model_dump(exclude_defaults=True).keys() != {"choices"}:
                raise ValueError("give `choices`, or `low` and `high`, but not both")
        elif self.low is None or self.high is None:
            raise ValueError("a parameter needs `low` and `high`, or `choices`")
        elif self.low >= self.high:
            raise ValueError("`low` must be below `high`")
        elif self.log and self.low <= 0:
            raise ValueError("with `log`, `low` must be above zero")
        elif self.integer and not (self.low.is_integer() and self.high.is_integer()):
            raise ValueError("with `integer`, `low` and `high` must be whole numbers")
        return self


Space = Annotated[dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], Parameter], Field(max_length=32)]


class Splits(Frozen):
    """The cases of each split. An empty list stands for the full set, on that split's own seeds."""

    subset: Cases = ()
    full: Cases = ()
    heldout: Cases = ()

    @model_validator(mode="after")
    def _holds_out(self) -> Self:
        selecting = {*self.subset, *self.full}
        if self.heldout and not selecting:
            raise ValueError("`heldout` needs a `full` list beside it")
        if shared := sorted(selecting.intersection(self.heldout)):
            raise ValueError(
                f"{shared[0]!r} is held out and also used to select; "
                "leave `heldout` out to confirm on the full set with fresh seeds"
            )
        return self


class Limits(Frozen):
    """What each command of a job may use."""

    seconds: float = Field(default=600, gt=0)
    memory_mb: int = Field(default=2048, ge=32)
    cpus: int = Field(default=1, ge=1, le=1024, description="Cores, and threads of numerical libraries.")
    gpus: int = Field(default=0, ge=0, le=64, description="For `run` alone.")
    gpu_model: Text | None = Field(default=None, description="A part of the card's name, such as A100.")
    gpu_memory_mb: int = Field(default=0, ge=0, description="The least that each card must have.")
    gpu_optional: bool = Field(default=False, description="A lab with no GPU runs it on the processor.")

    @model_validator(mode="after")
    def _has_gpus_to_describe(self) -> Self:
        if not self.gpus and (self.gpu_model or self.gpu_memory_mb or self.gpu_optional):
            raise ValueError("the keys that describe a GPU need `gpus` of 1 or more")
        return self


class Data(Frozen):
    """A file or folder of any size, which is mounted read-only as `$LABWRIGHT_DATA/<name>`."""

    path: Text = Field(description="Absolute, or relative to the manifest.")
    shared: bool = Field(
        default=False, description="Whether `run` may read it too. With no `score` command, it always may."
    )


DataName = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=100)]


class Manifest(Frozen):
    """The contents of `problem.toml`. Paths are relative to its folder."""

    title: str = ""
    goal: str = ""
    paper: InnerPath | None = Field(default=None, description="PDF, LaTeX, Markdown or text.")
    references: InnerPath | None = Field(
        default=None, description="A .bib file, or a folder of PDFs and .bib files."
    )
    style: InnerPath | None = Field(
        default=None, description="A venue's .sty file for `latex/`. Its sibling style files go with it."
    )
    code: InnerPath = Field(default=".", description="What ideas may change.")
    harness: InnerPath | None = Field(default=None, description="Trusted; `run` never sees it.")
    requirements: tuple[Annotated[str, AfterValidator(_package)], ...] = ()
    conda: tuple[Annotated[str, AfterValidator(_package)], ...] = Field(
        default=(), description="Packages from conda-forge, such as `python=3.9`, `r-base` or `rust`."
    )
    setup_files: tuple[InnerPath, ...] = Field(
        default=(), description="The files and folders of the baseline's code that `setup` gets."
    )
    data: dict[DataName, Data] = Field(default={})
    mask: tuple[InnerPath, ...] = Field(
        default=(),
        description="Paths under site-packages that only the harness may read, such as bundled data.",
    )
    rules: tuple[Text, ...] = Field(default=(), description="What a valid method must do, in words.")
    commands: Commands
    metric: Metric
    guards: tuple[Guard, ...] = ()
    baselines: dict[str, InnerPath] = Field(
        default={}, description="Rival methods: folders that stand in for code."
    )
    parameters: Space = Field(default={}, description="What the tuned control searches.")
    published: tuple[Published, ...] = ()
    splits: Splits = Splits()
    limits: Limits = Limits()
    interactive: Interactive | None = None
    timed: Timed = Timed()
    deterministic: bool = Field(
        default=False, description="No result depends on a seed, so one run is enough."
    )
    max_seeds: int | None = Field(
        default=None, ge=2, description="For a costly problem: the most seeds in any one comparison."
    )
    synthetic: bool = Field(default=False, description="Any of the data is simulated. Results then say so.")
    drafted_from: Literal["repository", "question"] | None = Field(
        default=None, description="Set where a model wrote the harness. Results then say so."
    )

    def seeds_within(self, wanted: int) -> int:
        return 1 if self.deterministic else min(wanted, self.max_seeds or wanted)

    @property
    def mode(self) -> Mode:
        if self.interactive:
            return "interactive"
        return "timed" if self.metric.name == "seconds" else "scored" if self.commands.score else "reported"

    @property
    def self_reported(self) -> bool:
        """Whether a figure that decides comes from the code that is being judged."""
        names = {self.metric.name, *(guard.name for guard in self.guards)}
        return not self.commands.score and not names <= {*MEASURED_METRICS, OUTPUT_DIFFERS}

    @property
    def all_guards(self) -> tuple[Guard, ...]:
        """Its own, and those that hold by default."""
        named = {guard.name for guard in self.guards}
        defaults = [TIME_GUARD, *([QUERY_GUARD] if self.interactive else [])]
        equal = self.timed.equal_output
        checked_by_score = bool(self.commands.score and named - set(MEASURED_METRICS))
        if self.mode == "timed" and (not checked_by_score if equal is None else equal):
            defaults.append(OUTPUT_GUARD)
        return (*self.guards, *(guard for guard in defaults if guard.name not in (*named, self.metric.name)))

    @model_validator(mode="after")
    def _fits_its_mode(self) -> Self:
        timing = self.metric.name == "seconds"
        if self.interactive and (not self.commands.score or timing):
            raise ValueError("interactive: needs a `score` command, and a metric other than `seconds`")
        if self.timed != Timed() and not timing:
            raise ValueError('timed: applies only if the metric\'s name is "seconds"')
        if timing and self.metric.direction != "min":
            raise ValueError('metric: `seconds` is measured by labwright, and its direction must be "min"')
        if self.deterministic and self.metric.name in MEASURED_METRICS:
            raise ValueError(f"deterministic: `{self.metric.name}` differs from run to run")
        for reading in (self.metric, *self.guards):
            if reading.is_located and (self.commands.score or reading.name in MEASURED_METRICS):
                source = "`score` prints it" if self.commands.score else "labwright measures it"
                raise ValueError(f"{reading.name}: takes no `pattern`, `file` or `field`, because {source}")
        cases = {*(self.splits.full or self.splits.subset or [DEFAULT_CASE]), *self.splits.heldout}
        for published in self.published:
            if published.case not in cases:
                raise ValueError(f"published: {published.case!r} is no case of the full or held-out split")
        return self

    @model_validator(mode="after")
    def _has_harness(self) -> Self:
        if self.harness is None and (self.commands.prepare or self.commands.score):
            raise ValueError("harness: name the folder in which `prepare` and `score` run")
        if self.harness is not None and PurePosixPath(self.code).is_relative_to(self.harness):
            raise ValueError("code: must lie outside the harness folder")
        return self


class Reference(Frozen):
    """A work that the study may cite."""

    key: str
    title: str
    authors: tuple[str, ...] = ()
    year: str = ""
    venue: str = ""
    abstract: str = ""
    doi: str = ""
    source: str = Field(default="library", description="The service that it came from, or `library`.")
    bibtex: str = Field(description="The entry as BibTeX.")


class Mounted(Frozen):
    """Data that stays where it is."""

    path: str = Field(description="Absolute, on the machines that run jobs.")
    digest: Digest
    size: int = Field(description="In bytes.")


class Problem(Frozen):
    """A problem with every file named by digest."""

    manifest: Manifest
    code: Snapshot
    harness: Snapshot | None
    rivals: dict[str, Snapshot]
    paper: Artifact | None = Field(description="The paper's text.")
    references: Artifact | None = Field(description="The library, as one .bib file.")
    style: Snapshot | None = Field(default=None, description="The style file and its siblings.")
    data: dict[DataName, Mounted] = Field(default={})
