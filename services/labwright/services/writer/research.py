"""The reports of a study that began with a question: its ideas, its proposal and its attempts."""

from collections.abc import Iterable, Iterator, Mapping

from labwright.contracts.ideas import Idea
from labwright.contracts.problem import Reference
from labwright.contracts.research import Attempt, IdeaNode, Proposal, Research
from labwright.contracts.steps.research import ReportResearch, ResearchReported
from labwright.infra import literature, snapshots
from labwright.infra.work import Work
from labwright.services.writer import wording
from labwright.services.writer.record import Record
from labwright.services.writer.typesetting.markdown import escaped

REPORTS = {
    "ideas.md": "The tree of ideas, and the tournament's ranking",
    "proposal.md": "The plan that the experiments followed",
    "execution.md": "Every attempt of the four stages of experiments",
}
STAGES = {
    "implementation": "1. Baseline and harness",
    "tuning": "2. Tuning the baseline",
    "method": "3. The proposed method",
    "ablation": "4. Ablation",
}


async def report_research(work: Work, request: ReportResearch) -> ResearchReported:
    research = request.research
    known = await literature.references(work, filter(None, [research.literature]))
    return ResearchReported(files=await snapshots.from_files(work.artifacts, _plans(research, known)))


def reports(record: Record) -> dict[str, bytes]:
    if (research := record.dossier.research) is None:
        return {}
    return _plans(research, record.references) | {"execution.md": _file(_execution(record, research))}


def attempts(record: Record, research: Research) -> list[Attempt]:
    """With those of the ablations, which each finalist holds."""
    found = list(research.attempts)
    for finalist in record.finalists:
        for each in finalist.ablations:
            name, evidence = each.plan.name, each.variant.against_baseline
            found += (Attempt(stage="ablation", name=name, ran=False, finding=why) for why in each.failed)
            ran, finding = bool(record.gain(evidence)), each.variant.problem or ""
            found.append(Attempt(stage="ablation", name=name, ran=ran, evidence=evidence, finding=finding))
    return found


def _plans(research: Research, known: Mapping[str, Reference]) -> dict[str, bytes]:
    files = {"ideas.md": _file(_ideas(research))}
    if research.proposal:
        files["proposal.md"] = _file(_proposal(research.topic.question, research.proposal, known))
    return files


def _ideas(research: Research) -> Iterator[str]:
    yield f"# Ideas: {escaped(research.topic.title)}"
    yield escaped(research.topic.question)
    yield "Models proposed, scored and compared these ideas. Nothing here was measured."
    if not (research.literature and research.literature.searched):
        yield "No literature could be searched, so novelty rests on the models' memory."
    nodes = {node.idea.name: node for node in research.tree}
    yield "## Ranking\n\nEach pair was judged in both orders, and is a draw unless both readings agree."
    rows = (
        (
            str(place),
            each.idea.name,
            str(each.rating),
            f"{each.won}, {each.drawn}, {each.lost}",
            *_scores(nodes[each.idea.name]),
        )
        for place, each in enumerate(research.ranking, 1)
    )
    yield _table(
        ("", "Idea", "Elo", "Won, drawn, lost", "Novelty", "Feasibility", "Relevance", "Clarity"), rows
    )
    yield "## Tree\n\nAn idea refines the one above it.\n\n" + "\n".join(_branches(research.tree, None, 0))
    for place, each in enumerate(research.ranking, 1):
        yield f"## {place}. {escaped(each.idea.name)}"
        yield from _idea(each.idea)
        yield f"**Review.** {escaped(nodes[each.idea.name].review.feedback)}"


def _scores(node: IdeaNode) -> list[str]:
    review = node.review
    return [str(score) for score in (review.novelty, review.feasibility, review.relevance, review.clarity)]


def _branches(tree: tuple[IdeaNode, ...], parent: str | None, depth: int) -> Iterator[str]:
    for node in tree:
        if node.parent == parent:
            merged = f" (merged into {escaped(node.merged_into)})" if node.merged_into else ""
            yield f"{'  ' * depth}- {escaped(node.idea.name)}{merged}"
            yield from _branches(tree, node.idea.name, depth + 1)


def _idea(idea: Idea) -> Iterator[str]:
    return (f"**{part.capitalize()}.** {escaped(text)}" for part, text in idea if part != "name")


def _proposal(question: str, proposal: Proposal, known: Mapping[str, Reference]) -> Iterator[str]:
    yield f"# Proposal: {escaped(proposal.idea.name)}"
    yield f"{escaped(question)}\n\nA model wrote this plan before any experiment."
    yield f"## Motivation\n\n{escaped(proposal.motivation)}\n\n## The idea"
    yield from _idea(proposal.idea)
    yield "## Experiments"
    for part in ("task", "data", "metric", "baseline", "refutation"):
        yield f"**{part.capitalize()}.** {escaped(getattr(proposal, part))}"
    if cited := [each for key, each in known.items() if f"@{key}" in proposal.motivation]:
        entries = (f"{each.key}: {'; '.join(each.authors[:3])} ({each.year}). {each.title}" for each in cited)
        yield "## References\n\n" + "\n".join(f"- {escaped(entry)}" for entry in entries)


def _execution(record: Record, research: Research) -> Iterator[str]:
    yield f"# Experiments: {escaped(research.topic.title)}"
    yield (
        "Gains are over the baseline as it stood in that stage, on the cases used to select. They are not "
        "adjusted for the number of attempts, and none is a held-out result. The remarks are by models."
    )
    made = attempts(record, research)
    for stage, title in STAGES.items():
        here = [each for each in made if each.stage == stage]
        yield f"## {title}"
        yield (
            f"{sum(each.ran for each in here)} of {wording.count(len(here), 'attempt')} ran."
            if here
            else "No attempt."
        )
        if here:
            yield "\n".join(_attempt(record, each) for each in here)


def _attempt(record: Record, attempt: Attempt) -> str:
    gain = record.gain(attempt.evidence)
    facts = (
        f"from {attempt.parent}" if attempt.parent else "",
        wording.gain_in_words(gain) if gain else "ran" if attempt.ran else "no result",
        "carried forward" if attempt.is_best else "",
    )
    said = f"{'; '.join(filter(None, facts))}. {wording.excerpt(attempt.finding, 1500)}"
    return f"- **{escaped(attempt.name)}**: {escaped(said.strip())}"


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = (header, ("---",) * len(header), *(map(escaped, row) for row in rows))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _file(parts: Iterable[str]) -> bytes:
    return ("\n\n".join(parts) + "\n").encode()
