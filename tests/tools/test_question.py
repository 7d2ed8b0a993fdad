"""A study that starts from a question, as a user runs it."""

import json
import tomllib

import pypdfium2
import pytest

from labwright.contracts.problem import Mounted
from labwright.infra import questions
from tests.support.commands import SMALL_FLAGS, TINY, Terminal, events_in
from tests.support.providers import FakeProviders, Fault
from tests.support.researcher import BENCHMARK, GOAL, MANIFEST, METHOD, Researcher
from tests.support.scientist import Scientist, role_of

BOUNDS = ("tree_ideas=4", "matches=3", "tuning_attempts=2", "tuning_trials=0", "review_rounds=0")
FLAGS = [*SMALL_FLAGS, *(word for bound in BOUNDS for word in ("--bound", bound))]
RUN = ("run", "--goal", GOAL, "--name", "asked", "--out", "out", *FLAGS)


def seen_by(fake):
    """All the text that each role was sent."""
    texts = {}
    for talk in fake.requests:
        texts.setdefault(role_of(talk), []).append(f"{talk.instructions} {talk.prompt} {talk.tool_results}")
    return {role: " ".join(parts) for role, parts in texts.items()}


def test_a_question_stops_where_asked_and_resumes_to_an_audited_paper(tmp_path):
    with FakeProviders(Researcher(proposed="USED = 1", refinement="")) as fake:
        terminal, out = Terminal(tmp_path, fake.env_for("openai")), tmp_path / "out"
        stopped = terminal.json(*RUN, "--library", TINY / "references.bib", "--until", "proposal", status=3)
        assert stopped["reports"] == [str(out / "ideas.md"), str(out / "proposal.md")]
        assert stopped["jobs"] == 0
        assert r"| 1 | Refined \| \<b>idea" in (out / "ideas.md").read_text()
        assert "past its ideas" in terminal.json("resume", "--until", "ideas", status=2)["error"]
        (out / "proposal.md").write_text("My own plan.")
        assert "proposal.md was edited" in terminal.json("resume", status=2)["error"]
        (out / "proposal.md").unlink()
        result = terminal.json("resume")
    assert not fake.violations
    assert (result["outcome"], result["audit"]) == ("improved", "passed")
    assert {"The experiments use synthetic data."} < set(result["caveats"])
    assert terminal.json("replay", "out", "--seal", result["seal"])["ok"]

    # The tuned constant is in the frozen baseline, before any method is coded.
    assert json.loads((tmp_path / "out-problem/method/settings.json").read_text())["scale"] >= 0.7
    assert tomllib.loads((tmp_path / "out-problem/problem.toml").read_text())["drafted_from"] == "question"
    types = [event["type"] for event in events_in(out)]
    assert types.index("ProblemDrafted") < types.index("ImplementIdea") < types.index("DiagnoseAttempt")
    assert "**Method 2**: from Method 1;" in (out / "execution.md").read_text()
    text = "".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(result["pdf"]))
    assert "synthetic data" in " ".join(text.split())

    seen = seen_by(fake)
    assert "IDEA-ONLY" not in seen["benchmark_coder"]
    for role in seen.keys() - {"benchmark_coder", "benchmark_critic"}:
        assert "BUILDER-ONLY" not in seen[role] and "PRIVATE-LABELS" not in seen[role], role


def test_a_vague_goal_gets_a_question_back_for_one_call(tmp_path):
    with FakeProviders(Researcher()) as fake:
        terminal = Terminal(tmp_path, fake.env_for("openai"))
        result = terminal.json("run", "--goal", "Make AI better", status=1)
        assert "what do you want to find out" in terminal.json("run", "--goal", " ", status=2)["error"]
    assert "Which task should get better?" in result["reason"]
    assert len(fake.requests) == 1


@pytest.mark.long
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"problem.toml": MANIFEST.replace("synthetic = true", "")}, "Say `synthetic = true`"),
        ({"problem.toml": MANIFEST.replace("trivial =", "other =")}, "Add the rival `trivial`"),
        ({"problem.toml": f'paper = "other.md"\n{MANIFEST}'}, "the lab sets it"),
        ({"benchmark.md": "We hold out Unseen."}, "`unseen` is named in benchmark.md"),
        ({"method/estimate.py": METHOD.replace('json.load(settings)["scale"]', "1")}, "else from the file"),
        ({"method/settings.json": '{"scale": 0.001}'}, "does not clearly beat the trivial rival"),
        ({"rivals/trivial/estimate.py": METHOD}, "The baseline is weak"),
    ],
)
def test_an_unsound_benchmark_is_never_frozen(tmp_path, changes, cause):
    with FakeProviders(Researcher(files=BENCHMARK | changes)) as fake:
        terminal = Terminal(tmp_path, fake.env_for("openai"))
        result = terminal.json(*RUN, "--bound", "implementation_attempts=1", status=1)
    assert cause in result["reason"]
    assert "subset_coder" not in seen_by(fake)


@pytest.mark.long
def test_a_questions_data_is_named_to_the_ideas_and_shown_only_to_the_builder(tmp_path):
    (data := tmp_path / "survey.csv").write_bytes("\ufeffregion;income\r\nnorth;31337\r\n".encode())
    with FakeProviders(Researcher()) as fake:
        Terminal(tmp_path, fake.env_for("openai")).json(*RUN, "--data", data, "--until", "ideas", status=3)
    seen = seen_by(fake)
    assert "with the columns region, income" in seen["idea_proposer"]
    assert "31337" not in "".join(seen.values()) and "proposal_writer" not in seen


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ('"age","größe"\n31,"1,80"', "age, größe"),
        ("Alice Smith,alice@example.org,2024-03-01\nBob,bob@example.org,2024-04-01", None),
        ("Alice,NA\nBob,3", None),
        ("1.0e+00,2.0e+00\n3,4", None),
        ("sep=;\na;b;c", None),
        ("", None),
    ],
)
def test_a_first_line_is_shown_only_if_it_is_clearly_a_header(tmp_path, text, columns):
    (file := tmp_path / "table.csv").write_text(text, encoding="utf-8")
    shown = questions.outline({"t": Mounted(path=str(file), digest="0" * 64, size=1)})
    assert shown.partition("table.csv")[2] == (f", with the columns {columns}" if columns else "")


@pytest.mark.long
def test_a_benchmark_may_not_show_the_researchers_data_to_methods(tmp_path):
    (data := tmp_path / "labels").write_text("unseen,31337")
    manifest = f'{MANIFEST}\n[data.labels]\npath = "{data}"\nshared = true\n'
    with FakeProviders(Researcher(files=BENCHMARK | {"problem.toml": manifest})) as fake:
        result = Terminal(tmp_path, fake.env_for("openai")).json(*RUN, "--data", data, status=1)
    assert "Share no data" in result["reason"]


class Climber(Scientist):
    """It uses more values twice, and then tries fewer."""

    def __call__(self, conversation):
        later = conversation.instructions.count("# Since then")
        used = 8 if later == 0 else 16 if later == 1 else 4
        return Scientist(seeds=(f"USED = {used}",), ablation=f"USED = {used // 2 - 1}", refinement="")(
            conversation
        )


@pytest.mark.long
@pytest.mark.timeout(900)
def test_each_confirmed_result_is_the_next_baseline_under_one_budget(tmp_path):
    bounds = ("seed_ideas=1", "first_ideas=1", "idea_rounds=1", "review_rounds=0")
    with FakeProviders(Climber()) as fake:
        terminal = Terminal(tmp_path, fake.env_for("anthropic"))
        words = ("run", TINY, "--name", "up", "--out", "out", "--generations", 5, "--no-memory", *SMALL_FLAGS)
        result = terminal.json(*words, *(word for each in bounds for word in ("--bound", each)), seconds=800)
    first, second, third = result["generations"]
    assert [each["outcome"] for each in (first, second, third)] == ["improved", "improved", "no_improvement"]
    # The error goes as 1 / USED: 2, then 8, then 16.
    assert (first["gain"]["estimate"], second["gain"]["estimate"]) == pytest.approx((0.75, 0.5), abs=0.06)
    assert result["total"]["estimate"] == pytest.approx(0.875, abs=0.03)
    assert result["budget"] == pytest.approx(25 - first["spent"] - second["spent"])
    assert "-USED = 8" in (tmp_path / "out-g2/change.patch").read_text()
    assert terminal.json("replay", "out-g2")["ok"]
    assert terminal.json("resume", "up")["generations"][-1]["run"] == "up-g3"
    for request in fake.requests:
        if role_of(request) == "idea_generator":
            assert f"{first['gain']['estimate']:.1%}" not in request.instructions


@pytest.mark.long
def test_the_first_runs_name_and_one_budget_stand_for_all_generations(tmp_path):
    bounds = ("seed_ideas=1", "first_ideas=1", "idea_rounds=1", "review_rounds=0")
    words = ("run", TINY, "--name", "up", "--out", "out", "--generations", 2, "--no-memory", *SMALL_FLAGS)
    words += tuple(word for each in bounds for word in ("--bound", each))

    def second_is_refused(conversation):
        if "# Since then" in conversation.instructions:
            fake.queue(*[Fault(status=401)] * 9)
        return Climber()(conversation)

    with FakeProviders(second_is_refused) as fake:
        terminal = Terminal(tmp_path, fake.env_for("anthropic"))
        (taken := tmp_path / "out-g2").touch()
        assert "out-g2" in terminal.json(*words, status=2)["error"] and not fake.requests
        taken.unlink()
        first, _ = terminal.json(*words, status=3)["generations"]
        assert terminal.json("resume", "up", "--budget", 10, status=3)["budget"] == pytest.approx(
            10 - first["spent"]
        )
        cancelled = terminal.json("cancel", "up")
    assert (cancelled["run"], cancelled["outcome"]) == ("up-g2", "cancelled")
