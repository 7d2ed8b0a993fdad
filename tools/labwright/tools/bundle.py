"""A run as a folder that stands alone. docs/events.md gives the format."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from labwright.contracts.lifecycle import Unreadable
from labwright.infra import snapshots
from labwright.infra.artifacts import Artifacts, FolderArtifacts
from labwright.infra.entries import GENESIS, Entry
from labwright.infra.errors import BadInput
from labwright.tools import report
from labwright.tools.summary import Summary

EVENTS = "events.jsonl"
ARTIFACTS = "artifacts"
_ENVELOPE = b',"log":'
# Quotes inside JSON strings are escaped, so no text that a model wrote can match.
_NAMED = re.compile(rb'\{"(artifact|snapshot)":"([0-9a-f]{64})"\}')


class Tampered(Exception):
    """A bundle is not as it was written. The message names the place."""


def named_in(data: bytes) -> Iterator[tuple[bool, str]]:
    """Each digest that an event names, and whether it is a snapshot's."""
    return ((kind == b"snapshot", digest.decode()) for kind, digest in _NAMED.findall(data))


def check_target(folder: Path, run: str) -> None:
    """A bundle may replace only an empty folder or an earlier export of the same run."""
    if folder.exists() and not (folder.is_dir() and (not any(folder.iterdir()) or _run_in(folder) == run)):
        raise BadInput(f"--out: {folder} already holds something else; name a new or empty folder")
    try:
        tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.parents) if path.exists())).close()
    except OSError as error:
        raise BadInput(f"--out: cannot write to {folder}: {error.strerror}") from error


async def export(artifacts: Artifacts, entries: list[Entry], folder: Path) -> None:
    """The log goes first, so an export that was cut off is known as this run's and can be done again."""
    summary = Summary.of(entries)
    check_target(folder, summary.run)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / EVENTS).write_bytes(b"".join(lines_of(entries)))
    copies = FolderArtifacts(folder / ARTIFACTS)
    await copy_named((entry.data for entry in entries), artifacts, copies)
    if files := (summary.finished and summary.finished.files) or summary.reports:
        await snapshots.restore(copies, files, folder)
    (folder / "report.html").write_text(report.render(summary, folder / "evidence.png"), encoding="utf-8")


async def copy_named(events: Iterable[bytes], source: Artifacts, target: Artifacts) -> None:
    """Every artifact that these events name, and the files of every folder."""
    await copy(await closure({named for data in events for named in named_in(data)}, source), source, target)


async def closure(named: Iterable[tuple[bool, str]], source: Artifacts) -> dict[str, None]:
    """With the files of the folders among them, in the folders' order, which is that of their packs."""
    digests: dict[str, None] = {}
    listed: set[str] = set()
    for is_snapshot, digest in named:
        digests[digest] = None
        for part in (digest, *snapshots.parts_of(await source.load(digest))) if is_snapshot else ():
            if part not in listed:
                listed.add(part)
                files = snapshots.parse_part(await source.load(part))
                digests |= dict.fromkeys((part, *(file.digest for file in files.values())))
    return digests


async def copy(digests: Iterable[str], source: Artifacts, target: Artifacts) -> None:
    batch, size = [], 0
    for digest in digests:
        batch.append(await source.load(digest))
        if (size := size + len(batch[-1])) > snapshots.BATCH_BYTES:
            await target.store_all(batch)
            batch, size = [], 0
    await target.store_all(batch)


def read_entries(folder: Path) -> list[Entry]:
    """Raises `Tampered` at the first line that does not continue the hash chain."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a bundle's folder")
    if not (folder / EVENTS).is_file():
        raise Tampered(f"{EVENTS} is missing")
    entries = []
    chain = GENESIS
    with (folder / EVENTS).open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                entry, claimed = _parse(line)
            except (ValueError, KeyError, TypeError) as error:
                raise Tampered(f"{EVENTS} line {number} is not an event as labwright writes it") from error
            chain = entry.link(chain)
            if claimed != chain or entry.sequence != number:
                how = (
                    "was changed"
                    if entry.sequence == number
                    else (f"was written as line {entry.sequence}, so events were dropped or moved here")
                )
                raise Tampered(f"{EVENTS} line {number} ({entry.subject}) {how}")
            entries.append(entry)
    return entries


def lines_of(entries: Iterable[Entry]) -> Iterator[bytes]:
    """Each line is the event's own bytes with one more member, `log`."""
    chain = GENESIS
    for position, entry in enumerate(entries, 1):
        chain = entry.link(chain)
        envelope = {"position": position, "subject": entry.subject, "time": entry.time, "chain": chain}
        body = entry.data
        if isinstance(entry.event, Unreadable) or not body.endswith(b"}") or b"\n" in body:
            # Another client's bytes may not fit on a line, so they travel beside a readable form.
            envelope["bytes"] = body.hex()
            body = entry.event.model_dump_json().encode()
        yield body[:-1] + _ENVELOPE + json.dumps(envelope, separators=(",", ":")).encode() + b"}\n"


def _parse(line: bytes) -> tuple[Entry, str]:
    body, _, tail = line.rstrip().rpartition(_ENVELOPE)
    envelope = json.loads(tail.removesuffix(b"}"))
    data = bytes.fromhex(envelope["bytes"]) if "bytes" in envelope else body + b"}"
    return Entry(str(envelope["subject"]), envelope["time"], data, envelope["position"]), envelope["chain"]


def _run_in(folder: Path) -> str | None:
    try:
        with (folder / EVENTS).open("rb") as file:
            return _parse(file.readline())[0].run
    except (OSError, ValueError, KeyError, TypeError):
        return None
