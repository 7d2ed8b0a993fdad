import shutil

import pytest

from labwright.infra import datasets
from labwright.infra.errors import Mendable
from labwright.services.scheduler import data
from tests.services.scheduler.problems import REPORT

LIST = "cd $LABWRIGHT_DATA && echo *"


@pytest.fixture
async def given(tmp_path, cache):
    (tmp_path / "images/.ssh").mkdir(parents=True)
    for name in ("images/a.png", "images/.env", "images/.ssh/config", "labels.csv"):
        (tmp_path / name).write_text(f"<{name}>")
    paths = {"images": tmp_path / "images", "labels": tmp_path / "labels.csv"}
    return {
        "data": {name: {"path": str(path), "shared": name == "images"} for name, path in paths.items()},
        "mounted": {name: await datasets.mounted(path) for name, path in paths.items()},
    }


async def test_run_gets_only_what_is_shared_if_there_is_a_scorer(bench, given, sandbox):
    both = "cat $LABWRIGHT_DATA/labels $LABWRIGHT_DATA/images/a.png && echo"
    scored = await bench(LIST, prepare=both, score=f"{both} && {REPORT}", sandbox=sandbox, **given)
    finished = await scored.job()
    assert (finished.failure, await scored.said(finished)) == (None, "images\n")
    assert await scored.said(await scored.command(LIST)) == "images\n"
    reported = await bench(sandbox=sandbox, **given)
    assert await reported.said(await reported.command(LIST)) == "images labels\n"


async def test_data_is_read_only_and_its_keys_are_hidden(bench, given):
    problem = await bench(**given)
    command = "cd /data; for each in . images labels; do test -w $each && echo writable; done; grep -rsh . ."
    said = await problem.said(await problem.command(command))
    assert sorted(said.split()) == ["<images/a.png>", "<labels.csv>"]


async def test_changed_or_missing_data_pauses_the_run(bench, given, tmp_path, monkeypatch):
    monkeypatch.setattr(data, "TRUSTED_SECONDS", 0)
    problem = await bench(**given)
    (tmp_path / "labels.csv").write_text("other")
    with pytest.raises(Mendable, match=f"`labels` at {tmp_path}/labels.csv"):
        await problem.job()
    (tmp_path / "labels.csv").write_text("<labels.csv>")
    assert (await problem.job()).failure is None
    shutil.rmtree(tmp_path / "images")
    with pytest.raises(Mendable, match=f"`images`.*{tmp_path}/images"):
        await (await bench(**given)).job()


async def test_a_bundle_cannot_name_a_system_folder(bench, given):
    given["mounted"]["images"] = given["mounted"]["images"].model_copy(update={"path": "/usr/share"})
    with pytest.raises(Mendable, match="belongs to the system"):
        await (await bench(**given)).job()
