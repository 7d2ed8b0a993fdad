"""Hard caps that hold across workers: work reserves its worst case by compare-and-set before it starts."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal
from weakref import WeakValueDictionary

from labwright.contracts import subjects
from labwright.contracts.settings import Allowance
from labwright.contracts.spending import LedgerUpdated
from labwright.infra.errors import Interrupted, Mendable
from labwright.infra.leases import takeover_seconds
from labwright.infra.log import Log
from labwright.infra.work import Work

_turns: WeakValueDictionary[tuple[Log, str], asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True)
class Account:
    """One capped resource of a run."""

    name: Literal["dollars", "job_seconds"]
    cap: Callable[[Allowance], float]
    shortfall: Callable[[float, float, float], str]
    bills_cut_off_work: bool

    async def balance(self, log: Log, run: str) -> tuple[LedgerUpdated, int]:
        entry = await log.last(subjects.ledger(run, self.name))
        if entry and isinstance(entry.event, LedgerUpdated):
            return entry.event, entry.sequence
        return LedgerUpdated(), entry.sequence if entry else 0

    async def reserve(self, work: Work, key: str, worst: float) -> None:
        """Waits while work in flight may still free enough. Raises `Mendable` once the cap is reached."""
        subject = subjects.ledger(work.run, self.name)
        while True:
            cap = self.cap(await work.allowance())
            async with _turn(work.log, subject):
                ledger, sequence = await self.balance(work.log, work.run)
                used = ledger.spent + ledger.lost
                if fits := key not in ledger.held and used + sum(ledger.held.values()) + worst <= cap:
                    reserved = ledger.model_copy(update={"held": {**ledger.held, key: worst}})
                    if await work.log.append(subject, reserved, after=sequence):
                        return
            if key in ledger.held:
                await self.abandon(work, key)
            elif used + worst > cap:
                raise Mendable(self.shortfall(used, worst, cap))
            elif not fits:
                await _await_change(work, subject, sequence)

    async def settle(self, work: Work, key: str, cost: float) -> None:
        """Swaps a reservation for its real cost. Settling twice changes nothing."""
        await self._release(work.log, work.run, lambda held: held == key, lambda _: cost)

    async def abandon(self, work: Work, key: str) -> None:
        """Ends the reservation of work whose cost will never be known."""
        await self._release(work.log, work.run, lambda held: held == key, lambda _: None)

    async def recover(self, log: Log, run: str, recorded: Callable[[str], float | None]) -> None:
        """Ends every reservation of a run that nobody works on, at its recorded cost where there is one."""
        await self._release(log, run, lambda _: True, recorded)

    async def _release(
        self, log: Log, run: str, chosen: Callable[[str], bool], cost_of: Callable[[str], float | None]
    ) -> None:
        async with _turn(log, subjects.ledger(run, self.name)):
            while True:
                ledger, sequence = await self.balance(log, run)
                costs = {key: cost_of(key) for key in ledger.held if chosen(key)}
                if not costs:
                    return
                unknown = sum(ledger.held[key] for key, cost in costs.items() if cost is None)
                released = LedgerUpdated(
                    spent=ledger.spent + sum(cost or 0 for cost in costs.values()),
                    lost=ledger.lost + (unknown if self.bills_cut_off_work else 0),
                    held={key: worst for key, worst in ledger.held.items() if key not in costs},
                )
                if await log.append(subjects.ledger(run, self.name), released, after=sequence):
                    return


async def _await_change(work: Work, subject: str, sequence: int) -> None:
    """In a lab it gives its slot up in time, since a dead replica's step may need that to free its share."""
    try:
        async with asyncio.timeout(takeover_seconds() if work.lease else None) as limit:
            await work.wait_for(subject, sequence)
    except TimeoutError:
        if limit.expired():
            raise Interrupted from None
        raise


def _turn(log: Log, subject: str) -> asyncio.Lock:
    """A hundred steps of one process that all raced for the account would mostly lose."""
    return _turns.setdefault((log, subject), asyncio.Lock())


DOLLARS = Account(
    "dollars",
    cap=lambda allowance: allowance.budget,
    shortfall=lambda used, worst, cap: (
        f"budget reached: ${used:.2f} of ${cap:.2f} is used, and the next model call may cost ${worst:.2f}. "
        "Resume with a higher --budget."
    ),
    bills_cut_off_work=True,
)
JOB_SECONDS = Account(
    "job_seconds",
    cap=lambda allowance: allowance.max_job_hours * 3600,
    shortfall=lambda used, worst, cap: (
        f"compute cap reached: {used / 3600:.4g} of {cap / 3600:.4g} job hours are used, and the next job "
        f"may take {worst / 3600:.4g}. Resume with a higher --max-job-hours."
    ),
    bills_cut_off_work=False,
)
