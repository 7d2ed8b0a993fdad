from labwright.contracts.jobs import Environment
from labwright.contracts.settings import Settings
from labwright.contracts.steps.coding import ImplementIdea
from labwright.contracts.study import Idea
from labwright.infra.worker import Scope
from labwright.services.coding.handlers import implement_idea
from labwright.tools.hosting import assemble
from tests.support.lessons import JITTER, learn
from tests.support.providers import FakeProviders, ToolCall
from tests.support.runs import start_run, work_on

MANIFEST = {
    "commands": {"run": "sh main.sh"},
    "metric": {"name": "error", "direction": "min"},
    "deterministic": True,
}
FAIL = "echo LinAlgError: 2-th leading minor of the array is not positive definite; exit 1"


def run(command):
    return ToolCall("run_command", {"command": command})


async def test_a_failure_brings_the_lesson_about_its_error(log, monkeypatch):
    lesson = await learn(log, "coders", JITTER)
    started = await start_run(
        log,
        manifest=MANIFEST,
        code={"main.sh": """echo '{"error": 2}'"""},
        settings=Settings(project="coders"),
        model="anthropic:claude-sonnet-5-6",
    )
    idea = Idea(name="Idea", hypothesis="", mechanism="", method="", risks="")
    request = ImplementIdea(environment=Environment(packages=()), idea=idea)
    replies = [
        [run(FAIL), run("no-such-program"), run(f"echo '{FAIL}' >> main.sh"), ToolCall("try_it", {})],
        [run("""echo "echo '{\\"error\\": 1}'" > main.sh""")],
        {"status": "done", "notes": "Changed."},
    ]
    with FakeProviders(lambda conversation: replies[conversation.turn]) as fake:
        for name, value in fake.env.items():
            monkeypatch.setenv(name, value)
        async with assemble(log, Scope(started.run), ["scheduler", "memory"]).running():
            await implement_idea(work_on(log, started, request), request)
    assert not fake.violations
    assert [lesson.advice in result for _, result in fake.requests[1].tool_results] == [
        True,
        False,
        False,
        True,
    ]
