"""Outside agents through their real libraries, in the real sandbox, against the loopback providers."""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from labwright.contracts import subjects
from labwright.contracts.base import StepFailed
from labwright.contracts.jobs import Environment
from labwright.contracts.lifecycle import RunCancelled
from labwright.contracts.settings import Bounds, Settings
from labwright.contracts.steps.agents import AgentFinished
from labwright.contracts.steps.coding import ImplementIdea
from labwright.contracts.study import Idea
from labwright.infra import control, snapshots
from labwright.infra.artifacts import FolderArtifacts
from labwright.infra.models import calls, prices
from labwright.infra.models.conversation import Tokens
from labwright.infra.worker import Scope
from labwright.services.coding.handlers import HANDLERS
from labwright.services.scheduler.outside import session
from labwright.tools import bundle
from labwright.tools.hosting import assemble
from tests.infra.models.steps import CLAUDE, GEMINI, GPT, balance, logged_calls, resume
from tests.support.providers import FakeProviders, Fault, ToolCall
from tests.support.providers.agents import install_acp_agent
from tests.support.providers.exchange import KEYS
from tests.support.runs import start_run

long = pytest.mark.long
MANIFEST = {
    "harness": "harness",
    "commands": {"run": "python -S main.py", "score": "echo HARNESS-ONLY; cat $LABWRIGHT_OUTPUT/metrics"},
    "metric": {"name": "error", "direction": "min"},
    "deterministic": True,
}
MAIN = """import os
ERROR = 2
open(os.environ['LABWRIGHT_OUTPUT'] + '/metrics', 'w').write('{"error": %s}' % ERROR)
"""
STEP = "round.1/idea.0/code"
DONE = 'All {set}.\n```json\n{"status": "done", "notes": "Changed."}\n```'


def shell(command):
    return [ToolCall("Bash", {"command": command})]


def setting(value):
    return shell(f"sed -i 's/^ERROR = .*/ERROR = {value}/' main.py")


def outcome_in(conversation):
    return "\n".join(conversation.texts).partition("## How the last one ended")[2].strip()


def script(first, **later):
    """Replies by turn: `first` in the first session, and then by a word in how the last one ended."""

    def brain(conversation):
        outcome = outcome_in(conversation)
        replies = next(later[word] for word in later if word in outcome) if outcome else first
        return replies[min(conversation.turn, len(replies) - 1)]

    return brain


@pytest.fixture(scope="session")
def acp(tmp_path_factory):
    return install_acp_agent(tmp_path_factory.mktemp("agent"))


@pytest.fixture
def coder(request, acp):
    return acp if request.param == "acp" else request.param


def agents(*quick):
    values = [pytest.param(name, marks=() if name in quick else long) for name in ("claude-code", "acp")]
    return pytest.mark.parametrize("coder", values, indirect=True)


class Study:
    """One coding step, in the hands of real workers."""

    def __init__(self, log, fake):
        self.log, self.fake = log, fake

    async def start(self, coder, brain, model=CLAUDE, **options):
        self.fake.brain = brain
        code, harness = {"main.py": MAIN, ".kept": ""}, {"labels": "7"}
        self.started = await start_run(
            self.log, manifest=MANIFEST, code=code, harness=harness, model=model, coder=coder, **options
        )
        self.run = self.started.run
        idea = Idea(name="Idea", hypothesis="", mechanism="", method="", risks="")
        request = ImplementIdea(environment=Environment(packages=()), idea=idea)
        await self.log.once(subjects.request(self.run, "conductor", "coding", STEP), request)

    @asynccontextmanager
    async def working(self):
        """Leaving the block abandons the work in hand. The one slot shows that the proxy needs no other."""
        worker = assemble(self.log, Scope(self.run), ["scheduler"])
        worker.serve(replace(HANDLERS, slots=1))
        async with worker.running(), asyncio.timeout(120):
            yield worker

    async def answer(self):
        async with self.working():
            while not (entry := await self.log.last(subjects.answer(self.run, "coding", STEP))):
                gate = await self.log.last(subjects.control(self.run, "*"))
                assert not gate or gate.event.type != "RunPaused", (gate.event, self.fake.violations)
                await asyncio.sleep(0.05)
        return entry.event

    async def files(self):
        answer = await self.answer()
        assert not isinstance(answer, StepFailed), answer
        files = await snapshots.listing(self.log.artifacts, answer.method.code)
        return {path: (await self.log.artifacts.load(file.digest)).decode() for path, file in files.items()}

    async def pause_reason(self):
        last = await self.log.last(subjects.control(self.run, "*"))
        async with self.working() as worker:
            paused = await self.log.first(subjects.control(self.run, "*"), last.sequence if last else 0)
            await worker.drain()
        return paused.event.reason

    async def sessions(self):
        entries = await self.log.read(subjects.answer(self.run, "scheduler", ">"))
        return [entry.event for entry in entries if isinstance(entry.event, AgentFinished)]

    async def until_calls(self, count):
        while len(await logged_calls(self.log, self.started)) < count:
            await asyncio.sleep(0.05)

    async def check_cost(self, model=CLAUDE):
        price = prices.price_of(model)
        billed = sum(
            price(Tokens(input=u.input, cache_read=u.cache_read, cache_write=u.cache_write, output=u.output))
            for u in self.fake.billed
        )
        logged, ledger = await logged_calls(self.log, self.started), await balance(self.log, self.started)
        assert {(call.role, call.model) for call in logged} == {("subset_coder", model)}
        assert sum(call.cost for call in logged) == pytest.approx(billed) == ledger.spent
        assert billed > 0
        assert (ledger.held, ledger.lost) == ({}, 0)


@pytest.fixture
def study(log, monkeypatch):
    monkeypatch.setattr(calls, "BACKOFF_SECONDS", (0.01,) * 2)
    with FakeProviders(None) as fake:
        for name, value in fake.env.items():
            monkeypatch.setenv(name, value)
        yield Study(log, fake)
    assert fake.violations == []


@agents("claude-code", "acp")
async def test_a_change_is_accepted_recorded_and_paid_for_with_no_key_in_sight(study, coder, tmp_path):
    look = shell(
        "env; cat /proc/[0-9]*/environ | tr '\\0' '\\n' | grep KEY; find /work /input /tmp -name labels"
    )
    litter = shell("mkdir -p .agent; echo state > .agent/state; echo notes > CLAUDE.md")
    await study.start(coder, script([look, litter, setting(1), DONE]))
    assert await study.files() == {"main.py": MAIN.replace("= 2", "= 1"), ".kept": ""}
    await study.check_cost()
    last = study.fake.requests[-1]
    assert "A frozen harness" in last.instructions + last.prompt
    assert (last.model, last.output_limit) == ("claude-opus-5-6", 32_000)
    seen = last.tool_results[0][1]
    assert "LABWRIGHT_INPUT=/input" in seen
    assert "labels" not in seen

    (only,) = await study.sessions()
    assert "+ERROR = 1" in await study.log.artifacts.text(only.diff)
    assert "sed -i" in await study.log.artifacts.text(only.transcript)
    events = [entry.data for entry in await study.log.read(subjects.everything(study.run))]
    await bundle.copy_named(events, study.log.artifacts, FolderArtifacts(tmp_path))
    stored = [*events, *(path.read_bytes() for path in tmp_path.iterdir())]
    assert not any(key.encode() in data for key in KEYS.values() for data in stored)
    compute = await study.log.last(subjects.ledger(study.run, "job_seconds"))
    assert compute.event.spent > only.seconds > 0


@agents("claude-code")
async def test_a_rejection_and_a_trial_go_back_to_it(study, coder):
    brain = script([setting("oops"), DONE], NameError=[setting(1), "try_it"], trial=[DONE])
    await study.start(coder, brain)
    assert "ERROR = 1" in (await study.files())["main.py"]
    assert "+50.0%" in outcome_in(study.fake.requests[-1])
    assert not any("HARNESS-ONLY" in text for request in study.fake.requests for text in request.texts)
    await study.check_cost()


@long
@pytest.mark.parametrize("model", [GEMINI, GPT])
async def test_an_acp_agent_may_use_any_provider(study, acp, model):
    await study.start(acp, script([setting(1), DONE]), model)
    assert "ERROR = 1" in (await study.files())["main.py"]
    await study.check_cost(model)


@agents("claude-code")
async def test_the_budget_pauses_it_and_a_resume_goes_on_from_its_work(study, coder):
    def brain(conversation):
        if outcome_in(conversation):
            return DONE
        return [ToolCall("Bash", {"command": "sed -i s/2/1/ main.py", "description": "dear " * 20_000})]

    await study.start(coder, brain, budget=1.2)
    assert "budget reached" in await study.pause_reason()
    assert len(study.fake.billed) == 1
    assert [each.ending for each in await study.sessions()] == ["stopped"]
    await resume(study.log, study.started, budget=10)
    assert "ERROR = 1" in (await study.files())["main.py"]
    assert "+ERROR = 1" in "".join(study.fake.requests[-1].texts)
    await study.check_cost()


@agents("claude-code")
async def test_a_worker_that_takes_over_keeps_the_paid_work(study, coder):
    await study.start(coder, script([setting(1), shell("sleep 100")], cut=[DONE]))
    async with study.working():
        await study.until_calls(2)
        await asyncio.sleep(0.3)
    assert "ERROR = 1" in (await study.files())["main.py"]
    assert len(study.fake.billed) == 3
    assert re.search(
        "sed -i.*may not have been carried out.*sleep 100", "".join(study.fake.requests[-1].texts), re.S
    )
    await study.check_cost()


@long
@pytest.mark.parametrize("how", ["pause", "cancel"])
async def test_a_pause_or_a_cancel_stops_it_in_the_middle_of_a_command(study, acp, how):
    await study.start(acp, script([shell("sleep 100")]))
    async with study.working():
        await study.until_calls(1)
        if how == "pause":
            await control.pause(study.log, study.started, subjects.USER, "by hand")
        else:
            await study.log.append(subjects.control(study.run, subjects.USER), RunCancelled(run=study.run))
        ended = await study.log.first(subjects.answer(study.run, "scheduler", f"{STEP}/agent.0"))
    assert ended.event.ending == "stopped"
    assert ended.event.seconds < 50


@long
@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ([Fault(401)], "the key was refused"),
        ([Fault(529)] * 3, "unavailable after 3 attempts"),
        ([Fault(400, message="no such parameter")], "no such parameter"),
    ],
)
async def test_a_providers_fault_pauses_the_run_and_is_not_the_ideas(study, acp, faults, cause):
    study.fake.queue(*faults)
    await study.start(acp, script([setting(1), DONE]))
    assert cause in await study.pause_reason()
    await resume(study.log, study.started)
    assert "ERROR = 1" in (await study.files())["main.py"]


@long
async def test_an_agent_that_cannot_start_pauses_the_run_and_ours_can_take_over(study):
    edit = ToolCall("edit_file", {"path": "main.py", "old": "= 2", "new": "= 1"})
    await study.start("acp:ls --no-such-flag", script([[edit], json.dumps({"status": "done", "notes": ""})]))
    assert "no-such-flag" in (await study.pause_reason()).partition("status 2")[2]
    await resume(study.log, study.started, coder="own")
    assert "ERROR = 1" in (await study.files())["main.py"]


@long
async def test_an_agent_that_hangs_up_and_asks_again_pays_once(study, acp):
    study.fake.queue(Fault(delay=3))
    await study.start(f"{acp} --patience=1", script([setting(1), DONE]))
    assert "ERROR = 1" in (await study.files())["main.py"]
    assert len(study.fake.billed) == 2


@long
async def test_its_time_limit_ends_a_session_and_the_next_is_told(study, acp, monkeypatch):
    monkeypatch.setattr(session, "limits_for", lambda run: run.model_copy(update={"seconds": 8}))
    await study.start(acp, script([setting(1), shell("sleep 100")], seconds=[DONE]))
    assert "ERROR = 1" in (await study.files())["main.py"]
    assert "limit of 8 seconds" in outcome_in(study.fake.requests[-1])


@long
async def test_claude_code_edits_and_searches_with_its_own_tools(study):
    path = {"file_path": "/work/main.py"}
    look = [ToolCall("Read", path), ToolCall("Grep", {"pattern": "ERROR ="})]
    edit = [ToolCall("Edit", path | {"old_string": "= 2", "new_string": "= 1"})]
    await study.start("claude-code", script([look, edit, DONE]))
    assert "ERROR = 1" in (await study.files())["main.py"]
    assert "main.py" in dict(study.fake.requests[-1].tool_results)["Grep"]


@long
async def test_its_rejections_are_bounded(study, acp):
    await study.start(acp, lambda _: DONE)
    assert "6 sessions and 6 model calls: Its work was not accepted: No file" in (await study.answer()).reason


@long
async def test_with_its_calls_used_up_it_is_asked_for_its_report(study, acp):
    def brain(conversation):
        return DONE if "give your report now" in conversation.prompt else setting(1)

    await study.start(acp, brain, settings=Settings(bounds=Bounds(coding_turns=2)))
    assert "ERROR = 1" in (await study.files())["main.py"]
    assert len(study.fake.billed) == 4
