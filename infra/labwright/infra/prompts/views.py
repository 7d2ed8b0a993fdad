"""Code, ideas and evidence as a model reads them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from statistics import fmean

from labwright.contracts.base import Artifact, Snapshot
from labwright.contracts.jobs import Evidence
from labwright.contracts.lessons import Kind
from labwright.contracts.study import Idea
from labwright.infra import findings, notebooks, recall, snapshots, statistics
from labwright.infra.statistics.comparison import SIDES
from labwright.infra.text import clipped, quoted
from labwright.infra.work import Work

CODE_CHARACTERS = 40_000
PAPER_CHARACTERS = 80_000
CHANGE_CHARACTERS = 200_000
OUTPUT_CHARACTERS = 4_000
DATA_CHARACTERS = 600
DATA_SAMPLES = 4
OPENED_FILES = 60
LISTED_FILES = 200
DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".jsonl", ".log", ".lock", ".svg", "LICENSE")
_WORD = re.compile(r"[\w-]+")


def outline(paths: Sequence[str], prefix: str = "") -> str:
    """Every path or, of too many, as many levels as fit, with a count for each folder below them."""
    lines = list(paths)
    for depth in reversed(range(prefix.count("/") + 1, max(path.count("/") for path in paths) + 1)):
        if len(lines) > LISTED_FILES:
            tops = Counter(
                "/".join(path.split("/")[:depth]) + "/" * (path.count("/") >= depth) for path in paths
            )
            lines = [f"{top} ({count:,} files)" if top.endswith("/") else top for top, count in tops.items()]
    more = [f"and {len(lines) - LISTED_FILES:,} more"] * (len(lines) > LISTED_FILES)
    return "\n".join([*lines[:LISTED_FILES], *more])


@dataclass(frozen=True)
class Views:
    """`show` in a prompt template."""

    work: Work

    async def text(self, artifact: Artifact) -> str:
        return await self.work.artifacts.text(artifact)

    async def paper(self, artifact: Artifact) -> str:
        return quoted(clipped(await self.text(artifact), PAPER_CHARACTERS))

    def idea(self, idea: Idea) -> str:
        return (
            f"**{idea.name}**\n\nHypothesis: {idea.hypothesis}\n\nMechanism: {idea.mechanism}\n\n"
            f"Method: {idea.method}\n\nRisks: {idea.risks}"
        )

    async def lessons(self, kind: Kind, text: str) -> str:
        """A section with the lessons of other studies that are nearest to the text. Empty with none."""
        return recall.section(await recall.nearest(self.work, kind, text))

    async def code(self, snapshot: Snapshot, numbered: bool = False) -> str:
        """As many text files as fit: those that differ from the baseline, then those nearest to `run`."""
        artifacts, problem = self.work.artifacts, self.work.problem
        files = await snapshots.listing(artifacts, snapshot)
        baseline = await snapshots.listing(artifacts, problem.code)
        changed = [path for path in files if baseline.get(path) != files[path]]
        return await self.files(files, changed, problem.manifest.commands.run, numbered)

    async def files(
        self, files: snapshots.Listing, first: Sequence[str], start: str, numbered: bool = False
    ) -> str:
        """After `first`, it follows names: the files that `start` names, then those that they name."""
        shown: dict[str, str] = {}
        room = CHANGE_CHARACTERS if numbered else CODE_CHARACTERS
        named, urgent, samples = set(_WORD.findall(start)), set(first), 0
        stems = {path: PurePosixPath(path).stem for path in files}
        for _ in range(min(len(files), OPENED_FILES)):
            path = min(
                stems,
                key=lambda path: (
                    path not in urgent,
                    path.endswith(DATA_SUFFIXES),
                    path not in start,
                    stems[path] not in named,
                    path.endswith(".ipynb"),
                    path.count("/"),
                ),
            )
            del stems[path]
            data = await self.work.artifacts.load(files[path].digest)
            # A line's number must be that of the file itself.
            text = data.decode(errors="replace") if numbered else notebooks.readable(path, data)
            if numbered:
                text = "\n".join(f"{n:4} {line}" for n, line in enumerate(text.split("\n"), 1))
            elif path.endswith(DATA_SUFFIXES) and path not in urgent:
                if (samples := samples + 1) > DATA_SAMPLES:
                    break
                text = clipped(text, DATA_CHARACTERS)
            if "\0" not in text and (len(text) <= room or not shown):
                shown[path] = f"`{path}`:\n{quoted(clipped(text, room))}"
                named.update(_WORD.findall(text))
                if (room := room - len(text)) <= 0:
                    break
        rest = [path for path in files if path not in shown]
        others = [f"{len(rest):,} more files, not shown:\n{quoted(outline(rest))}"] if rest else []
        return "\n\n".join([*shown.values(), *others])

    async def change(self, code: Snapshot, before: Snapshot | None = None) -> str:
        patch = await snapshots.diff(self.work.artifacts, before or self.work.problem.code, code)
        return quoted(clipped(patch, CHANGE_CHARACTERS), "diff") if patch else "No file differs."

    async def baseline(self, evidence: Evidence) -> str:
        """The reference's mean of every metric, by case."""
        results = await self.work.results([evidence])
        lines = [f"Means over {evidence.seeds} seeds, ± the half-width of the 95% interval:"]
        for case in dict.fromkeys(pair.case for pair in evidence.pairs):
            runs = [pair.result("reference", results).metrics for pair in evidence.pairs if pair.case == case]
            columns = {name: [run[name] for run in runs if name in run] for name in runs[0]}
            figures = (
                f"{name} {fmean(values):.4g} ± {statistics.half_width(values):.2g}"
                for name, values in columns.items()
            )
            lines.append(f"- {case}: {', '.join(figures)}")
        return "\n".join(lines)

    async def measured(
        self, evidence: Evidence, reference: str = "baseline", candidate: str = "candidate"
    ) -> str:
        """A comparison. Of the harness it shows metrics and the class of a failure, never output."""
        manifest = self.work.problem.manifest
        results = await self.work.results([evidence])
        comparison = statistics.compare(manifest, evidence, results)
        if comparison.gain is None:
            pair, side, failure = comparison.failures[0]
            output = pair.result(side, results).output
            who = reference if side == "reference" else candidate
            text = (
                f"No result: {len(comparison.failures)} jobs failed. The first was the {who}'s, "
                f"on {pair.case}: {failure}."
            )
            if output and evidence.split != "heldout" and (printed := await self.text(output)).strip():
                text += f" `run` printed:\n{quoted(clipped(printed, OUTPUT_CHARACTERS))}"
            return text
        gain = comparison.gain
        seconds = [
            fmean(pair.result(side, results).metrics["seconds"] for pair in evidence.pairs) for side in SIDES
        ]
        return "\n".join(
            [
                f"Gain of the {candidate} over the {reference} in {manifest.metric.name}: {gain} "
                f"(positive is better; {findings.support(gain)}).",
                *(
                    f"- {case}: {fmean(result.reference):.4g} → {fmean(result.candidate):.4g}, "
                    f"gain {result.gain}"
                    + ", past the cap on one case's loss"
                    * (reference == "baseline" and case in comparison.regressed)
                    for case, result in comparison.cases.items()
                ),
                *(
                    f"- guard {result.guard.name}: {result.reference:.4g} → {result.candidate:.4g}, "
                    + ("held" if result.held else f"BROKEN ({result})")
                    for result in comparison.guards
                ),
                *(["- IDENTICAL on every case and seed"] if comparison.is_identical else []),
                f"- seconds for one run: {seconds[0]:.2f} → {seconds[1]:.2f}",
            ]
        )
