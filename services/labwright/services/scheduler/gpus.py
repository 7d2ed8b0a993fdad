"""Hands out the GPUs that the user allows, each to one job at a time among all who share the cache."""

import asyncio
import os
import subprocess
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from labwright.contracts.problem import Limits
from labwright.infra import locks, places
from labwright.infra.errors import Mendable

DEVICES = Path("/dev")
SHARED_DEVICES = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")
# The driver's library looks here to see that its kernel modules are loaded.
MODULES = (Path("/sys/module/nvidia"), Path("/sys/module/nvidia_uvm"))
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Card:
    index: str
    uuid: str
    minor: str
    model: str
    memory_mb: int

    def fits(self, limits: Limits) -> bool:
        return (
            limits.gpu_model or ""
        ).lower() in self.model.lower() and self.memory_mb >= limits.gpu_memory_mb


def allowed() -> list[Card]:
    named = os.environ.get("LABWRIGHT_GPUS", os.environ.get("CUDA_VISIBLE_DEVICES", ""))
    names = [name for name in named.replace(",", " ").split() if name.lower() not in ("-1", "none")]
    cards = _installed() if names else ()
    if names == ["all"]:
        return list(cards)
    if unknown := [name for name in names if not any(name in (each.index, each.uuid) for each in cards)]:
        raise Mendable(f"this machine has no GPU {unknown[0]}. Set LABWRIGHT_GPUS from `nvidia-smi -L`.")
    return [each for each in cards if each.index in names or each.uuid in names]


@asynccontextmanager
async def borrowed(limits: Limits) -> AsyncIterator[tuple[Card, ...]]:
    """All at once or none, so that two jobs never hold a part each."""
    cards = await asyncio.to_thread(allowed) if limits.gpus else []
    if not cards and (limits.gpu_optional or not limits.gpus):
        yield ()
        return
    if len(fitting := [each for each in cards if each.fits(limits)]) < limits.gpus:
        have = ", ".join(f"{each.model} with {each.memory_mb} MB" for each in cards) or "none"
        raise Mendable(
            f"a job needs {described(limits)}, and the GPUs allowed are: {have}. "
            "Allow some with LABWRIGHT_GPUS=0,1 or LABWRIGHT_GPUS=all, then resume."
        )
    while True:
        with ExitStack() as held:
            taken: list[Card] = []
            for card in fitting:
                with suppress(BlockingIOError):
                    if len(taken) < limits.gpus:
                        held.enter_context(locks.hold(places.cache() / "gpus" / card.uuid, wait=False))
                        taken.append(card)
            if len(taken) == limits.gpus:
                yield tuple(taken)
                return
        await asyncio.sleep(POLL_SECONDS)


def described(limits: Limits) -> str:
    memory = f" with {limits.gpu_memory_mb} MB" * bool(limits.gpu_memory_mb)
    model = f"{limits.gpu_model} " if limits.gpu_model else ""
    return f"{limits.gpus} {model}GPU{'s' * (limits.gpus > 1)}{memory}"


def walls(cards: Sequence[Card]) -> list[str]:
    """bubblewrap's arguments that show these cards, and no other."""
    if not cards:
        return []
    names = (*(f"nvidia{each.minor}" for each in cards), *SHARED_DEVICES)
    devices = (("--dev-bind-try", str(DEVICES / name), f"/dev/{name}") for name in names)
    modules = (("--ro-bind-try", str(path), str(path)) for path in MODULES)
    return [word for words in (*devices, *modules) for word in words]


@cache
def _installed() -> tuple[Card, ...]:
    try:
        said = subprocess.run(["nvidia-smi", "-q", "-x"], capture_output=True, check=True, timeout=60).stdout
        return tuple(
            Card(
                index=str(index),
                uuid=gpu.findtext("uuid", ""),
                minor=gpu.findtext("minor_number", ""),
                model=gpu.findtext("product_name", ""),
                memory_mb=int("".join(filter(str.isdecimal, gpu.findtext("fb_memory_usage/total", ""))) or 0),
            )
            for index, gpu in enumerate(ElementTree.fromstring(said).iterfind("gpu"))
        )
    except (OSError, subprocess.SubprocessError, ElementTree.ParseError) as error:
        raise Mendable(
            f"the GPUs cannot be listed with nvidia-smi ({error}). Set LABWRIGHT_GPUS=none."
        ) from error
