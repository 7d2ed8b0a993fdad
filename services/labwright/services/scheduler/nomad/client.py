"""Nomad's API. python-nomad's types and errors go no further than this module."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import nomad
from nomad.api import exceptions

from labwright.infra.errors import Mendable
from labwright.services.scheduler.nomad.specification import PREFIX, Json

TIMEOUT_SECONDS = 20


class Unreachable(Exception):
    """Nomad gave no answer, so what it is doing is unknown."""


class _Missing(Unreachable):
    """Of a job, that Nomad does not have it. Otherwise the address is wrong."""


@dataclass(frozen=True)
class Standing:
    """`queued` waits for a busy node, and `unplaceable` for one that does not exist."""

    state: Literal["running", "queued", "unplaceable", "over"]
    reason: str = ""


class Client:
    def __init__(self, pool: str) -> None:
        self._pool = pool
        # The library checks no certificate unless it is told to.
        self._api = nomad.Nomad(timeout=TIMEOUT_SECONDS, verify=os.environ.get("NOMAD_CACERT") or True)

    async def register(self, job: Json) -> None:
        """Registering the same job again changes nothing."""
        await self._call(lambda: self._api.job.register_job(job["ID"], {"Job": job}))

    async def stop(self, name: str) -> None:
        with suppress(_Missing):
            await self._call(lambda: self._api.job.deregister_job(name))

    async def unfinished(self) -> list[str]:
        jobs = await self._call(lambda: self._api.jobs.get_jobs(PREFIX, filter_='Status != "dead"'))
        return [job["ID"] for job in jobs if not job["Stop"]]

    async def has_gpus(self) -> bool:
        return any(each["Type"] == "gpu" for node in await self._nodes() for each in node["Devices"] or ())

    async def standing(self, name: str) -> Standing:
        """A stopped job reads as complete, so no state means success: only the node's own outcome does."""
        try:
            if allocations := await self._call(lambda: self._api.job.get_allocations(name)):
                return _of_allocation(max(allocations, key=lambda each: each["CreateIndex"]))
            job = await self._call(lambda: self._api.job.get_job(name))
            evaluations = await self._call(lambda: self._api.job.get_evaluations(name))
        except _Missing:
            return Standing("over", "Nomad does not have the job")
        if job["Stop"]:
            return Standing("over", "the job was stopped")
        failed = [each for each in evaluations if each.get("FailedTGAllocs")]
        if not failed:
            return Standing("running")
        (failure,) = max(failed, key=lambda each: each["ModifyIndex"])["FailedTGAllocs"].values()
        if not failure["NodesExhausted"]:
            filtered = (f"{why} on {count}" for why, count in (failure["ConstraintFiltered"] or {}).items())
            return Standing(
                "unplaceable",
                f"{', '.join(filtered)} of its nodes" if failure["ConstraintFiltered"] else "it has no node",
            )
        needs = job["TaskGroups"][0]["Tasks"][0]["Resources"]
        if not any(
            node["MemoryMB"] >= needs["MemoryMB"] and node["CPU"] >= needs["CPU"]
            for node in await self._nodes()
        ):
            return Standing("unplaceable", f"no node has {needs['MemoryMB']} MB and {needs['CPU']} MHz")
        return Standing("queued", ", ".join(failure["DimensionExhausted"] or ["room"]))

    async def _nodes(self) -> list[Json]:
        """What each node that could take a job has to give."""
        return [
            {
                "MemoryMB": has["Memory"]["MemoryMB"] - (kept["Memory"]["MemoryMB"] if kept else 0),
                "CPU": has["Cpu"]["CpuShares"] - (kept["Cpu"]["CpuShares"] if kept else 0),
                "Devices": has["Devices"],
            }
            for node in await self._call(lambda: self._api.nodes.get_nodes(resources=True))
            if (node["Status"], node["SchedulingEligibility"]) == ("ready", "eligible")
            if self._pool in ("all", node["NodePool"])
            for has, kept in [(node["NodeResources"], node.get("ReservedResources"))]
        ]

    async def _call(self, request: Callable[[], Any]) -> Any:
        try:
            return await asyncio.to_thread(request)
        except exceptions.URLNotFoundNomadException as error:
            raise _Missing from error
        except exceptions.URLNotAuthorizedNomadException as error:
            raise Mendable(
                "Nomad refuses NOMAD_TOKEN. It must submit and read jobs, and read nodes."
            ) from error
        except exceptions.BadRequestNomadException as error:
            raise Mendable(f"Nomad refuses the job: {error.nomad_resp.text:.500}") from error
        except (exceptions.BaseNomadException, ValueError) as error:
            said = getattr(error, "nomad_resp", error)
            raise Unreachable(f"{getattr(said, 'text', said)!s:.300}") from error


def _of_allocation(allocation: Json) -> Standing:
    if (status := allocation["ClientStatus"]) in ("pending", "running"):
        return Standing("running")
    if allocation["DesiredStatus"] != "run" or status in ("lost", "unknown"):
        return Standing("over", "the job was stopped" if status == "complete" else "its node was lost")
    events = [event for task in (allocation["TaskStates"] or {}).values() for event in task["Events"]]
    telling = [
        each["DisplayMessage"] for each in events if each["Type"] == "Terminated" or "Fail" in each["Type"]
    ]
    return Standing(
        "over", f"{' '.join(telling) or status} (`nomad alloc logs -stderr {allocation['ID'][:8]}`)"
    )
