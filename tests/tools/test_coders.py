"""`--coder`: what the preflight says of it, and a whole study with Claude Code."""

import re
import sys

import pytest

from labwright.contracts.settings import ROLES
from labwright.infra import coders
from labwright.infra.errors import Mendable
from labwright.tools import preflight
from tests.support.commands import SMALL_FLAGS, TINY, Terminal, events_in, until
from tests.support.providers import FakeProviders, ToolCall
from tests.support.scientist import Scientist

CLAUDE = "anthropic:claude-opus-5-6"


@pytest.mark.parametrize(
    ("coder", "model", "cause"),
    [
        ("claude", CLAUDE, "Write own, claude-code or acp:COMMAND"),
        ("acp: ", CLAUDE, "not a coding agent"),
        ("acp:'open", CLAUDE, "cannot read the command"),
        ("acp:no-such-agent --acp", CLAUDE, "needs the program `no-such-agent`"),
        (f"acp:sh {__file__}", CLAUDE, "the sandbox would not show"),
        (f"acp:{sys.prefix}/bin/labwright", CLAUDE, "environment of its own"),
        ("acp:sh", "relay", "cannot use relay for subset_coder"),
        ("acp:sh", "recording:/folder", "cannot use recording"),
        ("claude-code", "google:gemini-3.8-flash", "--model strong=anthropic:ID"),
    ],
)
def test_the_preflight_names_what_is_missing(coder, model, cause):
    with pytest.raises(Mendable, match=cause):
        preflight.check_coder(coder, dict.fromkeys(ROLES, model))


def test_it_needs_its_extra_and_the_sandbox_and_only_the_coding_roles_models(monkeypatch):
    models = dict.fromkeys(ROLES, "relay") | dict.fromkeys(coders.ROLES, CLAUDE)
    assert preflight.check_coder("claude-code", models) == "claude-code"
    monkeypatch.setitem(sys.modules, "claude_agent_sdk", None)
    with pytest.raises(Mendable, match=r"labwright\[claude-code\].*Drop --no-sandbox"):
        preflight.check_coder("claude-code", models, sandbox=False)


def test_a_lone_program_is_mounted_without_its_folder(tmp_path):
    (program := tmp_path / "agent").touch(0o755)
    assert coders.program_of(f"acp:{program} --acp") == coders.Program(
        ("/agent", "--acp"), {"agent": program}
    )


def scientist(conversation):
    if "Bash" not in conversation.tools:
        return Scientist()(conversation)
    prompt = "\n".join(conversation.texts)
    name, value = re.search(r"Set `(\w+) = (.+?)`", prompt).groups()
    if not conversation.tool_results:
        return [
            ToolCall("Bash", {"command": f"sed -i 's/^{name} = .*/{name} = {value}/' estimate.py; sleep 1"})
        ]
    report = {
        "status": "impossible" if "not accepted" in prompt else "done",
        "notes": "One constant changed.",
    }
    revision = {"name": "", "mechanism": "", "method": f"Set `{name} = {value}`."}
    return report | (revision if prompt.count("# Task: engineer") else {})


@pytest.mark.long
def test_a_study_with_claude_code_outlives_a_kill_and_replays(tmp_path):
    with FakeProviders(scientist) as fake:
        terminal = Terminal(tmp_path, fake.env_for("anthropic"))
        with terminal.start(
            "run", TINY, "--coder", "claude-code", "--name", "study", *SMALL_FLAGS
        ) as process:
            try:
                until(lambda: any(request.tool_results for request in fake.requests))
            finally:
                process.kill()
        result = terminal.json("resume", "study", "--out", "out")
    assert not fake.violations
    assert (result["outcome"], result["audit"]) == ("improved", "passed")
    events = events_in(tmp_path / "out")
    assert {event["ending"] for event in events if event["type"] == "AgentFinished"} == {
        "stopped",
        "finished",
    }
    ledger = [event for event in events if event["log"]["subject"].endswith(".ledger.dollars")][-1]
    assert (ledger["spent"], ledger["held"]) == (pytest.approx(result["spent"]), {})
    terminal.run("replay", "out")
