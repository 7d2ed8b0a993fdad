"""Briefs a role and asks its model. Each service keeps its roles' prompts in its own `prompts/`."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from typing import TypeVar

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel

from labwright.contracts.jobs import Split, cases_of
from labwright.contracts.settings import Role
from labwright.infra import models
from labwright.infra.prompts.views import Views
from labwright.infra.text import clipped, quoted
from labwright.infra.work import Work

OutputT = TypeVar("OutputT", bound=BaseModel)
SELECTING: tuple[Split, ...] = ("subset", "full")


@cache
def _templates(service: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader(
            [PackageLoader(f"labwright.services.{service}", "prompts"), PackageLoader(__name__, ".")]
        ),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        enable_async=True,
        auto_reload=False,
    )
    environment.filters.update(quoted=quoted, clipped=clipped)
    return environment


async def render(work: Work, template: str, /, **variables: object) -> str:
    """Templates see the step's `request`, the `bounds`, `question`, `manifest` and `metric`, and `show`."""
    shared = {"request": work.request, "bounds": work.started.settings.bounds, "show": Views(work)}
    shared["question"] = work.started.question
    if problem := work.started.problem:
        manifest = problem.manifest
        shared |= {"problem": problem, "manifest": manifest, "metric": manifest.metric}
        shared |= {split: cases_of(manifest.splits, split) for split in SELECTING}
    return await _templates(work.service).get_template(template).render_async(shared | variables)


async def briefing(
    work: Work, role: Role, brief: str = "brief.md", /, **variables: object
) -> tuple[str, str]:
    """The role's instructions and its task."""
    # Many roles share a brief, so providers cache it. It never names a held-out case.
    instructions = await render(work, brief, **variables)
    return instructions, f"# Task: {role}\n\n{await render(work, f'{role}.md', **variables)}"


async def consult(
    work: Work,
    role: Role,
    output: type[OutputT],
    /,
    *,
    check: Callable[[OutputT], Awaitable[None]] | None = None,
    tools: Sequence[Callable[..., Awaitable[str]]] = (),
    turns: int = 4,
    brief: str = "brief.md",
    images: Sequence[bytes] = (),
    searches_web: bool = False,
    **variables: object,
) -> OutputT:
    instructions, prompt = await briefing(work, role, brief, **variables)
    return await models.ask(
        work,
        role,
        output,
        instructions=instructions,
        prompt=prompt,
        tools=tools,
        check=check,
        turns=turns,
        images=images,
        searches_web=searches_web,
    )
