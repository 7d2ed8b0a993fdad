"""The only tests that read the recording."""

import json
import shutil
import subprocess
from pathlib import Path

import pypdfium2
import pytest

from tests.support.commands import Terminal, events_in


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_demo_follows_its_recording_to_a_confirmed_gain_and_a_paper(tmp_path):
    terminal = Terminal(tmp_path)
    out, progress = terminal.run("demo", "--out", "out", "--json", seconds=800)
    result, bundle = json.loads(out), tmp_path / "out"
    assert "recorded" in progress.splitlines()[0]
    assert (result["outcome"], result["audit"], result["spent"]) == ("improved", "passed", 0)
    assert 0 < result["gain"]["low"] < result["gain"]["high"]
    assert not [event for event in events_in(bundle) if event["type"] == "StepFailed"]
    assert terminal.json("replay", "out", "--seal", result["seal"])["ok"]
    text = "".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(result["pdf"]))
    assert f"{result['gain']['estimate']:+.1%}" in text
    assert "{{" not in text
    if shutil.which("pdflatex"):
        line = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=batchmode", "paper"]
        subprocess.run(line, cwd=bundle / "latex", check=True, capture_output=True)
        assert "Overfull \\hbox" not in Path(bundle, "latex/paper.log").read_text(errors="replace")


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_it_gives_the_same_result_again_on_one_home_and_without_a_sandbox(tmp_path):
    first = Terminal(tmp_path).json("demo", seconds=800)
    (broken := tmp_path / "bin/bwrap").parent.mkdir()
    broken.write_text("#!/bin/sh\necho 'no user namespaces' >&2; exit 1")
    broken.chmod(0o755)
    second = Terminal(tmp_path, {"PATH": f"{broken.parent}:/usr/bin:/bin"}).json("demo", seconds=800)
    assert (second["outcome"], second["gain"]) == ("improved", first["gain"])
    assert "2 times" in second["caveats"][0]
    assert "without a sandbox" in second["caveats"][-1]


@pytest.mark.long
@pytest.mark.timeout(3600)
@pytest.mark.parametrize(("name", "outcome"), [("question", "no_improvement"), ("treehfd", "improved")])
def test_the_other_demos_follow_their_recordings_to_an_audited_paper(tmp_path, name, outcome):
    terminal = Terminal(tmp_path)
    result = terminal.json("demo", name, "--out", "out", seconds=3500)
    assert (result["outcome"], result["audit"]) == (outcome, "passed")
    assert terminal.json("replay", "out", "--seal", result["seal"])["ok"]
    assert terminal.json("memory", "list")["lessons"] == []
