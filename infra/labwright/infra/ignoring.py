"""What of a user's folder is never copied: keys, environments, earlier bundles and ignored files."""

import os
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from fnmatch import translate
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

SECRETS = (
    *(
        ".env",
        ".env[-_.~]*",
        "*.env",
        ".envrc",
        ".netrc",
        ".pypirc",
        ".npmrc",
        ".git-credentials",
        ".ssh",
        ".aws",
    ),
    *(".gnupg", ".kaggle", "kaggle.json", "credentials.json", "secrets.json", "secrets.toml", "secrets.y*ml"),
)
KEY_FILES = ("*.pem", "*.key", "*.p12", "*.pfx", "id_rsa*", "id_ed25519*", "id_ecdsa*")
# What marks a folder as a virtual or conda environment, or as an earlier study's bundle.
NOT_SOURCE = (("pyvenv.cfg",), ("conda-meta",), ("events.jsonl", "artifacts"))
SECRET_NAME = re.compile("|".join(map(translate, SECRETS + KEY_FILES)))


def skipper(root: Path, apart: set[Path], *, honour_gitignore: bool) -> Callable[[Path], bool]:
    """For the paths under `root`. What lies in a skipped folder is not looked at."""
    is_ignored = _ignorer(root)
    return lambda path: _is_no_source(path, apart) or (honour_gitignore and is_ignored(path))


def repository_skipper(root: Path, apart: set[Path]) -> Callable[[Path], bool]:
    """As git has it: the rules of an enclosing work tree count, and a tracked file is never ignored."""
    top = next((each for each in (root, *root.parents) if (each / ".git").exists()), root)
    is_ignored = _ignorer(top)
    if any(is_ignored(each) for each in (root, *root.parents) if top in each.parents):
        is_ignored = _ignorer(root)  # The work tree merely holds it.
    tracked = _tracked(root) if (top / ".git").exists() else set()

    @cache
    def lies_in_ignored(path: Path) -> bool:
        return path != root and (is_ignored(path) or lies_in_ignored(path.parent))

    return lambda path: _is_no_source(path, apart) or (path not in tracked and lies_in_ignored(path))


def _is_no_source(path: Path, apart: set[Path]) -> bool:
    if path in apart or SECRET_NAME.match(path.name):
        return True
    return path.is_dir() and any(all((path / name).exists() for name in names) for names in NOT_SOURCE)


def _tracked(root: Path) -> set[Path]:
    """With their folders."""
    with suppress(OSError, subprocess.SubprocessError):
        # A repository's own settings could name a program to run as that monitor.
        line = ["git", "-c", "core.fsmonitor=false", "ls-files", "--cached", "-z"]
        listed = subprocess.run(line, cwd=root, capture_output=True, check=True, timeout=60).stdout
        files = {root / os.fsdecode(name) for name in listed.split(b"\0") if name}
        return files | {
            each for folder in {file.parent for file in files} for each in (folder, *folder.parents)
        }
    return set()


def _ignorer(root: Path) -> Callable[[Path], bool]:
    @cache
    def rules(folder: Path) -> list[tuple[int, GitIgnoreSpec]]:
        """Those that apply in a folder, nearest first, each with the length of its own folder's path."""
        files = [file for file in (folder / ".gitignore", folder / ".git/info/exclude") if file.is_file()]
        texts = (file.read_text("utf-8-sig", errors="replace") for file in files)
        own = [(len(str(folder / "_")) - 1, GitIgnoreSpec.from_lines(text.splitlines())) for text in texts]
        return own if folder in (root, folder.parent) else own + rules(folder.parent)

    def is_ignored(path: Path) -> bool:
        for start, spec in rules(path.parent):
            if (verdict := spec.check_file(str(path)[start:] + "/" * path.is_dir()).include) is not None:
                return verdict
        return False

    return is_ignored
