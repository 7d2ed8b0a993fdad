"""A question's baseline and harness, by an agent that has not seen the idea."""

import re

from labwright.contracts.base import Snapshot
from labwright.contracts.steps.drafting import TRIVIAL, ProblemDrafted
from labwright.contracts.steps.research import Benchmark, BenchmarkBuilt, BuildBenchmark, FreezeBenchmark
from labwright.infra import snapshots
from labwright.infra.errors import StepError
from labwright.infra.models import Rejected
from labwright.infra.problems import MANIFEST
from labwright.infra.repositories import METHOD
from labwright.infra.work import Work
from labwright.services.coding.drafting import checks, constants
from labwright.services.coding.drafting.draft import Draft
from labwright.services.coding.drafting.workshop import Account, Workshop

DESCRIPTION, LIBRARY = "benchmark.md", "references.bib"


class BenchmarkShop(Workshop):
    """With no authors' script to agree with, its draft is checked here and then read by a critic."""

    def __init__(self, work: Work, folder: Snapshot) -> None:
        library = {"references": LIBRARY} if work.started.library else {}
        super().__init__(work, folder, {"drafted_from": "question", "paper": DESCRIPTION, **library})
        self.built: Benchmark | None = None

    async def accept(self, account: Account) -> None:
        draft, trial = await self._trial()
        await checks.require_response(draft, account.sabotage)
        self._tell(trial.doubts)
        drafted = ProblemDrafted(
            problem=draft.problem,
            folder=await self._delivered({}),
            notes=account.notes,
            agreements=(),
            fallback="",
            doubts=trial.doubts,
        )
        self.built = Benchmark(drafted=drafted, environment=draft.environment)

    async def _draft(self) -> Draft:
        if library := self.work.started.library:
            await self.write_file(LIBRARY, await self.work.artifacts.text(library))
        draft = await super()._draft()
        manifest = draft.manifest
        if not manifest.commands.score:
            raise Rejected("Give a `score` command: a method must not grade itself.")
        if "synthetic" not in manifest.model_fields_set:
            raise Rejected("Say `synthetic = true` if any of the data is simulated, and otherwise `false`.")
        if TRIVIAL not in manifest.baselines:
            raise Rejected(f"Add the rival `{TRIVIAL}`.")
        if any(each.shared for each in manifest.data.values()):
            raise Rejected(
                "Share no data: it may hold the answers. Pass what a method may see through `prepare`."
            )
        if manifest.published:
            raise Rejected("Remove `published`: no paper has reported on this benchmark.")
        await _refuse_held_out_names(draft)
        return draft

    async def _trial(self) -> tuple[Draft, checks.Trial]:
        draft, trial = await super()._trial()
        await constants.require_both_ways(draft)
        return draft, trial


async def _refuse_held_out_names(draft: Draft) -> None:
    """Every later role reads these texts."""
    artifacts, problem, manifest = draft.work.artifacts, draft.problem, draft.manifest
    assert problem.paper
    texts = {
        DESCRIPTION: await artifacts.text(problem.paper),
        f"the goal or a rule in {MANIFEST}": " ".join((manifest.title, manifest.goal, *manifest.rules)),
    }
    for path, file in (await snapshots.listing(artifacts, problem.code)).items():
        texts[f"{METHOD}/{path}"] = (await artifacts.load(file.digest)).decode(errors="replace")
    for case in manifest.splits.heldout:
        named = re.compile(rf"(?<!\w){re.escape(case)}(?!\w)", re.IGNORECASE)
        if place := next((place for place, text in texts.items() if named.search(text)), None):
            raise Rejected(f"The held-out case `{case}` is named in {place}. Remove it there, or rename it.")


async def build_benchmark(work: Work, request: BuildBenchmark) -> BenchmarkBuilt:
    start = request.start or work.started.origin.folder
    shop = BenchmarkShop(work, start)
    files = await snapshots.listing(work.artifacts, start)
    account = await shop.employ(
        "benchmark_coder",
        Account,
        shop.accept,
        brief="building.md",
        files={path: file for path, file in files.items() if path != LIBRARY},
    )
    return BenchmarkBuilt(benchmark=shop.built, needs="" if shop.built else account.needs)


async def freeze_benchmark(work: Work, request: FreezeBenchmark) -> ProblemDrafted:
    """The tuned constants go into the code, so that every idea starts from them."""
    drafted = request.benchmark.drafted
    if not request.parameters:
        return drafted
    try:
        code = await constants.with_values(work, drafted.problem, request.parameters)
    except Rejected as error:
        raise StepError(str(error)) from error
    method = {
        f"{METHOD}/{path}": file for path, file in (await snapshots.listing(work.artifacts, code)).items()
    }
    files = await snapshots.listing(work.artifacts, drafted.folder) | method
    return drafted.model_copy(
        update={
            "problem": drafted.problem.model_copy(update={"code": code}),
            "folder": await snapshots.from_listing(work.artifacts, files),
        }
    )
