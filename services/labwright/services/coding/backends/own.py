"""Our own agent: a model with the workspace's tools."""

from labwright.contracts import subjects
from labwright.infra.prompts import consult
from labwright.services.coding.backends.task import ReportT, Task


async def has_begun(task: Task[ReportT]) -> bool:
    work = task.work
    return await work.log.last(subjects.call(work.run, work.service, f"{work.step}/call.0")) is not None


async def solve(task: Task[ReportT]) -> ReportT:
    task.workspace.code = task.start  # Its prompt knows nothing of what an outside agent may have left.
    return await consult(
        task.work,
        task.role,
        task.output,
        tools=task.workspace.tools,
        check=task.check,
        turns=task.work.started.settings.bounds.coding_turns,
        start=task.start,
    )
