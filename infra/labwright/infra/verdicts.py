"""The results of `compare` and `check`, as `results.json` and `--json` give them."""

from dataclasses import asdict
from statistics import fmean

from labwright.contracts.jobs import Split, cases_of
from labwright.contracts.steps.referee import DeliverVerdict
from labwright.contracts.verdicts import Checkup, Entrant, evidence_in
from labwright.infra.findings import Account, Json, gain_json
from labwright.infra.statistics import checks
from labwright.infra.statistics.rules import PROBED_SEEDS

TYPICAL_FIELD = 3
TYPICAL_VARIANTS = {"quick": 10, "full": 30}  # Ideas, revisions, ablations and rebuttals of a study.


def verdict_json(account: Account, delivery: DeliverVerdict) -> Json:
    findings = delivery.findings
    head = {"run": account.started.run, "outcome": delivery.outcome, "reason": delivery.reason}
    if isinstance(findings, Checkup):
        return head | account.as_json() | _checkup(account, findings)
    return (
        head
        | {"winner": findings.finalist if delivery.outcome == "improved" else None}
        | {"candidates": [_entrant(account, each) for each in findings.entrants]}
        | account.as_json()
    )


def _entrant(account: Account, entrant: Entrant) -> Json:
    comparison = account.compare(entrant.full)
    figures = [str(each) for each in comparison.guards if not each.held]
    if entrant.status == "rejected":
        figures += [f"{case}: {comparison.cases[case].gain}" for case in comparison.regressed[:5]]
    return {
        "name": entrant.name,
        "status": entrant.status,
        "reason": entrant.reason.removesuffix(".") + (f" ({'; '.join(figures)})." if figures else "."),
        "full": account.comparison_json(entrant.full),
    }


def _checkup(account: Account, checkup: Checkup) -> Json:
    manifest, bounds = account.manifest, account.started.settings.bounds
    first = account.compare(checkup.baseline)
    noise = checks.noise(first, account.compare(checkup.again))
    steady = first.steady and not any(each.between_runs for each in noise.values())
    most = manifest.seeds_within(bounds.heldout_seeds)
    each_job = fmean(account.results[job].seconds for each in evidence_in(checkup) for job in each.jobs)

    def jobs(split: Split, seeds: int) -> int:
        return len(cases_of(manifest.splits, split)) * min(2 if steady else seeds, most)

    confirmation = 2 * jobs("heldout", PROBED_SEEDS)
    tuning = 2 * bounds.tuning_trials * jobs("full", bounds.tuning_seeds) + 4 * jobs(
        "full", bounds.full_seeds
    )
    closing = confirmation + (tuning + confirmation if manifest.parameters else 0)
    expected = {"compare": (TYPICAL_FIELD + 1) * jobs("full", 5) + closing}
    for effort, variants in TYPICAL_VARIANTS.items():
        searched = variants * (jobs("subset", 7) + jobs("full", bounds.full_seeds))
        expected[f"{effort}_study"] = searched + closing + confirmation
    return {
        "deterministic": steady,
        "noise": {case: asdict(each) for case, each in noise.items()},
        "detectable_gain": None
        if steady
        else checks.detectable_gain(noise, most, len(cases_of(manifest.splits, "heldout"))),
        "guards": [
            {"name": each.guard.name, "baseline": each.reference, "held": each.held} for each in first.guards
        ],
        "rival_gains": {each.name: gain_json(account.compare(each.full).gain) for each in checkup.rivals},
        "cost": {
            "seconds_per_job": each_job,
            **{name: {"jobs": count, "job_seconds": count * each_job} for name, count in expected.items()},
        },
    }
