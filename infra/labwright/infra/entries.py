"""An event as the log holds it, and the hash chain that seals a run."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from labwright.contracts import subjects
from labwright.contracts.base import Event
from labwright.contracts.codec import decode
from labwright.contracts.lifecycle import Ending, RunFinished

GENESIS = "0" * 64


@dataclass(frozen=True)
class Entry:
    """One stored message. Digests are over `data`, so they outlast changes to the event classes."""

    subject: str
    time: str
    data: bytes
    sequence: int = 0
    headers: Mapping[str, str] = field(default_factory=dict, compare=False)

    @cached_property
    def event(self) -> Event:
        return decode(self.data)

    @cached_property
    def _parts(self) -> tuple[str, str, str, str]:
        return subjects.split(self.subject)

    @property
    def run(self) -> str:
        return self._parts[0]

    @property
    def publisher(self) -> str:
        return self._parts[1]

    @property
    def kind(self) -> str:
        return self._parts[2]

    @property
    def step(self) -> str:
        return self._parts[3]

    def link(self, chain: str) -> str:
        """The chain after this entry."""
        return hashlib.sha256(f"{chain}\n{self.subject}\n{self.time}\n".encode() + self.data).hexdigest()


def chain_of(entries: Iterable[Entry]) -> str:
    chain = GENESIS
    for entry in entries:
        chain = entry.link(chain)
    return chain


def sealed(run: str, ending: Ending, position: int, chain: str) -> RunFinished:
    files = ending.files.snapshot if ending.files else ""
    fields = (run, ending.outcome, ending.audit, files, str(position), chain, ending.reason)
    seal = hashlib.sha256("\n".join(fields).encode()).hexdigest()
    return RunFinished(run=run, **dict(ending), position=position, chain=chain, seal=seal)
