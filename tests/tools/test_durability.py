import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.commands import SMALL_FLAGS, TINY, Terminal, events_in, until
from tests.support.providers import Fault

RUN = ("run", TINY, "--model", "openai:priced", *SMALL_FLAGS)
# The command line, with the seeds' secret pinned so that two runs can be compared.
PINNED = """import secrets, sys
from labwright.tools.cli import main
secrets.token_hex = lambda n: '0' * n
sys.exit(main())"""


@pytest.fixture(autouse=True)
def priced(terminal):
    terminal.env["LABWRIGHT_PRICES"] = "openai:priced=1/2"


def descendants(pid):
    found = set()
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            found.update(map(int, children.read_text().split()))
        except OSError:  # It ended meanwhile.
            continue
    return found.union(*map(descendants, found))


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def essence(result):
    """All that a study decided and delivered, apart from timings."""
    events = events_in(result["bundle"])
    steps = sorted(
        event["log"]["subject"].split(".", 3)[3] for event in events if ".answer." in event["log"]["subject"]
    )
    return (
        result["outcome"],
        result["gain"],
        result["model_calls"],
        steps,
        Path(result["bundle"], "change.patch").read_text(),
    )


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "kills", [pytest.param(4, marks=pytest.mark.slow), pytest.param(20, marks=pytest.mark.long)]
)
def test_kills_at_random_moments_change_nothing_and_repeat_nothing(terminal, providers, kills):
    (terminal.folder / "clean").mkdir()
    pinned = {"program": (sys.executable, "-c", PINNED)}
    clean = Terminal(terminal.folder / "clean", terminal.env, **pinned).json(*RUN, "--name", "study")
    calls = len(providers.requests)
    providers.requests.clear()
    rng = random.Random(kills)
    process = Terminal(terminal.folder, terminal.env, **pinned).start(*RUN, "--name", "study")
    assert process.stderr.readline().startswith("Run study")
    for moment in sorted(rng.sample(range(calls - 3), kills)):
        until(lambda moment=moment: len(providers.requests) >= moment)
        time.sleep(rng.uniform(0, 0.25))
        family = descendants(process.pid)
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        until(lambda family=family: not any(map(alive, family)), seconds=10)
        process = terminal.start("resume", "study")
        assert process.stderr.readline().startswith("Run study")
    process.communicate()
    result = terminal.json("resume", "study")
    assert essence(result) == essence(clean)
    assert terminal.json("replay", result["bundle"])["ok"]
    # A call or a job starts with a reservation, and none may start after its result is in the log.
    done, held, starts = set(), {}, 0
    for event in events_in(result["bundle"]):
        subject = event["log"]["subject"]
        if event["type"] in ("ModelCalled", "JobFinished", "CommandFinished"):
            done.add(subject.split(".", 5)[5])
        elif event["type"] == "LedgerUpdated":
            new = event["held"].keys() - held.get(subject, ())
            assert done.isdisjoint(new)
            held[subject] = set(event["held"])
            starts += len(new) * subject.endswith("dollars")
    assert calls <= len(providers.requests) <= starts


def test_ctrl_c_pauses_and_keeps_the_call_in_flight(terminal, providers):
    providers.queue(Fault(delay=2))
    process = terminal.start(*RUN, "--name", "study", start_new_session=True)
    until(lambda: providers.requests)
    os.killpg(process.pid, signal.SIGINT)
    out, err = process.communicate()
    assert (process.returncode, "Traceback" in err) == (3, False)
    assert "labwright resume study" in out
    status = terminal.json("status")
    assert (status["state"], status["model_calls"], len(providers.requests)) == ("paused", 1, 1)
    assert terminal.json("cancel", "study")["outcome"] == "cancelled"
    assert terminal.json("replay", terminal.json("export")["bundle"])["outcome"] == "cancelled"


def test_each_cap_pauses_the_run_and_a_higher_one_continues_it(terminal, providers):
    paused = terminal.json(*RUN, "--max-job-hours", "0.0167", "--budget", "0.12", "--out", "out", status=3)
    assert "compute cap reached" in paused["reason"]
    assert 0 < paused["job_hours"] <= 0.0167
    paused = terminal.json("resume", "--max-job-hours", "1", status=3)
    assert "budget reached" in paused["reason"]
    assert 0 < paused["spent"] <= 0.12
    terminal.run("steer", paused["run"], "Prefer simple ideas.")
    finished = terminal.json("resume", "--budget", "5")
    assert (finished["outcome"], finished["bundle"]) == ("improved", str(terminal.folder / "out"))
    assert finished["model_calls"] == len(providers.requests)
    assert any("Prefer simple ideas." in request.prompt for request in providers.requests)


@pytest.mark.slow
def test_two_commands_share_a_home_and_leave_a_stopped_run_alone(terminal, providers):
    stopped = terminal.start(*RUN, "--name", "stopped")
    until(lambda: providers.requests)
    stopped.kill()
    stopped.communicate()
    before = terminal.json("status", "stopped")
    assert before["state"] == "stopped"
    # The first command starts the server and ends first, so the second must outlive it.
    first = terminal.start(*RUN, "--name", "first", "--bound", "idea_rounds=1", "--bound", "review_rounds=0")
    assert first.stderr.readline().startswith("Run first")
    second = terminal.json(*RUN, "--name", "second")
    first.communicate()
    assert (first.returncode, second["outcome"]) == (0, "improved")
    caveats = second["caveats"] + terminal.json("status", "first")["caveats"]
    assert [each for each in caveats if "opened" in each] == [
        "This lab has opened the split 2 times; each look weakens it."
    ]
    assert terminal.json("status", "stopped") == before


@pytest.mark.slow
def test_a_detached_run_survives_a_logout_and_can_be_paused(terminal, providers):
    providers.queue(Fault(delay=3))
    shell = terminal.start(
        *RUN, "--name", "away", "--detach", "--out", "out", start_new_session=True, stdout=subprocess.DEVNULL
    )
    shell.communicate()
    assert shell.returncode == 0
    with pytest.raises(ProcessLookupError):  # A logout hangs up this group, and nothing is left in it.
        os.killpg(shell.pid, signal.SIGHUP)
    assert terminal.json("status", "away")["state"] == "running"
    assert terminal.json("pause", "away")["state"] == "paused"
    terminal.run("resume", "away", "--detach")
    until((terminal.folder / "out/report.html").exists, seconds=200)
    assert terminal.json("replay", "out")["outcome"] == "improved"
