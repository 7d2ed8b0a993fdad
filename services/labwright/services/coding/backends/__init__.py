"""The coding agents. Each takes a `Task`, changes its workspace, and gives a report that passed its check."""

from labwright.services.coding.backends import outside, own
from labwright.services.coding.backends.task import ReportT, Task

__all__ = ["Task", "solve"]


async def solve(task: Task[ReportT]) -> ReportT:
    """By the run's `coder`, which may change at `resume`. Our own agent finishes what it has begun."""
    if not await own.has_begun(task) and (report := await outside.solve(task)):
        return report
    return await own.solve(task)
