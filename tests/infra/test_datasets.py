import os
import shutil
from pathlib import Path

import pytest

from labwright.infra import datasets, places
from labwright.infra.errors import BadInput


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "people/me"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = tmp_path / "people/me/data"
    (folder / "images").mkdir(parents=True)
    (folder / "labels.csv").write_text("1,2,3")
    (folder / "images/a.png").write_text("picture")
    return folder


async def test_the_digest_follows_names_and_contents_and_not_the_place(data, tmp_path):
    first = await datasets.mounted(data)
    assert (first.path, first.size) == (str(data), 12)
    assert (await datasets.mounted(shutil.copytree(data, tmp_path / "copy"))).digest == first.digest
    (data / "labels.csv").rename(data / "other.csv")
    assert (await datasets.mounted(data)).digest != first.digest
    assert (await datasets.mounted(data / "other.csv")).size == 5


async def test_only_a_changed_file_is_read_again(data, monkeypatch):
    monkeypatch.setattr(datasets, "SETTLED_NS", -(10**9))
    first, read, digest = await datasets.mounted(data), [], datasets._digest
    monkeypatch.setattr(datasets, "_digest", lambda path: read.append(path.name) or digest(path))
    assert (await datasets.mounted(data), read) == (first, [])
    (data / "labels.csv").write_text("3,2,1")
    os.utime(data / "labels.csv", (1, 1))
    assert (await datasets.mounted(data)).digest != first.digest
    assert read == ["labels.csv"]


async def test_keys_and_pipes_are_hidden_and_no_part_of_the_digest(data):
    first = await datasets.mounted(data)
    (data / ".ssh").mkdir()
    for name in (".env", ".ssh/config", "images/server.pem"):
        (data / name).write_text("made-up-key")
    os.mkfifo(data / "pipe")
    survey = await datasets.survey(data)
    assert survey.mounted == first
    assert set(map(str, survey.hidden)) == {".env", ".ssh", "images/server.pem", "pipe"}


async def test_places_that_hold_no_data_are_refused(data):
    home = data.parent
    (home / ".config").mkdir()
    (data / "link").symlink_to(home)
    refused = {
        data / "absent": "no file or folder",
        home: "home folder",
        home.parent: "home folder",
        data / "link": "home folder",
        home / ".config": "dot-files",
        home / ".ssh": "key",
        places.home(): "labwright's own",
        places.cache() / "jobs": "labwright's own",
        Path("/etc"): "system",
        Path("/usr/share"): "system",
    }
    for path, reason in refused.items():
        with pytest.raises(BadInput, match=reason):
            datasets.checked(path)
