"""The baseline coding agent: its tools, and what it takes for its draft to be accepted."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pydantic import Field

from labwright.contracts.base import Frozen, Snapshot
from labwright.contracts.lifecycle import Repository
from labwright.contracts.steps.drafting import DraftProblem, ProblemDrafted
from labwright.infra import snapshots
from labwright.infra.errors import StepError
from labwright.infra.models import Rejected
from labwright.infra.models.toolbox import Tool
from labwright.infra.problems import MANIFEST
from labwright.infra.prompts import consult
from labwright.infra.repositories import ORIGINAL, PAPER
from labwright.infra.text import clipped
from labwright.infra.work import Work
from labwright.services.coding.drafting import checks
from labwright.services.coding.drafting.agreement import Testimony, Witness, hear
from labwright.services.coding.drafting.draft import Draft
from labwright.services.coding.workspace import Terminal

MOST_FAILURES = 12  # Before the baseline has ever run.
MOST_DISAGREEMENTS = 5
RECALLED_FAILURES = 5
PATCH = "scorer-check.patch"
GIVE_UP = (
    f"Nothing more will be run: {MOST_FAILURES} tries have failed, and the baseline has never run. "
    "Answer `impossible`, with what you tried and what the user must supply."
)


class Account(Frozen):
    status: Literal["done", "impossible"]
    notes: str = Field(
        description="For the user, in under 200 words. If done: which experiment this is, and every way in "
        "which it departs from the authors'. If impossible: what you tried, and how each try failed."
    )
    needs: str = Field(description="If impossible: exactly what the user must supply. Else empty.")
    fallback: str = Field(description="In reported mode: why no scorer could be extracted. Else empty.")
    sabotage: checks.Sabotage | None = Field(
        description="An edit that spoils the method's core without crashing it. Null if impossible or timed."
    )


class Workshop(Terminal):
    """The problem's folder while it is being made."""

    def __init__(self, work: Work, repository: Repository) -> None:
        super().__init__(work, repository.folder)
        self.repository = repository
        self.failures: list[str] = []
        self.drafted: ProblemDrafted | None = None
        self._has_run = False
        self._witness: Witness | None = None
        self._disagreements: list[str] = []
        self._told: set[str] = set()

    @property
    def tools(self) -> list[Tool]:
        return [*self.file_tools, self.run_command, self.try_it, self.check_scorer]

    async def run_command(self, command: str) -> str:
        """Run a shell command in your folder, with no network, in the environment that problem.toml names.

        Changes to the folder are kept. /tmp starts empty each time. You see only the end of a long output.
        """
        with self._trying(command):
            draft = await Draft.for_shell(self.work, self.repository, await self._files())
            result = await self._run(command, draft.environment, draft.problem)
        if not result.startswith("Exit status 0."):
            self.failures.append(f"`{clipped(command, 200)}`: {result[-300:]}")
        return result

    async def try_it(self) -> str:
        """Freeze the problem as it stands, run the baseline on every case, and look for faults."""
        _, trial = await self._trial()
        self._told.update(trial.doubts)
        return "\n".join((trial.report, *(f"Doubt: {doubt}" for doubt in trial.doubts)))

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

    async def accept(self, account: Account) -> None:
        """Jobs are shared by content, so what the agent has just tried costs nothing again."""
        if account.status == "impossible":
            if not account.needs.strip():
                raise Rejected("Say in `needs` what the user must supply.")
            return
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
        if new := [doubt for doubt in doubts if doubt not in self._told]:
            self._told.update(new)
            raise Rejected(f"Mend these, or answer again to let them stand: {' '.join(new)}")
        self.drafted = ProblemDrafted(
            problem=draft.problem,
            folder=await self._delivered({PATCH: testimony.patch.encode()} if testimony.patch else {}),
            notes=account.notes,
            agreements=testimony.agreements,
            fallback=fallback,
            doubts=doubts,
        )

    async def _delivered(self, added: dict[str, bytes]) -> Snapshot:
        files = {path: file for path, file in (await self._files()).items() if path.split("/")[0] != ORIGINAL}
        return await snapshots.with_files(self.work.artifacts, files, added)

    async def _draft(self) -> Draft:
        return await Draft.whole(self.work, self.repository, await self._delivered({}))

    async def _trial(self) -> tuple[Draft, checks.Trial]:
        with self._trying("try_it"):
            draft = await self._draft()
            await draft.working("The baseline")
        self._has_run = True
        return draft, await checks.try_out(draft)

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

    @contextmanager
    def _trying(self, what: str) -> Iterator[None]:
        if not self._has_run and len(self.failures) >= MOST_FAILURES:
            raise Rejected(GIVE_UP)
        try:
            yield
        except Rejected as rejection:
            self.failures.append(f"`{clipped(what, 200)}`: {str(rejection)[-300:]}")
            raise


async def draft_problem(work: Work, _: DraftProblem) -> ProblemDrafted:
    repository = work.started.repository
    assert repository
    shop = Workshop(work, repository)
    files = await snapshots.listing(work.artifacts, repository.folder)
    readmes = sorted((path for path in files if path.lower().startswith(f"{ORIGINAL}/readme")), key=len)
    try:
        account = await consult(
            work,
            "baseline_coder",
            Account,
            brief="drafting.md",
            tools=shop.tools,
            check=shop.accept,
            turns=work.started.settings.bounds.drafting_turns,
            repository=repository,
            files={path: file for path, file in files.items() if path != PAPER},
            first=[MANIFEST, *readmes[:1]],
        )
    except StepError as error:
        last = "".join(f"\n- {' '.join(each.split())}" for each in shop.failures[-RECALLED_FAILURES:])
        raise StepError(
            f"No problem was drafted: {error}" + f"\nThe last failures:{last}" * bool(last)
        ) from error
    if account.status == "impossible" or shop.drafted is None:
        raise StepError(
            f"The repository could not be made to run.\nTried: {account.notes}\nNeeded: {account.needs}"
        )
    return shop.drafted
