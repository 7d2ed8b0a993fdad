import asyncio

import pytest

from labwright.contracts import subjects
from labwright.contracts.lessons import Query
from labwright.contracts.settings import Settings
from labwright.infra import recall
from labwright.infra.log import open_log
from labwright.infra.prompts.views import Views
from labwright.infra.provision import LOG
from labwright.infra.server import local_server
from labwright.infra.worker import Scope
from labwright.services.memory import catalogue, recalling
from labwright.services.memory.recalling import Memory
from labwright.tools.hosting import assemble
from tests.support.lessons import ANNEALING, JITTER, SHRINKAGE, learn
from tests.support.runs import MINIMAL, start_run, work_on

QUESTION = "Better imputation of missing values in tables"
TRACEBACK = "Traceback:\nnumpy.linalg.LinAlgError: 112-th leading minor of the array is not positive definite"


async def found(memory, project, text=QUESTION, **fields):
    return await memory.recall(Query(project=project, text=text, limit=2, **fields))


async def leads(memory, project, text=QUESTION, **fields):
    answer = await found(memory, project, text, **fields)
    assert not answer.problem
    return [each.lesson for each in answer.lessons]


@pytest.fixture
async def started(log, project):
    return await start_run(log, settings=Settings(project=project))


@pytest.fixture
def serving(log):
    return lambda started: assemble(log, Scope(started.run), ["memory"]).running()


async def shown(log, started, step="step"):
    return await Views(work_on(log, started, step=step)).lessons("ideation", QUESTION)


async def problems(log, started):
    return [entry.event.problem for entry in await log.read(subjects.recalled(started.run, "*", ">"))]


async def test_a_query_finds_only_related_lessons_of_its_kind_and_project(log, project, embedder):
    memory, lesson = Memory(log), await learn(log, project, SHRINKAGE)
    await learn(log, project, ANNEALING)
    await learn(log, f"{project}-other", SHRINKAGE, advice="Another team's.")
    answer = await found(memory, project)
    assert [(each.lesson, each.duplicates) for each in answer.lessons] == [(lesson, ())]
    assert await leads(memory, project, "Folding proteins faster") == []
    assert await leads(memory, project, kind="experiment") == []


async def test_a_run_never_gets_its_own_lessons_and_loads_no_model_for_them(log, project, embedder):
    memory = Memory(log)
    await learn(log, project, SHRINKAGE, run="mine")
    await learn(log, project, SHRINKAGE, run="mine", stance="failed")
    assert await leads(memory, project, run="mine") == []
    assert not embedder.embedded
    theirs = await learn(log, project, SHRINKAGE, basis="judged")
    (only,) = (await found(memory, project, run="mine")).lessons
    assert (only.lesson, only.duplicates, only.contradictions) == (theirs, (), ())


async def test_duplicates_merge_under_the_measured_one_and_a_contradiction_shows(log, project, embedder):
    judged = await learn(log, project, SHRINKAGE, run="one", basis="judged")
    measured = await learn(log, project, SHRINKAGE, run="two", advice="Shrink covariance towards a diagonal.")
    failed = await learn(log, project, SHRINKAGE, run="three", stance="failed", advice="Plenty of rows.")
    answer = await found(Memory(log), project)
    (merged,) = (each for each in answer.lessons if each.lesson.stance == "promising")
    assert (merged.lesson, merged.duplicates, merged.contradictions) == (measured, (judged,), (failed,))
    text = recall.section([merged])
    assert "Promising direction (measured)" in text
    assert "Also learned (judged)" in text
    assert "CONTRADICTED BY\nFailed direction (measured)" in text


async def test_an_error_message_finds_its_lesson_with_no_model(log, project, embedder):
    memory, lesson = Memory(log), await learn(log, project, JITTER)
    await learn(log, project, JITTER, error="ValueError")
    assert await leads(memory, project, TRACEBACK, errors_only=True) == [lesson]
    assert await leads(memory, project, "ValueError: the array is empty", errors_only=True) == []
    assert not embedder.embedded


async def test_forgetting_outlasts_a_rebuild_and_another_model(log, project, embedder, monkeypatch):
    memory, kept = Memory(log), await learn(log, project, ANNEALING)
    twins = [await learn(log, project, SHRINKAGE, run=run) for run in ("one", "two")]
    assert await leads(memory, project)
    assert set(await Memory(log).forget(project, [twins[0].id])) == set(twins)
    assert await leads(memory, project) == []
    monkeypatch.setenv("LABWRIGHT_EMBEDDINGS", f"ollama:{project}")
    assert await leads(Memory(log), project) == []
    assert await leads(Memory(log), project, "Shorter salesman tours by annealing") == [kept]
    assert (project, kept.title) in embedder.embedded


async def test_a_second_replica_embeds_no_lesson_again(log, project, embedder):
    lesson = await learn(log, project, SHRINKAGE)
    await leads(Memory(log), project)
    embedder.embedded.clear()
    assert await leads(Memory(log), project) == [lesson]
    assert [text for _, text in embedder.embedded] == [QUESTION]


async def test_lessons_are_indexed_once_the_model_is_back(log, project, embedder, monkeypatch):
    monkeypatch.setattr(catalogue, "RETRY_SECONDS", 0)
    memory, lesson = Memory(log), await learn(log, project, SHRINKAGE)
    embedder.is_down = True
    answer = await found(memory, project)
    assert "try pulling it first" in answer.problem
    assert not answer.lessons
    assert (await found(memory, project, "covariance diagonal")).lessons[0].lesson == lesson
    embedder.is_down = False
    assert await leads(memory, project) == [lesson]


async def test_only_another_language_loads_the_second_model(log, project, embedder, monkeypatch):
    monkeypatch.setenv("LABWRIGHT_EMBEDDINGS", f"ollama:{project}-english,ollama:{project}-other")
    memory, lesson = Memory(log), await learn(log, project, SHRINKAGE)
    french = "Une imputation des données dans des tables, par la covariance"
    for text, model in ((QUESTION, "english"), (french, "other")):
        embedder.embedded.clear()
        assert await leads(memory, project, text) == [lesson]
        assert {name for name, _ in embedder.embedded} == {f"{project}-{model}"}
    monkeypatch.setenv("LABWRIGHT_EMBEDDINGS", f"ollama:{project}-english,onnx:/no/such/folder")
    answer = await found(memory, project, french)
    assert answer.lessons
    assert "searched with the English model: /no/such/folder holds no .onnx file" in answer.problem


async def test_gemini_embeds_each_text_apart(log, project, embedder, monkeypatch):
    monkeypatch.setenv("LABWRIGHT_EMBEDDINGS", "google:gemini-embedding-2")
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", embedder.url)
    lesson = await learn(log, project, SHRINKAGE)
    assert "needs GEMINI_API_KEY" in (await found(Memory(log), project)).problem
    monkeypatch.setenv("GEMINI_API_KEY", "a-fake-key")
    assert await leads(Memory(log), project) == [lesson]
    assert lesson.title in [text for _, text in embedder.embedded]


async def test_replicas_share_a_qdrant_server_and_refill_it(log, project, embedder, monkeypatch):
    monkeypatch.setenv("LABWRIGHT_QDRANT", embedder.url)
    memory, lesson = Memory(log), await learn(log, project, SHRINKAGE)
    assert await leads(memory, project) == await leads(Memory(log), project) == [lesson]
    embedder.collections.clear()
    assert "404" in (await found(memory, project)).problem
    assert await leads(memory, project) == [lesson]
    await memory.forget(project, [lesson.id])
    await learn(log, project, ANNEALING)
    assert await leads(memory, project) == []
    assert sorted(map(len, embedder.collections.values())) == [0, 1]


async def test_a_step_that_is_taken_over_builds_the_same_prompt(log, project, embedder, started, serving):
    lesson = await learn(log, project, SHRINKAGE)
    async with serving(started):
        first = await shown(log, started)
        await Memory(log).forget(project, [lesson.id])
        assert await shown(log, started, "later") == ""
    assert lesson.advice in first
    assert await shown(log, started) == first
    assert await problems(log, started) == ["", ""]


async def test_a_step_waits_for_a_slow_first_load(log, project, embedder, started, serving, monkeypatch):
    monkeypatch.setattr(recalling, "WAIT_SECONDS", 0.02)
    lesson = await learn(log, project, SHRINKAGE)
    embedder.ready.clear()
    async with serving(started):
        with monkeypatch.context() as impatient:
            impatient.setattr(catalogue, "PATIENCE_SECONDS", 0)
            assert await shown(log, started, "hurried") == ""
        asyncio.get_running_loop().call_later(0.2, embedder.ready.set)
        assert lesson.advice in await shown(log, started)
    assert await problems(log, started) == [recalling.PREPARING, ""]


async def test_a_study_goes_on_without_memory_and_records_why(log, project, started, monkeypatch):
    await learn(log, project, SHRINKAGE)
    assert await shown(log, started) == ""
    monkeypatch.setattr(recall, "REPLY_SECONDS", 0.05)
    async with log.replying(subjects.queries(Scope(started.run).name), lambda _: asyncio.Event().wait()):
        assert await shown(log, started, "next") == ""
    down, slow = await problems(log, started)
    assert "is not running" in down
    assert "did not answer" in slow


async def test_a_lesson_never_names_a_case_that_this_study_holds_out(log, project, embedder, serving):
    await learn(log, project, SHRINKAGE, advice="It lost on Iris, and won on wine.")
    manifest = MINIMAL | {"splits": {"full": ["wine"], "heldout": ["iris"]}}
    started = await start_run(log, manifest=manifest, settings=Settings(project=project))
    async with serving(started):
        assert "It lost on [a case], and won on wine." in await shown(log, started)


async def test_an_older_home_gains_the_memory_subjects(tmp_path):
    with local_server(tmp_path) as url:
        async with open_log(url) as log:
            config = (await log.jetstream.stream_info(LOG)).config
            await log.jetstream.update_stream(config, subjects=subjects.STREAM_SUBJECTS[:3])
        async with open_log(url) as log:
            lesson = await learn(log, "default", SHRINKAGE)
            assert (await log.last(subjects.memory("default"))).event.lesson == lesson
