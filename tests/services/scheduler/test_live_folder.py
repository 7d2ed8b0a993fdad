import os

import pytest

from labwright.infra import snapshots
from labwright.infra.artifacts import FolderArtifacts
from labwright.infra.errors import BadInput
from labwright.services.scheduler.outside.live_folder import LiveFolder


async def test_it_follows_changes_and_keeps_only_the_methods_plain_files(tmp_path):
    artifacts, work = FolderArtifacts(tmp_path / "store"), tmp_path / "work"
    start = await snapshots.from_files(artifacts, {"a/main.py": b"1", "gone": b"", ".gitignore": b""})
    await snapshots.restore(artifacts, start, work)
    folder = LiveFolder(artifacts, work, start, await snapshots.listing(artifacts, start))
    assert await folder.snapshot() == start

    (tmp_path / "private").write_text("ours")
    (work / "link").symlink_to(tmp_path / "private")
    (work / "out").symlink_to(tmp_path)
    os.mkfifo(work / "pipe")
    (work / "a/.history").write_text("the agent's")
    (work / "a/main.py").write_text("22")
    (work / "gone").unlink()
    assert await folder.snapshot() == await snapshots.from_files(
        artifacts, {"a/main.py": b"22", ".gitignore": b""}
    )

    (work / "odd\n").touch()
    with pytest.raises(BadInput, match="printable"):
        await folder.last_snapshot()
