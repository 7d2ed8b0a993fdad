"""What of a user's folder is never copied: keys, environments, earlier bundles and ignored files."""

import re
from collections.abc import Callable
from fnmatch import translate
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

SECRETS = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".pypirc", ".npmrc", ".git-credentials", ".ssh", ".aws"),
    *(".gnupg", ".kaggle", "kaggle.json", "credentials.json", "secrets.json", "secrets.toml", "secrets.y*ml"),
)
KEY_FILES = ("*.pem", "*.key", "*.p12", "*.pfx", "id_rsa*", "id_ed25519*", "id_ecdsa*")
# What marks a folder as a virtual or conda environment, or as an earlier study's bundle.
NOT_SOURCE = (("pyvenv.cfg",), ("conda-meta",), ("events.jsonl", "artifacts"))
SECRET_NAME = re.compile("|".join(map(translate, SECRETS + KEY_FILES)))


def skipper(root: Path, apart: set[Path], *, honour_gitignore: bool) -> Callable[[Path], bool]:
    """For the paths under `root`. What lies in a skipped folder is not looked at."""

    @cache
    def rules(folder: Path) -> list[tuple[int, GitIgnoreSpec]]:
        """Those that apply in a folder, nearest first, each with the length of its own folder's path."""
        files = [file for file in (folder / ".gitignore", folder / ".git/info/exclude") if file.is_file()]
        texts = (file.read_text("utf-8-sig", errors="replace") for file in files)
        own = [(len(str(folder / "_")) - 1, GitIgnoreSpec.from_lines(text.splitlines())) for text in texts]
        return own if folder in (root, folder.parent) else own + rules(folder.parent)

    def skip(path: Path) -> bool:
        if path in apart or SECRET_NAME.match(path.name):
            return True
        is_folder = path.is_dir()
        if is_folder and any(all((path / name).exists() for name in names) for names in NOT_SOURCE):
            return True
        for start, spec in rules(path.parent) if honour_gitignore else ():
            if (verdict := spec.check_file(str(path)[start:] + "/" * is_folder).include) is not None:
                return verdict
        return False

    return skip
