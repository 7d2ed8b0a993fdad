"""The appendix, which code writes."""

from collections import Counter
from collections.abc import Iterator, Mapping

from labwright.contracts.papers import Claim
from labwright.contracts.steps.writer import Deliver
from labwright.contracts.study import Trial
from labwright.services.writer import wording
from labwright.services.writer.record import Record
from labwright.services.writer.research import attempts
from labwright.services.writer.search_tables import fate
from labwright.services.writer.spending import Spending
from labwright.services.writer.typesetting import document as d
from labwright.services.writer.wording import count, sentence

LONGEST_QUOTE = 1200
LONGEST_VERDICT = 320
SOURCES = {
    "library": "the problem's own library",
    "semantic_scholar": "Semantic Scholar",
    "openalex": "OpenAlex",
    "crossref": "Crossref",
    "arxiv": "arXiv",
    "web": "the web",
}
# Where each table or figure goes that the text left, and the words that lead to it.
SECTIONS = {
    "Results by seed": {
        "seeds": "lists the result of every seed",
        "pairs": "shows how the two sides pair up",
        "running": "follows the held-out estimate as seeds were added",
    },
    "Further results": {
        "ablation_cases": "shows on which cases each part matters",
        "time": "sets each gain against its run time",
        "trials": "shows how much the tuned constants matter",
    },
    "Every idea tried": {"ideas": "lists the ideas", "search": "compares the ideas' gains"},
}


def appendix(
    record: Record, exhibits: Mapping[str, d.Exhibit], spent: Spending, delivery: Deliver | None
) -> d.Blocks:
    """`exhibits` are those that the text did not place."""

    def placed(section: str) -> list[d.Block]:
        leads = {name: lead for name, lead in SECTIONS[section].items() if name in exhibits}
        if section == "Further results":
            homeless = (name for name in exhibits if not any(name in each for each in SECTIONS.values()))
            leads |= dict.fromkeys(homeless, "adds to the main text")
        words = tuple(part for name, lead in leads.items() for part in (d.Ref(name), f" {lead}. "))
        return [d.Paragraph(words), *(exhibits[name] for name in leads)] if leads else []

    sections: dict[str, list[d.Block]] = {
        "How results are computed": [_statistics(record)],
        "Results by seed": placed("Results by seed"),
        "Further results": placed("Further results"),
        "From question to method": [*_research(record)],
        "Every idea tried": [*placed("Every idea tried"), *_ideas(record)],
        "Literature searched": [*_literature(record)],
        "Review and guidance": [*_reviews(record, delivery), *_guidance(record)],
        "Audit": [*_audit(delivery)],
        "Compute and cost": [_cost(spent), *_stages(spent)],
        "How to reproduce": _reproduction(record),
    }
    return tuple(
        block for title, blocks in sections.items() if blocks for block in (d.Heading(1, (title,)), *blocks)
    )


def _item(lead: str, text: str) -> d.Blocks:
    return (d.Paragraph((d.Styled("strong", (lead,)), f" {text}")),)


def _quoted(text: str) -> str:
    return sentence(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + " […]")


def _statistics(record: Record) -> d.Paragraph:
    return d.Paragraph(
        (
            "Each comparison runs both sides on the same cases and seeds. A gain is the relative change in "
            f"{record.metric}, signed so that positive is better. It is the geometric mean, over cases, of "
            "the ratio of the two sides' means or, if a value is negative or a mean is zero, the mean "
            "difference over the reference's mean size. Each seed's average over the cases is one "
            "observation, and intervals are 95% t intervals. Unless no seed changes the result, they show "
            "variation between seeds and not between cases. They are not adjusted for the number of ideas "
            "tried or for stopping early. Ideas are screened on a subset and chosen on the selection set. "
            "Only the held-out split can confirm a gain, which must reach "
            f"{100 * record.manifest.metric.min_gain:g}%, keep every guard, and pass a sequential test that "
            "is stricter than the interval.",
        )
    )


def _research(record: Record) -> Iterator[d.Block]:
    if research := record.dossier.research:
        made = Counter(each.stage for each in attempts(record, research))
        text = (
            f"The study began with this question: {_quoted(research.topic.question)} Models proposed "
            f"{count(len(research.tree), 'idea')} and ranked the {len(research.ranking)} distinct ones by "
            "pairwise judgement. The best became a proposal, which also planned the benchmark. A model that "
            f"had not seen the idea built that in {count(made['implementation'], 'attempt')}. "
            f"{count(made['tuning'], 'setting')} of the baseline's constants were tried, and the "
            f"benchmark was frozen. The method then took {count(made['method'], 'attempt')}. "
        )
        yield d.Paragraph((text, d.Code("ideas.md"), " and ", d.Code("execution.md"), " list them all."))


def _ideas(record: Record) -> Iterator[d.Block]:
    items = tuple(
        _item(f"{trial.idea.name} ({fate(record, trial)}).", " ".join(_account(record, trial)))
        for trial in record.dossier.trials
    )
    if items:
        yield d.Paragraph(
            (
                "Each idea's mechanism and end, from the log. ",
                d.Code("results.json"),
                " has the critics' whole feedback.",
            )
        )
        yield d.Items(items, ordered=True)


def _account(record: Record, trial: Trial) -> Iterator[str]:
    yield wording.excerpt(trial.idea.mechanism, 2 * LONGEST_VERDICT)
    if (novelty := record.dossier.novelty.get(trial.idea.name)) and novelty.checked:
        papers = count(len(novelty.compared_with), "retrieved paper")
        # The model's own words may name works from memory, which a paper must not cite.
        yield f"Its novelty was rated against {papers}."
    elif novelty:
        yield "Its novelty is unchecked."
    if passed := [each for each in record.dossier.passed_over if each.method == trial.method]:
        analysis = wording.excerpt(passed[0].analysis, 2 * LONGEST_VERDICT)
        yield f"It gained, but was passed over after its ablations. The ablation critic: {analysis}"
        return
    finding, _, feedback = trial.reason.partition(" The critic: ")
    yield wording.excerpt(finding, LONGEST_VERDICT)
    if feedback and trial.verdict == "bad":  # Praise for a good idea would only repeat the tables.
        yield f"The critic: {wording.excerpt(feedback, LONGEST_VERDICT)}"


def _literature(record: Record) -> Iterator[d.Block]:
    searches = (*record.dossier.literature, *(each.literature for each in record.dossier.novelty.values()))
    if not searches:
        return
    answered = dict.fromkeys(source for search in searches for source in search.searched)
    names = [SOURCES.get(source, source) for source in answered]
    text = f"The study searched {wording.listed(names, 20)}." if names else "No source could be searched."
    missed = Counter(source for search in searches for source in search.unreachable)
    for source, times in missed.items():
        share = f" in {times} of {len(searches)} searches" if source in answered else ""
        text += f" It could not reach {SOURCES.get(source, source)}{share}."
    if missed or set(answered) <= {"library"}:
        text += " Related work may therefore be missing."
    yield d.Paragraph((f"{text} The paper cites only records that were retrieved or supplied.",))


def _reviews(record: Record, delivery: Deliver | None) -> Iterator[d.Block]:
    """Only once it is delivered: a reviewer who read earlier scores would be swayed by them."""
    if delivery is None:
        return
    if scores := [str(review.score) for review in record.dossier.reviews]:
        text = (
            f"A model reviewed {count(len(scores), 'draft')} and gave {wording.listed(scores, 20)} out "
            "of 10. The author saw those reviews, so the scores are no independent measure of quality."
        )
        if any(not defence.kept for defence in record.dossier.defences):
            text += " The last revision in answer to them was not kept."
        yield d.Paragraph((text,))
    if review := delivery.independent:
        text = f"An independent model reviewer scored the paper once, and gave {review.score} out of 10."
        yield d.Paragraph((f"{text} No revision saw that review.",))


def _guidance(record: Record) -> Iterator[d.Block]:
    if guidance := record.dossier.guidance:
        yield d.Paragraph(("A person gave this guidance during the study:",))
        yield d.Items(tuple((d.Paragraph((_quoted(advice),)),) for advice in guidance))
    else:
        yield d.Paragraph(("No person gave guidance between the problem's submission and the draft.",))


def _audit(delivery: Deliver | None) -> Iterator[d.Block]:
    if delivery and delivery.checks:
        yield d.Items(
            tuple(
                _item(
                    f"{check.name.capitalize()}: {check.status}.",
                    " ".join(map(_quoted, (check.detail, *check.findings))),
                )
                for check in delivery.checks
            )
        )
        if claims := [claim for check in delivery.checks for claim in check.claims]:
            yield d.Paragraph((d.Ref("claims"), " traces the method's description to the delivered code."))
            caption = "Each statement of the method, and where a model found it in the code."
            rows = tuple(row for claim in claims for row in _claim(claim))
            yield d.Table("claims", caption, ("Statement", "File and line", "Agrees"), "lll", rows)


def _claim(claim: Claim) -> Iterator[d.Row]:
    place = f"{claim.file}:{claim.line}" if claim.file and claim.line else claim.file or "not found"
    agrees = bool(claim.file and not claim.mismatch)
    statement = wording.excerpt(claim.statement, LONGEST_VERDICT)
    yield d.Row((d.Cell(statement), d.Cell(place), d.Cell("yes" if agrees else "no", bold=not agrees)))
    if claim.mismatch:
        yield d.Row((d.Cell(wording.excerpt(claim.mismatch, LONGEST_VERDICT)),), "remark")


def _stages(spent: Spending) -> Iterator[d.Block]:
    if len(spent.stages) > 1:
        rows = (
            (
                each.name,
                *(f"{n:,}" for n in (each.calls, each.input_tokens, each.output_tokens)),
                f"{each.dollars:.2f}",
            )
            for each in spent.stages
        )
        header = ("Stage", "Calls", "Input tokens", "Output tokens", "Cost ($)")
        cells = tuple(d.Row(tuple(map(d.Cell, row))) for row in rows)
        yield d.Table("cost", "Model calls and their cost, by stage of the study.", header, "lrrrr", cells)


def _cost(spent: Spending) -> d.Paragraph:
    seconds = spent.job_seconds
    unit, size = ("hours", 3600) if seconds >= 7200 else ("minutes", 60) if seconds >= 120 else ("seconds", 1)
    text = f"When this version was typeset, the study's jobs had run for {seconds / size:.1f} {unit} in all."
    if spent.calls:
        text += (
            f" It had made {count(spent.calls, 'model call')} ({wording.listed(spent.models)}), "
            f"with {spent.input_tokens:,} input and {spent.output_tokens:,} output tokens, "
            f"for ${spent.dollars:.2f}."
        )
    if len(spent.stages) > 1:
        return d.Paragraph((f"{text} ", d.Ref("cost"), " divides them by stage."))
    return d.Paragraph((text,))


def _reproduction(record: Record) -> list[d.Block]:
    started = record.started
    introduction = (
        f"The bundle of the run {started.run} (labwright {started.release}) holds the code, the log of "
        "every job and model call, and ",
        d.Code("results.json"),
        ", which has every result. ",
        d.Code("trace.json"),
        " names the jobs behind each value, table and figure of this paper. In the bundle's folder:",
    )
    commands = (
        "labwright replay .     # checks digests and derives every decision again\n"
        "labwright reproduce .  # reruns the headline jobs and compares"
    )
    return [d.Paragraph(introduction), d.Verbatim(commands)]
