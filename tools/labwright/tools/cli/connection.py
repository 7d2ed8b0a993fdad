"""What the commands that use the log have in common."""

import asyncio
import os
from argparse import Namespace
from collections.abc import Awaitable, Callable
from contextlib import nullcontext

from labwright.contracts import subjects
from labwright.contracts.lifecycle import RunStarted
from labwright.contracts.settings import Allowance
from labwright.infra import control, places, telemetry
from labwright.infra.errors import BadInput, Mendable
from labwright.infra.log import Log, TransportError, open_log
from labwright.infra.server import local_server
from labwright.tools.cli.output import Result
from labwright.tools.summary import Summary, entries_of


def with_log(
    command: Callable[[Log, str], Awaitable[Result]], *, standing: bool = False, name: str = "labwright"
) -> Result:
    """Runs a command against `$LABWRIGHT_NATS`, or else the home's own server."""
    remote = os.environ.get("LABWRIGHT_NATS")
    telemetry.configure(verbose=standing, name=name)

    async def connected(url: str) -> Result:
        try:
            async with open_log(url, reconnect=bool(remote)) as log:
                return await command(log, url)
        except TransportError as error:
            raise Mendable(f"NATS failed ({error}); all recorded work is kept") from error

    with nullcontext(remote) if remote else local_server(places.home()) as url:
        return asyncio.run(connected(url))


async def starts(log: Log) -> list[RunStarted]:
    events = (entry.event for entry in await log.read(subjects.started("*")))
    return [event for event in events if isinstance(event, RunStarted)]


async def chosen_run(log: Log, run: str | None) -> str:
    """The run that was named, or else the only one, or else the only unfinished one."""
    if run is not None:
        return run
    names = [started.run for started in await starts(log)]
    if len(names) > 1:
        names = [name for name in names if not await log.last(subjects.finished(name))]
    if len(names) != 1:
        raise BadInput("name a run; `labwright runs` lists them")
    return names[0]


async def summary_of(log: Log, run: str | None) -> Summary:
    return Summary.of(await entries_of(log, await chosen_run(log, run)))


async def state_of(log: Log, started: RunStarted) -> str:
    """`stopped` is an open run on which nobody works, as after a kill."""
    gate = await control.gate_of(log, started)
    if gate.terms is None:
        return gate.state
    worker = control.worker_name(started.run if gate.terms.host == "command" else None)
    return "running" if await log.is_present(worker) else "stopped"


def allowance_from(arguments: Namespace, current: Allowance | None = None) -> Allowance:
    from labwright.infra.models import choice

    caps = {name: getattr(arguments, name) for name in ("budget", "max_job_hours", "coder")}
    modelless = current is not None and not current.models
    models = {} if modelless else choice.choose(arguments.model, current.models if current else None)
    given = {name: cap for name, cap in caps.items() if cap is not None}
    return Allowance(**{**dict(current or ()), **given, "models": models})


def optional_allowance(arguments: Namespace) -> Allowance:
    """With no `--model` and no key, it has no models."""
    from labwright.infra.models import choice

    return allowance_from(arguments, None if arguments.model or choice.has_key() else Allowance(models={}))
