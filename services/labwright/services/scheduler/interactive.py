"""An interactive job: `run` and `score` at once, joined by two pipes, and whose fault a failure is."""

import asyncio
import os
from dataclasses import replace

from labwright.contracts.jobs import FailureKind
from labwright.contracts.problem import QUERIES, Interactive
from labwright.services.scheduler import cores
from labwright.services.scheduler.attempt import Attempt
from labwright.services.scheduler.commands import Wiring
from labwright.services.scheduler.link.labwright_link.tally import FILE, Fault, Tally
from labwright.services.scheduler.link.labwright_link.wire import READ_FD, WRITE_FD
from labwright.services.scheduler.sandbox import Mount

GRACE_SECONDS = 1.0  # For the candidate to exit by itself, once the scorer has.
SPARE_SECONDS = 60.0


async def converse(attempt: Attempt) -> None:
    limits, folder = attempt.job.limits, attempt.folder
    most = (attempt.manifest.interactive or Interactive()).max_queries
    calls, replies, stop = folder / "calls", folder / "replies", folder / "stop"
    for pipe in (calls, replies):
        os.mkfifo(pipe)
    (folder / "tally").mkdir()
    # These sizes keep a reply, once it is decoded, well within the scorer's memory.
    tally = Tally(
        max_seconds=limits.seconds,
        max_queries=-1 if most is None else most,
        max_text_bytes=(limits.memory_mb << 20) // 128,
        max_array_bytes=(limits.memory_mb << 20) // 8,
    )
    (folder / "tally" / FILE).write_bytes(bytes(tally))
    # The scorer's side holds the candidate to its limit. If both limits pass, then, the scorer was slow.
    scorer, candidate = (
        _allowed(attempt, 2 * limits.seconds),
        _allowed(attempt, 2 * limits.seconds + SPARE_SECONDS),
    )
    # Opening a pipe waits for its other end, so both sides open them in the same order.
    serving = (READ_FD, str(calls), os.O_RDONLY), (WRITE_FD, str(replies), os.O_WRONLY)
    driving = (WRITE_FD, str(calls), os.O_WRONLY), (READ_FD, str(replies), os.O_RDONLY)

    async def drive() -> None:
        await scorer.score(Mount("tally", folder / "tally", True), driving)
        await asyncio.wait([running], timeout=GRACE_SECONDS)
        stop.touch()

    async with cores.core(attempt.job.limits.cpus):
        wiring = Wiring(descriptors=serving, until=stop)
        running = asyncio.create_task(candidate.run(attempt.manifest.commands.run, wiring))
        tasks = running, asyncio.create_task(drive())
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
    attempt.ended |= candidate.ended | scorer.ended
    _settle(attempt, Tally.from_buffer_copy((folder / "tally" / FILE).read_bytes()))


def _allowed(attempt: Attempt, seconds: float) -> Attempt:
    limits = attempt.job.limits.model_copy(update={"seconds": seconds})
    return replace(attempt, shell=replace(attempt.shell, limits=limits, has_core=True))


def _settle(attempt: Attempt, tally: Tally) -> None:
    """Shares out the time, and leaves a failure only with the side that caused it."""
    ran, scored, fault = attempt.ended["run"], attempt.ended["score"], Fault(tally.fault)
    elapsed = max(ran.seconds, scored.seconds)
    # Its processor time shows what it did while the scorer was not waiting: imports, and background threads.
    own = min(elapsed, max(tally.waited_seconds, ran.cpu_seconds))
    ran, scored = replace(ran, seconds=own), replace(scored, seconds=elapsed - own)
    if fault and not ran.broke:
        ran = ran.failed(*_describe(fault, tally))
    elif scored.failure and not ran.broke:
        ran = replace(ran, exit_code=0)  # It may have died of the broken channel.
    if ran.failure and fault != Fault.REJECTED:  # Otherwise the scorer's output has the reason.
        scored = replace(scored, exit_code=0, broke=None)
    attempt.ended |= {"run": ran, "score": scored}
    attempt.values[QUERIES] = tally.queries


def _describe(fault: Fault, tally: Tally) -> tuple[FailureKind, str]:
    """In our own words only, since any role may read them."""
    sizes = f"{tally.max_text_bytes / 2**20:g} MB of JSON and {tally.max_array_bytes / 2**20:g} MB of arrays"
    reasons: dict[Fault, tuple[FailureKind, str]] = {
        Fault.ENDED: ("crash", "the candidate ended before it had answered the scorer"),
        Fault.SLOW: ("timeout", f"the candidate's calls passed their limit of {tally.max_seconds:g} seconds"),
        Fault.GARBLED: ("crash", f"the candidate sent something that is not a message of at most {sizes}"),
        Fault.GREEDY: ("queries", f"the candidate passed its limit of {tally.max_queries:,} queries"),
        Fault.REJECTED: (
            "crash",
            "the scorer rejected what the candidate returned, or passed to its function",
        ),
    }
    return reasons[fault]
