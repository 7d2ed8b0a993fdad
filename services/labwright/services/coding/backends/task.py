"""What every coding agent is given."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from labwright.contracts.base import Snapshot
from labwright.contracts.settings import Role
from labwright.infra.work import Work
from labwright.services.coding.workspace import Workspace

ReportT = TypeVar("ReportT", bound=BaseModel)


@dataclass(frozen=True)
class Task(Generic[ReportT]):
    """The role's prompt says what to do. `check` raises `Rejected` to send a report back."""

    work: Work
    role: Role
    output: type[ReportT]
    start: Snapshot
    workspace: Workspace
    check: Callable[[ReportT], Awaitable[None]]
