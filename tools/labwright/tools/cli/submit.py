"""`submit` and `logs`, which need only a submitter's rights in a lab that runs elsewhere."""

import asyncio
import io
import re
import sys
import tarfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from nats.aio.msg import Msg

from labwright.contracts import subjects
from labwright.contracts.lifecycle import ProblemRejected
from labwright.infra import control, problems, snapshots
from labwright.infra.artifacts import digest_of
from labwright.infra.buckets import Bucket
from labwright.infra.errors import BadInput, Mendable
from labwright.infra.ignoring import repository_skipper, skipper
from labwright.infra.literature.files import read_bytes
from labwright.infra.log import Log
from labwright.infra.provision import UPLOADS
from labwright.services.conductor import sources
from labwright.tools.cli.connection import summary_of, with_log
from labwright.tools.cli.output import Result, say
from labwright.tools.cli.submissions import study_from

WITH_CREDENTIALS = re.compile(r"https?://[^/]*@|\w+://[^/@]*:[^/]*@")
NOTICE_SECONDS = 10
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def submit(arguments: Namespace) -> Result:
    submission = study_from(arguments, budget=arguments.budget, max_job_hours=arguments.max_job_hours)
    run, uploads = submission.run, {}
    if WITH_CREDENTIALS.match(submission.source or ""):
        raise BadInput(
            "the URL holds a credential, which all who read the log would see. Submit a clone of it"
        )
    if (source := submission.source) and not sources.GIT_URL.match(source):
        uploads["source"] = _archive(Path(source), {Path(each) for each in submission.data.values()})
    if submission.paper and Path(submission.paper).is_absolute():
        uploads["paper"] = problems.read_paper(Path(submission.paper)).encode(errors="replace")
    if submission.library:
        uploads["library"] = problems.read_library(Path(submission.library)).encode(errors="replace")

    async def command(log: Log, _: str) -> Result:
        if not await log.is_present(control.worker_name(None)):
            raise Mendable(
                "no lab is serving here. Set LABWRIGHT_NATS to its address, or start `labwright up`"
            )
        if await log.last(subjects.started(run)):
            raise BadInput(f"--name: there is already a run named {run}")
        for data in uploads.values():
            await Bucket(log.streams, UPLOADS).put(digest_of(data), data)
        earlier = await log.last(subjects.rejected(run))
        named = {field: f"sha256:{digest_of(data)}" for field, data in uploads.items()}
        await log.append(subjects.PROBLEMS, submission.model_copy(update=named))
        notice = "It is queued, and no conductor has answered yet. Ctrl-C stops only this wait."
        asyncio.get_running_loop().call_later(NOTICE_SECONDS, say, notice)
        answer = await log.first(f"labwright.runs.{run}.conductor.*", earlier.sequence if earlier else 0)
        if isinstance(answer.event, ProblemRejected):
            raise BadInput(answer.event.reason)
        return Result(
            {"run": run}, f"The lab has started {run}; `labwright status {run}` shows how far it is."
        )

    return with_log(command)


def _archive(source: Path, mounted: set[Path]) -> bytes:
    if sources.is_archive(source):
        return read_bytes(source, snapshots.MAX_BYTES)
    if source.is_file() and source.name != problems.MANIFEST:
        raise BadInput(f"a lab reads only a manifest that is named {problems.MANIFEST}")
    root = source if source.is_dir() else source.parent
    files = sorted({path for path in _files(root, mounted) if path.is_file() and not path.is_symlink()})
    if len(files) > snapshots.MAX_FILES or sum(path.stat().st_size for path in files) > snapshots.MAX_BYTES:
        raise BadInput(f"{root.name} is past the limit of {snapshots.LIMITS}. Mount large data with --data")
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1, dereference=True) as archive:
        for path in files:
            archive.add(path, str(Path(sources.name_of(str(root)), path.relative_to(root))))
    return packed.getvalue()


def _files(root: Path, mounted: set[Path]) -> Iterator[Path]:
    """No keys, environments or ignored files, except what a manifest names, such as its harness's data."""
    if (path := root / problems.MANIFEST).exists():
        manifest = problems.read_manifest(path)
        mounted = mounted | {(root / each.path).resolve() for each in manifest.data.values()}
        skip = skipper(root, mounted, honour_gitignore=False)
        for name in filter(None, (path.name, manifest.harness, manifest.paper, manifest.references)):
            yield from snapshots.walk(root / name, skip) if (root / name).is_dir() else [root / name]
    yield from snapshots.walk(root, repository_skipper(root, mounted))


def logs(arguments: Namespace) -> Result:
    async def command(log: Log, _: str) -> Result:
        run, screen = (await summary_of(log, arguments.run)).run, sys.stderr if arguments.json else sys.stdout

        async def show(message: Msg) -> None:
            step = message.subject.split(".", 3)[3]
            for line in message.data.decode(errors="replace").splitlines():
                print(f"{step}  {CONTROL_CHARACTERS.sub('', line)}", file=screen, flush=True)

        async with log.listening(subjects.output(run, ">"), show):
            await log.first(subjects.finished(run))
        return Result({"run": run}, "The run has finished. Its bundle has the end of what each job printed.")

    return with_log(command)
