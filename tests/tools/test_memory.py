import asyncio
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from labwright.infra.log import open_log
from labwright.tools.cli import main
from tests.support.commands import SMALL_FLAGS, TINY, events_in
from tests.support.lessons import ANNEALING, JITTER, SHRINKAGE, FakeEmbeddings, learn

HEADING = "## Lessons from earlier studies"


@pytest.fixture
def memory(nats_url, monkeypatch, capsys, request):
    """`labwright memory` in a project with four lessons, of which two are alike."""
    project = request.node.originalname[:64]

    async def fill():
        async with open_log(nats_url) as log:
            words = (SHRINKAGE, SHRINKAGE, ANNEALING, JITTER)
            return [(await learn(log, project, each, run=f"run-{n}")).id for n, each in enumerate(words)]

    def command(*words, status=0):
        assert main(["memory", "--project", project, *words]) == status
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in words else out + err

    command.ids = asyncio.run(fill())
    monkeypatch.setenv("LABWRIGHT_NATS", nats_url)
    monkeypatch.setattr("labwright.infra.telemetry.configure", lambda **_: None)  # It would keep stderr.
    with FakeEmbeddings() as command.embedder:
        for name, value in command.embedder.env.items():
            monkeypatch.setenv(name, value)
        yield command


def test_lessons_are_listed_searched_and_forgotten(memory):
    first, twin, annealing, jitter = memory.ids
    assert [each["id"] for each in memory("list", "--json")["lessons"]] == [jitter, annealing, twin]
    assert f"Merged with {first} (promising, measured, run run-0)" in memory("list", "--kind", "ideation")
    assert len(memory("list", "--limit", "1", "--json")["lessons"]) == 1
    (found,) = memory("search", "annealing", "for", "salesman", "tours", "--json")["lessons"]
    assert (found["id"], found["kind"], found["source"]["run"]) == (annealing, "ideation", "run-2")
    assert jitter in memory("search", "not positive definite")
    assert "has no lesson nope" in memory("forget", twin, "nope", status=2)
    assert memory("forget", twin, "--json")["forgotten"] == [twin, first]
    assert "forgotten before" in memory("forget", twin)
    assert "No lesson is related" in memory("search", "Imputing missing values")
    assert "has no lessons" in memory("list", "--project", "another-team")


def test_without_a_model_a_search_fails_and_a_list_does_not(memory):
    memory.embedder.is_down = True
    assert "try pulling it" in memory("search", "filling gaps", "--json", status=1)["problem"]
    assert len(memory("list", "--json")["lessons"]) == 3


def test_bad_input_names_its_cause(memory, monkeypatch):
    assert "needs a text" in memory("search", " ", status=2)
    assert "needs the id" in memory("forget", status=2)
    assert "takes no text" in memory("list", "word", status=2)
    assert "--limit" in memory("list", "--limit", "0", status=2)
    assert "--project" in memory("list", "--project", "a.>", status=2)
    monkeypatch.setenv("LABWRIGHT_EMBEDDINGS", "bert")
    assert "LABWRIGHT_EMBEDDINGS should be" in memory("list", status=2)


def test_an_empty_project_imports_no_search_library(nats_url, monkeypatch):
    monkeypatch.setenv("LABWRIGHT_NATS", nats_url)
    monkeypatch.delenv("LABWRIGHT_EMBEDDINGS")
    script = (
        "import sys; from labwright.tools.cli import main; "
        "main(['memory', 'search', 'x', '--project', 'empty']); print(*sys.modules)"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert out.startswith("No lesson is related.")
    assert {"qdrant_client", "fastembed", "huggingface_hub", "py3langid"}.isdisjoint(out.split())


@pytest.mark.long
@pytest.mark.timeout(1200)
def test_a_lesson_reaches_related_studies_and_not_an_unrelated_one(terminal, providers):
    """With the default embedding model, which it downloads. The later studies run at once, in one home."""
    terminal.env["LABWRIGHT_EMBEDDINGS"] = ""

    def study(name, title, goal):
        folder = shutil.copytree(TINY, terminal.folder / name)
        rest = (folder / "problem.toml").read_text().split("\n", 2)[2]
        (folder / "problem.toml").write_text(f'title = "{title}"\ngoal = "{goal}"\n{rest}')
        flags = (*SMALL_FLAGS, "--bound", "idea_rounds=1", "--bound", "ablation_refinements=0")
        terminal.run("run", folder, "--name", name, "--out", f"{name}.out", *flags, seconds=900)
        recalls = [each for each in events_in(f"{folder}.out") if each["type"] == "LessonsRecalled"]
        assert recalls
        assert not any(each["problem"] for each in recalls)
        terminal.run("replay", f"{name}.out")
        asked = (each for each in providers.requests if goal in each.instructions)
        return [each.prompt for each in asked if each.prompt.startswith("# Task: idea_generator")]

    first = study("first", "Estimating group means", "Lower the error of each group's estimated mean.")
    with ThreadPoolExecutor() as pool:
        related = pool.submit(study, "related", "Averages of groups", "Estimate each group's average better.")
        unrelated = pool.submit(study, "unrelated", "Shorter tours", "Solve travelling salesman problems.")
    assert first
    assert unrelated.result()
    assert not any(HEADING in prompt for prompt in first + unrelated.result())
    assert related.result()
    for prompt in related.result():
        assert "Promising direction (measured): Set `USED = 4`" in prompt
        assert "Failed direction (measured): Set `SHIFT = 9`" in prompt
    listed = json.dumps(terminal.json("memory", "list"))
    assert '"run": "first"' in listed
    assert "unseen" not in listed
