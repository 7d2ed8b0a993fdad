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
    """A first line that holds a number is data, and not a header."""
    if file.suffix.lower() not in (".csv", ".tsv"):
        return ""
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        first = text.readline(HEADER_CHARACTERS).replace("\0", "").strip()
    cells = next(csv.reader([first], delimiter=max(",;\t", key=first.count)), [])
    has_number = any(cell.strip(" +-").replace(".", "").replace(",", "").isdigit() for cell in cells)
    return "" if has_number or not cells else f", with the columns {', '.join(cells)}"
