"""A run's findings as data and in words. The command line, the report and the paper all use these."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from labwright.contracts.jobs import Evidence, Parameters
from labwright.contracts.lifecycle import RunStarted
from labwright.contracts.problem import Manifest
from labwright.contracts.verdicts import Contest, Findings
from labwright.infra import statistics
from labwright.infra.statistics import Comparison, Gain, Results, checks
from labwright.infra.statistics.estimates import unseen_rate
from labwright.infra.statistics.rules import PROBED_SEEDS

Json = dict[str, Any]
NOTABLE_SLOWDOWN = (1.5, 0.25)  # As a ratio, and in seconds.


def support(gain: Gain) -> str:
    """What a gain rests on."""
    return {
        "seeds": f"95% interval over {gain.seeds} paired seeds, of which it wins {gain.wins}",
        "examples": "the same on every seed tried; 95% interval over examples",
        "cases": "the same on every seed tried; 95% interval over cases",
        "exact": "the same on every seed tried, so there is no interval",
        "one seed": "one seed, so there is no interval",
    }[gain.basis]


def settings(parameters: Parameters) -> str:
    return ", ".join(f"{name} = {value}" for name, value in parameters) or "its own settings"


def gain_json(gain: Gain | None) -> Json | None:
    if gain is None:
        return None
    low, high = (gain.low, gain.high) if gain.has_interval else (None, None)
    return {"estimate": gain.estimate, "low": low, "high": high}


@dataclass(frozen=True)
class Account:
    """Findings, with the raw results of the jobs that they name."""

    started: RunStarted
    findings: Findings
    results: Results

    @property
    def manifest(self) -> Manifest:
        return self.started.given.manifest

    @property
    def heldout(self) -> Evidence | None:
        return self.findings.confirmation.evidence if self.findings.confirmation else None

    @property
    def contest(self) -> Contest | None:
        control = self.findings.control
        return (control.heldout or control.full) if control else None

    def compare(self, evidence: Evidence | None) -> Comparison:
        return statistics.compare(self.manifest, evidence, self.results) if evidence else Comparison(None)

    def seconds(self, evidence: Evidence) -> tuple[float, float]:
        """The mean time of `run`: the reference's, and the candidate's."""
        pairs = evidence.pairs
        return (
            fmean(pair.result("reference", self.results).metrics["seconds"] for pair in pairs),
            fmean(pair.result("candidate", self.results).metrics["seconds"] for pair in pairs),
        )

    def fresh_seeds(self) -> int:
        """On how many held-out seeds the winner ran."""
        evidence = self.heldout
        return evidence.seeds + len({probe.index for probe in evidence.probes}) if evidence else 0

    def unseen_failures(self) -> float | None:
        if self.manifest.deterministic or self.compare(self.heldout).gain is None:
            return None
        return unseen_rate(self.fresh_seeds())

    def published(self) -> list[checks.Reproduction]:
        chosen = self.findings.selection
        compared = map(self.compare, (chosen or self.findings.baseline, self.heldout))
        return checks.reproductions(self.manifest, *compared, has_winner=chosen is not None)

    def tuning(self) -> str | None:
        if self.contest is None:
            return None
        return checks.against_tuning(self.compare(self.contest.as_delivered), self.manifest.metric.min_gain)

    def caveats(self) -> list[str]:
        """What must be said wherever the result is."""
        return [*self._on_the_split(), *self._on_the_evidence(), *self._on_context(), *self._on_trust()]

    def as_json(self) -> Json:
        findings, confirmation, control = self.findings, self.findings.confirmation, self.findings.control
        return {
            "metric": self.manifest.metric.model_dump(exclude_none=True, exclude={"row"}),
            "mode": self.manifest.mode,
            "self_reported": self.manifest.self_reported,
            "sandbox": self.started.settings.sandbox,
            "gain": gain_json(self.compare(self.heldout).gain),
            "confirmed": bool(confirmation and confirmation.confirmed),
            "over_original": self.comparison_json(confirmation.over_original if confirmation else None),
            "held_out": confirmation and confirmation.held_out,
            "openings": confirmation and confirmation.openings,
            "independent": confirmation and confirmation.independent,
            "unseen_failure_rate": self.unseen_failures(),
            "caveats": self.caveats(),
            "baseline": self.comparison_json(findings.baseline),
            "full": self.comparison_json(findings.selection),
            "heldout": self.comparison_json(self.heldout),
            "rivals": [
                {"name": each.name, "full": self.comparison_json(each.full)}
                | {"heldout": self.comparison_json(each.heldout)}
                for each in findings.rivals
            ],
            "published": [
                asdict(each) | {"published": each.published.model_dump()} for each in self.published()
            ],
            "tuning": control
            and {
                "verdict": self.tuning(),
                "trials": control.trials,
                "baseline": dict(control.baseline),
                "winner": dict(control.winner),
                **{
                    split: contest and {name: self.comparison_json(evidence) for name, evidence in contest}
                    for split, contest in (("full", control.full), ("heldout", control.heldout))
                },
            },
        }

    def comparison_json(self, evidence: Evidence | None) -> Json | None:
        if evidence is None or not evidence.pairs:
            return None
        comparison = self.compare(evidence)
        gain = comparison.gain
        return {
            "split": evidence.split,
            "seeds": evidence.seeds,
            "gain": gain_json(gain),
            "interval_over": gain.basis if gain and gain.has_interval else None,
            "wins": gain and gain.wins,
            "worst_seed": gain and gain.worst,
            "seconds": gain and dict(zip(("reference", "candidate"), self.seconds(evidence), strict=True)),
            "cases": {
                case: {"reference": each.reference, "candidate": each.candidate, "gain": gain_json(each.gain)}
                for case, each in comparison.cases.items()
            },
            "guards": [
                {"name": each.guard.name, "reference": each.reference, "candidate": each.candidate}
                | {"held": each.held}
                for each in comparison.guards
            ],
            "failures": [
                {"job": getattr(pair, side), **dict(failure)} for pair, side, failure in comparison.failures
            ],
            "jobs": [pair.model_dump() for pair in evidence.pairs],
            "probes": [probe.model_dump() for probe in evidence.probes],
        }

    def _on_the_split(self) -> Iterator[str]:
        if (confirmation := self.findings.confirmation) is None:
            return
        if confirmation.held_out == "seeds":
            yield "Only seeds were held out: the cases are those on which the method was chosen."
        if confirmation.openings > 1:
            yield f"This lab has opened the split {confirmation.openings} times; each look weakens it."
        if not confirmation.independent and not (
            self.manifest.commands.prepare or self.compare(self.heldout).steady
        ):
            yield "With no `prepare`, nothing shows that the inputs were new: not independently confirmed."
        elif not confirmation.independent:
            yield "The held-out inputs equal those used to select: the gain is not independently confirmed."

    def _on_the_evidence(self) -> Iterator[str]:
        confirmation, gain = self.findings.confirmation, self.compare(self.heldout).gain
        if confirmation is None or gain is None:
            return
        seeds, rate = self.fresh_seeds(), self.unseen_failures()
        if gain.basis == "exact":
            yield "With no noise seen and few cases there is no interval: the gain is for these cases only."
        if confirmation.confirmed and rate:
            few = "Only " if seeds < PROBED_SEEDS and gain.basis == "seeds" else ""
            if seeds > gain.seeds:
                yield f"To look for rare failures, it also ran alone on {seeds - gain.seeds} more seeds."
            yield f"{few}{seeds} seeds cannot exclude a failure that hits up to {rate:.0%} of runs."
        elif gain.has_interval and gain.high >= self.manifest.metric.min_gain and not confirmation.confirmed:
            yield f"This does not show that there is no gain: the interval still allows {gain.high:+.1%}."
        cases = self.compare(self.heldout).cases.items()
        if zero := [case for case, each in cases if any(each.candidate) and not any(each.reference)]:
            yield f"The baseline scores zero on {', '.join(zero[:5])}, where any change counts as 100%."
        before, after = self.seconds(confirmation.evidence)
        if after > max(NOTABLE_SLOWDOWN[0] * before, before + NOTABLE_SLOWDOWN[1]):
            yield f"It is a trade-off: a run takes {after:.3g} s, where the baseline's takes {before:.3g} s."

    def _on_context(self) -> Iterator[str]:
        if lineage := self.started.lineage:
            yield f"This is generation {len(lineage) + 1}: its baseline is the method of {lineage[-1].run}."
        if (verdict := self.tuning()) and verdict != "survives":
            yield {
                "matched": "Tuning the baseline matches this gain.",
                "unclear": "The gain over a tuned baseline is not established.",
            }[verdict]
        published = self.published()
        if differing := [each.published.case for each in published if each.verdict == "differs"]:
            yield f"The baseline differs from its published value on {', '.join(differing)}."
        if unbeaten := [each.published.case for each in published if each.beaten is False]:
            yield f"The method does not beat the published value on {', '.join(unbeaten)}."

    def _on_trust(self) -> Iterator[str]:
        if self.manifest.self_reported:
            yield "The metrics are self-reported: the method's own code gave them, and no harness scored it."
        if self.manifest.drafted_from == "repository":
            yield "The harness was drafted by a model, from the authors' repository."
        elif self.manifest.drafted_from == "question":
            yield "Models chose the benchmark, and wrote its harness and its baseline."
        if self.manifest.synthetic:
            yield "The experiments use synthetic data."
        if not self.started.settings.sandbox:
            yield "The experiments ran without a sandbox, so nothing kept the code from the harness's files."
