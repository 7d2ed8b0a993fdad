"""Studies on a three-node NATS cluster and a Nomad agent, with two replicas of each service, under faults."""

import asyncio
import os
import time
from collections import Counter

import pytest

from labwright.contracts import subjects
from labwright.contracts.lifecycle import ProblemSubmitted, RunResumed
from labwright.infra import control
from labwright.infra.ledger import DOLLARS
from labwright.infra.log import open_log
from labwright.tools import bundle
from labwright.tools.replay import replay
from labwright.tools.summary import Summary, entries_of
from tests.deployment.chaos import MODEL, TAKEOVER_SECONDS, Faults, Provider, Witness
from tests.deployment.parts import Lab, Nats, Nomad
from tests.support.commands import TINY
from tests.support.scientist import Scientist

PRICES = f"{MODEL}=1/1"
TIGHT = 0.08  # Dollars, which a study reaches.
BOUNDS = {
    **dict.fromkeys(("seed_ideas", "first_ideas", "idea_rounds", "ablations", "audit_votes"), 1),
    **dict.fromkeys(("ablation_refinements", "review_rounds", "meta_refinements"), 0),
    **{"subset_seeds": 4, "full_seeds": 4, "heldout_seeds": 8},
}


async def operate(log, provider, runs):
    """Resumes each paused run, as its owner would, until all have finished. Gives the reasons."""
    pauses = []
    while waiting := [run for run in runs if not await log.last(subjects.finished(run))]:
        for run in waiting:
            started = await control.start_of(log, run)
            if started and (await control.gate_of(log, started)).state == "paused":
                summary = Summary.of(await entries_of(log, run))
                allowance = summary.terms.allowance
                assert provider.billed_to(run) <= allowance.budget
                pauses.append(summary.paused.reason)
                print(f"{run} paused: {pauses[-1]}")
                allowance = allowance.model_copy(update={"budget": 5} if "budget" in pauses[-1] else {})
                await log.append(
                    subjects.control(run, subjects.USER), RunResumed(run=run, host="lab", allowance=allowance)
                )
        await asyncio.sleep(3)
    return pauses


@pytest.mark.parametrize(
    ("studies", "faults", "seconds"),
    [
        pytest.param(3, 20, 60, marks=[pytest.mark.deployment, pytest.mark.timeout(1500)]),
        pytest.param(20, 200, 420, marks=[pytest.mark.long, pytest.mark.timeout(5400)]),
    ],
)
async def test_nothing_is_lost_or_paid_for_twice(tmp_path, monkeypatch, studies, faults, seconds):
    env = {"LABWRIGHT_PRICES": PRICES, "LABWRIGHT_TAKEOVER_SECONDS": TAKEOVER_SECONDS}
    values = {
        "serviceDefaults": {"replicas": 2},
        "lab": {"models": [MODEL], "allow": [str(TINY)], "env": env},
    }
    runs, seed = [f"study-{n}" for n in range(studies)], int(os.environ.get("CHAOS_SEED", "1"))
    with (
        Provider(Scientist(seeds=("USED = 8",))) as provider,
        Nats(tmp_path / "nats", 3).running() as nats,
        Nomad(tmp_path / "nomad", nats).running() as nomad,
        Lab(tmp_path / "pods", nats, nomad, provider.env_for("openai"), values).running() as lab,
    ):
        for name, value in (nats.env_of("operator") | {"LABWRIGHT_PRICES": PRICES}).items():
            monkeypatch.setenv(name, value)
        async with open_log(nats.url, reconnect=True) as log:
            witness, made, began = Witness(log), Faults(lab, log, provider, seed), time.monotonic()
            watching = asyncio.create_task(witness.watch())
            for n, run in enumerate(runs):
                goal, budget = f"Lower the error, in {run}.", TIGHT if n % 3 == 0 else 5
                submission = ProblemSubmitted(
                    run=run, source=str(TINY), goal=goal, seed=n, bounds=BOUNDS, budget=budget
                )
                await log.append(subjects.PROBLEMS, submission)
            operating = asyncio.create_task(operate(log, provider, runs))
            await made.inflict(faults, seconds)
            still_open = sum([not await log.last(subjects.finished(run)) for run in runs])
            pauses = await operating
            watching.cancel()
            print(
                f"\n{made.made.total()} faults: {dict(made.made)}; {still_open} studies were open at the last"
            )
            print(f"{time.monotonic() - began:.0f} s, {len(witness.seen)} events, {len(pauses)} pauses")

            summaries = []
            for run in runs:
                await bundle.export(log.artifacts, entries := await entries_of(log, run), tmp_path / run)
                replay(tmp_path / run)
                summaries.append(summary := Summary.of(entries))
                ledger, _ = await DOLLARS.balance(log, run)
                assert (
                    provider.billed_to(run) <= ledger.spent + ledger.lost + sum(ledger.held.values()) + 1e-9
                )
                assert provider.billed_to(run) <= summary.terms.allowance.budget
                failed = {each.event.reason for each in entries if each.event.type == "StepFailed"}
                assert failed <= {f"{MODEL} is not known to read images"}
            calls = sum(len(each.calls) for each in summaries)
            print(f"{calls} calls recorded, and {len(provider.bills) - calls} more billed but cut off")
            assert Counter((each.finished.outcome, each.finished.audit) for each in summaries) == {
                ("improved", "passed"): studies
            }
            assert await witness.lost() == []
            assert await witness.paid_again(provider) == []
            assert any("budget reached" in each for each in pauses) and made.made.total() >= faults
            assert not provider.violations
