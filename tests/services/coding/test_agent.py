import pytest

from labwright.contracts.jobs import Environment
from labwright.contracts.steps.coding import ImplementIdea
from labwright.contracts.study import Idea
from labwright.infra import snapshots
from labwright.infra.errors import StepError
from labwright.infra.worker import Scope
from labwright.services.coding.handlers import implement_idea
from labwright.tools.hosting import assemble
from tests.support.providers import FakeProviders, ToolCall
from tests.support.runs import start_run, work_on

MANIFEST = {
    "harness": "harness",
    "commands": {"run": "python -S main.py", "score": "echo HARNESS-ONLY; cat $LABWRIGHT_OUTPUT/metrics"},
    "metric": {"name": "error", "direction": "min"},
}
MAIN = """import os
ERROR = 2
open(os.environ['LABWRIGHT_OUTPUT'] + '/metrics', 'w').write('{"error": %s}' % ERROR)
""".replace("\n", "\r\n")
DONE = {"status": "done", "notes": "Changed."}


@pytest.fixture
def code_with(log, monkeypatch):
    """Gives the agent a task, with a reply for each turn, and a real scheduler."""

    async def code(*replies, times=1):
        started = await start_run(
            log,
            manifest=MANIFEST,
            code={"main.py": MAIN},
            harness={"labels": "7"},
            model="anthropic:claude-sonnet-5-6",
        )
        idea = Idea(name="Idea", hypothesis="", mechanism="", method="", risks="")
        request = ImplementIdea(environment=Environment(packages=()), idea=idea)
        with FakeProviders(lambda conversation: replies[conversation.turn]) as fake:
            for name, value in fake.env.items():
                monkeypatch.setenv(name, value)
            async with assemble(log, Scope(started.run), ["scheduler"]).running():
                written = [
                    await implement_idea(work_on(log, started, request), request) for _ in range(times)
                ]
        assert not fake.violations
        assert len(set(written)) == 1
        files = await snapshots.listing(log.artifacts, written[0].method.code)
        return {
            path: (await log.artifacts.load(file.digest)).decode() for path, file in files.items()
        }, fake.requests

    return code


def edit(old, new):
    return ToolCall("edit_file", {"path": "main.py", "old": old, "new": new})


async def test_it_reads_searches_edits_runs_and_tries(code_with):
    files, requests = await code_with(
        [ToolCall("read_file", {"path": "."}), ToolCall("search", {"text": "error ="})],
        [edit("os\nERROR = 2", "os\nERROR = 1"), ToolCall("run_command", {"command": "echo hi | tee note"})],
        [ToolCall("read_file", {"path": "note"}), ToolCall("try_it", {})],
        DONE,
    )
    assert files == {"main.py": MAIN.replace("= 2", "= 1"), "note": "hi\n"}
    listed, found, _, ran, read, tried = (text for _, text in requests[-1].tool_results)
    assert (listed, found.strip(), ran) == ("main.py", "main.py:2: ERROR = 2", "Exit status 0.\nhi\n")
    assert "hi" in read
    assert "+50.0%" in tried
    assert "HARNESS-ONLY" not in tried


async def test_code_that_crashes_is_sent_back_with_its_traceback(code_with):
    files, requests = await code_with([edit("= 2", "= oops")], DONE, [edit("oops", "1")], DONE)
    assert "NameError: name 'oops'" in requests[2].feedback
    assert "ERROR = 1" in files["main.py"]


async def test_it_can_change_only_the_code_and_must_change_something(code_with):
    escapes = [
        ToolCall("write_file", {"path": path, "content": "0"})
        for path in ("../harness/labels", "/tmp/x", "main.py/x")
    ]
    files, requests = await code_with([*escapes, edit("absent", "x")], DONE, [edit("= 2", "= 1")], DONE)
    assert [text[:5] for _, text in requests[1].tool_results] == ["Error"] * 4
    assert "No file has changed" in requests[2].feedback
    assert set(files) == {"main.py"}


async def test_a_second_worker_reaches_the_same_code_and_pays_for_nothing(code_with):
    stamp = ToolCall("run_command", {"command": "date +%N > stamp"})
    _, requests = await code_with([stamp, ToolCall("try_it", {})], DONE, times=2)
    assert len(requests) == 2


async def test_giving_up_is_a_failure_with_its_reason(code_with):
    with pytest.raises(StepError, match="gave up: It needs a GPU"):
        await code_with({"status": "impossible", "notes": "It needs a GPU."})
