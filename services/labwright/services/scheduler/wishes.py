"""The format of `extras.toml`."""

import json
import tomllib
from pathlib import PurePosixPath
from typing import Annotated, Self

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator, Field, ValidationError, model_validator

from labwright.contracts.base import Digest, Frozen
from labwright.contracts.codec import explain
from labwright.infra import snapshots
from labwright.infra.errors import StepError
from labwright.services.scheduler.packages import FROM_INDEX, PIN

MAX_ENTRIES = 300


def _from_index(requirement: str) -> str:
    try:
        if FROM_INDEX.fullmatch(requirement) and not Requirement(requirement).url:
            return requirement
    except InvalidRequirement:
        pass
    raise ValueError("must be a package's name and version, such as 'einops>=0.7', with no address or path")


class File(Frozen):
    url: str = Field(pattern=r"^[!-~]+$", max_length=2000)
    name: Annotated[
        str, Field(pattern=r"^[A-Za-z0-9_./+-]+$", max_length=200), AfterValidator(snapshots.checked_path)
    ]
    sha256: Digest | None = None


class Wishes(Frozen):
    """What a candidate needs beyond the problem's environment."""

    packages: tuple[Annotated[str, AfterValidator(_from_index)], ...] = Field(
        default=(), max_length=MAX_ENTRIES
    )
    files: tuple[File, ...] = Field(default=(), max_length=MAX_ENTRIES)

    @classmethod
    def read(cls, data: bytes) -> Self:
        try:
            return cls.model_validate(tomllib.loads(data.decode("utf-8-sig")))
        except ValidationError as error:
            raise StepError(explain(error, cls)) from error
        except (ValueError, RecursionError) as error:
            raise StepError(f"it is not TOML in UTF-8: {error}") from error

    @property
    def looks_pinned(self) -> bool:
        """Only the index can tell whether the packages need others too."""
        return all(map(PIN.fullmatch, self.packages)) and all(file.sha256 for file in self.files)

    @property
    def text(self) -> str:
        lines = ["packages = [", *(f"    {json.dumps(each)}," for each in self.packages), "]"]
        lines = lines if self.packages else ["packages = []"]
        for file in self.files:
            lines += ["", "[[files]]", *(f"{key} = {json.dumps(value)}" for key, value in file if value)]
        return "\n".join(lines) + "\n"

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        names = [PurePosixPath(file.name) for file in self.files]
        for name in names:
            if names.count(name) > 1 or any(folder in names for folder in name.parents):
                raise ValueError(f"files: the name {name} clashes with another")
        return self
