"""Stops the Nomad jobs of runs that are over, whether or not anybody was waiting for them."""

import asyncio
import re
from contextlib import suppress

from labwright.contracts import subjects
from labwright.contracts.lifecycle import RUN_NAME
from labwright.infra.errors import Mendable
from labwright.infra.log import Log, TransportError
from labwright.services.scheduler.nomad import records, specification
from labwright.services.scheduler.nomad.client import Client, Unreachable

EVERY_SECONDS = 5


async def reap(log: Log) -> None:
    with suppress(Mendable):  # The first step to be placed says what is wrong.
        client = Client(specification.Site.chosen().pool)
        try:
            while True:
                await asyncio.sleep(EVERY_SECONDS)
                await _once(log, client)
        finally:
            await _once(log, client)


async def _once(log: Log, client: Client) -> None:
    with suppress(Unreachable, Mendable, TransportError):
        for name in await client.unfinished():
            run, batch = specification.run_of(name), name.rpartition("-")[2]
            if not (
                re.fullmatch(RUN_NAME, run) and batch.isalnum() and await log.last(subjects.finished(run))
            ):
                continue
            if (await records.order(log.streams, run, batch).read())[0]:  # Otherwise it is another lab's.
                await client.stop(name)
