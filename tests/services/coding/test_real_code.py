"""Our own agent on large folders, notebooks, long logs, long tasks and small models."""

import json

import pytest

from labwright.contracts.base import Frozen
from labwright.infra import snapshots
from labwright.infra.models import Rejected, ask, window
from labwright.infra.prompts.views import Views
from labwright.services.coding.files import Files
from tests.support.providers import FakeProviders, Fault, ToolCall
from tests.support.runs import start_run, work_on

NOTEBOOK = {
    "cells": [
        {"cell_type": "markdown", "metadata": {}, "source": ["# Größe"]},
        {
            "cell_type": "code",
            "metadata": {},
            "outputs": [{"data": {"image/png": "iVBOR" * 50_000}}, {"text": ["error 0.5\n"]}],
            "source": ["rate = 0.1\n", 'print("error", rate * 5)'],
        },
    ],
    "nbformat": 4,
}


class Done(Frozen):
    notes: str


async def files_of(log, code, **options):
    started = await start_run(log, code=code, **options)
    return Files(work_on(log, started), started.given.code)


async def test_a_notebook_is_read_searched_and_edited_as_cells(log):
    files = await files_of(log, {"a.ipynb": json.dumps(NOTEBOOK, indent=1, ensure_ascii=False) + "\n"})
    before = files.code
    shown = await files.read_file("a.ipynb")
    assert 'rate = 0.1\nprint("error", rate * 5)\n# printed: error 0.5' in shown
    assert len(shown) < 300
    assert await files.search('"ERROR"') == 'a.ipynb:5: print("error", rate * 5)'
    with pytest.raises(Rejected, match="occurs 0 times"):
        await files.edit_file("a.ipynb", "iVBOR", "")
    await files.edit_file("a.ipynb", '0.1\nprint("error"', '0.2\nprint("error"')
    patch = await snapshots.diff(log.artifacts, before, files.code)
    assert [line for line in patch.splitlines() if line[:2] in ("+ ", "- ")] == [
        '-    "rate = 0.1\\n",',
        '+    "rate = 0.2\\n",',
    ]


async def test_five_megabytes_of_log_come_in_pieces(log):
    text = "".join(f"epoch {n} loss {1 / (n + 1):.40f}\n" for n in range(90_000)) + "x" * 10**6 + "\nDIVERGED"
    files = await files_of(log, {"train.log": text, "main.py": "loss = 0"})
    tail, found = await files.read_file("train.log", -2), await files.search("loss")
    assert tail.endswith("DIVERGED") and len(tail) < 1200
    assert "train.log: 89,990 more" in found and "main.py:1" in found
    assert len(await files.read_file("train.log")) < 32_000
    assert "90,000 lines in 1 files" in await files.search("loss", "train.log")


async def test_in_a_large_folder_the_brief_shows_what_run_uses(log):
    code = {f"zoo/family{n % 30}/model{n}.py": f"DEPTH = {n}\n" for n in range(3000)}
    code |= {"deep/down/train.py": "from zoo.family7 import model2977", "data.csv": "1,2\n" * 50_000}
    manifest = {"commands": {"run": "python deep/down/train.py"}, "metric": {"name": "e", "direction": "min"}}
    files = await files_of(log, code, manifest=manifest)
    shown = await Views(files.work).code(files.code)
    assert shown.index("`deep/down/train.py`") < shown.index("DEPTH = 2977") < shown.index("DEPTH = 0")
    assert len(shown) < 10_000
    assert "zoo/family7/ (100 files)" in await files.read_file(".")
    assert "zoo/family7/model2977.py" in await files.read_file("zoo/family7/")


@pytest.fixture
def long_task(log, monkeypatch):
    """The agent reads a page a turn. It knows how far it is only from what it is sent."""

    async def work(model, turns, *faults):
        pages = {f"page{n}": f"PAGE {n}.\n" + "word " * 150 for n in range(turns)}
        files = await files_of(log, pages, model=model)

        def brain(conversation):
            seen = "".join([*conversation.texts, *(text for _, text in conversation.tool_results)])
            page = max((n + 1 for n in range(turns) if f"PAGE {n}." in seen), default=0)
            return [ToolCall("read_file", {"path": f"page{page}"})] if page < turns else {"notes": "Read."}

        monkeypatch.setattr(window, "_learned", {})
        with FakeProviders(brain) as fake:
            fake.queue(*faults)
            for name, value in fake.env.items():
                monkeypatch.setenv(name, value)
            brief = f"Never cheat.\n\n```\n{'A long paper. ' * 6000}\n```\n\nNor lie."
            await ask(
                files.work,
                "engineer",
                Done,
                instructions=brief,
                prompt="Read.",
                tools=[files.read_file],
                turns=120,
            )
        assert not fake.violations
        return fake

    return work


@pytest.mark.parametrize(
    ("model", "turns"),
    [
        ("anthropic:claude-sonnet-5-6", 25),
        *(
            pytest.param(model, 100, marks=pytest.mark.long)
            for model in ("anthropic:claude-sonnet-5-6", "google:gemini-3.8-flash", "openai:local")
        ),
    ],
)
async def test_a_long_task_fits_a_small_context_and_stays_cached(long_task, monkeypatch, model, turns):
    monkeypatch.setenv(window.VARIABLE, "8000")
    fake = await long_task(model, turns)
    assert len(fake.requests) == turns + 1
    assert (
        max(
            usage.input + request.output_limit
            for usage, request in zip(fake.billed, fake.requests, strict=True)
        )
        <= 8000
    )
    [brief] = {request.instructions for request in fake.requests}
    assert brief.startswith("Never cheat.") and brief.endswith("Nor lie.")
    assert any("no longer fit" in text for text in fake.requests[-1].texts)
    assert sum(usage.cache_read for usage in fake.billed) > 0.8 * sum(usage.input for usage in fake.billed)


async def test_a_window_that_nobody_stated_is_learned_from_refusals(long_task):
    fake = await long_task("openai:local", 2, *[Fault(kind="overflow")] * 8)
    assert len(fake.billed) == 3
    assert max(usage.input for usage in fake.billed) < 6000
