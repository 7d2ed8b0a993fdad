"""The one look at the held-out split."""

from typing import TypeVar

from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import Evidence
from labwright.contracts.notes import Decided, StageBegan
from labwright.contracts.steps.audit import OpenHeldout
from labwright.contracts.verdicts import ORIGINAL, Confirmation, Findings
from labwright.infra.statistics import rules
from labwright.services.conductor.bench import Bench
from labwright.services.conductor.engine import Run
from labwright.services.conductor.referee.tuning import on_held_out

FindingsT = TypeVar("FindingsT", bound=Findings)


async def confirm(
    run: Run, bench: Bench, findings: FindingsT, name: str, code: Snapshot, *, later: bool = False
) -> FindingsT:
    """The rivals and the tuned control run on the same seeds, once the verdict is in.

    In a `later` generation, so does the first one's baseline, which gives the total gain.
    """
    run.note("confirming", StageBegan(stage="confirmation"))
    selecting = {result.inputs for result in bench.results.values()}
    opened = await run.ask("open", OpenHeldout(code=code))
    evidence, confirmed = await _test(bench, code)
    decision = "held-out: confirmed" if confirmed else "held-out: not confirmed"
    run.note("verdict", Decided(subject=name, decision=decision, evidence=evidence))
    confirmation = Confirmation(
        evidence=evidence,
        confirmed=confirmed,
        held_out="cases" if bench.manifest.splits.heldout else "seeds",
        independent=selecting.isdisjoint(bench.results[job].inputs for job in evidence.jobs),
        openings=opened.openings,
    )
    seen, control = await run.both(
        run.all(
            bench.measure(bench.problem.rivals[rival.name], "heldout", evidence.seeds)
            for rival in findings.rivals
        ),
        on_held_out(bench, code, findings.control, confirmation),
    )
    if later and confirmed:
        total = await bench.measure(code, "heldout", evidence.seeds, against=bench.problem.rivals[ORIGINAL])
        confirmation = confirmation.model_copy(update={"over_original": total})
    rivals = (
        rival.model_copy(update={"heldout": each}) for rival, each in zip(findings.rivals, seen, strict=True)
    )
    return findings.model_copy(
        update={"confirmation": confirmation, "rivals": tuple(rivals), "control": control}
    )


async def _test(bench: Bench, code: Snapshot) -> tuple[Evidence, bool]:
    most, fewest = bench.most("heldout"), 0
    for seeds in rules.looks(most, rules.FIRST_HELDOUT_LOOK):
        if seeds < fewest:
            continue
        if fewest:
            evidence = await bench.measure(code, "heldout", seeds)
        else:
            evidence = await bench.up_to(code, "heldout", seeds)
        comparison = bench.compare(evidence)
        standing = rules.confirmation(comparison, bench.min_gain, most)
        if standing == "better":
            # A few seeds can show a gain, and miss a rare failure that would cancel it.
            is_fixed = bench.steady and comparison.settled and not await bench.may_draw(code)
            fewest = min(most, rules.PROBED_STEADY_SEEDS if is_fixed else rules.PROBED_SEEDS)
            if evidence.seeds >= fewest:
                return evidence, True
            if bench.manifest.mode == "timed":  # There, nothing runs without its reference.
                continue
            probed = await bench.probe(code, evidence, fewest)
            if bench.compare(probed).failures:
                return probed, False
            if rules.probes_agree(bench.manifest, probed, bench.results):
                return probed, True
        elif standing != "unclear" or comparison.settled:
            break
    return evidence, False
