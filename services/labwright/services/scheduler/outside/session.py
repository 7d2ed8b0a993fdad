"""One session: an agent's process, from its prompt to its last message."""

import asyncio
import importlib
import shlex
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, cast

from labwright.contracts import subjects
from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import cases_of, job_for
from labwright.contracts.problem import Limits
from labwright.contracts.steps.agents import AgentAsked, AgentEnding, AgentFinished, RunAgent
from labwright.infra import coders, snapshots
from labwright.infra.errors import BadInput, Interrupted, StepError
from labwright.infra.text import clipped
from labwright.infra.work import GATE_POLL_SECONDS, Work
from labwright.services.scheduler import cores
from labwright.services.scheduler.attempt import Attempt
from labwright.services.scheduler.commands import Ended, Wiring
from labwright.services.scheduler.door import door, through_door
from labwright.services.scheduler.executor import Executor
from labwright.services.scheduler.outside.channel import AgentFailed, Channel, Transcript, open_channel
from labwright.services.scheduler.outside.courier import Courier
from labwright.services.scheduler.outside.live_folder import LiveFolder
from labwright.services.scheduler.sandbox import Mount

SECONDS, RUNS, MEMORY_MB = 1800, 3, 2048
LAST_WORDS_SECONDS = 2
SAID_CHARACTERS = 40_000
CLIENTS = {coders.CLAUDE_CODE: "claude_code", coders.ACP: "acp_client"}
# Where an agent looks for each provider's address, key and model, and how that address ends.
SETTINGS = {
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_MODEL", ""),
    "google": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "GEMINI_MODEL", ""),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL", "/v1"),
}


class Client(Protocol):
    """Each protocol's module. They are imported on use, since their libraries are extras."""

    ARGUMENTS: Sequence[str]
    VARIABLES: dict[str, str]

    async def converse(
        self, channel: Channel, transcript: Transcript, instructions: str, prompt: str
    ) -> str: ...


def limits_for(run: Limits) -> Limits:
    """Room for the agent itself, and for it to run the method a few times."""
    return run.model_copy(
        update={"seconds": SECONDS + RUNS * run.seconds, "memory_mb": MEMORY_MB + run.memory_mb}
    )


async def hold(work: Work, request: RunAgent, executor: Executor) -> AgentFinished:
    problem, transcript = work.problem, Transcript()
    case = cases_of(problem.manifest.splits, "scratch")[0]
    job = job_for(problem, request.environment, request.workspace, "scratch", case, 0)
    files = await snapshots.listing(work.artifacts, request.workspace)
    async with executor.attempt(job) as attempt:
        if failure := attempt.failure:
            raise StepError(f"the agent has no input, because `prepare` failed ({failure.kind})")
        workspace = LiveFolder(work.artifacts, attempt.folder / "run/work", request.workspace, files)
        # The core comes first, so that no client gives up on an agent that still waits for one.
        async with cores.core():
            await work.allowance()
            attempt.shell = replace(attempt.shell, limits=limits_for(job.limits), has_core=True)
            ending, said = await _run(work, request, attempt, Courier(work, workspace, transcript))
        try:
            await workspace.last_snapshot()
        except BadInput as error:
            ending, said = "failed", f"its latest changes to the code folder were undone, because {error}"
        text = "".join(transcript.entries)
        return await _finished(work, request, ending, said, workspace.latest, text, attempt.seconds)


async def cut_off(work: Work, request: RunAgent, asked: Sequence[AgentAsked]) -> AgentFinished:
    text = "".join([await work.artifacts.text(each.transcript) for each in asked])
    workspace, seconds = (asked[-1].workspace, asked[-1].seconds) if asked else (request.workspace, 0)
    return await _finished(work, request, "stopped", "", workspace, text, seconds)


async def _run(work: Work, request: RunAgent, attempt: Attempt, courier: Courier) -> tuple[AgentEnding, str]:
    program = coders.program_of(request.coder)
    module = f"{__package__}.{CLIENTS[coders.kind_of(request.coder)]}"
    client = cast(Client, await asyncio.to_thread(importlib.import_module, module))
    instructions, prompt = [
        await work.artifacts.text(each) for each in (request.instructions, request.prompt)
    ]
    brief, stop = attempt.folder / "brief", attempt.folder / "stop"
    brief.write_text(instructions, encoding="utf-8")
    mounts = [Mount(name, source) for name, source in {**program.mounts, "brief": brief}.items()]
    async with door(courier.visit) as way_out, open_channel(attempt.folder) as channel:
        wiring = Wiring(descriptors=channel.descriptors, until=stop, mounts=(way_out, *mounts))
        return await _supervise(
            attempt.run(through_door(_command(program, client, request.model)), wiring),
            client.converse(channel, courier.transcript, instructions, prompt),
            _until_unwanted(work, courier),
            stop,
        )


def _command(program: coders.Program, client: Client, model: str) -> str:
    provider, _, name = model.partition(":")
    url, key, chosen, suffix = SETTINGS[provider]
    variables = {**client.VARIABLES, key: "held-by-the-proxy", chosen: name}
    words = [*(f"{name}={value}" for name, value in variables.items()), *program.words, *client.ARGUMENTS]
    return f'exec env {url}="$LABWRIGHT_DOOR_URL{suffix}" {shlex.join(words)}'


async def _supervise(
    running: Coroutine[Any, Any, Ended],
    talking: Coroutine[Any, Any, str],
    watching: Coroutine[Any, Any, None],
    stop: Path,
) -> tuple[AgentEnding, str]:
    """Ends the process, the conversation and the watch as soon as one of them ends."""
    process, talk, watch = (
        asyncio.create_task(running),
        asyncio.create_task(talking),
        asyncio.create_task(watching),
    )
    tasks: list[asyncio.Task[Any]] = [process, talk, watch]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        stop.touch()
        ended = await process
        if not watch.done():
            await asyncio.wait([talk], timeout=LAST_WORDS_SECONDS)
        if talk.done() and talk.exception() is None:
            return "finished", talk.result()
        if watch.done():
            watch.result()
            return "stopped", ""
        # Whatever a library raises on what the agent sent it is the agent's failure.
        error = talk.exception() if talk.done() else AgentFailed(f"it exited with status {ended.exit_code}")
        cause = str(error) if isinstance(error, AgentFailed) else repr(error)
        return "failed", f"{cause}\n{clipped(ended.output, 2000)}".strip()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _until_unwanted(work: Work, courier: Courier) -> None:
    """Returns on a pause, a cancel or a dismissal, or once another worker has given the session up."""
    answer = subjects.answer(work.run, work.service, work.step)
    with suppress(Interrupted):
        while not courier.dismissed.is_set() and not await work.log.last(answer):
            await work.allowance()
            with suppress(TimeoutError):
                await asyncio.wait_for(courier.dismissed.wait(), GATE_POLL_SECONDS)
        if courier.fault:
            raise courier.fault


async def _finished(
    work: Work, request: RunAgent, ending: AgentEnding, said: str, code: Snapshot, text: str, seconds: float
) -> AgentFinished:
    artifacts = work.artifacts
    return AgentFinished(
        ending=ending,
        said=said[-SAID_CHARACTERS:].encode(errors="replace").decode(),
        workspace=code,
        transcript=await artifacts.put(text),
        diff=await artifacts.put(await snapshots.diff(artifacts, request.workspace, code)),
        seconds=seconds,
    )
