import io
import tarfile

import pytest

from labwright.infra.artifacts import FolderArtifacts
from labwright.infra.errors import BadInput
from labwright.services.conductor import sources


async def unpacked(tmp_path, *members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, link in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = (tarfile.SYMTYPE, link) if link else (tarfile.REGTYPE, "")
            archive.addfile(member)
    artifacts = FolderArtifacts(tmp_path / "store")
    source = f"sha256:{await artifacts.store(packed.getvalue())}"
    async with sources.opened(source, artifacts, [], "source") as folder:
        return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


async def test_a_link_in_an_archive_leads_nowhere(tmp_path):
    assert await unpacked(tmp_path, ("./a", ""), ("out", str(tmp_path)), ("out/b", "")) == ["a", "out/b"]
    assert not (tmp_path / "b").exists()


async def test_a_path_that_leaves_the_archive_is_refused(tmp_path):
    with pytest.raises(BadInput, match="not a plain path inside"):
        await unpacked(tmp_path, (str(tmp_path / "b"), ""))
