import secrets

import pytest

from labwright.infra import snapshots
from labwright.infra.artifacts import FolderArtifacts
from labwright.infra.errors import Mendable
from labwright.infra.log import open_log
from labwright.infra.provision import ARTIFACTS, PACKS
from labwright.tools import bundle


def repository(folder, count):
    salt = secrets.token_hex(200)
    for n in range(count):
        path = folder / f"package{n % 20}" / f"module{n}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"# {salt}\nNUMBER = {n}\n")
    (folder / "empty").touch()
    return folder


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in snapshots.walk(folder)}


async def stored(log):
    states = [(await log.jetstream.stream_info(f"OBJ_{name}")).state for name in (ARTIFACTS, PACKS)]
    return sum(state.bytes for state in states), sum(state.messages for state in states)


@pytest.mark.parametrize("count", [1000, pytest.param(10_000, marks=pytest.mark.long)])
async def test_a_large_folder_is_packed_and_a_variant_adds_kilobytes(log, nats_url, tmp_path, count):
    folder = repository(tmp_path / "repo", count)
    first = await snapshots.capture(log.artifacts, folder)
    size, messages = await stored(log)

    (folder / "package3/module3.py").write_text("NUMBER = -1\n")
    (folder / "package0/added.py").write_text("")
    async with open_log(nats_url) as other:  # As another process, which has nothing cached.
        second = await snapshots.capture(other.artifacts, folder)
    assert (await stored(log))[0] - size < 60_000
    assert (await stored(log))[1] - messages < 20

    async with open_log(nats_url) as other:
        await snapshots.restore(other.artifacts, second, tmp_path / "restored")
        assert "+NUMBER = -1" in await snapshots.diff(other.artifacts, first, second)
        with pytest.raises(Mendable, match="missing from the store"):
            await other.artifacts.load("0" * 64)
    assert contents(tmp_path / "restored") == contents(folder)


async def test_a_bundle_gets_every_part_of_a_long_listing(log, tmp_path):
    folder = repository(tmp_path / "repo", 400)
    snapshot = await snapshots.capture(log.artifacts, folder)
    copies = FolderArtifacts(tmp_path / "artifacts")
    await bundle.copy_named([snapshot.model_dump_json().encode()], log.artifacts, copies)
    await snapshots.restore(copies, snapshot, tmp_path / "restored")
    assert snapshots.parts_of(await copies.load(snapshot.snapshot))
    assert contents(tmp_path / "restored") == contents(folder)


@pytest.mark.parametrize("path", ["", "/a", "a/", "a//b", "./a", "a/../b", "..", "a\0"])
def test_a_path_must_be_plain(path):
    with pytest.raises(ValueError, match="not a plain path"):
        snapshots.checked_path(path)
