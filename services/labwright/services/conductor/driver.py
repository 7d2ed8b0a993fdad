"""Publishes what each run's protocol finds due."""

import asyncio
from collections import defaultdict
from contextlib import suppress

import structlog

from labwright.contracts import subjects
from labwright.contracts.base import Request
from labwright.contracts.lifecycle import RunStarted
from labwright.infra import control, tracing
from labwright.infra.entries import Entry
from labwright.infra.errors import Interrupted
from labwright.infra.leases import takeover_seconds
from labwright.infra.log import IMPORTED, Log, TransportError
from labwright.infra.worker import Scope
from labwright.services.conductor import generations
from labwright.services.conductor.engine import Diverged
from labwright.services.conductor.state import RunState

TRIGGERS = ("started", "answer", "control")

logger = structlog.get_logger()


class Driver:
    """Any replica can take any event, since each decides from the log and publishes a step only once."""

    def __init__(self, log: Log, scope: Scope) -> None:
        self.log = log
        self.scope = scope
        self._states: dict[str, RunState] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._decided_through: dict[str, int] = {}

    async def take(self, entry: Entry) -> None:
        if entry.kind in TRIGGERS and IMPORTED not in entry.headers:
            async with self._turns[entry.run]:
                if entry.sequence > self._decided_through.get(entry.run, 0):
                    await self._await_readable(entry)
                    await self.drive(entry.run)

    async def sweep(self, _: Log) -> None:
        """Forgets the runs that another replica has closed, and makes up for a trigger that went astray."""
        while True:
            await asyncio.sleep(2 * takeover_seconds())
            for run in list(self._states):
                with suppress(TransportError):
                    async with self._turns[run]:
                        await self.drive(run)

    async def _await_readable(self, entry: Entry) -> None:
        """In a cluster, one server may deliver an entry before the one that answers our reads has it."""
        for pause in (0.01, 0.1, 0.5):
            if await self.log.next(entry.subject, entry.sequence - 1):
                return
            await asyncio.sleep(pause)
        raise Interrupted

    async def drive(self, run: str) -> None:
        state = self._states.get(run) or await self._load(run)
        if state is None:
            return
        await self._catch_up(state)
        through = state.sequence
        gate = await control.gate_of(self.log, state.started)
        if state.finished or not self.scope.covers(gate) or not await self._exists(state):
            self._states.pop(run, None)
        elif state.cancelled or not state.paused:
            try:
                with tracing.within(state.started, "conductor"):
                    await self._publish(state, gate)
            except TransportError:
                raise
            except Diverged as error:
                advice = f"Resume it with labwright {state.started.release}, which started it."
                await control.pause(
                    self.log, state.started, "conductor", f"the run diverges at {error}. {advice}"
                )
            except Exception as error:
                logger.exception("the protocol failed", run=run)
                await control.pause(self.log, state.started, "conductor", f"a fault in labwright: {error!r}")
        self._decided_through[run] = through

    async def _publish(self, state: RunState, gate: control.Gate) -> None:
        run = state.started.run
        while not state.cancelled and not state.paused and (due := state.decide().due):
            for step, event in due.items():
                if isinstance(event, Request):
                    await self.log.once(subjects.request(run, "conductor", event.service, step), event)
                else:
                    await self.log.once(subjects.note(run, step), event)
            await self._catch_up(state)
        if closing := state.closing():
            if closing.outcome == "improved" and len(state.started.lineage) + 1 < state.started.generations:
                # First, so that no crash can leave a finished run without its successor.
                await generations.succeed(self.log, run, gate.terms or state.started, state.history)
            if await self.log.once(subjects.finished(run), closing) and (
                first := await self.log.last(subjects.started(run))
            ):
                tracing.close(state.started, first.time, closing)
            self._states.pop(run, None)

    async def _load(self, run: str) -> RunState | None:
        first = await self.log.last(subjects.started(run))
        if first is None or not isinstance(first.event, RunStarted):
            return None
        gate = await control.gate_of(self.log, first.event)
        if gate.state == "finished" or not self.scope.covers(gate):
            return None
        state = RunState(first.event)
        for entry in await self.log.read(subjects.everything(run), first.sequence - 1):
            state.add(entry)
        return self._states.setdefault(run, state)

    async def _exists(self, state: RunState) -> bool:
        """Another replica may have closed it, and a person may then have deleted it."""
        return not await self.log.last(subjects.deleted(state.started.run))

    async def _catch_up(self, state: RunState) -> None:
        while entry := await self.log.next(subjects.everything(state.started.run), state.sequence):
            state.add(entry)
