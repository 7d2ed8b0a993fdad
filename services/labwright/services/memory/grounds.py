"""What a lesson may rest on. Code decides each one's stance and basis; a model only finds the words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from labwright.contracts.base import StepFailed
from labwright.contracts.ideas import Idea
from labwright.contracts.jobs import Evidence
from labwright.contracts.lessons import Basis, Stance
from labwright.contracts.problem import Manifest
from labwright.contracts.research import Research
from labwright.contracts.steps.critic import JudgeIdea
from labwright.contracts.study import Ablation, Dossier, Trial
from labwright.infra import statistics
from labwright.infra.entries import Entry

TOP_IDEAS = 3  # EvoScientist's section 4.4.
SPLIT_NAMES = {"subset": "the screening subset", "full": "the full set"}


@dataclass(frozen=True)
class Ground:
    """One piece of evidence, with what the distiller is shown of it."""

    stance: Stance
    basis: Basis
    step: str
    finding: str
    idea: Idea | None = None
    trial: Trial | None = None
    ablation: Ablation | None = None
    remarks: str = ""
    output: str = ""  # What a failed command printed.
    repair: str = ""


def of_tournament(research: Research, step: str) -> list[Ground]:
    reviews = {node.idea.name: node.review.feedback for node in research.tree}
    return [
        Ground(
            "promising",
            "judged",
            step,
            f"Models ranked it {place} of {len(research.ranking)} ideas. It had not been tested.",
            idea=standing.idea,
            remarks=reviews.get(standing.idea.name, ""),
        )
        for place, standing in enumerate(research.ranking[:TOP_IDEAS], 1)
    ]


@dataclass(frozen=True)
class Experiments:
    """A study's experiments, with the entries of its log."""

    manifest: Manifest
    dossier: Dossier
    results: statistics.Results
    entries: Sequence[Entry]

    def directions(self) -> Iterator[Ground]:
        """An idea whose test was inconclusive gives none."""
        attempts: dict[str, list[Trial]] = defaultdict(list)
        for trial in self.dossier.trials:  # A study of a question tries one idea, under any name.
            attempts["" if self.dossier.research else trial.idea.name].append(trial)
        for trials in attempts.values():
            if good := [trial for trial in trials if trial.verdict == "good" and trial.full]:
                yield self._promising(good[-1])
            elif all(map(self._leaves_no_hope, trials)) and self._was_fair(last := trials[-1]):
                finding = (
                    f"{self._gain(last.full or last.subset)}, which rules out a worthwhile gain of "
                    f"{self.manifest.metric.min_gain * 100:g}% for that implementation."
                )
                yield Ground("failed", "measured", last.step, finding, idea=last.idea, trial=last)

    def strategies(self) -> Iterator[Ground]:
        """Only an ablation measures one part of a method by itself."""
        for trial in self.dossier.trials:
            evidence = trial.full or trial.subset
            if evidence and self._compare(evidence).gain:
                finding = f"{self._gain(evidence)}, for a whole method. This part was not measured by itself."
                yield Ground("strategy", "judged", trial.step, finding, idea=trial.idea, trial=trial)
        winner = self.dossier.winner
        for ablation in winner.ablations if winner else ():
            evidence = ablation.variant.against_method
            if evidence and statistics.is_worse(self._compare(evidence), self.manifest.metric.min_gain):
                finding = (
                    f"{self._gain(evidence, 'the whole method')}, in an ablation that changed this part."
                )
                step = f"ablation.{len(self.dossier.passed_over)}"
                yield Ground("strategy", "measured", step, finding, ablation=ablation)

    def _promising(self, trial: Trial) -> Ground:
        assert trial.full
        finding = f"{self._gain(trial.full)}, which is the data that it was selected on."
        doubted = any(trial.idea.name == each.method.idea.name for each in self.dossier.passed_over)
        if doubted:
            finding += " The ablations did not credit that to this mechanism."
        is_clear = statistics.allows_good(self._compare(trial.full), "full", self.manifest.metric.min_gain)
        basis: Basis = "measured" if is_clear and not doubted else "judged"
        return Ground("promising", basis, trial.step, finding, idea=trial.idea, trial=trial)

    def _leaves_no_hope(self, trial: Trial) -> bool:
        """An attempt that never ran says nothing either way."""
        evidence = trial.full or trial.subset
        gain = self._compare(evidence).gain if evidence else None
        return gain is None or gain.is_below(self.manifest.metric.min_gain)

    def _was_fair(self, trial: Trial) -> bool:
        """Its code ran, had an effect and kept the rules (so it met the critic), and no step failed."""
        evidence = trial.full or trial.subset
        if not evidence or not (comparison := self._compare(evidence)).gain or comparison.is_identical:
            return False
        own = [entry for entry in self.entries if entry.step.startswith(f"{trial.step}/")]
        asked = {
            entry.step: entry.event for entry in own if (entry.publisher, entry.kind) == ("conductor", "ask")
        }
        return any(
            isinstance(request, JudgeIdea) and request.evidence == evidence for request in asked.values()
        ) and not any(entry.step in asked and isinstance(entry.event, StepFailed) for entry in own)

    def _compare(self, evidence: Evidence) -> statistics.Comparison:
        return statistics.compare(self.manifest, evidence, self.results)

    def _gain(self, evidence: Evidence | None, reference: str = "the baseline") -> str:
        assert evidence
        return (
            f"The gain over {reference} in {self.manifest.metric.name} was {self._compare(evidence).gain} "
            f"on {SPLIT_NAMES[evidence.split]}"
        )
