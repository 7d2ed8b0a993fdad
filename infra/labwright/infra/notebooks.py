"""A notebook as the text of its cells, without the plots and counters that are most of its bytes."""

import json
from typing import Self

from pydantic import BaseModel, ValidationError

from labwright.infra.text import clipped

OUTPUT_CHARACTERS = 400


class _Output(BaseModel):
    text: list[str] | str = ""


class _Cell(BaseModel):
    cell_type: str
    source: list[str] | str
    outputs: list[_Output] = []


class Notebook(BaseModel):
    cells: list[_Cell]

    @classmethod
    def in_file(cls, path: str, text: str) -> Self | None:
        try:
            return cls.model_validate_json(text) if path.endswith(".ipynb") else None
        except ValidationError:
            return None

    @property
    def sources(self) -> list[str]:
        return ["".join(cell.source) for cell in self.cells]

    def __str__(self) -> str:
        lines = []
        for number, (cell, source) in enumerate(zip(self.cells, self.sources, strict=True), 1):
            lines += [f"# %% cell {number} ({cell.cell_type})", source]
            printed = "".join(line for output in cell.outputs for line in output.text)
            lines += [f"# printed: {line}" for line in clipped(printed, OUTPUT_CHARACTERS).splitlines()]
        return "\n".join(lines)


def readable(path: str, data: bytes) -> str:
    """Any file, as a model should read it."""
    text = data.decode(errors="replace")
    return str(Notebook.in_file(path, text) or text)


def with_source(text: str, cell: int, source: str) -> str:
    """Laid out as Jupyter saves it, so that the difference is that cell's lines."""
    notebook = json.loads(text)
    notebook["cells"][cell]["source"] = source.splitlines(keepends=True)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
