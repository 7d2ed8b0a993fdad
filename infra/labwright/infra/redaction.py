"""Takes out of a text what must not pass from one study to another."""

import os
import re

from labwright.contracts.jobs import cases_of
from labwright.contracts.lifecycle import RunStarted

SHORTEST_SECRET = 8  # A shorter value, such as `none`, would match ordinary words.
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL")
_SECRET = re.compile(
    r"\b(?:sk-|AIza|gh[pousr]_|github_pat_|hf_(?=[A-Za-z0-9]{30})|xox[a-z]-|AKIA)[\w-]{16,}"
    r"|(?<=://)[^\s/@]+(?=@)"
    r"|(?<=Bearer )[\w.~+/=-]{16,}"
)


def without_secrets(text: str, started: RunStarted) -> str:
    """The run's own secret, the keys of this process, and whatever has the form of a key."""
    known = [started.secret, *(value for name, value in os.environ.items() if _SECRET_NAME.search(name))]
    for secret in sorted(known, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[secret]")
    return _SECRET.sub("[secret]", text)


def without_heldout(text: str, started: RunStarted) -> str:
    """The names of cases that only the held-out split has. A bare number names nothing outside its study."""
    if not started.problem:
        return text
    splits = started.problem.manifest.splits
    hidden = {*splits.heldout} - {*cases_of(splits, "subset"), *cases_of(splits, "full")}
    names = [re.escape(name) for name in sorted(hidden, key=len, reverse=True) if re.search(r"[^\W\d]", name)]
    pattern = rf"(?<![^\W_])(?:{'|'.join(names)})(?![^\W_])"
    return re.sub(pattern, "[a case]", text, flags=re.IGNORECASE) if names else text
