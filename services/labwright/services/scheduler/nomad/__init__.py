"""Places tasks on Nomad, in batches. A trusted wrapper on the node carries them out in the sandbox."""

import os

from labwright.infra.log import Log

SLOTS = 128  # Tasks that one replica waits for at once.


def is_chosen() -> bool:
    return bool(os.environ.get("LABWRIGHT_NOMAD"))


async def reap(log: Log) -> None:
    from labwright.services.scheduler.nomad import reaping  # Its client is slow to import.

    await reaping.reap(log)
