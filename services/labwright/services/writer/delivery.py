"""Makes the bundle's files. It calls no model, and no manuscript can make it fail."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

import pydantic_core

from labwright.contracts.base import Snapshot
from labwright.contracts.steps.writer import Deliver, Delivered
from labwright.contracts.verdicts import Findings
from labwright.infra import snapshots
from labwright.infra.artifacts import digest_of
from labwright.infra.work import Work
from labwright.services.writer.composing import Composition, compose
from labwright.services.writer.letters import letters
from labwright.services.writer.record import Record, gather
from labwright.services.writer.research import REPORTS, reports
from labwright.services.writer.results import results, trace
from labwright.services.writer.spending import Spending, spending
from labwright.services.writer.typesetting.document import words
from labwright.services.writer.typesetting.latex import latex
from labwright.services.writer.typesetting.markdown import escaped
from labwright.services.writer.typesetting.pandoc import TypesetError
from labwright.services.writer.typesetting.pdf import pdf
from labwright.services.writer.typesetting.venues import Style

README = """\
# {title}

{status}

| File | Holds |
|---|---|
| `paper.pdf` | The paper |
| `latex/` | The same paper{style}; run `pdflatex paper` there twice |
| `code/` | {code} |
| `change.patch` | From the baseline to `code/`, for `git apply` |
| `results.json` | The outcome and every result, each with the jobs behind it |
| `trace.json` | The jobs behind each value, table and figure of the paper |
| `audit.json` | The audit's checks |
{outputs}{letters}| `events.jsonl`, `artifacts/` | The run's log, and the files that it names by digest |

## Check it

In this folder:

```sh
labwright replay .      # checks every digest and derives every decision again; runs no experiment
labwright reproduce .   # reruns the headline jobs on code/ and on the baseline, and compares
```
"""
OUTPUTS = "| `outputs/` | What `code/` wrote for each held-out case, on the first seed |\n"
LETTERS = REPORTS | {
    "reviews.md": "Models' reviews of the paper",
    "response.md": "The answer to each of the reviews' points, with every experiment's result",
}


async def deliver(work: Work, request: Deliver) -> Delivered:
    record = await gather(work, request.dossier, request.rerun)
    winner = request.dossier.winner
    kept, spent = await outputs(work, request.dossier), await spending(work)
    written = await asyncio.to_thread(
        files, record, request, spent, await _style(work), has_outputs=bool(kept)
    )
    return await with_code(work, winner.method.code if winner else work.problem.code, written, kept)


async def outputs(work: Work, findings: Findings) -> snapshots.Listing:
    """What the code under confirmation wrote on the first held-out seed, by its path in the bundle."""
    if findings.confirmation is None:
        return {}
    evidence = findings.confirmation.evidence
    first = tuple(pair for pair in evidence.pairs if pair.index == 0)
    results = await work.results([evidence.model_copy(update={"pairs": first, "probes": ()})])
    listing: snapshots.Listing = {}
    for case, folder in folder_names([pair.case for pair in first]).items():
        result = next(results[pair.candidate] for pair in first if pair.case == case)
        if result.outputs:
            written = await snapshots.listing(work.artifacts, result.outputs)
            listing |= {f"outputs/{folder}/{path}": file for path, file in written.items()}
        elif result.outputs_dropped:
            note = f"The outputs of this case were not kept: {result.outputs_dropped}.\n".encode()
            listing[f"outputs/{folder}/NOT-KEPT.txt"] = snapshots.File(
                digest=await work.artifacts.store(note)
            )
    return listing


def folder_names(cases: list[str]) -> dict[str, str]:
    """A case's name may be any text. Its folder's is plain, and differs from the others' on every disk."""
    folded, names = [case.lower() for case in cases], {}
    for case in cases:
        plain = re.sub(r"[^A-Za-z0-9_.=,+-]+", "_", case).strip(".-")[:80]
        is_own = plain == case and folded.count(case.lower()) == 1
        names[case] = case if is_own else f"{plain}@{digest_of(case.encode(errors='replace'))[:12]}"
    return names


async def _style(work: Work) -> Style | None:
    problem = work.problem
    if not (problem.style and problem.manifest.style):
        return None
    listing = await snapshots.listing(work.artifacts, problem.style)
    found = {path: await work.artifacts.load(file.digest) for path, file in listing.items()}
    name = PurePosixPath(problem.manifest.style).name
    return Style(name, found) if name in found else None


async def with_code(
    work: Work, code: Snapshot, written: dict[str, bytes], kept: snapshots.Listing
) -> Delivered:
    written["change.patch"] = (await snapshots.diff(work.artifacts, work.problem.code, code)).encode()
    listing = {f"code/{path}": file for path, file in (await snapshots.listing(work.artifacts, code)).items()}
    for path, data in written.items():
        listing[path] = snapshots.File(digest=await work.artifacts.store(data))
    return Delivered(files=await snapshots.from_listing(work.artifacts, listing | kept))


def files(
    record: Record, request: Deliver, spent: Spending, style: Style | None, *, has_outputs: bool = False
) -> dict[str, bytes]:
    composition, typeset = _typeset(record, request, spent)
    document, written = composition.document, reports(record) | letters(record, request.independent)
    readme = README.format(
        title=escaped(words(document.title)),
        status=escaped(" ".join(document.status)),
        code="The selected method" if record.dossier.winner else "The baseline, as no idea was selected",
        style=" in the style file that was supplied" if style else "",
        outputs=OUTPUTS if has_outputs else "",
        letters="".join(f"| `{name}` | {LETTERS[name]} |\n" for name in written),
    )
    audit = {"status": request.audit, "checks": [check.model_dump() for check in request.checks]}
    return {
        "paper.pdf": typeset,
        **{f"latex/{path}": data for path, data in latex(document, style).items()},
        "results.json": as_json(results(record, request)),
        "trace.json": as_json(trace(record, composition)),
        "audit.json": as_json(audit),
        "README.md": readme.encode(),
        **written,
    }


def _typeset(record: Record, request: Deliver, spent: Spending) -> tuple[Composition, bytes]:
    """Formulas are printed as their source if they must be, and the text is dropped as a last resort."""
    if request.paper:
        with suppress(TypesetError):
            made = compose(record, request.paper.manuscript, spent, request)
            with suppress(TypesetError):
                return made, pdf(made.document)
            made = replace(made, document=replace(made.document, formulas={}))
            return made, pdf(made.document)
    made = compose(record, None, spent, request.model_copy(update={"paper": None}))
    return made, pdf(made.document)


def as_json(content: object) -> bytes:
    return pydantic_core.to_json(content, indent=2, inf_nan_mode="null") + b"\n"
