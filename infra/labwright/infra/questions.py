"""A question's data, as the roles that may not read it are told of it."""

import csv
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from labwright.contracts.problem import Mounted
from labwright.infra import snapshots
from labwright.infra.ignoring import SECRET_NAME

LISTED = 30
HEADER_CHARACTERS = 1000
MISSING = ("", "na", "n/a", "null", "none", "?", "-")


def outline(data: Mapping[str, Mounted]) -> str:
    lines = []
    for name, mounted in data.items():
        root = Path(mounted.path)
        lines.append(
            f"{name}: {mounted.size:,} bytes" + ("" if root.is_dir() else f", {root.name}{_columns(root)}")
        )
        files = snapshots.walk(root, lambda path: bool(SECRET_NAME.match(path.name))) if root.is_dir() else ()
        for count, file in enumerate(islice(files, LISTED + 1)):
            lines.append(f"  {file.relative_to(root)}{_columns(file)}" if count < LISTED else "  and more")
    return "\n".join(lines).encode(errors="replace").decode()


def _columns(file: Path) -> str:
    """A first line may be somebody's record. It is a header only if it has words where numbers follow."""
    if file.suffix.lower() not in (".csv", ".tsv"):
        return ""
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        lines = [text.readline(HEADER_CHARACTERS).replace("\0", "?").strip() for _ in range(2)]
    first, second = (
        next(csv.reader([line], delimiter=max(",;\t", key=lines[0].count)), []) for line in lines
    )
    if len(first) != len(second) or any(map(_is_number, first)):
        return ""
    above_numbers = (name for name, cell in zip(first, second, strict=True) if _is_number(cell))
    is_header = any(name.strip().lower() not in MISSING for name in above_numbers)
    return f", with the columns {', '.join(first)}" * is_header


def _is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True
