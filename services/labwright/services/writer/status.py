"""The statements on the first page that no model can word or leave out."""

from collections.abc import Iterator

from labwright.contracts.steps.writer import Deliver
from labwright.contracts.verdicts import Confirmation
from labwright.services.writer import wording
from labwright.services.writer.record import Record, cases


def status(record: Record, delivery: Deliver | None = None) -> tuple[str, ...]:
    return (*_origin(delivery), *outcome(record, delivery), *_audit(delivery))


def outcome(record: Record, delivery: Deliver | None = None) -> Iterator[str]:
    winner, confirmation = record.dossier.winner, record.dossier.confirmation
    if winner is None:
        tried = wording.count(len(record.dossier.trials), "idea")
        if record.dossier.research:
            tried = wording.count(len(record.dossier.trials), "version") + " of the proposed method"
        yield f"No improvement is claimed: of {tried} tried, none passed every test."
        if record.dossier.passed_over:
            names = wording.listed([finalist.method.idea.name for finalist in record.dossier.passed_over])
            yield f"{names} gained on the selection set, but ablation did not credit the claimed mechanism."
    elif confirmation is None:
        yield (
            "All results are from the selection set, on which the method was also chosen, so they may "
            "overstate its gain. The held-out split has not been opened."
        )
    else:
        yield _verdict(record, confirmation, withdrawn=bool(delivery and delivery.outcome != "improved"))
        yield from _held_out(confirmation)
        if total := record.gain(confirmation.over_original):
            yield f"Over the first generation's baseline, the gain is {wording.gain_in_words(total)}."
    yield from record.account.caveats()


def _origin(delivery: Deliver | None) -> Iterator[str]:
    yield "This paper is machine-generated, and code filled in every result from the log of the experiments."
    if delivery and delivery.paper is None:
        yield "No text could be written, so it holds the results only."
    if delivery and delivery.outcome in ("failed", "cancelled"):
        ended = "failed" if delivery.outcome == "failed" else "was cancelled"
        yield f"The study {ended}, and nothing here is a verified claim. {wording.sentence(delivery.reason)}"


def _verdict(record: Record, confirmation: Confirmation, withdrawn: bool) -> str:
    comparison = record.compare(confirmation.evidence)
    gain, least = comparison.gain, record.manifest.metric.min_gain
    if gain is None:
        why = record.absence(confirmation.evidence)
        return f"No improvement is claimed: the held-out split gave no result ({why})."
    measured = f"On the held-out split, the gain in {record.metric} is {wording.gain_in_words(gain)}"
    if gain.basis == "seeds":
        measured += f" over {gain.seeds} paired seeds"
    if confirmation.confirmed:
        return f"{measured}." if withdrawn else f"{measured}, which confirms the improvement."
    if comparison.broken_guards:
        why = f"the method broke the guard on {wording.listed(comparison.broken_guards)}"
    elif gain.high < 0:
        why = "the method is worse than the baseline there"
    elif comparison.regressed:
        why = f"the method loses more than the cap allows on {wording.listed(comparison.regressed)}"
    elif gain.low <= 0:
        why = "the interval includes zero"
    elif gain.estimate < least:
        why = f"that is below the {100 * least:g}% set beforehand as worth claiming"
    else:
        why = "the interval lies above zero, but the evidence falls short of the stricter sequential test"
    return f"{measured}. No improvement is claimed: {why}."


def _held_out(confirmation: Confirmation) -> Iterator[str]:
    if confirmation.held_out == "cases":
        yield f"Whole cases were held out ({wording.listed(cases(confirmation.evidence), 4)})."
    if confirmation.openings == 1:
        yield "This lab has opened that split once."


def _audit(delivery: Deliver | None) -> Iterator[str]:
    if delivery is None:
        return
    names = wording.listed([check.name for check in delivery.checks if check.status == delivery.audit])
    which = f" ({names})" if names else ""
    yield {
        "passed": "The audit passed.",
        "failed": f"The audit failed{which}; the appendix has its findings.",
        "unverified": f"The audit is unverified: not every check could be run{which}.",
    }[delivery.audit]
