"""An extracted scorer must give the number that the authors' script prints, for the same predictions."""

import asyncio
import math
import re
import shlex
from dataclasses import dataclass
from decimal import Decimal

from labwright.contracts.base import Snapshot
from labwright.contracts.steps.drafting import Agreement
from labwright.infra import snapshots
from labwright.infra.models import Rejected
from labwright.infra.repositories import HARNESS, ORIGINAL
from labwright.infra.text import clipped, quoted
from labwright.services.coding.drafting.draft import Draft

SEEDS = 2
MOST_CHANGED_LINES = 150
LONGEST_COMMAND = 500
SINGLE_PRECISION = 1e-5
COARSEST = 0.005  # However few digits were printed, they must be this near, relatively.
NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?")
PREDICTIONS = 'export LABWRIGHT_OUTPUT="$LABWRIGHT_PRIVATE/.predictions"'
PRINTED = '"$LABWRIGHT_INPUT/.printed"'


@dataclass(frozen=True)
class Witness:
    """How to run the authors' script, and where in its output the metric is."""

    command: str
    case: str
    label: str


@dataclass(frozen=True)
class Testimony:
    agreements: tuple[Agreement, ...]
    patch: str
    doubts: tuple[str, ...]


async def hear(draft: Draft, witness: Witness, pristine: Snapshot, edited: snapshots.Listing) -> Testimony:
    """The script takes the place of `prepare`, and leaves its predictions where `score` is sent to look."""
    artifacts, manifest = draft.work.artifacts, draft.manifest
    if manifest.mode != "scored":
        raise Rejected("This problem has no scorer to check.")
    if "\n" in witness.command or len(witness.command) > LONGEST_COMMAND or not witness.label.strip():
        raise Rejected(
            f"Give a `label`, and a `command` of one line and {LONGEST_COMMAND} characters at most."
        )
    assert draft.problem.harness
    before = _original(await snapshots.listing(artifacts, pristine))
    # What was moved away comes back, and what was added stays out: only edits count.
    after = {path: edited.get(f"{ORIGINAL}/{path}", file) for path, file in before.items()}
    sides = [await snapshots.from_listing(artifacts, side) for side in (before, after)]
    patch = await snapshots.diff(artifacts, *sides)
    added = [line for line in patch.splitlines() if line.startswith("+") and not line.startswith("+++")]
    if len(added) > MOST_CHANGED_LINES:
        raise Rejected(
            f"Your edits to {ORIGINAL}/ add {len(added)} lines, and a person has to read them. "
            f"The limit is {MOST_CHANGED_LINES}."
        )
    both = await snapshots.inside(artifacts, sides[1], ORIGINAL)
    both |= await snapshots.inside(artifacts, draft.problem.harness, HARNESS)
    staged = draft.changed(
        harness=await snapshots.from_listing(artifacts, both),
        prepare=f'{PREDICTIONS}; mkdir "$LABWRIGHT_OUTPUT"; cd {ORIGINAL}; '
        f"sh -c {shlex.quote(witness.command)} > {PRINTED} 2>&1 || {{ tail -c 8000 {PRINTED}; exit 1; }}",
        run=f"grep -aF -e {shlex.quote(witness.label)} {PRINTED} || tail -c 2000 {PRINTED}",
        score=f"{PREDICTIONS}; cd {HARNESS}; {manifest.commands.score}",
    )

    async def agreement(index: int) -> Agreement:
        job = await staged.working("The authors' script (as `prepare`), or your scorer,", witness.case, index)
        assert job.output
        output = await artifacts.text(job.output)
        line = output.rpartition(witness.label)[2].partition("\n")[0] if witness.label in output else ""
        if not (printed := NUMBER.search(line)):
            raise Rejected(f"No number follows the label. The output ends:\n{quoted(clipped(output, 2000))}")
        scored = job.metrics[manifest.metric.name]
        if not rounds_to(scored, printed[0]):
            raise Rejected(
                f"They differ: the authors' script printed {printed[0]}, and your scorer {scored!r}."
            )
        if is_precise(printed[0]) and any(printed[0] in text for text in (witness.command, *added)):
            raise Rejected(f"{printed[0]} is typed in your edits. The authors' code must compute it.")
        return Agreement(case=witness.case, printed=float(printed[0]), scored=scored)

    agreements = await asyncio.gather(*map(agreement, range(SEEDS)))
    removed = (line for line in patch.splitlines() if line.startswith("-"))
    is_ours = any(witness.label in line for line in (witness.command, *added))
    doubts = ["The agent, not the authors, wrote the line that prints the number that the scorer matches."]
    return Testimony(
        tuple(agreements),
        f"Apply this to the repository, and run there: {witness.command}\n"
        f"The metric is the number after the last: {witness.label}\n\n{patch}",
        tuple(doubts * (is_ours and not any(witness.label in line for line in removed))),
    )


def rounds_to(value: float, printed: str) -> bool:
    number = float(printed)
    half_digit = float(f"0.5e{Decimal(printed).as_tuple().exponent}")
    within = max(min(half_digit, COARSEST * abs(number)), 1e-12)
    return math.isclose(value, number, rel_tol=SINGLE_PRECISION, abs_tol=within * (1 + 1e-9))


def is_precise(printed: str) -> bool:
    """Whether it has so many digits that it would not match by chance."""
    return len(Decimal(printed).normalize().as_tuple().digits) >= 4


def _original(files: snapshots.Listing) -> snapshots.Listing:
    prefix = f"{ORIGINAL}/"
    return {path.removeprefix(prefix): file for path, file in files.items() if path.startswith(prefix)}
