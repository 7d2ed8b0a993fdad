"""Backup, restore, import and deletion, on the stored study."""

import filecmp
import shutil
import tarfile

import pytest

from labwright.contracts import subjects
from labwright.contracts.lifecycle import GuidanceGiven
from labwright.infra import snapshots
from labwright.infra.errors import BadInput, Mendable
from labwright.infra.log import open_log
from labwright.infra.provision import ARTIFACTS, objects
from labwright.infra.server import local_server
from labwright.tools import archives, deleting
from tests.stored.test_formats import FORMAT_1, SEAL
from tests.support.commands import TINY, Terminal
from tests.support.runs import start_run


@pytest.fixture
def nats_url(tmp_path):
    with local_server(tmp_path / "own") as url:
        yield url


def test_a_run_keeps_its_seal_through_import_backup_and_restore_until_it_is_deleted(tmp_path):
    with tarfile.open(FORMAT_1) as archive:
        archive.extractall(tmp_path / "old")
    first, second = (Terminal(tmp_path, {"LABWRIGHT_HOME": str(tmp_path / name)}) for name in "ab")
    assert first.json("import", "old/bundle", "--seal", SEAL) == {"run": "stored"}
    first.json("backup", "copy")
    assert "would be lost" in second.json("backup", "copy", status=2)["error"]
    second.json("restore", "copy")
    second.json("export", "stored", "--out", "again")
    assert filecmp.cmp(tmp_path / "again/events.jsonl", tmp_path / "old/bundle/events.jsonl", shallow=False)
    assert not filecmp.dircmp(tmp_path / "again/artifacts", tmp_path / "old/bundle/artifacts").right_only
    assert "--yes" in second.json("delete", "stored", status=2)["error"]
    assert second.json("delete", "stored", "--yes")["artifacts"] == len([*tmp_path.glob("again/artifacts/*")])
    assert "was deleted" in second.json("check", TINY, "--name", "stored", status=2)["error"]
    second.json("backup", "copy")
    assert not any((tmp_path / "copy/artifacts").iterdir())


async def test_deleting_a_run_takes_only_its_own_artifacts_even_from_a_pack(log, nats_url):
    shared = {f"shared{n}": f"both {n}" for n in range(40)}
    doomed = await start_run(log, code=shared | {"own": "ONLY-MINE"})
    kept = await start_run(log, code=shared)
    async with open_log(nats_url) as service:
        own = (await snapshots.listing(service.artifacts, doomed.problem.code))["own"].digest
        await service.artifacts.load(own)
        assert await deleting.delete(log, doomed.run) == 2
        assert await log.read(subjects.everything(doomed.run)) == []
        sequence = 0
        while chunk := await log.streams.next(objects(ARTIFACTS), ">", sequence):
            assert b"ONLY-MINE" not in chunk.data
            sequence = chunk.seq
        async with open_log(nats_url) as fresh:
            files = await snapshots.listing(fresh.artifacts, kept.problem.code)
            assert {
                path: (await fresh.artifacts.load(file.digest)).decode() for path, file in files.items()
            } == shared
            with pytest.raises(Mendable, match="missing"):
                await fresh.artifacts.load(own)
            await service.artifacts.put("ONLY-MINE")  # It still has it in its cache.
            assert await fresh.artifacts.load(own) == b"ONLY-MINE"


async def test_a_damaged_backup_restores_nothing_and_a_cut_off_restore_goes_on(log, tmp_path):
    started = await start_run(log, code={"file": "text"})
    await log.append(subjects.guidance(started.run), GuidanceGiven(text="Größer, 更大."))
    await log.jetstream.publish(subjects.guidance(started.run), b"\xff no event\n")
    assert await archives.back_up(log, tmp_path / "copy") == 3
    entries = await log.read(subjects.everything(started.run))
    cut, hollow = (shutil.copytree(tmp_path / "copy", tmp_path / name) for name in ("cut", "hollow"))
    (cut / archives.EVENTS).write_text("".join((cut / archives.EVENTS).read_text().splitlines(True)[:-1]))
    next((hollow / "artifacts").iterdir()).write_text("changed")
    with local_server(tmp_path / "other") as url:
        async with open_log(url) as other:
            for damaged in (cut, hollow):
                with pytest.raises(BadInput, match="damaged"):
                    await archives.restore(other, damaged)
            assert await other.read(archives.EVERYTHING) == []
            await other.copy(entries[0], imported=False)
            assert await archives.restore(other, tmp_path / "copy") == 3
            assert await other.read(subjects.everything(started.run)) == entries
            await start_run(other)
            with pytest.raises(BadInput, match="other runs"):
                await archives.restore(other, tmp_path / "copy")


def test_a_backup_leaves_a_strangers_folder_alone_and_no_token_is_submitted(tmp_path):
    (tmp_path / "mine/artifacts").mkdir(parents=True)
    (tmp_path / "mine/log.jsonl.old").touch()
    terminal = Terminal(tmp_path)
    assert "something else" in terminal.json("backup", "mine", status=2)["error"]
    assert "credential" in terminal.json("submit", "http://me:token@127.0.0.1:9/r.git", status=2)["error"]
