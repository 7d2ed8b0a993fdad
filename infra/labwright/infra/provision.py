"""The streams that a lab keeps in NATS. Whoever connects first makes them."""

import os
from contextlib import suppress
from functools import partial

from nats.js import api
from nats.js.errors import NotFoundError

from labwright.contracts import subjects
from labwright.infra.errors import BadInput, Mendable
from labwright.infra.streams import Streams

LOG = "LABWRIGHT"
SHARED = "LABWRIGHT_SHARED"
ARTIFACTS, PACKS, UPLOADS = "labwright", "labwright-packs", "labwright-uploads"
LITERATURE = "labwright-literature"
OLDEST_FOR_CLUSTERS = (2, 10)
WEEK = 7 * 24 * 3600


def objects(bucket: str) -> str:
    return f"OBJ_{bucket}"


def wanted() -> list[api.StreamConfig]:
    def bucket(name: str, max_age: int = 0) -> api.StreamConfig:
        """As NATS's clients make an object store."""
        return api.StreamConfig(
            name=objects(name),
            subjects=[f"$O.{name}.C.>", f"$O.{name}.M.>"],
            max_age=max_age,
            discard=api.DiscardPolicy.NEW,
            allow_rollup_hdrs=True,
            allow_direct=True,
        )

    return [
        api.StreamConfig(name=LOG, subjects=subjects.STREAM_SUBJECTS, deny_delete=True),
        api.StreamConfig(
            name=SHARED, subjects=[subjects.shared(">")], max_msgs_per_subject=1, max_age=4 * WEEK
        ),
        api.StreamConfig(
            name=f"KV_{LITERATURE}",
            subjects=[f"$KV.{LITERATURE}.>"],
            max_msgs_per_subject=1,
            max_age=WEEK,
            discard=api.DiscardPolicy.NEW,
            allow_rollup_hdrs=True,
            deny_delete=True,
        ),
        bucket(ARTIFACTS),
        bucket(PACKS),
        bucket(UPLOADS, WEEK),
    ]


async def provision(streams: Streams) -> None:
    """Makes what is missing, and adds the subjects that an earlier release's streams lack."""
    jetstream, (log, *others) = streams.jetstream, wanted()

    async def found(config: api.StreamConfig) -> api.StreamConfig | None:
        with suppress(NotFoundError):
            return (await streams.patiently(partial(jetstream.stream_info, config.name or ""))).config
        return None

    present = await found(log)
    server = streams.client.connected_server_version
    copies = present.num_replicas or 1 if present else _replicas(streams)
    if copies > 1 and (server.major, server.minor) < OLDEST_FOR_CLUSTERS:
        raise Mendable(
            f"a cluster needs NATS 2.10 or later, and this is {server.major}.{server.minor}: "
            "after a restart, its copies of the log can differ"
        )
    if present and set(subjects.STREAM_SUBJECTS) <= set(present.subjects or ()):
        return
    for config in (*others, log):  # The log comes last, so that it vouches for the others.
        if not await found(config):
            await streams.patiently(partial(jetstream.add_stream, config, num_replicas=_replicas(streams)))
    if present:
        await streams.patiently(partial(jetstream.update_stream, present, subjects=log.subjects))


async def add_copies(streams: Streams) -> None:
    """For a lab that was made with fewer than it is now told to keep."""
    for config in wanted() if os.environ.get("LABWRIGHT_NATS_REPLICAS") else ():
        found = (await streams.patiently(partial(streams.jetstream.stream_info, config.name or ""))).config
        if (found.num_replicas or 1) < _replicas(streams):
            await streams.patiently(
                partial(streams.jetstream.update_stream, found, num_replicas=_replicas(streams))
            )


def _replicas(streams: Streams) -> int:
    given = os.environ.get("LABWRIGHT_NATS_REPLICAS") or ("3" if streams.is_clustered else "1")
    if given not in ("1", "3", "5"):
        raise BadInput(f"LABWRIGHT_NATS_REPLICAS: give 1, 3 or 5 copies of each stream, and not {given!r}")
    return int(given)
