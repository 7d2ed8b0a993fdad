"""A batch as a Nomad job. It holds no text of a user's or a model's, since Nomad expands variables in it."""

import os
import re
from dataclasses import dataclass
from typing import Any, Self

from labwright.contracts.problem import Limits, Problem
from labwright.infra.errors import Mendable

PREFIX = "labwright-"
WRAPPER_MB = 384
SETUP_MB = 2048  # Any batch may be its node's first, and have to install the packages.
Json = dict[str, Any]


@dataclass(frozen=True)
class Site:
    """How the nodes run the wrapper."""

    driver: str
    target: str  # The program, or the image.
    folder: str  # On each node: `node.env`, and the cache.
    pool: str
    megahertz: int  # Of one core.
    patience: int  # Seconds, for a node that fits or for Nomad itself.

    @classmethod
    def chosen(cls) -> Self:
        driver, _, target = os.environ["LABWRIGHT_NOMAD"].partition(":")
        if driver not in ("raw_exec", "docker") or not target:
            raise Mendable("LABWRIGHT_NOMAD: give raw_exec:/path/to/labwright or docker:IMAGE.")
        if not os.environ.get("NOMAD_ADDR"):
            raise Mendable("NOMAD_ADDR: give the address of Nomad.")
        folder = os.environ.get("LABWRIGHT_NOMAD_FOLDER") or "/var/lib/labwright"
        pool = os.environ.get("LABWRIGHT_NOMAD_POOL") or "default"
        return cls(driver, target, folder, pool, _number("CORE_MHZ", 2000), _number("PATIENCE", 300))


def _number(name: str, default: int) -> int:
    given = os.environ.get(f"LABWRIGHT_NOMAD_{name}") or str(default)
    if not given.isdecimal():
        raise Mendable(f"LABWRIGHT_NOMAD_{name}: {given!r} is not a whole number.")
    return int(given)


def name_of(run: str, batch: str) -> str:
    return f"{PREFIX}{run}-{batch}"


def run_of(name: str) -> str:
    return name.removeprefix(PREFIX).rpartition("-")[0]


def resources(site: Site, problem: Problem, *, with_gpus: bool) -> Json:
    manifest, limits = problem.manifest, problem.manifest.limits
    sets_up = bool(manifest.requirements or manifest.conda or manifest.commands.setup)
    commands = 2 if problem.manifest.interactive else 1
    memory = WRAPPER_MB + max(commands * limits.memory_mb, SETUP_MB * sets_up)
    devices = [_gpus(limits)] if with_gpus else []
    return {"CPU": site.megahertz * limits.cpus, "MemoryMB": memory, "Devices": devices}


def job(site: Site, run: str, batch: str, problem: Problem, needs: Json, priority: int) -> Json:
    arguments = ["node", "--folder", site.folder, "--", run, batch]
    config: Json = {"command": site.target, "args": arguments}
    if site.driver == "docker":
        if odd := [each.path for each in problem.data.values() if "${" in each.path]:
            raise Mendable(f"Nomad cannot mount {odd[0]}, since it would expand the name.")
        mounts = {site.folder: False, **{each.path: True for each in problem.data.values()}}
        config = {
            "image": site.target,
            "args": arguments,
            # The sandbox mounts its own /proc, which Docker allows no other way through its API.
            "privileged": True,
            "mount": [
                {"type": "bind", "source": path, "target": path, "readonly": fixed}
                for path, fixed in mounts.items()
            ],
        }
    group = {
        "Name": "batch",
        # The scheduler retries, since only it knows which tasks are done.
        "RestartPolicy": {"Attempts": 0, "Mode": "fail"},
        "ReschedulePolicy": {"Attempts": 0, "Unlimited": False},
        "Tasks": [{"Name": "node", "Driver": site.driver, "Config": config, "Resources": needs}],
    }
    name = name_of(run, batch)
    return {
        "ID": name,
        "Name": name,
        "Type": "batch",
        "Priority": priority,
        "Datacenters": ["*"],
        "NodePool": site.pool,
        "TaskGroups": [group],
    }


def _gpus(limits: Limits) -> Json:
    constraints = []
    if limits.gpu_model:
        pattern = "(?i)" + re.sub(r"[^A-Za-z0-9]", ".", limits.gpu_model)
        constraints.append({"LTarget": "${device.model}", "Operand": "regexp", "RTarget": pattern})
    if limits.gpu_memory_mb:
        least = f"{limits.gpu_memory_mb} MiB"
        constraints.append({"LTarget": "${device.attr.memory}", "Operand": ">=", "RTarget": least})
    return {"Name": "nvidia/gpu", "Count": limits.gpus, "Constraints": constraints}
