"""Where events live: `labwright.runs.<run>.<publisher>.<kind>[.<rest>]`."""

PROBLEMS = "labwright.problems"
STREAM_SUBJECTS = [PROBLEMS, *(f"labwright.{part}.>" for part in ("runs", "heldout", "memory", "lab"))]
USER = "user"
UNNAMED_RUN = "_unnamed"  # Takes the rejections of submissions that have no usable run name.


def generation(first: str, number: int) -> str:
    """The name of a later generation's run."""
    return f"{first[:59]}-g{number}"


def everything(run: str) -> str:
    return f"labwright.runs.{run}.>"


def started(run: str) -> str:
    return f"labwright.runs.{run}.conductor.started"


def rejected(run: str) -> str:
    return f"labwright.runs.{run}.conductor.rejected"


def finished(run: str) -> str:
    return f"labwright.runs.{run}.conductor.finished"


def control(run: str, publisher: str) -> str:
    return f"labwright.runs.{run}.{publisher}.control"


def guidance(run: str) -> str:
    return f"labwright.runs.{run}.{USER}.guidance"


def ledger(run: str, account: str) -> str:
    return f"labwright.runs.{run}.ledger.{account}"


def request(run: str, publisher: str, service: str, step: str) -> str:
    return f"labwright.runs.{run}.{publisher}.ask.{service}.{step}"


def answer(run: str, service: str, step: str) -> str:
    return f"labwright.runs.{run}.{service}.answer.{step}"


def note(run: str, step: str) -> str:
    return f"labwright.runs.{run}.conductor.note.{step}"


def call(run: str, service: str, call_id: str) -> str:
    return f"labwright.runs.{run}.{service}.call.{call_id}"


def relay_request(run: str, service: str, call_id: str) -> str:
    return f"labwright.runs.{run}.{service}.relay.{call_id}"


def relay_reply(run: str, call_id: str) -> str:
    return f"labwright.runs.{run}.{USER}.reply.{call_id}"


def agent_requests(run: str, step: str) -> str:
    return f"labwright.runs.{run}.scheduler.agent.{step}"


def agent_session(run: str, step: str) -> str:
    """Matches an outside agent's requests, and the answer that ends its session."""
    return f"labwright.runs.{run}.scheduler.*.{step}"


def agent_response(run: str, call_id: str) -> str:
    return f"labwright.runs.{run}.coding.proxy.{call_id}"


def heldout(split_key: str, run: str) -> str:
    return f"labwright.heldout.{split_key}.{run}"


def recalled(run: str, service: str, key: str) -> str:
    return f"labwright.runs.{run}.{service}.recall.{key}"


def memory(project: str) -> str:
    return f"labwright.memory.{project}.>"


def learned(project: str, lesson: str) -> str:
    return f"labwright.memory.{project}.learned.{lesson}"


def forgotten(project: str, lesson: str) -> str:
    return f"labwright.memory.{project}.forgotten.{lesson}"


def queries(worker: str) -> str:
    """Not stored: the memory service of a live lab or command answers here."""
    return f"labwright.recall.{worker}"


def poison(service: str) -> str:
    return f"labwright.lab.poison.{service}"


def deleted(run: str) -> str:
    return f"labwright.lab.deleted.{run}"


def shared(*parts: str) -> str:
    """No part of the log: only the latest value is kept, and losing it loses no work."""
    return ".".join(("labwright.shared", *parts))


def output(run: str, step: str) -> str:
    """Not stored: what a job prints, as it runs."""
    return f"labwright.output.{run}.{step}"


def presence(worker: str) -> str:
    """Not stored: a live lab or command answers requests here."""
    return f"labwright.presence.{worker}"


def split(subject: str) -> tuple[str, str, str, str]:
    """The run, publisher, kind and step (or call id) of a run's subject."""
    run, publisher, kind, rest = [*subject.split(".", 5)[2:], "", "", "", ""][:4]
    return run, publisher, kind, rest.partition(".")[2] if kind == "ask" else rest
