"""Checks a bundle with no server, model or network: every digest, and every decision."""

from dataclasses import dataclass
from pathlib import Path

from labwright.contracts.base import Snapshot
from labwright.contracts.lifecycle import FORMAT, RunFinished, RunStarted
from labwright.infra import snapshots
from labwright.infra.artifacts import digest_of
from labwright.infra.entries import Entry
from labwright.services.conductor.engine import Diverged
from labwright.services.conductor.protocols import PROTOCOL
from labwright.services.conductor.state import RunState
from labwright.tools.bundle import ARTIFACTS, EVENTS, Tampered, named_in, read_entries


@dataclass(frozen=True)
class Replayed:
    """What was checked."""

    finished: RunFinished
    entries: list[Entry]
    steps: int
    artifacts: int
    files: int


def replay(folder: Path, seal: str | None = None) -> Replayed:
    """Raises `Tampered`, naming the place, unless the bundle is whole and its decisions follow from it."""
    entries = read_entries(folder)
    started = entries[0].event if entries else None
    if not isinstance(started, RunStarted) or started.format > FORMAT:
        raise Tampered(f"{EVENTS} line 1 is not the start of a run in a format that this release reads")
    artifacts = _check_artifacts(folder / ARTIFACTS, entries)
    last = next((entry for entry in entries if entry.kind == "finished"), None)
    if last is None or not isinstance(finished := last.event, RunFinished):
        raise Tampered(
            f"{EVENTS} ends at line {len(entries)} with no RunFinished: "
            "its last events were dropped, or the run had not finished"
        )
    files = _check_files(folder, finished.files) if finished.files else 0
    state = RunState(started)
    for entry in entries[: finished.position]:
        state.add(entry)
    _check_decisions(state, finished, f"{EVENTS} line {last.sequence}")
    if seal is not None and seal.strip().lower() != finished.seal:
        raise Tampered(f"the bundle's seal is {finished.seal}, not the one given")
    return Replayed(finished, entries, len(state.history.said), artifacts, files)


def _check_decisions(state: RunState, finished: RunFinished, place: str) -> None:
    if state.chain != finished.chain:
        raise Tampered(f"{place} seals other events than the {finished.position} before it")
    started = state.started
    advice = (
        "" if started.protocol == PROTOCOL else f"; labwright {started.release} wrote it, and can replay it"
    )
    try:
        decided, derived = state.decide(), state.closing()
    except Diverged as error:
        raise Tampered(f"{error}{advice}") from error
    except (AttributeError, KeyError, ValueError, TypeError) as error:
        raise Tampered(f"an answer in {EVENTS} does not fit its request ({error!r}){advice}") from error
    if derived is None:
        step = min(decided.due or decided.waits[0])
        raise Tampered(f"step {step}: the protocol needs it, and the log lacks it or its answer{advice}")
    for field, value in derived:
        if getattr(finished, field) != value:
            raise Tampered(f"{place}: its `{field}` is not what the log leads to, which is {value}")


def _check_artifacts(folder: Path, entries: list[Entry]) -> int:
    checked: set[str] = set()
    listed: set[str] = set()

    def check(digest: str, owner: str) -> None:
        if digest not in checked:
            _check_file(folder / digest, digest, f"{ARTIFACTS}/{digest} ({owner})")
            checked.add(digest)

    for entry in entries:
        for is_snapshot, digest in named_in(entry.data):
            check(digest, f"named on line {entry.sequence}")
            if is_snapshot and digest not in listed:
                listed.add(digest)
                for path, file in _listing(folder, digest).items():
                    check(file.digest, f"{path}, in the folder named on line {entry.sequence}")
    return len(checked)


def _check_files(folder: Path, delivered: Snapshot) -> int:
    files = _listing(folder / ARTIFACTS, delivered.snapshot)
    for path, file in files.items():
        _check_file(folder / path, file.digest, path)
    # An added file can change what the code does. Elsewhere, such as after running pdflatex, it is harmless.
    for found in sorted((folder / "code").rglob("*")):
        relative = found.relative_to(folder)
        if (
            not found.is_dir()
            and relative.as_posix() not in files
            and snapshots.CLUTTER.isdisjoint(relative.parts)
        ):
            raise Tampered(f"{relative} was added")
    return len(files)


def _listing(artifacts: Path, digest: str) -> snapshots.Listing:
    try:
        root = (artifacts / digest).read_bytes()
        files = dict(snapshots.parse_part(root))
        for part in snapshots.parts_of(root):
            _check_file(artifacts / part, part, f"{ARTIFACTS}/{part} (a part of the folder {digest})")
            files.update(snapshots.parse_part((artifacts / part).read_bytes()))
        return files
    except ValueError as error:
        raise Tampered(f"{ARTIFACTS}/{digest} is not a list of files inside a folder") from error


def _check_file(path: Path, digest: str, place: str) -> None:
    if not path.is_file():
        raise Tampered(f"{place} is missing")
    if digest_of(path.read_bytes()) != digest:
        raise Tampered(f"{place} was changed")
