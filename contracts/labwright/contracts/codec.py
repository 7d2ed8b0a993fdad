"""Events from JSON, and validation errors in words."""

import difflib
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from labwright.contracts import jobs, lessons, lifecycle, notes, operations, spending
from labwright.contracts.base import Event, StepFailed
from labwright.contracts.steps import (
    ablation,
    agents,
    audit,
    coding,
    critic,
    drafting,
    ideation,
    memory,
    referee,
    research,
    review,
    writer,
)

_MODULES = (
    lifecycle,
    spending,
    jobs,
    notes,
    operations,
    ideation,
    coding,
    agents,
    drafting,
    critic,
    ablation,
    review,
    writer,
    audit,
    referee,
    research,
    memory,
    lessons,
)
EVENT_TYPES: tuple[type[Event], ...] = (
    StepFailed,
    *(
        member
        for module in _MODULES
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Event) and member.__module__ == module.__name__
        if member.model_fields["type"].default == member.__name__ != "Unreadable"
    ),
)


@cache
def event_adapter() -> TypeAdapter[Event]:
    union: Any = Annotated[Union[EVENT_TYPES], Field(discriminator="type")]  # noqa: UP007
    return TypeAdapter(union)


def decode(data: bytes) -> Event:
    """The event in `data`. A stray message becomes `Unreadable`, so that it cannot block its run."""
    try:
        return event_adapter().validate_json(data)
    except ValidationError as error:
        return lifecycle.Unreadable(reason=explain(error))


def explain(error: ValidationError, model: type[BaseModel] | None = None) -> str:
    """Each fault as `field: cause`. With the model, an unknown key gets a suggestion."""
    faults = []
    for fault in error.errors():
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            near = difflib.get_close_matches(
                str(fault["loc"][-1]).lower(), _keys(model, fault["loc"][:-1]), 1
            )
            cause = f"unknown key; did you mean `{near[0]}`?" if near else "unknown key"
        elif fault["type"] == "missing":
            cause = "is required"
        elif fault["type"] == "tuple_type":
            cause = "should be a list"
        elif fault.get("ctx", {}).get("pattern") == r"\S":
            cause = "is empty"
        elif place and isinstance(fault["input"], str | int | float):
            cause += f" (got {fault['input']!r:.80})"
        faults.append(f"{place.lstrip('.')}: {cause}" if place else cause)
    return "; ".join(faults)


def _keys(model: type[BaseModel] | None, place: tuple[int | str, ...]) -> list[str]:
    for part in place:
        if model and isinstance(part, str) and part in model.model_fields:
            model = next(_models_in(model.model_fields[part].annotation), None)
    return list(model.model_fields) if model else []


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
