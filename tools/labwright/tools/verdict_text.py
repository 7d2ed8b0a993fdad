"""Findings as labelled lines, for the terminal and for `report.html`."""

import textwrap
from collections.abc import Iterable, Iterator
from statistics import fmean

from labwright.contracts.papers import Check, Review
from labwright.contracts.steps.drafting import ProblemDrafted
from labwright.infra.findings import Account, Json, settings, support

Rows = Iterator[tuple[str, str]]
MOST_LINES = 20


def evidence(account: Account) -> Rows:
    """The held-out result, and what qualifies it."""
    comparison, metric = account.compare(account.heldout), account.manifest.metric.name
    if gain := comparison.gain:
        yield "Held-out gain", f"{gain} in {metric} ({support(gain)})"
        worst_first = sorted(comparison.cases.items(), key=lambda each: each[1].gain.estimate)
        cases = [
            f"{case}: {fmean(each.reference):.4g} → {fmean(each.candidate):.4g}, {each.gain}"
            for case, each in worst_first
        ]
        yield "Cases", _lines(cases)
        if gain.basis == "seeds":
            yield "Worst seed", f"{gain.worst:+.1%}"
    if (control := account.findings.control) and (contest := account.contest):
        alone, delivered, both = (account.compare(each).gain or "failed" for _, each in contest)
        where = "held-out split" if control.heldout else "full set"
        lines = [
            f"{account.tuning()} ({control.trials} trials a side; figures from the {where})",
            f"tuning alone: {alone}, with {settings(control.baseline)}",
            f"the method over that: {delivered}",
            f"the method, tuned too: {both}, with {settings(control.winner)}",
        ]
        yield "Tuned control", _lines(lines)
    published = [
        f"{each.published.case}: {each.verdict}"
        + (
            ""
            if each.baseline is None
            else f" ({each.baseline:.4g} here, {each.published.value:g} published)"
        )
        for each in account.published()
    ]
    yield "Published", _lines(published)


def candidates(verdict: Json) -> Rows:
    order = ("winner", "beaten", "rejected", "failed")
    ranked = sorted(
        verdict["candidates"],
        key=lambda each: (
            order.index(each["status"]),
            -(each["full"]["gain"] or {"estimate": 0})["estimate"],
        ),
    )
    width = min(30, max(len(each["name"]) for each in ranked))
    lines = []
    for each in ranked:
        gain = each["full"]["gain"]
        figure = f"{gain['estimate']:+.1%}" if gain else ""
        lines.append(f"{each['name']:{width}}  {each['status']:8} {figure:>7}  {each['reason']}")
    yield "Candidates", _lines(lines)


def draft(drafted: ProblemDrafted, remarks: Iterable[str]) -> Rows:
    yield "Agent's notes", "\n".join(map(_wrapped, drafted.notes.splitlines()))
    if drafted.agreements:
        pairs = " and ".join(f"{each.scored:.6g} for {each.printed:.6g}" for each in drafted.agreements)
        how = f"it gave {pairs}, which the authors' script printed. scorer-check.patch has the script's edits"
        yield "Scorer", _wrapped(how)
    elif drafted.fallback:
        yield "No scorer", _wrapped(drafted.fallback)
    yield "Doubts", _lines([_wrapped(doubt, "- ") for doubt in drafted.doubts])
    yield "The copy", _lines([_wrapped(remark, "- ") for remark in remarks])


def checkup(account: Account, verdict: Json) -> Rows:
    manifest, cost = account.manifest, verdict["cost"]
    better = "lower" if manifest.metric.direction == "min" else "higher"
    yield "Problem", f"{manifest.mode}; {manifest.metric.name} decides, and {better} is better"
    yield (
        "Baseline",
        _lines(
            [
                f"{case}: {each['mean']:.4g}, with a standard deviation of {each['between_seeds']:.2g} "
                f"between seeds and {each['between_runs']:.2g} between runs on one seed"
                for case, each in verdict["noise"].items()
            ]
        ),
    )
    if not verdict["deterministic"] and not manifest.deterministic:
        yield (
            "Noise",
            f"gains from about {verdict['detectable_gain']:.1%} can be confirmed, even unpaired",
        )
    elif not manifest.deterministic:
        yield "Noise", "none was seen. If no method draws at all, `deterministic = true` saves runs"
    guards = [
        f"{each['name']} is {each['baseline']:.4g}"
        + ("" if each["held"] else ": THE BASELINE BREAKS THIS GUARD")
        for each in verdict["guards"]
    ]
    yield "Guards", _lines(guards)
    rivals = [
        f"{each.name}: {account.compare(each.full).gain or 'FAILED'}" for each in account.findings.rivals
    ]
    yield "Rivals' gains", _lines(rivals)
    works = {
        "compare": "comparing three candidates",
        "quick_study": "a quick study",
        "full_study": "a full one",
    }
    estimates = [
        f"{what}: about {cost[name]['jobs']:,} jobs, or {_duration(cost[name]['job_seconds'])} on one core"
        for name, what in works.items()
    ]
    yield "Cost", _lines([f"a job takes {_duration(cost['seconds_per_job'])}", *estimates])


def review(written: Review) -> Rows:
    yield "Summary", _wrapped(written.summary)
    for label in ("Strengths", "Weaknesses", "Questions"):
        if points := getattr(written, label.lower()):
            yield label, "\n".join(_wrapped(point, f"{n}. ") for n, point in enumerate(points, 1))


def checks(made: Iterable[Check]) -> Rows:
    for check in made:
        findings = (_wrapped(finding, "- ") for finding in check.findings)
        yield check.name.capitalize(), _lines([_wrapped(f"{check.status}. {check.detail}"), *findings])


def _wrapped(text: str, mark: str = "") -> str:
    return textwrap.fill(text, 95, initial_indent=mark, subsequent_indent=" " * len(mark))


def _duration(seconds: float) -> str:
    unit, size = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)
    return f"{seconds / size:,.0f} {unit}" if seconds >= 10 * size else f"{seconds / size:.2g} {unit}"


def _lines(lines: list[str]) -> str:
    more = [f"and {len(lines) - MOST_LINES} more, in results.json"] if len(lines) > MOST_LINES else []
    return "\n".join([*lines[:MOST_LINES], *more])
