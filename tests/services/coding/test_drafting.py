"""The baseline coding agent's tools and checks, with a real scheduler."""

import json
import secrets

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labwright.contracts.lifecycle import ProblemSubmitted
from labwright.contracts.settings import ROLES, Allowance
from labwright.contracts.steps.drafting import DraftProblem
from labwright.infra import control, snapshots
from labwright.infra.errors import StepError
from labwright.infra.worker import Scope
from labwright.services.coding.drafting.agreement import rounds_to
from labwright.services.coding.drafting.repository import MOST_DISAGREEMENTS, draft_problem
from labwright.services.coding.drafting.workshop import MOST_FAILURES
from labwright.services.conductor.intake import Policy, admit
from labwright.tools.hosting import assemble
from tests.support.providers import FakeProviders, ToolCall
from tests.support.repositories import CHECK, MONOLITH, SEPARATE, TRY, done, edit, save, shell, write
from tests.support.runs import work_on

GIVE_UP = {
    "status": "impossible",
    "notes": "It fails.",
    "needs": "The data.",
    "fallback": "",
    "sabotage": None,
}


def reported(run, metric='name = "accuracy"\ndirection = "max"', top=""):
    head = f'title = "T"\ngoal = "G"\ncode = "method"\nrules = ["R"]\n{top}\n'
    return write("problem.toml", f"{head}[commands]\nrun = {json.dumps(run)}\n[metric]\n{metric}\n")


@pytest.fixture
def draft(log, tmp_path, monkeypatch):
    """Has the agent draft a repository, with a reply for each turn. `draft.requests` is what it was sent."""

    async def drafted(files, *replies, times=1, **fields):
        policy = Policy(Allowance(models=dict.fromkeys(ROLES, "openai:local")), [tmp_path], host="command")
        run, source = f"init-{secrets.token_hex(4)}", save(tmp_path / "repo", files)
        await admit(log, policy, ProblemSubmitted(run=run, source=str(source), task="init", **fields))
        work = work_on(log, await control.start_of(log, run), DraftProblem())
        with FakeProviders(lambda conversation: replies[conversation.turn]) as fake:
            drafted.requests = fake.requests
            for name, value in fake.env.items():
                monkeypatch.setenv(name, value)
            async with assemble(log, Scope(run), ["scheduler"]).running():
                answers = [await draft_problem(work, work.request) for _ in range(times)]
        assert not fake.violations
        assert all(answer == answers[0] for answer in answers)
        return answers[0]

    drafted.results = lambda: [text for _, text in drafted.requests[-1].tool_results]
    return drafted


async def test_one_long_script_becomes_a_method_and_a_scorer_that_agrees(draft, log):
    drafted = await draft(MONOLITH, [*SEPARATE, TRY], done(), [CHECK], done(), times=2)
    assert len(draft.requests) == 4  # The second worker paid for nothing.
    assert "only after `check_scorer`" in draft.requests[2].feedback
    assert "- far: error" in draft.results()[-2] and "wide" not in draft.results()[-2]
    first, second = drafted.agreements
    assert first.printed == pytest.approx(first.scored, abs=1e-6) != second.printed
    assert (drafted.problem.manifest.mode, drafted.doubts, drafted.fallback) == ("scored", (), "")
    files = await snapshots.listing(log.artifacts, drafted.folder)
    assert {path.split("/")[0] for path in files} == {
        "problem.toml",
        "method",
        "harness",
        "scorer-check.patch",
    }
    assert b"+    for trial in range(1):" in await log.artifacts.load(files["scorer-check.patch"].digest)


async def test_a_scorer_that_disagrees_ends_in_reported_mode_with_the_reason(draft):
    wrong = edit("harness/score.py", "/ len(b)", "/ (len(b) - 1)")
    script = [
        shell("rm -r method && mv original method && mv harness/data method && rm -r harness"),
        edit("method/main.py", '[E["CASE"]]', '["near"]'),
        edit("method/main.py", 'E["PRIVATE"]', '"/tmp"'),
        reported("python -S main.py", 'name = "test error"\ndirection = "min"'),
    ]
    checks = [CHECK] * (MOST_DISAGREEMENTS + 1)
    answers = done("method/main.py"), done("method/main.py", fallback="It would not agree.")
    drafted = await draft(MONOLITH, [*SEPARATE, wrong, *checks], done(), script, *answers)
    assert "They differ" in draft.requests[1].tool_results[-2][1]
    assert "Use reported mode" in draft.requests[2].feedback
    assert "Say in `fallback`" in draft.requests[4].feedback
    assert drafted.problem.manifest.self_reported and not drafted.agreements
    assert drafted.fallback.startswith("It would not agree. The last check of a scorer: They differ")


@pytest.mark.parametrize(
    ("flaw", "complaint"),
    [
        ([shell("cp -r harness/data method/")], "harness's data is also in method/"),
        ([write("harness/score.py", "print('{\"error\": 0.5}')")], "a method that writes nothing"),
        (
            [
                write("method/estimate.py", "open('/output/error', 'w').write('0.512345')"),
                write("harness/score.py", "print('{\"error\": %s}' % open('/output/error').read())"),
            ],
            "writes the metric itself",
        ),
        (
            [edit("problem.toml", "[splits]", '[data.home]\npath = "/srv"\n[splits]')],
            "only the user can mount",
        ),
        ([edit("problem.toml", "rules", "deterministic = true\nrules")], "`deterministic` is not true"),
        ([edit("problem.toml", "0.5\n", "0.47\n")], "Doubt: The published value 0.47 is in neither"),
        ([shell("rm harness/data/wide.txt")], "`prepare` failed on the case 'wide'"),
    ],
    ids=["labels", "idle", "self-graded", "mount", "deterministic", "invented", "held-out"],
)
async def test_an_unsound_draft_is_sent_back(draft, flaw, complaint):
    with pytest.raises(StepError):
        await draft(MONOLITH, [*SEPARATE, *flaw, TRY], GIVE_UP)
    assert complaint in draft.results()[-1]


async def test_a_committed_output_that_is_read_back_is_found(draft, log):
    fit = "RATE=8\n[ -f fit.out ] || echo $((RATE * 10)) > fit.out\necho accuracy: $(cat fit.out)\n"
    answer = done("method/fit.sh", "RATE=8", "RATE=1", fallback="It prints its own score.")
    drafted = await draft(
        {"fit.sh": fit, "fit.out": "99\n"},
        [shell("cp -r original method"), reported("sh fit.sh", top="deterministic = true")],
        answer,
        [shell("rm method/fit.out")],
        answer,
    )
    assert "left `accuracy` at 99" in draft.requests[2].feedback
    assert set(await snapshots.listing(log.artifacts, drafted.problem.code)) == {"fit.sh"}


async def test_a_notebook_with_a_global_seed_is_doubted_until_the_seed_reaches_it(draft):
    source = [
        "import os, random\n",
        "random.seed(0)\n",
        "BASE = 0.8\n",
        "print('accuracy:', BASE + random.random() / 9)",
    ]
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": source, "outputs": []}]})
    run = """python -S -c "import json; exec(''.join(json.load(open('a.ipynb'))['cells'][0]['source']))" """
    answer = done("method/a.ipynb", "BASE = 0.8", "BASE = 0.1", fallback="A notebook.")
    drafted = await draft(
        {"a.ipynb": notebook},
        [shell("cp -r original method"), reported(run)],
        answer,
        [edit("method/a.ipynb", "seed(0)", "seed(os.environ['LABWRIGHT_SEED'])")],
        answer,
    )
    assert "# %% cell 1 (code)\nimport os, random" in draft.requests[0].prompt
    assert "The seed may not reach the experiment" in draft.requests[2].feedback
    assert not drafted.doubts


async def test_unseeded_randomness_that_the_agent_lets_stand_is_shown(draft):
    answer = done("method/a.sh", "0.$", "1.$", fallback="A script.")
    files = {"a.sh": "echo accuracy: 0.$(date +%N)"}
    drafted = await draft(files, [shell("cp -r original method"), reported("sh a.sh")], answer, answer)
    assert "some randomness is not seeded" in drafted.doubts[0]


async def test_a_library_with_no_benchmark_in_another_language_is_timed(draft):
    files = {"sum.c": "long sum(long n) { long s = 0; while (n) s += n--; return s; }\n"}
    main = '#include <stdio.h>\n#include "sum.c"\nint main() { printf("%ld", sum(1000)); }\n'
    timed = reported(
        "cc main.c -o /tmp/a && /tmp/a", 'name = "seconds"\ndirection = "min"\n[timed]\nrepeats = 1'
    )
    drafted = await draft(
        files, [shell("cp -r original method"), write("method/main.c", main), timed], done(None)
    )
    assert (drafted.problem.manifest.mode, drafted.fallback) == ("timed", "")


async def test_mounted_data_is_read_where_it_lies(draft, tmp_path, log):
    files = {"fit.sh": "echo accuracy: $(cat $LABWRIGHT_DATA/table/rows)", "big/rows": "7"}
    manifest = ToolCall("read_file", {"path": "problem.toml"})
    with pytest.raises(StepError):
        await draft(
            files,
            [manifest, shell("sh original/fit.sh; ls original")],
            GIVE_UP,
            data={"table": str(tmp_path / "repo/big")},
        )
    assert '[data."table"]' in draft.results()[0]
    assert draft.results()[1] == "Exit status 0.\naccuracy: 7\nfit.sh\n"


async def test_a_repository_that_cannot_run_ends_early_with_what_is_needed(draft):
    tries = [shell("python original/train.py")] * (MOST_FAILURES + 1)
    with pytest.raises(StepError, match=r"could not be made to run.\nTried: It fails.\nNeeded: The data."):
        await draft({"train.py": "open('/data/private.csv')"}, tries, GIVE_UP)
    assert "FileNotFoundError" in draft.results()[0]
    assert "Nothing more will be run" in draft.results()[-1]


async def test_an_agent_that_runs_out_of_turns_still_says_what_failed(draft):
    with pytest.raises(StepError, match=r"(?s)No problem was drafted.*`cat missing`.*No such file"):
        await draft({"a": "a"}, *[[shell("cat missing")]] * 2, bounds={"drafting_turns": 2})


@given(st.floats(1e-6, 1e6), st.sampled_from([".4g", ".6e", ".10g"]))
def test_a_value_matches_its_own_print_and_not_one_that_is_a_percent_off(value, form):
    assert rounds_to(value, format(value, form))
    assert not rounds_to(value * 1.01, format(value, form))
