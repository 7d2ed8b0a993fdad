"""Runs the coding agent on one task, and accepts only changed code that runs."""

import re
from typing import Literal, TypeVar

from pydantic import Field

from labwright.contracts.base import Frozen, Snapshot
from labwright.contracts.jobs import Environment, Split, cases_of
from labwright.contracts.settings import Role
from labwright.infra import problems, recall
from labwright.infra.errors import BadInput, StepError
from labwright.infra.models import Rejected
from labwright.infra.prompts.views import Views
from labwright.infra.violations import plain_violations
from labwright.infra.work import Work
from labwright.services.coding import backends
from labwright.services.coding.workspace import Workspace

# A pipe hides the exit status, so a traceback counts too.
_FAILURE = re.compile(r"^Exit status (?!0)|^No result:|Traceback \(most recent call last\)")


class Report(Frozen):
    status: Literal["done", "impossible"]
    notes: str = Field(description="What the code now does, and where it departs from the task. No scores.")


class Revision(Report):
    name: str = Field(max_length=40, description="A new name, if the old one is no longer true. Else empty.")
    mechanism: str = Field(description="The idea's mechanism, restated only if your change altered it.")
    method: str = Field(description="The whole algorithm with its constants, as the code now stands.")


ReportT = TypeVar("ReportT", bound=Report)


class _Advised(Workspace):
    """After a failure, its tools also show the lesson that an earlier study left about that error."""

    async def run_command(self, command: str) -> str:
        return await self.advised(await super().run_command(command))

    async def try_it(self) -> str:
        return await self.advised(await super().try_it())

    async def advised(self, result: str) -> str:
        return result + await recall.hint(self.work, result) if _FAILURE.search(result) else result


async def write_code(
    work: Work,
    role: Role,
    output: type[ReportT],
    environment: Environment,
    start: Snapshot,
    split: Split = "subset",
) -> tuple[Snapshot, ReportT]:
    """The agent practises on the cases of `split`, with seeds of its own."""
    workspace = _Advised(work, environment, start, cases_of(work.problem.manifest.splits, split))

    async def runs(report: Report) -> None:
        if report.status == "impossible":
            return
        if workspace.code == start:
            raise Rejected("No file has changed. Make the change with the tools, or report `impossible`.")
        if violations := await plain_violations(work, workspace.code):
            raise Rejected(f"This would be discarded; remove it. {' '.join(violations)}")
        try:
            await problems.space_of(work.artifacts, work.problem, workspace.code)
        except BadInput as error:
            raise Rejected(f"Mend {error}.") from error
        evidence = await workspace.trial()
        results = await work.results([evidence])
        if any(results[pair.candidate].failure for pair in evidence.pairs):
            failure = await workspace.advised(await Views(work).measured(evidence))
            raise Rejected(f"The code does not run; repair it. {failure}")

    report = await backends.solve(backends.Task(work, role, output, start, workspace, runs))
    if report.status == "impossible":
        raise StepError(f"the coder gave up: {report.notes}")
    return workspace.code, report
