import pytest

from labwright.contracts import subjects
from labwright.contracts.base import Request
from labwright.contracts.ideas import Idea
from labwright.contracts.jobs import CommandFinished, Environment, Failure, JobFinished, RunCommand, job_for
from labwright.contracts.research import Attempt, Research, Standing, Topic
from labwright.contracts.settings import Settings
from labwright.contracts.steps.audit import RulesChecked
from labwright.contracts.steps.coding import VariantWritten
from labwright.contracts.steps.critic import IdeaJudged
from labwright.contracts.steps.memory import DistilLessons
from labwright.contracts.study import Critique, Dossier
from labwright.infra import snapshots
from labwright.infra.entries import Entry
from labwright.infra.worker import Scope
from labwright.services.memory.grounds import Experiments
from labwright.services.memory.handlers import distil_lessons
from labwright.tools.hosting import assemble
from tests.support.distillers import distilled
from tests.support.providers import FakeProviders
from tests.support.runs import MINIMAL, start_run, work_on
from tests.support.simulation import World, fails

ONE_IDEA = {"seed_ideas": 1, "first_ideas": 1, "idea_rounds": 1}
TOPIC = Topic(title="Means", question="How are means best estimated?", queries=())
MANIFEST = MINIMAL | {"splits": {"full": ["seen"], "heldout": ["vault"]}}
ENGINEER = IdeaJudged(critique=Critique(feedback="It has a bug.", verdict="engineer"))
KEY = "sk-ant-0123456789abcdefghij"


def experiments(gains, **world):
    """Of a simulated study of one idea."""
    played = World(gains, bounds=ONE_IDEA, **world)
    played.play()
    said, answers = played.history.said, played.history.answers
    events = {
        subjects.request("run", "conductor", event.service, step): event
        for step, event in said.items()
        if isinstance(event, Request)
    } | {subjects.answer("run", said[step].service, step): event for step, event in answers.items()}
    entries = [Entry(subject, "", event.model_dump_json().encode()) for subject, event in events.items()]
    return Experiments(played.started.given.manifest, played.delivery.dossier, answers, entries)


@pytest.mark.parametrize(
    ("gains", "world", "expected"),
    [
        ({"seed0": 0.2}, {}, [("promising", "measured")]),
        ({"seed0": 0.2, "seed0-": 0.2}, {}, [("promising", "judged")]),
        ({"seed0": -0.2}, {}, [("failed", "measured")]),
        ({"seed0": lambda job: (-0.3, 0.28)[job.index % 2]}, {}, []),
        ({"seed0": "crash"}, {}, []),
        ({}, {"noise": 0}, []),
        ({"seed0": -0.2}, {"replies": {"ImplementIdea": fails}}, []),
        ({"seed0": -0.2}, {"replies": {"JudgeIdea": lambda *_: ENGINEER, "EngineerIdea": fails}}, []),
        ({"seed0": -0.2}, {"replies": {"CheckRules": lambda *_: RulesChecked(violations=("No.",))}}, []),
    ],
    ids=[
        "gain",
        "unattributed",
        "loss",
        "noise",
        "crash",
        "no effect",
        "not coded",
        "cut off",
        "broke a rule",
    ],
)
def test_only_a_clear_and_fair_test_makes_a_failed_direction(gains, world, expected):
    assert [(each.stance, each.basis) for each in experiments(gains, **world).directions()] == expected


def test_only_an_ablation_measures_a_strategy_and_no_finding_is_held_out():
    study = experiments({"seed0": 0.2, ("seed0", "heldout"): 0.5}, noise=0.0001)
    assert study.dossier.confirmation.confirmed
    assert [(each.basis, bool(each.ablation)) for each in study.strategies()] == [
        ("judged", False),
        ("measured", True),
    ]
    assert "+20.0%" in next(study.directions()).finding
    assert not any("50.0%" in each.finding for each in (*study.directions(), *study.strategies()))


@pytest.fixture
async def started(log, project):
    return await start_run(
        log, manifest=MANIFEST, settings=Settings(project=project), model="anthropic:claude-sonnet-5-6"
    )


@pytest.fixture
def distil(log, started, project, monkeypatch):
    """Does the step twice, as after a takeover. It gives the project's lessons and the model's requests."""

    async def run(source, brain=lambda conversation: distilled(conversation.prompt)):
        request = DistilLessons(source=source)
        with FakeProviders(brain) as fake:
            for name, value in fake.env.items():
                monkeypatch.setenv(name, value)
            first, again = [await distil_lessons(work_on(log, started, request), request) for _ in range(2)]
        lessons = [entry.event.lesson for entry in await log.read(subjects.memory(project))]
        assert first.lessons == again.lessons == tuple(each.id for each in lessons)
        assert not fake.violations
        return lessons, fake.requests

    return run


def ranked(*methods):
    ideas = (Idea(name="Idea", hypothesis="", mechanism="", method=each, risks="") for each in methods)
    ranking = tuple(Standing(idea=idea, rating=1500, won=0, drawn=0, lost=0) for idea in ideas)
    return Research(topic=TOPIC, literature=None, tree=(), ranking=ranking)


async def test_the_top_three_ideas_become_judged_lessons_once(distil, started):
    lessons, requests = await distil(ranked("First", "Second", "Third", "Fourth"))
    assert [each.title for each in lessons] == ["First", "Second", "Third"]
    assert {(each.stance, each.source.basis, each.source.run) for each in lessons} == {
        ("promising", "judged", started.run)
    }
    assert len(requests) == 1


async def test_lessons_are_kept_while_the_memory_service_is_down(log, started, project, monkeypatch):
    with FakeProviders(lambda conversation: distilled(conversation.prompt)) as fake:
        for name, value in fake.env.items():
            monkeypatch.setenv(name, value)
        async with assemble(log, Scope(started.run), ["ideation"]).running():
            answer = await work_on(log, started).ask("distil", DistilLessons(source=ranked("First")))
    assert answer.lessons == ((await log.last(subjects.memory(project))).event.lesson.id,)


async def test_secrets_and_heldout_names_are_taken_out(distil, started, monkeypatch):
    monkeypatch.setenv("SOME_PASSWORD", "open-sesame")
    (lesson,), _ = await distil(ranked(f"Vault {started.secret} {KEY} open-sesame git://me:pw@host seen"))
    assert lesson.title == "[a case] [secret] [secret] [secret] git://[secret]@host seen"


async def test_an_error_becomes_a_strategy_and_no_harness_is_shown(log, distil, started):
    broken, mended = [await snapshots.from_files(log.artifacts, {"a.py": text}) for text in (b"1\n", b"2\n")]
    environment = Environment(packages=())

    async def step(name, request, printed, stage="run"):
        output = await log.artifacts.put(printed)
        answer = (
            CommandFinished(exit_code=1, output=output, workspace=broken, seconds=1)
            if isinstance(request, RunCommand)
            else JobFinished(metrics={}, failure=Failure(stage=stage, kind="crash"), output=output, seconds=1)
        )
        await log.once(subjects.request(started.run, "coding", "scheduler", name), request)
        await log.once(subjects.answer(started.run, "scheduler", name), answer)

    command = RunCommand(workspace=broken, environment=environment, command="python a.py")
    job = job_for(started.given, environment, broken, "full", "seen", 0)
    await step("code/job.0", command, "OverflowError: math range error")
    await log.once(subjects.answer(started.run, "coding", "code"), VariantWritten(code=mended, notes=""))
    await step("stage.1/build/job.0", command, "HIDDEN by its step")
    await step("job.a", job.model_copy(update={"draft": started.given}), "HIDDEN in a draft")
    await step("job.b", job.model_copy(update={"split": "heldout"}), "HIDDEN held out")
    await step("job.c", job, "HIDDEN in scoring", "score")
    attempt = Attempt(stage="implementation", name="1", ran=True, is_best=True, finding="HIDDEN finding")
    research = ranked().model_copy(update={"attempts": (attempt,)})
    baseline = {"split": "full", "pairs": ()}

    def brain(conversation):
        (lesson,) = distilled(conversation.prompt)["lessons"]
        return {"lessons": [lesson if conversation.feedback else lesson | {"error": "An invented message"}]}

    dossier = Dossier(baseline=baseline, limitations=(), trials=(), winner=None, research=research)
    (lesson,), (first, second) = await distil(dossier, brain)
    assert (lesson.kind, lesson.source.basis, lesson.source.step) == ("experiment", "judged", "code/job.0")
    assert lesson.error == "OverflowError: math range error"
    assert "copied exactly" in second.feedback
    assert "-1\n+2" in first.prompt
    assert "HIDDEN" not in first.instructions + first.prompt
