"""Where labwright keeps things on this machine."""

import os
from pathlib import Path


def home() -> Path:
    """State: the log and the artifacts."""
    return _folder(os.environ.get("LABWRIGHT_HOME") or _xdg("XDG_DATA_HOME", ".local/share"))


def cache() -> Path:
    """Downloads and environments, which can be made again."""
    return _folder(_xdg("XDG_CACHE_HOME", ".cache"))


def examples() -> Path:
    package = Path(__file__).resolve().parents[1]
    return package / "examples" if (package / "examples").is_dir() else package.parents[1] / "examples"


def recording_of(demo: str) -> Path:
    return examples() / Path(demo).name / "recording"


def _xdg(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default) / "labwright"


def _folder(path: str | Path) -> Path:
    folder = Path(path).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
