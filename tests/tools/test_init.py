"""`init`, and a study of a repository that has no manifest."""

import asyncio
import json
import os
import pty
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import nats
import pytest
import typst

from tests.support.commands import SMALL, SMALL_FLAGS, Terminal, events_in
from tests.support.providers import FakeProviders
from tests.support.repositories import CHECK, MONOLITH, SEPARATE, TRY, contents, done, save
from tests.support.scientist import Scientist, role_of

BY_HAND = ("--run", "sh train.sh", "--metric", "accuracy", "--direction", "Maximize")
SCRIPT = {"train.sh": "echo accuracy: 0.8$((LABWRIGHT_SEED % 10))", ".env": "KEY=SECRET"}


def brain(conversation):
    if role_of(conversation) == "baseline_coder":
        return [[*SEPARATE, TRY, CHECK], done()][conversation.turn]
    return Scientist()(conversation)


@pytest.fixture
def drafting(tmp_path):
    with FakeProviders(brain) as fake:
        save(tmp_path / "repo", MONOLITH | {".env": "KEY=SECRET"})
        yield Terminal(tmp_path, fake.env_for("anthropic")), fake
    assert not fake.violations


@pytest.fixture
def served(tmp_path):
    """The URL of a folder, which stands in for arXiv and for a git host."""
    (folder := tmp_path / "served").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_without_a_model_it_writes_a_manifest_that_works(tmp_path):
    repo = save(tmp_path / "my repo", SCRIPT)
    inside = Terminal(repo, {"LABWRIGHT_HOME": str(tmp_path / "home")})
    result = inside.json("init", ".", *BY_HAND)
    assert result["problem"] == str(tmp_path / "my repo-problem")
    assert (result["ok"], result["mode"], result["metric"]["direction"]) == (True, "reported", "max")
    assert 0.8 <= result["noise"]["default"]["mean"] <= 0.89
    assert 0 < result["estimate"]["quick"]["dollars"][0] < result["estimate"]["full"]["dollars"][1]
    assert set(contents(repo)) == set(SCRIPT)
    assert set(contents(tmp_path / "my repo-problem")) == {"problem.toml", "method/train.sh"}


@pytest.mark.long
@pytest.mark.parametrize("kind", ["zip", "gztar", "git"])
def test_it_takes_an_archive_or_a_git_url_and_an_arxiv_id(tmp_path, served, kind):
    (folder, url), repo = served, save(tmp_path / "repo", SCRIPT)
    save(
        folder,
        {"pdf/2510.24815": typst.compile(b"= Scores\nOur method reaches a high accuracy on all data.")},
    )
    source = (
        f"{url}/repo.git" if kind == "git" else shutil.make_archive(folder / "repo", kind, tmp_path, "repo")
    )
    git = "git init -q && git add -A && git -c user.name=a -c user.email=a@b commit -qm a"
    serve = f"git clone -q --bare . {folder}/repo.git && git -C {folder}/repo.git update-server-info"
    subprocess.run(f"{git} && {serve}", shell=True, cwd=repo, check=True)
    terminal = Terminal(tmp_path, {"LABWRIGHT_LITERATURE": "arxiv", "LABWRIGHT_ARXIV_URL": url})
    _, said = terminal.run("init", source, *BY_HAND, "--paper", "2510.99999", status=2)
    assert "arXiv has no paper 2510.99999" in said
    assert terminal.json("init", source, *BY_HAND, "--paper", "arXiv:2510.24815")["ok"]
    made = contents(tmp_path / "repo-problem")
    assert set(made) == {"problem.toml", "paper.txt", "method/train.sh"}
    assert b"reaches a high accuracy" in made["paper.txt"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "needs a model"),
        (["--run", "true"], "also needs --metric and --direction"),
        ([*BY_HAND, "--out", "repo/problem"], "is inside the repository"),
        ([*BY_HAND, "--paper", "none.pdf"], "paper: there is no file"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, words, complaint):
    save(tmp_path / "repo", SCRIPT)
    assert complaint in Terminal(tmp_path).json("init", "repo", *words, status=2)["error"]
    assert {path.name for path in tmp_path.iterdir()} <= {"repo", "home"}
    assert set(contents(tmp_path / "repo")) == set(SCRIPT)


@pytest.mark.long
def test_a_command_that_fails_leaves_the_folder_and_shows_its_output(tmp_path):
    save(tmp_path / "repo", {"train.sh": "echo no data >&2; exit 1"})
    out, said = Terminal(tmp_path).run("init", "repo", *BY_HAND, "--json", status=1)
    assert "no data" in said and "Mend" in said
    assert os.path.isfile(json.loads(out)["problem"] + "/problem.toml")  # noqa: PTH113


def test_a_study_waits_for_approval_and_spends_nothing_more(drafting, tmp_path):
    terminal, fake = drafting
    shown, _ = terminal.run("run", "repo", "--name", "r", "--out", "out", *SMALL_FLAGS, status=3)
    for expected in (
        'heldout = ["wide"]',
        "Scorer:",
        "between seeds",
        "near: reproduced",
        "a quick study: $",
    ):
        assert expected in shown
    assert "labwright resume r --yes" in shown
    assert terminal.json("resume", "r", status=3)["problem"] == str(tmp_path / "out-problem")
    assert {role_of(request) for request in fake.requests} == {"baseline_coder"}
    assert not any(b"SECRET" in data for data in contents(terminal.home).values())
    assert set(contents(tmp_path / "repo")) == {*MONOLITH, ".env"}


@pytest.mark.long
def test_an_approved_study_ends_in_a_bundle_that_replays_and_reproduces(drafting):
    terminal, fake = drafting
    terminal.run("run", "repo", "--name", "r", "--out", "out", *SMALL_FLAGS, status=3)
    result = terminal.json("resume", "r", "--yes")
    assert (result["outcome"], result["audit"]) == ("improved", "passed")
    assert any("drafted by a model" in caveat for caveat in result["caveats"])
    for command in ("replay", "reproduce", "audit"):
        assert terminal.json(command, "out")["ok"]
    later = [each for each in fake.requests if role_of(each) != "baseline_coder"]
    for private in ("/means", "One trial."):
        assert not any(private in text for each in later for text in (each.instructions, *each.texts))


@pytest.mark.long
def test_init_writes_a_folder_that_passes_check_and_keeps_edits_to_it(drafting, tmp_path):
    terminal, _ = drafting
    result = terminal.json("init", "repo", "--name", "i", "--yes")
    assert (result["ok"], result["problem"]) == (True, str(tmp_path / "repo-problem"))
    assert len(result["draft"]["agreements"]) == 2
    assert terminal.json("replay", result["bundle"])["ok"]
    assert terminal.json("check", "repo-problem")["ok"]
    (tmp_path / "repo-problem/method/estimate.py").write_text("mine")
    terminal.run("resume", "i")
    assert (tmp_path / "repo-problem/method/estimate.py").read_text() == "mine"


@pytest.mark.long
def test_a_person_at_a_terminal_is_asked_once(drafting):
    terminal, _ = drafting
    ours, theirs = pty.openpty()
    with terminal.start("run", "repo", "--out", "out", *SMALL_FLAGS, stdin=theirs, stderr=theirs) as process:
        os.close(theirs)
        seen = b""
        with pytest.raises(OSError):  # The terminal closes with the command.
            while True:
                before, seen = seen, seen + os.read(ours, 4096)
                if seen.count(b"[y/N]") > before.count(b"[y/N]"):
                    os.write(ours, b"y\n")
        assert "improved" in process.communicate()[0]
    assert seen.count(b"[y/N]") == 1
    assert [event["type"] for event in events_in(terminal.folder / "out")].count("DraftApproved") == 1


@pytest.mark.long
async def test_a_submitted_repository_is_approved_by_an_event_or_a_field(drafting, tmp_path):
    terminal, _ = drafting
    with terminal.start("up", "--allow", tmp_path, "--json", stderr=subprocess.DEVNULL) as lab:
        try:
            client = await nats.connect(json.loads(lab.stdout.readline())["nats"])
            for run, approved in (("asked", False), ("unasked", True)):
                events = await client.subscribe(f"labwright.runs.{run}.conductor.>")

                async def next_of(kind, events=events):
                    while json.loads((await events.next_msg(60)).data)["type"] != kind:
                        pass

                submission = {"type": "ProblemSubmitted", "run": run, "source": str(tmp_path / "repo")}
                submission |= {"approved": approved, "bounds": SMALL}
                await client.publish("labwright.problems", json.dumps(submission).encode())
                await next_of("AwaitApproval")
                if not approved:
                    await asyncio.sleep(3)
                    assert not events.pending_msgs
                    await client.publish(f"labwright.runs.{run}.user.approval", b'{"type": "DraftApproved"}')
                await next_of("ExtractLimitations")
                terminal.run("cancel", run)
            await client.close()
        finally:
            lab.terminate()
