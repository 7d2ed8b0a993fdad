"""What a released labwright wrote must open whole. Never make an archive here again with newer code."""

import filecmp
import tarfile
from pathlib import Path

from tests.support.commands import Terminal, events_in

# Commit 357c763 wrote it: a study of the tiny problem, with the tests' stand-in for a model.
FORMAT_1 = Path(__file__).with_name("format-1.tar.xz")
SEAL = "05f60d786fb4ce43146baf78e06b6ad64d2da8f0b3a66b9eac12c69938a59fa8"


def test_a_home_and_a_bundle_of_format_1_open_whole_and_verify(tmp_path):
    with tarfile.open(FORMAT_1) as archive:
        archive.extractall(tmp_path)
    terminal = Terminal(tmp_path)
    assert events_in(tmp_path / "bundle")[0]["format"] == 1
    exported = terminal.json("export", "stored", "--out", "again")
    assert (exported["outcome"], exported["seal"]) == ("improved", SEAL)
    for name in ("events.jsonl", "paper.pdf"):
        assert filecmp.cmp(tmp_path / "again" / name, tmp_path / "bundle" / name, shallow=False)
    assert not filecmp.dircmp(tmp_path / "again/artifacts", tmp_path / "bundle/artifacts").right_only
    assert terminal.json("replay", "bundle", "--seal", SEAL)["ok"]
