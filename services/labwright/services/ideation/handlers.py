from pydantic import Field

from labwright.contracts.base import Frozen
from labwright.contracts.settings import Role
from labwright.contracts.steps.ideation import (
    CheckNovelty,
    EvolveIdea,
    ExtractLimitations,
    GenerateIdea,
    IdeaProposed,
    LimitationsExtracted,
    LimitationsVerified,
    NoveltyChecked,
    SearchLiterature,
    VerifyLimitations,
)
from labwright.contracts.study import Idea, Limitation, Novelty
from labwright.infra import literature
from labwright.infra.models import Rejected
from labwright.infra.prompts import consult
from labwright.infra.work import Handlers, Work
from labwright.services.ideation import research
from labwright.services.ideation.searching import search_literature


class Limitations(Frozen):
    limitations: tuple[Limitation, ...] = Field(max_length=8)


class Sufficiency(Frozen):
    missing: str = Field(description="What is wrong or absent, and where to look. Empty if nothing is.")
    sufficient: bool


class NoveltyRating(Frozen):
    difference: str = Field(description="The closest known method, and what this idea adds to it.")
    score: int = Field(ge=1, le=10)


async def extract_limitations(work: Work, request: ExtractLimitations) -> LimitationsExtracted:
    found = await consult(work, "limitation_extractor", Limitations)
    return LimitationsExtracted(limitations=found.limitations)


async def verify_limitations(work: Work, request: VerifyLimitations) -> LimitationsVerified:
    verdict = await consult(work, "limitation_verifier", Sufficiency)
    return LimitationsVerified(sufficient=verdict.sufficient, missing=verdict.missing)


async def propose_idea(work: Work, request: GenerateIdea | EvolveIdea) -> IdeaProposed:
    tried = [trial.idea for trial in request.trials] if isinstance(request, EvolveIdea) else []

    async def has_its_own_name(idea: Idea) -> None:
        if idea.name.casefold() in {other.name.casefold() for other in (*request.pool, *tried)}:
            raise Rejected(f"There is already an idea named {idea.name!r}. Propose a different one.")

    role: Role = "idea_evolver" if isinstance(request, EvolveIdea) else "idea_generator"
    return IdeaProposed(idea=await consult(work, role, Idea, check=has_its_own_name))


async def check_novelty(work: Work, request: CheckNovelty) -> NoveltyChecked:
    idea, count = request.idea, work.started.settings.bounds.novelty_papers
    found = await literature.search(
        work, [f"{idea.name} {work.problem.manifest.title}", idea.mechanism], count
    )
    known = await literature.references(work, [found])
    papers = literature.nearest(known.values(), f"{idea.name} {idea.mechanism} {idea.method}", count)
    rating = await consult(work, "novelty_checker", NoveltyRating, papers=papers, found=found)
    is_blind = bool(found.unreachable) and set(found.searched) <= {"library"}
    return NoveltyChecked(
        novelty=Novelty(
            **dict(rating),
            compared_with=tuple(paper.key for paper in papers),
            literature=found,
            checked=bool(papers) and not is_blind,
        )
    )


HANDLERS = Handlers(
    "ideation",
    {
        ExtractLimitations: extract_limitations,
        VerifyLimitations: verify_limitations,
        GenerateIdea: propose_idea,
        EvolveIdea: propose_idea,
        CheckNovelty: check_novelty,
        SearchLiterature: search_literature,
        **research.STEPS,
    },
)
