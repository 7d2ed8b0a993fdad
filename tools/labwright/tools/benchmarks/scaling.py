"""Steps a second with 1, 2 and 4 replicas of one service, while a model's latency is the bottleneck.

Run it with `python -m labwright.tools.benchmarks.scaling [LATENCY_SECONDS [SLOTS]]`. Each replica is
`labwright serve ideation` in a process of its own, and each step is one paid call to a server on loopback.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from labwright.contracts import subjects
from labwright.contracts.lifecycle import Question
from labwright.contracts.settings import ROLES, Allowance, Settings
from labwright.contracts.steps.research import ReadGoal
from labwright.infra import snapshots
from labwright.infra.log import Log, open_log
from labwright.infra.server import local_server
from labwright.services.conductor.intake import first_event

MODEL, RUNS, ROUNDS = "openai:slow", 4, 6
MESSAGE = {"role": "assistant", "content": json.dumps({"question_back": "Which task?", "topic": None})}
REPLY = {
    **{"id": "1", "object": "chat.completion", "created": 0, "model": "slow"},
    "choices": [{"index": 0, "message": MESSAGE, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
}


class _Model(BaseHTTPRequestHandler):
    latency = 0.0

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        time.sleep(self.latency)
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(REPLY).encode())

    def log_message(self, *_: object) -> None:
        return None


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


async def _batch(log: Log, name: str, steps: int) -> float:
    """The seconds from the first request to the last answer."""
    question = Question(
        goal="Why?", data={}, outline="", folder=await snapshots.from_files(log.artifacts, {})
    )
    terms = {"settings": Settings(), "allowance": Allowance(models=dict.fromkeys(ROLES, MODEL), budget=1000)}
    for run in (f"{name}{n}" for n in range(RUNS)):
        started = first_event(run=run, host="lab", secret=run, problem=None, question=question, **terms)
        await log.once(subjects.started(run), started)
    places, began = [(f"{name}{n % RUNS}", f"goal.{n}") for n in range(steps)], time.monotonic()
    for run, step in places:
        await log.once(subjects.request(run, "conductor", "ideation", step), ReadGoal())
    for run, step in places:
        answer = (await log.first(subjects.answer(run, "ideation", step))).event
        assert answer.type == "GoalRead", answer
    return time.monotonic() - began


async def _measure(url: str, slots: int) -> float:
    async with open_log(url) as log:
        await _batch(log, "warm", slots)  # Each replica imports its model's library.
        return ROUNDS * slots / await _batch(log, "timed", ROUNDS * slots)


def throughput(replicas: int, latency: float, slots: int) -> float:
    _Model.latency = latency
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        url, model = (
            stack.enter_context(local_server(Path(home))),
            stack.enter_context(_Server(("127.0.0.1", 0), _Model)),
        )
        threading.Thread(target=model.serve_forever, daemon=True).start()
        stack.callback(model.shutdown)
        env = {"PATH": os.defpath, "HOME": home, "LABWRIGHT_NATS": url, "LABWRIGHT_PRICES": f"{MODEL}=1/1"}
        env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{model.server_port}/v1"
        line = [sys.executable, "-m", "labwright.tools", "serve", "ideation", "--json", f"--slots={slots}"]
        for _ in range(replicas):
            replica = stack.enter_context(
                subprocess.Popen(line, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            )
            stack.callback(replica.terminate)
            assert replica.stdout and replica.stdout.readline()
        return asyncio.run(_measure(url, replicas * slots))


def main(latency: float = 5, slots: float = 16) -> None:
    print("| Replicas | Steps a second | Of what the latency allows | Times one replica |")
    rates = {}
    for replicas in (1, 2, 4):
        rates[replicas] = rate = throughput(replicas, latency, int(slots))
        print(
            f"| {replicas} | {rate:.2f} | {rate * latency / replicas / slots:.0%} | {rate / rates[1]:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
