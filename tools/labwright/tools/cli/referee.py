"""`check` and `compare`: the referee alone, with no model."""

from argparse import Namespace
from collections import Counter
from pathlib import Path

from labwright.infra.errors import BadInput
from labwright.tools.cli.launching import start
from labwright.tools.cli.output import Result
from labwright.tools.cli.submissions import policy_from, source_from, submission_from


def check(arguments: Namespace) -> Result:
    return start(
        submission_from(arguments, source_from(arguments.problem, bare=False), task="check"),
        policy_from(arguments),
        arguments.out,
    )


def compare(arguments: Namespace) -> Result:
    folders: list[Path] = arguments.candidates
    for folder in folders:
        if not folder.is_dir():
            raise BadInput(f"{folder} is not a folder. Each candidate is a folder that stands in for `code`")
    names = [folder.resolve().name if folder.name in ("", "..") else folder.name for folder in folders]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise BadInput(f"two candidates are named {twice[0]!r}; a candidate's name is its folder's")
    candidates = {name: str(folder.resolve()) for name, folder in zip(names, folders, strict=True)}
    source = source_from(arguments.problem, bare=False)
    submission = submission_from(arguments, source, task="compare", candidates=candidates)
    return start(submission, policy_from(arguments), arguments.out, detach=arguments.detach)
