"""What a run may spend, and how far each stage goes."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from labwright.contracts.base import Frozen

Role = Literal[
    "limitation_extractor",
    "limitation_verifier",
    "idea_generator",
    "novelty_checker",
    "idea_evolver",
    "baseline_coder",
    "subset_coder",
    "full_coder",
    "engineer",
    "ablation_coder",
    "rebuttal_coder",
    "critic",
    "selector",
    "result_comparer",
    "ablation_planner",
    "ablation_critic",
    "web_searcher",
    "outliner",
    "drafter",
    "enhancer",
    "page_checker",
    "summariser",
    "historian",
    "baseline_scout",
    "questioner",
    "reviewer",
    "independent_reviewer",
    "rebuttal_planner",
    "meta_reviewer",
    "rule_checker",
    "citation_auditor",
    "method_auditor",
    "goal_reader",
    "idea_proposer",
    "idea_reviewer",
    "idea_judge",
    "proposal_writer",
    "benchmark_coder",
    "benchmark_critic",
    "diagnoser",
    "direction_distiller",
    "strategy_distiller",
]
ROLES: tuple[Role, ...] = get_args(Role)
Effort = Literal["quick", "full"]
Stop = Literal["ideas", "proposal"]
Project = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
DEFAULT_PROJECT = "default"
MODEL_HUB = ("huggingface.co", "hf.co")


class Bounds(Frozen):
    """How far each stage goes. The defaults are `quick`."""

    limitation_rounds: int = Field(
        default=2, ge=1, description="Rounds of extracting and verifying limitations."
    )
    seed_ideas: int = Field(default=3, ge=1, description="Seed ideas generated and ranked by novelty.")
    novelty_papers: int = Field(
        default=4, ge=1, description="Nearest references that the novelty checker reads."
    )
    searches: int = Field(default=4, ge=0, description="Literature queries for a draft, and for its review.")
    probing_questions: int = Field(default=5, ge=1, description="Questions that a review puts to the paper.")
    first_ideas: int = Field(default=2, ge=1, description="Seed ideas tried in the first round.")
    idea_rounds: int = Field(default=2, ge=1, description="Rounds of experiments, the first included.")
    evolved_per_round: int = Field(default=1, ge=0, description="Evolved ideas in each later round.")
    seeds_per_round: int = Field(default=1, ge=0, description="Untried seed ideas in each later round.")
    good_ideas: int = Field(default=3, ge=1, description="Good ideas after which no further round starts.")
    engineering_rounds: int = Field(default=1, ge=0, description="Revisions of an idea, on each split.")
    coding_turns: int = Field(
        default=20, ge=2, description="Model calls that the coding agent gets for a task."
    )
    drafting_turns: int = Field(
        default=40, ge=2, description="Model calls that it gets to turn a repository into a problem."
    )
    ablations: int = Field(default=3, ge=1, description="Ablations of a method.")
    ablation_refinements: int = Field(default=1, ge=0, description="Refinements that an ablation may prompt.")
    review_rounds: int = Field(default=1, ge=0, description="Rounds of rebuttal and revision.")
    accept_score: int = Field(default=8, ge=1, le=10, description="The review score that ends those rounds.")
    rebuttal_experiments: int = Field(default=2, ge=0, description="Experiments in each rebuttal.")
    meta_refinements: int = Field(default=1, ge=0, description="Refinements that the meta-review may prompt.")
    audit_votes: int = Field(
        default=3, ge=1, description="Votes on the final rule check; a majority decides."
    )
    subset_seeds: int = Field(default=8, ge=2, description="Most paired seeds on the subset.")
    full_seeds: int = Field(default=8, ge=2, description="Most paired seeds on the full set.")
    heldout_seeds: int = Field(default=60, ge=2, description="Most paired seeds on the held-out split.")
    tuning_trials: int = Field(default=12, ge=0, description="Settings that the tuned control tries, a side.")
    tuning_seeds: int = Field(default=2, ge=1, description="Seeds on which it tries each.")
    tree_ideas: int = Field(default=6, ge=1, le=200, description="Ideas in the tree of a question.")
    ideas_at_once: int = Field(default=3, ge=1, description="Ideas proposed, or pairs judged, at a time.")
    matches: int = Field(default=8, ge=0, description="Pairs that the tournament judges.")
    attempts_at_once: int = Field(default=4, ge=1, description="Attempts at a time, in each stage.")
    implementation_attempts: int = Field(default=4, ge=1, description="Attempts at a baseline and harness.")
    tuning_attempts: int = Field(default=8, ge=0, description="Settings of that baseline that are tried.")
    method_attempts: int = Field(default=4, ge=1, description="Attempts at the proposed method.")
    ablation_attempts: int = Field(default=5, ge=1, description="Attempts at its ablations.")


EFFORT_BOUNDS: dict[Effort, dict[str, int]] = {
    "quick": {},
    # ScientistTwo's appendix A.2, where it gives a figure.
    "full": {
        "limitation_rounds": 16,
        "seed_ideas": 8,
        "searches": 8,
        "probing_questions": 10,
        "idea_rounds": 4,
        "good_ideas": 4,
        "engineering_rounds": 2,
        "coding_turns": 60,
        "drafting_turns": 100,
        "ablations": 6,
        "review_rounds": 2,
        "rebuttal_experiments": 4,
        "audit_votes": 5,
        "subset_seeds": 12,
        "full_seeds": 12,
        "tuning_trials": 40,
        "tuning_seeds": 3,
        # EvoScientist's section 4.4.
        "tree_ideas": 21,
        "matches": 84,
        "implementation_attempts": 20,
        "tuning_attempts": 12,
        "method_attempts": 12,
        "ablation_attempts": 18,
    },
}


class Allowance(Frozen):
    """What `resume` may change. None of it is part of any request's identity."""

    budget: float = Field(default=25, ge=0, description="Hard cap on model spend, in US dollars.")
    max_job_hours: float = Field(default=24, ge=0, description="Hard cap on the summed run time of jobs.")
    models: dict[Role, str] = Field(description="The model of each role, as `provider:id`.")
    coder: str = Field(default="own", description="The coding agent: `own`, `claude-code` or `acp:COMMAND`.")
    until: Stop | None = Field(default=None, description="Where a study of a question pauses.")


class Settings(Frozen):
    """What stays fixed for the whole run."""

    effort: Effort = "quick"
    bounds: Bounds = Bounds()
    sandbox: bool = Field(default=True, description="False if the user let jobs run without a sandbox.")
    literature: tuple[str, ...] = Field(default=(), description="The remote sources that may be searched.")
    project: Project | None = Field(default=None, description="Whose memory it uses. None for no memory.")
    hosts: tuple[str, ...] = Field(
        default=MODEL_HUB, description="An idea may fetch files from these hosts and their subdomains."
    )
