"""The baseline coding agent, which turns a paper's repository into a problem."""

from pydantic import Field

from labwright.contracts.lifecycle import Repository
from labwright.contracts.steps.drafting import DraftProblem, ProblemDrafted
from labwright.infra import snapshots
from labwright.infra.errors import StepError
from labwright.infra.models import Rejected
from labwright.infra.models.toolbox import Tool
from labwright.infra.problems import MANIFEST
from labwright.infra.repositories import ORIGINAL, PAPER
from labwright.infra.text import clipped
from labwright.infra.work import Work
from labwright.services.coding.drafting import checks
from labwright.services.coding.drafting.agreement import Testimony, Witness, hear
from labwright.services.coding.drafting.draft import Draft
from labwright.services.coding.drafting.workshop import Account, Workshop

MOST_DISAGREEMENTS = 5
PATCH = "scorer-check.patch"


class Extraction(Account):
    fallback: str = Field(description="In reported mode: why no scorer could be extracted. Else empty.")


class RepositoryShop(Workshop):
    """Its scorer must agree with the authors' script."""

    def __init__(self, work: Work, repository: Repository) -> None:
        super().__init__(work, repository.folder, {"drafted_from": "repository"})
        self.repository = repository
        self.drafted: ProblemDrafted | None = None
        self._witness: Witness | None = None
        self._disagreements: list[str] = []

    @property
    def tools(self) -> list[Tool]:
        return [*super().tools, self.check_scorer]

    async def check_scorer(self, command: str, case: str, label: str) -> str:
        """Run `command` in original/, with your edits to its files, on two seeds; then run `score`.

        The command gets `case` as $LABWRIGHT_CASE, and fills $LABWRIGHT_INPUT, $LABWRIGHT_PRIVATE and
        $LABWRIGHT_OUTPUT. The first number after the last `label` that it prints must equal your metric.
        """
        self._witness = Witness(command, case, label)
        testimony = await self._testimony(await self._draft())
        pairs = (f"{each.printed:.8g} and {each.scored:.8g}" for each in testimony.agreements)
        self._told.update(testimony.doubts)
        return "\n".join(
            (f"They agree: {'; '.join(pairs)}.", *(f"Doubt: {each}" for each in testimony.doubts))
        )

    async def accept(self, account: Extraction) -> None:
        """Jobs are shared by content, so what the agent has just tried costs nothing again."""
        draft, trial = await self._trial()
        fallback, testimony = "", Testimony((), "", ())
        if draft.manifest.mode == "scored":
            testimony = await self._testimony(draft)
        elif draft.manifest.self_reported:
            if not account.fallback.strip():
                raise Rejected("Say in `fallback` why no scorer could be extracted.")
            tried = [f"The last check of a scorer: {clipped(each, 300)}" for each in self._disagreements[-1:]]
            fallback = " ".join([account.fallback.strip(), *tried])
        await checks.require_response(draft, account.sabotage)
        doubts = (*trial.doubts, *testimony.doubts)
        self._tell(doubts)
        self.drafted = ProblemDrafted(
            problem=draft.problem,
            folder=await self._delivered({PATCH: testimony.patch.encode()} if testimony.patch else {}),
            notes=account.notes,
            agreements=testimony.agreements,
            fallback=fallback,
            doubts=doubts,
        )

    async def _testimony(self, draft: Draft) -> Testimony:
        if len(self._disagreements) >= MOST_DISAGREEMENTS:
            raise Rejected(f"The scorer has failed its check {MOST_DISAGREEMENTS} times. Use reported mode.")
        if self._witness is None:
            raise Rejected("A scorer is accepted only after `check_scorer` has passed.")
        try:
            return await hear(draft, self._witness, self.repository.folder, await self._files())
        except Rejected as rejection:
            self._disagreements.append(str(rejection))
            raise


async def draft_problem(work: Work, _: DraftProblem) -> ProblemDrafted:
    repository = work.started.repository
    assert repository
    shop = RepositoryShop(work, repository)
    files = await snapshots.listing(work.artifacts, repository.folder)
    readmes = sorted((path for path in files if path.lower().startswith(f"{ORIGINAL}/readme")), key=len)
    account = await shop.employ(
        "baseline_coder",
        Extraction,
        shop.accept,
        brief="drafting.md",
        repository=repository,
        files={path: file for path, file in files.items() if path != PAPER},
        first=[MANIFEST, *readmes[:1]],
    )
    if shop.drafted is None:
        raise StepError(
            f"The repository could not be made to run.\nTried: {account.notes}\nNeeded: {account.needs}"
        )
    return shop.drafted
